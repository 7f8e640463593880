//! The product of a long real matrix and a few vectors.
//!
//! A general kernel first copies the matrix into blocks, and waits for memory while it does.
//! This one reads a few columns in step and works on them as they arrive.

use bytemuck::{cast, cast_slice, cast_slice_mut};
use faer::{MatMut, MatRef};
use pde_solvers::{LANES, Lanes, Real, simd};

use super::Scalar;

/// The columns of the matrix that are read in step.
const DEPTH: usize = 8;
/// The vectors whose sums are in registers at once.
const WIDTH: usize = 4;
/// The rows whose sums are in cache at once.
const ROWS: usize = 256;
/// With more vectors than this, copying the matrix into blocks pays.
const MOST_VECTORS: usize = 96;

type Tile = [[f64; WIDTH]; DEPTH];

/// Writes the leading rows of `left` × `right` to `out`, and returns how many. That is none if the
/// shape, the layout or the scalar does not suit.
pub(super) fn multiply<T: Scalar>(
    out: MatMut<'_, T>,
    left: MatRef<'_, T>,
    right: MatRef<'_, T>,
) -> usize {
    let (depth, width) = right.shape();
    let suits = T::IS_REAL && left.nrows() >= ROWS && depth > 0 && width <= MOST_VECTORS;
    let (true, Some(left), Some(out)) =
        (suits, left.try_as_col_major(), out.try_as_col_major_mut())
    else {
        return 0;
    };
    let entry =
        |row, column| if row < depth && column < width { cast(right[(row, column)]) } else { 0.0 };
    let mut tiles: Vec<Tile> = Vec::new();
    for top in (0..depth).step_by(DEPTH) {
        for first in (0..width).step_by(WIDTH) {
            tiles.push(std::array::from_fn(|i| std::array::from_fn(|j| entry(top + i, first + j))));
        }
    }
    let columns: Vec<_> = left.col_iter().map(|c| cast_slice(c.as_slice()).as_chunks().0).collect();
    let mut out: Vec<_> =
        out.col_iter_mut().map(|c| cast_slice_mut(c.as_slice_mut()).as_chunks_mut().0).collect();
    multiply_packs(&mut out, &columns, &tiles);
    columns[0].len() * LANES
}

/// The same, on columns that are cut into packs of rows.
fn multiply_packs(out: &mut [&mut [[f64; LANES]]], columns: &[&[[f64; LANES]]], tiles: &[Tile]) {
    let groups = out.len().div_ceil(WIDTH);
    let mut sums = Vec::new();
    for start in (0..columns[0].len()).step_by(ROWS / LANES) {
        let packs = start..columns[0].len().min(start + ROWS / LANES);
        sums.clear();
        sums.resize(packs.len() * groups, [Lanes::ZERO; WIDTH]);
        for (columns, tiles) in columns.chunks(DEPTH).zip(tiles.chunks(groups)) {
            // A spare place repeats the last column, against zeros in the tiles.
            let column = |i: usize| &columns[i.min(columns.len() - 1)][packs.clone()];
            add_tiles(&mut sums, std::array::from_fn(column), tiles);
        }
        for (vector, out) in out.iter_mut().enumerate() {
            for (out, sums) in out[packs.clone()].iter_mut().zip(sums.chunks(groups)) {
                *out = sums[vector / WIDTH][vector % WIDTH].0;
            }
        }
    }
}

fn add_tiles(sums: &mut [[Lanes; WIDTH]], columns: [&[[f64; LANES]]; DEPTH], tiles: &[Tile]) {
    simd(
        #[inline(always)]
        || {
            for (pack, sums) in sums.chunks_mut(tiles.len()).enumerate() {
                let mut entries = [Lanes::ZERO; DEPTH];
                for (entry, column) in entries.iter_mut().zip(columns) {
                    *entry = Lanes(column[pack]);
                }
                for (sums, tile) in sums.iter_mut().zip(tiles) {
                    let mut held = *sums;
                    for (entry, factors) in entries.iter().zip(tile) {
                        for (sum, &factor) in held.iter_mut().zip(factors) {
                            *sum = entry.mul_add(Lanes::splat(factor), *sum);
                        }
                    }
                    *sums = held;
                }
            }
        },
    );
}
