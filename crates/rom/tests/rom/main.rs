//! Tests of the crate through its public interface.

mod common;
mod deim;
mod files;
mod opinf;
mod pod;
mod projection;
mod reference;
mod stencils;
mod stored;
