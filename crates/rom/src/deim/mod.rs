//! The discrete empirical interpolation method.

mod greedy;
mod parameter;
mod peak;
mod pivoted;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

pub use self::parameter::ParameterDeim;
use crate::error::{check_finite, check_size};
use crate::linalg::{product, rows_at};
use crate::{Error, Result, Save, Scalar};

/// Rows of a basis with a larger condition number than this count as dependent.
const MAX_CONDITION: f64 = 1e12;

/// How the points of a [`Deim`] are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selection {
    /// Each point is where the next vector's interpolation error is largest (Chaturantabut and
    /// Sorensen 2010).
    Greedy,
    /// Q-DEIM: the pivots of a QR decomposition of Uᴴ (Drmač and Gugercin 2016). They depend only
    /// on the span of an orthonormal basis, and usually amplify errors less.
    Pivoted,
    /// Q-DEIM, and then more points, each of which most raises a lower bound on the least singular
    /// value of PᵀU (GappyPOD+E: Peherstorfer, Drmač and Gugercin 2020). It tames noise.
    Oversampled {
        /// The number of points in all: from the number of basis vectors to their length.
        points: usize,
    },
}

impl Selection {
    /// The rows chosen for `basis`, in the order of choice. Its columns should be orthonormal.
    ///
    /// # Errors
    /// If the basis is empty, dependent or not finite, or cannot have that many points.
    pub fn points<T: Scalar>(self, basis: MatRef<'_, T>) -> Result<Vec<usize>> {
        let (rows, rank) = basis.shape();
        if rank == 0 {
            return Err(Error::invalid("the number of basis vectors", 0, "at least 1"));
        }
        if rank > rows {
            return Err(Error::DependentBasis);
        }
        let chosen = match self {
            Self::Greedy => greedy::points(basis),
            Self::Oversampled { points } if !(rank..=rows).contains(&points) => {
                let expected = format!("from {rank} to {rows}");
                return Err(Error::invalid("the number of points", points, expected));
            }
            Self::Pivoted | Self::Oversampled { .. } => pivoted::points(basis),
        };
        let Some(mut chosen) = chosen else {
            check_finite("the basis", basis)?;
            return Err(Error::DependentBasis);
        };
        let values = T::singular_values(rows_at(basis, &chosen).as_ref())?;
        if values[0] >= MAX_CONDITION * values[rank - 1] {
            return Err(Error::DependentBasis);
        }
        if let Self::Oversampled { points } = self {
            pivoted::oversample(basis, &mut chosen, points)?;
        }
        Ok(chosen)
    }
}

/// Approximates a vector f from a few of its entries: f ≈ U (PᵀU)⁺ Pᵀf.
///
/// U is the basis and Pᵀ picks the points. With more points than vectors it is a least-squares fit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Deim<T: Scalar = f64> {
    points: Vec<usize>,
    /// U (PᵀU)⁺.
    #[serde(with = "crate::save::matrix")]
    cardinal: Mat<T>,
    amplification: f64,
}

impl<T: Scalar> Deim<T> {
    /// Chooses points for `basis`, such as that of a [`Pod`](crate::Pod) of nonlinear terms.
    ///
    /// # Errors
    /// As for [`Selection::points`].
    pub fn fit(basis: MatRef<'_, T>, selection: Selection) -> Result<Self> {
        let points = selection.points(basis)?;
        let inverse = Self::pseudoinverse(rows_at(basis, &points).as_ref());
        let values = T::singular_values(inverse.as_ref()).map_err(|_| Error::DependentBasis)?;
        Ok(Self { points, cardinal: product(basis, inverse.as_ref()), amplification: values[0] })
    }

    /// (PᵀU)⁺, from the `sampled` rows PᵀU, whose columns are independent.
    pub(crate) fn pseudoinverse(sampled: MatRef<'_, T>) -> Mat<T> {
        let (orthonormal, triangle) = T::qr(sampled);
        let mut inverse = orthonormal.adjoint().to_owned();
        triangle.solve_upper_triangular_in_place(inverse.as_mut());
        inverse
    }

    /// The rows at which to sample, in the order of choice.
    pub fn points(&self) -> &[usize] {
        &self.points
    }

    /// The matrix U (PᵀU)⁺, which takes samples to whole vectors.
    pub fn cardinal_basis(&self) -> MatRef<'_, T> {
        self.cardinal.as_ref()
    }

    /// ‖(PᵀU)⁺‖₂. For an orthonormal basis, the error is at most this times the best possible.
    pub fn amplification(&self) -> f64 {
        self.amplification
    }

    /// The whole vectors that have the columns of `samples` as their values at the points.
    pub fn interpolate(&self, samples: MatRef<'_, T>) -> Result<Mat<T>> {
        check_size("the number of sampled values", samples.nrows(), self.points.len())?;
        Ok(product(self.cardinal_basis(), samples))
    }
}

impl<T: Scalar> Save for Deim<T> {
    const KIND: &'static str = if T::IS_REAL { "deim" } else { "complex-deim" };

    fn validate(&self) -> Result<()> {
        check_size("the number of points", self.points.len(), self.cardinal.ncols())?;
        check_points(&self.points, self.cardinal.nrows())
    }
}

/// Requires there to be points, and each to be one of the `rows`.
pub(crate) fn check_points(points: &[usize], rows: usize) -> Result<()> {
    match points.iter().max() {
        None => Err(Error::invalid("the number of points", 0, "at least 1")),
        Some(&point) if point >= rows => {
            Err(Error::invalid("a point", point, format!("below {rows}")))
        }
        Some(_) => Ok(()),
    }
}
