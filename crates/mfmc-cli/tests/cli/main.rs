//! Tests of the `mfmc` program as users run it. The simulators are Python scripts.

mod allocate;
mod by_hand;
mod failures;
mod folder;
mod resume;
mod studies;
