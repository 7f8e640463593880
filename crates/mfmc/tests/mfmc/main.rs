//! Tests of the crate through its public interface.

mod allocation;
mod ensembles;
mod faults;
mod hierarchy;
mod inputs;
mod invariants;
mod points;
mod rare;
mod revision;
mod runner;
mod statistics;
mod stored;
mod surrogate;
mod targets;
