//! The nearest symmetric matrices whose given combinations are all negative definite.

use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::{Col, ColRef, Mat, MatRef, Side};

use crate::{Error, Result};

/// The search stops once the distance is within this fraction of the least.
const GAP: f64 = 1e-3;
const MOST_NEWTON_STEPS: usize = 1000;

/// The condition Σₚ θₚ Xₚ ≺ −decay·I on symmetric matrices Xₚ, for each of several θ.
///
/// A point lists the lower triangles of the Xₚ, row by row.
pub(super) struct Dissipativity {
    pub(super) rank: usize,
    pub(super) decay: f64,
    /// The θ at each corner of the parameter range.
    pub(super) corners: Vec<Vec<f64>>,
}

/// The positions (i, j) with j ≤ i, row by row.
pub(super) fn lower_triangle(rank: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..rank).flat_map(|i| (0..=i).map(move |j| (i, j)))
}

/// Where (i, j), with j ≤ i, comes in [`lower_triangle`].
pub(super) fn triangle_index(i: usize, j: usize) -> usize {
    i * (i + 1) / 2 + j
}

impl Dissipativity {
    /// The point that meets the condition and minimises (x − target)ᵀ metric (x − target).
    ///
    /// A barrier method with damped Newton steps on −log det (Boyd and Vandenberghe, *Convex
    /// Optimization*, section 11.6). Every iterate meets the condition, so the result does too,
    /// even if round-off ends the search early.
    pub(super) fn nearest(&self, target: Col<f64>, metric: MatRef<'_, f64>) -> Result<Col<f64>> {
        if self.inverse_slacks(target.as_ref()).is_some() {
            return Ok(target);
        }
        let distance =
            |point: &Col<f64>| (point - &target).transpose() * metric * (point - &target);
        let barriers = (self.rank * self.corners.len()) as f64;
        let mut point = self.interior_point(target.norm_max())?;
        let mut accepted = point.clone();
        let mut weight = 1.0 / distance(&point);
        for _ in 0..MOST_NEWTON_STEPS {
            let Some(inverses) = self.inverse_slacks(point.as_ref()) else { break };
            accepted.copy_from(&point);
            let mut gradient = weight * (metric * (&point - &target));
            let mut hessian = weight * metric;
            for (corner, inverse) in self.corners.iter().zip(&inverses) {
                self.add_barrier(corner, inverse, &mut gradient, &mut hessian);
            }
            let Ok(factors) = hessian.llt(Side::Lower) else { break };
            let step = factors.solve(&gradient);
            let decrement = (gradient.transpose() * &step).sqrt();
            if decrement < 0.5 {
                if barriers < GAP * weight * distance(&point) / 2.0 {
                    break;
                }
                weight *= 4.0;
            }
            point -= step / (1.0 + decrement);
        }
        Ok(accepted)
    }

    /// A point that meets the condition with a margin of about `size`.
    fn interior_point(&self, size: f64) -> Result<Col<f64>> {
        let entries = triangle_index(self.rank, 0);
        let blocks = self.corners[0].len();
        let one_signed = (0..blocks).find_map(|block| {
            let values = || self.corners.iter().map(|corner| corner[block]);
            let least = values().min_by(|a, b| a.abs().total_cmp(&b.abs()))?;
            values().all(|value| value * least > 0.0).then_some((block, least))
        });
        let (block, least) = one_signed.ok_or_else(|| {
            let expected = "clear of 0 in a bounded model; add a linear term with no parameter";
            Error::invalid("the range of each linear term's parameter", "across 0", expected)
        })?;
        let margin = if size + self.decay > 0.0 { size + self.decay } else { 1.0 };
        let mut point = Col::zeros(blocks * entries);
        for i in 0..self.rank {
            point[block * entries + triangle_index(i, i)] = -(self.decay + margin) / least;
        }
        Ok(point)
    }

    /// (−decay·I − Σₚ θₚ Xₚ)⁻¹ at each corner, or `None` if the condition fails.
    fn inverse_slacks(&self, point: ColRef<'_, f64>) -> Option<Vec<Mat<f64>>> {
        let entries = triangle_index(self.rank, 0);
        let invert = |corner: &Vec<f64>| {
            let mut slack = -self.decay * Mat::<f64>::identity(self.rank, self.rank);
            for (block, theta) in corner.iter().enumerate() {
                for (entry, position) in lower_triangle(self.rank).enumerate() {
                    slack[position] -= theta * point[block * entries + entry];
                }
            }
            Some(slack.llt(Side::Lower).ok()?.inverse())
        };
        self.corners.iter().map(invert).collect()
    }

    /// Adds the derivatives of one corner's −log det, given the inverse of its slack.
    fn add_barrier(
        &self,
        corner: &[f64],
        inverse: &Mat<f64>,
        gradient: &mut Col<f64>,
        hessian: &mut Mat<f64>,
    ) {
        // An entry off the diagonal stands for two of the matrix.
        let copies = |i, j| if i == j { 1.0 } else { 2.0 };
        let unknowns: Vec<_> = (corner.iter())
            .flat_map(|theta| {
                lower_triangle(self.rank).map(move |(i, j)| (i, j, theta * copies(i, j)))
            })
            .collect();
        for (column, &(i, j, outer)) in unknowns.iter().enumerate() {
            let (left, right) = (inverse.col_as_slice(i), inverse.col_as_slice(j));
            gradient[column] += outer * left[j];
            let lower = hessian.col_as_slice_mut(column).iter_mut().zip(&unknowns).skip(column);
            for (entry, &(k, l, inner)) in lower {
                *entry += 0.5 * outer * inner * (left[k] * right[l] + left[l] * right[k]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use faer::col;

    use super::*;

    #[test]
    fn in_the_frobenius_norm_the_positive_eigenvalue_is_clipped() {
        // [[-1, 3], [3, -1]] has the eigenvalues 2 and -4, along (1, 1) and (1, -1).
        let condition = Dissipativity { rank: 2, decay: 0.5, corners: vec![vec![1.0]] };
        let metric = Mat::from_fn(3, 3, |i, j| if i == j { [1.0, 2.0, 1.0][i] } else { 0.0 });
        let point = condition.nearest(col![-1.0, 3.0, -1.0], metric.as_ref()).unwrap();
        assert!((point - col![-2.25, 1.75, -2.25]).norm_max() < 2e-3);
    }
}
