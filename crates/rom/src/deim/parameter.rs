//! DEIM across a parameter: an output at any value, from the outputs at a few.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::error::{check_finite, check_size};
use crate::linalg::real_parts;
use crate::spline::Spline;
use crate::{Deim, Error, Pod, Rank, Result, Save, Scalar, Selection};

/// A model of one output as a function of one parameter μ, which takes no time steps.
///
/// The POD of the states on a grid of μ, with one *row* for each μ, gives functions of μ. Greedy
/// DEIM picks as many values of μ as there are functions, and the outputs there fix a combination
/// of them. A cubic spline fills in between the grid's values. An output that is linear in the
/// state is reproduced on the grid as well as the POD reproduces the states.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ParameterDeim {
    chosen: Vec<f64>,
    output: Spline,
}

impl ParameterDeim {
    /// Fits to `states`, which has a column for each of the increasing `parameters`.
    /// `output` is called with the index of each one that DEIM picks.
    ///
    /// # Errors
    /// If the sizes differ, a value is not finite, or the states cannot give the `rank`.
    pub fn fit<T: Scalar>(
        parameters: &[f64],
        states: MatRef<'_, T>,
        rank: Rank,
        mut output: impl FnMut(usize) -> f64,
    ) -> Result<Self> {
        check_size("the number of states", states.ncols(), parameters.len())?;
        check_finite("the states", states)?;
        // The output is real, so real and imaginary parts count as separate functions of μ.
        let parts = real_parts(states.transpose());
        let deim = Deim::fit(Pod::fit(parts.as_ref(), rank)?.basis(), Selection::Greedy)?;
        let samples = Mat::from_fn(deim.points().len(), 1, |i, _| output(deim.points()[i]));
        check_finite("the outputs", samples.as_ref())?;
        Ok(Self {
            chosen: deim.points().iter().map(|&point| parameters[point]).collect(),
            output: Spline::fit(parameters, deim.interpolate(samples.as_ref())?.transpose())?,
        })
    }

    /// The values of the parameter that DEIM picked, in the order of choice.
    pub fn chosen(&self) -> &[f64] {
        &self.chosen
    }

    /// The first and the last value of the training grid.
    pub fn range(&self) -> [f64; 2] {
        self.output.range()
    }

    /// The output at `parameter`.
    ///
    /// # Errors
    /// If it lies outside the training grid.
    pub fn predict(&self, parameter: f64) -> Result<f64> {
        let [lower, upper] = self.range();
        if !(lower..=upper).contains(&parameter) {
            return Err(Error::Extrapolation { parameter: 0, value: parameter, lower, upper });
        }
        Ok(self.output.at(parameter).sum())
    }

    /// Writes the output at each of `parameters`, and returns how many of them lie outside the
    /// training grid. There the spline's end pieces are continued.
    ///
    /// # Errors
    /// If the slices differ in length.
    pub fn predict_batch(&self, parameters: &[f64], outputs: &mut [f64]) -> Result<usize> {
        check_size("the number of outputs", outputs.len(), parameters.len())?;
        let [lower, upper] = self.range();
        for (output, &parameter) in outputs.iter_mut().zip(parameters) {
            *output = self.output.at(parameter).sum();
        }
        Ok(parameters.iter().filter(|parameter| !(lower..=upper).contains(parameter)).count())
    }
}

impl Save for ParameterDeim {
    const KIND: &'static str = "parameter-deim";

    fn validate(&self) -> Result<()> {
        check_size("the number of outputs", self.output.width(), 1)?;
        if self.output.is_consistent() { Ok(()) } else { Err(Error::Knots) }
    }
}
