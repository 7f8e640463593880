//! The best linear unbiased weights for given groups (multilevel BLUE, Schaden and Ullmann 2020).
//!
//! With C_g the correlation matrix of group g, padded with zeros after inversion, and m_g its
//! samples, Ψ = Σ m_g C_g⁻¹ and y = Ψ⁻¹ e₀. The variance is y₀, the group's means have the weights
//! m_g C_g⁻¹ y, and one more sample of it lowers the variance by yᵀ C_g⁻¹ y. A model whose mean is
//! known is no unknown, so it has no row in Ψ.

use std::rc::Rc;

use crate::covariance::Covariance;
use crate::ids::{MAX_MODELS, ModelSet};
use crate::linalg::{cholesky, solve, solve_lower};

/// A value for each model.
pub(super) type PerModel = [f64; MAX_MODELS];

/// What one sample of a group tells about the models' means.
pub(super) struct Information {
    models: Vec<usize>,
    /// The lower triangular W with Wᵀ W = C_g⁻¹. Row i is the standardised residual of the
    /// regression of `models[i]` on the models before it.
    whitening: Vec<f64>,
    /// The entries of C_g⁻¹ that add to the lower triangle of Ψ, each with its place there.
    entries: Vec<(usize, f64)>,
}

/// The covariance, and what else decides the best weights.
#[derive(Clone, Copy)]
pub(super) struct Blue<'a> {
    pub(super) covariance: &'a Covariance,
    /// The models from the cheapest up, with the high-fidelity one last.
    pub(super) order: &'a [usize],
    pub(super) known_means: ModelSet,
    /// Whether to allow for the noise of the samples that the covariance comes from.
    pub(super) is_noisy: bool,
}

impl Blue<'_> {
    pub(super) fn information(&self, group: ModelSet) -> Information {
        let models: Vec<_> = self.order.iter().copied().filter(|&m| group.contains(m)).collect();
        let size = models.len();
        let whitening = self.whitening(&models);
        let mut entries = Vec::with_capacity(size * (size + 1) / 2);
        let unknown = |i: &usize| !self.known_means.contains(models[*i]);
        for i in (0..size).filter(unknown) {
            for j in (0..=i).filter(unknown) {
                let entry = whitening.chunks_exact(size).skip(i).map(|row| row[i] * row[j]).sum();
                let (row, column) = (models[i].max(models[j]), models[i].min(models[j]));
                entries.push((row * self.covariance.models() + column, entry));
            }
        }
        Information { models, whitening, entries }
    }

    fn whitening(&self, models: &[usize]) -> Vec<f64> {
        let size = models.len();
        let mut factor = Vec::with_capacity(size * size);
        for &i in models {
            factor.extend(models.iter().map(|&j| self.covariance.ridged(i, j)));
        }
        cholesky(&mut factor, size);
        let mut whitening = vec![0.0; size * size];
        for j in 0..size {
            let mut column = [0.0; MAX_MODELS];
            column[j] = 1.0;
            solve_lower(&factor, &mut column[..size]);
            (j..size).for_each(|i| whitening[i * size + j] = column[i]);
        }
        for (i, row) in whitening.chunks_exact_mut(size).enumerate() {
            let scale = self.trust(&models[..=i], factor[i * size + i]);
            row.iter_mut().for_each(|entry| *entry *= scale);
        }
        whitening
    }

    /// The ratio of a regression's residual on the pilot to its expected residual on new samples.
    ///
    /// With n normal samples and p regressors, the variance on the pilot is too small by
    /// (n − 1 − p)/(n − 1), and the coefficients' own errors add a factor (n − 2)/(n − 2 − p)
    /// (Lavenberg and Welch 1981). Real models are related nonlinearly, and a regression then
    /// extrapolates far worse. The fourth power of the product gave the least error on the
    /// monomials, and changes little on Ishigami. A regression that the pilot cannot support
    /// explains nothing.
    fn trust(&self, models: &[usize], residual: f64) -> f64 {
        let regressors = models.len() - 1;
        let samples = models.iter().filter_map(|&model| self.covariance.samples(model)).min();
        match samples.filter(|_| self.is_noisy) {
            Some(samples) if regressors > 0 && regressors + 3 >= samples => 0.01 * residual,
            Some(samples) if regressors > 0 => {
                let (n, p) = (samples as f64, regressors as f64);
                ((n - 1.0 - p) / (n - 1.0) * (n - 2.0 - p) / (n - 2.0)).powi(2)
            }
            _ => 1.0,
        }
    }

    /// The weights of the means of each group's standardised models.
    pub(super) fn weights(&self, groups: &[ModelSet], counts: &[f64]) -> Vec<PerModel> {
        let models = self.covariance.models();
        let informations: Vec<_> = groups.iter().map(|&g| Rc::new(self.information(g))).collect();
        let system = System::new(models, &informations, counts);
        let mut weights = vec![[0.0; MAX_MODELS]; groups.len()];
        // The estimate is unbiased if a model's weights add up to e₀. The second pass refines
        // that, and what rounding leaves goes to the group where it adds the least variance.
        let shortfall = |weights: &[PerModel], model: usize| {
            let total: f64 = weights.iter().map(|group| group[model]).sum();
            if self.known_means.contains(model) { 0.0 } else { f64::from(model == 0) - total }
        };
        for _ in 0..2 {
            let mut target = [0.0; MAX_MODELS];
            (0..models).for_each(|model| target[model] = shortfall(&weights, model));
            let y = system.solve(target);
            for ((information, count), group) in informations.iter().zip(counts).zip(&mut weights) {
                information.add_weights(&y, *count, group);
            }
        }
        for model in 0..models {
            let members = (0..groups.len()).filter(|&g| groups[g].contains(model));
            if let Some(largest) = members.max_by(|&a, &b| counts[a].total_cmp(&counts[b])) {
                weights[largest][model] += shortfall(&weights, model);
            }
        }
        weights
    }
}

impl Information {
    /// The entries of W y.
    fn whitened(&self, y: &PerModel) -> impl Iterator<Item = f64> {
        let rows = self.whitening.chunks_exact(self.models.len()).enumerate();
        rows.map(|(i, row)| row[..=i].iter().zip(&self.models).map(|(w, &m)| w * y[m]).sum())
    }

    /// yᵀ C_g⁻¹ y.
    pub(super) fn gain(&self, y: &PerModel) -> f64 {
        self.whitened(y).map(|entry| entry * entry).sum()
    }

    /// Adds m_g C_g⁻¹ y to `weights`.
    fn add_weights(&self, y: &PerModel, count: f64, weights: &mut PerModel) {
        for (row, entry) in self.whitening.chunks_exact(self.models.len()).zip(self.whitened(y)) {
            for (coefficient, &model) in row.iter().zip(&self.models) {
                weights[model] += count * entry * coefficient;
            }
        }
    }
}

/// Ψ, factorised.
pub(super) struct System {
    models: usize,
    factor: Vec<f64>,
}

impl System {
    pub(super) fn new(models: usize, informations: &[Rc<Information>], counts: &[f64]) -> Self {
        let mut factor = vec![0.0; models * models];
        for (information, count) in informations.iter().zip(counts) {
            for &(place, entry) in &information.entries {
                factor[place] += count * entry;
            }
        }
        // A unit diagonal gives y = 0 for the models that are known or unsampled.
        for diagonal in factor.iter_mut().step_by(models + 1).filter(|entry| **entry == 0.0) {
            *diagonal = 1.0;
        }
        cholesky(&mut factor, models);
        Self { models, factor }
    }

    fn solve(&self, mut vector: PerModel) -> PerModel {
        solve(&self.factor, &mut vector[..self.models]);
        vector
    }

    /// y = Ψ⁻¹ e₀.
    pub(super) fn multipliers(&self) -> PerModel {
        let mut target = [0.0; MAX_MODELS];
        target[0] = 1.0;
        self.solve(target)
    }
}
