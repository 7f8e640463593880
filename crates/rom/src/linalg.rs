//! Real and complex scalars, and the faer decompositions compiled once for each.

use std::ops::{AddAssign, Div, Mul, MulAssign, SubAssign};

use faer::traits::ComplexField;
use faer::{Mat, MatRef};
use num_complex::Complex64;

use crate::{Error, Result};

/// The entries of snapshots: `f64` or [`Complex64`].
pub trait Scalar: Field {}

impl Scalar for f64 {}
impl Scalar for Complex64 {}

/// What the crate needs of a scalar. It cannot be named outside, which seals [`Scalar`].
///
/// The decompositions are methods so that they are compiled here, and not again in each
/// crate that uses a generic type.
#[allow(unreachable_pub)]
pub trait Field:
    ComplexField<Real = f64>
    + bytemuck::Pod
    + From<f64>
    + Mul<f64, Output = Self>
    + Div<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign<f64>
{
    /// The number of `f64`s in one scalar.
    const PARTS: usize = size_of::<Self>() / size_of::<f64>();

    /// The left singular vectors and the singular values, largest first.
    fn left_svd(matrix: MatRef<'_, Self>) -> Result<(Mat<Self>, Vec<f64>)>;
}

macro_rules! impl_field {
    ($scalar:ty) => {
        impl Field for $scalar {
            fn left_svd(matrix: MatRef<'_, Self>) -> Result<(Mat<Self>, Vec<f64>)> {
                left_svd(matrix)
            }
        }
    };
}

impl_field!(f64);
impl_field!(Complex64);

fn left_svd<T: Scalar>(matrix: MatRef<'_, T>) -> Result<(Mat<T>, Vec<f64>)> {
    let svd =
        matrix.thin_svd().map_err(|_| Error::NoConvergence("singular value decomposition"))?;
    let values = svd.S().column_vector().iter().map(T::real_part_impl).collect();
    Ok((svd.U().to_owned(), values))
}
