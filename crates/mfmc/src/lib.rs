#![doc = include_str!("../README.md")]

mod allocation;
mod covariance;
mod error;
mod estimator;
mod guard;
mod hierarchy;
mod ids;
mod inputs;
mod linalg;
mod model;
mod models;
mod pilot;
mod planning;
mod points;
mod results;
mod runner;
mod sampling;
mod source;
mod statistic;
mod stopping;
mod study;
mod surrogate;

pub use allocation::{Goal, Group, LeftOut, Method, MfmcOptimum, Paid, Plan, Planner, Reason};
pub use covariance::Covariance;
pub use error::{Error, ModelError, Result};
pub use hierarchy::{Candidate, Hierarchy, Outcome, Seconds, Trained, Trial};
pub use ids::{Sampling, Stream};
pub use inputs::{Distribution, Inputs};
pub use model::{Batch, Described, Evaluator, Model, ModelInfo, batch};
pub use models::Models;
pub use pilot::Pilot;
pub use results::{
    Estimate, Exceedance, ModelResults, OutputResults, Quantile, Results, SobolIndices,
};
pub use runner::{Request, Runner};
pub use statistic::Statistic;
pub use study::{Progress, Study};
pub use surrogate::Surrogate;
