#![doc = include_str!("../README.md")]

mod assembled;
mod burgers;
mod burgers2d;
mod dense_lu;
mod error;
mod integrators;
mod lanes;
mod nls;
mod real;
mod snapshots;
mod solver;
mod system;
mod tridiagonal;

pub use assembled::{Assembled, Discretisation, LinearSolver, PeriodicSquare, SparseLu, Terms};
pub use burgers::{Burgers, BurgersParameters, BurgersSolver, BurgersSystem};
pub use burgers2d::{Burgers2d, Burgers2dSolver, Burgers2dSystem, Burgers2dTerms};
pub use dense_lu::DenseLu;
pub use error::{Error, Result};
pub use faer;
pub use integrators::{
    Composition, Control, Diagonal, DormandPrince, DormandPrince8, ExponentialAdams, Integrator,
    Outcome, Parabolic, Rosenbrock, Splitting, Stabilised,
};
pub use lanes::{LANES, LaneMask, Lanes, simd};
pub use nls::{Nls, NlsSolver, NlsSystem};
pub use num_complex::Complex64;
pub use real::Real;
pub use snapshots::{Snapshots, snapshots};
pub use solver::Solver;
pub use system::{Split, Stiff, System, difference_step};
pub use tridiagonal::Tridiagonal;

/// The most nodes that a grid may have.
pub const MAX_NODES: usize = 1 << 20;
