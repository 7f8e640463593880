//! The leading modes from a guess at the short side's singular vectors, with a measured error.
//!
//! Let A be the [`upright`] data, Z the orthonormal guess, and E = A (I − Z Zᴴ) what it misses. If u
//! is a left singular vector of A Z with the value σ, then the right one is turned by about
//! σ ‖Eᴴu‖ / (σ² − ‖E‖²). Each product with the data multiplies that by ‖E‖ / σ, and σ falls short
//! by half the turn times ‖Eᴴu‖. A few random probes, in the same pass over the data, measure ‖Eᴴu‖.

use faer::{Mat, MatRef};

use super::methods::{
    Modes, Subspace, from_short_side, gram_factor, is_tall, random, upright, value_tolerance,
};
use super::rank::{NOISE, Rank, norm_of};
use crate::linalg::{gram_of_product, product};
use crate::{Result, Scalar};

/// The number of random vectors that measure what a guess misses.
pub(super) const PROBES: usize = 4;
/// The allowance for unlucky probes.
pub(super) const SAFETY: f64 = 3.0;
/// How much more a guess may miss than its sketch suggests.
const MARGIN: f64 = 1.3;
/// What a sketch misses must be this far below the last mode, lest it hide a larger one.
const MOST_MISSED: f64 = 0.1;

/// Where a guess comes from, which says how large ‖E‖ is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Origin {
    /// It is at most its Frobenius norm, which the probes measure too.
    Sketch,
    /// It is at most the last singular value of A Z, since Z are the leading eigenvectors.
    Gram,
}

/// The products with the data that lie between the guess and the modes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Products {
    /// For wide data, whose modes are then combinations of the guess.
    None = 0,
    /// For tall data.
    One = 1,
    /// For wide data, from a narrower guess.
    Two = 2,
}

impl Products {
    /// Those that can give the modes of `data`, the fewest first.
    pub(super) fn suiting<T>(data: MatRef<'_, T>) -> &'static [Self] {
        if is_tall(data) { &[Self::One] } else { &[Self::None, Self::Two] }
    }

    /// Whether modes with these singular `values` reach `tolerance`, given ‖E‖ and each one's ‖Eᴴu‖.
    fn suffice(self, values: &[f64], outside: f64, along: &[f64], tolerance: f64) -> bool {
        let (mut squared_turn, mut shortfall) = (0.0, 0.0_f64);
        for (value, along) in values.iter().zip(along) {
            let ratio = outside / value;
            let turn = along / value / (1.0 - ratio * ratio);
            squared_turn += (turn * ratio.powi(self as i32)).powi(2);
            let left_over = if self == Self::Two { ratio * ratio } else { 1.0 };
            shortfall = shortfall.max(0.5 * turn * along * left_over / values[0]);
        }
        let worst = (squared_turn.sqrt() / tolerance).max(shortfall / value_tolerance(tolerance));
        outside < values[values.len() - 1] && SAFETY * worst <= 1.0
    }

    /// Whether the first `width` vectors of a sketch with this `spectrum` should give `count` modes.
    pub(super) fn should_suffice(
        self,
        spectrum: &[f64],
        count: usize,
        width: usize,
        tolerance: f64,
    ) -> bool {
        // Vectors fit the sketch that they came from better than they fit the data.
        let spare = (spectrum.len() - width) as f64;
        let missed = MARGIN * (spectrum.len() as f64 / spare).sqrt() * norm_of(&spectrum[width..]);
        missed <= MOST_MISSED * spectrum[count - 1]
            && self.suffice(
                &spectrum[..count],
                missed,
                &vec![missed / spare.sqrt(); count],
                tolerance,
            )
    }
}

/// Decomposes A Z for Z = `guess`. It gives nothing unless that is shown to reach `tolerance`.
pub(super) fn decompose<T: Scalar>(
    data: MatRef<'_, T>,
    (guess, origin): (MatRef<'_, T>, Origin),
    products: Products,
    rank: Rank,
    tolerance: f64,
) -> Result<Option<Modes<T>>> {
    let (tall, width) = (upright(data), guess.ncols());
    let mut probes = random::<T>(guess.nrows(), PROBES, 1);
    probes -= product(guess, product(guess.adjoint(), probes.as_ref()).as_ref());
    let right = faer::concat![[guess, probes]];

    // The number of modes, from the singular values and the probes' images: whole, and along each u.
    let checked_count = |values: &[f64], image_norm: f64, along: Mat<T>| {
        let share = (PROBES as f64).sqrt().recip();
        let missed = share * image_norm;
        let count = rank.select(values, norm_of(values).hypot(missed));
        let may_hide_modes = rank.wants_more_than(count) && missed > NOISE * values[0];
        if count == 0 || count == width || may_hide_modes {
            return None;
        }
        let outside = match origin {
            Origin::Sketch => (missed <= MOST_MISSED * values[count - 1]).then_some(missed)?,
            Origin::Gram => values[width - 1],
        };
        let along: Vec<f64> = along.col_iter().map(|images| share * images.norm_l2()).collect();
        products.suffice(&values[..count], outside, &along, tolerance).then_some(count)
    };

    if products == Products::None {
        // With A Z = Q R and R = U Σ Wᴴ, the modes are Z W and the left vectors are A Z W / Σ.
        let gram = gram_of_product(tall, right.as_ref());
        let Some((factor, _)) = gram_factor(gram.get(..width, ..width)) else { return Ok(None) };
        let (vectors, values) = T::left_svd(factor.adjoint().to_owned().as_ref())?;
        let along = product(gram.get(width.., ..width), vectors.as_ref());
        let along = Mat::from_fn(PROBES, width, |i, j| along[(i, j)] * values[j].recip());
        let squares = (width..width + PROBES).map(|probe| T::real_part_impl(&gram[(probe, probe)]));
        let count = checked_count(&values, squares.sum::<f64>().sqrt(), along);
        let modes = |count| {
            let vectors = product(guess, vectors.subcols(0, count));
            from_short_side(data, vectors.as_ref(), &values[..count])
        };
        return count.map(modes).transpose();
    }

    let mut block = product(tall, right.as_ref());
    let images = block.subcols(width, PROBES).to_owned();
    block.truncate(tall.nrows(), width);
    let subspace = Subspace::of(block)?;
    let along = subspace.adjoint_image(images.as_ref());
    let Some(count) = checked_count(&subspace.values, images.norm_l2(), along) else {
        return Ok(None);
    };
    if products == Products::One {
        return Ok(Some(subspace.modes(count)));
    }
    let Modes { vectors, values } = Subspace::of(subspace.adjoint_image(tall))?.modes(count);
    from_short_side(data, vectors.as_ref(), &values).map(Some)
}
