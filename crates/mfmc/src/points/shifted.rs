//! Scrambled points that are shifted towards a rare event, and their likelihood ratios.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use super::random::{Sequence, hash};
use super::scrambled;
use crate::ids::Stream;
use crate::inputs::{Inputs, Proposal};

impl Inputs {
    /// Keeps a proposal, and gives a stream that draws from it. Another proposal has another name.
    pub(crate) fn shift(&self, seed: u64, proposal: Proposal) -> Stream {
        let numbers =
            proposal.0.iter().flat_map(|it| it.centre.iter().chain([&it.weight, &it.scale]));
        let stream = Stream::shifted(numbers.fold(0, |sum, number| hash(sum ^ number.to_bits())));
        let mut all = self.proposals.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.insert((seed, stream.tag()), Arc::new(proposal));
        stream
    }

    pub(crate) fn proposal(&self, seed: u64, stream: Stream) -> Option<Arc<Proposal>> {
        let all = self.proposals.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(&(seed, stream.tag())).filter(|_| stream.is_shifted()).cloned()
    }

    /// Fills `rows` with the scores of a shifted stream, or with NaN if no study has made it.
    pub(crate) fn fill_shifted(&self, seed: u64, stream: Stream, first: u64, rows: &mut [f64]) {
        let Some(proposal) = self.proposal(seed, stream) else { return rows.fill(f64::NAN) };
        self.fill_scores(seed, stream, first, rows);
        // One further dimension of the sequence picks the component.
        let (axis, mut uniforms) = (self.dimension(), vec![0.0; rows.len() / self.dimension()]);
        scrambled::fill(axis, Sequence::new(seed, stream, axis), first, &mut uniforms);
        rows.chunks_exact_mut(axis).zip(uniforms).for_each(|(row, u)| proposal.place(u, row));
    }

    /// The likelihood ratio of each sample of a shifted stream. Any other stream has none.
    pub(crate) fn likelihood_ratios(
        &self,
        seed: u64,
        stream: Stream,
        indices: Range<u64>,
    ) -> Vec<f64> {
        let Some(proposal) = stream.is_shifted().then(|| self.proposal(seed, stream)).flatten()
        else {
            return Vec::new();
        };
        let mut rows = vec![0.0; (indices.end - indices.start) as usize * self.dimension()];
        self.fill_shifted(seed, stream, indices.start, &mut rows);
        rows.chunks_exact(self.dimension()).map(|row| proposal.likelihood_ratio(row)).collect()
    }
}
