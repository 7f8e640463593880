//! What the terminal and the page say in words.

use mfmc::RareEvents;
use report::number;

use super::fields::Item;
use super::findings::Finding;
use super::overview::extremes;
use super::summary::Summary;
use crate::Spending;

/// The outputs or fields whose answers open the results.
const ANSWERS: usize = 3;
/// Above this a gain is no longer a cost that anyone would weigh, so it is not given in figures.
const LARGEST_GAIN: f64 = 1e6;
/// The gain from which an error counts as none. It is then 10⁻⁸ of plain Monte Carlo's, which is the
/// least that a variance in double precision resolves.
const EXACT_GAIN: f64 = 1e16;

/// What a store has paid for.
pub(super) fn account(spending: &Spending) -> String {
    let parts = [
        (spending.earlier, "earlier versions of the models or inputs"),
        (spending.failures, "runs that failed or were lost"),
        (spending.timing, "timing"),
        (spending.checks, "repeating stored samples as a check"),
    ];
    let parts = parts.iter().filter(|(cost, _)| *cost > 0.0);
    let parts =
        Vec::from_iter(parts.map(|(cost, purpose)| format!("{} on {purpose}", number(*cost, 3))));
    let total = format!("In all, {} has been spent", number(spending.total(), 4));
    if parts.is_empty() { total + "." } else { format!("{total}, of which {}.", parts.join(", ")) }
}

/// What a search for rare events cannot rule out.
pub(super) fn blind_spot(could_miss: f64) -> String {
    format!(
        "The search could have missed a region of probability {} that no cheap model has.",
        number(could_miss, 2)
    )
}

impl Finding<'_> {
    pub(super) fn is_exact(&self) -> bool {
        self.gain().is_some_and(|gain| gain > EXACT_GAIN)
    }

    /// Whether it has an error that more samples would cut at a known rate.
    pub(super) fn can_improve(&self) -> bool {
        self.estimate.std_error.is_normal() && !self.is_exact() && !self.output.no_variance
    }
}

impl Summary {
    /// The level of the intervals, such as "95%".
    pub(super) fn level(&self) -> String {
        format!("{}%", (1e8 * self.confidence).round() / 1e6)
    }

    /// A sentence on the first statistic of each of the first items.
    pub(super) fn answers(&self, items: &[Item]) -> Vec<String> {
        let has_failed = self.failure.as_ref().is_some_and(|it| !it.inputs.is_empty());
        let opening = if has_failed { "Where the model succeeds, the" } else { "The" };
        let sentence = |item: &Item| format!("{opening} {}.", self.clause(item));
        items.iter().take(ANSWERS).map(sentence).collect()
    }

    fn clause(&self, item: &Item) -> String {
        let answer = self.answer(self.subject(item));
        if let Item::Field(field) = item
            && let Some(([least, greatest], error)) = extremes(&self.along(field, answer.quantity))
        {
            return format!(
                "{} ranges from {} at {} to {} at {}, with standard errors of up to {}",
                answer.quantity.of(&field.name),
                least.rounded().value(),
                least.output.name,
                greatest.rounded().value(),
                greatest.output.name,
                number(error, 2)
            );
        }
        let rounded = answer.rounded();
        let doubt = match answer.estimate.interval {
            None => "from too few samples for an interval".into(),
            Some(_) if rounded.is_settled() => {
                format!("to the last digit ({} level)", self.level())
            }
            Some(_) => format!("with a {} interval of {}", self.level(), rounded.interval()),
        };
        format!("{} is {}, {doubt}", answer.quantity.of(&answer.output.name), rounded.value())
    }

    /// The cost, and what plain Monte Carlo would take for an output's answer.
    pub(super) fn verdict(&self, output: usize) -> String {
        let target = match self.target_met {
            Some(true) => ", and reached its target error",
            Some(false) => ", and stopped short of its target error",
            None => "",
        };
        let cost = format!("The study cost {}, pilot included{target}.", number(self.cost, 4));
        let answer = self.answer(output);
        let what = answer.quantity.of(&answer.output.name);
        let price = match answer.gain().filter(|_| answer.estimate.interval.is_some()) {
            None => return cost,
            Some(_) if answer.is_exact() => {
                return format!(
                    "{cost} Next to no error is left in the {what}, because a fitted surrogate or a \
                     cheap model matches every run. That happens with simple formulas, and seldom \
                     with a simulator."
                );
            }
            Some(gain) if gain > LARGEST_GAIN => "over a million times as much".into(),
            Some(gain) => {
                format!("{}: {} times as much", number(gain * self.cost, 3), number(gain, 3))
            }
        };
        format!(
            "{cost} For the same error in the {what}, plain Monte Carlo is predicted to cost {price}."
        )
    }

    /// How rare events were estimated, if that was by shifted points.
    pub(super) fn shifting(&self) -> Option<String> {
        let RareEvents::Shifted { could_miss } = self.rare_events? else { return None };
        Some(format!("Rare events come from importance sampling. {}", blind_spot(could_miss)))
    }
}
