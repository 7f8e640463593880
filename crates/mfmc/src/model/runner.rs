//! The seam between a study, which decides what to run, and whatever runs it.

use super::function::ModelInfo;
use crate::error::Result;
use crate::ids::Request;
use crate::plan::Plan;

/// A source of model outputs: [`Models`](crate::Models) in this process, or a store, a queue or a
/// cluster outside it.
///
/// A study works in rounds: the pilot, and then a few that each follow a revised plan. The same
/// seed, costs and outputs always lead to the same requests. So a runner that keeps its outputs
/// resumes a study by running it again.
pub trait Runner: Sync {
    /// What is declared about each model. The first is the high-fidelity one.
    fn models(&self) -> Vec<ModelInfo>;

    /// Shows the plan for the whole goal as it stands, before each round but the pilot.
    fn planned(&self, _plan: &Plan) {}

    /// Announces all the runs of a round, before any of them is fetched. A model's requests on one
    /// stream may have gaps between them.
    ///
    /// # Errors
    /// An error stops the study. A runner whose outputs are still pending returns its own, in
    /// [`Error::Runner`](crate::Error::Runner).
    fn prepare(&self, requests: &[Request]) -> Result<()>;

    /// The first sample of a prepared request that the runner gave up because the budget ran out, as
    /// it can where runs fail or are slow. The study then ends with the samples before it. If it
    /// cannot do without that one, it fetches it all the same, and the runner returns an error.
    fn given_up(&self, _request: &Request) -> Option<u64> {
        None
    }

    /// The number of outputs of each run. It is asked for after the first round is prepared.
    fn outputs(&self) -> usize;

    /// Fills `outputs` with a row for each sample of a part of a prepared request.
    ///
    /// `inputs` holds the samples, of which there are at most 1,024. Several threads call this at
    /// once. NaN stands for an input at which the model diverged.
    ///
    /// # Errors
    /// An error stops the study.
    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> Result<()>;

    /// The seconds that one run takes, for a model that declares no cost.
    ///
    /// It is asked for after each round. `draw` makes that many of the pilot's inputs,
    /// for a runner that wants to time further runs.
    ///
    /// # Errors
    /// An error stops the study.
    fn measured_cost(&self, model: usize, draw: &dyn Fn(usize) -> Vec<f64>) -> Result<f64>;
}
