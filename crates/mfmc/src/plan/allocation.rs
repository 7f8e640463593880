//! The counts that a forecast asks for, on top of the samples that groups already have.

use super::counts::Limit;
use super::forecast::{Forecast, Term};
use super::goal::{MAX_SAMPLES, group_cost};
use super::groups::{Group, Method, Plan, Weighting};
use crate::ids::{ModelSet, Sampling, Stream};
use crate::points::net_step;

/// The most passes between the best weights for the counts and the best counts for the weights.
const PASSES: usize = 16;
/// The change of a count below which the passes end. The variance is flat near its least.
const TOLERANCE: f64 = 0.05;
/// The most that a pass multiplies a count by, as its weights hold only near the present counts.
const STRIDE: f64 = 1024.0;
/// The least part of the cost that goes to groups with the high-fidelity model. Only its samples can
/// show where the cheap models are wrong, and this adds at most 12% to an error.
const HIGH_FIDELITY_SHARE: f64 = 0.2;
/// The part of a budget that is spent even if that leaves a net unfinished.
const LEAST_SPENT: f64 = 0.92;

/// A group that has samples or may get some.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    pub(crate) models: ModelSet,
    pub(crate) stream: Stream,
    pub(crate) samples: u64,
    /// The count that it must reach, or `None` if it is not to grow.
    pub(crate) least: Option<u64>,
}

/// Groups to find counts for.
pub(crate) struct Allocation<'a> {
    pub(crate) forecast: &'a Forecast,
    pub(crate) method: Method,
    /// The cost of one sample of each model.
    pub(crate) costs: &'a [f64],
    pub(crate) slots: Vec<Slot>,
}

impl Allocation<'_> {
    fn cost(&self, group: usize) -> f64 {
        self.slots[group].models.iter().map(|model| self.costs[model]).sum()
    }

    pub(crate) fn present(&self) -> Vec<f64> {
        self.slots.iter().map(|slot| slot.samples as f64).collect()
    }

    /// The group with the high-fidelity model that may grow.
    pub(crate) fn open_high_fidelity(&self) -> Option<usize> {
        self.slots.iter().rposition(|slot| slot.least.is_some() && slot.models.contains(0))
    }

    /// The least counts that are allowed.
    pub(crate) fn lower(&self) -> Vec<f64> {
        self.slots.iter().map(|slot| slot.samples.max(slot.least.unwrap_or(0)) as f64).collect()
    }

    /// The cost of bringing the groups up to these counts.
    pub(crate) fn extra_cost(&self, counts: &[f64]) -> f64 {
        let each = counts.iter().zip(&self.slots).enumerate();
        each.map(|(group, (count, slot))| (count - slot.samples as f64) * self.cost(group)).sum()
    }

    fn weighting(&self, counts: &[f64]) -> Weighting {
        let each = self.slots.iter().zip(counts);
        let groups = each.map(|(slot, &count)| (slot.models, count, slot.stream.sampling()));
        Weighting::new(self.method, groups, self.costs).pruned(self.forecast.known_means)
    }

    fn terms(&self, counts: &[f64]) -> Vec<Term> {
        let samplings = Vec::from_iter(self.slots.iter().map(|slot| slot.stream.sampling()));
        self.forecast.terms(&self.weighting(counts), &samplings)
    }

    pub(crate) fn variance(&self, counts: &[f64]) -> f64 {
        self.terms(counts).iter().zip(counts).map(|(term, &count)| term.at(count)).sum()
    }

    /// The best real counts for an extra cost, or for a variance.
    pub(crate) fn relax(&self, limit: Limit) -> Vec<f64> {
        let lower = self.lower();
        let spent = (0..lower.len()).map(|group| lower[group] * self.cost(group)).sum();
        let share = if let Limit::Cost(extra) = limit { extra } else { spent } / lower.len() as f64;
        let start = |g: usize| lower[g] + self.slots[g].least.map_or(0.0, |_| share / self.cost(g));
        let mut counts = Vec::from_iter((0..lower.len()).map(start));
        for _ in 0..PASSES {
            let next = self.balance(&counts, &lower, limit);
            let has_settled =
                next.iter().zip(&counts).all(|(a, b)| (a / b - 1.0).abs() < TOLERANCE);
            counts = next;
            if has_settled {
                break;
            }
        }
        counts
    }

    /// The counts at which a unit of cost takes the same variance off each group, for the weights
    /// of `counts`. That price is found by bisection on its logarithm.
    fn balance(&self, counts: &[f64], lower: &[f64], limit: Limit) -> Vec<f64> {
        let terms = self.terms(counts);
        let slopes = |(group, term): (usize, &Term)| {
            let cost = self.cost(group) / self.costs[0];
            [term.order * term.scale, 2.0 * term.unseen].map(|slope| (slope / cost).ln())
        };
        let slopes = Vec::from_iter(terms.iter().enumerate().map(slopes));
        let mut next = lower.to_vec();
        let is_beyond = |price: f64, next: &mut [f64]| {
            for group in (0..next.len()).filter(|&group| self.slots[group].least.is_some()) {
                // Each of the two parts alone asks for a count. Their cubes add if the orders agree.
                let [seen, unseen] = slopes[group].map(|slope| slope - price);
                let cube = (3.0 * seen / (terms[group].order + 1.0)).exp() + unseen.exp();
                next[group] = cube.cbrt().min(STRIDE * counts[group]).max(lower[group]);
            }
            if let Some(dear) = self.open_high_fidelity() {
                let part =
                    |g: usize| HIGH_FIDELITY_SHARE - f64::from(self.slots[g].models.contains(0));
                let lacking: f64 = (0..next.len()).map(|g| part(g) * next[g] * self.cost(g)).sum();
                next[dear] += lacking.max(0.0) / (1.0 - HIGH_FIDELITY_SHARE) / self.cost(dear);
            }
            match limit {
                Limit::Cost(extra) => self.extra_cost(next) > extra,
                Limit::Variance(most) => {
                    terms.iter().zip(next).map(|(term, count)| term.at(*count)).sum::<f64>() < most
                }
            }
        };
        let (mut low, mut high) = (-300.0, 100.0);
        for _ in 0..20 {
            let middle = 0.5 * (low + high);
            *(if is_beyond(middle, &mut next) { &mut low } else { &mut high }) = middle;
        }
        is_beyond(if let Limit::Cost(_) = limit { high } else { low }, &mut next);
        next
    }

    /// Counts near real ones, at which every scramble is a whole net. With an extra cost to keep to,
    /// the dearest group comes first, and the cheapest takes what is left.
    pub(crate) fn round(&self, real: &[f64], extra: Option<f64>) -> Vec<f64> {
        let mut counts = self.lower();
        let mut open = Vec::from_iter((0..real.len()).filter(|&g| self.slots[g].least.is_some()));
        open.sort_by(|&a, &b| self.cost(b).total_cmp(&self.cost(a)));
        for (place, &group) in open.iter().enumerate() {
            let (lower, mut step) = (counts[group], self.step(group, real[group]));
            let Some(extra) = extra else {
                let is_needed = real[group] > self.slots[group].samples as f64;
                counts[group] = if is_needed { (real[group] / step).ceil() * step } else { lower };
                continue;
            };
            let left = (extra - self.extra_cost(&counts)).max(0.0);
            let most = lower + left / self.cost(group);
            let below = |count: f64, step: f64| ((count / step).floor() * step).max(lower);
            if place + 1 < open.len() {
                // Rounding up may take at most half of what the cheaper groups were to get.
                let wanted: f64 =
                    open[place..].iter().map(|&g| (real[g] - counts[g]) * self.cost(g)).sum();
                let scaled = lower + (real[group] - lower) * (left / wanted).min(2.0);
                counts[group] = below((scaled + 0.5 * step).min(0.5 * (scaled + most)), step);
                continue;
            }
            let total: f64 = (0..real.len()).map(|g| counts[g] * self.cost(g)).sum::<f64>() + left;
            let unspent = |count: f64| (most - count) * self.cost(group);
            step = self.step(group, most);
            while step > 1.0 && unspent(below(most, step)) > (1.0 - LEAST_SPENT) * total {
                step /= 2.0;
            }
            counts[group] = below(most, step);
        }
        counts
    }

    /// The distance between the best counts of a group, near this one.
    fn step(&self, group: usize, count: f64) -> f64 {
        match self.slots[group].stream.sampling() {
            Sampling::Random => 1.0,
            Sampling::Sobol => net_step(count.min(MAX_SAMPLES)),
        }
    }

    /// The plan at these counts. Groups of the same models count as one.
    pub(crate) fn plan(&self, counts: &[f64]) -> Plan {
        let weighting = self.weighting(counts);
        let weights = weighting.weights(&self.forecast.covariance, self.forecast.known_means);
        let mut groups: Vec<Group> = Vec::new();
        for ((set, weights), &count) in weighting.groups.iter().zip(weights).zip(counts) {
            let (models, samples) = (Vec::from_iter(set.iter()), count as u64);
            match groups.iter_mut().find(|group| group.models == models) {
                Some(twin) => {
                    twin.samples += samples;
                    twin.weights.iter_mut().zip(weights).for_each(|(sum, weight)| *sum += weight);
                }
                None => groups.push(Group { models, samples, weights }),
            }
        }
        let cost =
            groups.iter().map(|g| g.samples as f64 * group_cost(&g.models, self.costs)).sum();
        let method = if weighting.groups.iter().all(|&group| group == ModelSet::HIGH_FIDELITY) {
            Method::Mc
        } else {
            self.method
        };
        Plan { method, groups, cost, variance: self.variance(counts), left_out: Vec::new() }
    }
}
