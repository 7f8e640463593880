//! Reduced models, trained on full solves, as models of a case's inputs.

pub mod burgers;
pub mod nls;
