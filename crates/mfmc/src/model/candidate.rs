//! Low-fidelity models that a study may build and try.

use super::function::Model;
use crate::error::ModelError;

/// The models that one training gives, such as a reduced model at several ranks.
pub type Trained<'a> = std::result::Result<Vec<Box<dyn Model + 'a>>, ModelError>;

/// An offer of low-fidelity models, which [`Study::train`](crate::Study::train) takes up only if
/// the goal justifies its cost. A poor candidate wastes a little time, and never biases the estimate.
pub struct Candidate<'a>(pub(crate) Offer<'a>);

pub(crate) enum Offer<'a> {
    Ready(Box<dyn Model + 'a>),
    Trainable { samples: usize, runs: f64, train: Train<'a> },
}

type Train<'a> = Box<dyn FnOnce(&[f64]) -> Trained<'a> + 'a>;

/// The cost that is assumed for a model that has not been timed, over that of the full model.
const ASSUMED_COST: f64 = 0.25;

impl<'a> Candidate<'a> {
    /// A model that needs no training, such as the solver on a coarser grid or with longer steps.
    pub fn ready(model: impl Model + 'a) -> Self {
        Self(Offer::Ready(Box::new(model)))
    }

    /// Models that `train` builds from `samples` rows of inputs, which come from a training stream.
    ///
    /// `runs` is roughly what the training costs, in runs of the full model. If it fails, the
    /// study goes on without these models and reports the error.
    pub fn trained(
        samples: usize,
        runs: f64,
        train: impl FnOnce(&[f64]) -> Trained<'a> + 'a,
    ) -> Self {
        Self(Offer::Trainable { samples, runs, train: Box::new(train) })
    }

    /// What it should cost to train the candidate, and to make so many runs of it.
    pub(crate) fn price(&self, full_cost: f64, pilot: usize) -> f64 {
        let (runs, cost) = match &self.0 {
            Offer::Ready(model) => (0.0, model.info().cost),
            Offer::Trainable { runs, .. } => (*runs, None),
        };
        runs * full_cost + pilot as f64 * cost.unwrap_or(ASSUMED_COST * full_cost)
    }
}
