//! Reduced models, trained on full solves, as models of a case's inputs.

mod across;
pub mod burgers;
pub mod nls;

pub use across::InputDeim;
