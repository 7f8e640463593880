//! Every estimate of a study as a row of one table, which is `estimates.csv`.

use mfmc::Estimate;
use report::Table;
use serde::Serialize;

use super::findings::Quantity;
use super::summary::Summary;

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
}
