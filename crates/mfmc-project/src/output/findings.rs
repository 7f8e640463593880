//! What is estimated of each output, in one form from which all tables and sentences are made.

use std::fmt;

use mfmc::{Estimate, Statistic};

use super::digits::Rounded;
use super::summary::{Output, Summary};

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
