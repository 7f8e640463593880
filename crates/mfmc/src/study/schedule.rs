//! How much of a plan the next round takes, for a budget and for a target error.

use super::job::Job;
use super::revision::{Choice, Revision};
use crate::error::{Error, Result};
use crate::estimate::{Outlook, Standing};
use crate::ids::ModelSet;
use crate::plan::{Allocation, Limit, Slot, check_counts};

/// The part of a budget that is spent on the pilot's word alone. If the cheap models then prove
/// useless, less than this is lost.
const FIRST_SHARE: f64 = 0.25;
/// The same if every statistic may be rare. These samples then only guide the search.
const UNSHIFTED_SHARE: f64 = 0.1;

/// The high-fidelity runs that the last round of a budget keeps for checking one model's outliers.
const RESERVE: f64 = 3.0;
/// The most that a round for a target multiplies the cost by, as a forecast can be far too high.
const GROWTH: f64 = 8.0;
/// The same while a surrogate is learning, which can be far faster than forecast.
const LEARNING_GROWTH: f64 = 3.0;
/// The same for the first cheap groups, as nothing shows yet how fast their errors fall.
const EXPLORING_GROWTH: f64 = 2.0;

/// The part of the way that such a round goes if the rest would more than double the cost. A forecast
/// from a few dozen events can be twice too high.
const APPROACH: f64 = 0.5;
/// The part of a target error that a round aims at, so that it is mostly the last.
const AIM: f64 = 0.95;

/// The next round, and the plan for the whole goal that it is a part of.
pub(super) struct Step {
    pub(super) open: Vec<ModelSet>,
    pub(super) counts: Vec<f64>,
    pub(super) whole: Vec<f64>,
    pub(super) is_last: bool,
}

impl Job<'_> {
    /// The next round, if the budget leaves room for one. A share of the statistics may prove rare.
    pub(super) fn step(
        &self,
        outlook: &Outlook,
        costs: &[f64],
        ideals: Vec<Vec<ModelSet>>,
        checks: usize,
        rare_share: f64,
    ) -> Result<Option<Step>> {
        let (revision, left) = (self.revision(&outlook.forecast, costs), self.left(checks));
        let lists = revision.lists(&self.open, ideals);
        let step = match self.seeks_targets {
            true => self.towards_target(&revision, lists, outlook, left)?,
            false => self.within_budget(&revision, lists, left, rare_share),
        };
        let idle = || {
            let mut open = self.open.clone();
            open.retain(|&group| {
                revision.allocation(&[group]).present().iter().all(|&count| count > 0.0)
            });
            let present = revision.allocation(&open).present();
            (checks > 0).then(|| Step {
                open,
                counts: present.clone(),
                whole: present,
                is_last: true,
            })
        };
        let grows = |step: &Step| revision.allocation(&step.open).extra_cost(&step.counts) > 0.0;
        let step = step.filter(grows).or_else(idle);
        step.iter().try_for_each(|step| check_counts(&step.whole))?;
        Ok(step)
    }

    fn best<'r>(
        &self,
        revision: &Revision<'r>,
        lists: Vec<Vec<ModelSet>>,
        limit: Limit,
    ) -> Option<Choice<'r>> {
        let exploring = Vec::from_iter(lists.iter().filter(|list| self.explores(list)).cloned());
        let best = revision.best(exploring, limit).or_else(|| revision.best(lists.clone(), limit));
        best.or_else(|| revision.frugal().best(lists, limit))
    }

    /// A budget takes three rounds: a part on the pilot's word, nearly all the rest, and then only
    /// high-fidelity runs, so that every outlier of a cheap model can be checked.
    fn within_budget(
        &self,
        revision: &Revision,
        mut lists: Vec<Vec<ModelSet>>,
        left: f64,
        rare_share: f64,
    ) -> Option<Step> {
        if self.rounds >= 3 {
            return None;
        } else if self.rounds == 2 && self.shifting.is_none() {
            lists = vec![self.open.iter().copied().filter(|group| group.contains(0)).collect()];
        }
        let (open, allocation, real) = self.best(revision, lists, Limit::Cost(left))?;
        let whole = allocation.round(&real, Some(left));
        let goes_on = self.study.revise
            && self.rounds < 2
            && (rare_share > 0.0
                || (self.may_grow && self.rounds == 0)
                || open.iter().any(|group| !group.contains(0)));
        let mut counts = whole.clone();
        if goes_on && self.rounds == 0 {
            // If rare events take the later rounds, this is the last for the other statistics.
            let share = if rare_share > 0.0 {
                1.0 - (1.0 - UNSHIFTED_SHARE) * rare_share
            } else {
                FIRST_SHARE
            };
            counts = part(&allocation, share * left, &whole);
        } else if goes_on {
            let reserve = (RESERVE / self.samples.design.count() as f64).ceil();
            if let Some(dear) = allocation.open_high_fidelity() {
                counts[dear] = (whole[dear] - reserve).max(allocation.lower()[dear]);
            }
        }
        let is_last = !goes_on || allocation.extra_cost(&counts) == 0.0;
        Some(Step { open, counts: if is_last { whole.clone() } else { counts }, whole, is_last })
    }

    fn towards_target(
        &self,
        revision: &Revision,
        lists: Vec<Vec<ModelSet>>,
        outlook: &Outlook,
        left: f64,
    ) -> Result<Option<Step>> {
        let (Standing { error, resolution, tolerance: target, .. }, variance) =
            (outlook.worst, outlook.variance);
        // With a budget too, a target that is out of reach is only not met.
        let is_bounded = left.is_finite();
        if !is_bounded && error > target && resolution > target && error <= 2.0 * resolution {
            return Err(Error::OutOfReach(
                "rounding or a quantile's grid is coarser than the target; raise it, or the pilot's size",
            ));
        }
        // The forecast is scaled to the error that there is. With no interval yet, the cost doubles.
        let ratio = if error.is_finite() { (AIM * target / error).powi(2) } else { 0.5 };
        let Some((open, allocation, real)) =
            self.best(revision, lists.clone(), Limit::Variance(variance * ratio))
        else {
            return Ok(None);
        };
        let mut whole = allocation.round(&real, None);
        let is_learning = outlook.forecast.trends.iter().any(|trend| trend.learning_from > 0.0);
        let growth = if self.explores(&open) {
            EXPLORING_GROWTH
        } else if is_learning {
            LEARNING_GROWTH
        } else {
            GROWTH
        };
        let (spent, extra) = (self.spent(), allocation.extra_cost(&whole));
        let most = if self.study.revise {
            (APPROACH * extra).clamp(spent, (growth - 1.0) * spent)
        } else {
            f64::INFINITY
        };
        let mut counts = if extra > most { part(&allocation, most, &whole) } else { whole.clone() };
        // Nor does a group's own forecast hold far beyond its count.
        for ((count, slot), least) in
            counts.iter_mut().zip(&allocation.slots).zip(allocation.lower())
        {
            if self.study.revise && slot.samples > 0 {
                *count = count.min((GROWTH * slot.samples as f64).max(least));
            }
        }

        if error > target && allocation.extra_cost(&counts) == 0.0 {
            // The forecast sees nothing to gain, and the samples' own error says otherwise.
            let doubled = |slot: &Slot| (slot.samples << u8::from(slot.least.is_some())) as f64;
            counts = allocation.slots.iter().map(doubled).collect();
            whole = whole.iter().zip(&counts).map(|(whole, count)| whole.max(*count)).collect();
        }
        if allocation.extra_cost(&counts) > left {
            return Ok(self.best(revision, lists, Limit::Cost(left)).map(
                |(open, allocation, real)| {
                    let counts = allocation.round(&real, Some(left));
                    Step { open, whole: counts.clone(), counts, is_last: true }
                },
            ));
        }
        if extra > left {
            let most = allocation.round(&allocation.relax(Limit::Cost(left)), Some(left));
            whole = most.iter().zip(&counts).map(|(most, count)| most.max(*count)).collect();
        }
        Ok(Some(Step { open, counts, whole, is_last: false }))
    }
}

/// The counts for a part of the cost, on the way to those for the whole.
fn part(allocation: &Allocation, cost: f64, whole: &[f64]) -> Vec<f64> {
    let real = allocation.relax(Limit::Cost(cost));
    allocation
        .round(&real, None)
        .iter()
        .zip(whole)
        .map(|(count, whole)| count.min(*whole))
        .collect()
}
