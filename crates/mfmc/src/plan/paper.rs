//! The closed-form MFMC allocation of the paper's eqs. 9 to 12, with real sample counts.

use super::chain;
use super::goal::{Goal, check_problem};
use crate::covariance::Covariance;
use crate::error::{Result, require};
use crate::ids::ModelSet;
use crate::linalg::dot;

/// The best real-valued MFMC allocation for a fixed list of models.
#[derive(Clone, Debug, PartialEq)]
pub struct MfmcOptimum {
    /// The models by falling correlation, which is the order of `samples`.
    pub models: Vec<usize>,
    /// Each model's number of runs (eq. 9): m_i ∝ √((ρ_i² − ρ_(i+1)²) / w_i).
    pub samples: Vec<f64>,
    /// The mean squared error (eq. 10): σ₀² (Σ √(w_i (ρ_i² − ρ_(i+1)²)))² / budget.
    pub variance: f64,
    /// That of plain Monte Carlo (eq. 11): σ₀² w₀ / budget. Eq. 12 says that it is the larger.
    pub plain_variance: f64,
    /// Whether the ordering conditions hold, which is when the counts rise along the list. If they
    /// do not, no MFMC estimator attains `variance`.
    pub ordered: bool,
}

impl MfmcOptimum {
    /// The allocation of `budget` among `models`, which must include model 0.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) for a bad cost, budget or model index.
    pub fn new(
        covariance: &Covariance,
        costs: &[f64],
        models: &[usize],
        budget: f64,
    ) -> Result<Self> {
        check_problem(covariance, costs, Goal::Budget(budget))?;
        let set = ModelSet::checked(models, costs.len())?;
        require!(set.contains(0), "the models must include the high-fidelity one, model 0");
        let models = chain::by_correlation(covariance, set);
        let costs: Vec<f64> = models.iter().map(|&model| costs[model]).collect();
        let steps = chain::explained_steps(covariance, &models);
        let ratios: Vec<f64> =
            steps.iter().zip(&costs).map(|(s, cost)| (s / cost).sqrt()).collect();
        let total = dot(&ratios, &costs);
        Ok(Self {
            models,
            samples: ratios.iter().map(|ratio| budget * ratio / total).collect(),
            variance: covariance.variance(0) * total * total / budget,
            plain_variance: covariance.variance(0) * costs[0] / budget,
            ordered: ratios[0] > 0.0 && ratios.is_sorted_by(|a, b| a < b),
        })
    }
}
