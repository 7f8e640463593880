//! Learns a model's start-up time and time per sample from its batches, and sizes the next one.

use serde::{Deserialize, Serialize};

/// A batch is this many times as long as its start-up.
const START_UPS_PER_BATCH: f64 = 10.0;

/// A call that takes longer than this many seconds is not doubled to see if it is all start-up.
const LONGEST_START_UP: f64 = 120.0;

/// A model that takes longer than this many seconds to start is not run just to time it.
const LONGEST_TRIAL_START_UP: f64 = 10.0;

/// The sums for a least-squares line through (samples, seconds).
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Timing {
    batches: f64,
    rows: f64,
    seconds: f64,
    rows_squared: f64,
    rows_by_seconds: f64,
    shortest: f64,
    largest: u64,
}

impl Timing {
    /// The timing with one more batch.
    pub(crate) fn with(self, rows: u64, seconds: f64) -> Self {
        let (size, seconds) = (rows as f64, seconds.max(1e-9));
        Self {
            batches: self.batches + 1.0,
            rows: self.rows + size,
            seconds: self.seconds + seconds,
            rows_squared: self.rows_squared + size * size,
            rows_by_seconds: self.rows_by_seconds + size * seconds,
            shortest: if self.largest == 0 { seconds } else { self.shortest.min(seconds) },
            largest: self.largest.max(rows),
        }
    }

    /// The most samples in a batch so far.
    pub(crate) fn largest(&self) -> u64 {
        self.largest
    }

    /// The seconds per sample in a batch of the usual size, with its share of the start-up.
    pub(crate) fn cost(&self) -> Option<f64> {
        let rows = self.batch_size(0.0, f64::INFINITY)?.max(self.largest);
        Some(self.per_row() + self.start_up().unwrap_or(0.0) / rows as f64)
    }

    /// The samples that fill `at_least` seconds, or more if the start-up calls for it, but never
    /// more than `at_most` seconds. Nothing is known before the first batch.
    pub(crate) fn batch_size(&self, at_least: f64, at_most: f64) -> Option<u64> {
        if self.largest == 0 {
            return None;
        }
        let mean = self.seconds / self.batches;
        let seconds = match self.start_up() {
            Some(start_up) => START_UPS_PER_BATCH * start_up,
            None if mean < LONGEST_START_UP => 2.5 * mean,
            None => 0.0,
        };
        Some(((seconds.max(at_least).min(at_most) / self.per_row()) as u64).max(1))
    }

    /// The size of a further batch that would show the time per sample, if start-up hides it so
    /// far.
    pub(crate) fn trial_size(&self) -> Option<u64> {
        let start_up = self.start_up().filter(|&seconds| seconds < LONGEST_TRIAL_START_UP)?;
        let rows_per_start_up = (start_up / self.per_row()) as u64;
        (self.largest < rows_per_start_up).then(|| (4 * rows_per_start_up).min(8 * self.largest))
    }

    /// The line's intercept, once batches have differed in size. It is held below the shortest
    /// batch, so that noise cannot make a model seem free.
    fn start_up(&self) -> Option<f64> {
        let spread = self.batches * self.rows_squared - self.rows * self.rows;
        let slope = (self.batches * self.rows_by_seconds - self.rows * self.seconds) / spread;
        let intercept = (self.seconds - slope * self.rows) / self.batches;
        (spread > 0.0).then(|| intercept.clamp(0.0, 0.95 * self.shortest))
    }

    /// The best slope for that intercept.
    fn per_row(&self) -> f64 {
        (self.rows_by_seconds - self.rows * self.start_up().unwrap_or(0.0)) / self.rows_squared
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(start_up: f64, per_row: f64, sizes: &[u64]) -> Timing {
        let add = |timing: Timing, &rows: &u64| timing.with(rows, start_up + per_row * rows as f64);
        sizes.iter().fold(Timing::default(), add)
    }

    #[test]
    fn a_slow_start_is_spread_over_a_large_batch() {
        let timing = timing(8.0, 0.5, &[1, 2]);
        assert_eq!(timing.batch_size(1.0, f64::INFINITY), Some(160));
        assert_eq!(timing.batch_size(1.0, 20.0), Some(40));
        assert_eq!(timing.cost(), Some(0.55));
    }

    #[test]
    fn trials_find_a_cost_that_start_up_hides() {
        // Starting takes 0.1 s, give or take, and a sample 0.1 ms.
        let mut timing = Timing::default().with(1, 0.09).with(1, 0.1).with(4, 0.11);
        assert!(timing.cost().unwrap() > 1e-3);
        while let Some(rows) = timing.trial_size() {
            timing = timing.with(rows, 0.1 + 1e-4 * rows as f64);
        }
        assert!((1e-4..1.5e-4).contains(&timing.cost().unwrap()), "{timing:?}");
    }

    #[test]
    fn slow_samples_go_one_at_a_time() {
        assert_eq!(timing(0.0, 3600.0, &[1]).batch_size(1.0, f64::INFINITY), Some(1));
        assert_eq!(timing(0.1, 5.0, &[1]).batch_size(1.0, f64::INFINITY), Some(2));
        assert_eq!(timing(0.1, 5.0, &[1, 2]).trial_size(), None);
        assert_eq!(timing(0.1, 5.0, &[1, 2]).batch_size(1.0, f64::INFINITY), Some(1));
    }
}
