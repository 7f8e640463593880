//! The classical estimators, which order their models in a chain: MFMC and MLMC.

use super::blue::PerModel;
use crate::covariance::Covariance;
use crate::ids::{MAX_MODELS, ModelSet};

/// The models by falling |ρ| with the high-fidelity one, as MFMC orders them.
pub(super) fn by_correlation(covariance: &Covariance, models: ModelSet) -> Vec<usize> {
    let strength = |model: usize| covariance.correlation(0, model).abs();
    let mut chain: Vec<usize> = models.iter().collect();
    chain.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));
    chain
}

/// The groups of MFMC (the paper's eq. 5): all of the chain, all but its first, and so on.
pub(super) fn nested_groups(chain: &[usize]) -> Vec<ModelSet> {
    (0..chain.len()).map(|first| ModelSet::of(&chain[first..])).collect()
}

/// The groups of MLMC (Giles 2008): neighbouring pairs, and the last model alone.
pub(super) fn level_groups(chain: &[usize]) -> Vec<ModelSet> {
    (0..chain.len()).map(|first| chain[first..].iter().copied().take(2).collect()).collect()
}

/// The chain that [`nested_groups`] or [`level_groups`] made these groups from.
pub(super) fn chain_of(groups: &[ModelSet]) -> Vec<usize> {
    let next = groups.iter().copied().skip(1).chain([ModelSet::default()]);
    groups.iter().zip(next).filter_map(|(group, next)| group.without(next).iter().next()).collect()
}

/// ρ_i² − ρ_(i+1)² along the chain. MFMC's variance (eq. 6 with eq. 8) is σ₀² times the sum of
/// these, each over its model's number of runs.
pub(super) fn explained_steps(covariance: &Covariance, chain: &[usize]) -> Vec<f64> {
    let squared = |i: usize| chain.get(i).map_or(0.0, |&m| covariance.correlation(0, m).powi(2));
    (0..chain.len()).map(|i| squared(i) - squared(i + 1)).collect()
}

/// The variance of each level's difference, over σ₀².
pub(super) fn level_variances(covariance: &Covariance, chain: &[usize]) -> Vec<f64> {
    let variance = |(i, &fine): (usize, &usize)| {
        let a = covariance.relative_scale(fine);
        chain.get(i + 1).map_or(a * a, |&coarse| {
            let b = covariance.relative_scale(coarse);
            (a - b).powi(2) + 2.0 * a * b * (1.0 - covariance.correlation(fine, coarse))
        })
    };
    chain.iter().enumerate().map(variance).collect()
}

/// The weights of eq. 5, Σ α_i (mean of m_i runs − mean of the first m_(i−1)), by group.
pub(super) fn nested_weights(
    covariance: &Covariance,
    chain: &[usize],
    counts: &[f64],
) -> Vec<PerModel> {
    let mut weights = vec![[0.0; MAX_MODELS]; chain.len()];
    let mut shared = 0.0;
    for (i, &model) in chain.iter().enumerate() {
        let (alpha, runs) = (covariance.alpha(model), shared + counts[i]);
        for group in 0..i {
            weights[group][model] = alpha * counts[group] * (1.0 / runs - 1.0 / shared);
        }
        weights[i][model] = alpha * counts[i] / runs;
        shared = runs;
    }
    weights
}

/// The weights of the telescoping sum.
pub(super) fn level_weights(chain: &[usize]) -> Vec<PerModel> {
    let mut weights = vec![[0.0; MAX_MODELS]; chain.len()];
    for (i, level) in weights.iter_mut().enumerate() {
        level[chain[i]] = 1.0;
        if let Some(&coarse) = chain.get(i + 1) {
            level[coarse] = -1.0;
        }
    }
    weights
}
