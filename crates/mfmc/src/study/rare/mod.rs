//! Rare events: the `search` for the regions of an `event`, and the `mixture` that samples them.

mod event;
mod mixture;
mod search;

pub(super) use event::{Event, candidates};
pub(super) use search::Search;
