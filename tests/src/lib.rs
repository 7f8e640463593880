//! Tests across the crates of mfmc.
