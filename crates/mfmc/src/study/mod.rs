//! A study, and its one loop: pilot, train, plan, sample, check, revise, stop.
//!
//! `run` is the loop. A `job` starts with the `opening`. From the `ideal` groups, the
//! `revision` and the `schedule` choose each `round`, whose runs come from the `source`.
//! `training` pauses the loop to build models, `rare`
//! steers it to a far tail, and `steps` offers its parts.

mod hierarchy;
mod ideal;
mod job;
mod opening;
mod rare;
mod results;
mod revision;
mod round;
mod run;
mod schedule;
mod settings;
mod source;
mod steps;
mod training;

pub use hierarchy::Hierarchy;
pub use results::{Failure, Milestone, ModelResults, RareEvents, Results};
pub use settings::{OnFailure, Progress, Study};
pub use training::{Outcome, Seconds, Trial};
