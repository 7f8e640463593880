//! What more budget would buy, if errors fall with the square root of the cost.

use std::collections::HashMap;

use mfmc::Sampling;
use report::number;

use super::summary::Summary;
use crate::Study;

/// The standard error that is predicted at a multiple of the cost.
pub(super) fn predicted(std_error: f64, multiple: f64) -> f64 {
    std_error / multiple.sqrt()
}

impl Summary {
    /// The cost at which the output that is furthest from its target would reach it.
    pub(super) fn cost_of_targets(&self, study: &Study, names: &[String]) -> Option<f64> {
        let last = self.history.last().filter(|_| self.target_met == Some(false))?;
        let (aim, goals) = (&study.aim, study.aim.output_goals(names).ok()?);
        let own = goals.iter().filter(|it| it.rmse.or(it.relative_error).is_some());
        let own =
            HashMap::<_, _>::from_iter(own.map(|it| (it.output, (it.rmse, it.relative_error))));
        let excess = |(output, error): (usize, &f64)| {
            let (rmse, part) = own.get(&output).copied().unwrap_or((aim.rmse, aim.relative_error));
            let relative = part.map(|part| part * self.answer(output).estimate.estimate.abs());
            Some(error / rmse.into_iter().chain(relative).reduce(f64::max)?)
        };
        let worst = last.std_errors.iter().enumerate().filter_map(excess).fold(0.0, f64::max);
        Some(self.cost * worst * worst).filter(|&cost| cost.is_finite() && cost > self.cost)
    }

    /// What a missed target would take, or else what more budget would do for an output's answer.
    pub(super) fn prediction(&self, output: usize) -> Option<String> {
        const MULTIPLE: f64 = 4.0;
        let or_less = if self.sampling == Sampling::Sobol { " or less" } else { "" };
        if let Some(cost) = self.target_cost {
            let cost = number(cost, 2);
            return Some(format!(
                "The target is predicted to take a budget of about {cost}{or_less}."
            ));
        }
        let answer = self.answer(output);
        if answer.is_exact() {
            let what = answer.quantity.of(&answer.output.name);
            return Some(format!("More budget is predicted to buy nothing of use for the {what}."));
        }
        let error = Some(answer.estimate.std_error).filter(|_| answer.can_improve())?;
        Some(format!(
            "A budget of {} is predicted to take the standard error of the {} from {} to about {}{or_less}.",
            number(MULTIPLE * self.cost, 2),
            answer.quantity.of(&answer.output.name),
            number(error, 2),
            number(predicted(error, MULTIPLE), 2)
        ))
    }
}
