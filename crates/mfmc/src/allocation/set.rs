//! Sets of models, as bits.

use crate::error::{Result, require};

/// The most models that a study may have.
pub(crate) const MAX_MODELS: usize = 32;

/// A set of models.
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
