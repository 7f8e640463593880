//! What can go wrong in a solve, and the checks of a solver's settings.

use crate::MAX_NODES;

/// The result of a solver's call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a solver refused its input or gave up.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A number lies outside its domain.
    #[error("{name} must be {expected}, but it is {value}")]
    Parameter {
        /// What the number stands for.
        name: &'static str,
        /// The number.
        value: f64,
        /// Its domain, in words.
        expected: &'static str,
    },
    /// A grid is too small to solve on, or too large.
    #[error("a grid needs from 4 to {MAX_NODES} nodes, but this one has {nodes}")]
    Grid {
        /// The number of nodes asked for.
        nodes: usize,
    },
    /// A state does not fit its system.
    #[error("the state has {found} values, but the system has {expected}")]
    Dimension {
        /// The size of the system.
        expected: usize,
        /// The size of the state.
        found: usize,
    },
    /// An index lies outside its range.
    #[error("{name} is {index}, but must be below {size}")]
    Index {
        /// What the index stands for.
        name: &'static str,
        /// The index, from 0.
        index: usize,
        /// The size of its range.
        size: usize,
    },
    /// A matrix cannot be factored.
    #[error("the matrix is singular: a mass matrix needs a differential equation in every row")]
    Singular,
    /// A sparse matrix or its factors are too large.
    #[error("a sparse matrix or its factors do not fit in memory: use a coarser grid")]
    Memory,
    /// The times to stop at are out of order.
    #[error("the times must be finite and strictly increasing, and there must be at least one")]
    Times,
    /// The solution left the finite numbers, or its step size fell to nothing.
    #[error("the solution diverged at t = {time:.6}: the system is unstable for these inputs")]
    Diverged {
        /// The last time at which the solution was good.
        time: f64,
    },
    /// The linear solver refused the matrix of even the shortest implicit step.
    #[error(
        "at t = {time:.6} the linear solver could not factor the matrix of even the shortest step: \
         check the solver, or use an explicit integrator"
    )]
    Factorisation {
        /// The time reached.
        time: f64,
    },
    /// The step limit was reached before the final time.
    #[error(
        "{steps} steps reached only t = {time:.6}: these inputs make the solution vary too fast; \
         use milder inputs or allow more steps"
    )]
    StepLimit {
        /// The limit.
        steps: usize,
        /// The time reached.
        time: f64,
    },
}

pub(crate) fn require(
    holds: bool,
    name: &'static str,
    value: f64,
    expected: &'static str,
) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Parameter { name, value, expected }) }
}

pub(crate) fn require_finite(name: &'static str, value: f64) -> Result<()> {
    require(value.is_finite(), name, value, "finite")
}

pub(crate) fn require_positive(name: &'static str, value: f64) -> Result<()> {
    require(value.is_finite() && value > 0.0, name, value, "positive and finite")
}

pub(crate) fn require_nodes(nodes: usize) -> Result<()> {
    if (4..=MAX_NODES).contains(&nodes) { Ok(()) } else { Err(Error::Grid { nodes }) }
}

pub(crate) fn require_dimension(expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::Dimension { expected, found }) }
}
