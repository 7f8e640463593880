//! Ensembles of models whose statistics are known, for testing estimators.

use std::f64::consts::PI;

use mfmc::{Distribution, Inputs, Model, Models};

/// Models of one quantity, with the exact statistics of the first.
pub struct Ensemble {
    /// The name.
    pub name: &'static str,
    /// The random inputs.
    pub inputs: Inputs,
    /// The high-fidelity model and then the others, each with its declared cost.
    pub models: Vec<Box<dyn Model>>,
    /// The mean.
    pub mean: f64,
    /// The variance.
    pub variance: f64,
    /// The main and the total Sobol index of each input, if there are several.
    pub sobol: Vec<[f64; 2]>,
    /// The 90% quantile.
    pub upper_decile: f64,
}

impl Ensemble {
    /// z⁵, z⁴, …, z of a uniform input, at costs 1, 0.1, …, 10⁻⁴ (Gorodetsky et al. 2020).
    pub fn monomials() -> mfmc::Result<Self> {
        let model = |level: i32| -> Box<dyn Model> {
            Box::new((move |z: &[f64]| z[0].powi(5 - level)).with_cost(10f64.powi(-level)))
        };
        Ok(Self {
            name: "monomials",
            inputs: Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }])?,
            models: (0..5).map(model).collect(),
            mean: 1.0 / 6.0,
            variance: 1.0 / 11.0 - 1.0 / 36.0,
            sobol: Vec::new(),
            upper_decile: 0.9f64.powi(5),
        })
    }

    /// The Ishigami function sin z₁ + 5 sin² z₂ + 0.1 z₃⁴ sin z₁ on (−π, π)³, and two
    /// approximations of it at costs 0.05 and 0.001 (Qian et al. 2018).
    pub fn ishigami() -> mfmc::Result<Self> {
        let model = |(a, b, power, cost): (f64, f64, i32, f64)| -> Box<dyn Model> {
            let function =
                move |z: &[f64]| z[0].sin() * (1.0 + b * z[2].powi(power)) + a * z[1].sin().powi(2);
            Box::new(function.with_cost(cost))
        };
        // The variances of the terms in z₁ alone, in z₂ alone, and in z₁ with z₃.
        let first = 0.5 * (1.0 + 0.1 * PI.powi(4) / 5.0).powi(2);
        let second = 25.0 / 8.0;
        let joint = 0.01 * PI.powi(8) * 8.0 / 225.0;
        let variance = first + second + joint;
        let parts = [[first, first + joint], [second, second], [0.0, joint]];
        Ok(Self {
            name: "Ishigami",
            inputs: Inputs::new([Distribution::Uniform { lower: -PI, upper: PI }; 3])?,
            models: [(5.0, 0.1, 4, 1.0), (4.75, 0.1, 4, 0.05), (3.0, 0.9, 2, 0.001)]
                .map(model)
                .into(),
            mean: 2.5,
            variance,
            sobol: parts.map(|pair| pair.map(|part| part / variance)).into(),
            // The root of the CDF, integrated exactly over z₂ and on 4,000² midpoints over z₁ and z₃.
            upper_decile: 6.12085,
        })
    }

    /// The models, ready to run.
    pub fn runner(&self) -> mfmc::Result<Models<'_>> {
        Models::new(&self.models.iter().map(Box::as_ref).collect::<Vec<_>>())
    }
}
