//! Sets of sample indices.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The end of each range by its start. No two touch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ranges(BTreeMap<u64, u64>);

impl Ranges {
    pub(crate) fn insert(&mut self, Range { mut start, mut end }: Range<u64>) {
        if start >= end {
            return;
        }
        while let Some((&first, &last)) =
            self.0.range(..=end).next_back().filter(|&(_, &last)| last >= start)
        {
            self.0.remove(&first);
            (start, end) = (start.min(first), end.max(last));
        }
        self.0.insert(start, end);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        self.0.iter().map(|(&start, &end)| start..end)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn count(&self) -> u64 {
        self.iter().map(|range| range.end - range.start).sum()
    }

    /// One more than the largest index.
    pub(crate) fn end(&self) -> u64 {
        self.0.last_key_value().map_or(0, |(_, &end)| end)
    }

    pub(crate) fn contains(&self, index: u64) -> bool {
        self.0.range(..=index).next_back().is_some_and(|(_, &end)| index < end)
    }

    /// The parts of a range that are in the set.
    pub(crate) fn within(&self, whole: Range<u64>) -> impl Iterator<Item = Range<u64>> + '_ {
        let first = self.0.range(..=whole.start).next_back().map_or(whole.start, |(&at, _)| at);
        let near = self.0.range(first..whole.end.max(first));
        near.map(move |(&start, &end)| start.max(whole.start)..end.min(whole.end))
            .filter(|part| !part.is_empty())
    }

    /// The parts of a range that are not.
    pub(crate) fn gaps(&self, whole: Range<u64>) -> Vec<Range<u64>> {
        let (mut gaps, mut next) = (Vec::new(), whole.start);
        for part in self.within(whole.clone()).chain(std::iter::once(whole.end..whole.end)) {
            gaps.extend(Some(next..part.start).filter(|gap| !gap.is_empty()));
            next = part.end;
        }
        gaps
    }

    pub(crate) fn without(&self, other: &Self) -> Self {
        self.iter().flat_map(|range| other.gaps(range)).collect()
    }
}

impl FromIterator<Range<u64>> for Ranges {
    fn from_iter<T: IntoIterator<Item = Range<u64>>>(ranges: T) -> Self {
        let mut set = Self::default();
        ranges.into_iter().for_each(|range| set.insert(range));
        set
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::config())]

        #[test]
        fn ranges_are_a_set(ends in prop::collection::vec((0..40_u64, 0..40_u64), 1..6)) {
            let ranges = Vec::from_iter(ends.iter().map(|&(start, end)| start..end));
            let set = Ranges::from_iter(ranges[1..].iter().cloned());
            let holds = |index: &u64| ranges[1..].iter().any(|range| range.contains(index));
            let (inside, outside): (Vec<_>, Vec<_>) = ranges[0].clone().partition(holds);
            prop_assert_eq!(Vec::from_iter(set.within(ranges[0].clone()).flatten()), inside);
            prop_assert_eq!(Vec::from_iter(set.gaps(ranges[0].clone()).into_iter().flatten()), outside);
            prop_assert_eq!(set.count(), (0..40).filter(holds).count() as u64);
        }
    }
}
