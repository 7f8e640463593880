//! The one estimator behind every method and statistic.
//!
//! The `pilot` fixes each model's `guard`. The `samples` of a study are a `series` for each group,
//! which keeps its first runs and a `tally` of the rest. From the kept runs come the verdict on
//! `outliers`, the `surrogates`, which `earlier` runs may help, and the sizes of `jumps`. The
//! `estimator` then takes a feature's sums, finds its `weights` by `regression`, and gives its mean
//! (`means`) and an `interval`.

mod by_hand;
mod categories;
mod earlier;
mod estimator;
mod guard;
mod interval;
mod judgement;
mod jumps;
mod kinship;
mod means;
mod outliers;
mod parts;
mod pilot;
mod probes;
mod regression;
mod samples;
mod series;
mod sums;
mod surrogates;
mod tally;
mod unseen;
mod weights;

pub use earlier::Runs;
pub(crate) use estimator::{Estimator, Outlook, Standing};
pub(crate) use interval::CONFIDENCE;
pub(crate) use outliers::Suspect;
pub use pilot::Pilot;
pub(crate) use pilot::check_size;
pub(crate) use samples::{Rules, Samples};
pub(crate) use series::Series;
pub(crate) use tally::{Scratch, Tally};
