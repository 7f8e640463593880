//! Operator inference: polynomial reduced models learned from trajectories alone.
//!
//! The model is dq/dt = c + A q + H q² + G q³ + B u + N (u ⊗ q), or the same with the next state on
//! the left. [`Inference`] fits it to [`Trajectory`]s, and the fitted [`Model`] predicts a
//! [`Batch`] of samples at a time.

mod batch;
mod bounded;
mod dissipative;
mod engine;
mod fit;
mod jacobian;
mod model;
mod predict;
mod regression;
mod search;
mod stencil;
mod system;
mod terms;
mod trajectory;
mod validation;

pub use batch::{Batch, InputFunction};
pub use fit::{Inference, Regularisation};
pub use model::Model;
pub use predict::Prediction;
pub use stencil::Stencil;
pub use terms::{Block, Term};
pub use trajectory::Trajectory;
