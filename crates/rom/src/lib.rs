#![doc = include_str!("../README.md")]

mod deim;
mod error;
mod linalg;
mod npy;
pub mod opinf;
mod pod;
mod projection;
mod save;
mod spline;

pub use deim::{Deim, ParameterDeim, Selection};
pub use error::{Error, Result};
pub use linalg::Scalar;
pub use npy::{read_npy, write_npy};
pub use num_complex::Complex64;
pub use pod::{Pod, PodMethod, PodOptions, Rank, StreamingPod};
pub use projection::{
    AtNode, ConservingNls, ConservingSystem, Focusing, Galerkin, PodDeim, PodDeimSystem, Pointwise,
    ProjectedSystem, ReducedSolver, StencilDeim,
};
pub use save::{FORMAT_VERSION, Save};
pub use {faer, pde_solvers};
