//! A regression surrogate: a sparse sum of polynomials that are orthonormal under the inputs.
//!
//! `selection` chooses the terms, with `regression` on the values that `design` tabulates, and
//! `kernel` evaluates the result.

mod design;
mod kernel;
mod polynomials;
mod regression;
mod selection;
mod term;

use design::Design;
use faer::Mat;
use kernel::Kernel;
use polynomials::Polynomials;
use selection::{Search, Selected, mean_square};
use serde::{Deserialize, Serialize};
use term::Term;

use crate::error::{Error, Result, require};
use crate::guard::first_unusable;
use crate::inputs::Inputs;
use crate::model::{Evaluator, Model, ModelInfo};

/// The version of the serialised form.
const FORMAT_VERSION: u32 = 1;
/// The fewest samples to fit.
const MIN_SAMPLES: usize = 8;
/// The most inputs.
pub(crate) const MAX_INPUTS: usize = 1000;
/// The relative error that is only rounding.
const ROUNDING: f64 = 1e-24;
/// How many times larger a fitted function's true mean square may be than that on the samples.
const MAX_INFLATION: f64 = 5.0;
/// The same for correlated inputs, where the terms are not orthonormal and it only bounds rounding.
const MAX_CORRELATED_INFLATION: f64 = 1e8;

/// A polynomial chaos expansion g(z) = Σₖ cₖ Πᵢ ψ_kᵢ(zᵢ), fitted by least squares.
///
/// The ψ are orthonormal under each input's distribution. So with independent inputs the mean of g
/// is exactly its constant term, and a study uses that in place of samples. The terms are chosen
/// greedily, up to 1,024 of them, for as long as the error on held-out samples falls. Several
/// outputs share their terms, which are chosen for the sum of their squared errors.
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

/// A surrogate's data, which is not yet checked when it has just been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Expansion {
    version: u32,
    independent: bool,
    error: f64,
    /// Each input's polynomials, up to the highest degree in use.
    families: Vec<Polynomials>,
    /// The terms, the constant first.
    terms: Vec<Term>,
    /// A row for each term, with a coefficient for each output.
    coefficients: Vec<f64>,
}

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
        Self::fit_within(inputs, samples, outputs, 0.0)
    }

    /// As [`fit`](Self::fit), but adds no more terms once [`error`](Self::error) is at most
    /// `tolerance`.
    ///
    /// # Errors
    /// Those of [`fit`](Self::fit).
    pub(crate) fn fit_within(
        inputs: &Inputs,
        samples: &[f64],
        outputs: &[f64],
        tolerance: f64,
    ) -> Result<Self> {
        let dimension = inputs.dimension();
        require!(
            dimension <= MAX_INPUTS,
            "a surrogate takes at most {MAX_INPUTS} inputs, not {dimension}"
        );
        require!(tolerance >= 0.0, "the tolerance must be zero or more, not {tolerance}");
        let mut families = families_of(inputs);
        let (samples, outputs) = usable_rows(&families, samples, outputs)?;
        let width = outputs[0].len();
        let column = |j: usize| outputs.iter().map(|row| row[j]).collect::<Vec<_>>();
        let means: Vec<f64> = (0..width).map(|j| crate::covariance::mean(&column(j))).collect();
        let values = Mat::from_fn(outputs.len(), width, |i, j| outputs[i][j] - means[j]);
        let variance = mean_square(values.as_ref());

        let independent = !inputs.is_correlated();
        let search = Search {
            families: &families,
            design: Design::new(&families, &samples),
            values: values.as_ref(),
            max_inflation: if independent { MAX_INFLATION } else { MAX_CORRELATED_INFLATION },
        };
        let Selected { terms, coefficients, error } =
            search.run(tolerance.max(ROUNDING) * variance);

        let rows = coefficients.row_iter();
        let mut coefficients: Vec<f64> = rows.flat_map(|row| row.iter().copied()).collect();
        coefficients.iter_mut().zip(means).for_each(|(constant, mean)| *constant += mean);
        for (input, family) in families.iter_mut().enumerate() {
            family.steps.truncate(terms.iter().map(|term| term.degree(input)).max().unwrap_or(0));
        }
        let (version, error) = (FORMAT_VERSION, error / variance.max(f64::MIN_POSITIVE));
        Ok(Self(Expansion { version, independent, error, families, terms, coefficients }))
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

impl Expansion {
    fn outputs(&self) -> usize {
        self.coefficients.len() / self.terms.len()
    }
}

impl TryFrom<Expansion> for Surrogate {
    type Error = Error;

    fn try_from(expansion: Expansion) -> Result<Self> {
        let Expansion { version, families, terms, coefficients, .. } = &expansion;
        require!(
            *version == FORMAT_VERSION,
            "the surrogate has format version {version}, and this release reads {FORMAT_VERSION}"
        );
        let degrees = |input: usize| 1..=families.get(input).map_or(0, |family| family.steps.len());
        let is_product = |term: &Term| {
            !term.0.is_empty()
                && term.0.is_sorted_by(|a, b| a.input < b.input)
                && term.0.iter().all(|factor| degrees(factor.input).contains(&factor.degree))
        };
        require!(
            !families.is_empty()
                && terms.first() == Some(&Term::default())
                && terms[1..].iter().all(is_product)
                && !coefficients.is_empty()
                && coefficients.len().is_multiple_of(terms.len()),
            "the surrogate's terms do not fit its polynomials and coefficients: fit it again"
        );
        Ok(Self(expansion))
    }
}

/// Each input's polynomials. A run of equal distributions shares the work.
fn families_of(inputs: &Inputs) -> Vec<Polynomials> {
    let runs = inputs.distributions().chunk_by(|a, b| a == b);
    runs.flat_map(|run| vec![Polynomials::of(&run[0]); run.len()]).collect()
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
    let rows: (Rows, Rows) = rows.filter(|(_, row)| first_unusable(row).is_none()).unzip();
    require!(
        rows.0.len() >= MIN_SAMPLES,
        "a surrogate needs {MIN_SAMPLES} samples with finite outputs, and has {}: give more",
        rows.0.len()
    );
    Ok(rows)
}
