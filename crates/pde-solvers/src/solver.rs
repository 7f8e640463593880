//! What a study needs of any solver.

use crate::{Error, Real, Result};

/// A system with its integrator and workspace, which takes one pack of samples after another.
pub trait Solver {
    /// `f64` for one sample at a time, or [`Lanes`](crate::Lanes) for several.
    type Value: Real;
    /// What a pack sets besides its initial state.
    type Terms;

    /// Advances `state` through `times` with these `terms`, and calls `observe` as
    /// [`Integrator::integrate`](crate::Integrator::integrate) does. A sample that is not valid or
    /// fails ends as NaN, and its lane is returned with the reason.
    ///
    /// # Errors
    /// If the state does not fit the system, or the times do not increase.
    fn advance(
        &mut self,
        terms: Self::Terms,
        state: &mut [Self::Value],
        times: &[f64],
        observe: impl FnMut(usize, &[Self::Value]),
    ) -> Result<Vec<(usize, Error)>>;
}

/// Turns an error that belongs to one sample into its failure and a `state` of NaN, and passes on any
/// other.
pub(crate) fn fail_sample<T>(outcome: Result<T>, state: &mut [f64]) -> Result<Vec<(usize, Error)>> {
    match outcome {
        Err(
            error @ (Error::Parameter { .. } | Error::Diverged { .. } | Error::StepLimit { .. }),
        ) => {
            state.fill(f64::NAN);
            Ok(vec![(0, error)])
        }
        other => other.map(|_| Vec::new()),
    }
}
