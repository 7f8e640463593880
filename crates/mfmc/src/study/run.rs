//! The loop of a study: plan, sample, check, revise and stop.

use super::job::Job;

use super::results::{Milestone, Results};
use super::schedule::Step;
use super::source::{FailedInputs, Source};
use crate::error::{Error, Result};
use crate::estimate::Estimator;

/// The samples from which a study ends early if they refute a declared mean, or have all failed.
const EARLY_CHECK: usize = 256;
/// The growth of the cost in which the error of a target must halve or double.
const STALL: f64 = 1e4;

/// Ends a study whose error has stalled since the `mark`, which is an error and the cost so far.
fn check_progress(mark: &mut (f64, f64), (error, spent): (f64, f64)) -> Result<()> {
    if error < 0.5 * mark.0 || error > 2.0 * mark.0 {
        *mark = (error, spent);
    } else if spent > STALL * mark.1 && error.is_finite() {
        return Err(Error::OutOfReach(
            "the error does not fall with more samples, as for a quantile in a gap of the output, \
             or the relative error of a value that is 0",
        ));
    }
    Ok(())
}

/// What follows a round.
enum Next {
    Round,
    Pause,
    /// With whether the targets are met, if they were sought.
    End(Option<bool>),
}

impl Job<'_> {
    /// Samples until the goal is reached, or until `pauses` says so from the cost so far and that
    /// still forecast. Targets come first. What they leave of a budget goes to the other outputs.
    pub(super) fn run(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        pauses: impl Fn(f64, f64) -> bool,
    ) -> Result<Option<Results>> {
        let mut mark = (f64::INFINITY, self.spent());
        loop {
            match self.round(source, failed, &pauses, &mut mark)? {
                Next::Round => {}
                Next::Pause => return Ok(None),
                Next::End(None) => break,
                Next::End(Some(is_met)) => {
                    self.target_met = Some(is_met && self.target_met != Some(false));
                    let has_others =
                        self.goal.budget().is_some() && !self.samples.has_only_targets();
                    if !has_others || self.samples.pilot.stream.is_shifted() {
                        break;
                    }
                    (self.seeks_targets, self.rounds) = (false, 0);
                }
            }
        }
        // Further samples can show that an error was larger than it seemed.

        if self.target_met == Some(true)
            && !self.seeks_targets
            && self.samples.is_sought.contains(&true)
        {
            self.target_met =
                Some(Estimator::new(&self.samples).outlook(true).worst.excess() <= 1.0);
        }
        self.finish(source, failed).map(Some)
    }

    fn round(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        pauses: &dyn Fn(f64, f64) -> bool,
        mark: &mut (f64, f64),
    ) -> Result<Next> {
        let estimator = Estimator::new(&self.samples);
        estimator.check(EARLY_CHECK, |model| source.models[model].label(model))?;
        let outlook = estimator.outlook(self.seeks_targets);
        drop(estimator);
        let (cost, costs, checks) = (self.spent(), self.sample_costs(), self.affordable_checks());
        self.history.retain(|milestone| milestone.cost < cost);
        self.history.push(Milestone { cost, std_errors: outlook.std_errors.clone() });

        let ideals = self.ideals(&outlook.forecast, &costs);
        let explores = ideals.iter().any(|groups| self.explores(groups));
        if !explores && self.is_met(&outlook, checks) {
            return Ok(Next::End(Some(true)));
        }
        if self.goal.budget().is_none() {
            check_progress(mark, (outlook.worst.excess(), cost))?;
        }
        let (rare, rare_share) = self.rare_candidates();
        if self.rounds == 1 && !rare.is_empty() {
            let shifting = self.shift(source, failed, rare)?;
            let (is_shifted, target_met) = (shifting.shifted().is_some(), shifting.target_met());
            self.shifting = Some(shifting);
            let has_more =
                !is_shifted || (self.seeks_targets && self.samples.is_sought.contains(&true));
            self.target_met = self.target_met.or(target_met);
            return Ok(if has_more { Next::Round } else { Next::End(target_met) });
        }
        let Some(Step { open, counts, whole, is_last }) =
            self.step(&outlook, &costs, ideals, checks, rare_share)?
        else {
            return Ok(Next::End(self.seeks_targets.then(|| self.is_met(&outlook, 0))));
        };
        let is_learning_fast = self.is_learning_fast(&outlook);
        let allocation = self.revision(&outlook.first_mean, &costs).allocation(&open);
        if !is_learning_fast && pauses(cost, allocation.extra_cost(&whole)) {
            return Ok(Next::Pause);
        }
        source.runner.planned(&self.explained(allocation.plan(&whole), source));
        let each = allocation.slots.iter().zip(counts);
        let counts = Vec::from_iter(each.map(|(slot, n)| (slot.models, slot.stream, n as u64)));
        (self.open, self.rounds) = (open, self.rounds + 1);
        self.sample(source, &counts, checks)?;
        Ok(if is_last && !self.seeks_targets { Next::End(None) } else { Next::Round })
    }
}
