//! Runs batches on this machine, a few at a time.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use super::{Batch, Draw, Engine, Purpose};
use crate::simulator::{Failure, Outcome, Simulator};
use crate::study::ModelSettings;
use crate::timing::Line;
use crate::{Cancel, Error, Result};

/// The seconds that a batch should take at least.
const SECONDS: f64 = 1.0;

/// A batch is at most this many times as large as any before it.
const GROWTH: u64 = 64;

pub(crate) struct Workers {
    capacity: usize,
    cancel: Cancel,
    /// By the order in which they started.
    running: BTreeMap<u64, Batch>,
    sender: Sender<(u64, Outcome)>,
    receiver: Receiver<(u64, Outcome)>,
}

impl Workers {
    pub(crate) fn new(capacity: usize, cancel: Cancel) -> Self {
        let (sender, receiver) = channel();
        Self { capacity, cancel, running: BTreeMap::new(), sender, receiver }
    }
}

impl Engine for Workers {
    fn room(&self) -> usize {
        self.capacity - self.running.len()
    }

    fn batch_size(&self, timing: Option<Line>, runs: u64, at_most: f64) -> u64 {
        let share = runs.div_ceil(self.capacity as u64);
        timing.map_or(1, |line| {
            line.batch_size(SECONDS, at_most).min(share).min(GROWTH * line.largest)
        })
    }

    fn start(
        &mut self,
        _: &ModelSettings,
        simulator: &Arc<Simulator>,
        batches: Vec<Batch>,
        draw: Draw<'_>,
    ) -> Result<()> {
        for batch in batches {
            let id = self.running.last_key_value().map_or(0, |(id, _)| id + 1);
            let (inputs, pause) = (draw(&batch)?, pause_after(batch.setbacks));
            let (sender, cancel, shared) =
                (self.sender.clone(), self.cancel.clone(), Arc::clone(simulator));
            let is_stored = batch.purpose == Purpose::Sample;
            let work = move || {
                let start = Instant::now();
                while start.elapsed() < pause && !cancel.is_raised() {
                    std::thread::sleep(Duration::from_millis(20));
                }
                let outcome =
                    catch_unwind(AssertUnwindSafe(|| shared.evaluate(&inputs, is_stored, &cancel)))
                        .unwrap_or_else(|_| Failure::Setup("made mfmc panic".into()).into());
                // The last holder tidies the workspaces, and must not be a thread that nobody waits for.
                drop(shared);
                // Nobody listens once the run has stopped.
                let _ = sender.send((id, outcome));
            };
            std::thread::Builder::new()
                .spawn(work)
                .map_err(Error::io("start a worker in", &simulator.folder))?;
            self.running.insert(id, batch);
        }
        Ok(())
    }

    fn open(&self) -> Vec<&Batch> {
        self.running.values().collect()
    }

    fn next_ended(&mut self, patience: Duration) -> Result<Option<(Batch, Outcome)>> {
        let ended = self.receiver.recv_timeout(patience).ok();
        Ok(ended.and_then(|(id, outcome)| Some((self.running.remove(&id)?, outcome))))
    }
}

/// A fault that passes, such as a busy licence server, gets longer to pass after each failure.
fn pause_after(failures: u32) -> Duration {
    const MILLISECONDS: [u64; 6] = [0, 100, 500, 5_000, 20_000, 60_000];
    Duration::from_millis(MILLISECONDS[(failures as usize).min(MILLISECONDS.len() - 1)])
}
