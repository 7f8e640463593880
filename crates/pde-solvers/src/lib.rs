#![doc = include_str!("../README.md")]

mod burgers;
mod error;
mod integrators;
mod lanes;
mod nls;
mod real;
mod snapshots;
mod system;
mod tridiagonal;

pub use burgers::{Burgers, BurgersParameters, BurgersSolver, BurgersSystem};
pub use error::{Error, Result};
pub use integrators::{
    Composition, Control, Diagonal, DormandPrince, DormandPrince8, ExponentialAdams, Integrator,
    Outcome, Rosenbrock, Splitting,
};
pub use lanes::{LANES, LaneMask, Lanes, simd};
pub use nls::{Nls, NlsSolver, NlsSystem};
pub use num_complex::Complex64;
pub use real::Real;
pub use snapshots::{Snapshots, snapshots};
pub use system::{Split, Stiff, System};
pub use tridiagonal::Tridiagonal;

/// The most nodes that a grid may have.
pub const MAX_NODES: usize = 1 << 20;
