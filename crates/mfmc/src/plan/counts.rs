//! The best sample counts for a given list of groups: first as real numbers, then as integers.

use std::rc::Rc;

use super::blue::{Information, System};
use crate::linalg::dot;

/// The most relaxations that one rounding may solve.
const ROUNDING_NODES: usize = 60;
/// The most steps of one relaxation. It starts near its end, and the score is flat there.
const RELAXATION_STEPS: usize = 20;

/// What the counts must stay within. The other quantity of the two is the score, to be minimised.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Limit {
    Cost(f64),
    Variance(f64),
}

/// How the variance depends on the counts.
pub(super) enum Scheme {
    /// With the best weights.
    Best { models: usize, informations: Vec<Rc<Information>> },
    /// Σ step_i / (m_0 + … + m_i), in MFMC.
    Nested { steps: Vec<f64> },
    /// Σ variance_g / m_g, with weights that do not depend on the counts.
    Fixed { variances: Vec<f64> },
}

impl Scheme {
    /// Writes −∂V/∂m_g for each group. As V has degree −1 in the counts, it is Σ m_g gain_g.
    fn gains(&self, counts: &[f64], gains: &mut [f64]) {
        match self {
            Self::Best { models, informations } => {
                let y = System::new(*models, informations, counts).multipliers();
                for (gain, information) in gains.iter_mut().zip(informations) {
                    *gain = information.gain(&y);
                }
            }
            Self::Nested { steps } => {
                let mut runs = 0.0;
                for ((gain, count), step) in gains.iter_mut().zip(counts).zip(steps) {
                    runs += count;
                    *gain = step / (runs * runs);
                }
                (1..gains.len()).rev().for_each(|i| gains[i - 1] += gains[i]);
            }
            Self::Fixed { variances } => {
                for ((gain, count), variance) in gains.iter_mut().zip(counts).zip(variances) {
                    *gain = variance / (count * count);
                }
            }
        }
    }
}

/// Counts, with their score.
#[derive(Clone, Debug)]
pub(super) struct Solution {
    pub(super) counts: Vec<f64>,
    pub(super) score: f64,
}

/// Groups to find counts for, from the dearest to the cheapest.
pub(super) struct Design {
    pub(super) scheme: Scheme,
    pub(super) costs: Vec<f64>,
    pub(super) lower: Vec<f64>,
    pub(super) limit: Limit,
    /// The relative gain in score that is not worth a search.
    pub(super) tolerance: f64,
}

impl Design {
    /// Sets `demands` to the counts that are best, up to a common factor, if the weights stay as
    /// they are: m_g √(gain_g / cost_g). Returns the score of `counts`.
    pub(super) fn demands(&self, counts: &[f64], demands: &mut [f64]) -> f64 {
        self.scheme.gains(counts, demands);
        let variance = dot(counts, demands);
        for ((demand, count), cost) in demands.iter_mut().zip(counts).zip(&self.costs) {
            *demand = count * (*demand / cost).sqrt();
        }
        match self.limit {
            Limit::Cost(_) => variance,
            Limit::Variance(_) => dot(counts, &self.costs),
        }
    }

    pub(super) fn score(&self, counts: &[f64]) -> f64 {
        self.demands(counts, &mut vec![0.0; counts.len()])
    }

    /// Sets the counts after the first `fixed` to max(lower, level × demand), at the level that
    /// meets the limit. Returns false if none does.
    pub(super) fn fill(&self, demands: &[f64], fixed: usize, counts: &mut [f64]) -> bool {
        let (Limit::Cost(total) | Limit::Variance(total)) = self.limit;
        let share = |group: usize, count: f64| match self.limit {
            Limit::Cost(_) => self.costs[group] * count,
            Limit::Variance(_) if demands[group] == 0.0 => 0.0,
            Limit::Variance(_) => self.costs[group] * demands[group].powi(2) / count,
        };
        let available = total - (0..fixed).map(|group| share(group, counts[group])).sum::<f64>();
        // Each pass pins more groups to their lower bounds, which only ever lowers the level.
        let mut level = f64::MAX;
        loop {
            let (mut left, mut free) = (available, 0.0);
            for (group, demand) in demands.iter().enumerate().skip(fixed) {
                if level * demand > self.lower[group] {
                    free += demand * self.costs[group];
                } else {
                    left -= share(group, self.lower[group]);
                }
            }
            let next = match self.limit {
                _ if left < 0.0 => return false,
                _ if free == 0.0 => break,
                Limit::Cost(_) => left / free,
                Limit::Variance(_) => free / left,
            };
            if next >= level || next.is_nan() {
                break;
            }
            level = next;
        }
        for group in fixed..counts.len() {
            counts[group] = (level * demands[group]).max(self.lower[group]);
        }
        true
    }

    /// The best real counts with the first `fixed` held, starting from `counts`.
    ///
    /// It takes the best weights for the counts and the best counts for the weights in turn, so
    /// the score only falls. It gives up once the score is not going to fall below `cutoff`.
    pub(super) fn relax(
        &self,
        mut counts: Vec<f64>,
        fixed: usize,
        cutoff: f64,
    ) -> Option<Solution> {
        let mut demands = vec![0.0; counts.len()];
        self.demands(&counts, &mut demands);
        let mut score = f64::INFINITY;
        for _ in 0..RELAXATION_STEPS {
            if !self.fill(&demands, fixed, &mut counts) {
                return None;
            }
            let before = std::mem::replace(&mut score, self.demands(&counts, &mut demands));
            let progress = before - score;
            if progress <= 0.1 * self.tolerance * score || score - 10.0 * progress > cutoff {
                break;
            }
        }
        (score < cutoff).then_some(Solution { counts, score })
    }

    /// The best integer counts near a relaxed solution, if they score below `cutoff`.
    ///
    /// It branches on the dearest group first, and leaves the cheapest to take up the slack.
    pub(super) fn round(&self, relaxed: Solution, cutoff: f64) -> Option<Solution> {
        let mut rounding = Rounding { design: self, best: None, cutoff, nodes: 0 };
        rounding.branch(relaxed, 0);
        rounding.best
    }
}

/// The state of a depth-first branch and bound.
struct Rounding<'a> {
    design: &'a Design,
    best: Option<Solution>,
    cutoff: f64,
    nodes: usize,
}

impl Rounding<'_> {
    fn branch(&mut self, relaxed: Solution, group: usize) {
        if group + 1 == relaxed.counts.len() {
            return self.finish(relaxed.counts);
        }
        // Walk away from the relaxed count on both sides, for as long as that can pay.
        let below = relaxed.counts[group].floor();
        let mut sides = [(below, -1.0), (below + 1.0, 1.0)]
            .map(|(count, step)| (self.child(&relaxed, group, count), step));
        while self.nodes < ROUNDING_NODES || self.cutoff.is_infinite() {
            let score = |side: usize| sides[side].0.as_ref().map_or(f64::INFINITY, |s| s.score);
            let (side, step) = &mut sides[usize::from(score(1) < score(0))];
            let Some(child) = side.take().filter(|child| child.score < self.bar()) else { break };
            let next = child.counts[group] + *step;
            self.branch(child, group + 1);
            if self.best.is_none() && self.nodes >= ROUNDING_NODES {
                break;
            }
            *side = self.child(&relaxed, group, next);
        }
    }

    /// The score that a relaxation must beat to be worth rounding.
    fn bar(&self) -> f64 {
        self.cutoff * (1.0 - self.design.tolerance)
    }

    fn child(&mut self, parent: &Solution, group: usize, count: f64) -> Option<Solution> {
        if count < self.design.lower[group] || parent.score >= self.bar() {
            return None;
        }
        self.nodes += 1;
        let mut counts = parent.counts.clone();
        counts[group] = count;
        self.design.relax(counts, group + 1, self.bar())
    }

    fn finish(&mut self, mut counts: Vec<f64>) {
        let Design { costs, lower, limit, .. } = self.design;
        let last = counts.len() - 1;
        counts[last] = match limit {
            Limit::Cost(budget) => ((budget - dot(&counts[..last], costs)) / costs[last]).floor(),
            Limit::Variance(_) => (counts[last] * (1.0 - 1e-12)).ceil(),
        }
        .max(lower[last]);
        let score = self.design.score(&counts);
        if score < self.cutoff {
            self.cutoff = score;
            self.best = Some(Solution { counts, score });
        }
    }
}
