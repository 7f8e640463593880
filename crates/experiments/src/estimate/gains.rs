//! The `gains` command: how much faster `estimate` is than plain Monte Carlo, and whether its errors
//! are what it says.

use std::io::Write;

use rayon::prelude::*;
use report::{Cell, Table};

use super::estimate;
use super::plain::Plain;
use crate::{Case, Error, Result};

/// The cases with several inputs that take seconds. The two-dimensional one takes minutes.
pub(super) const CASES: [Case; 3] = [Case::Nls3, Case::Burgers3, Case::NlsField];
/// The number of seeds that are timed, one after another.
const TIMED_SEEDS: usize = 5;
/// The solves of a target too loose to train for.
const FEW_SOLVES: f64 = 100.0;

/// Time `estimate` against plain Monte Carlo, and check its errors over many seeds.
#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The cases.
    #[arg(value_name = "CASE", default_values_t = CASES)]
    pub cases: Vec<Case>,
    /// The number of seeds in the check of the errors. Zero skips it.
    #[arg(long, value_name = "N", default_value_t = 100)]
    pub seeds: u64,
}

/// The target error at which a case's gain is measured.
pub(super) fn tight_target(case: Case) -> f64 {
    match case {
        Case::Nls => 6.3e-2,
        Case::NlsMild => 1.9e-3,
        Case::Nls3 => 5.1e-4,
        Case::NlsField => 2.9e-4,
        Case::Burgers => 1.6e-6,
        Case::Burgers3 => 3.2e-6,
        Case::Burgers2d => 1e-5,
    }
}

/// The target at which its errors are checked, which keeps it well above the reference's own error.
fn loose_target(case: Case) -> f64 {
    10.0 * tight_target(case)
}

/// Runs the command.
///
/// # Errors
/// If an estimate fails, or the results cannot be printed.
pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut times = Table::new([
        "Case",
        "Target",
        "MC solves",
        "MC seconds",
        "Median seconds",
        "Median gain",
        "Least gain",
    ]);
    for &case in &args.cases {
        let plain = Plain::measure(case, 3)?;
        for target in [tight_target(case), plain.rmse(FEW_SOLVES)] {
            times.row(time(case, target, &plain)?);
        }
    }
    write!(out, "Time, over {TIMED_SEEDS} seeds\n\n{times}").map_err(Error::Print)?;
    if args.seeds == 0 {
        return Ok(());
    }

    let mut errors = Table::new([
        "Case",
        "Target",
        "RMSE / target",
        "Bias / target",
        "95% intervals that cover",
    ]);
    for &case in &args.cases {
        errors.row(check(case, loose_target(case), args.seeds)?);
    }
    write!(out, "\nErrors, over {} seeds\n\n{errors}", args.seeds).map_err(Error::Print)
}

fn time(case: Case, target: f64, plain: &Plain) -> Result<Vec<Cell>> {
    let seconds = |seed| Ok(estimate(case, target, seed as u64)?.seconds.total);
    let mut seconds = (0..TIMED_SEEDS).map(seconds).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    let (median, slowest) = (seconds[TIMED_SEEDS / 2], seconds[TIMED_SEEDS - 1]);
    let baseline = plain.seconds(target);
    let values =
        [target, plain.solves(target), baseline, median, baseline / median, baseline / slowest];
    Ok(labelled(case, &values))
}

fn check(case: Case, target: f64, seeds: u64) -> Result<Vec<Cell>> {
    let mean = |seed| Ok(estimate(case, target, seed)?.results.outputs[0].mean);
    let means = (0..seeds).into_par_iter().map(mean).collect::<Result<Vec<_>>>()?;
    let (truth, count) = (case.reference().mean, seeds as f64);
    let errors = || means.iter().map(|mean| (mean.estimate - truth) / target);
    let rmse = (errors().map(|error| error * error).sum::<f64>() / count).sqrt();
    let mut row = labelled(case, &[target, rmse, errors().sum::<f64>() / count]);
    row.push(Cell::Count(means.iter().filter(|mean| mean.covers(truth)).count() as u64));
    Ok(row)
}

/// The name of a case, followed by values to three digits.
pub(super) fn labelled(case: Case, values: &[f64]) -> Vec<Cell> {
    let values = values.iter().map(|&value| Cell::Rounded(value, 3));
    [case.to_string().into()].into_iter().chain(values).collect()
}
