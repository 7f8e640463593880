//! Chooses what people see of many outputs: a curve or field as one, and its main quantities.

use mfmc::{Gain, Statistic};

use super::fields::{self, Field, Item};
use super::findings::{Finding, Quantity};
use super::summary::{Output, Summary};

impl Summary {
    /// The outputs as people see them. A field's value is also shown by itself if its statistics
    /// are not those of most of the field.
    pub(super) fn items(&self) -> Vec<Item> {
        let mut items = Vec::new();
        for item in fields::items(self.outputs.iter().map(|output| output.name.as_str())) {
            let mut apart = Vec::new();
            if let Item::Field(field) = &item {
                let usual = &self.outputs[self.typical(field)];
                apart.extend(field.members.iter().filter(|&&it| !self.outputs[it].is_like(usual)));
            }
            items.push(item);
            items.extend(apart.into_iter().map(Item::Single));
        }
        items
    }

    /// A value with the statistics that most of a field has, by Boyer and Moore's majority vote.
    fn typical(&self, field: &Field) -> usize {
        let vote = |(leader, lead): (usize, usize), &member: &usize| match lead {
            0 => (member, 1),
            _ if self.outputs[member].is_like(&self.outputs[leader]) => (leader, lead + 1),
            _ => (leader, lead - 1),
        };
        field.members.iter().fold((0, 0), vote).0
    }

    /// The output that stands for an item: of a field's typical values, the one that varies most.
    pub(super) fn subject(&self, item: &Item) -> usize {
        let field = match item {
            Item::Single(output) => return *output,
            Item::Field(field) => field,
        };
        let (typical, variance) =
            (self.typical(field), |it: usize| self.outputs[it].variance.estimate);
        let alike =
            field.members.iter().filter(|&&it| self.outputs[it].is_like(&self.outputs[typical]));
        *alike.max_by(|&&a, &&b| variance(a).total_cmp(&variance(b))).unwrap_or(&typical)
    }

    /// The quantities to show of a field: those of its subject, with only the total Sobol indices of
    /// the inputs that matter most there, and no covariances.
    pub(super) fn shown_along(&self, item: &Item) -> Vec<Quantity<'_>> {
        const MOST_INPUTS: usize = 5;
        let (mut totals, mut shown) = (Vec::new(), Vec::new());
        for it in self.findings(self.subject(item)) {
            match it.quantity {
                Quantity::Total(_) => totals.push(it),
                Quantity::Main(_) | Quantity::Covariance(_) => {}
                quantity => shown.push(quantity),
            }
        }
        totals.sort_by(|a, b| b.estimate.estimate.total_cmp(&a.estimate.estimate));
        shown.extend(totals.iter().take(MOST_INPUTS).map(|it| it.quantity));
        shown
    }

    /// A quantity at each of a field's values, where it is estimated.
    pub(super) fn along(&self, field: &Field, quantity: Quantity) -> Vec<Option<Finding<'_>>> {
        let at = |&member| self.findings(member).into_iter().find(|it| it.quantity == quantity);
        field.members.iter().map(at).collect()
    }
}

impl Output {
    fn is_like(&self, other: &Self) -> bool {
        let statistic: fn(&Gain) -> &Statistic = |it| &it.statistic;
        self.gains.iter().map(statistic).eq(other.gains.iter().map(statistic))
    }
}

/// The least and the greatest of some findings, and their largest standard error.
pub(super) fn extremes<'a>(all: &[Option<Finding<'a>>]) -> Option<([Finding<'a>; 2], f64)> {
    let order = |a: &&Finding, b: &&Finding| a.estimate.estimate.total_cmp(&b.estimate.estimate);
    let each = || all.iter().flatten();
    let error = each().map(|it| it.estimate.std_error).fold(0.0, f64::max);
    Some(([*each().min_by(order)?, *each().max_by(order)?], error))
}
