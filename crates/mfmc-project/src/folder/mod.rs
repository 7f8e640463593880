//! The files that models are made of: what is in the study's folder, and private copies of it.

mod copies;
mod listing;
mod named;
mod tree;
mod watch;

pub(crate) use copies::{Copies, Guard, Workspace};
pub(crate) use listing::{Hasher, Listing};
pub(crate) use named::Named;
pub(crate) use tree::{Rules, Tree};
pub(crate) use watch::Watch;

/// The folders, in the output folder, of the private copies and of the Slurm tasks.
pub(crate) const WORK: &str = "mfmc-work";
pub(crate) const SLURM: &str = "slurm";
