//! Training data: one solution of the full model, in reduced coordinates.

use faer::{Mat, MatRef};

use super::Stencil;
use crate::error::{check_finite, check_size};
use crate::{Error, Result};

/// Times count as evenly spaced if their steps differ by less than this fraction.
pub(super) const EVEN_SPACING: f64 = 1e-6;

/// The states of one solution, with all that drove it. Matrices have one column for each time.
#[derive(Clone, Copy, Debug)]
pub struct Trajectory<'a> {
    pub(super) times: &'a [f64],
    pub(super) states: MatRef<'a, f64>,
    pub(super) inputs: MatRef<'a, f64>,
    pub(super) parameters: &'a [f64],
    derivatives: Option<MatRef<'a, f64>>,
}

/// The columns of a trajectory that enter the regression, with the value to fit at each.
pub(super) struct Observations<'a> {
    pub(super) states: MatRef<'a, f64>,
    pub(super) inputs: MatRef<'a, f64>,
    pub(super) parameters: &'a [f64],
    pub(super) targets: Mat<f64>,
}

impl<'a> Trajectory<'a> {
    /// Reduced `states` at strictly increasing `times`, which need not be evenly spaced.
    pub fn new(times: &'a [f64], states: MatRef<'a, f64>) -> Self {
        Self { times, states, inputs: states.subrows(0, 0), parameters: &[], derivatives: None }
    }

    /// Adds the inputs u at the same times.
    pub fn with_inputs(self, inputs: MatRef<'a, f64>) -> Self {
        Self { inputs, ..self }
    }

    /// Adds the parameters μ of this solution.
    pub fn with_parameters(self, parameters: &'a [f64]) -> Self {
        Self { parameters, ..self }
    }

    /// Adds the states' time derivatives, which are otherwise found by finite differences.
    pub fn with_derivatives(self, derivatives: MatRef<'a, f64>) -> Self {
        Self { derivatives: Some(derivatives), ..self }
    }

    /// Requires finite values, and sizes that agree with each other and with those of `first`.
    pub(super) fn check(&self, first: &Self) -> Result<()> {
        check_times(self.times)?;
        let count = self.times.len();
        check_size("the number of states (one column for each time)", self.states.ncols(), count)?;
        check_size("the number of columns of inputs", self.inputs.ncols(), count)?;
        check_size("the length of a state", self.states.nrows(), first.states.nrows())?;
        check_size("the number of inputs", self.inputs.nrows(), first.inputs.nrows())?;
        check_size("the number of parameters", self.parameters.len(), first.parameters.len())?;
        check_finite("the states", self.states)?;
        check_finite("the inputs", self.inputs)?;
        check_finite("the parameters", column(self.parameters))?;
        if let Some(derivatives) = self.derivatives {
            check_size("the number of derivatives", derivatives.ncols(), count)?;
            check_size("the length of a derivative", derivatives.nrows(), self.states.nrows())?;
            check_finite("the derivatives", derivatives)?;
        }
        Ok(())
    }

    /// The mean time between states.
    pub(super) fn mean_step(&self) -> Result<f64> {
        match self.times {
            [first, .., last] => Ok((last - first) / (self.times.len() - 1) as f64),
            _ => Err(Error::invalid("the length of a trajectory", self.times.len(), "at least 2")),
        }
    }

    /// Pairs states with their derivatives, leaving out those for which `stencil` has none.
    pub(super) fn with_slopes(&self, stencil: Stencil) -> Result<Observations<'a>> {
        let (first, slopes) = match self.derivatives {
            Some(derivatives) => (0, derivatives.to_owned()),
            None => stencil.differentiate(self.times, self.states)?,
        };
        Ok(self.observe(first, slopes))
    }

    /// Pairs each state but the last with the next, which must come `step` later.
    pub(super) fn with_successors(&self, step: f64) -> Result<Observations<'a>> {
        if self.derivatives.is_some() {
            return Err(Error::invalid("a derivative", "given", "left out of a discrete fit"));
        }
        let mut gaps = self.times.windows(2).map(|pair| pair[1] - pair[0]);
        if let Some(gap) = gaps.find(|gap| (gap - step).abs() > EVEN_SPACING * step) {
            let expected = format!("{step} throughout for a discrete model; fit a continuous one");
            return Err(Error::invalid("a time step", gap, expected));
        }
        Ok(self.observe(0, self.states.get(.., 1..).to_owned()))
    }

    /// Trims states and inputs together to the columns of `targets`, which start at `first`.
    fn observe(&self, first: usize, targets: Mat<f64>) -> Observations<'a> {
        Observations {
            states: self.states.subcols(first, targets.ncols()),
            inputs: self.inputs.subcols(first, targets.ncols()),
            parameters: self.parameters,
            targets,
        }
    }
}

/// `values` as a matrix of one column.
pub(super) fn column(values: &[f64]) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, values.len(), 1)
}

/// Requires at least one time, and that all are finite and strictly increasing.
pub(super) fn check_times(times: &[f64]) -> Result<()> {
    if times.is_empty() {
        return Err(Error::invalid("the number of times", 0, "at least 1"));
    }
    check_finite("the times", column(times))?;
    match times.windows(2).find(|pair| pair[1] <= pair[0]) {
        Some(pair) => Err(Error::invalid(
            "a time",
            pair[1],
            format!("later than the one before it, {}; keep separate solutions apart", pair[0]),
        )),
        None => Ok(()),
    }
}
