#![doc = include_str!("../README.md")]
//!
//! The statistics are all in `mfmc`. A run passes through the modules in this order:
//!
//! | Module | Job |
//! |---|---|
//! | `study`, `form` | Read the study file, and write inputs as users see them |
//! | `store`, `keys` | Keep every run, and notice damage |
//! | `folder`, `versions`, `repeat` | Decide which stored runs still hold |
//! | `earlier` | Reads the runs that the user had already |
//! | `replay`, `account` | Run the study against the store, within the budget |
//! | `passing` | Makes the runs that a study without an output folder does not keep |
//! | `schedule` | Cuts the missing runs into batches, and deals with failures |
//! | `engine`, `simulator` | Evaluate a batch, here or on Slurm |
//! | `output` | Tables, `results.json`, the CSV files and the report |

mod account;
mod by_hand;
mod earlier;
mod engine;
mod error;
mod folder;
mod form;
mod keys;
mod options;
mod output;
mod passing;
mod project;
mod ranges;
mod repeat;
mod replay;
mod schedule;
mod session;
mod simulator;
mod store;
mod study;
#[cfg(test)]
mod testing;
mod timing;
mod transform;
mod versions;

pub use account::Spending;
pub use by_hand::Imported;
pub use engine::run_task;
pub use error::{Change, Error, Result};
pub use form::Shown;
pub use options::{Cancel, Event, Options};
pub use output::{
    Failure, InputSummary, ModelStatus, ModelSummary, Outlook, Output, Row, Sample, SampleGroup,
    Sobol, Status, Summary, Work, plan_text,
};
pub use project::{Findings, Project};
pub use simulator::{Function, Returned};
pub use study::Study;
pub use transform::Transform;
