//! The mean from a plan alone, for outputs that were run by hand and with no pilot.

use super::interval::{Share, Uncertain};
use super::tally::Sums;
use crate::allocation::{Group, Plan};
use crate::covariance::mean;
use crate::error::{Result, require};
use crate::guard::first_unusable;
use crate::results::Estimate;

impl Plan {
    /// The estimate of the mean, from the outputs of the plan's runs.
    ///
    /// `outputs[g][k][i]` is the output of the k-th model of group g at that group's i-th sample,
    /// less the model's mean if the plan takes that as known. The inputs of a group can be drawn
    /// from [`Group::stream`]. A group of one sample gives no interval, and the standard error is
    /// then the plan's own prediction.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) unless there is a finite output for each run.
    pub fn estimate_mean(&self, outputs: &[Vec<Vec<f64>>]) -> Result<Estimate> {
        let (given, groups) = (outputs.len(), self.groups.len());
        require!(
            given == groups,
            "there are outputs for {given} groups, and the plan has {groups}"
        );
        let mut total = Uncertain { value: 0.0, shares: Vec::new() };
        for (group, outputs) in self.groups.iter().zip(outputs) {
            let sums = weighted_sums(group, outputs)?;
            let (centre, n) = (mean(&sums), sums.len() as f64);
            let powers = [1, 2, 3].map(|power| sums.iter().map(|s| (s - centre).powi(power)).sum());
            let skewness = Sums { powers, ..Sums::default() }.skewness(n);
            total.value += centre;
            total.shares.push(Share {
                variance: powers[1] / (n * (n - 1.0)),
                freedom: n - 1.0,
                skewness,
            });
        }
        let estimate = total.estimate();
        let std_error = estimate.interval.map_or(self.variance.sqrt(), |_| estimate.std_error);
        Ok(Estimate { std_error, ..estimate })
    }
}

fn weighted_sums(group: &Group, outputs: &[Vec<f64>]) -> Result<Vec<f64>> {
    let (models, samples) = (&group.models, group.samples as usize);
    let fits = |runs: &Vec<f64>| runs.len() == samples && first_unusable(runs).is_none();
    require!(
        !outputs.is_empty()
            && samples > 0
            && outputs.len() == group.weights.len()
            && outputs.iter().all(fits),
        "each model of the group {models:?} needs {samples} finite outputs"
    );
    let sum = |i: usize| outputs.iter().zip(&group.weights).map(|(runs, w)| w * runs[i]).sum();
    Ok((0..samples).map(sum).collect())
}
