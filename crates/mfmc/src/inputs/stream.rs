//! Named sequences of random numbers in which any sample can be drawn on its own.

use std::convert::Infallible;

use rand::{Rng, SeedableRng, TryRng};
use rand_xoshiro::SplitMix64;
use serde::{Deserialize, Serialize};

use crate::allocation::ModelSet;

/// An endless sequence of independent samples. With a seed and an index it names one input.
///
/// Training, the pilot and each group of models have their own, so none shares a sample with
/// another. A group's stream depends only on its models, and so outlives a change of plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stream(u64);

// An id holds a number or a set of models in its low 32 bits, then a point's tag, then the purpose.
const POINT_SHIFT: u32 = 32;
const PURPOSE_SHIFT: u32 = 60;
const POINT_MASK: u64 = (1 << PURPOSE_SHIFT) - (1 << POINT_SHIFT);
const TRAINING: u64 = 0;
const PILOT: u64 = 1;
const PRODUCTION: u64 = 2;

impl Stream {
    /// The stream of the pilot.
    pub const PILOT: Self = Self(PILOT << PURPOSE_SHIFT);

    /// A stream for training models, which no study draws from. Each `number` gives another.
    pub fn training(number: u32) -> Self {
        Self(TRAINING << PURPOSE_SHIFT | u64::from(number))
    }

    /// The stream with this [`id`](Self::id).
    pub fn from_id(id: u64) -> Self {
        Self(id)
    }

    /// A number below 2⁶³ that names the stream, the same in every run.
    pub fn id(self) -> u64 {
        self.0
    }

    /// Whether this is the pilot's stream, or that of one of its Sobol points.
    pub fn is_pilot(self) -> bool {
        self.at_point(0) == Self::PILOT
    }

    pub(crate) fn production(models: ModelSet) -> Self {
        Self(PRODUCTION << PURPOSE_SHIFT | u64::from(models.bits()))
    }

    /// The group that samples this stream, if any does.
    pub(crate) fn models(self) -> Option<ModelSet> {
        (self.0 >> PURPOSE_SHIFT == PRODUCTION).then(|| ModelSet::from_bits(self.0 as u32))
    }

    /// The stream of another point of the same samples: see [`Points`](super::Points).
    pub(crate) fn at_point(self, tag: u64) -> Self {
        Self(self.0 & !POINT_MASK | tag << POINT_SHIFT)
    }

    pub(crate) fn tag(self) -> u64 {
        (self.0 & POINT_MASK) >> POINT_SHIFT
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
