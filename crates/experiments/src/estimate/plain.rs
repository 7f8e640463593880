//! Plain Monte Carlo on the full model, which every gain is measured against.

use std::time::Instant;

use mfmc::{Models, Study};

use crate::{Case, Equation, Result};

/// The time that plain Monte Carlo takes on a case, on all threads.
pub(super) struct Plain {
    variance: f64,
    pub(super) seconds_per_solve: f64,
}

impl Plain {
    /// Times the full model in large batches, and keeps the fastest of `repeats`.
    pub(super) fn measure(case: Case, repeats: u64) -> Result<Self> {
        let (inputs, model) = (case.inputs(), case.model());
        let models = Models::new(&[&model])?;
        let per_thread = match case.equation() {
            Equation::Nls => 24,
            Equation::Burgers => 2048,
            Equation::Burgers2d => 8,
        };
        let solves = per_thread * rayon::current_num_threads();
        let mut fastest = f64::INFINITY;
        for seed in 0..repeats {
            let start = Instant::now();
            Study { seed, ..Study::new(&inputs) }.pilot(&models, solves)?;
            fastest = fastest.min(start.elapsed().as_secs_f64());
        }
        Ok(Self { variance: case.reference().variance, seconds_per_solve: fastest / solves as f64 })
    }

    /// The solves that a standard error of `rmse` takes.
    pub(super) fn solves(&self, rmse: f64) -> f64 {
        self.variance / (rmse * rmse)
    }

    /// Their time.
    pub(super) fn seconds(&self, rmse: f64) -> f64 {
        self.solves(rmse) * self.seconds_per_solve
    }

    /// The standard error that so many solves reach.
    pub(super) fn rmse(&self, solves: f64) -> f64 {
        (self.variance / solves).sqrt()
    }
}
