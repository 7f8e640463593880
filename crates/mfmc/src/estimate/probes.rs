//! High-fidelity runs at the cheap models' extremes, which show how the models part ways in the tails.
//!
//! A cheap model that flattens a tail agrees with the high-fidelity one on all of a few hundred
//! samples, and differs most where none of them lies. Its own many samples know where that is.

use std::cmp::Reverse;

use super::categories::CATEGORIES;
use super::jumps::Jump;
use super::outliers::Suspect;
use super::samples::Samples;
use super::series::Series;
use crate::ids::{Sampling, Stream};

/// How many times the high-fidelity samples a cheap group must keep to reach further into the tails.
const FURTHER: usize = 3;
/// The samples from which it is worth two high-fidelity runs.
const WORTHWHILE: u64 = 12;

/// A miss at the extreme stands for smaller, likelier ones all the way back to the paired samples. So
/// its probability counts for so many times its own.
const SPAN: f64 = 4.0;
/// The standard deviations of a cheap model's error that it is expected to be off by anywhere.
const USUAL: f64 = 2.0;

/// The part of the variance that the cheap models leave if their extremes are no guide.
const UNRELATED: f64 = 0.75;
/// The stream on which a surrogate's extremes are sought.
const POOL: Stream = Stream::training(u32::MAX);
/// The most values in the pool of a surrogate's extremes, which bounds its time.
const MAX_POOL_VALUES: usize = 1 << 19;

impl Samples<'_> {
    /// The runs with the least and the greatest value of the closest cheap model that has far more
    /// samples, unless they have been probed. Of several outputs, the one furthest beyond the pilot.
    pub(super) fn extremes<'s>(&'s self) -> Vec<Suspect> {
        if self.kinship.unexplained(0, 1..self.pilot.models()) > UNRELATED {
            return self.surrogates_extremes();
        }

        let points = self.design.count();
        let paired = self.runs(0) / points as u64;
        let reaches =
            |series: &&Series| series.models[0] > 0 && series.kept >= FURTHER * paired as usize;
        let members = |series: &'s Series| (0..series.models.len()).map(move |at| (series, at));
        let distance = |(series, at): (&Series, usize)| {
            let unexplained = self.kinship.unexplained(0, [series.models[at]].into_iter());
            (unexplained, Reverse(series.models.len()), Reverse(series.kept))
        };
        let all = self.series.iter().filter(reaches).flat_map(members);
        let closest = all.min_by(|&a, &b| distance(a).partial_cmp(&distance(b)).expect("no NaN"));
        let Some((series, member)) = closest.filter(|_| paired >= WORTHWHILE) else {
            return Vec::new();
        };
        let (runs, guard) = (self.kept_runs(series, member), &self.guards[series.models[member]]);
        let outputs = self.outputs();
        let extreme = |side: f64| {
            let distance = |at: usize| {
                side * (runs[at] - guard.medians[at % outputs]) / guard.extents[at % outputs]
            };
            let beyond = (0..series.kept * outputs).filter(|&at| distance(at) > 0.0);
            let at = beyond.max_by(|&a, &b| distance(a).total_cmp(&distance(b)))?;
            let (index, output) = ((at / outputs) as u64, at % outputs);
            Some(Suspect { stream: series.stream, index, output, ratio: 0.0, high_fidelity: None })
        };
        let checked =
            || self.verdicts.iter().flat_map(|verdict| &verdict.checked).chain(&self.probes);
        let is_new = |new: &Suspect| !checked().any(|old| old.is_at(new));
        [1.0, -1.0].into_iter().filter_map(extreme).filter(is_new).collect()
    }

    /// The number of points among which a surrogate's extremes are sought. A pilot of n is for a
    /// budget of about n²/4, so they reach 32 times further than that will.
    fn pool(&self) -> u64 {
        (8 * self.pilot.samples().pow(2))
            .min(MAX_POOL_VALUES / self.inputs.dimension().max(self.outputs()))
            .max(1) as u64
    }

    /// With no related cheap model, the points at which the pilot's surrogate is most extreme, in the
    /// first output or the first with a target. Scrambled points need them: they leave little other
    /// error for an interval to show.
    fn surrogates_extremes(&self) -> Vec<Suspect> {
        let is_plain = self.rules.sampling == Sampling::Random || self.pilot.stream.is_shifted();
        if is_plain
            || self.probes.iter().any(|probe| probe.stream == POOL)
            || (self.pilot.samples() as u64) < WORTHWHILE
            || self.surrogates.get(0, 0).is_none()
        {
            return Vec::new();
        }
        let (stream, output) = (POOL, self.is_sought.iter().position(|&it| it).unwrap_or(0));
        let values = self.surrogate(&self.inputs.draw(self.seed, stream, 0..self.pool()), output);
        let extreme = |side: f64| {
            (0..values.len()).max_by(|&a, &b| (side * values[a]).total_cmp(&(side * values[b])))
        };
        let indices = Vec::from_iter([1.0, -1.0].into_iter().filter_map(extreme));
        // A constant has no extremes.
        if indices.first() == indices.last() {
            return Vec::new();
        }
        let suspect = |index: usize| Suspect {
            stream,
            index: index as u64,
            output,
            ratio: 0.0,
            high_fidelity: None,
        };
        indices.into_iter().map(suspect).collect()
    }

    /// Each probe's miss of the fit beside the cheap models, in each output. It is as likely as
    /// a value as extreme among the kept runs.
    pub(super) fn misses(&self) -> Vec<Vec<Jump>> {
        let outputs = self.outputs();
        let fit = |probe: &Suspect| {
            if probe.stream == CATEGORIES {
                return Some(self.at_category(probe));
            }
            if probe.stream == POOL {
                let (indices, mut predicted) = (probe.index..probe.index + 1, Vec::new());
                self.surrogates.predict(
                    0,
                    0,
                    &self.inputs.draw(self.seed, probe.stream, indices),
                    &mut predicted,
                );
                // The surrogate's own failure out there is allowed for apart, and only where it is used.
                for (output, (fit, value)) in
                    predicted.iter_mut().zip(probe.high_fidelity.as_ref()?).enumerate()
                {
                    let nearer =
                        |a: f64, b: f64| if (value - b).abs() < (value - a).abs() { b } else { a };
                    *fit = self.high_fidelity(output).fold(*fit, nearer);
                }
                return Some((predicted, SPAN / self.pool() as f64));
            }
            let place = self.series.iter().position(|series| series.stream == probe.stream)?;
            let series = &self.series[place];
            let ties = |runs: &Vec<f64>| {
                let column = runs[probe.output..].iter().step_by(outputs).take(series.kept);
                column
                    .filter(|&&value| value == runs[probe.index as usize * outputs + probe.output])
                    .count()
            };
            let share = series.runs.iter().map(ties).max()?.max(1) as f64 / series.kept as f64;
            // A polynomial can be far off out there, so a line through the pilot has a say too.
            let mut best = self.surrogates.beside_regressors(place, probe.index as usize)?;
            for (output, (best, value)) in
                best.iter_mut().zip(probe.high_fidelity.as_ref()?).enumerate()
            {
                let (covariance, mut usual) = (self.pilot.covariance(output), f64::INFINITY);
                for (&model, runs) in series.models.iter().zip(&series.runs) {
                    let x = runs[probe.index as usize * outputs + output]
                        - self.frames[model][output].centre;
                    let line = self.frames[0][output].centre + covariance.alpha(model) * x;
                    *best = if (value - line).abs() < (value - *best).abs() { line } else { *best };
                    usual = usual.min(1.0 - covariance.correlation(0, model).powi(2));
                }
                // What these models miss anywhere says nothing about the tails.
                let usual = USUAL * (usual.max(0.0) * covariance.variance(0)).sqrt();
                *best += (value - *best).clamp(-usual, usual);
            }
            Some((best, SPAN * share))
        };
        let miss = |probe: &Suspect| {
            let (predicted, probability) = fit(probe)?;
            let jump = |(value, fit): (&f64, f64)| Jump {
                size: (value - fit).abs().max(0.0),
                probability,
            };
            Some(probe.high_fidelity.as_ref()?.iter().zip(predicted).map(jump).collect())
        };
        self.probes.iter().filter_map(miss).collect()
    }
}
