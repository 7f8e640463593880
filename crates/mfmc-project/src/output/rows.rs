//! Every estimate of a study as a row, from which all tables and sentences are made.

use std::fmt;

use mfmc::{Estimate, Gain, Statistic};
use report::Table;
use serde::Serialize;

use super::digits::Rounded;
use super::fields::{self, Field, Item};
use super::summary::{Output, Summary};

/// One estimate, as `estimates.csv` has it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Row<'a> {
    /// The output's name. The probability of failure has none.
    pub output: Option<&'a str>,
    /// The name that a study file has for it, or `sobol_main`, `sobol_total` or `failure`.
    pub statistic: &'static str,
    /// The probability of a quantile or CVaR, or the threshold of a probability.
    pub at: Option<f64>,
    /// The input of a Sobol index, or the other output of a covariance.
    pub with: Option<&'a str>,
    /// The estimate.
    pub estimate: f64,
    /// Its standard error.
    pub std_error: f64,
    /// The lower end of its interval, if it has one.
    pub low: Option<f64>,
    /// The upper end.
    pub high: Option<f64>,
    /// The level of that interval.
    pub confidence: f64,
}

/// One number that a statistic gives. It displays as words.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Quantity<'a> {
    Mean,
    Variance,
    StdDev,
    Quantile(f64),
    Exceedance(f64),
    Below(f64),
    Cvar(f64),
    Skewness,
    Kurtosis,
    Covariance(&'a str),
    Main(&'a str),
    Total(&'a str),
    Failure,
}

/// A quantity of one output, with its estimate.
#[derive(Clone, Copy)]
pub(super) struct Finding<'a> {
    pub(super) output: &'a Output,
    pub(super) quantity: Quantity<'a>,
    pub(super) estimate: Estimate,
}

impl Summary {
    /// A row for each estimate.
    pub fn rows(&self) -> Vec<Row<'_>> {
        let failure =
            self.failure.iter().map(|it| self.row(None, Quantity::Failure, it.probability));
        let findings = (0..self.outputs.len()).flat_map(|output| self.findings(output));
        let rows = findings.map(|it| self.row(Some(&it.output.name), it.quantity, it.estimate));
        failure.chain(rows).collect()
    }

    /// The contents of `estimates.csv`.
    pub fn csv(&self) -> Vec<u8> {
        let mut table = Table::new(
            "output statistic at with estimate std_error low high confidence".split(' '),
        );
        for row in self.rows() {
            let what = [row.output.into(), row.statistic.into(), row.at.into(), row.with.into()];
            let ends = [row.low.into(), row.high.into(), row.confidence.into()];
            table.row(
                what.into_iter().chain([row.estimate.into(), row.std_error.into()]).chain(ends),
            );
        }
        table.csv()
    }

    fn row<'a>(&self, output: Option<&'a str>, quantity: Quantity<'a>, it: Estimate) -> Row<'a> {
        let (statistic, at, with) = match quantity {
            Quantity::Mean => ("mean", None, None),
            Quantity::Variance => ("variance", None, None),
            Quantity::StdDev => ("std_dev", None, None),
            Quantity::Quantile(at) => ("quantile", Some(at), None),
            Quantity::Exceedance(at) => ("exceedance", Some(at), None),
            Quantity::Below(at) => ("below", Some(at), None),
            Quantity::Cvar(at) => ("cvar", Some(at), None),
            Quantity::Skewness => ("skewness", None, None),
            Quantity::Kurtosis => ("kurtosis", None, None),
            Quantity::Covariance(other) => ("covariance", None, Some(other)),
            Quantity::Main(input) => ("sobol_main", None, Some(input)),
            Quantity::Total(input) => ("sobol_total", None, Some(input)),
            Quantity::Failure => ("failure", None, None),
        };
        let (Estimate { estimate, std_error, interval }, confidence) = (it, self.confidence);
        let [low, high] = [0, 1].map(|end| interval.map(|ends| ends[end]));
        Row { output, statistic, at, with, estimate, std_error, low, high, confidence }
    }

    /// All that is estimated of an output. A covariance goes with the first output that has it.
    pub(super) fn findings(&self, index: usize) -> Vec<Finding<'_>> {
        use Quantity::*;
        let output = &self.outputs[index];
        let mut all =
            vec![(Mean, output.mean), (Variance, output.variance), (StdDev, output.std_dev)];
        all.extend(output.quantiles.iter().map(|it| (Quantile(it.probability), it.value)));
        all.extend(output.exceedances.iter().map(|it| (Exceedance(it.threshold), it.probability)));
        all.extend(output.below.iter().map(|it| (Below(it.threshold), it.probability)));
        all.extend(output.cvars.iter().map(|it| (Cvar(it.probability), it.value)));
        all.extend(output.skewness.map(|it| (Skewness, it)));
        all.extend(output.kurtosis.map(|it| (Kurtosis, it)));
        for (place, (other, estimate)) in self.outputs.iter().zip(&output.covariances).enumerate() {
            if place > index || other.covariances.is_empty() {
                all.push((Covariance(&other.name), *estimate));
            }
        }
        for it in &output.sobol {
            all.extend([(Main(&it.input), it.main), (Total(&it.input), it.total)]);
        }
        all.into_iter().map(|(quantity, estimate)| Finding { output, quantity, estimate }).collect()
    }

    /// What an output's first statistic gives. Of several numbers it is the largest, and the mean
    /// stands in if there is none.
    pub(super) fn answer(&self, output: usize) -> Finding<'_> {
        let (all, first) = (self.findings(output), self.outputs[output].gains.first());
        let asked =
            all.iter().filter(|it| first.is_some_and(|of| it.quantity.is_of(&of.statistic)));
        let size = |it: &Finding| it.estimate.estimate.abs();
        *asked.max_by(|a, b| size(a).total_cmp(&size(b))).unwrap_or(&all[0])
    }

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

impl Quantity<'_> {
    pub(super) fn is_of(self, statistic: &Statistic) -> bool {
        match self {
            Self::Mean => *statistic == Statistic::Mean,
            Self::Variance => *statistic == Statistic::Variance,
            Self::StdDev => *statistic == Statistic::StdDev,
            Self::Quantile(at) => *statistic == Statistic::Quantile(at),
            Self::Exceedance(at) => *statistic == Statistic::Exceedance(at),
            Self::Below(at) => *statistic == Statistic::Below(at),
            Self::Cvar(at) => *statistic == Statistic::Cvar(at),
            Self::Skewness => *statistic == Statistic::Skewness,
            Self::Kurtosis => *statistic == Statistic::Kurtosis,
            Self::Covariance(_) => *statistic == Statistic::Covariance,
            Self::Total(_) => matches!(statistic, Statistic::Sobol | Statistic::SobolGroups(_)),
            Self::Main(_) | Self::Failure => false,
        }
    }

    pub(super) fn is_sobol(self) -> bool {
        matches!(self, Self::Main(_) | Self::Total(_))
    }

    /// It as the subject of a sentence, such as "mean of lift".
    pub(super) fn of(self, output: &str) -> String {
        match self {
            Self::Exceedance(at) => format!("probability that {output} is above {at:?}"),
            Self::Below(at) => format!("probability that {output} is below {at:?}"),
            Self::Covariance(other) => format!("covariance of {output} with {other}"),
            Self::Main(_) | Self::Total(_) => format!("{self} in {output}"),
            _ => format!("{self} of {output}"),
        }
    }
}

impl fmt::Display for Quantity<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Mean => write!(formatter, "mean"),
            Self::Variance => write!(formatter, "variance"),
            Self::StdDev => write!(formatter, "standard deviation"),
            Self::Quantile(at) => write!(formatter, "{at:?} quantile"),
            Self::Exceedance(at) => write!(formatter, "probability above {at:?}"),
            Self::Below(at) => write!(formatter, "probability below {at:?}"),
            Self::Cvar(at) => write!(formatter, "{at:?} CVaR"),
            Self::Skewness => write!(formatter, "skewness"),
            Self::Kurtosis => write!(formatter, "kurtosis"),
            Self::Covariance(other) => write!(formatter, "covariance with {other}"),
            Self::Main(input) => write!(formatter, "main Sobol index of {input}"),
            Self::Total(input) => write!(formatter, "total Sobol index of {input}"),
            Self::Failure => write!(formatter, "probability of failure"),
        }
    }
}

impl Finding<'_> {
    pub(super) fn rounded(&self) -> Rounded {
        use Quantity::*;
        let scale = match self.quantity {
            Mean | Quantile(_) | Cvar(_) if !self.output.no_variance => {
                self.output.std_dev.estimate
            }
            Main(_) | Total(_) | Skewness => 1.0,
            _ => self.estimate.estimate,
        };
        Rounded::new(self.estimate, scale)
    }

    /// Plain Monte Carlo's cost for the same error, over the study's.
    pub(super) fn gain(&self) -> Option<f64> {
        let asked = self.output.gains.iter().find(|it| self.quantity.is_of(&it.statistic));
        asked.map_or(self.output.gain, |it| it.gain)
    }
}

/// The least and the greatest of some findings, and their largest standard error.
pub(super) fn extremes<'a>(all: &[Option<Finding<'a>>]) -> Option<([Finding<'a>; 2], f64)> {
    let order = |a: &&Finding, b: &&Finding| a.estimate.estimate.total_cmp(&b.estimate.estimate);
    let each = || all.iter().flatten();
    let error = each().map(|it| it.estimate.std_error).fold(0.0, f64::max);
    Some(([*each().min_by(order)?, *each().max_by(order)?], error))
}
