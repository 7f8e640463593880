//! The method of snapshots with its Gram matrix in single precision. The leading eigenvectors are a
//! [guess](super::guess), which a pass in double precision improves and checks.

use faer::MatRef;

use super::guess::{self, Origin, Products, SAFETY};
use super::leading;
use super::methods::{Modes, upright};
use super::rank::{Rank, norm_of};
use crate::linalg::{hermitian, rough_gram};
use crate::{Result, Scalar};

/// The strongest modes, which are taken out before the Gram matrix is formed.
/// Each costs two products with the data.
pub(super) const STRONG: usize = 8;
/// The eigenvectors of that matrix that are kept beyond those wanted. They widen the gap to the rest.
pub(super) const SPARE: usize = 8;

/// Whether single precision should give `count` modes of data whose sketch has this `spectrum`.
///
/// Round-off spreads evenly over the entries of the data, and over those of the Gram matrix of all but
/// the strong modes. It turns a mode by the residual that it leaves, over the gap to those not kept.
pub(super) fn should_suffice(
    spectrum: &[f64],
    count: usize,
    (long, short): (usize, usize),
    tolerance: f64,
) -> bool {
    let squares: Vec<f64> = spectrum.iter().map(|value| (value / spectrum[0]).powi(2)).collect();
    let Some(next) = squares.get(count + SPARE - 1) else { return false };
    let of_products = norm_of(&squares[STRONG..]) / (short as f64).sqrt();
    let of_data = |square: f64| (square * squares.iter().sum::<f64>() / long as f64).sqrt();
    let residual = |square: f64| 0.5 * f64::from(f32::EPSILON) * of_products.hypot(of_data(square));
    let turns: Vec<f64> =
        squares[..count].iter().map(|&square| residual(square) / (square - next)).collect();
    // A failure would waste half the time of the exact Gram matrix, so the margin is doubled.
    2.0 * SAFETY * norm_of(&turns) <= tolerance
}

/// The first `count` modes, if they are shown to reach `tolerance`. It needs a sketch's vectors and
/// its largest singular value.
pub(super) fn decompose<T: Scalar>(
    data: MatRef<'_, T>,
    (vectors, size): (MatRef<'_, T>, f64),
    count: usize,
    tolerance: f64,
) -> Result<Option<Modes<T>>> {
    let gram = hermitian(rough_gram(upright(data), vectors.subcols(0, STRONG), size));
    let kept = count + SPARE;
    // The check that follows has a margin of its own, so Lanczos steps need only half of theirs.
    let (guess, _) = match leading::eigen(gram.as_ref(), [count, kept], 2.0 * tolerance)? {
        Some(leading) => leading,
        None => T::eigen(gram.as_ref())?,
    };
    let (guess, products) = ((guess.subcols(0, kept), Origin::Gram), Products::suiting(data)[0]);
    guess::decompose(data, guess, products, Rank::Exactly(count), tolerance)
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::super::methods::random;
    use super::*;
    use crate::Complex64;

    /// Two modes stand above a slow spectrum, and the strong directions are only nearly right.
    fn check<T: Scalar>() {
        let [left, right] =
            [1500, 40].map(|rows| T::qr(random::<T>(rows, 40, rows as u64).as_ref()).0);
        let value = |j: usize| 1e30 * if j < 2 { 2.0 - 0.5 * j as f64 } else { 1.0 / j as f64 };
        let tall = Mat::from_fn(1500, 40, |i, j| left[(i, j)] * value(j)) * right.adjoint();
        let strong = T::qr(
            (right.subcols(0, STRONG) + random::<T>(40, STRONG, 0) * faer::Scale(T::from(1e-3)))
                .as_ref(),
        )
        .0;
        let (wide, sketch) = (tall.transpose().to_owned(), (strong.as_ref(), value(0)));
        for (data, exact) in [(&tall, left), (&wide, right.conjugate().to_owned())] {
            let modes = decompose(data.as_ref(), sketch, 10, 1e-6).unwrap().unwrap();
            let exact = exact.subcols(0, 10);
            assert!((&modes.vectors - exact * (exact.adjoint() * &modes.vectors)).norm_l2() < 1e-6);
            assert!((0..10).all(|j| (modes.values[j] - value(j)).abs() < 1e-12 * value(0)));
            assert!(decompose(data.as_ref(), sketch, 10, 1e-9).unwrap().is_none());
        }
    }

    #[test]
    fn it_reaches_the_default_tolerance_and_knows_that_it_misses_a_finer_one() {
        check::<f64>();
        check::<Complex64>();
    }
}
