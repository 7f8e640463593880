//! The `coverage` command: how often the intervals hold the truth, and how large the errors are.

use std::io::Write;

use mfmc::{Estimate, Goal, Method, OutputResults, Planner, Statistic, Study};
use rayon::prelude::*;
use report::{Cell, Table};

use crate::analytic::Ensemble;
use crate::{Error, Result};

const PILOTS: [usize; 3] = [10, 20, 50];

/// Measure the estimators' coverage and errors on models whose statistics are known.
#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The number of independent studies behind each figure.
    #[arg(long, default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    pub replicates: u32,
    /// The seed of the first of them.
    #[arg(long, default_value_t = 0)]
    pub seed: u64,
}

/// Runs the command, and prints its four tables.
///
/// # Errors
/// If a study fails, or the tables cannot be printed.
pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let trials = [
        Trial { ensemble: Ensemble::monomials()?, budget: 100.0, args },
        Trial { ensemble: Ensemble::ishigami()?, budget: 200.0, args },
    ];
    let mut print =
        |title: &str, table: Table| writeln!(out, "{title}\n{table}").map_err(Error::Print);
    print(
        "Coverage of the 95% intervals, in percent; the pilot is not charged",
        coverage(&trials)?,
    )?;
    print("The mean by each method, after a pilot of 50 that is not charged", methods(&trials)?)?;
    print("The mean with the pilot charged, and reused or not", reuse(&trials)?)?;
    print("The mean to a target error, with all defaults", targets(&trials)?)
}

fn coverage(trials: &[Trial]) -> Result<Table> {
    let mut table = Table::new([
        "Models",
        "Pilot",
        "Mean",
        "Variance",
        "Exceedance",
        "Quantile",
        "Sobol, least",
    ]);
    for trial in trials {
        let Ensemble { name, mean, variance, upper_decile, ref sobol, .. } = trial.ensemble;
        for pilot in PILOTS {
            let replicates = |statistic| trial.in_steps(statistic, Method::Auto, pilot, 1.0);
            let covered =
                |statistic, truth, pick: fn(&OutputResults) -> Estimate| -> Result<Cell> {
                    Ok(percent(Score::new(replicates(statistic)?.iter().map(pick), truth).coverage))
                };
            table.row([
                name.into(),
                pilot.into(),
                covered(Statistic::Mean, mean, |output| output.mean)?,
                covered(Statistic::Variance, variance, |output| output.variance)?,
                covered(Statistic::Exceedance(upper_decile), 0.1, |output| {
                    output.exceedances[0].probability
                })?,
                covered(Statistic::Quantile(0.9), upper_decile, |output| {
                    output.quantiles[0].value
                })?,
                if sobol.is_empty() { Cell::Empty } else { percent(trial.sobol_coverage(pilot)?) },
            ]);
        }
    }
    Ok(table)
}

fn methods(trials: &[Trial]) -> Result<Table> {
    let mut table = Table::new(["Models", "Method", "MSE", "MSE over the default's"]);
    for trial in trials {
        let mut default = None;
        for method in [Method::Auto, Method::Blue, Method::Mfmc, Method::Mlmc, Method::Mc] {
            let mse = trial.score_means(&trial.in_steps(Statistic::Mean, method, 50, 1.0)?).mse;
            let ratio = mse / *default.get_or_insert(mse);
            let name = format!("{method:?}").to_lowercase();
            table.row([
                trial.ensemble.name.into(),
                name.into(),
                Cell::Rounded(mse, 3),
                Cell::Rounded(ratio, 3),
            ]);
        }
    }
    Ok(table)
}

fn reuse(trials: &[Trial]) -> Result<Table> {
    let mut table = Table::new(["Models", "Pilot", "Reused", "RMSE", "Bias over RMSE", "Coverage"]);
    for trial in trials {
        for (pilot, reuse_pilot) in PILOTS.into_iter().flat_map(|n| [(n, false), (n, true)]) {
            let study = Study { pilot_size: Some(pilot), reuse_pilot, ..trial.study() };
            let score = trial.score_means(&trial.in_one_call(&study, Goal::Budget(trial.budget))?);
            table.row([
                trial.ensemble.name.into(),
                pilot.into(),
                if reuse_pilot { "yes" } else { "no" }.into(),
                Cell::Rounded(score.mse.sqrt(), 3),
                format!("{:+.2}", score.bias / score.mse.sqrt()).into(),
                percent(score.coverage),
            ]);
        }
    }
    Ok(table)
}

fn targets(trials: &[Trial]) -> Result<Table> {
    let mut table = Table::new(["Models", "Plain runs needed", "RMSE over the target", "Coverage"]);
    for trial in trials {
        for plain_runs in [100u64, 10_000] {
            let target = (trial.ensemble.variance / plain_runs as f64).sqrt();
            let score = trial.score_means(&trial.in_one_call(&trial.study(), Goal::Rmse(target))?);
            let ratio = Cell::Rounded(score.mse.sqrt() / target, 2);
            table.row([
                trial.ensemble.name.into(),
                plain_runs.into(),
                ratio,
                percent(score.coverage),
            ]);
        }
    }
    Ok(table)
}

fn percent(fraction: f64) -> Cell {
    Cell::Rounded(100.0 * fraction, 4)
}

/// An ensemble with its budget, in high-fidelity runs.
struct Trial<'a> {
    ensemble: Ensemble,
    budget: f64,
    args: &'a Args,
}

impl Trial<'_> {
    fn study(&self) -> Study<'_> {
        Study::new(&self.ensemble.inputs)
    }

    /// The results of `job` on the study with each seed.
    fn replicates(
        &self,
        study: &Study,
        job: impl Fn(&Study, &mfmc::Models) -> mfmc::Result<mfmc::Results> + Sync,
    ) -> Result<Vec<OutputResults>> {
        let replicate = |index: u32| {
            let study = Study { seed: self.args.seed.wrapping_add(index.into()), ..study.clone() };
            Ok(job(&study, &self.ensemble.runner()?)?.outputs.swap_remove(0))
        };
        (0..self.args.replicates).into_par_iter().map(replicate).collect()
    }

    fn in_one_call(&self, study: &Study, goal: Goal) -> Result<Vec<OutputResults>> {
        self.replicates(study, |study, models| study.run(models, goal))
    }

    /// Replicates that each have their own pilot, and then a multiple of the budget to spend.
    fn in_steps(
        &self,
        statistic: Statistic,
        method: Method,
        pilot: usize,
        budgets: f64,
    ) -> Result<Vec<OutputResults>> {
        let planner = Planner { method, ..Planner::default() };
        let study = Study { statistics: vec![statistic], planner, ..self.study() };
        self.replicates(&study, |study, models| {
            let pilot = study.pilot(models, pilot)?;
            study.execute(models, &pilot, &study.plan(&pilot, Goal::Budget(budgets * self.budget))?)
        })
    }

    fn score_means(&self, replicates: &[OutputResults]) -> Score {
        Score::new(replicates.iter().map(|output| output.mean), self.ensemble.mean)
    }

    /// The least coverage of any main or total index, with the budget for each point of a sample.
    fn sobol_coverage(&self, pilot: usize) -> Result<f64> {
        let points = self.ensemble.inputs.dimension() + 2;
        let replicates = self.in_steps(Statistic::Sobol, Method::Auto, pilot, points as f64)?;
        let of_input = |(input, &[main, total]): (usize, &[f64; 2])| {
            let indices = || replicates.iter().map(|output| &output.sobol[input]);
            let main = Score::new(indices().map(|indices| indices.main), main);
            main.coverage.min(Score::new(indices().map(|indices| indices.total), total).coverage)
        };
        Ok(self.ensemble.sobol.iter().enumerate().map(of_input).fold(1.0, f64::min))
    }
}

/// How replicates of an estimate compare with the truth. A missing interval counts as a miss.
#[derive(Default)]
struct Score {
    bias: f64,
    mse: f64,
    coverage: f64,
}

impl Score {
    fn new(estimates: impl ExactSizeIterator<Item = Estimate>, truth: f64) -> Self {
        let share = (estimates.len() as f64).recip();
        let mut score = Self::default();
        for estimate in estimates {
            score.bias += share * (estimate.estimate - truth);
            score.mse += share * (estimate.estimate - truth).powi(2);
            score.coverage += share * f64::from(estimate.covers(truth));
        }
        score
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_has_a_fifth_of_mfmcs_error_on_the_monomials() {
        let args = Args { replicates: 400, seed: 0 };
        let trial = Trial { ensemble: Ensemble::monomials().unwrap(), budget: 100.0, args: &args };
        let [default, nested] = [Method::Auto, Method::Mfmc].map(|method| {
            trial.score_means(&trial.in_steps(Statistic::Mean, method, 50, 1.0).unwrap()).mse
        });
        assert!(nested > 5.0 * default, "{nested} against {default}");
    }

    #[test]
    fn the_exact_statistics_are_those_of_the_models() {
        for ensemble in [Ensemble::monomials().unwrap(), Ensemble::ishigami().unwrap()] {
            let statistics = vec![Statistic::Sobol, Statistic::Quantile(0.9)];
            let planner = Planner { method: Method::Mc, ..Planner::default() };
            let study = Study { statistics, planner, ..Study::new(&ensemble.inputs) };
            let results = study.run(&ensemble.runner().unwrap(), Goal::Budget(1e6)).unwrap();
            let output = &results.outputs[0];
            let mut pairs = vec![
                (output.mean, ensemble.mean),
                (output.variance, ensemble.variance),
                (output.quantiles[0].value, ensemble.upper_decile),
            ];
            for (indices, &[main, total]) in output.sobol.iter().zip(&ensemble.sobol) {
                pairs.extend([(indices.main, main), (indices.total, total)]);
            }
            for (estimate, exact) in pairs {
                assert!(
                    (estimate.estimate - exact).abs() < 4.0 * estimate.std_error,
                    "{estimate:?}"
                );
            }
        }
    }
}
