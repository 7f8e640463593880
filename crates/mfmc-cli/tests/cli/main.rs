//! Tests of the `mfmc` program as users run it. The simulators are Python scripts.

#![cfg(unix)]

mod allocate;
mod by_hand;
mod changes;
mod damage;
mod decks;
mod earlier;
mod failures;
mod folder;
mod inputs;
mod rare;
mod results;
mod resume;
mod slurm;
mod spending;
mod studies;
mod umbridge;
mod version_1;
