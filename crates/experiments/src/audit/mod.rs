//! The `audit` command: how often the intervals hold the truth, and how large the errors are.

mod gains;
mod hard;
mod problem;
mod score;
mod smooth;
#[cfg(test)]
mod tests;
mod trials;

use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};

use clap::builder::PossibleValuesParser;
use gains::Gain;
use mfmc::{ModelInfo, Models, Request, Runner, Sampling, Study};
pub use problem::{Kind, Problem, Reference, Truth};
use rayon::prelude::*;
use report::{Cell, Table};
use score::{Replicate, Row};
use serde::Serialize;
pub use smooth::ishigami;
use trials::{MEASURES, Trial};

use crate::{Error, Result};

/// Check the intervals and errors on problems whose statistics are known, and fail below the bounds.
#[derive(Debug, Clone, Default, clap::Args)]
pub struct Args {
    /// Run each problem at one budget, on fewer seeds.
    #[arg(long)]
    pub quick: bool,
    /// The number of studies behind each row [default: 1000, or 200 with --quick].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(2..=1_000_000))]
    pub seeds: Option<u64>,
    /// The seed of the first of them.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
    /// Use independent random samples and no surrogate, in place of the default.
    #[arg(long)]
    pub random: bool,
    /// Print the figures as JSON.
    #[arg(long)]
    pub json: bool,
    /// Only these problems.
    #[arg(long, num_args = 1.., value_name = "NAME",
        value_parser = PossibleValuesParser::new(problems().iter().map(|it| it.name)))]
    pub problem: Vec<String>,
    /// Only problems of these kinds.
    #[arg(long, num_args = 1..)]
    pub kind: Vec<Kind>,
    /// Only these statistics at a budget. `target` stands for any statistic at a target error.
    #[arg(long, num_args = 1..,
        value_parser = PossibleValuesParser::new(MEASURES.iter().map(|it| it.name).chain(["target"])))]
    pub statistic: Vec<String>,
    /// Only these budgets, in high-fidelity runs.
    #[arg(long, num_args = 1..)]
    pub budget: Vec<f64>,
}

/// All the audit's problems.
pub fn problems() -> Vec<Problem> {
    smooth::problems().into_iter().chain(hard::problems()).collect()
}

/// All that an audit finds.
#[derive(Debug, Default, Serialize)]
struct Findings {
    rows: Vec<Row>,
    gains: Vec<Gain>,
    /// The trials that have no row, since a study failed.
    errors: Vec<String>,
}

/// Runs the command, and returns whether anything was run and all of it kept its bounds.
///
/// # Errors
/// If the findings cannot be printed.
pub fn run(args: &Args, out: &mut impl Write) -> Result<bool> {
    let (problems, mut findings) = (problems(), Findings::default());
    for trial in problems.iter().flat_map(Trial::all).filter(|trial| args.selects(trial)) {
        let seeds = 0..args.seeds.unwrap_or(if args.quick { 200 } else { 1000 });
        let run = |index: u64| {
            let (seed, name) = (args.seed.wrapping_add(index), trial.problem.name);
            replicate(&trial, &args.study(&trial, seed)).map_err(|error| {
                format!("{name}, {}, {:?}, seed {seed}: {error}", trial.measure.name, trial.goal)
            })
        };
        match seeds.into_par_iter().map(run).collect::<Result<Vec<_>, _>>() {
            Ok(replicates) => findings.rows.push(Row::new(&trial, &replicates, args.random)),
            Err(error) => findings.errors.push(error),
        }
    }
    let smooth = problems.iter().filter(|it| it.kind == Kind::Smooth).count();
    findings.gains = gains::gains(&findings.rows, smooth, args.random);
    if findings.rows.is_empty() && findings.errors.is_empty() {
        findings.errors.push("no trial passes all the filters".into());
    }
    let text =
        if args.json { format!("{:#}", serde_json::json!(findings)) } else { findings.text() };
    writeln!(out, "{text}").map_err(Error::Print)?;
    Ok(findings.failures() == 0)
}

impl Args {
    /// The study behind one replicate, with the defaults.
    fn study<'a>(&self, trial: &Trial<'a>, seed: u64) -> Study<'a> {
        let statistics = vec![(trial.measure.ask)(trial.reference.argument)];
        let sampling = if self.random { Sampling::Random } else { Sampling::default() };
        Study { seed, statistics, sampling, ..Study::new(&trial.problem.inputs) }
    }

    fn selects(&self, trial: &Trial) -> bool {
        fn allows<T: PartialEq<U>, U>(filter: &[T], value: U) -> bool {
            filter.is_empty() || filter.iter().any(|allowed| *allowed == value)
        }
        (!self.quick || trial.is_quick())
            && !(self.random && trial.problem.kind == Kind::Rare)
            && allows(&self.problem, trial.problem.name)
            && allows(&self.kind, trial.problem.kind)
            && allows(&self.statistic, trial.budget().map_or("target", |_| trial.measure.name))
            && allows(&self.budget, trial.budget().unwrap_or(f64::NAN))
    }
}

fn replicate(trial: &Trial, study: &Study) -> mfmc::Result<Replicate> {
    let runner = Counting { models: trial.problem.runner()?, rounds: AtomicUsize::new(0) };
    let results = study.run(&runner, trial.goal)?;
    let mut estimates = (trial.measure.read)(&results, trial.reference.output);
    // An output that looked constant has no Sobol indices.
    let missing = mfmc::Estimate { estimate: f64::NAN, interval: None, ..results.outputs[0].mean };
    estimates.resize(trial.reference.truths.len(), missing);
    Ok(Replicate { estimates, cost: results.cost, rounds: runner.rounds.into_inner() })
}

/// Models in this process, with a count of the rounds in which they are asked for runs.
struct Counting<'a> {
    models: Models<'a>,
    rounds: AtomicUsize,
}

impl Runner for Counting<'_> {
    fn models(&self) -> Vec<ModelInfo> {
        self.models.models()
    }

    fn prepare(&self, requests: &[Request]) -> mfmc::Result<()> {
        self.rounds.fetch_add(usize::from(!requests.is_empty()), Ordering::Relaxed);
        self.models.prepare(requests)
    }

    fn outputs(&self) -> usize {
        self.models.outputs()
    }

    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> mfmc::Result<()> {
        self.models.fetch(request, inputs, outputs)
    }

    fn measured_cost(&self, model: usize, draw: &dyn Fn(usize) -> Vec<f64>) -> mfmc::Result<f64> {
        self.models.measured_cost(model, draw)
    }
}

impl Findings {
    fn failures(&self) -> usize {
        let faults =
            self.rows.iter().map(|it| &it.faults).chain(self.gains.iter().map(|it| &it.faults));
        faults.filter(|faults| !faults.is_empty()).count() + self.errors.len()
    }

    fn text(&self) -> String {
        let figure = |value: f64| Cell::Rounded(value, 3);
        let percent = |share: f64| Cell::from(format!("{:.1}%", 100.0 * share));
        #[rustfmt::skip]
        let mut rows = Table::new([
            "Problem", "Statistic", "Goal", "Coverage", "RMSE", "Plain", "Bias/RMSE", "Half-width",
            "Plain", "Rounds", "Spent", "Fails on",
        ]);
        for row in &self.rows {
            let output =
                if row.kind == Kind::Outputs { format!(" {}", row.output) } else { "".into() };
            let target = || format!("±{:.2e}", row.target.unwrap_or_default());
            rows.row([
                format!("{}{output}", row.problem).into(),
                row.statistic.into(),
                row.budget.map_or_else(target, |budget| budget.to_string()).into(),
                row.coverage.map_or(Cell::Empty, percent),
                figure(row.rmse),
                figure(row.plain_rmse),
                format!("{:+.2}", row.bias_over_rmse).into(),
                figure(row.half_width),
                figure(row.plain_half_width),
                row.rounds.into(),
                row.budget.map_or(figure(row.cost), |budget| percent(row.cost / budget)),
                row.faults.join(", ").into(),
            ]);
        }
        let mut gains = Table::new([
            "Smooth means at",
            "Plain RMSE/RMSE",
            "Least",
            "Half-width/RMSE",
            "Fails on",
        ]);
        for it in &self.gains {
            let figures = [it.budget, it.accuracy, it.least_accuracy, it.half_width_over_rmse];
            gains.row(figures.map(figure).into_iter().chain([it.faults.join(", ").into()]));
        }
        let gains = if self.gains.is_empty() { String::new() } else { format!("{gains}\n") };
        let errors: String = self.errors.iter().map(|error| format!("{error}\n")).collect();
        format!("{rows}\n{gains}{errors}Failures: {}", self.failures())
    }
}
