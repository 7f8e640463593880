//! The samples of one model that have yet to start.

use std::collections::VecDeque;

use super::batch::Batch;

pub(super) struct Queue(VecDeque<Batch>);

impl Queue {
    pub(super) fn new(samples: Batch) -> Self {
        let mut queue = Self(VecDeque::new());
        queue.push(samples);
        queue
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Puts a batch first in line.
    pub(super) fn push(&mut self, batch: Batch) {
        if !batch.parts.is_empty() {
            self.0.push_front(batch);
        }
    }

    /// The next batch, of at most `size` samples.
    pub(super) fn take(&mut self, size: u64) -> Option<Batch> {
        let [first, rest] = self.0.pop_front()?.split(size);
        self.push(rest);
        Some(first)
    }

    /// Queues a failed batch in two halves. If one input is to blame, it ends up alone.
    pub(super) fn retry(&mut self, mut batch: Batch) {
        if batch.size() == 1 {
            batch.failures += 1;
        }
        let [first, second] = batch.split(batch.size() / 2);
        self.push(second);
        self.push(first);
    }
}
