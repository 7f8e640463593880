//! A study's results under the study's own names. Its JSON is `results.json`.

use std::path::PathBuf;

use mfmc::{
    Estimate, Exceedance, Gain, Method, Milestone, ModelResults, OutputResults, Plan, Quantile,
    RareEvents, Results, Sampling, SobolIndices,
};
use serde::Serialize;
use serde_json::{Value, json};

use super::inputs::InputSummary;
use super::sentences::blind_spot;
use crate::form::shown;
use crate::{Spending, Study};

/// The version of the JSON's format.
const FORMAT: u32 = 1;

/// What a study has found, and what it took. It displays as the tables of the terminal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Summary {
    format: u32,
    /// The study's title.
    pub title: Option<String>,
    /// The study's seed.
    pub seed: u64,
    /// Where the samples lie.
    pub sampling: Sampling,
    /// The level of the intervals.
    pub confidence: f64,
    /// Whether surrogates were fitted to the runs.
    pub surrogate: bool,
    /// The inputs.
    pub inputs: Vec<InputSummary>,
    /// Whether some of them depend on each other.
    pub correlated: bool,
    /// The statistics of each output.
    pub outputs: Vec<Output>,
    /// Whether the target error was reached, if the study has one.
    pub target_met: Option<bool>,
    /// The cost in all that is predicted to reach a target that was missed.
    pub target_cost: Option<f64>,
    /// The high-fidelity model's failures, if the study goes on past them.
    pub failure: Option<Failure>,
    /// What came of the search for rare events, if there was one.
    pub rare_events: Option<RareEvents>,
    /// The work of each model.
    pub models: Vec<ModelSummary>,
    /// The plan, with the counts that were run in the end.
    pub plan: Plan,
    /// The number of earlier runs that the surrogate was fitted to.
    pub earlier_runs: usize,
    /// The size of the pilot.
    pub pilot_samples: usize,
    /// The cost of the runs that the estimates rest on, pilot included.
    pub cost: f64,
    /// The standard errors after each round.
    pub history: Vec<Milestone>,
    /// The cost of every run that the store has paid for.
    pub spent: f64,
    /// What that went to.
    pub spending: Spending,
    /// Reasons for doubt, as sentences.
    pub warnings: Vec<String>,
    /// Where the report was written, if it was.
    #[serde(skip)]
    pub report: Option<PathBuf>,
    /// Whether the study has an output folder, to whose files the text may refer.
    #[serde(skip)]
    pub(super) has_files: bool,
}

/// The statistics of one output, as in [`OutputResults`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Output {
    /// The output's name.
    pub name: String,
    /// The mean.
    pub mean: Estimate,
    /// The variance.
    pub variance: Estimate,
    /// The standard deviation.
    pub std_dev: Estimate,
    /// Whether the output is constant up to rounding.
    pub no_variance: bool,
    /// The Sobol indices.
    pub sobol: Vec<Sobol>,
    /// The probabilities of being above thresholds.
    pub exceedances: Vec<Exceedance>,
    /// The quantiles.
    pub quantiles: Vec<Quantile>,
    /// The probabilities of being below thresholds.
    pub below: Vec<Exceedance>,
    /// The conditional values at risk.
    pub cvars: Vec<Quantile>,
    /// The skewness, if it is asked for.
    pub skewness: Option<Estimate>,
    /// The kurtosis, if it is asked for.
    pub kurtosis: Option<Estimate>,
    /// The covariance with each output, if it is asked for.
    pub covariances: Vec<Estimate>,
    /// The gain for each statistic that is asked for.
    pub gains: Vec<Gain>,
    /// Plain Monte Carlo's cost for the same error in the mean, over the study's.
    pub gain: Option<f64>,
}

/// How the high-fidelity model failed, as in [`mfmc::Failure`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Failure {
    /// The probability that a run fails.
    pub probability: Estimate,
    /// The numbers and labels of the failed runs' inputs, or of 1,000 runs'.
    pub inputs: Vec<Vec<Value>>,
}

/// The Sobol indices of an input or a group of inputs, as in [`SobolIndices`].
#[derive(Debug, Clone, Serialize)]
pub struct Sobol {
    /// An input's name, or those of a group joined by " + ".
    pub input: String,
    /// The share of the variance that it explains alone.
    pub main: Estimate,
    /// The share that it takes any part in.
    pub total: Estimate,
    /// Whether the samples are too few for these to mean much.
    pub noisy: bool,
}

/// One model's part in a study.
#[derive(Debug, Clone, Serialize)]
pub struct ModelSummary {
    /// Its runs and their cost.
    #[serde(flatten)]
    pub work: ModelResults,
    /// The pilot's correlation with the high-fidelity model, for the first output.
    pub correlation: Option<f64>,
    /// Why the plan does not use it.
    pub left_out: Option<String>,
}

/// Whether a study fits surrogates to its runs.
pub(super) fn has_surrogates(study: &Study) -> bool {
    let is_scrambled = study.sampling.unwrap_or_default() == Sampling::Sobol;
    study.surrogate.unwrap_or(is_scrambled && study.aim.method == Method::Auto)
}

impl Summary {
    /// The results of a study whose outputs have these `names`. All that was spent is taken to be
    /// their cost.
    ///
    /// # Panics
    /// Unless there is a name for each output.
    pub fn new(study: &Study, results: &Results, names: &[String]) -> Self {
        assert_eq!(names.len(), results.outputs.len(), "each output needs a name");
        let spending = Spending { samples: results.cost, ..Spending::default() };
        let covariance = results.pilot.covariance(0);
        let models = results.models.iter().enumerate().map(|(index, work)| ModelSummary {
            work: work.clone(),
            correlation: (index < covariance.models()).then(|| covariance.correlation(0, index)),
            left_out: results
                .plan
                .left_out
                .iter()
                .find(|it| it.model == index)
                .map(|it| it.reason.to_string()),
        });
        let outputs = names
            .iter()
            .zip(&results.outputs)
            .map(|(name, output)| Output::new(&study.input_names, name, output));
        let failure = results.failure.as_ref().map(|it| {
            let row = |row: &[f64]| shown(&study.forms, row).map(|value| json!(value)).collect();
            let values = study.values(it.inputs.concat());
            let inputs = values.chunks(study.forms.len()).map(row).collect();
            Failure { probability: it.probability, inputs }
        });
        let mut summary = Self {
            format: FORMAT,
            seed: study.seed,
            title: study.title.clone(),
            sampling: study.sampling.unwrap_or_default(),
            surrogate: has_surrogates(study),
            inputs: InputSummary::all(study),
            correlated: study.inputs.is_correlated(),
            confidence: study.confidence,
            target_met: results.target_met,
            target_cost: None,
            failure,
            rare_events: results.rare_events,
            outputs: outputs.collect(),
            models: models.collect(),
            plan: results.plan.clone(),
            earlier_runs: results.earlier_runs,
            pilot_samples: results.pilot.samples(),
            cost: results.cost,
            history: results.history.clone(),
            spent: spending.total(),
            spending,
            warnings: Vec::new(),
            report: None,
            has_files: false,
        };
        summary.target_cost = summary.cost_of_targets(study, names);
        summary.warnings = summary.doubts();
        summary
    }

    /// The text of `results.json`.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain data has a JSON form") + "\n"
    }

    /// Where every estimate is, as the subject of a sentence.
    pub(super) fn full_table(&self) -> &str {
        if self.has_files { "estimates.csv" } else { "`results.table()`" }
    }

    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        if self.failure.as_ref().is_some_and(|failure| !failure.inputs.is_empty()) {
            doubts.push(format!(
                "Model {:?} fails at some inputs, which the results list under `failure`. The \
                 statistics are those of the runs that succeed.",
                self.models[0].work.name
            ));
        }
        match self.rare_events {
            Some(RareEvents::NotFound { could_miss }) => doubts.push(format!(
                "The search did not meet every rare event, so their estimates come from ordinary \
                 samples. {} Raise the budget.",
                blind_spot(could_miss)
            )),
            Some(RareEvents::ModelFailed) => doubts.push(
                "A model failed at a point that was shifted towards a rare event, so the estimates \
                 of rare events come from ordinary samples, and are far less precise."
                    .into(),
            ),
            Some(RareEvents::Shifted { .. }) | None => {}
        }
        for ModelResults { name, evaluations, failures, .. } in
            self.models[1..].iter().map(|it| &it.work)
        {
            if *failures > 0 {
                doubts.push(format!(
                    "Model {name:?} gave NaN or infinity, or failed, in {failures} of \
                     {evaluations} runs. Its pilot median stood in, which leaves the estimates \
                     unbiased but less precise."
                ));
            }
        }
        if self.outputs.iter().flat_map(|output| &output.sobol).any(|indices| indices.noisy) {
            doubts.push("Some Sobol indices are too noisy to rely on. Raise the budget.".into());
        }
        let findings = (0..self.outputs.len()).flat_map(|output| self.findings(output));
        if findings.filter(|it| !it.quantity.is_sobol()).any(|it| it.estimate.interval.is_none()) {
            doubts.push(
                "Some estimates have too few samples for an interval. Raise the budget.".into(),
            );
        }
        doubts
    }
}

impl Output {
    fn new(inputs: &[String], name: &str, results: &OutputResults) -> Self {
        let named = |indices: &SobolIndices| Sobol {
            input: Vec::from_iter(indices.inputs.iter().map(|&i| inputs[i].as_str())).join(" + "),
            main: indices.main,
            total: indices.total,
            noisy: indices.noisy,
        };
        Self {
            name: name.into(),
            mean: results.mean,
            variance: results.variance,
            std_dev: results.std_dev,
            no_variance: results.no_variance,
            sobol: results.sobol.iter().map(named).collect(),
            exceedances: results.exceedances.clone(),
            quantiles: results.quantiles.clone(),
            below: results.below.clone(),
            cvars: results.cvars.clone(),
            skewness: results.skewness,
            kurtosis: results.kurtosis,
            covariances: results.covariances.clone(),
            gains: results.gains.clone(),
            gain: results.gain,
        }
    }
}
