//! Models, and the one contract by which a study has them run.

mod candidate;
mod function;
mod local;
mod runner;

pub(crate) use candidate::Offer;
pub use candidate::{Candidate, Trained};
pub use function::{Batch, Described, Evaluator, Model, ModelInfo, batch};
pub use local::Models;
pub use runner::Runner;
