//! The leading modes from a guess at the short side's singular vectors, with a measured error.

use faer::MatRef;

use super::methods::{Modes, Subspace, from_short_side, is_tall, random, upright, value_tolerance};
use super::rank::{NOISE, Rank, norm_of};
use crate::linalg::product;
use crate::{Result, Scalar};

/// The number of random vectors that measure what a guess misses.
pub(super) const PROBES: usize = 4;
/// The allowance for unlucky probes.
const SAFETY: f64 = 3.0;
/// How much more a guess may miss than its sketch suggests.
const MARGIN: f64 = 1.3;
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
    let missed = MARGIN * (spectrum.len() as f64 / spare).sqrt() * norm_of(&spectrum[width..]);
    suffices(data, &spectrum[..count], missed, &vec![missed / spare.sqrt(); count], tolerance)
}

/// Whether modes with these singular `values` reach `tolerance`, given ‖E‖ and each one's ‖Eᴴu‖.
fn suffices<T>(
    data: MatRef<'_, T>,
    values: &[f64],
    missed: f64,
    along: &[f64],
    tolerance: f64,
) -> bool {
    let relative = missed / values[values.len() - 1];
    // Wide data take one more product, to reach their short side, and that shrinks the errors too.
    let shrinkage = if is_tall(data) { 1.0 } else { relative };
    let (mut squared_turn, mut shortfall) = (0.0, 0.0_f64);
    for (value, along) in values.iter().zip(along) {
        let share = shrinkage * along / value;
        squared_turn += (share * missed / value).powi(2);
        shortfall = shortfall.max(0.5 * share * share * value / values[0]);
    }
    let worst = (squared_turn.sqrt() / tolerance).max(shortfall / value_tolerance(tolerance));
    relative <= MOST_MISSED && SAFETY * worst <= 1.0
}

/// Decomposes A Z, where A is the [`upright`] data and Z an orthonormal `guess` at its leading
/// right singular vectors. It gives nothing unless that is shown to reach `tolerance`.
///
/// With E = A (I − Z Zᴴ), A Aᴴ = (A Z)(A Z)ᴴ + E Eᴴ, so the mode u with singular value σ is turned
/// by about ‖E‖ ‖Eᴴu‖ / σ², and σ falls short by ‖Eᴴu‖² / 2σ. A few random probes, in the same pass
/// over the data, measure both norms.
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
    let missed = probed_norm(images.as_ref());
    let count = rank.select(values, norm_of(values).hypot(missed));
    let may_hide_modes = rank.wants_more_than(count) && missed > NOISE * values[0];
    let unsure = count == 0 || count == width || may_hide_modes;
    let along = subspace.adjoint_image(images.as_ref());
    let along: Vec<f64> = (0..count).map(|mode| probed_norm(along.subcols(mode, 1))).collect();
    if unsure || !suffices(data, &values[..count], missed, &along, tolerance) {
        return Ok(None);
    }
    if is_tall(data) {
        return Ok(Some(subspace.modes(count)));
    }
    let Modes { vectors, values } = Subspace::of(subspace.adjoint_image(tall))?.modes(count);
    from_short_side(data, vectors.as_ref(), &values).map(Some)
}

/// An estimate of the Frobenius norm of a matrix, from its `images` of the probes.
fn probed_norm<T: Scalar>(images: MatRef<'_, T>) -> f64 {
    images.norm_l2() / (PROBES as f64).sqrt()
}
