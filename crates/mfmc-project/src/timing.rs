//! Learns a model's start-up time and time per sample from its batches, and sizes the next one.

use serde::{Deserialize, Serialize};

/// A batch is this many times as long as its start-up.
pub(crate) const START_UPS_PER_BATCH: f64 = 10.0;

/// A call that takes longer than this many seconds is not doubled to see if it is all start-up.
const LONGEST_START_UP: f64 = 120.0;

/// A model that takes longer than this many seconds to start is not run just to time it.
const LONGEST_TRIAL_START_UP: f64 = 10.0;

/// The number of batches that are remembered, so that a cost follows the machine.
const WINDOW: usize = 64;

/// A batch that takes this many times as long as most others allow for was held up.
const HELD_UP: f64 = 5.0;

/// A model's latest batches.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Timing(Vec<Call>);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Call {
    rows: u64,
    seconds: f64,
    /// Whether it was a worker's first, which fills caches.
    is_cold: bool,
}

/// The least-squares line through (samples, seconds), of the batches that nothing held up.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Line {
    /// The intercept, once batches have differed in size.
    start_up: Option<f64>,
    per_row: f64,
    /// The most times longer than the line that a batch took.
    slowest: f64,
    mean: f64,
    is_cold: bool,
    /// The most samples in a batch.
    pub(crate) largest: u64,
}

impl Timing {
    pub(crate) fn add(&mut self, rows: u64, seconds: f64, is_cold: bool) {
        if self.0.len() == WINDOW {
            self.0.remove(0);
        }
        self.0.push(Call { rows, seconds: seconds.max(1e-9), is_cold });
    }

    /// Nothing is known before the first batch.
    pub(crate) fn line(&self) -> Option<Line> {
        let is_cold = self.0.iter().all(|call| call.is_cold);
        let alike = Vec::from_iter(self.0.iter().filter(|call| call.is_cold == is_cold));
        let is_usual = |call: &&&Call| {
            let allows = |other: &&&Call| {
                let most = other.seconds * (call.rows as f64 / other.rows as f64).max(1.0);
                call.seconds <= HELD_UP * most
            };
            2 * alike.iter().filter(allows).count() > alike.len()
        };
        let calls = Vec::from_iter(alike.iter().filter(is_usual));
        let sum = |term: fn(f64, f64) -> f64| -> f64 {
            calls.iter().map(|call| term(call.rows as f64, call.seconds)).sum()
        };
        let (count, rows, seconds) = (calls.len() as f64, sum(|n, _| n), sum(|_, t| t));
        let (squares, products) = (sum(|n, _| n * n), sum(|n, t| n * t));

        let spread = count * squares - rows * rows;
        let intercept = (seconds - rows * (count * products - rows * seconds) / spread) / count;
        // It is held below the shortest batch, so that noise cannot make a model seem free.
        let shortest = calls.iter().map(|call| call.seconds).reduce(f64::min)?;
        let start_up = (spread > 0.0).then(|| intercept.clamp(0.0, 0.95 * shortest));
        let per_row = (products - rows * start_up.unwrap_or(0.0)) / squares;
        let pace =
            |call: &&&Call| call.seconds / (start_up.unwrap_or(0.0) + per_row * call.rows as f64);
        Some(Line {
            start_up,
            per_row,
            slowest: calls.iter().map(pace).fold(1.0, f64::max),
            mean: seconds / count,
            is_cold,
            largest: self.0.iter().map(|call| call.rows).max()?,
        })
    }

    pub(crate) fn cost(&self) -> Option<f64> {
        self.line().map(Line::cost)
    }
}

impl Line {
    /// The seconds per sample in a batch of the usual size, with its share of the start-up.
    pub(crate) fn cost(self) -> f64 {
        let rows = self.batch_size(0.0, f64::INFINITY).max(self.largest);
        self.per_row + self.start_up.unwrap_or(0.0) / rows as f64
    }

    /// The seconds of start-up and per sample, at the pace of the slowest batch.
    pub(crate) fn at_slowest(self) -> (f64, f64) {
        (self.slowest * self.start_up.unwrap_or(0.0), self.slowest * self.per_row)
    }

    /// The samples that fill `at_least` seconds, or more if the start-up calls for it, but never
    /// more than `at_most` seconds.
    pub(crate) fn batch_size(self, at_least: f64, at_most: f64) -> u64 {
        let seconds = match self.start_up {
            Some(start_up) => START_UPS_PER_BATCH * start_up,
            None if self.mean < LONGEST_START_UP => 2.5 * self.mean,
            None => 0.0,
        };
        ((seconds.max(at_least).min(at_most) / self.per_row) as u64).max(1)
    }

    /// The size of a further batch that would show the time per sample, if start-up or a cold
    /// cache may hide it so far.
    pub(crate) fn trial_size(self) -> Option<u64> {
        let Some(start_up) = self.start_up.filter(|_| !self.is_cold) else {
            return (self.mean < LONGEST_TRIAL_START_UP).then_some(self.largest + 1);
        };
        let rows_per_start_up = (start_up / self.per_row) as u64;
        (start_up < LONGEST_TRIAL_START_UP && self.largest < rows_per_start_up)
            .then(|| (4 * rows_per_start_up).min(8 * self.largest))
    }

    /// The samples that a call must have got through, to have lasted so long.
    pub(crate) fn rows_in(self, seconds: f64) -> u64 {
        // On a busy machine a start can take a few times as long as usual, or a moment more.
        let start_up = 3.0 * self.start_up.unwrap_or(0.0) + 0.2;
        ((seconds - start_up) / self.per_row) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn timing(start_up: f64, per_row: f64, sizes: &[u64]) -> Timing {
        let mut timing = Timing::default();
        sizes.iter().for_each(|&rows| timing.add(rows, start_up + per_row * rows as f64, false));
        timing
    }

    fn line(start_up: f64, per_row: f64, sizes: &[u64]) -> Line {
        timing(start_up, per_row, sizes).line().unwrap()
    }

    #[test]
    fn a_slow_start_is_spread_over_a_large_batch() {
        let line = line(8.0, 0.5, &[1, 2]);
        assert_eq!(line.batch_size(1.0, f64::INFINITY), 160);
        assert_eq!(line.batch_size(1.0, 20.0), 40);
        assert_eq!(line.cost(), 0.55);
    }

    #[test]
    fn trials_find_a_cost_that_start_up_hides() {
        // Starting takes 0.1 s, give or take, and a sample 0.1 ms.
        let mut timing = Timing::default();
        for (rows, seconds) in [(1, 0.09), (1, 0.1), (4, 0.11)] {
            timing.add(rows, seconds, false);
        }
        assert!(timing.cost().unwrap() > 1e-3);
        while let Some(rows) = timing.line().unwrap().trial_size() {
            timing.add(rows, 0.1 + 1e-4 * rows as f64, false);
        }
        assert!((1e-4..1.5e-4).contains(&timing.cost().unwrap()), "{timing:?}");
    }

    #[test]
    fn slow_samples_go_one_at_a_time() {
        assert_eq!(line(0.0, 3600.0, &[1]).batch_size(1.0, f64::INFINITY), 1);
        assert_eq!(line(0.1, 5.0, &[1]).batch_size(1.0, f64::INFINITY), 2);
        assert_eq!(line(0.1, 5.0, &[1, 2]).trial_size(), None);
        assert_eq!(line(0.1, 5.0, &[1, 2]).batch_size(1.0, f64::INFINITY), 1);
    }

    #[test]
    fn cold_caches_and_a_pause_change_no_cost() {
        let mut timing = timing(0.1, 0.01, &[2, 8]);
        let cost = timing.cost();
        (0..8).for_each(|_| timing.add(1, 30.0, true));
        timing.add(4, 60.0, false);
        assert_eq!(timing.cost(), cost);
    }
}
