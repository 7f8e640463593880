//! The choice of the cheapest method that reaches a tolerance.
//!
//! The spectrum of a small random sketch predicts what each method would cost. That decides only
//! what is tried first: each method checks its own result, and the SVD is the last resort.

use faer::{Mat, MatRef};
use pde_solvers::LANES;

use super::guess::{self, Origin, PROBES, Products};
use super::methods::{Modes, Subspace, by_gram, by_svd, gram_resolves, upright, value_tolerance};
use super::rank::{NOISE, Rank, norm_of};
use super::rough;
use crate::linalg::folded;
use crate::{Result, Scalar};

/// Below this many multiply-adds, a full decomposition is quicker than choosing.
const SMALL: usize = 300_000;
/// The number of modes to prepare for, when the rank is given by energy.
const TYPICAL_RANK: usize = 24;
/// The fewest vectors that subspace iteration carries beyond those wanted.
const SPARE: usize = 6;
/// Matrix products are fastest on a multiple of this many vectors.
const WIDTH_STEP: usize = 4;
/// The allowance for an unlucky random start, in the estimate of the iteration's error.
const SAFETY: f64 = 10.0;

/// The leading modes, each within an angle of about `tolerance` of the exact ones' span.
pub(super) fn decompose<T: Scalar>(
    data: MatRef<'_, T>,
    rank: Rank,
    tolerance: f64,
) -> Result<Modes<T>> {
    let tall = upright(data);
    let (long, short) = tall.shape();
    if long.saturating_mul(short * short) < SMALL {
        return by_svd(data, rank);
    }
    let (vectors, spectrum) = decompose_sketch(tall, rank.count().unwrap_or(TYPICAL_RANK))?;
    let count = rank.select(&spectrum, norm_of(&spectrum)).max(1);
    let last = rank.count().unwrap_or(count).min(spectrum.len());
    let try_gram = spectrum[0] == 0.0 || gram_resolves(spectrum[last - 1] / spectrum[0], tolerance);

    let costs = Costs { long: long as f64, short: short as f64 };
    let budget = if try_gram { costs.gram(count) } else { costs.svd() };
    for (cost, products, width) in guesses(data, &spectrum, count, tolerance, &costs) {
        let guess = (vectors.subcols(0, width), Origin::Sketch);
        if cost < budget
            && let Some(modes) = guess::decompose(data, guess, products, rank, tolerance)?
        {
            return Ok(modes);
        }
    }
    if let Some(width) = cheapest_width(&spectrum, count, tolerance, &costs, budget) {
        let most_sweeps = budget / costs.sweep(width);
        if let Some(modes) = iterate(data, rank, tolerance, width, most_sweeps)? {
            return Ok(modes);
        }
    }
    if rank.count() == Some(count)
        && costs.rough_gram(count) < budget
        && rough::should_suffice(&spectrum, count, (long, short), tolerance)
        && let Some(modes) =
            rough::decompose(data, (vectors.as_ref(), spectrum[0]), count, tolerance)?
    {
        return Ok(modes);
    }
    if try_gram && let Some(modes) = by_gram(data, rank, tolerance)? {
        return Ok(modes);
    }
    by_svd(data, rank)
}

/// The time of each method, in units of one product of the data with a vector.
struct Costs {
    long: f64,
    short: f64,
}

impl Costs {
    fn pass(&self, width: usize) -> f64 {
        let width = width as f64;
        width + 2.0 * width * width / self.short
    }

    fn sweep(&self, width: usize) -> f64 {
        2.0 * self.pass(width)
    }

    fn gram(&self, count: usize) -> f64 {
        0.5 * self.short + 5.0 * self.short * self.short / self.long + count as f64
    }

    /// Half the time for the products, but more for the split, the rounding and the check.
    fn rough_gram(&self, count: usize) -> f64 {
        /// A pass that only waits for memory takes as long as this many products.
        const ROUNDING: usize = 12;
        let passes = 2 * rough::STRONG + ROUNDING + rough::SPARE + PROBES;
        self.gram(count) - 0.25 * self.short + passes as f64
    }

    fn svd(&self) -> f64 {
        3.0 * self.short + 12.0 * self.short * self.short / self.long
    }
}

/// The right singular vectors and the singular values of a sketch large enough to judge `count`
/// modes and those after them.
fn decompose_sketch<T: Scalar>(tall: MatRef<'_, T>, count: usize) -> Result<(Mat<T>, Vec<f64>)> {
    let (long, short) = tall.shape();
    // Longer data can afford a larger sketch, whose cost grows with the square of its size.
    let least = 3 * count.min(short) + 2 * SPARE;
    let size = (long / 2).isqrt().clamp(least, 5 * least / 3);
    let size = size.next_multiple_of(LANES).min(long);
    T::left_svd(folded(tall, size).as_ref())
}

/// The numbers of vectors, from `least`, that a sketch with this `spectrum` can judge.
fn widths(spectrum: &[f64], least: usize) -> impl Iterator<Item = usize> {
    // The last values of a sketch fall faster than those of the data.
    (least.next_multiple_of(WIDTH_STEP)..=spectrum.len() * 4 / 5).step_by(WIDTH_STEP)
}

/// The cost, the products and the width of each guess from the sketch that should do, cheapest first.
fn guesses<T>(
    data: MatRef<'_, T>,
    spectrum: &[f64],
    count: usize,
    tolerance: f64,
    costs: &Costs,
) -> Vec<(f64, Products, usize)> {
    let narrowest = |&products: &Products| {
        let suffices = |width: &usize| products.should_suffice(spectrum, count, *width, tolerance);
        let width = widths(spectrum, count + 1).find(suffices)?;
        let second = if products == Products::Two { width as f64 } else { 0.0 };
        Some((costs.pass(width + PROBES) + second, products, width))
    };
    let mut guesses: Vec<_> = Products::suiting(data).iter().filter_map(narrowest).collect();
    guesses.sort_by(|a, b| a.0.total_cmp(&b.0));
    guesses
}

/// The number of vectors with which iteration should cost least, if that is within `budget`.
fn cheapest_width(
    spectrum: &[f64],
    count: usize,
    tolerance: f64,
    costs: &Costs,
    budget: f64,
) -> Option<usize> {
    let cost =
        |width: usize| costs.sweep(width) * sweeps_needed(&spectrum[..width], count, tolerance);
    widths(spectrum, count + SPARE)
        .filter(|&width| cost(width) < budget)
        .min_by(|&a, &b| cost(a).total_cmp(&cost(b)))
}

/// How many sweeps bring `count` modes to `tolerance`, on a block with these singular `values`.
///
/// After s sweeps, mode j is in error by about (σ_tail / σⱼ)²ˢ (Saibaba 2019), where σ_tail is the
/// largest value outside the block. One of the last inside stands in for it. The relative error of
/// σⱼ is the same ratio to the power 4s − 2.
fn sweeps_needed(values: &[f64], count: usize, tolerance: f64) -> f64 {
    if count == 0 || count + SPARE / 2 > values.len() {
        return f64::INFINITY;
    }
    let (last, tail) = (values[count - 1], values[values.len() - SPARE / 2]);
    let attainable = 0.01 * NOISE * values[0] / last;
    let shrinkage = (tail / last).powi(2).max(f64::MIN_POSITIVE);
    let for_modes = (tolerance.max(attainable) / SAFETY).ln() / shrinkage.ln();
    let for_values = (value_tolerance(tolerance) * values[0] / last / SAFETY).ln() / shrinkage.ln();
    let sweeps = if tail < last { for_modes.max(0.5 * (for_values + 1.0)) } else { f64::INFINITY };
    // The first sweep cannot see what lies below the noise of its random start.
    let first_sweep_suffices = (NOISE * values[0] / last).powi(2) * SAFETY <= tolerance;
    sweeps.ceil().max(if first_sweep_suffices { 1.0 } else { 2.0 })
}

/// Sweeps until the modes reach `tolerance`, or it is plain that `most_sweeps` will not do.
fn iterate<T: Scalar>(
    data: MatRef<'_, T>,
    rank: Rank,
    tolerance: f64,
    width: usize,
    most_sweeps: f64,
) -> Result<Option<Modes<T>>> {
    // Only a rank by energy needs this pass over the data.
    let norm = if rank.count().is_none() { data.norm_l2() } else { f64::NAN };
    let mut subspace = Subspace::sketch(data, width, 0)?;
    let mut sweeps = 1.0;
    loop {
        let count = rank.select(&subspace.values, norm);
        let needed = sweeps_needed(&subspace.values, count, tolerance);
        if needed <= sweeps {
            return Ok(Some(subspace.modes(count)));
        }
        if needed > sweeps + most_sweeps || sweeps > most_sweeps {
            return Ok(None);
        }
        subspace = subspace.sweep(data)?;
        sweeps += 1.0;
    }
}
