//! The automatic hierarchy: from one model and a target error to an estimate of its mean.

use super::settings::{Progress, Study};
use super::training::Outcome;
use crate::error::Result;
use crate::inputs::Inputs;
use crate::model::{Candidate, Model};
use crate::plan::Goal;

/// A model whose mean is wanted, with the candidates that might make that cheaper.
///
/// It sets up a [`Study`] and calls [`Study::train`], which also serves other statistics and goals.
///
/// Costs are the seconds of one run. They are measured unless a model declares its own, and with all
/// of them declared the seed fixes the results, bit for bit, on any number of threads.
///
/// ```
/// use mfmc::{Distribution, Hierarchy, Inputs, Model};
///
/// let inputs = Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }; 3])?;
/// let model = |z: &[f64]| (z[0] + z[1] * z[2]).sqrt();
/// let outcome = Hierarchy::new(&inputs, model.with_cost(0.01)).run(1e-4)?;
///
/// // Plain Monte Carlo would need five million runs.
/// assert!(outcome.results.outputs[0].mean.std_error <= 1e-4);
/// assert!(outcome.results.models[0].evaluations < 10_000);
/// # Ok::<(), mfmc::Error>(())
/// ```
pub struct Hierarchy<'a, 'm> {
    /// The random inputs.
    pub inputs: &'a Inputs,
    /// The full model.
    pub model: Box<dyn Model + 'm>,
    /// The low-fidelity models on offer, in any order: none by default.
    pub candidates: Vec<Candidate<'m>>,
    /// The seed of all streams: 0 by default.
    pub seed: u64,
    /// Where to report the progress of a round.
    pub progress: Option<Progress<'a>>,
}

impl<'a, 'm> Hierarchy<'a, 'm> {
    /// A hierarchy with no candidate but the surrogates.
    pub fn new(inputs: &'a Inputs, model: impl Model + 'm) -> Self {
        Self { inputs, model: Box::new(model), candidates: Vec::new(), seed: 0, progress: None }
    }

    /// Trains, plans and samples until each output's mean has a standard error of at most `rmse`.
    ///
    /// # Errors
    /// Those of [`Study::run`].
    pub fn run(self, rmse: f64) -> Result<Outcome> {
        let Self { inputs, model, candidates, seed, progress } = self;
        Study { seed, progress, ..Study::new(inputs) }.train(
            &[&*model],
            candidates,
            Goal::Rmse(rmse),
        )
    }
}
