//! Named sequences of random numbers in which any sample can be drawn on its own.

use rand::{Rng, SeedableRng};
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

/// The random numbers of one input in one stream.
///
/// SplitMix64 (Steele, Lea and Flood 2014) hashes a counter, so it jumps to any sample at no cost.
/// Each sample owns a stretch of the sequence, far longer than a rejection sampler needs.
#[derive(Clone, Copy)]
pub(super) struct Sequence(u64);

impl Sequence {
    /// The step of SplitMix64's counter.
    const INCREMENT: u64 = 0x9e37_79b9_7f4a_7c15;
    /// The counter's advance over one sample's stretch.
    const STRETCH: u64 = Self::INCREMENT.wrapping_mul(127);

    pub(super) fn new(seed: u64, stream: Stream, input: usize) -> Self {
        Self(hash(hash(hash(seed) ^ stream.id()) ^ input as u64))
    }

    #[inline]
    pub(super) fn generator(self, sample: u64) -> SplitMix64 {
        SplitMix64::seed_from_u64(self.0.wrapping_add(sample.wrapping_mul(Self::STRETCH)))
    }
}
