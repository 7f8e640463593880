//! The covariance of the models' outputs, held as scales and correlations so that units cancel.

use crate::error::{Error, Result};
use crate::linalg::{cholesky, dot};

/// The largest usable output.
pub(crate) const LARGEST: f64 = 1e70;
/// What is added to the diagonal of a correlation matrix, so that duplicate models can be inverted.
const RIDGE: f64 = 1e-12;
/// How far a correlation matrix may be from symmetric and semi-definite through rounding.
const ROUNDING: f64 = 1e-7;

/// The covariance matrix of the models. Model 0 is the high-fidelity one.
#[derive(Clone, Debug, PartialEq)]
pub struct Covariance {
    std_devs: Vec<f64>,
    correlations: Vec<f64>,
    ridge: f64,
    /// The number of samples behind each model's entries. There is none if they are exact.
    samples: Vec<usize>,
}

impl Covariance {
    /// A covariance that is known exactly, from its rows.
    ///
    /// # Errors
    /// [`Error::Matrix`] unless the matrix is square, finite, symmetric and positive semi-definite.
    pub fn new(rows: &[Vec<f64>]) -> Result<Self> {
        check_entries(rows)?;
        let order = rows.len();
        let std_devs: Vec<f64> = (0..order).map(|i| rows[i][i].sqrt()).collect();
        for i in 0..order {
            for j in 0..i {
                check_pair(rows, i, j, std_devs[i] * std_devs[j])?;
            }
        }
        let mut covariance = Self::from_parts(std_devs.clone(), Vec::new(), |i, j| {
            (0.5 * rows[i][j] + 0.5 * rows[j][i]) / std_devs[i] / std_devs[j]
        });
        while let Some(row) = cholesky(&mut covariance.with_ridge(covariance.ridge / 2.0), order) {
            covariance.ridge *= 10.0;
            if covariance.ridge > ROUNDING {
                return Err(Error::Matrix(format!(
                    "it is not positive semi-definite, as its first {} rows give some combination \
                     a negative variance; compute all entries from the same samples, at full \
                     precision",
                    row + 1
                )));
            }
        }
        Ok(covariance)
    }

    /// The sample covariance of one column for each model.
    pub(crate) fn from_columns(mut columns: Vec<Vec<f64>>) -> Self {
        let samples = vec![columns[0].len(); columns.len()];
        let std_devs = columns.iter_mut().map(|column| standardise(column)).collect();
        Self::from_parts(std_devs, samples, |i, j| dot(&columns[i], &columns[j]))
    }

    /// From scales, and a function that is asked for the correlations of the models that vary.
    pub(crate) fn from_parts(
        std_devs: Vec<f64>,
        samples: Vec<usize>,
        correlation: impl Fn(usize, usize) -> f64,
    ) -> Self {
        let order = std_devs.len();
        let mut correlations = vec![0.0; order * order];
        for i in 0..order {
            correlations[i * order + i] = 1.0;
            for j in (0..i).filter(|&j| std_devs[i] > 0.0 && std_devs[j] > 0.0) {
                let value = correlation(i, j).clamp(-1.0, 1.0);
                correlations[i * order + j] = value;
                correlations[j * order + i] = value;
            }
        }
        Self { std_devs, correlations, ridge: RIDGE, samples }
    }

    /// The weighted mean of several covariances, each scaled to a high-fidelity variance of 1.
    ///
    /// The best variance of a plan is concave in the covariance, so a plan for the mean bounds the
    /// mean of the variances that it gives.
    pub(crate) fn pooled(parts: &[(f64, &Self)]) -> Self {
        let first = parts[0].1;
        let varying = || parts.iter().filter(|(weight, part)| weight * part.std_devs[0] > 0.0);
        let total: f64 = varying().map(|(weight, _)| weight).sum();
        let mean = |entry: &dyn Fn(&Self) -> f64| {
            varying().map(|(weight, part)| weight / total * entry(part)).sum::<f64>()
        };
        let std_devs = (0..first.models()).map(|i| mean(&|part| part.relative_scale(i))).collect();
        Self::from_parts(std_devs, first.samples.clone(), |i, j| {
            let aligned = mean(&|part| part.correlation(i, j) * part.sign(i) * part.sign(j));
            aligned * first.sign(i) * first.sign(j)
        })
    }

    /// The number of models.
    pub fn models(&self) -> usize {
        self.std_devs.len()
    }

    /// The covariance of two models.
    pub fn get(&self, i: usize, j: usize) -> f64 {
        self.correlation(i, j) * self.std_devs[i] * self.std_devs[j]
    }

    /// The variance of a model.
    pub fn variance(&self, model: usize) -> f64 {
        self.get(model, model)
    }

    /// Pearson's correlation of two models. A constant model has none with any other.
    pub fn correlation(&self, i: usize, j: usize) -> f64 {
        self.correlations[i * self.models() + j]
    }

    /// The best control-variate coefficient of a model in MFMC: α = ρ σ₀ / σ (the paper's eq. 8).
    pub fn alpha(&self, model: usize) -> f64 {
        self.correlation(0, model) * self.inverse_scale(model)
    }

    /// The variance of a weighted sum of some models' outputs.
    pub(crate) fn variance_of_sum(&self, models: &[usize], weights: &[f64]) -> f64 {
        let terms = || models.iter().zip(weights);
        let row = |i: usize| terms().map(|(&j, weight)| weight * self.get(i, j)).sum::<f64>();
        terms().map(|(&i, weight)| weight * row(i)).sum::<f64>().max(0.0)
    }

    /// The number of samples behind a model's entries, if they are estimated.
    pub(crate) fn samples(&self, model: usize) -> Option<usize> {
        self.samples.get(model).copied()
    }

    /// The same samples, with other scales and correlations.
    pub(crate) fn derived(&self, std_devs: Vec<f64>, of: impl Fn(usize, usize) -> f64) -> Self {
        Self::from_parts(std_devs, self.samples.clone(), of)
    }

    /// The correlation, with the ridge that makes every principal submatrix invertible.
    pub(crate) fn ridged(&self, i: usize, j: usize) -> f64 {
        self.correlation(i, j) + if i == j { self.ridge } else { 0.0 }
    }

    /// −1 for a model that falls as the high-fidelity one rises, and otherwise 1.
    pub(crate) fn sign(&self, model: usize) -> f64 {
        if self.correlation(0, model) < 0.0 { -1.0 } else { 1.0 }
    }

    /// σ / σ₀ of a model.
    pub(crate) fn relative_scale(&self, model: usize) -> f64 {
        if self.std_devs[0] > 0.0 { self.std_devs[model] / self.std_devs[0] } else { 1.0 }
    }

    /// σ₀ / σ of a model, which turns a weight on its standardised output into one on its output.
    pub(crate) fn inverse_scale(&self, model: usize) -> f64 {
        match model {
            0 => 1.0,
            _ if self.std_devs[model] == 0.0 => 0.0,
            _ => self.std_devs[0] / self.std_devs[model],
        }
    }

    /// The correlation matrix plus `ridge` times the identity.
    pub(crate) fn with_ridge(&self, ridge: f64) -> Vec<f64> {
        let mut matrix = self.correlations.clone();
        matrix.iter_mut().step_by(self.models() + 1).for_each(|diagonal| *diagonal += ridge);
        matrix
    }
}

/// Whether an output is a number to compute with: its fourth power must not overflow.
pub(crate) fn is_usable(value: f64) -> bool {
    value.abs() <= LARGEST
}

/// The position of the first value that is not usable.
pub(crate) fn first_unusable(values: &[f64]) -> Option<usize> {
    // The first pass has no branch, so it runs in SIMD lanes.
    let all_usable = values.iter().fold(true, |all, &value| all & is_usable(value));
    if all_usable { None } else { values.iter().position(|&value| !is_usable(value)) }
}

/// Whether a spread is no more than the rounding of numbers of this size.
pub(crate) fn is_rounding(std_dev: f64, mean: f64) -> bool {
    std_dev <= 8.0 * f64::EPSILON * mean.abs()
}

/// The mean, taken about the first value so that it is exact for a constant.
pub(crate) fn mean(values: &[f64]) -> f64 {
    values[0] + values.iter().map(|value| value - values[0]).sum::<f64>() / values.len() as f64
}

/// Centres a column, scales it to length 1, and returns its sample standard deviation.
fn standardise(column: &mut [f64]) -> f64 {
    let centre = mean(column);
    column.iter_mut().for_each(|value| *value -= centre);
    let length = dot(column, column).sqrt();
    let std_dev = length / (column.len() as f64 - 1.0).sqrt();
    if is_rounding(std_dev, centre) {
        return 0.0;
    }
    column.iter_mut().for_each(|value| *value /= length);
    std_dev
}

fn check_entries(rows: &[Vec<f64>]) -> Result<()> {
    if rows.is_empty() {
        return Err(Error::Matrix("it is empty".into()));
    }
    for (i, row) in rows.iter().enumerate() {
        let fault = if row.len() != rows.len() {
            format!("has {} entries, and a square matrix needs {}", row.len(), rows.len())
        } else if !row.iter().all(|entry| entry.is_finite()) {
            "holds an entry that is not a finite number".into()
        } else if row[i] < 0.0 {
            format!("has the negative variance {}", row[i])
        } else {
            continue;
        };
        return Err(Error::Matrix(format!("row {} {fault}", i + 1)));
    }
    Ok(())
}

fn check_pair(rows: &[Vec<f64>], i: usize, j: usize, largest: f64) -> Result<()> {
    let fault = if (rows[i][j] - rows[j][i]).abs() > ROUNDING * largest {
        "it is not symmetric: its mirror image differs from"
    } else if rows[i][j].abs() > (1.0 + ROUNDING) * largest {
        "it is not positive semi-definite: a correlation beyond ±1 follows from"
    } else {
        return Ok(());
    };
    Err(Error::Matrix(format!("{fault} the entry in row {}, column {}", i + 1, j + 1)))
}
