//! What a study finds, and what it took.

use serde::{Deserialize, Serialize};

use crate::estimate::Pilot;
use crate::plan::{Paid, Plan};
use crate::statistics::{Estimate, OutputResults};

/// The work of one model, pilot included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelResults {
    /// The model's name.
    pub name: String,
    /// The number of runs.
    pub evaluations: u64,
    /// The number of runs that diverged, for which the pilot's median stood in.
    pub failures: u64,
    /// The cost of one run. There is none if it is not declared and the model never ran.
    pub cost: Option<f64>,
}

/// How the high-fidelity model failed, in a study that goes on past that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The probability that a run fails.
    pub probability: Estimate,
    /// The inputs of the failed runs, or of 1,000 of them.
    pub inputs: Vec<Vec<f64>>,
}

/// What a study finds, and what it took.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The statistics of each output.
    pub outputs: Vec<OutputResults>,
    /// The work of each model.
    pub models: Vec<ModelResults>,
    /// The plan, with the counts that were run in the end. A pilot that counts is a part of it.
    pub plan: Plan,
    /// The cost of all runs, with the pilot and any training.
    pub cost: f64,
    /// Whether the target error was reached, if the goal has one.
    pub target_met: Option<bool>,
    /// The failures, with [`OnFailure::Continue`](crate::OnFailure::Continue).
    pub failure: Option<Failure>,
    /// The samples drawn. As [`Planner::paid`](crate::Planner::paid) they let a later study with a
    /// further goal build on them.
    pub paid: Paid,
    /// The pilot. It is not serialised.
    #[serde(skip)]
    pub pilot: Pilot,
}
