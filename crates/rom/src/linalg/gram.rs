//! Gram matrices of long data, whole or in less arithmetic.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::traits::ComplexField;
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, Scale};
use pde_solvers::simd;

use super::{Scalar, TASK_ROWS, multiply, product};

/// The rows of a product that are held at once: enough for long runs of memory, and still in cache.
const BLOCK_ROWS: usize = 1024;
/// Entries below this are dropped from data of size 1, since their products in single precision
/// would be subnormal, which many processors take slowly.
const NEGLIGIBLE: f32 = 1e-18;

/// The lower triangle of AᴴA.
pub(crate) fn gram<T: Scalar>(tall: MatRef<'_, T>) -> Mat<T> {
    sum_over_tasks(tall, &|tall| {
        let mut out = Mat::zeros(tall.ncols(), tall.ncols());
        write_gram(out.as_mut(), Accum::Replace, tall);
        out
    })
}

/// The lower triangle of (A Z)ᴴ(A Z), for Z = `right`. A Z is never held whole.
pub(crate) fn gram_of_product<T: Scalar>(tall: MatRef<'_, T>, right: MatRef<'_, T>) -> Mat<T> {
    let width = right.ncols();
    let right = right.transpose().to_owned();
    sum_over_tasks(tall, &|tall| {
        // Wide data lie row by row, and a product that does too needs no copy of them.
        let (mut out, mut room) = (Mat::zeros(width, width), Mat::zeros(width, BLOCK_ROWS));
        for block in blocks(tall) {
            let mut image = room.subcols_mut(0, block.nrows());
            multiply(image.as_mut(), right.as_ref(), Conj::No, block.transpose());
            write_gram(out.as_mut(), Accum::Add, image.as_ref().transpose());
        }
        out
    })
}

/// The lower triangle of AᴴA / `size`², from products in single precision, which take half the time.
///
/// Round-off would be relative to the largest singular value, which should be about `size`. So A is
/// first split into Y Zᴴ + E, where Z are the orthonormal `strong` directions and Y = A Z. The Gram
/// matrix of [E Y] then has errors relative to E wherever the weaker modes feel them.
pub(crate) fn rough_gram<T: Scalar>(
    tall: MatRef<'_, T>,
    strong: MatRef<'_, T>,
    size: f64,
) -> Mat<T> {
    let short = strong.nrows();
    let mut single = Mat::zeros(short, strong.ncols());
    round(strong, 1.0, single.as_mut());
    let joint = sum_over_tasks(tall, &|tall| split_gram(tall, single.as_ref(), size.recip()));
    let (mut joint, strong) = (widened::<T>(&joint), widened::<T>(&single));

    // AᴴA = EᴴE + Z C + (Z C)ᴴ, where C = YᴴE + YᴴY Zᴴ / 2.
    let corner = hermitian(joint.get(short.., short..).to_owned()) * Scale(T::from(0.5));
    let adjoint = strong.adjoint().to_owned();
    let cross = joint.get(short.., ..short) + product(corner.as_ref(), adjoint.as_ref());
    let (left, right) =
        (faer::concat![[strong, cross.adjoint()]], faer::concat![[cross], [adjoint]]);
    joint.truncate(short, short);
    lower_product(joint.as_mut(), Accum::Add, (left.as_ref(), Conj::No), right.as_ref());
    joint
}

/// The Hermitian matrix that has the lower triangle of `matrix`.
pub(crate) fn hermitian<T: Scalar>(mut matrix: Mat<T>) -> Mat<T> {
    for column in 1..matrix.ncols() {
        let (before, after) = matrix.split_at_col_mut(column);
        after.col_mut(0).subrows_mut(0, column).copy_from(before.row(column).adjoint());
    }
    matrix
}

/// The lower triangle of the Gram matrix of `factor` [E Y].
fn split_gram<T: Scalar>(
    tall: MatRef<'_, T>,
    strong: MatRef<'_, T::Single>,
    factor: f64,
) -> Mat<T::Single> {
    let (short, order) = (strong.nrows(), strong.nrows() + strong.ncols());
    let by_rows = tall.row_stride() != 1;
    let mut room =
        if by_rows { Mat::zeros(order, BLOCK_ROWS) } else { Mat::zeros(BLOCK_ROWS, order) };
    let (mut out, one) = (Mat::zeros(order, order), T::Single::one_impl());
    for block in blocks(tall) {
        let room = if by_rows { room.transpose_mut() } else { room.as_mut() };
        let mut joint = room.subrows_mut(0, block.nrows());
        let (mut rest, mut image) = joint.as_mut().split_at_col_mut(short);
        round(block, factor, rest.as_mut());
        matmul(image.as_mut(), Accum::Replace, rest.as_ref(), strong, one, Par::Seq);
        matmul(rest, Accum::Add, image.as_ref(), strong.adjoint(), -one, Par::Seq);
        write_gram(out.as_mut(), Accum::Add, joint.as_ref());
    }
    out
}

/// Writes `factor` times `matrix` to `out`, which lies by rows or by columns.
fn round<T: Scalar>(matrix: MatRef<'_, T>, factor: f64, out: MatMut<'_, T::Single>) {
    let Some(columns) = matrix.try_as_col_major().filter(|_| out.row_stride() == 1) else {
        return match out.row_stride() {
            1 => round(matrix.to_owned().as_ref(), factor, out),
            _ => round(matrix.transpose(), factor, out.transpose_mut()),
        };
    };
    let out = out.try_as_col_major_mut().expect("its row stride is 1");
    for (column, out) in columns.col_iter().zip(out.col_iter_mut()) {
        let (values, out): (&[f64], &mut [f32]) =
            (cast_slice(column.as_slice()), cast_slice_mut(out.as_slice_mut()));
        simd(
            #[inline(always)]
            move || {
                for (out, value) in out.iter_mut().zip(values) {
                    let value = (value * factor) as f32;
                    *out = if value.abs() < NEGLIGIBLE { 0.0 } else { value };
                }
            },
        );
    }
}

fn widened<T: Scalar>(matrix: &Mat<T::Single>) -> Mat<T> {
    let mut out = Mat::<T>::zeros(matrix.nrows(), matrix.ncols());
    for column in 0..matrix.ncols() {
        let values: &[f32] = cast_slice(matrix.col_as_slice(column));
        let out: &mut [f64] = cast_slice_mut(out.col_as_slice_mut(column));
        out.iter_mut().zip(values).for_each(|(out, &value)| *out = f64::from(value));
    }
    out
}

fn blocks<T>(tall: MatRef<'_, T>) -> impl Iterator<Item = MatRef<'_, T>> {
    let starts = (0..tall.nrows()).step_by(BLOCK_ROWS);
    starts.map(move |start| tall.subrows(start, BLOCK_ROWS.min(tall.nrows() - start)))
}

/// The sum of `task` over shares of the rows, on several threads.
fn sum_over_tasks<T: Scalar, S: ComplexField>(
    tall: MatRef<'_, T>,
    task: &(impl Fn(MatRef<'_, T>) -> Mat<S> + Sync),
) -> Mat<S> {
    if tall.nrows() <= TASK_ROWS {
        return task(tall);
    }
    let (top, bottom) = tall.split_at_row((tall.nrows() / 2).next_multiple_of(BLOCK_ROWS));
    let (mut sum, rest) =
        rayon::join(|| sum_over_tasks(top, task), || sum_over_tasks(bottom, task));
    sum += rest;
    sum
}

fn write_gram<T: ComplexField>(out: MatMut<'_, T>, accum: Accum, tall: MatRef<'_, T>) {
    lower_product(out, accum, (tall.transpose(), Conj::Yes), tall);
}

fn lower_product<T: ComplexField>(
    out: MatMut<'_, T>,
    accum: Accum,
    (left, conj): (MatRef<'_, T>, Conj),
    right: MatRef<'_, T>,
) {
    let (lower, full) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
    let one = T::one_impl();
    triangular::matmul_with_conj(
        out,
        lower,
        accum,
        left,
        full,
        conj,
        right,
        full,
        Conj::No,
        one,
        Par::Seq,
    );
}
