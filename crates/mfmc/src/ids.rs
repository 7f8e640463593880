//! The names of sets of models and of streams of samples. Stored runs are keyed on them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Result, require};

/// The most models that a study may have.
pub(crate) const MAX_MODELS: usize = 32;

/// A set of models, as bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct ModelSet(u32);

impl ModelSet {
    pub(crate) const HIGH_FIDELITY: Self = Self(1);

    pub(crate) fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    pub(crate) fn of(models: &[usize]) -> Self {
        models.iter().copied().collect()
    }

    /// The set of these models, if each is one of the `count` that there are.
    pub(crate) fn checked(models: &[usize], count: usize) -> Result<Self> {
        for &model in models {
            require!(model < count, "there is no model {model}: the {count} models count from 0");
        }
        Ok(Self::of(models))
    }

    pub(crate) fn bits(self) -> u32 {
        self.0
    }

    pub(crate) fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub(crate) fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub(crate) fn contains(self, model: usize) -> bool {
        self.0 >> model & 1 == 1
    }

    /// The set with the model taken out if it was in, and put in if it was not.
    pub(crate) fn toggled(self, model: usize) -> Self {
        Self(self.0 ^ 1 << model)
    }

    pub(crate) fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub(crate) fn union(sets: &[Self]) -> Self {
        Self(sets.iter().fold(0, |bits, set| bits | set.0))
    }

    /// The models, in ascending order.
    pub(crate) fn iter(self) -> impl Iterator<Item = usize> {
        let end = (u32::BITS - self.0.leading_zeros()) as usize;
        (0..end).filter(move |&model| self.contains(model))
    }

    /// Every subset but the empty one.
    pub(crate) fn subsets(self) -> impl Iterator<Item = Self> {
        let next = move |subset: &Self| Some(Self(subset.0.wrapping_sub(1) & self.0));
        std::iter::successors(Some(self), next).take_while(|subset| !subset.is_empty())
    }
}

impl FromIterator<usize> for ModelSet {
    fn from_iter<I: IntoIterator<Item = usize>>(models: I) -> Self {
        Self(models.into_iter().fold(0, |bits, model| bits | 1 << model))
    }
}

/// How a study places its samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    /// Eight independent scrambles of Sobol' points, which cover the inputs more evenly than chance.
    #[default]
    Sobol,
    /// Independent random samples.
    Random,
}

/// An endless sequence of samples. With a seed and an index it names one input.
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
const SCRAMBLED_PILOT: u64 = 3;
const SCRAMBLED_PRODUCTION: u64 = 4;
/// In these the tag names a proposal, as a sample has one point.
const SHIFTED: u64 = 5;

impl Stream {
    /// The random stream of the pilot.
    pub const PILOT: Self = Self(PILOT << PURPOSE_SHIFT);

    /// A stream for training models, which no study draws from. Each `number` gives another.
    pub const fn training(number: u32) -> Self {
        Self(TRAINING << PURPOSE_SHIFT | number as u64)
    }

    /// The stream with this [`id`](Self::id).
    pub fn from_id(id: u64) -> Self {
        Self(id)
    }

    /// A number below 2⁶³ that names the stream, the same in every run.
    pub fn id(self) -> u64 {
        self.0
    }

    /// The stream for the same purpose under this sampling. A training stream is always random.
    #[must_use]
    pub fn with(self, sampling: Sampling) -> Self {
        let purpose = match (self.purpose(), sampling) {
            (PILOT, Sampling::Sobol) => SCRAMBLED_PILOT,
            (PRODUCTION, Sampling::Sobol) => SCRAMBLED_PRODUCTION,
            (SCRAMBLED_PILOT, Sampling::Random) => PILOT,
            (SCRAMBLED_PRODUCTION, Sampling::Random) => PRODUCTION,
            _ => return self,
        };
        Self(purpose << PURPOSE_SHIFT | self.0 & ((1 << PURPOSE_SHIFT) - 1))
    }

    /// How the stream's samples are placed.
    pub fn sampling(self) -> Sampling {
        match self.purpose() {
            SCRAMBLED_PILOT | SCRAMBLED_PRODUCTION | SHIFTED => Sampling::Sobol,
            _ => Sampling::Random,
        }
    }

    /// Whether this is a pilot's stream, or that of another point of its samples.
    pub fn is_pilot(self) -> bool {
        self.with(Sampling::Random).at_point(0) == Self::PILOT
    }

    /// Whether its points are shifted towards a rare event. A model that fails at one should give NaN,
    /// and the study then goes on without such points.
    pub fn is_shifted(self) -> bool {
        self.purpose() == SHIFTED
    }

    /// Whether a model runs on all its unshifted samples, from the first on. The high-fidelity model
    /// also runs on some of a cheap group's, which are picked for their far-out values.
    pub fn is_sampled_by(self, model: usize) -> bool {
        self.is_pilot() || self.models().is_some_and(|models| models.contains(model))
    }

    /// Whether it holds a point that Sobol indices add to each sample of another stream.
    pub fn is_further_point(self) -> bool {
        self.at_point(0) != self
    }

    /// A stream of the proposal with this hash. Its tag is none of Saltelli's A and B.
    pub(crate) fn shifted(hash: u64) -> Self {
        Self(SHIFTED << PURPOSE_SHIFT | (hash | 2 << POINT_SHIFT) & POINT_MASK)
    }

    /// The stream of a group of models that is sampled as this one is.
    pub(crate) fn of_group(self, models: ModelSet) -> Self {
        match self.is_shifted() {
            true => Self(self.0 >> POINT_SHIFT << POINT_SHIFT | u64::from(models.bits())),
            false => Self::production(models).with(self.sampling()),
        }
    }

    pub(crate) fn production(models: ModelSet) -> Self {
        Self(PRODUCTION << PURPOSE_SHIFT | u64::from(models.bits()))
    }

    /// The group that samples this stream, if any does.
    pub(crate) fn models(self) -> Option<ModelSet> {
        matches!(self.purpose(), PRODUCTION | SCRAMBLED_PRODUCTION)
            .then(|| ModelSet::from_bits(self.0 as u32))
    }

    /// The stream of another point of the same samples, in Saltelli's design.
    pub(crate) fn at_point(self, tag: u64) -> Self {
        if self.is_shifted() { self } else { Self(self.0 & !POINT_MASK | tag << POINT_SHIFT) }
    }

    pub(crate) fn tag(self) -> u64 {
        (self.0 & POINT_MASK) >> POINT_SHIFT
    }

    fn purpose(self) -> u64 {
        self.0 >> PURPOSE_SHIFT
    }
}

/// Runs of one model on consecutive samples of a stream.
///
/// [`Study::draw`](crate::Study::draw) gives their inputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Request {
    /// The model's index.
    pub model: usize,
    /// The stream of the inputs.
    pub stream: Stream,
    /// The samples' indices in the stream.
    pub indices: Range<u64>,
}
