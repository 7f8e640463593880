//! The samples of one model that have yet to start, and what its failures have shown.

use std::collections::VecDeque;

use crate::engine::Batch;

/// A failure within a batch costs a run more than one alone. Where over one input in so many
/// fails, samples go one at a time.
const SHORTEST_LUCK: u64 = 10;

#[derive(Default)]
pub(super) struct Queue {
    batches: VecDeque<Batch>,
    /// Samples that failed alone, with the problem. They wait until the model gives outputs again,
    /// which shows that the fault was not one that would have failed any sample.
    pub(super) suspects: Vec<(Batch, String)>,
    /// Whether a stored sample is running, to see if the model works at all.
    pub(super) is_probed: bool,
    /// The runs that the round lacked at first.
    pub(super) total: u64,
    pub(super) done: u64,
    pub(super) failed_calls: u64,
    pub(super) failed_inputs: u64,
}

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }

    pub(super) fn waiting(&self) -> impl Iterator<Item = &Batch> {
        self.batches.iter()
    }

    /// Puts a batch first in line.
    pub(super) fn push(&mut self, batch: Batch) {
        if !batch.parts.is_empty() {
            self.batches.push_front(batch);
        }
    }

    /// The next batch, of at most `size` samples.
    pub(super) fn take(&mut self, size: u64) -> Option<Batch> {
        // A failure can waste a whole batch, so a batch is no longer than the usual run of luck.
        let per = |failures| (self.done + SHORTEST_LUCK).checked_div(failures).unwrap_or(u64::MAX);
        let luck =
            if per(self.failed_inputs) < SHORTEST_LUCK { 1 } else { per(self.failed_calls).max(2) };
        let [first, rest] = self.batches.pop_front()?.split(size.min(luck));
        self.push(rest);
        Some(first)
    }

    /// Queues the rest of a failed batch in parts, so that an input to blame ends up alone. If the
    /// model `got_there`, that is likely the first.
    pub(super) fn divide(&mut self, batch: &Batch, got_there: bool) {
        let size = batch.size();
        let cuts = match size {
            _ if got_there => 1..2,
            ..=SHORTEST_LUCK => 1..size,
            _ => size / 2..size / 2 + 1,
        };
        let mut first = batch.clone();
        for cut in cuts.rev() {
            let [start, rest] = first.split(cut);
            self.push(rest);
            first = start;
        }
        self.push(first);
    }
}
