//! The samples to predict: their initial states, parameters and inputs.

use faer::MatRef;

use super::Model;
use crate::error::{check_finite, check_size};
use crate::{Error, Result};

/// Inputs that vary in time. Given a sample's index and a time, it writes that sample's inputs.
/// The time is always within those of the prediction.
pub type InputFunction<'a> = &'a (dyn Fn(usize, f64, &mut [f64]) + Sync);

#[derive(Clone, Copy)]
pub(super) enum Inputs<'a> {
    Constant(MatRef<'a, f64>),
    Varying(InputFunction<'a>),
}

/// Samples for [`Model::predict`]. Matrices have one column for each sample.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub(super) initial: MatRef<'a, f64>,
    pub(super) parameters: MatRef<'a, f64>,
    pub(super) inputs: Inputs<'a>,
    pub(super) tolerance: f64,
    pub(super) absolute_tolerance: Option<f64>,
    pub(super) longest_step: Option<f64>,
    pub(super) breakpoints: &'a [f64],
    pub(super) may_extrapolate: bool,
    /// A fitted model has diverged once a state is this many times larger than both the
    /// training states and the initial one.
    pub(super) growth: f64,
    /// The most explicit steps that a sample may take, beyond one for each time.
    pub(super) most_steps: usize,
}

impl<'a> Batch<'a> {
    /// Samples that start from the columns of `initial`, in reduced coordinates.
    pub fn new(initial: MatRef<'a, f64>) -> Self {
        let none = initial.subrows(0, 0);
        Self {
            initial,
            parameters: none,
            inputs: Inputs::Constant(none),
            tolerance: 1e-7,
            absolute_tolerance: None,
            longest_step: None,
            breakpoints: &[],
            may_extrapolate: false,
            growth: 1e6,
            most_steps: 8_000_000,
        }
    }

    /// Gives each sample its parameters.
    pub fn with_parameters(self, parameters: MatRef<'a, f64>) -> Self {
        Self { parameters, ..self }
    }

    /// Gives each sample inputs that are constant in time.
    pub fn with_inputs(self, inputs: MatRef<'a, f64>) -> Self {
        Self { inputs: Inputs::Constant(inputs), ..self }
    }

    /// Gives each sample inputs that vary in time. A prediction sees any change of them that lasts
    /// as long as the spacing of its times, or as the [longest step](Self::with_longest_step).
    pub fn with_input_function(self, inputs: InputFunction<'a>) -> Self {
        Self { inputs: Inputs::Varying(inputs), ..self }
    }

    /// Sets the error allowed in a time step, relative to the state's norm. The default is 1e-7.
    pub fn with_tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the error that a step may always make, however small the state. By default it is the
    /// tolerance times a hundredth of the norm of the initial state or of the training states. From
    /// rest with an input function, it follows the size of B u.
    pub fn with_absolute_tolerance(self, tolerance: f64) -> Self {
        Self { absolute_tolerance: Some(tolerance), ..self }
    }

    /// Sets the longest time step. By default there is no limit, or with an input function a
    /// fiftieth of the span.
    pub fn with_longest_step(self, step: f64) -> Self {
        Self { longest_step: Some(step), ..self }
    }

    /// Gives the times, in ascending order, at which the inputs jump. Steps stop at each, so that
    /// even the shortest pulse is seen.
    pub fn with_breakpoints(self, breakpoints: &'a [f64]) -> Self {
        Self { breakpoints, ..self }
    }

    /// Lets parameters lie outside the training range, which is otherwise an error.
    /// [`Prediction::extrapolated`](super::Prediction::extrapolated) lists those samples.
    pub fn allow_extrapolation(self) -> Self {
        Self { may_extrapolate: true, ..self }
    }

    pub(super) fn has_constant_inputs(&self) -> bool {
        matches!(self.inputs, Inputs::Constant(_))
    }

    pub(super) fn samples(&self) -> usize {
        self.initial.ncols()
    }

    /// Requires finite values, in the sizes that `model` needs.
    pub(super) fn check(&self, model: &Model) -> Result<()> {
        check_size("the length of an initial state", self.initial.nrows(), model.rank())?;
        check_finite("the initial states", self.initial)?;
        check_size("the number of parameters", self.parameters.nrows(), model.ranges.len())?;
        check_size("the number of columns of parameters", self.parameters.ncols(), self.samples())?;
        check_finite("the parameters", self.parameters)?;
        match self.inputs {
            Inputs::Constant(inputs) => {
                check_size("the number of inputs", inputs.nrows(), model.form.inputs)?;
                check_size("the number of columns of inputs", inputs.ncols(), self.samples())?;
                check_finite("the inputs", inputs)?;
            }
            Inputs::Varying(_) if model.form.inputs == 0 => {
                let expected = "left out, since the model has no inputs";
                return Err(Error::invalid("an input function", "given", expected));
            }
            Inputs::Varying(_) => {}
        }
        if !(1e-14..=0.1).contains(&self.tolerance) {
            return Err(Error::invalid("the tolerance", self.tolerance, "from 1e-14 to 0.1"));
        }
        for (name, value) in [
            ("the absolute tolerance", self.absolute_tolerance),
            ("the longest step", self.longest_step),
        ] {
            if let Some(value) = value.filter(|&value| value.is_nan() || value <= 0.0) {
                return Err(Error::invalid(name, value, "positive"));
            }
        }
        if !self.breakpoints.is_sorted() || self.breakpoints.iter().any(|time| time.is_nan()) {
            return Err(Error::invalid("the order of the breakpoints", "mixed", "ascending"));
        }
        Ok(())
    }
}
