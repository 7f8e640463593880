//! The surrogate as a model of its own, which users fit, keep and offer to a study.

use serde::{Deserialize, Serialize};

use super::basis::{Basis, MAX_INPUTS};
use super::expansion::Expansion;
use super::kernel::Kernel;
use super::polynomials::Polynomials;
use crate::covariance::{is_usable, mean};
use crate::error::{Error, Result, require};
use crate::inputs::Inputs;
use crate::model::{Evaluator, Model, ModelInfo};

/// The fewest samples to fit.
const MIN_SAMPLES: usize = 8;
/// The most terms.
const MAX_TERMS: usize = 1024;
/// One sample in so many is held out of a second fit, to measure the error.
const HELD_OUT: usize = 5;

/// A polynomial chaos expansion g(z) = Σₖ cₖ Πᵢ ψ_kᵢ(zᵢ), fitted by least squares.
///
/// The ψ are orthonormal under each input's distribution. So with independent inputs the mean of g
/// is exactly its constant term, and a study uses that in place of samples. The terms are chosen
/// greedily, up to 1,024 of them, for as long as they explain more than chance would. Several
/// outputs share their terms.
///
/// It is a [`Model`], and it serialises with a format version.
///
/// ```
/// use mfmc::{Distribution, Inputs, Stream, Surrogate};
///
/// let inputs = Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }; 2])?;
/// let samples = inputs.draw(0, Stream::training(0), 0..200);
/// let outputs: Vec<f64> = samples.chunks(2).map(|z| z[0].exp() * z[1]).collect();
///
/// let surrogate = Surrogate::fit(&inputs, &samples, &outputs)?;
/// let mean = surrogate.mean().expect("the inputs are independent")[0];
/// assert!((mean - 0.5 * 1f64.exp_m1()).abs() < 1e-8);
/// assert!((surrogate.predict(&[0.0, 0.5])?[0] - 0.5).abs() < 1e-6);
/// # Ok::<(), mfmc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Expansion")]
pub struct Surrogate(Expansion);

impl Surrogate {
    /// Fits a model's `outputs` at `samples`, each with a row for each sample.
    ///
    /// The samples should be independent draws of `inputs`, such as those of a
    /// [training stream](crate::Stream::training). Those at which the model diverged are skipped.
    ///
    /// # Errors
    /// [`Error::Invalid`] if the rows do not match, a sample is impossible, fewer than 8 have finite
    /// outputs, or there are more than 1,000 inputs.
    pub fn fit(inputs: &Inputs, samples: &[f64], outputs: &[f64]) -> Result<Self> {
        let dimension = inputs.dimension();
        require!(
            dimension <= MAX_INPUTS,
            "a surrogate takes at most {MAX_INPUTS} inputs, not {dimension}"
        );
        let basis = Basis::new(inputs);
        let (samples, outputs) = usable_rows(&basis.families, samples, outputs)?;
        let (all, width) = (samples.len(), outputs[0].len());
        let columns = |rows: usize| {
            Vec::from_iter((0..width).flat_map(|j| outputs[..rows].iter().map(move |row| row[j])))
        };
        let fit = |rows| Self(basis.fit(&samples[..rows], columns(rows), 0, MAX_TERMS).expansion);
        let fitted = all - all.div_ceil(HELD_OUT);
        let (mut surrogate, trial) = rayon::join(|| fit(all), || fit(fitted));

        let predicted = trial.predict(&samples[fitted..].concat())?;
        let misses = predicted.iter().zip(outputs[fitted..].concat()).map(|(a, b)| (a - b).powi(2));
        let squares = |column: &[f64]| {
            let centre = mean(column);
            column.iter().map(|value| (value - centre).powi(2)).sum::<f64>()
        };
        let variance = columns(all).chunks(all).map(squares).sum::<f64>() / all as f64;
        surrogate.0.error =
            misses.sum::<f64>() / (all - fitted) as f64 / variance.max(f64::MIN_POSITIVE);
        Ok(surrogate)
    }

    /// The outputs for each row of `samples`, one row each.
    ///
    /// # Errors
    /// [`Error::Invalid`] unless `samples` holds whole rows.
    pub fn predict(&self, samples: &[f64]) -> Result<Vec<f64>> {
        let mut outputs = vec![0.0; count_rows(samples, self.0.families.len())? * self.outputs()];
        Kernel::new(&self.0).evaluate(samples, &mut outputs);
        Ok(outputs)
    }

    /// The exact mean of each of the surrogate's outputs. There is none for correlated inputs.
    pub fn mean(&self) -> Option<&[f64]> {
        self.0.independent.then(|| &self.0.coefficients[..self.outputs()])
    }

    /// The mean squared error on the held-out samples, as a part of the outputs' variance.
    pub fn error(&self) -> f64 {
        self.0.error
    }

    /// The number of terms.
    pub fn terms(&self) -> usize {
        self.0.terms.len()
    }
}

impl Model for Surrogate {
    fn evaluator(&self) -> Evaluator<'_> {
        let (mut kernel, dimension) = (Kernel::new(&self.0), self.0.families.len());
        Box::new(move |inputs, outputs| {
            if inputs.len() * self.outputs() != outputs.len() * dimension {
                return Err(format!("it was fitted to {dimension} inputs: fit it to these").into());
            }
            kernel.evaluate(inputs, outputs);
            Ok(())
        })
    }

    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn info(&self) -> ModelInfo {
        ModelInfo { name: Some("surrogate".into()), cost: None, mean: self.mean().map(Vec::from) }
    }
}

impl TryFrom<Expansion> for Surrogate {
    type Error = Error;

    fn try_from(expansion: Expansion) -> Result<Self> {
        expansion.check().map(|()| Self(expansion))
    }
}

fn count_rows(samples: &[f64], dimension: usize) -> Result<usize> {
    let length = samples.len();
    require!(length.is_multiple_of(dimension), "{length} values are no rows of {dimension} inputs");
    Ok(length / dimension)
}

type Rows<'a> = Vec<&'a [f64]>;

/// The rows of samples and of outputs at which the model did not diverge.
fn usable_rows<'a>(
    families: &[Polynomials],
    samples: &'a [f64],
    outputs: &'a [f64],
) -> Result<(Rows<'a>, Rows<'a>)> {
    let count = count_rows(samples, families.len())?;
    require!(
        !outputs.is_empty() && outputs.len().is_multiple_of(count),
        "give a row of outputs for each of the {count} samples, not {} values",
        outputs.len()
    );
    let samples = samples.chunks_exact(families.len());
    for sample in samples.clone() {
        let possible = sample.iter().zip(families).all(|(&z, of)| of.argument(z).is_finite());
        require!(possible, "the inputs cannot take the values {sample:?}: draw samples from them");
    }
    let rows = samples.zip(outputs.chunks_exact(outputs.len() / count));
    let rows: (Rows, Rows) =
        rows.filter(|(_, row)| row.iter().all(|&value| is_usable(value))).unzip();
    require!(
        rows.0.len() >= MIN_SAMPLES,
        "a surrogate needs {MIN_SAMPLES} samples with finite outputs, and has {}: give more",
        rows.0.len()
    );
    Ok(rows)
}
