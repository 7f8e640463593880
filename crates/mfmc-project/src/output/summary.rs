//! A study's results under the study's own names. Its JSON is `results.json`.

use std::fmt;

use mfmc::{
    Estimate, Exceedance, Failure, Gain, ModelResults, OutputResults, Plan, Quantile, RareEvents,
    Results, Sampling, SobolIndices,
};
use report::number;
use serde::Serialize;

use super::tables;
use crate::Spending;
use crate::session::Session;
use crate::store::Records;
use crate::study::Study;

/// The version of the JSON's format.
const FORMAT: u32 = 1;

/// The outputs that the terminal shows.
const SHOWN_OUTPUTS: usize = 5;

/// What a study has found, and what it took. It displays as the tables of the terminal.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Summary {
    format: u32,
    /// The study's seed.
    pub seed: u64,
    /// Where the samples lie.
    pub sampling: Sampling,
    /// The level of the intervals.
    pub confidence: f64,
    /// The statistics of each output.
    pub outputs: Vec<Output>,
    /// Whether the target error was reached, if the study has one.
    pub target_met: Option<bool>,
    /// The high-fidelity model's failures, if the study goes on past them.
    pub failure: Option<Failure>,
    /// What came of the search for rare events, if there was one.
    pub rare_events: Option<RareEvents>,
    /// The work of each model.
    pub models: Vec<ModelSummary>,
    /// The plan, with the counts that were run in the end.
    pub plan: Plan,
    /// The size of the pilot.
    pub pilot_samples: usize,
    /// The cost of the runs that the estimates rest on, pilot included.
    pub cost: f64,
    /// The cost of every run that the store has paid for.
    pub spent: f64,
    /// What that went to.
    pub spending: Spending,
    /// Reasons for doubt, as sentences.
    pub warnings: Vec<String>,
}

/// The statistics of one output, as in [`OutputResults`].
#[derive(Debug, Serialize)]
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

/// The Sobol indices of an input or a group of inputs, as in [`SobolIndices`].
#[derive(Debug, Serialize)]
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
#[derive(Debug, Serialize)]
pub struct ModelSummary {
    /// Its runs and their cost.
    #[serde(flatten)]
    pub work: ModelResults,
    /// The pilot's correlation with the high-fidelity model, for the first output.
    pub correlation: Option<f64>,
    /// Why the plan does not use it.
    pub left_out: Option<String>,
}

/// What a store has paid for, as a sentence.
pub(super) fn account(spending: &Spending) -> String {
    let parts = [
        (spending.earlier, "earlier versions of the models or inputs"),
        (spending.failures, "runs that failed or were lost"),
        (spending.timing, "timing"),
        (spending.checks, "repeating stored samples as a check"),
    ];
    let parts = parts.iter().filter(|(cost, _)| *cost > 0.0);
    let parts =
        Vec::from_iter(parts.map(|(cost, purpose)| format!("{} on {purpose}", number(*cost, 3))));
    let total = format!("In all, {} has been spent", number(spending.total(), 4));
    if parts.is_empty() { total + "." } else { format!("{total}, of which {}.", parts.join(", ")) }
}

/// What a search for rare events cannot rule out, as a sentence.
fn blind_spot(could_miss: f64) -> String {
    format!(
        "The search could have missed a region of probability {} that no cheap model has.",
        number(could_miss, 2)
    )
}

impl Summary {
    pub(crate) fn new(
        session: &Session,
        records: &Records,
        results: &Results,
        names: &[String],
    ) -> Self {
        let (study, spending) = (&session.study, Spending::new(session, records));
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
            .map(|(name, output)| Output::new(study, name, output));
        let mut summary = Self {
            format: FORMAT,
            seed: study.seed,
            sampling: study.sampling.unwrap_or_default(),
            confidence: study.confidence,
            target_met: results.target_met,
            failure: results.failure.clone(),
            rare_events: results.rare_events,
            outputs: outputs.collect(),
            models: models.collect(),
            plan: results.plan.clone(),
            pilot_samples: results.pilot.samples(),
            cost: results.cost,
            spent: spending.total(),
            spending,
            warnings: Vec::new(),
        };
        summary.warnings = summary.doubts();
        if session.models.iter().any(|model| records.versions[&model.version].is_unclaimed) {
            let doubt = "These runs are from release 0.1.0, and may be of an earlier version of a \
                         model. `mfmc run` checks them.";
            summary.warnings.push(doubt.into());
        }
        summary
    }

    /// The text of `results.json`.
    pub fn json(&self) -> String {
        serde_json::to_string_pretty(self).expect("plain data has a JSON form") + "\n"
    }

    /// The level of the intervals, such as "95%".
    pub(super) fn level(&self) -> String {
        format!("{}%", (1e8 * self.confidence).round() / 1e6)
    }

    /// The cost, and the gain for the first output.
    pub(super) fn verdict(&self) -> String {
        let target = match self.target_met {
            Some(true) => ", and reached its target error",
            Some(false) => ", and stopped short of its target error",
            None => "",
        };
        let cost = format!("The study cost {}, pilot included{target}.", number(self.cost, 4));
        let Output { name, gain: Some(gain), .. } = &self.outputs[0] else { return cost };
        format!(
            "{cost} For the same error in the mean of {name}, plain Monte Carlo would cost {}: \
             {} times as much.",
            number(gain * self.cost, 3),
            number(*gain, 3)
        )
    }

    fn doubts(&self) -> Vec<String> {
        let mut doubts = Vec::new();
        if self.failure.as_ref().is_some_and(|failure| !failure.inputs.is_empty()) {
            doubts.push(format!(
                "Model {:?} fails at some inputs, which results.json lists. The statistics are \
                 those of the runs that succeed.",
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
                    "Model {name:?} gave NaN or infinity in {failures} of {evaluations} runs. Its \
                     pilot median stood in, which leaves the estimates unbiased but less precise."
                ));
            }
        }
        if self.outputs.iter().flat_map(|output| &output.sobol).any(|indices| indices.noisy) {
            doubts.push("Some Sobol indices are too noisy to rely on. Raise the budget.".into());
        }
        let lacks_interval =
            |output: &Output| output.estimates().iter().any(|(_, it)| it.interval.is_none());
        if self.outputs.iter().any(lacks_interval) {
            doubts.push(
                "Some estimates have too few samples for an interval. Raise the budget.".into(),
            );
        }
        doubts
    }
}

impl Output {
    fn new(study: &Study, name: &str, results: &OutputResults) -> Self {
        let named = |indices: &SobolIndices| Sobol {
            input: Vec::from_iter(indices.inputs.iter().map(|&i| study.input_names[i].as_str()))
                .join(" + "),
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

    /// Every statistic but the Sobol indices, with its label.
    pub(super) fn estimates(&self) -> Vec<(String, Estimate)> {
        let moments = [
            ("mean", self.mean),
            ("variance", self.variance),
            ("standard deviation", self.std_dev),
        ];
        let mut all = Vec::from(moments.map(|(label, estimate)| (label.to_owned(), estimate)));
        all.extend(
            self.quantiles.iter().map(|it| (format!("{:?} quantile", it.probability), it.value)),
        );
        all.extend(
            self.exceedances
                .iter()
                .map(|it| (format!("probability above {:?}", it.threshold), it.probability)),
        );
        all.extend(
            self.below
                .iter()
                .map(|it| (format!("probability below {:?}", it.threshold), it.probability)),
        );
        all.extend(self.cvars.iter().map(|it| (format!("{:?} CVaR", it.probability), it.value)));
        let shapes = [("skewness", self.skewness), ("kurtosis", self.kurtosis)];
        all.extend(
            shapes.into_iter().filter_map(|(label, estimate)| Some((label.to_owned(), estimate?))),
        );
        all
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, rest) = self.outputs.split_at(self.outputs.len().min(SHOWN_OUTPUTS));
        writeln!(formatter, "{}", tables::estimates(self, shown))?;
        if shown.iter().any(|output| !output.sobol.is_empty()) {
            writeln!(formatter, "{}", tables::sobol(self, shown))?;
        }
        if let Some(RareEvents::Shifted { could_miss }) = self.rare_events {
            let blind_spot = blind_spot(could_miss);
            writeln!(formatter, "Rare events come from importance sampling. {blind_spot}\n")?;
        }
        if !rest.is_empty() {
            writeln!(formatter, "results.json has {} more outputs.\n", rest.len())?;
        }
        writeln!(
            formatter,
            "{}\n{}\n{}",
            tables::models(&self.models),
            account(&self.spending),
            self.verdict()
        )
    }
}
