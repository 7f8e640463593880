//! The places where batches run: this machine, and Slurm.

mod batch;
mod local;
mod slurm;

use std::sync::Arc;
use std::time::Duration;

use crate::Result;
use crate::simulator::{Outcome, Simulator};
use crate::study::ModelSettings;
use crate::timing::Line;
pub(crate) use batch::{Batch, Part, Purpose};
pub(crate) use local::Workers;
pub(crate) use slurm::Cluster;
pub use slurm::run_task;

/// Gives the inputs of a batch, row by row.
pub(crate) type Draw<'a> = &'a dyn Fn(&Batch) -> Result<Vec<f64>>;

pub(crate) trait Engine {
    /// How many batches may start now.
    fn room(&self) -> usize;

    /// The samples that suit a batch here, of a model that has so many `runs` to do. A batch
    /// should take `at_most` so many seconds.
    fn batch_size(&self, timing: Option<Line>, runs: u64, at_most: f64) -> u64;

    /// Starts batches of one model, for which there is room.
    fn start(
        &mut self,
        model: &ModelSettings,
        simulator: &Arc<Simulator>,
        batches: Vec<Batch>,
        draw: Draw<'_>,
    ) -> Result<()>;

    /// The batches that have been started, here or by an earlier run, and not yet returned.
    fn open(&self) -> Vec<&Batch>;

    /// A batch that has ended. It waits no longer than `patience` for one.
    fn next_ended(&mut self, patience: Duration) -> Result<Option<(Batch, Outcome)>>;

    /// Lets go of the batches that have been returned, which are now safely in the store.
    fn release(&mut self) -> Result<()> {
        Ok(())
    }
}
