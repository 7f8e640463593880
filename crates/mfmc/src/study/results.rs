//! What a study finds, and what it took.

use std::sync::PoisonError;

use serde::{Deserialize, Serialize};

use super::source::{FailedInputs, Source};
use crate::error::Result;
use crate::estimate::{Estimator, Pilot, Samples};
use crate::ids::Stream;
use crate::model::ModelInfo;
use crate::plan::{Paid, Plan};
use crate::statistics::{Estimate, OutputResults};

/// The work of one model, pilot included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelResults {
    /// The model's name.
    pub name: String,
    /// The number of runs.
    pub evaluations: u64,
    /// The number of runs that diverged, for which the pilot's median stood in.
    pub failures: u64,
    /// The cost of one run. There is none if it is not declared and the model never ran.
    pub cost: Option<f64>,
}

/// What came of a search for rare events.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RareEvents {
    /// Their estimates come from importance sampling.
    Shifted {
        /// The probability of the largest region that the search could have missed, one time in
        /// twenty, if it is a half-space in the normal scores and no cheap model has it.
        could_miss: f64,
    },
    /// The search did not meet them all, so every estimate comes from unshifted samples.
    NotFound {
        /// As above.
        could_miss: f64,
    },
    /// A model failed at a shifted point, so every estimate comes from unshifted samples.
    ModelFailed,
}

/// How the high-fidelity model failed, in a study that goes on past that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    /// The probability that a run fails.
    pub probability: Estimate,
    /// The inputs of the failed runs, or of 1,000 of them.
    pub inputs: Vec<Vec<f64>>,
}

/// Where a study stood after one round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Milestone {
    /// The cost so far.
    pub cost: f64,
    /// The standard error of each output's first statistic, or the largest of its numbers'. Of over
    /// 256 outputs, those that the plan passes over have NaN until the last round.
    pub std_errors: Vec<f64>,
}

impl Milestone {
    pub(super) fn new(cost: f64, outputs: &[OutputResults]) -> Self {
        Self { cost, std_errors: outputs.iter().map(OutputResults::first_std_error).collect() }
    }
}

/// What a study finds, and what it took.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The statistics of each output.
    pub outputs: Vec<OutputResults>,
    /// The work of each model.
    pub models: Vec<ModelResults>,
    /// The plan, with the counts that were run in the end. A pilot that counts is a part of it.
    pub plan: Plan,
    /// The cost of all runs, with the pilot and any training.
    pub cost: f64,
    /// Whether the target errors were reached, if there are any.
    pub target_met: Option<bool>,
    /// The failures, with [`OnFailure::Continue`](crate::OnFailure::Continue).
    pub failure: Option<Failure>,
    /// The search for rare events, if there was one. Its runs are not in `plan` and `paid`.
    pub rare_events: Option<RareEvents>,
    /// The errors after each round.
    pub history: Vec<Milestone>,
    /// The number of earlier runs that the surrogate was fitted to.
    pub earlier_runs: usize,
    /// The samples drawn. As [`Planner::paid`](crate::Planner::paid) they let a later study with a
    /// further goal build on them.
    pub paid: Paid,
    /// The pilot. It is not serialised.
    #[serde(skip)]
    pub pilot: Pilot,
}

/// The results of a study's samples, which have cost so much.
pub(super) fn collect<'a>(
    source: &Source,
    samples: &Samples,
    estimator: &'a Estimator<'a>,
    failed: &FailedInputs,
    plan: Plan,
    cost: f64,
) -> Result<Results> {
    estimator.check(2, |model| source.models[model].label(model))?;
    let inputs = failed.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect();
    let failure = estimator.failure().map(|probability| Failure { probability, inputs });
    let (pilot, mut paid) = (&samples.pilot, Paid::default());
    for series in &samples.series {
        if series.stream == Stream::PILOT {
            paid.pilot = series.kept;
        } else if !series.stream.is_pilot() {
            paid.groups.push((series.models.clone(), series.samples()));
        }
    }
    let work = |(model, info): (usize, &ModelInfo)| ModelResults {
        name: info.label(model),
        evaluations: samples.runs(model) + if model == 0 { samples.checks } else { 0 },
        failures: samples.failures(model),
        cost: if pilot.piloted().contains(model) { Some(pilot.costs()[model]) } else { info.cost },
    };
    let outputs = estimator.results(cost / pilot.costs()[0]);
    Ok(Results {
        history: vec![Milestone::new(cost, &outputs)],
        earlier_runs: samples.taught,
        outputs,
        models: source.models.iter().enumerate().map(work).collect(),
        plan,
        cost,
        target_met: None,
        failure,
        rare_events: None,
        paid,
        pilot: pilot.clone(),
    })
}
