//! Low-fidelity models that a hierarchy may build and try.

use crate::error::ModelError;
use crate::model::Model;

/// The models that one training gives, such as a reduced model at several ranks.
pub type Trained<'a> = std::result::Result<Vec<Box<dyn Model + 'a>>, ModelError>;

/// An offer of low-fidelity models, which a [`Hierarchy`](crate::Hierarchy) takes up only if the
/// target justifies its cost. A poor candidate wastes a little time, and never biases the estimate.
pub struct Candidate<'a>(pub(super) Offer<'a>);

pub(super) enum Offer<'a> {
    Ready(Box<dyn Model + 'a>),
    Trainable { samples: usize, runs: f64, train: Train<'a> },
}

type Train<'a> = Box<dyn FnOnce(&[f64]) -> Trained<'a> + 'a>;

/// The cost that is assumed for a model that has not been timed, over that of the full model.
pub(super) const ASSUMED_COST: f64 = 0.25;

impl<'a> Candidate<'a> {
    /// A model that needs no training, such as the solver on a coarser grid or with longer steps.
    pub fn ready(model: impl Model + 'a) -> Self {
        Self(Offer::Ready(Box::new(model)))
    }

    /// Models that `train` builds from `samples` rows of inputs, which come from a training stream.
    ///
    /// `runs` is roughly what the training costs, in runs of the full model. If it fails, the
    /// hierarchy goes on without these models and reports the error.
    pub fn trained(
        samples: usize,
        runs: f64,
        train: impl FnOnce(&[f64]) -> Trained<'a> + 'a,
    ) -> Self {
        Self(Offer::Trainable { samples, runs, train: Box::new(train) })
    }

    /// The model, if it needs no training.
    pub(super) fn model(&self) -> Option<&dyn Model> {
        match &self.0 {
            Offer::Ready(model) => Some(&**model),
            Offer::Trainable { .. } => None,
        }
    }

    /// The seconds that it should take to train the candidate and run it on the pilot.
    pub(super) fn price(&self, full_cost: f64, pilot: usize) -> f64 {
        let (runs, cost) = match &self.0 {
            Offer::Ready(model) => (0.0, model.info().cost),
            Offer::Trainable { runs, .. } => (*runs, None),
        };
        runs * full_cost + pilot as f64 * cost.unwrap_or(ASSUMED_COST * full_cost)
    }
}
