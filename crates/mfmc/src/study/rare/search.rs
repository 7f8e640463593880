//! The round that looks for the regions of rare events, with the models themselves.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc;

use super::event::{Event, RARE};
use super::mixture::{
    Cloud, DEFENSIVE, cross_entropy, distance, elite, is_towards, mass, mixture, regions,
    wide_scale,
};
use crate::covariance::is_usable;
use crate::error::Result;
use crate::estimate::{Runs, Samples};
use crate::ids::{ModelSet, Stream};
use crate::inputs::{Component, Inputs, Proposal};
use crate::study::source::Source;
use crate::surrogate::{Basis, Fit, Kernel};

/// The part of the search's points that are wide, and so owe nothing to any cheap model.
const WIDE: f64 = 0.5;
/// The points at which the steering model runs, and the most at which the high-fidelity one does.
const POINTS: u64 = 4096;
const MAX_RUNS: u64 = 1024;
/// The part of the search's cost that the steering model may take.
const STEERING_SHARE: f64 = 0.25;
/// The most terms that correct the steering model. Only the regions' rough places matter.
const TERMS: usize = 32;
/// The part of the probability at which a region gets under a thousandth of the points.
const NEGLIGIBLE: f64 = 1e-6;

/// What a search has found.
pub(super) struct Found {
    pub(super) proposal: Proposal,
    /// All the high-fidelity runs so far.
    pub(super) runs: Runs,
    /// The runs in an event that the proposal gives no weight to. In many inputs, a few wide points
    /// show that a region is there, and not where its likeliest part is.
    pub(super) unplaced: usize,
}

/// A search that is ready to run.
pub(crate) struct Search<'a> {
    inputs: &'a Inputs,
    seed: u64,
    pub(crate) events: Vec<Event>,
    stream: Stream,
    scale: f64,
    /// The cheap model that steers, if one is cheap enough. Otherwise the surrogate does.
    steering: Option<usize>,
    points: u64,
    runs: u64,
}

impl<'a> Search<'a> {
    /// The search at this cost for the events that the surrogate finds rare too, if there are any.
    pub(crate) fn new(
        (inputs, seed): (&'a Inputs, u64),
        samples: &Samples,
        candidates: Vec<Event>,
        cheap: ModelSet,
        cost: f64,
    ) -> Option<Self> {
        let (mut events, mut guesses, mut rarest) = (Vec::new(), Vec::new(), RARE);
        for event in candidates {
            let surrogate = |rows: &[f64]| samples.surrogate(rows, event.output);
            let (regions, probability) = cross_entropy(inputs, seed, &event, surrogate);
            if probability.is_none_or(|probability| probability < 2.0 * RARE) {
                rarest = rarest.min(probability.unwrap_or(0.0));
                guesses.push(regions);
                events.push(event);
            }
        }
        if events.is_empty() {
            return None;
        }
        let costs = samples.pilot.costs();
        let runs = (((1.0 - STEERING_SHARE) * cost / costs[0]) as u64).min(MAX_RUNS);
        let points = |model: usize| ((STEERING_SHARE * cost / costs[model]) as u64).min(POINTS);
        // Fewer points than these would place the regions worse than the free surrogate does.
        let affordable = cheap.iter().filter(|&model| points(model) >= runs.max(POINTS / 8));
        let steering = affordable.max_by(|&a, &b| costs[a].total_cmp(&costs[b]));
        let scale = wide_scale(rarest);
        let wide = Component { weight: WIDE, centre: vec![0.0; inputs.dimension()], scale };
        let stream = inputs.shift(seed, mixture(&guesses, wide));
        Some(Self {
            inputs,
            seed,
            events,
            stream,
            scale,
            steering,
            points: steering.map_or(POINTS, points),
            runs,
        })
    }

    /// The runs of each model.
    pub(crate) fn work(&self) -> impl Iterator<Item = (usize, u64)> {
        [(0, self.runs)].into_iter().chain(self.steering.map(|model| (model, self.points)))
    }

    /// The probability of a half-space in which the wide runs have so few hits one time in twenty.
    /// About three more than twice as many are due there.
    pub(super) fn could_miss(&self, hits: usize) -> f64 {
        let share = (3 + 2 * hits) as f64 / (WIDE * self.runs as f64);
        0.5 * erfc(self.scale * distance(share) / SQRT_2)
    }

    /// Runs the round. Nothing is found if an event was never met, or the budget has run out.
    pub(super) fn run(&self, source: &Source, samples: &Samples) -> Result<Option<Found>> {
        let (inputs, stream, outputs) = (self.inputs, self.stream, samples.outputs());
        let requests =
            self.work().flat_map(|(model, runs)| source.requests(&[model], stream, 0..runs));
        let requests = Vec::from_iter(requests);
        source.prepare(&requests)?;
        if requests.iter().any(|request| source.runner.given_up(request).is_some()) {
            return Ok(None);
        }

        let read =
            |(model, runs)| Ok(source.read_all(&[model], stream, 0..runs, |_| ())?.remove(0));
        let runs = self.work().map(read).collect::<Result<Vec<_>>>()?;

        let rows = inputs.draw(self.seed, stream, 0..self.points);
        let mut scores = vec![0.0; rows.len()];
        inputs.fill_shifted(self.seed, stream, 0, &mut scores);
        let ratios = inputs.likelihood_ratios(self.seed, stream, 0..self.points);
        let cloud = |count: u64| -> Cloud {
            let each = scores.chunks_exact(inputs.dimension()).zip(&ratios).take(count as usize);
            each.map(|(point, ratio)| (point.to_vec(), ratio / count as f64)).collect()
        };
        let (basis, mut found, mut unplaced) = (Basis::new(inputs), Vec::new(), 0);
        for event in &self.events {
            let column = |runs: &Vec<f64>| {
                Vec::from_iter(runs[event.output..].iter().step_by(outputs).copied())
            };
            let (truth, mut steering) = (column(&runs[0]), samples.surrogate(&rows, event.output));
            for (value, cheap) in
                steering.iter_mut().zip(runs.get(1).map(column).unwrap_or_default())
            {
                *value = if is_usable(cheap) { cheap } else { *value };
            }
            let predicted = self.corrected(&basis, &rows, &truth, &steering);
            let (points, threshold, probability) = elite(cloud(self.points), &predicted, event);
            let reach = distance(mass(&points));
            let mut all = regions(points, reach);
            // What the high-fidelity model alone has met needs regions of its own.
            let met = cloud(self.runs)
                .into_iter()
                .zip(truth)
                .filter(|(_, y)| event.side * (y - threshold) > 0.0);
            let mut met = Cloud::from_iter(met.map(|(point, _)| point));
            if probability.is_none() && met.is_empty() {
                return Ok(None);
            }
            met.retain(|(point, _)| !all.iter().any(|it| is_towards(point, &it.centre, reach)));
            if mass(&met) < NEGLIGIBLE * all.iter().map(|region| region.weight).sum::<f64>() {
                unplaced += met.len();
            }
            all.extend(regions(met, reach));
            found.push(all);
        }
        let wide = Component {
            weight: DEFENSIVE,
            centre: vec![0.0; inputs.dimension()],
            scale: self.scale,
        };
        let mut made = samples.high_fidelity_runs();
        made.inputs.extend(&rows[..self.runs as usize * inputs.dimension()]);
        made.outputs.extend(&runs[0]);
        Ok(Some(Found { proposal: mixture(&found, wide), runs: made, unplaced }))
    }

    /// The steering values at all the rows, regressed with a polynomial on the truth at the first.
    fn corrected(&self, basis: &Basis, rows: &[f64], truth: &[f64], steering: &[f64]) -> Vec<f64> {
        let known = Vec::from_iter(rows.chunks_exact(self.inputs.dimension()).take(truth.len()));
        let columns = [truth, &steering[..truth.len()]].concat();
        let Fit { expansion, slopes, .. } = basis.fit(&known, columns, 1, TERMS);
        let mut values = vec![0.0; steering.len()];
        Kernel::new(&expansion).evaluate(rows, &mut values);
        values.iter_mut().zip(steering).for_each(|(value, x)| *value += slopes[0][0] * x);
        values[..truth.len()].copy_from_slice(truth);
        values
    }
}
