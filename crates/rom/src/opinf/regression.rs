//! The least-squares problem min ‖D Oᵀ − Z‖² + λ²‖W Oᵀ‖², reduced once and solved for many λ.

use faer::{Mat, MatMut, MatRef};
use pde_solvers::{LANES, Lanes, Real};

use super::terms::Form;
use super::trajectory::Observations;
use crate::linalg::{Field, gather};
use crate::{Error, Result};

/// Singular values below this fraction of the largest are round-off.
const NEGLIGIBLE: f64 = 1e-14;

/// The rows [D Z] of features and targets, folded by QR into a triangle as they arrive, so that
/// memory does not grow with the data and the condition number is not squared.
pub(super) struct Regression<'a> {
    form: &'a Form,
    rows: Mat<f64>,
    filled: usize,
}

impl<'a> Regression<'a> {
    /// An empty problem for at most `count` rows.
    pub(super) fn new(form: &'a Form, count: usize) -> Self {
        let width = form.features() + form.rank;
        // Each fold factors the triangle again, which adds about a tenth at this height.
        let room = count.min(10 * width.max(128));
        Self { form, rows: Mat::zeros(room, width), filled: 0 }
    }

    /// The root mean square of the norms of each block's columns, or 1 where they are all zero.
    /// Dividing by these removes the units from D.
    pub(super) fn block_sizes(&self) -> Vec<f64> {
        let sizes = self.form.columns().map(|(_, columns)| {
            self.rows.get(..self.filled, columns.clone()).norm_l2() / (columns.len() as f64).sqrt()
        });
        sizes.map(|size| if size > 0.0 { size } else { 1.0 }).collect()
    }

    /// Decomposes D W⁻¹, where W is diagonal and holds one of `weights` for each block. With fewer
    /// rows than features, only a `complete` decomposition has the directions that they leave open.
    pub(super) fn decompose(mut self, weights: &[f64], complete: bool) -> Result<Spectrum> {
        if self.filled == 0 {
            return Err(Error::NoData);
        }
        self.fold();
        let blocks = self.form.columns().zip(weights);
        let weights: Vec<f64> =
            blocks.flat_map(|((_, at), &weight)| at.map(move |_| weight)).collect();
        let count = weights.len();
        let mut rows = self.rows.subrows(0, self.filled).to_owned();
        if complete {
            rows.resize_with(count, rows.ncols(), |_, _| 0.0);
        }
        let (triangle, targets) = rows.split_at_col(count);
        let scaled = Mat::from_fn(rows.nrows(), count, |i, j| triangle[(i, j)] / weights[j]);
        if !scaled.is_all_finite() || !targets.is_all_finite() {
            return Err(Error::invalid("a product of states", "infinite", "finite; rescale them"));
        }
        let svd =
            scaled.thin_svd().map_err(|_| Error::NoConvergence("singular value decomposition"))?;
        let values: Vec<f64> = svd.S().column_vector().iter().copied().collect();
        if values[0] == 0.0 {
            return Err(Error::NoData);
        }
        Ok(Spectrum {
            values,
            directions: Mat::from_fn(count, rows.nrows(), |i, j| svd.V()[(i, j)] / weights[i]),
            loads: targets.transpose() * svd.U(),
        })
    }

    /// Adds a row for each observation.
    pub(super) fn observe(&mut self, observations: &Observations<'_>) {
        let form = self.form;
        let parameters: Vec<_> =
            observations.parameters.iter().map(|&mu| Lanes::splat(mu)).collect();
        let mut state = vec![Lanes::ZERO; form.rank];
        let mut inputs = vec![Lanes::ZERO; form.inputs];
        let mut row = vec![Lanes::ZERO; self.rows.ncols()];
        let count = observations.targets.ncols();
        for first in (0..count).step_by(LANES) {
            let (features, targets) = row.split_at_mut(form.features());
            gather(observations.states, first, &mut state);
            gather(observations.inputs, first, &mut inputs);
            gather(observations.targets.as_ref(), first, targets);
            form.fill(&state, &inputs, &parameters, features);
            let rows = self.next_rows(LANES.min(count - first));
            for (column, values) in rows.col_iter_mut().zip(&row) {
                column.iter_mut().zip(values.0).for_each(|(entry, value)| *entry = value);
            }
        }
    }

    fn next_rows(&mut self, count: usize) -> MatMut<'_, f64> {
        if self.filled + count > self.rows.nrows() {
            self.fold();
        }
        self.filled += count;
        self.rows.subrows_mut(self.filled - count, count)
    }

    /// Replaces the rows by the R of their QR decomposition, without the rows that hold only residual.
    fn fold(&mut self) {
        let triangle = f64::qr_triangle(self.rows.subrows(0, self.filled));
        self.filled = self.filled.min(self.form.features());
        self.rows.subrows_mut(0, self.filled).copy_from(triangle.subrows(0, self.filled));
    }
}

/// The singular value decomposition D W⁻¹ = U Σ Vᵀ.
pub(super) struct Spectrum {
    values: Vec<f64>,
    /// W⁻¹V.
    directions: Mat<f64>,
    /// ZᵀU.
    loads: Mat<f64>,
}

impl Spectrum {
    pub(super) fn largest(&self) -> f64 {
        self.values[0]
    }

    /// The operators O = ZᵀU diag(σ / (σ² + λ²)) VᵀW⁻¹. Where the data leave them open and λ is
    /// 0, they have the least norm.
    pub(super) fn solve(&self, lambda: f64) -> Mat<f64> {
        let filter = |sigma: f64| {
            let is_noise = sigma < NEGLIGIBLE * self.largest();
            if is_noise { 0.0 } else { 1.0 / (sigma + lambda * (lambda / sigma)) }
        };
        self.scale_columns(self.loads.as_ref(), filter) * self.directions.transpose()
    }

    /// (DᵀD + λ²W²)⁻¹, up to a factor, from a complete decomposition.
    pub(super) fn inverse_hessian(&self, lambda: f64) -> Mat<f64> {
        let filter = |sigma: f64| self.largest() / sigma.hypot(lambda);
        let root = self.scale_columns(self.directions.as_ref(), filter);
        &root * root.transpose()
    }

    fn scale_columns(&self, matrix: MatRef<'_, f64>, filter: impl Fn(f64) -> f64) -> Mat<f64> {
        let factors: Vec<f64> = self.values.iter().map(|&sigma| filter(sigma)).collect();
        Mat::from_fn(matrix.nrows(), matrix.ncols(), |i, j| matrix[(i, j)] * factors[j])
    }
}
