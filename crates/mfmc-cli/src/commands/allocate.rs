//! `mfmc allocate`: the plan for a covariance or a pilot.

use std::num::ParseFloatError;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::ArgGroup;
use mfmc::{Covariance, Goal, Method, Pilot, Planner};
use report::number;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use sheet::{Matrix, Sheet};

use super::print;
use crate::terminal::say;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("source").required(true)))]
#[command(group(ArgGroup::new("goal").required(true)))]
#[command(allow_negative_numbers = true)]
pub(crate) struct Args {
    /// The models' covariance, as a square CSV table with the high-fidelity model first
    #[arg(long, group = "source", value_name = "FILE")]
    covariance: Option<PathBuf>,
    /// Outputs on shared samples, as CSV with a column per model and the high-fidelity one first
    #[arg(long, group = "source", value_name = "FILE")]
    pilot: Option<PathBuf>,
    /// The pilot's columns to use, by name and in order [default: all that hold outputs]
    #[arg(long, value_delimiter = ',', conflicts_with = "covariance")]
    columns: Vec<String>,
    /// The cost of one run of each model, separated by commas
    #[arg(long, required = true, value_delimiter = ',', value_parser = cost)]
    costs: Vec<f64>,
    /// The most to spend, in the units of the costs
    #[arg(long, group = "goal")]
    budget: Option<f64>,
    /// The standard error of the mean to reach
    #[arg(long, group = "goal")]
    rmse: Option<f64>,
    /// One of auto, blue, mfmc, mlmc and mc
    #[arg(long, default_value = "auto", value_parser = method)]
    method: Method,
    /// The fewest samples of each group in use
    #[arg(long, default_value_t = Planner::default().min_samples, value_name = "N")]
    min_samples: u64,
    /// Print the plan as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let path = args.covariance.as_ref().or(args.pilot.as_ref()).expect("clap requires one");
    let (names, covariance) =
        read(path, args).with_context(|| format!("cannot use {}", path.display()))?;
    let goal =
        args.budget.map(Goal::Budget).or(args.rmse.map(Goal::Rmse)).expect("clap requires one");
    let planner =
        Planner { method: args.method, min_samples: args.min_samples, ..Planner::default() };
    let plan = planner.plan(&covariance, &args.costs, goal)?;
    if let Some(names) = &names {
        let priced =
            names.iter().zip(&args.costs).map(|(name, cost)| format!("{name:?} at {cost}"));
        say(format!(
            "Models and costs, high-fidelity first: {}",
            Vec::from_iter(priced).join(", ")
        ));
    }
    if args.json {
        return print(serde_json::to_string_pretty(&plan)?);
    }

    let names =
        names.unwrap_or_else(|| (0..args.costs.len()).map(|i| format!("model {i}")).collect());
    print(mfmc_project::plan_text(&plan, &names))?;
    let mut summary = format!(
        "\nCost {}, standard error {}",
        number(plan.cost, 6),
        number(plan.variance.sqrt(), 3)
    );
    let gain = covariance.variance(0) * args.costs[0] / (plan.cost * plan.variance);
    if gain.is_finite() {
        summary += &format!(", gain over plain Monte Carlo {}×", number(gain, 3));
    }
    print(summary + ".")
}

fn cost(text: &str) -> Result<f64, ParseFloatError> {
    text.trim().parse()
}

fn method(name: &str) -> Result<Method, Error> {
    Method::deserialize(StrDeserializer::new(&name.to_lowercase()))
}

/// The models' names, if the file has any, and their covariance.
fn read(path: &Path, args: &Args) -> Result<(Option<Vec<String>>, Covariance)> {
    let matrix = if args.covariance.is_some() {
        let sheet = Sheet::open(path)?;
        row_labels(&sheet, args.costs.len())
            .map_or_else(|| sheet.matrix(), |it| sheet.select(&it))?
    } else {
        Matrix::open(path, Some(&args.columns[..]).filter(|columns| !columns.is_empty()))?
    };
    let (models, costs) = (matrix.columns.len(), args.costs.len());
    ensure!(
        models == costs,
        "it has {models} columns of numbers, and --costs has {costs}; give one of \
         each for every model"
    );
    if args.covariance.is_some() {
        return Ok((matrix.names.clone(), Covariance::new(&matrix.rows())?));
    }
    let Matrix { names, columns: outputs, last_line } = matrix;
    let samples = outputs[0].len();
    ensure!(
        !outputs.iter().all(|column| ends_in_its_sum(column)),
        "line {last_line} is the sum of the rows above it, not a sample; delete it"
    );
    Ok((names, Pilot::from_outputs(outputs, samples, &args.costs)?.covariance(0)))
}

/// The labels of a covariance's rows, if they are the names of its columns.
fn row_labels(sheet: &Sheet, models: usize) -> Option<Vec<String>> {
    let names = sheet.names().filter(|names| names.len() == models + 1)?;
    let labels = |column| (0..sheet.row_count()).map(move |row| sheet.text(row, column));
    let is_labels = |&column: &usize| labels(column).all(|label| sheet.column(label).is_ok());
    Some(labels((0..names.len()).find(is_labels)?).map(str::to_owned).collect())
}

fn ends_in_its_sum(column: &[f64]) -> bool {
    let [samples @ .., last] = column else { return false };
    samples.len() >= 4 && (samples.iter().sum::<f64>() - last).abs() < 1e-4 * last.abs()
}
