//! How much of each model another leaves unexplained on the pilot, and so which series teach the most.

use crate::covariance::Covariance;

/// How many times more than the best regressor another may leave, if it has more samples.
const NEARLY: f64 = 4.0;

/// 1 − ρ² for each pair of models, as a mean over the outputs.
#[derive(Default)]
pub(super) struct Kinship(Vec<Vec<f64>>);

impl Kinship {
    pub(super) fn new(outputs: &[Covariance]) -> Self {
        let models = 0..outputs[0].models();
        let pair = |a: usize, b: usize| {
            let each = outputs.iter().map(|of| (1.0 - of.correlation(a, b).powi(2)).max(0.0));
            each.sum::<f64>() / outputs.len() as f64
        };
        Self(models.clone().map(|a| models.clone().map(|b| pair(a, b)).collect()).collect())
    }

    /// The part of a model's variance that the closest of some others leaves.
    pub(super) fn unexplained(&self, model: usize, others: impl Iterator<Item = usize>) -> f64 {
        others.map(|other| self.0[model][other]).fold(1.0, f64::min)
    }

    /// The place of the series on which to regress a model, from each one's samples and models: the
    /// largest in which some of the `regressors` explain it nearly as well as in any.
    pub(super) fn best_series<'s>(
        &self,
        model: usize,
        regressors: &[usize],
        series: impl Iterator<Item = (usize, u64, &'s [usize])>,
    ) -> Option<usize> {
        let rate = |(place, samples, models): (usize, u64, &[usize])| {
            let present = regressors.iter().copied().filter(|other| models.contains(other));
            models.contains(&model).then(|| (place, samples, self.unexplained(model, present)))
        };
        let all = Vec::from_iter(series.filter_map(rate));
        let least = all.iter().map(|it| it.2).fold(1.0, f64::min);
        let close = all.iter().rev().filter(|it| it.2 <= NEARLY * least + f64::EPSILON.sqrt());
        close.max_by_key(|it| it.1).map(|it| it.0)
    }
}
