//! The `estimate` command: the mean of a case to a target error, with nothing trained beforehand.

mod candidates;
pub mod gains;
mod plain;
pub mod section;

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mfmc::{Hierarchy, Outcome, Progress};
use report::{Cell, Table, number};
use serde_json::json;

use crate::{Case, Error, Output, Result};

/// The steps of the progress bar.
const BAR_STEPS: u64 = 1_000_000;
/// How long a job runs before it shows the bar.
const BAR_DELAY: Duration = Duration::from_secs(1);

/// Estimate the mean of a case from nothing: train, run a pilot, allocate and sample.
#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The case.
    pub case: Case,
    /// The standard error to reach.
    #[arg(long, value_name = "E", allow_negative_numbers = true)]
    pub rmse: f64,
    /// The seed of all samples.
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Print one JSON value in place of text.
    #[arg(long)]
    pub json: bool,
}

/// The mean of a case's output, with a standard error of at most `rmse`. The seed fixes the results.
///
/// # Errors
/// If `rmse` is not positive or is out of reach, or the full model fails.
pub fn estimate(case: Case, rmse: f64, seed: u64) -> Result<Outcome> {
    estimate_output(case, Output::Integral, rmse, seed, None)
}

fn estimate_output(
    case: Case,
    output: Output,
    rmse: f64,
    seed: u64,
    progress: Option<Progress>,
) -> Result<Outcome> {
    let inputs = case.inputs();
    let (model, candidates) = candidates::of(case, output);
    Ok(Hierarchy { inputs: &inputs, model, candidates, seed, progress }.run(rmse)?)
}

/// Runs the command.
///
/// # Errors
/// Those of [`estimate`], or if the results cannot be printed.
pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let outcome = estimate_with_bar(args)?;
    for failure in &outcome.failures {
        eprintln!("warning: a candidate could not be trained, and is left out: {failure}");
    }
    let text = if args.json { json(&outcome) } else { text(&outcome) };
    out.write_all(text.as_bytes()).map_err(Error::Print)
}

/// Shows each round of sampling, with the time that it has left, on a terminal's standard error.
fn estimate_with_bar(args: &Args) -> Result<Outcome> {
    let style = ProgressStyle::with_template("sampling {bar:30} {percent:>3}%, {eta} left");
    let bar = ProgressBar::new(BAR_STEPS)
        .with_style(style.expect("the template is valid"))
        .with_finish(ProgressFinish::AndClear);
    let start = Instant::now();
    let show = |fraction: f64| {
        if start.elapsed() > BAR_DELAY {
            bar.set_position((fraction * BAR_STEPS as f64) as u64);
        }
    };
    estimate_output(args.case, Output::Integral, args.rmse, args.seed, Some(&show))
}

fn json(outcome: &Outcome) -> String {
    let Outcome { results, trials, seconds, .. } = outcome;
    let mean = results.outputs[0].mean;
    let value = json!({
        "mean": mean.estimate,
        "std_error": mean.std_error,
        "interval": mean.interval,
        "seconds": seconds,
        "models": results.models,
        "trials": trials,
    });
    format!("{value:#}\n")
}

fn text(outcome: &Outcome) -> String {
    let Outcome { results, trials, seconds, .. } = outcome;
    let mean = results.outputs[0].mean;
    // Two digits of the standard error.
    let places = (1.0 - mean.std_error.log10().floor()).clamp(0.0, 16.0) as usize;
    let [low, high] = mean.interval.unwrap_or([f64::NAN; 2]);
    let [training, pilot, sampling, total] =
        [seconds.training, seconds.pilot, seconds.sampling, seconds.total].map(|s| number(s, 2));

    let mut table = Table::new(["Model", "Relative cost", "1 − ρ²", "Runs after training"]);
    let runs = |name: &str| {
        let model = results.models.iter().find(|model| model.name == name);
        model.map_or("left out".into(), |model| Cell::Count(model.evaluations))
    };
    let full = results.models[0].name.as_str();
    table.row([full.into(), Cell::Count(1), Cell::Empty, runs(full)]);
    for trial in trials {
        let [cost, unexplained] =
            [trial.relative_cost, trial.unexplained].map(|value| Cell::Rounded(value, 2));
        table.row([trial.name.as_str().into(), cost, unexplained, runs(&trial.name)]);
    }
    format!(
        "mean            {:.places$}\n\
         standard error  {:.places$}\n\
         95% interval    {low:.places$} to {high:.places$}\n\
         seconds         {total}: training {training}, pilot {pilot}, sampling {sampling}\n\n{table}",
        mean.estimate, mean.std_error
    )
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;

    fn output(case: Case, rmse: f64, json: bool) -> Result<String> {
        let mut out = Vec::new();
        run(&Args { case, rmse, seed: 0, json }, &mut out)?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn the_json_holds_the_reference_mean_and_the_phases() {
        let text = output(Case::Burgers3, 3e-5, true).unwrap();
        let value: serde_json::Value = serde_json::from_str(&text).unwrap();
        let number = |pointer| value.pointer(pointer).unwrap().as_f64().unwrap();
        assert!(number("/std_error") <= 3e-5);
        assert!((number("/mean") - Case::Burgers3.reference().mean).abs() < 1e-4);
        assert!(number("/interval/0") < number("/mean") && number("/mean") < number("/interval/1"));
        let phases = ["/seconds/training", "/seconds/pilot", "/seconds/sampling"].map(number);
        assert!(phases[0] >= 0.0 && phases[1] > 0.0 && phases[2] > 0.0);
        assert!(phases.iter().sum::<f64>() <= number("/seconds/total"));
        // Plain Monte Carlo needs a million.
        assert!(number("/models/0/evaluations") < 1000.0);
    }

    #[test]
    fn the_seed_fixes_the_estimate() {
        let mean = |seed| estimate(Case::Burgers, 1e-4, seed).unwrap().results.outputs[0].mean;
        assert_eq!(mean(0), mean(0));
        assert_ne!(mean(0), mean(1));
    }

    #[test]
    fn a_bad_target_is_refused_for_every_case() {
        for &case in Case::value_variants() {
            for rmse in [0.0, -1.0, f64::NAN] {
                let message = output(case, rmse, false).unwrap_err().to_string();
                assert!(message.contains("must be positive"), "{message}");
            }
        }
    }
}
