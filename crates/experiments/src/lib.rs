//! The PDE cases of mfmc, and the tables and figures of its paper.
//!
//! This crate joins the others: it hands the solvers of `pde-solvers` and the reduced models of
//! `rom` to `mfmc` as models, and lays out what comes back with `report`.

pub mod audit;
mod case;
mod error;
pub mod estimate;
mod full;
pub mod quadrature;
pub mod reduced;
pub mod reproduce;
pub mod solve;

pub use case::{Case, Equation, Reference};
pub use error::{Error, Result};
pub use full::{Burgers2dModel, BurgersModel, FullModel, NlsModel, Output};
