//! An affine map of real or complex vectors, with a sample in each lane.

use faer::{Mat, MatRef};
use num_complex::Complex64;
use pde_solvers::{Real, simd};

use crate::Scalar;
use crate::linalg::Packed;

/// The map x ↦ M x + c. A complex vector is stored as its real and imaginary parts in turn.
#[derive(Clone, Debug)]
pub(super) struct Operator {
    matrix: Matrix,
    /// The entries of c, or none.
    constant: Vec<f64>,
}

/// Both kinds form four sums at once: two complex rows, of which small models have few.
#[derive(Clone, Debug)]
enum Matrix {
    Plain(Packed<f64, 4>),
    /// M is real and x complex, so that each entry of M serves two parts.
    Paired(Packed<f64, 2>),
}

impl Operator {
    /// The operator of `matrix`, on vectors of the same scalar.
    pub(super) fn new<T: Scalar>(matrix: MatRef<'_, T>) -> Self {
        let entry = |row: usize, column: usize| {
            let value: Complex64 = matrix[(row / T::PARTS, column / T::PARTS)].into();
            [[value.re, -value.im], [value.im, value.re]][row % T::PARTS][column % T::PARTS]
        };
        let real = Mat::from_fn(matrix.nrows() * T::PARTS, matrix.ncols() * T::PARTS, entry);
        Self { matrix: Matrix::Plain(Packed::new(real.as_ref())), constant: Vec::new() }
    }

    /// The operator of a real `matrix` on complex vectors, at half the cost of a complex one.
    pub(super) fn paired(matrix: MatRef<'_, f64>) -> Self {
        Self { matrix: Matrix::Paired(Packed::new(matrix)), constant: Vec::new() }
    }

    /// Sets c to the one column of `constant`, if it has one.
    pub(super) fn plus<T: Scalar>(self, constant: MatRef<'_, T>) -> Self {
        Self { constant: super::parts(constant), ..self }
    }

    /// Overwrites `out` with M x + c.
    #[inline(always)]
    pub(super) fn apply<V: Real>(&self, x: &[V], out: &mut [V]) {
        self.run::<V, false>(x, out);
    }

    /// Adds M x + c to `out`.
    #[inline(always)]
    pub(super) fn add<V: Real>(&self, x: &[V], out: &mut [V]) {
        self.run::<V, true>(x, out);
    }

    #[inline(always)]
    fn run<V: Real, const ADD: bool>(&self, x: &[V], out: &mut [V]) {
        simd(
            #[inline(always)]
            || {
                match &self.matrix {
                    Matrix::Plain(matrix) => matrix.product::<V, 1, ADD>(x, out),
                    Matrix::Paired(matrix) => matrix.product::<V, 2, ADD>(x, out),
                }
                for (out, &constant) in out.iter_mut().zip(&self.constant) {
                    *out += V::splat(constant);
                }
            },
        );
    }
}
