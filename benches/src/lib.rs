//! Benchmarks of mfmc, alone and beside its peers.
