//! The samples of one model that have yet to start.

use std::collections::VecDeque;

use super::Batch;

#[derive(Debug, Clone, Default)]
pub(super) struct Queue(VecDeque<Batch>);

impl Queue {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn push(&mut self, batch: Batch) {
        self.0.push_back(batch);
    }

    /// The next batch, of at most `size` samples.
    pub(super) fn take(&mut self, size: u64) -> Option<Batch> {
        let mut batch = self.0.pop_front()?;
        if batch.size() > size {
            let cut = batch.samples.start + size;
            self.0.push_front(Batch { samples: cut..batch.samples.end, ..batch });
            batch.samples.end = cut;
        }
        Some(batch)
    }

    /// Puts a failed batch first, in two halves. If one input is to blame, it ends up alone.
    pub(super) fn retry(&mut self, batch: Batch) {
        if batch.size() == 1 {
            return self.0.push_front(Batch { failures: batch.failures + 1, ..batch });
        }
        let half = batch.size() / 2;
        self.0.push_front(batch);
        if let Some(first) = self.take(half) {
            self.0.push_front(first);
        }
    }
}
