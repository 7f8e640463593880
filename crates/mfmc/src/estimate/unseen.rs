//! The jumps of each model in one output, and what they mean for each feature of it.

use super::jumps::{Jump, find};
use super::parts::{Part, largest};
use super::samples::Samples;
use crate::covariance::{Covariance, is_usable};
use crate::points::Design;
use crate::statistics::{Columns, Tail, View};
use crate::surrogate::ROUGH;

/// The error of a diverged run's stand-in, in standard deviations. Models diverge in the tails.
const STAND_IN_ERROR: f64 = 3.0;
/// The number of high-fidelity samples on each side of a threshold that show how the models agree
/// near it. With fewer than `FEW_EVENTS` on one side, nothing is known of that.
const NEIGHBOURS: usize = 8;
pub(super) const FEW_EVENTS: usize = 5;
/// The factor on a rate of divergence, which is measured on few events.
const MARGIN: f64 = 2.0;

/// The part of the variance below which a difference between models or fits is rounding.
const SAME: f64 = 1e-11;
/// The largest unseen error of a rough model, in standard deviations of those seen.
const LARGEST_ERROR: f64 = 5.0;
/// A gap between values is a jump in any case if its width, times the values beyond it, is so many
/// standard deviations. For a smooth distribution that product is about one.
const PLAIN_GAP: f64 = 8.0;

/// The jumps of one model that count where it leads a group, and where it is a regressor.
#[derive(Clone, Default)]
pub(super) struct Jumps {
    pub(super) as_leader: Vec<Jump>,
    pub(super) as_regressor: Vec<Jump>,
    /// What counts where it leads, if its surrogates are used.
    pub(super) of_surrogates: Option<Jump>,
    /// The same if they are not.
    pub(super) of_discrete_inputs: Option<Jump>,
}

/// One output of a study's parts.
pub(super) struct Output<'a> {
    pub(super) samples: &'a Samples<'a>,
    pub(super) parts: &'a [Part<'a>],
    pub(super) index: usize,
}

impl<'a> Output<'a> {
    pub(super) fn view(&self, model: usize, columns: &'a Columns) -> View<'a> {
        let (output, frames) = (self.index, &self.samples.frames);
        View { columns, output, frame: &frames[model][output], high_fidelity: &frames[0][output] }
    }

    /// The parts that have a model, each with its place in them.
    fn having(&self, model: usize) -> impl Iterator<Item = (&'a Part<'a>, usize)> {
        self.parts.iter().filter_map(move |part| Some((part, part.series.member(model)?)))
    }

    /// A model's kept values that have a fit, those fits, and their mean squared miss.
    fn fitted(&self, model: usize) -> (Vec<f64>, Vec<f64>, f64) {
        let at = |columns: &'a Columns| columns.at(self.index, Design::A);
        let fitted =
            || self.having(model).filter_map(|(p, m)| Some((&p.runs[m], p.fits[m].as_ref()?)));
        let values = Vec::from_iter(fitted().flat_map(|(runs, _)| at(runs)).copied());
        let fits = Vec::from_iter(fitted().flat_map(|(_, fit)| at(fit)).copied());
        let misses = values.iter().zip(&fits).map(|(value, fit)| (value - fit).powi(2));
        let seen = misses.filter(|miss| !miss.is_nan()).sum::<f64>() / values.len() as f64;
        (values, fits, seen)
    }

    /// A model's jumps in the output itself, whose covariance is given.
    pub(super) fn jumps(&self, model: usize, covariance: &Covariance) -> Jumps {
        let (values, fits, seen) = self.fitted(model);
        let all = self.having(model).flat_map(|(p, m)| p.runs[m].at(self.index, Design::A));
        let gaps = || find(&Vec::from_iter(all.copied()), None);
        let std_dev = covariance.variance(model).sqrt();
        let rough = self.rough_difference(model, covariance, seen);
        let steps = if values.is_empty() {
            gaps()
        } else if let Some(most) = rough {
            let capped = |step: Jump| Jump { size: step.size.min(most * std_dev), ..step };
            let is_plain = |gap: &Jump| {
                0.5 * gap.probability * values.len() as f64 * gap.size > PLAIN_GAP * std_dev
            };
            let steps = find(&values, Some(&fits));
            // A gap that the fit passes through is chance.
            let largest = steps.iter().map(|step| step.size).fold(0.0, f64::max);
            let missed = |gap: Jump| Jump { size: gap.size.min(largest), ..gap };
            steps
                .into_iter()
                .map(capped)
                .chain(gaps().into_iter().map(missed).filter(is_plain))
                .collect()
        } else {
            find(&values, Some(&fits))
        };
        // Random samples show a leader's own jumps in their variance. Scrambles may all agree on them.
        let is_scrambled = self.having(model).any(|(part, _)| part.series.is_scrambled());
        let mut as_leader = if is_scrambled { steps.clone() } else { Vec::new() };
        let mut as_regressor = steps;
        if rough.is_none() {
            // A fit that passes through the middle of a jump shows half of it on each side.
            let misses = || values.iter().zip(&fits).map(|(value, fit)| value - fit);
            let range = misses().fold(0.0, f64::max) - misses().fold(0.0, f64::min);
            as_regressor.iter_mut().for_each(|it| it.size = range.clamp(it.size, 2.0 * it.size));
        }

        if model == 0 {
            as_leader.extend(
                (1..covariance.models()).flat_map(|cheap| self.at_outliers(cheap, std_dev)),
            );
            as_leader.extend(self.samples.misses.iter().map(|of_probe| of_probe[self.index]));
        } else {
            let size = STAND_IN_ERROR * covariance.variance(model).sqrt();
            as_regressor.push(self.rare(model, size, self.samples.failures(model)));
        }
        // Surrogates that differ more than they miss the samples do so where no sample has been.
        let of_surrogates = (!values.is_empty()).then(|| {
            let (spread, runs) = self.samples.surrogates.spread(model, self.index);
            let runs = runs.max(1) as f64;
            Jump { size: ((spread - seen).max(0.0) * runs).sqrt(), probability: runs.recip() }
        });
        // A fit passes through the steps of a discrete input, on which scrambles may all agree. An even
        // split into two values has a step of two standard deviations.
        let of_discrete_inputs = (is_scrambled && self.samples.inputs.has_discrete())
            .then_some(Jump { size: 2.0 * std_dev, probability: 1.0 });
        Jumps { as_leader, as_regressor, of_surrogates, of_discrete_inputs }
    }

    /// The largest disagreement to allow for, in standard deviations, if a model is only rough.
    ///
    /// A polynomial misses a rough model as it misses a jump. But models that share a jump differ
    /// smoothly or not at all wherever they agree about it, while a rough model's errors are as rough
    /// as it is. The samples then show how large those are. `seen` is the polynomial's squared miss.
    fn rough_difference(&self, model: usize, covariance: &Covariance, seen: f64) -> Option<f64> {
        let unexplained = |cheap: usize| 1.0 - covariance.correlation(0, cheap).powi(2);
        let least = (1..covariance.models()).map(unexplained).reduce(f64::min)?;
        let roughness = self.samples.surrogates.roughness(0, self.index);
        let missed = seen / covariance.variance(model);
        // A jump that the models share shows in the high-fidelity model's fit too.
        let shared = missed.min(self.fitted(0).2 / covariance.variance(0));
        let is_rough = least.min(missed) > SAME && roughness > shared.min(ROUGH);
        is_rough.then(|| LARGEST_ERROR * if model == 0 { least } else { unexplained(model) }.sqrt())
    }

    /// A jump that a model makes in so many of its runs.
    fn rare(&self, model: usize, size: f64, runs: u64) -> Jump {
        let samples = self.samples.runs(model) / self.samples.design.count() as u64;
        Jump { size, probability: MARGIN * runs as f64 / samples.max(1) as f64 }
    }

    /// What the high-fidelity model does, or might do, where a cheap one is out of range.
    fn at_outliers(&self, cheap: usize, std_dev: f64) -> Vec<Jump> {
        let (verdict, output) = (&self.samples.verdicts[cheap], self.index);
        let (outliers, median) = (&verdict.outliers, self.samples.guards[0].medians[output]);
        let nearest = outliers.nearest.as_ref().map_or(1.0, |suspect| suspect.ratio);
        // An ordinary value there is explained by the models beside it that never diverge.
        let unexplained = |(part, _): (&Part, usize)| {
            let others = part.series.models[1..].iter().copied();
            let sound = others.filter(|&it| it != cheap && self.samples.failures(it) == 0);
            self.samples.kinship.unexplained(0, sound)
        };
        let (ordinary, left) =
            (LARGEST_ERROR * std_dev, self.having(0).map(unexplained).fold(0.0, f64::max));
        let missed = |distance: f64| {
            if distance < ordinary { distance.min(ordinary * left.sqrt()) } else { distance }
        };
        let mut jumps = Vec::new();
        for check in &verdict.checked {
            let value = check.high_fidelity.as_ref().map(|row| row[output]);
            let distance =
                (value.filter(|&value| is_usable(value)).unwrap_or(median) - median).abs();
            jumps.push(match check.ratio.is_finite() {
                // True values that go on from those in range are a tail, and only a gap is a jump.
                true if verdict.is_trusted => {
                    self.rare(cheap, distance * (nearest - 1.0) / check.ratio, outliers.far_out)
                }
                true => self.rare(cheap, missed(distance), outliers.far_out),
                false => self.rare(cheap, missed(distance), outliers.diverged),
            });
        }
        // Far-out values that nothing has checked may be true, unless the model is known to diverge.
        let is_open = !verdict.is_trusted && verdict.checked.is_empty() && outliers.diverged == 0;
        if let Some(suspect) = outliers.nearest.as_ref().filter(|it| is_open && it.output == output)
        {
            let guards = &self.samples.guards;
            let size = suspect.ratio * guards[0].reaches[output];
            jumps.push(self.rare(cheap, size, outliers.far_out));
        }
        jumps
    }

    /// The number of high-fidelity samples on the rarer side of a threshold, of how many, and the
    /// window that holds its neighbours.
    pub(super) fn window(&self, threshold: f64) -> (usize, usize, [f64; 2]) {
        let excesses =
            self.having(0).flat_map(|(p, m)| self.view(0, &p.runs[m]).excesses(threshold));
        let (above, below): (Vec<f64>, Vec<f64>) =
            excesses.filter(|x| !x.is_nan()).partition(|&x| x > 0.0);
        let (events, samples) = (above.len().min(below.len()), above.len() + below.len());
        let end = |mut side: Vec<f64>| {
            let rank = side.len().min(NEIGHBOURS).checked_sub(1);
            let by_distance = |a: &f64, b: &f64| a.abs().total_cmp(&b.abs());
            threshold + rank.map_or(0.0, |rank| *side.select_nth_unstable_by(rank, by_distance).1)
        };
        (events, samples, [below, above].map(end))
    }

    /// The median likelihood ratio near a threshold: 1 unless samples are shifted.
    pub(super) fn ratio_near(&self, threshold: f64) -> f64 {
        let each = self.having(0).flat_map(|(part, member)| {
            self.view(0, &part.runs[member]).excesses(threshold).zip(&part.runs[member].ratios)
        });
        let mut near = Vec::from_iter(each);
        near.sort_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
        near.truncate(NEIGHBOURS);
        near.sort_by(|a, b| a.1.total_cmp(b.1));
        near.get(near.len() / 2).map_or(1.0, |middle| *middle.1)
    }

    /// A model's jumps in a feature of a tail, for which a disagreement has this `size`.
    ///
    /// A group seldom sees its models disagree about the threshold itself. How often they would is
    /// measured by the average over the thresholds in the window.
    pub(super) fn in_tail(
        &self,
        (model, size): (usize, f64),
        (tail, window): (Tail, Option<[f64; 2]>),
        (jumps, std_dev): (&Jumps, f64),
        with_surrogate: bool,
    ) -> Jumps {
        let rate =
            window.zip(largest(self.parts, model, |_| true)).map(|(window, (part, member))| {
                let (mut rate, part) = (1f64, &self.parts[part]);
                let costs = self.samples.pilot.costs();
                let is_cheaper =
                    |other: usize| other != 0 && (model == 0 || costs[other] < costs[model]);
                let own = ramp(self.view(model, &part.runs[member]), window);
                let others = part
                    .series
                    .models
                    .iter()
                    .zip(&part.runs)
                    .filter(|(other, _)| is_cheaper(**other));
                let surrogate =
                    part.fits[member].iter().filter(|_| with_surrogate).map(|fit| (&model, fit));
                for (&other, columns) in others.chain(surrogate) {
                    let theirs = ramp(self.view(other, columns), window);
                    let apart =
                        own.iter().zip(theirs).map(|(a, b)| (a - b).abs()).filter(|x| !x.is_nan());
                    rate = rate.min(apart.sum::<f64>() / own.len() as f64);
                }
                rate
            });
        // A jump of the output crosses the threshold about as often as it is large.
        let crossing = |jump: &Jump| match tail.is_step {
            true => Jump { size: (jump.size / std_dev).min(1.0), ..*jump },
            false => *jump,
        };
        let mut as_leader = Vec::from_iter(jumps.as_leader.iter().map(crossing));
        as_leader.push(Jump { size, probability: rate.unwrap_or(1.0) });
        Jumps {
            as_leader,
            as_regressor: jumps.as_regressor.iter().map(crossing).collect(),
            ..Jumps::default()
        }
    }
}

/// The share of the thresholds in a window that each sample lies above.
fn ramp(view: View, [low, high]: [f64; 2]) -> Vec<f64> {
    let share =
        |(a, b): (f64, f64)| if a > b { (a / (a - b)).clamp(0.0, 1.0) } else { f64::from(a > 0.0) };
    view.excesses(low).zip(view.excesses(high)).map(share).collect()
}

impl Jumps {
    /// The jumps in a feature that changes so many times as much as the output.
    pub(super) fn scaled(&self, factor: f64, with_surrogates: bool) -> Self {
        let further = if with_surrogates { self.of_surrogates } else { self.of_discrete_inputs };
        let scaled = |jump: &Jump| Jump { size: factor * jump.size, ..*jump };
        Self {
            as_leader: self.as_leader.iter().chain(&further).map(scaled).collect(),
            as_regressor: self.as_regressor.iter().map(scaled).collect(),
            ..Jumps::default()
        }
    }
}
