//! Sobol' points under a nested scramble (Owen 1995), any of which can be made on its own.
//!
//! A coordinate is held with its first binary digit in the lowest bit. Sums and products carry only
//! upwards, so they flip each digit by a function of those before it, which is what nested means.

use std::sync::OnceLock;

use rand::Rng;
use sobol::Sobol;
use sobol::params::JoeKuoD6;

use super::random::Sequence;
use super::{REPLICATES, replicate_of};

/// Fills `values` with one coordinate of a stream's points, from the index `first` on.
#[inline(always)]
pub(super) fn fill(axis: usize, sequence: Sequence, first: u64, mut values: &mut [f64]) {
    let Some(directions) = directions(axis) else {
        return sequence.at(first).fill(values, |rng| fraction(rng.next_u64()));
    };
    let mut index = first;
    while !values.is_empty() {
        let (replicate, end) = replicate_of(index);
        // A run ends at a power of two of its replicate's points.
        let points = (index / REPLICATES as u64 + 1).next_power_of_two();
        let length = (end - index).min(values.len() as u64);
        let (run, rest) = values.split_at_mut(length as usize);
        walk(directions, points - (end - index), run);
        scramble(sequence.at(replicate as u64), run);
        (index, values) = (index + length, rest);
    }
}

/// Writes the digits of the points from `first` on, in the order of the Gray code.
///
/// The digits are linear in the index's bits, so a block that starts at a multiple of its length is
/// its first half followed by that half shifted.
#[inline(always)]
fn walk(directions: &[u64; 64], mut first: u64, mut run: &mut [f64]) {
    let point = |index: u64| {
        let (mut code, mut digits) = (index ^ index >> 1, 0);
        while code != 0 {
            digits ^= directions[code.trailing_zeros() as usize];
            code &= code - 1;
        }
        digits
    };
    while !run.is_empty() {
        let length = 1 << first.trailing_zeros().min(run.len().ilog2());
        let (block, rest) = run.split_at_mut(length);
        block[0] = f64::from_bits(point(first));
        for bit in 0..length.ilog2() {
            let ((done, next), shift) = (block.split_at_mut(1 << bit), point(1 << bit));
            for (next, done) in next.iter_mut().zip(done) {
                *next = f64::from_bits(done.to_bits() ^ shift);
            }
        }
        (first, run) = (first + length as u64, rest);
    }
}

/// Scrambles the digits in `run`, and turns them into fractions.
///
/// The last step, a random odd factor and a random shift, makes each point uniform and gives each
/// pair of points the joint distribution that they have under Owen's scramble, and so gives his
/// variance exactly. Alone it would leave the error with very heavy tails (a kurtosis of 600 at
/// 2,048 points). The two quadratic steps make it normal, as intervals from eight replicates assume.
#[inline(always)]
fn scramble(mut keys: Sequence, run: &mut [f64]) {
    for _ in 0..2 {
        let (shift, mask) = (keys.next_u64(), keys.next_u64());
        for value in &mut *run {
            let digits = value.to_bits().wrapping_add(shift);
            *value = f64::from_bits(digits ^ digits.wrapping_mul((digits ^ mask) << 1));
        }
    }
    let (factor, shift) = (keys.next_u64() | 1, keys.next_u64());
    for value in run {
        *value = fraction(value.to_bits().wrapping_mul(factor).wrapping_add(shift).reverse_bits());
    }
}

/// The middle of the one of 2⁵² cells of (0, 1) that the highest bits name.
#[inline(always)]
fn fraction(bits: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | bits >> 12) - (1.0 - f64::EPSILON / 2.0)
}

/// Joe and Kuo's direction numbers (2008). A longer table is unpacked only when it is needed.
fn directions(axis: usize) -> Option<&'static [u64; 64]> {
    type Source = (usize, fn() -> JoeKuoD6);
    const SOURCES: [Source; 3] =
        [(100, JoeKuoD6::minimal), (1000, JoeKuoD6::standard), (21_201, JoeKuoD6::extended)];
    static TABLES: [OnceLock<Vec<[u64; 64]>>; 3] = [const { OnceLock::new() }; 3];
    let (&(axes, load), table) = SOURCES.iter().zip(&TABLES).find(|(source, _)| axis < source.0)?;
    let table = table.get_or_init(|| {
        let numbers = Sobol::<u64>::init_direction_vals::<u32>(axes, 64, &load());
        numbers.iter().map(|row| std::array::from_fn(|bit| row[bit].reverse_bits())).collect()
    });
    Some(&table[axis])
}
