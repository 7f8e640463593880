//! Inputs whose distribution only the front end knows, such as most of SciPy's.
//!
//! The estimators draw a standard normal score for each. People see the value that it stands for.

use std::fmt::Debug;
use std::sync::Arc;

use sheet::Sheet;

use crate::Study;

/// The relative difference of a number from itself, once a spreadsheet has saved it.
const SAVED: f64 = 1e-13;

/// A distribution as a function of a standard normal score. The study's functions apply it
/// themselves. It is called from any thread, and gives NaN where it fails.
pub trait Transform: Debug + Send + Sync {
    /// The distribution, in words.
    fn description(&self) -> &str;

    /// The value of each score.
    fn values(&self, scores: &[f64]) -> Vec<f64>;

    /// A score of each value.
    fn scores(&self, values: &[f64]) -> Vec<f64>;
}

impl Study {
    /// Says that an input, which counts from 0 and is standard normal, is the score of another.
    pub fn transform(&mut self, input: usize, transform: Arc<dyn Transform>) {
        self.transforms.insert(input, transform);
    }

    /// Rows of inputs as they are drawn, with a value in place of each score.
    pub(crate) fn values(&self, mut rows: Vec<f64>) -> Vec<f64> {
        for (&input, transform) in &self.transforms {
            let values = transform.values(&self.column(&rows, input));
            self.set_column(&mut rows, input, values);
        }
        rows
    }

    /// The reverse, for the inputs that are in these `lines` of a sheet.
    ///
    /// A discrete value has many scores, and a study must know its own samples. So our files give
    /// the score too, which holds as long as it leads to the value.
    pub(crate) fn scores(&self, mut rows: Vec<f64>, sheet: &Sheet, lines: &[usize]) -> Vec<f64> {
        for (&input, transform) in &self.transforms {
            let values = self.column(&rows, input);
            let mut scores = transform.scores(&values);
            if let Ok(column) = sheet.column(&self.score_name(input)) {
                let given = lines.iter().map(|&row| sheet.finite(row, column).unwrap_or(f64::NAN));
                let given = Vec::from_iter(given);
                for (row, value) in transform.values(&given).into_iter().enumerate() {
                    if (value - values[row]).abs() <= SAVED * values[row].abs() {
                        scores[row] = given[row];
                    }
                }
            }
            // The store's JSON has only finite numbers. No sample is this far out.
            let finite = scores.into_iter().map(|it| if it.is_finite() { it } else { f64::MAX });
            self.set_column(&mut rows, input, finite.collect());
        }
        rows
    }

    /// The heading of an input's scores in `evaluations.csv`.
    pub(crate) fn score_name(&self, input: usize) -> String {
        format!("{} (normal score)", self.input_names[input])
    }

    fn column(&self, rows: &[f64], input: usize) -> Vec<f64> {
        rows.chunks(self.input_names.len()).map(|row| row[input]).collect()
    }

    fn set_column(&self, rows: &mut [f64], input: usize, column: Vec<f64>) {
        for (row, value) in rows.chunks_mut(self.input_names.len()).zip(column) {
            row[input] = value;
        }
    }
}
