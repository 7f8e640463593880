#![doc = include_str!("../README.md")]

mod allocation;
mod covariance;
mod error;
mod estimator;
mod guard;
mod inputs;
mod linalg;
mod model;
mod models;
mod pilot;
mod planning;
mod results;
mod runner;
mod sampling;
mod source;
mod statistic;
mod study;

pub use allocation::{Goal, Group, LeftOut, Method, MfmcOptimum, Paid, Plan, Planner, Reason};
pub use covariance::Covariance;
pub use error::{Error, ModelError, Result};
pub use inputs::{Distribution, Inputs, Stream};
pub use model::{Batch, Described, Evaluator, Model, ModelInfo, batch};
pub use models::Models;
pub use pilot::Pilot;
pub use results::{
    Estimate, Exceedance, ModelResults, OutputResults, Quantile, Results, SobolIndices,
};
pub use runner::{Request, Runner};
pub use statistic::Statistic;
pub use study::{Progress, Study};
