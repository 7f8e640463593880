//! What a study shows: in the terminal, as JSON, and as a page.

mod outlook;
mod page;
mod status;
mod summary;
mod tables;

pub use outlook::{Outlook, Work};
pub(crate) use page::page;
pub use status::{ModelStatus, Status};
pub use summary::{ModelSummary, Output, Sobol, Summary};
pub use tables::plan_text;
