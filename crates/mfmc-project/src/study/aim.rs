//! Reads what to estimate and how well: the study's goal, and the `[[output]]` tables.

use mfmc::{Goal, Method, OnFailure, OutputGoal, Planner, Statistic};
use toml::Spanned;

use super::file::{OutputEntry, StatisticEntry, StudyFile};
use super::inputs::Declared;
use super::text::{Result, Text};
use crate::error::{ensure, some_of};

const MAX_PILOT: usize = 1_000_000;

/// What to estimate and how. A change here makes a new plan, which builds on the runs so far.
#[derive(Debug, Clone)]
pub(crate) struct Aim {
    pub(crate) budget: Option<f64>,
    pub(crate) rmse: Option<f64>,
    pub(crate) relative_error: Option<f64>,
    /// The outputs with goals of their own, by name. Until the models have named their outputs,
    /// each has the place of its table.
    pub(crate) outputs: Vec<(String, OutputGoal)>,
    /// Whether the study goes on where the high-fidelity model fails.
    pub(crate) continues: bool,
    pub(crate) statistics: Vec<Statistic>,
    pub(crate) method: Method,
    pub(crate) min_samples: u64,
    pub(crate) pilot: Option<usize>,
    pub(crate) reuse_pilot: bool,
}

impl Aim {
    /// The `names` are those of the outputs, if the file tells them.
    pub(super) fn read(
        text: Text<'_>,
        file: &StudyFile,
        inputs: &Declared,
        names: Option<&[String]>,
    ) -> Result<Self> {
        let budget = file.budget.as_ref().map(|it| text.positive("budget", it)).transpose()?;
        let rmse = file.rmse.as_ref().map(|it| text.positive("rmse", it)).transpose()?;
        let relative_error = relative_error(text, file.relative_error.as_ref())?;
        let own_names = text.names(file.output.iter().map(|entry| &entry.name))?;
        let mut outputs = Vec::new();
        for (entry, name) in file.output.iter().zip(own_names) {
            if let Some(Err(problem)) = names.map(|names| place(&name, names)) {
                return Err(text.error(&entry.name, problem));
            }
            outputs.push((name, output_goal(text, entry, inputs, outputs.len())?));
        }
        let own_target = outputs.iter().find_map(|(_, goal)| goal.rmse.or(goal.relative_error));
        ensure!(
            budget.or(rmse).or(relative_error).or(own_target).is_some(),
            "give a `budget`, an `rmse` or a `relative_error` to reach, or both kinds, above the \
             first table"
        );
        ensure!(
            file.pilot.is_none_or(|size| (2..=MAX_PILOT).contains(&size)),
            "`pilot` must be from 2 to {MAX_PILOT}"
        );
        Ok(Self {
            budget,
            rmse,
            relative_error,
            outputs,
            continues: file.on_failure == OnFailure::Continue,
            statistics: match &file.statistics {
                Some(entries) => statistics(text, entries, inputs)?,
                None => vec![Statistic::Mean],
            },
            method: file.method,
            min_samples: file.min_samples.map_or(Planner::default().min_samples, u64::from),
            pilot: file.pilot,
            reuse_pilot: file.reuse_pilot,
        })
    }

    /// The goal, once so much of the budget is `wasted`.
    pub(crate) fn goal(&self, wasted: f64) -> Goal {
        match (self.budget, self.rmse) {
            (Some(budget), Some(rmse)) => Goal::Both { rmse, budget: budget - wasted },
            (Some(budget), None) => Goal::Budget(budget - wasted),
            (None, Some(rmse)) => Goal::Rmse(rmse),
            (None, None) => Goal::Targets,
        }
    }

    /// The outputs' own goals, for outputs with these names.
    pub(crate) fn output_goals(&self, names: &[String]) -> crate::Result<Vec<OutputGoal>> {
        let placed = |(name, goal): &(String, OutputGoal)| {
            let output = place(name, names).map_err(crate::Error::Invalid)?;
            Ok(OutputGoal { output, ..goal.clone() })
        };
        self.outputs.iter().map(placed).collect()
    }

    /// The statistics that add points to a sample.
    pub(crate) fn sobol_statistics(&self) -> Vec<&Statistic> {
        let is_sobol = |it: &&Statistic| matches!(it, Statistic::Sobol | Statistic::SobolGroups(_));
        let mut all = Vec::from_iter(self.statistics.iter().filter(is_sobol));
        for own in self.outputs.iter().flat_map(|(_, goal)| &goal.statistics).filter(is_sobol) {
            if !all.contains(&own) {
                all.push(own);
            }
        }
        all
    }
}

fn place(name: &str, names: &[String]) -> std::result::Result<usize, String> {
    names.iter().position(|it| it == name).ok_or_else(|| {
        let names = some_of(names.iter().map(|name| format!("{name:?}")));
        format!("an [[output]] table has the name {name:?}, but the outputs are {names}")
    })
}

fn output_goal(
    text: Text<'_>,
    entry: &OutputEntry,
    inputs: &Declared,
    output: usize,
) -> Result<OutputGoal> {
    let statistics = entry.statistics.as_ref().map(|it| statistics(text, it, inputs));
    Ok(OutputGoal {
        output,
        statistics: statistics.transpose()?.unwrap_or_default(),
        rmse: entry.rmse.as_ref().map(|it| text.positive("rmse", it)).transpose()?,
        relative_error: relative_error(text, entry.relative_error.as_ref())?,
    })
}

fn relative_error(text: Text<'_>, part: Option<&Spanned<f64>>) -> Result<Option<f64>> {
    let checked = |part: &Spanned<f64>| match *part.get_ref() {
        value if value > 0.0 && value < 1.0 => Ok(value),
        _ => Err(text.error(part, "`relative_error` must be between 0 and 1, such as 0.05 for 5%")),
    };
    part.map(checked).transpose()
}

/// A list of statistics, which the library finds no fault with.
fn statistics(
    text: Text<'_>,
    entries: &Spanned<Vec<StatisticEntry>>,
    inputs: &Declared,
) -> Result<Vec<Statistic>> {
    let statistics = entries.get_ref().iter().map(|entry| statistic(text, entry, inputs));
    let statistics = statistics.collect::<Result<_>>()?;
    let study = mfmc::Study { statistics, ..mfmc::Study::new(&inputs.inputs) };
    study.draw(mfmc::Stream::PILOT, 0..0).map_err(|error| text.error(entries, error))?;
    Ok(study.statistics)
}

fn statistic(text: Text<'_>, entry: &StatisticEntry, inputs: &Declared) -> Result<Statistic> {
    Ok(match entry {
        StatisticEntry::Mean => Statistic::Mean,
        StatisticEntry::Variance => Statistic::Variance,
        StatisticEntry::StdDev => Statistic::StdDev,
        StatisticEntry::Skewness => Statistic::Skewness,
        StatisticEntry::Kurtosis => Statistic::Kurtosis,
        StatisticEntry::Covariance => Statistic::Covariance,
        StatisticEntry::Below(threshold) => Statistic::Below(*threshold),
        StatisticEntry::Cvar(probability) => Statistic::Cvar(*probability),
        StatisticEntry::Sobol => Statistic::Sobol,
        StatisticEntry::SobolGroups(groups) => {
            let indices = |names: &Vec<_>| inputs.group(text, names);
            Statistic::SobolGroups(groups.iter().map(indices).collect::<Result<_>>()?)
        }
        StatisticEntry::Exceedance(threshold) => Statistic::Exceedance(*threshold),
        StatisticEntry::Quantile(probability) => Statistic::Quantile(*probability),
    })
}
