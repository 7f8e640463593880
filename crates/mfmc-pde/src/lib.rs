#![doc = include_str!("../README.md")]

mod error;
mod inferred;
mod model;
mod problem;
mod training;

pub use error::{Error, Result};
pub use model::{evaluator, full_evaluator};
pub use problem::Problem;
pub use training::Training;
pub use {mfmc, pde_solvers, rom};
