//! A fitted model: its operators, and how they depend on the parameters.

use std::sync::OnceLock;

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use super::engine::Engine;
use super::terms::{Block, Form, Term};
use super::trajectory::column;
use crate::error::{check_finite, check_size};
use crate::spline::Spline;
use crate::{Error, Result, Save};

/// The operators of all blocks, side by side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Operators(#[serde(with = "crate::save::matrix")] pub(super) Mat<f64>);

/// A polynomial reduced model, from [`Inference::fit`](super::Inference::fit).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Model {
    pub(super) form: Form,
    /// One set, or one for each training value of an interpolated parameter.
    pub(super) operators: Vec<Operators>,
    /// The weight of each set as a function of an interpolated parameter.
    pub(super) weights: Option<Spline>,
    pub(super) ranges: Vec<[f64; 2]>,
    /// The time step of a discrete model.
    pub(super) step: Option<f64>,
    /// The largest norm of a training state, or 0 if there was no training.
    pub(super) scale: f64,
    pub(super) lambda: f64,
    #[serde(skip)]
    pub(super) engine: OnceLock<Engine>,
}

impl Model {
    /// The continuous model with known `operators`, such as those of a Galerkin projection.
    /// `ranges` holds the least and the greatest value of each parameter.
    pub fn from_operators(
        operators: &[(Block, MatRef<'_, f64>)],
        ranges: &[[f64; 2]],
    ) -> Result<Self> {
        let rank = operators.first().map_or(0, |(_, operator)| operator.nrows());
        let inputs = operators.iter().find_map(|(block, operator)| match block.term {
            Term::Input => Some(operator.ncols()),
            Term::Bilinear => operator.ncols().checked_div(rank),
            _ => None,
        });
        let blocks = operators.iter().map(|&(block, _)| block).collect();
        let form = Form { blocks, rank, inputs: inputs.unwrap_or(0) };
        form.check(ranges.len())?;
        let mut joined = Mat::zeros(rank, form.features());
        for ((_, columns), (_, operator)) in form.columns().zip(operators) {
            check_size("the number of an operator's rows", operator.nrows(), rank)?;
            check_size("the number of an operator's columns", operator.ncols(), columns.len())?;
            joined.get_mut(.., columns).copy_from(operator);
        }
        let model = Self {
            form,
            operators: vec![Operators(joined)],
            weights: None,
            ranges: ranges.to_vec(),
            step: None,
            scale: 0.0,
            lambda: 0.0,
            engine: OnceLock::new(),
        };
        model.validate()?;
        Ok(model)
    }

    /// The length of a state.
    pub fn rank(&self) -> usize {
        self.form.rank
    }

    /// The λ of the fit, whether it was given or chosen.
    pub fn lambda(&self) -> f64 {
        self.lambda
    }

    /// The least and the greatest training value of each parameter.
    pub fn parameter_ranges(&self) -> &[[f64; 2]] {
        &self.ranges
    }

    /// The operator of `block`. It is `None` if the model has no such block, or is interpolated.
    pub fn operator(&self, block: impl Into<Block>) -> Option<MatRef<'_, f64>> {
        let block = block.into();
        let (_, columns) = self.form.columns().find(|(other, _)| *other == block)?;
        self.weights.is_none().then(|| self.operators[0].0.get(.., columns))
    }

    /// The whole operator of `term` at `parameters`: the sum over its blocks, or zero.
    ///
    /// # Errors
    /// If the parameters are not within the training range.
    pub fn operator_at(&self, term: Term, parameters: &[f64]) -> Result<Mat<f64>> {
        check_size("the number of parameters", parameters.len(), self.ranges.len())?;
        self.check_range(parameters.iter().copied())?;
        Ok(self.assemble(term, parameters))
    }

    pub(super) fn assemble(&self, term: Term, parameters: &[f64]) -> Mat<f64> {
        let weights = match &self.weights {
            Some(spline) => spline.at(parameters[0]).collect(),
            None => vec![1.0],
        };
        let mut sum = Mat::zeros(self.rank(), self.form.width(term));
        for (block, columns) in self.form.columns_of(term) {
            for (operators, weight) in self.operators.iter().zip(&weights) {
                sum +=
                    weight * block.coefficient(parameters) * operators.0.get(.., columns.clone());
            }
        }
        sum
    }

    pub(super) fn check_range(&self, parameters: impl Iterator<Item = f64>) -> Result<()> {
        for (parameter, (value, &[lower, upper])) in parameters.zip(&self.ranges).enumerate() {
            if !(lower..=upper).contains(&value) {
                return Err(Error::Extrapolation { parameter, value, lower, upper });
            }
        }
        Ok(())
    }
}

/// Models are equal if they would be saved alike, whether or not they have predicted yet.
impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        (&self.form, &self.operators, &self.weights)
            == (&other.form, &other.operators, &other.weights)
            && (&self.ranges, self.step) == (&other.ranges, other.step)
            && (self.scale, self.lambda) == (other.scale, other.lambda)
    }
}

impl Save for Model {
    const KIND: &'static str = "operator-inference";

    fn validate(&self) -> Result<()> {
        self.form.check(self.ranges.len())?;
        check_finite("the parameter ranges", column(self.ranges.as_flattened()))?;
        if let Some(range) = self.ranges.iter().find(|[lower, upper]| lower > upper) {
            return Err(Error::invalid("a parameter's range", format!("{range:?}"), "ascending"));
        }
        if let Some(weights) = &self.weights {
            check_size("the number of interpolated parameters", self.ranges.len(), 1)?;
            if !weights.is_consistent() || weights.width() == 0 {
                return Err(Error::Knots);
            }
        }
        let sets = self.weights.as_ref().map_or(1, Spline::width);
        check_size("the number of sets of operators", self.operators.len(), sets)?;
        for Operators(operators) in &self.operators {
            check_size("the number of the operators' rows", operators.nrows(), self.rank())?;
            check_size("the number of features", operators.ncols(), self.form.features())?;
            check_finite("the operators", operators.as_ref())?;
        }
        match self.step {
            Some(step) if step <= 0.0 => Err(Error::invalid("the time step", step, "positive")),
            _ => Ok(()),
        }
    }
}
