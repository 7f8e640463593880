//! Random samples, any of which can be drawn on its own.

use std::convert::Infallible;

use rand::{Rng, RngExt, SeedableRng, TryRng};
use rand_distr::{Beta, Gamma, Open01, StandardNormal};
use rand_xoshiro::SplitMix64;

use crate::ids::Stream;
use crate::inputs::{Distribution, Input, Marginal};

/// Fills `column` with one input's values, from the sample at which `sequence` stands.
///
/// The values are those of version 1, since stored runs hold the outputs for them.
pub(super) fn fill(marginal: &Marginal, sequence: Sequence, column: &mut [f64]) {
    let inverted = |rng: &mut Sequence| marginal.random_quantile(rng.sample(Open01));
    let Input::Continuous(distribution) = marginal.input else {
        return sequence.fill(column, inverted);
    };
    match distribution {
        Distribution::Uniform { lower, upper } => pulp::Arch::new().dispatch(
            #[inline(always)]
            || sequence.fill(column, |rng| lower + (upper - lower) * rng.sample::<f64, _>(Open01)),
        ),
        Distribution::Normal { mean, std_dev } => {
            sequence.fill(column, |rng| mean + std_dev * rng.sample::<f64, _>(StandardNormal));
        }
        Distribution::LogNormal { .. } => {
            sequence.fill(column, |rng| marginal.random_at_score(rng.sample(StandardNormal)));
        }
        Distribution::Beta { alpha, beta, lower, upper } => {
            let unit = Beta::new(alpha, beta).expect("the parameters were checked");
            sequence.fill(column, |rng| lower + (upper - lower) * rng.sample(unit));
        }
        Distribution::Gamma { shape, scale } => {
            let gamma = Gamma::new(shape, scale).expect("the parameters were checked");
            sequence.fill(column, |rng| rng.sample(gamma));
        }
        _ => sequence.fill(column, inverted),
    }
}

pub(super) fn hash(value: u64) -> u64 {
    SplitMix64::seed_from_u64(value).next_u64()
}

/// The step of SplitMix64's counter.
const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;

/// The random numbers of one input in one stream.
///
/// SplitMix64 (Steele, Lea and Flood 2014) hashes a counter, so it jumps to any sample at no cost.
/// Each sample owns a stretch of the sequence, far longer than a rejection sampler needs.
#[derive(Clone, Copy)]
pub(super) struct Sequence(u64);

impl Sequence {
    /// The counter's advance over one sample's stretch.
    const STRETCH: u64 = INCREMENT.wrapping_mul(127);

    pub(super) fn new(seed: u64, stream: Stream, input: usize) -> Self {
        Self(hash(hash(hash(seed) ^ stream.id()) ^ input as u64))
    }

    /// The sequence from the start of a sample's stretch.
    pub(super) fn at(self, sample: u64) -> Self {
        Self(self.0.wrapping_add(sample.wrapping_mul(Self::STRETCH)))
    }

    /// Draws each value from the next stretch.
    #[inline(always)]
    pub(super) fn fill(self, column: &mut [f64], draw: impl Fn(&mut Self) -> f64) {
        for (value, sample) in column.iter_mut().zip(0..) {
            *value = draw(&mut self.at(sample));
        }
    }
}

// The generator of `rand_xoshiro` gives the same numbers, but seeding it takes a call that costs
// more than a draw, and here every draw is seeded.
impl TryRng for Sequence {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0 = self.0.wrapping_add(INCREMENT);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        Ok(bits ^ bits >> 31)
    }

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next_u64() >> 32) as u32)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_samples_stretch_is_a_part_of_one_splitmix_sequence() {
        let mut reference = SplitMix64::seed_from_u64(42);
        for sample in 0..3 {
            let mut stretch = Sequence(42).at(sample);
            (0..127).for_each(|_| assert_eq!(stretch.next_u64(), reference.next_u64()));
        }
    }
}
