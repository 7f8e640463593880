//! What a study shows: in the terminal, as JSON, as tables to take away, and as a page.
//!
//! All of it follows from a [`Summary`] and a [`Sample`], which are plain data. Only `stored`,
//! `evaluations`, `outlook` and `status` read a store, and only `files` writes the results.

mod digits;
mod evaluations;
mod fields;
mod files;
mod findings;
mod inputs;
mod outlook;
mod overview;
mod page;
mod prediction;
mod rows;
mod sample;
mod sentences;
mod status;
mod stored;
mod summary;
mod tables;
mod terminal;

pub(crate) use evaluations::FILE_NAME as EVALUATIONS;
pub(crate) use files::Written;
pub use inputs::InputSummary;
pub use outlook::{Outlook, Work};
pub use rows::Row;
pub use sample::{Sample, SampleGroup};
pub use status::{ModelStatus, Status};
pub(crate) use stored::Stored;
pub use summary::{Failure, ModelSummary, Output, Sobol, Summary};
pub use tables::plan_text;
