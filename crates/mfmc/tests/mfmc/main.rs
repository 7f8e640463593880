//! Tests of the crate through its public interface.

mod allocation;
mod ensembles;
mod statistics;
