//! The leading modes from a guess at the short side's singular vectors, with a measured error.

use faer::{Mat, MatRef};

use super::methods::{Modes, Subspace, from_short_side, is_tall, random, upright};
use super::rank::{NOISE, Rank, norm_of};
use crate::linalg::product;
use crate::{Result, Scalar};

/// The number of random vectors that measure what a guess misses.
pub(super) const PROBES: usize = 4;
/// The allowance for unlucky probes.
const SAFETY: f64 = 3.0;
/// What a guess misses must be this far below the last mode, lest it hide a larger one.
const MOST_MISSED: f64 = 0.1;

/// Whether the first `width` vectors of a sketch with this `spectrum` should give `count` modes.
pub(super) fn should_suffice<T>(
    data: MatRef<'_, T>,
    spectrum: &[f64],
    count: usize,
    width: usize,
    tolerance: f64,
) -> bool {
    // Vectors fit the sketch that they came from better than they fit the data.
    let spare = (spectrum.len() - width) as f64;
    let optimism = (spectrum.len() as f64 / spare).sqrt();
    let missed = optimism * norm_of(&spectrum[width..]) / spectrum[count - 1];
    let last_product = if is_tall(data) { 1.0 } else { missed };
    let error = 2.0 * missed * missed / spare.sqrt() * last_product;
    2.0 * missed <= MOST_MISSED && 2.0 * SAFETY * error <= tolerance
}

/// Decomposes A Z, where A is the [`upright`] data and Z an orthonormal `guess` at its leading
/// right singular vectors. It gives nothing unless that is shown to reach `tolerance`.
///
/// With E = A (I − Z Zᴴ), A Aᴴ = (A Z)(A Z)ᴴ + E Eᴴ, so the mode u with singular value σ is turned
/// by about ‖E‖ ‖Eᴴu‖ / σ². A few random probes, in the same pass over the data, measure both.
pub(super) fn decompose<T: Scalar>(
    data: MatRef<'_, T>,
    guess: MatRef<'_, T>,
    rank: Rank,
    tolerance: f64,
) -> Result<Option<Modes<T>>> {
    let (tall, width) = (upright(data), guess.ncols());
    let mut probes = random::<T>(guess.nrows(), PROBES, 1);
    probes -= product(guess, product(guess.adjoint(), probes.as_ref()).as_ref());
    let mut block = product(tall, faer::concat![[guess, probes]].as_ref());
    let images = block.subcols(width, PROBES).to_owned();
    block.truncate(tall.nrows(), width);

    let subspace = Subspace::of(block)?;
    let values = &subspace.values;
    let missed = probed_norm(&images);
    let count = rank.select(values, norm_of(values).hypot(missed));
    let unsure = count == 0 || (rank.wants_more_than(count) && missed > NOISE * values[0]);
    if unsure || missed > MOST_MISSED * values[count - 1] {
        return Ok(None);
    }
    let along = subspace.adjoint_image(images.as_ref());
    let turns = Mat::from_fn(count, PROBES, |j, i| along[(i, j)] * (missed / values[j].powi(2)));
    let error = SAFETY * probed_norm(&turns);
    if is_tall(data) {
        return Ok((error <= tolerance).then(|| subspace.modes(count)));
    }

    // Wide data take one more product, to reach their short side, and that shrinks the error too.
    if error * missed > tolerance * values[count - 1] {
        return Ok(None);
    }
    let Modes { vectors, values } = Subspace::of(subspace.adjoint_image(tall))?.modes(count);
    from_short_side(data, vectors.as_ref(), &values).map(Some)
}

/// An estimate of the Frobenius norm of a matrix, from its `images` of the probes.
fn probed_norm<T: Scalar>(images: &Mat<T>) -> f64 {
    images.norm_l2() / (PROBES as f64).sqrt()
}
