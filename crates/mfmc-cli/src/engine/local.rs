//! Runs batches on this machine, a few at a time.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use super::Batch;
use crate::simulator::{Failure, Outcome, Simulator};

pub(super) struct Workers {
    capacity: usize,
    running: usize,
    sender: Sender<(Batch, Outcome)>,
    receiver: Receiver<(Batch, Outcome)>,
}

impl Workers {
    pub(super) fn new(capacity: usize) -> Self {
        let (sender, receiver) = channel();
        Self { capacity, running: 0, sender, receiver }
    }

    pub(super) fn capacity(&self) -> usize {
        self.capacity
    }

    pub(super) fn has_room(&self) -> bool {
        self.running < self.capacity
    }

    pub(super) fn is_idle(&self) -> bool {
        self.running == 0
    }

    pub(super) fn start(
        &mut self,
        simulator: Arc<Simulator>,
        batch: Batch,
        inputs: Vec<f64>,
    ) -> io::Result<()> {
        let sender = self.sender.clone();
        std::thread::Builder::new().spawn(move || {
            std::thread::sleep(pause_after(batch.failures));
            let outcome = catch_unwind(AssertUnwindSafe(|| simulator.evaluate(&inputs)))
                .unwrap_or_else(|_| Failure::Setup("made mfmc panic".into()).into());
            // Nobody listens once the run has stopped.
            let _ = sender.send((batch, outcome));
        })?;
        self.running += 1;
        Ok(())
    }

    /// The next batch to end within this time.
    pub(super) fn wait(&mut self, limit: Duration) -> Option<(Batch, Outcome)> {
        let ended = self.receiver.recv_timeout(limit).ok()?;
        self.running -= 1;
        Some(ended)
    }
}

/// A fault that passes, such as a busy licence server, gets longer to pass after each failure.
fn pause_after(failures: u32) -> Duration {
    const MILLISECONDS: [u64; 6] = [0, 100, 500, 5_000, 20_000, 60_000];
    Duration::from_millis(MILLISECONDS[(failures as usize).min(MILLISECONDS.len() - 1)])
}
