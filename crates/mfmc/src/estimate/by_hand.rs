//! The mean from a plan alone, for outputs that were run by hand and with no pilot.

use super::interval::{CONFIDENCE, Share, estimate};
use crate::covariance::{first_unusable, mean};
use crate::error::{Result, require};
use crate::plan::{Group, Plan};
use crate::statistics::Estimate;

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
        let (mut value, mut shares) = (0.0, Vec::new());
        for (group, outputs) in self.groups.iter().zip(outputs) {
            let sums = weighted_sums(group, outputs)?;
            let (centre, n) = (mean(&sums), sums.len() as f64);
            let scale = (n * (n - 1.0)).max(1.0).sqrt();
            value += centre;
            shares.push(Share::of(&Vec::from_iter(sums.iter().map(|sum| (sum - centre) / scale))));
        }
        let estimate = estimate(value, &shares, 0.0, CONFIDENCE);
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
