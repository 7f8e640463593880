//! The seven problems: their equations, random inputs and known statistics.

use std::fmt;

use clap::ValueEnum;
use mfmc::{Distribution, Inputs};
use pde_solvers::{BurgersParameters, Real};

use crate::{Burgers2dModel, BurgersModel, FullModel, NlsModel};

/// The number of wave numbers in the random field of [`Case::NlsField`].
pub(crate) const FIELD_MODES: usize = 16;

/// The parameters of [`Equation::Burgers2d`].
pub(crate) const PARAMETERS_2D: [&str; 13] =
    ["viscosity", "a1", "b1", "a2", "b2", "a3", "b3", "a4", "b4", "a5", "b5", "a6", "b6"];

/// The paper's two equations, and one in two dimensions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Equation {
    /// The nonlinear Schrödinger equation. Its output is the integral of |u| at t = π.
    Nls,
    /// The Burgers equation. Its output is the integral over the left half at t = 0.5.
    Burgers,
    /// The Burgers equations on the periodic square. Their output is the mean energy at t = 0.25.
    #[value(name = "burgers-2d")]
    Burgers2d,
}

impl Equation {
    /// The names of its parameters.
    pub fn parameter_names(self) -> &'static [&'static str] {
        match self {
            Self::Nls => &["offset", "amplitude", "width"],
            Self::Burgers => &["viscosity", "left", "right"],
            Self::Burgers2d => &PARAMETERS_2D,
        }
    }

    /// The paper's value of each parameter, or the middle of its distribution.
    pub fn default_parameters(self) -> &'static [f64] {
        match self {
            Self::Nls => &[0.0, 2.0, 1.0],
            Self::Burgers => &[0.55, 1.0, -1.0],
            Self::Burgers2d => &[0.02, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        }
    }

    /// The full model, with all the parameters as its inputs.
    pub fn model(self) -> FullModel {
        match self {
            Self::Nls => Case::Nls3.model(),
            Self::Burgers => Case::Burgers3.model(),
            Self::Burgers2d => Case::Burgers2d.model(),
        }
    }
}

/// An equation with a distribution for its inputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Case {
    /// The paper's: a standard normal offset.
    Nls,
    /// A normal offset with a standard deviation of 0.1.
    NlsMild,
    /// A small random offset, amplitude and width.
    #[value(name = "nls-3")]
    Nls3,
    /// A smooth random field, of 32 normal inputs, added to the two-soliton.
    NlsField,
    /// The paper's: a viscosity between 0.1 and 1.
    Burgers,
    /// A random viscosity and random boundary values.
    #[value(name = "burgers-3")]
    Burgers3,
    /// Two dimensions, with a random viscosity and twelve random coefficients of the initial flow.
    #[value(name = "burgers-2d")]
    Burgers2d,
}

/// Statistics of a case that were computed independently, with NumPy and SciPy, to test against.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Reference {
    /// The mean of the output.
    pub mean: f64,
    /// How far that mean may be from the truth.
    pub mean_error: f64,
    /// The variance of the output.
    pub variance: f64,
}

impl Case {
    /// The equation that it solves.
    pub fn equation(self) -> Equation {
        match self {
            Self::Nls | Self::NlsMild | Self::Nls3 | Self::NlsField => Equation::Nls,
            Self::Burgers | Self::Burgers3 => Equation::Burgers,
            Self::Burgers2d => Equation::Burgers2d,
        }
    }

    /// Its independent random inputs. Except in [`Case::NlsField`], they are the first of the
    /// equation's parameters.
    pub fn inputs(self) -> Inputs {
        let normal = |std_dev| Distribution::Normal { mean: 0.0, std_dev };
        let uniform = |lower, upper| Distribution::Uniform { lower, upper };
        let distributions = match self {
            Self::Nls => vec![normal(1.0)],
            Self::NlsMild => vec![normal(0.1)],
            Self::Nls3 => vec![normal(0.02), uniform(1.8, 2.2), uniform(0.9, 1.1)],
            Self::NlsField => vec![normal(1.0); 2 * FIELD_MODES],
            Self::Burgers => vec![uniform(0.1, 1.0)],
            Self::Burgers3 => vec![uniform(0.1, 1.0), uniform(0.9, 1.1), uniform(-1.1, -0.9)],
            Self::Burgers2d => {
                [vec![uniform(0.01, 0.03)], vec![normal(1.0); self.dimension() - 1]].concat()
            }
        };
        Inputs::new(distributions).expect("the distributions of the cases are valid")
    }

    /// The number of random inputs.
    pub fn dimension(self) -> usize {
        match self {
            Self::Nls | Self::NlsMild | Self::Burgers => 1,
            Self::Nls3 | Self::Burgers3 => 3,
            Self::NlsField => 2 * FIELD_MODES,
            Self::Burgers2d => PARAMETERS_2D.len(),
        }
    }

    /// The three parameters of a one-dimensional equation. Those that are not random keep their
    /// defaults.
    #[inline]
    pub fn parameters<V: Real>(self, sample: &[V]) -> [V; 3] {
        let mut parameters = [0, 1, 2].map(|i| V::splat(self.equation().default_parameters()[i]));
        if self != Self::NlsField {
            parameters.iter_mut().zip(sample).for_each(|(parameter, &input)| *parameter = input);
        }
        parameters
    }

    /// The same, for a case of the Burgers equation.
    pub fn burgers_parameters(self, sample: &[f64]) -> BurgersParameters {
        let [viscosity, left, right] = self.parameters(sample);
        BurgersParameters { viscosity, left, right }
    }

    /// Its high-fidelity model.
    pub fn model(self) -> FullModel {
        match self.equation() {
            Equation::Nls => FullModel::Nls(NlsModel::new(self)),
            Equation::Burgers => FullModel::Burgers(BurgersModel::new(self)),
            Equation::Burgers2d => FullModel::Burgers2d(Burgers2dModel::default()),
        }
    }

    /// Its mean and variance: by quadrature, for the field from 8,000 controlled samples, and in
    /// two dimensions from Sobol' points on the Cole–Hopf solution, corrected by solves.
    pub fn reference(self) -> Reference {
        let (mean, mean_error, variance) = match self {
            Self::Nls => (32.44, 0.01, 401.3),
            Self::NlsMild => (8.605568, 5e-7, 3.45604),
            Self::Nls3 => (6.49614, 5e-6, 0.26277),
            Self::NlsField => (6.7666, 2e-4, 0.0082),
            Self::Burgers => (0.276460822, 5e-10, 2.552718e-4),
            Self::Burgers3 => (0.2765016, 5e-8, 1.04101e-3),
            Self::Burgers2d => (0.1875037, 2e-7, 1.33064e-3),
        };
        Reference { mean, mean_error, variance }
    }
}

impl fmt::Display for Case {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}
