//! What a study shows: in the terminal, as JSON, and as a page.

mod outlook;
mod page;
mod summary;
mod tables;

pub(crate) use outlook::Outlook;
pub(crate) use page::page;
pub(crate) use summary::Summary;
pub(crate) use tables::plan_text;
