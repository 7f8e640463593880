//! A study, and its one loop: pilot, train, plan, sample, check, revise, stop.
//!
//! `job` is the loop. It starts with the `opening`, has the `revision` choose each `round`, and gets
//! its runs from the `source`. `training` pauses it to build models, and `steps` offers its parts.

mod hierarchy;
mod job;
mod opening;
mod results;
mod revision;
mod round;
mod settings;
mod source;
mod steps;
mod training;

pub use hierarchy::Hierarchy;
pub use results::{Failure, ModelResults, Results};
pub use settings::{OnFailure, Progress, Study};
pub use training::{Outcome, Seconds, Trial};
