#![doc = include_str!("../README.md")]

// Each layer imports only from those above it.
mod error;
mod linalg;

mod covariance;
mod ids;

mod inputs;

mod points;

mod plan;

mod model;

mod statistics;
mod surrogate;

mod estimate;

mod study;

pub use covariance::Covariance;
pub use error::{Error, ModelError, Result};
pub use estimate::{Pilot, Runs};
pub use ids::{Request, Sampling, Stream};
pub use inputs::{Distribution, Input, Inputs};
pub use model::{
    Batch, Candidate, Described, Evaluator, Model, ModelInfo, Models, Runner, Trained, batch,
};
pub use plan::{Goal, Group, LeftOut, Method, MfmcOptimum, Paid, Plan, Planner, Reason};
pub use statistics::{
    Estimate, Exceedance, Gain, OutputGoal, OutputResults, Quantile, SobolIndices, Statistic,
};
pub use study::{
    Failure, Hierarchy, Milestone, ModelResults, OnFailure, Outcome, Progress, RareEvents, Results,
    Seconds, Study, Trial,
};
pub use surrogate::Surrogate;
