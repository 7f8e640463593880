//! Our score on a task beside the rivals', and the targets over all the smooth problems.

use super::score::{Score, geometric_mean};
use super::task::{Question, Task};

/// The coverage at which a rival's 95% interval counts as holding.
const HOLDS: f64 = 0.9;
/// The most that a problem's ratio counts for, either way, so that none decides.
const MAX_RATIO: f64 = 10.0;
/// The least that the best rival whose interval holds may err, as a multiple of our RMSE.
pub(super) const LEAST_LEAD: f64 = 2.0;
/// The most that we may err, as a multiple of the best rival of any kind.
pub(super) const MOST_LAG: f64 = 1.5;

pub(super) struct Contest<'a> {
    pub(super) task: Task<'a>,
    pub(super) ours: Score,
    /// One for each rival in each of its settings.
    pub(super) rivals: Vec<Score>,
}

impl Contest<'_> {
    /// The rival with the least RMSE of those that pass.
    pub(super) fn best(&self, passes: impl Fn(&Score) -> bool) -> Option<&Score> {
        self.rivals.iter().filter(|it| passes(it)).min_by(|a, b| a.rmse.total_cmp(&b.rmse))
    }

    pub(super) fn best_that_holds(&self) -> Option<&Score> {
        self.best(|it| it.coverage.is_some_and(|coverage| coverage >= HOLDS))
    }

    /// Our score, or a rival's in its best settings.
    pub(super) fn of(&self, method: &str) -> Option<&Score> {
        if method == self.ours.method {
            Some(&self.ours)
        } else {
            self.best(|it| it.method == method)
        }
    }

    /// The RMSE of the best rival whose interval holds, over ours.
    pub(super) fn lead(&self) -> Option<f64> {
        Some(self.best_that_holds()?.rmse / self.ours.rmse)
    }

    /// Our RMSE over the best rival's.
    pub(super) fn lag(&self) -> Option<f64> {
        Some(self.ours.rmse / self.best(|_| true)?.rmse)
    }
}

/// The contests on one question at one budget.
pub(super) fn at<'a>(
    contests: &'a [Contest<'a>],
    question: Question,
    budget: u32,
) -> impl Iterator<Item = &'a Contest<'a>> {
    contests.iter().filter(move |it| (it.task.question, it.task.budget) == (question, budget))
}

/// The geometric mean of the leads on the mean. A problem where no interval holds is left out.
pub(super) fn lead(contests: &[Contest], budget: u32) -> f64 {
    let leads = at(contests, Question::Mean, budget).filter_map(Contest::lead);
    geometric_mean(leads.map(|lead| lead.clamp(0.0, MAX_RATIO)))
}

/// The geometric mean of the lags on the mean.
pub(super) fn lag(contests: &[Contest], budget: u32) -> f64 {
    let lags = at(contests, Question::Mean, budget).filter_map(Contest::lag);
    geometric_mean(lags.map(|lag| lag.clamp(MAX_RATIO.recip(), MAX_RATIO)))
}
