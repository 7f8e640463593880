//! What is asked of each output: its statistics, and the error that the first of them is to reach.

use std::collections::BTreeMap;

use super::results::Statistic;
use crate::error::{Result, require};

/// The standard errors within which an estimate's size is unknown. A relative error takes it to be
/// that large, so that an estimate near 0 does not call for endless samples at once.
const VAGUE: f64 = 3.0;

/// The goals of one output, where they are not the study's.
///
/// A target is for the output's first statistic. With both kinds, the looser one counts.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OutputGoal {
    /// The output's place, from 0.
    pub output: usize,
    /// Its statistics, or none for the study's.
    pub statistics: Vec<Statistic>,
    /// The standard error to reach.
    pub rmse: Option<f64>,
    /// The same as a part of the estimate, or of the largest for a statistic of several numbers.
    pub relative_error: Option<f64>,
}

/// A standard error to reach.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    rmse: f64,
    relative: f64,
}

impl Target {
    fn new(rmse: Option<f64>, relative: Option<f64>) -> Result<Option<Self>> {
        if let Some(rmse) = rmse {
            require!(
                rmse > 0.0 && rmse.is_finite(),
                "the target error must be positive and finite, not {rmse}"
            );
        }
        if let Some(part) = relative {
            require!(
                part > 0.0 && part < 1.0,
                "a relative error must be between 0 and 1, such as 0.05 for 5%, and not {part}"
            );
        }
        let target = Self { rmse: rmse.unwrap_or(0.0), relative: relative.unwrap_or(0.0) };
        Ok(rmse.or(relative).map(|_| target))
    }

    /// The error allowed to an estimate of this size, which now has this error.
    pub(crate) fn tolerance(self, size: f64, error: f64) -> f64 {
        let vague = if error.is_finite() { (VAGUE * self.relative).min(0.5) * error } else { 0.0 };
        self.rmse.max(self.relative * size).max(vague).max(f64::MIN_POSITIVE)
    }
}

/// What is asked of one output.
#[derive(Clone)]
pub(crate) struct Aim {
    /// Places among the statistics of all outputs.
    pub(crate) statistics: Vec<usize>,
    pub(crate) target: Option<Target>,
}

/// What is asked of all outputs.
pub(crate) struct Goals {
    /// Those of the study, and then any others that an output has.
    pub(crate) statistics: Vec<Statistic>,
    common: Aim,
    own: BTreeMap<usize, Aim>,
}

impl Goals {
    /// From the study's statistics and targets, and the outputs that have their own.
    pub(crate) fn new(
        statistics: &[Statistic],
        (rmse, relative): (Option<f64>, Option<f64>),
        outputs: &[OutputGoal],
    ) -> Result<Self> {
        require!(!statistics.is_empty(), "ask for at least one statistic");
        let target = Target::new(rmse, relative)?;
        let common = Aim { statistics: (0..statistics.len()).collect(), target };
        let (mut all, mut own) = (statistics.to_vec(), BTreeMap::new());
        for goal in outputs {
            let mut place = |statistic: &Statistic| {
                all.iter().position(|known| known == statistic).unwrap_or_else(|| {
                    all.push(statistic.clone());
                    all.len() - 1
                })
            };
            let asked = if goal.statistics.is_empty() { statistics } else { &goal.statistics };
            let aim = Aim {
                statistics: asked.iter().map(&mut place).collect(),
                target: Target::new(goal.rmse, goal.relative_error)?.or(target),
            };
            require!(
                own.insert(goal.output, aim).is_none(),
                "output {} has goals twice: join them",
                goal.output
            );
        }
        Ok(Self { statistics: all, common, own })
    }

    pub(crate) fn of(&self, output: usize) -> &Aim {
        self.own.get(&output).unwrap_or(&self.common)
    }

    /// The statistics of an output, in its order.
    pub(crate) fn statistics_of(&self, output: usize) -> impl Iterator<Item = &Statistic> {
        self.of(output).statistics.iter().map(|&place| &self.statistics[place])
    }

    pub(crate) fn is_own(&self, output: usize) -> bool {
        self.own.contains_key(&output)
    }

    pub(crate) fn has_target(&self) -> bool {
        self.own.values().chain([&self.common]).any(|aim| aim.target.is_some())
    }

    pub(super) fn check(&self, outputs: usize) -> Result<()> {
        if let Some(last) = self.own.keys().next_back() {
            require!(
                *last < outputs,
                "there are goals for output {last}, but the models have {outputs}, counted from 0"
            );
        }
        Ok(())
    }
}
