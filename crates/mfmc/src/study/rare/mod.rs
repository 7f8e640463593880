//! Rare events: the `search` for the regions of an `event`, the `mixture` that covers them, and the
//! `shifting` of a study's points there.

mod event;
mod mixture;
mod outcome;
mod search;
mod shifting;

pub(super) use outcome::Shifting;
