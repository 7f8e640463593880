//! Tests of the crate through its public interface.

mod allocation;
mod discrete;
mod earlier;
mod ensembles;
mod faults;
mod goals;
mod hierarchy;
mod inputs;
mod invariants;
mod kinds;
mod points;
mod rare;
mod revision;
mod runner;
mod statistics;
mod stored;
mod surrogate;
mod targets;
