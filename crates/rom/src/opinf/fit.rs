//! The settings of a fit, and its steps from trajectories to a model.

use std::sync::OnceLock;

use faer::Mat;

use super::bounded::Bounds;
use super::model::Operators;
use super::regression::{Regression, Spectrum};
use super::search::Trial;
use super::terms::Form;
use super::validation::{by_parameters, folds, midway};
use super::{Block, Model, Stencil, Term, Trajectory};
use crate::error::check_size;
use crate::spline::Spline;
use crate::{Error, Result, Save};

/// A fit without some of the data is only a rough guide to that with all. So squared errors on the
/// held-out data count as equal within this factor, and the training data decide between them.
const FOLD_SLACK: f64 = 4.0;

/// How the λ of the penalty λ² Σ w² ‖O‖² is set, where the sum runs over the blocks.
#[derive(Clone, Debug, PartialEq)]
pub enum Regularisation {
    /// This λ, which may be 0.
    Fixed(f64),
    /// Of these values, the one whose model is stable and best predicts data that it has not seen.
    Among(Vec<f64>),
    /// The same search, over twelve decades that suit the data. Each w is multiplied by the size
    /// of its block's features, so the model does not depend on units.
    Automatic,
}

/// The form and the settings of a fit (Peherstorfer and Willcox, CMAME 306, 2016).
///
/// The operators O minimise ‖D Oᵀ − Z‖² + λ² Σ w² ‖O‖². Each row of D holds the features of one
/// training state, and that row of Z its derivative or, for a discrete model, the next state.
#[derive(Clone, Debug)]
pub struct Inference {
    blocks: Vec<Block>,
    discrete: bool,
    stencil: Stencil,
    regularisation: Regularisation,
    penalties: Vec<(Term, f64)>,
    horizon: f64,
    interpolated: bool,
    decay: Option<f64>,
}

impl Inference {
    /// A model of dq/dt with these terms, each a [`Term`] or a [`Block`].
    pub fn continuous(terms: impl IntoIterator<Item = impl Into<Block>>) -> Self {
        Self {
            blocks: terms.into_iter().map(Into::into).collect(),
            discrete: false,
            stencil: Stencil::Nearest(4),
            regularisation: Regularisation::Automatic,
            penalties: Vec::new(),
            horizon: 1.0,
            interpolated: false,
            decay: None,
        }
    }

    /// A model of the next state with these terms. The training times must be evenly spaced.
    pub fn discrete(terms: impl IntoIterator<Item = impl Into<Block>>) -> Self {
        Self { discrete: true, ..Self::continuous(terms) }
    }

    /// Sets how a continuous model finds derivatives that are not given. The default is
    /// `Stencil::Nearest(4)`.
    pub fn stencil(self, stencil: Stencil) -> Self {
        Self { stencil, ..self }
    }

    /// Sets how λ is found. The default is [`Regularisation::Automatic`].
    pub fn regularisation(self, regularisation: Regularisation) -> Self {
        Self { regularisation, ..self }
    }

    /// Sets the weight w of the penalty on the blocks of `term`. The default is 1.
    pub fn penalty(mut self, term: Term, weight: f64) -> Self {
        self.penalties.push((term, weight));
        self
    }

    /// Makes the search for λ require stability for this many times the length of each
    /// trajectory, with the inputs held at their last values. The default is 1.
    pub fn horizon(self, horizon: f64) -> Self {
        Self { horizon, ..self }
    }

    /// Fits operators for each value of the one parameter, and joins them entry by entry with a
    /// not-a-knot cubic spline. A bounded model joins them linearly, which keeps it bounded.
    pub fn interpolated(self) -> Self {
        Self { interpolated: true, ..self }
    }

    /// Requires qᵀH q² = 0 and qᵀA q ≤ −`decay` ‖q‖² for all q, over the whole range of the
    /// parameters. Then ‖q‖ grows no faster than ‖c + B u‖ drives it, and with a positive `decay`
    /// it stays below the larger of its initial value and max ‖c + B u‖ / `decay`.
    pub fn bounded(self, decay: f64) -> Self {
        Self { decay: Some(decay), ..self }
    }

    /// The number of parameters that the terms are multiplied by: one more than the highest index.
    pub fn parameters(&self) -> usize {
        self.blocks
            .iter()
            .filter_map(|block| Some(block.parameter?.saturating_add(1)))
            .max()
            .unwrap_or(0)
    }

    /// Whether a term holds the inputs u.
    pub fn has_inputs(&self) -> bool {
        self.blocks.iter().any(|block| matches!(block.term, Term::Input | Term::Bilinear))
    }

    /// Fits one model to all `trajectories`. A search judges each λ by holding some of them out.
    ///
    /// # Errors
    /// If the data or the settings do not fit together, or no λ of a search gives a stable model.
    pub fn fit(&self, trajectories: &[Trajectory<'_>]) -> Result<Model> {
        self.fit_validated(trajectories, &[])
    }

    /// Like [`Inference::fit`], but a search takes the λ whose model best predicts the `validation`
    /// trajectories, if there are any. They are not fitted, and a λ that is unstable on them is out.
    pub fn fit_validated(
        &self,
        trajectories: &[Trajectory<'_>],
        validation: &[Trajectory<'_>],
    ) -> Result<Model> {
        self.check()?;
        let blank = self.blank_model(trajectories)?;
        validation.iter().try_for_each(|trajectory| trajectory.check(&trajectories[0]))?;
        let bounds =
            self.decay.map(|decay| Bounds::new(&blank.form, &blank.ranges, decay)).transpose()?;
        let family = |data: &[Trajectory<'_>]| self.family(&blank, bounds.as_ref(), data);
        let whole = family(trajectories)?;
        let candidates = match &self.regularisation {
            Regularisation::Fixed(lambda) => return whole.model(*lambda),
            Regularisation::Among(candidates) => candidates.clone(),
            Regularisation::Automatic => {
                let largest = whole.spectra.iter().map(Spectrum::largest).fold(0.0, f64::max);
                (0..=24).map(|k| largest * 10_f64.powf(-0.5 * f64::from(k))).collect()
            }
        };

        let trial = |data: &[Trajectory<'_>]| Trial::new(data, self.horizon, blank.step);
        let (training, solve) = (trial(trajectories)?, |lambda| whole.model(lambda));
        if !validation.is_empty() {
            let validation = trial(validation)?;
            let unseen = |_, model: &Model| Ok(vec![validation.misfit(model)?]);
            return training.best(&candidates, solve, unseen, (1.0, 0));
        }
        // A fold may leave too little to fit or to predict, and then says nothing.
        let folds: Vec<_> = (folds(trajectories, self.interpolated).iter())
            .filter_map(|fold| family(&fold.seen).ok().zip(trial(&fold.unseen).ok()))
            .collect();
        let between = midway(trajectories).filter(|_| self.interpolated && folds.is_empty());
        let between = between.map(|data| trial(&[data.trajectory()])).transpose()?;
        let unseen = |lambda: f64, model: &Model| {
            let misfit = |(family, trial): &(Family, Trial)| {
                family.model(lambda).map_or(Ok(f64::INFINITY), |model| trial.misfit(&model))
            };
            folds
                .iter()
                .map(misfit)
                .chain(between.iter().map(|trial| trial.misfit(model)))
                .collect()
        };
        training.best(&candidates, solve, unseen, (FOLD_SLACK, usize::MAX))
    }

    /// Decomposes the regressions on `trajectories`.
    fn family<'a>(
        &self,
        blank: &Model,
        bounds: Option<&'a Bounds>,
        trajectories: &[Trajectory<'_>],
    ) -> Result<Family<'a>> {
        let (mut blank, mut groups) = (blank.clone(), vec![trajectories.to_vec()]);
        if self.interpolated {
            check_size("the number of interpolated parameters", blank.ranges.len(), 1)?;
            groups = by_parameters(trajectories);
            let knots: Vec<f64> = groups.iter().map(|group| group[0].parameters[0]).collect();
            let join = if bounds.is_some() { Spline::linear } else { Spline::fit };
            blank.weights = Some(join(&knots, Mat::identity(knots.len(), knots.len()).as_ref())?);
        }
        let spectra = groups.iter().map(|group| self.decompose(&blank, group));
        Ok(Family { spectra: spectra.collect::<Result<_>>()?, blank, bounds })
    }

    fn check(&self) -> Result<()> {
        let lambdas = match &self.regularisation {
            Regularisation::Fixed(lambda) => std::slice::from_ref(lambda),
            Regularisation::Among(candidates) => candidates,
            Regularisation::Automatic => &[0.0][..],
        };
        if lambdas.is_empty() {
            return Err(Error::invalid("the number of values of λ", 0, "at least 1"));
        }
        if let Some(lambda) = lambdas.iter().find(|lambda| !(0.0..f64::INFINITY).contains(*lambda))
        {
            return Err(Error::invalid("λ", lambda, "finite and at least 0"));
        }
        if let Some((_, weight)) = self.penalties.iter().find(|(_, w)| !(1e-10..=1e10).contains(w))
        {
            return Err(Error::invalid("the weight of a penalty", weight, "from 1e-10 to 1e10"));
        }
        if !(1.0..=1e6).contains(&self.horizon) {
            return Err(Error::invalid("the horizon", self.horizon, "from 1 to 1e6"));
        }
        if self.decay.is_some() && self.discrete {
            return Err(Error::invalid("a bounded model", "discrete", "continuous"));
        }
        Ok(())
    }

    /// Checks the data, and returns all of the model but its operators.
    fn blank_model(&self, trajectories: &[Trajectory<'_>]) -> Result<Model> {
        let none = || Error::invalid("the number of trajectories", 0, "at least 1");
        let first = trajectories.first().ok_or_else(none)?;
        trajectories.iter().try_for_each(|trajectory| trajectory.check(first))?;
        let form = Form {
            blocks: self.blocks.clone(),
            rank: first.states.nrows(),
            inputs: first.inputs.nrows(),
        };
        form.check(first.parameters.len())?;

        let range = |index: usize| {
            let values = || trajectories.iter().map(|trajectory| trajectory.parameters[index]);
            [values().fold(f64::INFINITY, f64::min), values().fold(f64::NEG_INFINITY, f64::max)]
        };
        let states = trajectories.iter().flat_map(|trajectory| trajectory.states.col_iter());
        let scale = states.map(|state| state.norm_l2()).fold(0.0, f64::max);
        if scale == 0.0 {
            return Err(Error::NoData);
        }
        Ok(Model {
            form,
            operators: Vec::new(),
            weights: None,
            ranges: (0..first.parameters.len()).map(range).collect(),
            step: self.discrete.then(|| first.mean_step()).transpose()?,
            scale,
            lambda: 0.0,
            engine: OnceLock::new(),
        })
    }

    /// Sets up the regression on `trajectories`, and decomposes it.
    fn decompose(&self, blank: &Model, trajectories: &[Trajectory<'_>]) -> Result<Spectrum> {
        let mut regression =
            Regression::new(&blank.form, trajectories.iter().map(|t| t.times.len()).sum());
        for trajectory in trajectories {
            regression.observe(&match blank.step {
                Some(step) => trajectory.with_successors(step)?,
                None => trajectory.with_slopes(self.stencil)?,
            });
        }
        let sizes = regression.block_sizes();
        let weights = self.blocks.iter().map(|block| {
            let given = self.penalties.iter().rfind(|(term, _)| *term == block.term);
            given.map_or(1.0, |&(_, weight)| weight)
        });
        let scales: Vec<f64> = match self.regularisation {
            // Without a penalty the weights are free, and these keep small features from being lost.
            Regularisation::Fixed(0.0) => sizes,
            Regularisation::Fixed(_) | Regularisation::Among(_) => weights.collect(),
            Regularisation::Automatic => weights.zip(sizes).map(|(w, size)| w * size).collect(),
        };
        regression.decompose(&scales, self.decay.is_some())
    }
}

/// The regularisation path: the models that one set of trajectories gives, for any λ.
struct Family<'a> {
    /// All of a model but its operators.
    blank: Model,
    bounds: Option<&'a Bounds>,
    /// One regression, or one for each value of an interpolated parameter.
    spectra: Vec<Spectrum>,
}

impl Family<'_> {
    fn model(&self, lambda: f64) -> Result<Model> {
        let solve = |spectrum: &Spectrum| match self.bounds {
            Some(bounds) => bounds.solve(spectrum, lambda).map(Operators),
            None => Ok(Operators(spectrum.solve(lambda))),
        };
        let operators = self.spectra.iter().map(solve).collect::<Result<_>>()?;
        let model = Model { operators, lambda, ..self.blank.clone() };
        model.validate().map(|()| model)
    }
}
