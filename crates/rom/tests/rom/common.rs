//! Test data with known answers.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rom::Scalar;
use rom::faer::{Mat, MatRef};

/// Makes a real and a complex test of each named function, which is generic over the scalar.
macro_rules! real_and_complex {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn real() {
                super::$test::<f64>();
            }

            #[test]
            fn complex() {
                super::$test::<rom::Complex64>();
            }
        }
    )*};
}
pub(crate) use real_and_complex;

/// The scalar with these parts, or for a real scalar the first alone.
pub(crate) fn scalar<T: Scalar>(real: f64, imaginary: f64) -> T {
    bytemuck::cast_slice(&[real, imaginary])[0]
}

pub(crate) fn random<T: Scalar>(rows: usize, columns: usize, seed: u64) -> Mat<T> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut draw = || random.random_range(-1.0..1.0);
    Mat::from_fn(rows, columns, |_, _| scalar(draw(), draw()))
}

pub(crate) fn orthonormal<T: Scalar>(rows: usize, columns: usize, seed: u64) -> Mat<T> {
    T::qr(random::<T>(rows, columns, seed).as_ref()).0
}

/// A matrix with the singular `values`, and its left singular vectors.
pub(crate) fn with_spectrum<T: Scalar>(shape: (usize, usize), values: &[f64]) -> (Mat<T>, Mat<T>) {
    let left = orthonormal::<T>(shape.0, values.len(), 1);
    let scaled = Mat::from_fn(shape.0, values.len(), |i, j| left[(i, j)] * values[j]);
    (scaled * orthonormal::<T>(shape.1, values.len(), 2).adjoint(), left)
}

/// The Frobenius norm of the part of `vectors` outside the span of the orthonormal `basis`.
pub(crate) fn outside<T: Scalar>(basis: MatRef<'_, T>, vectors: MatRef<'_, T>) -> f64 {
    (vectors - basis * (basis.adjoint() * vectors)).norm_l2()
}

#[track_caller]
pub(crate) fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (found, expected) in found.iter().zip(expected) {
        assert!((found - expected).abs() <= tolerance, "{found} is not {expected} ± {tolerance}");
    }
}
