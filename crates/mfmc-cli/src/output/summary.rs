//! A study's results under the study's own names. Its JSON is `results.json`.

use std::fmt;

use mfmc::{
    Estimate, Exceedance, ModelResults, OutputResults, Plan, Quantile, Results, SobolIndices,
};
use report::number;
use serde::Serialize;

use super::tables;
use crate::study::Study;

/// The version of the JSON's format.
const FORMAT: u32 = 1;

/// The outputs that the terminal shows.
const SHOWN_OUTPUTS: usize = 5;

#[derive(Serialize)]
pub(crate) struct Summary {
    format: u32,
    seed: u64,
    pub(super) outputs: Vec<Output>,
    pub(super) models: Vec<Model>,
    pub(super) plan: Plan,
    pub(super) pilot_samples: usize,
    /// The cost of all runs, pilot included.
    pub(super) cost: f64,
    pub(crate) warnings: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Output {
    pub(super) name: String,
    pub(super) mean: Estimate,
    pub(super) variance: Estimate,
    pub(super) std_dev: Estimate,
    pub(super) no_variance: bool,
    pub(super) sobol: Vec<Sobol>,
    pub(super) exceedances: Vec<Exceedance>,
    pub(super) quantiles: Vec<Quantile>,
    pub(super) gain: Option<f64>,
}

#[derive(Serialize)]
pub(super) struct Sobol {
    /// An input's name, or those of a group joined by " + ".
    pub(super) input: String,
    pub(super) main: Estimate,
    pub(super) total: Estimate,
    pub(super) noisy: bool,
}

#[derive(Serialize)]
pub(super) struct Model {
    #[serde(flatten)]
    pub(super) work: ModelResults,
    /// The pilot's correlation with the high-fidelity model, for the first output.
    pub(super) correlation: Option<f64>,
    /// Why the plan does not use it.
    pub(super) left_out: Option<String>,
}

impl Summary {
    pub(crate) fn new(study: &Study, results: &Results, names: &[String]) -> Self {
        let covariance = results.pilot.covariance(0);
        let models = results.models.iter().enumerate().map(|(index, work)| Model {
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
            outputs: outputs.collect(),
            models: models.collect(),
            plan: results.plan.clone(),
            pilot_samples: results.pilot.samples(),
            cost: results.cost,
            warnings: Vec::new(),
        };
        summary.warnings = summary.doubts();
        summary
    }

    /// The cost, and the gain for the first output.
    pub(super) fn verdict(&self) -> String {
        let cost = format!("The study cost {}, pilot included.", number(self.cost, 4));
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
        for ModelResults { name, evaluations, failures, .. } in
            self.models.iter().map(|it| &it.work)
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
        all
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (shown, rest) = self.outputs.split_at(self.outputs.len().min(SHOWN_OUTPUTS));
        writeln!(formatter, "{}", tables::estimates(shown))?;
        if shown.iter().any(|output| !output.sobol.is_empty()) {
            writeln!(formatter, "{}", tables::sobol(shown))?;
        }
        if !rest.is_empty() {
            writeln!(formatter, "results.json has {} more outputs.\n", rest.len())?;
        }
        writeln!(formatter, "{}\n{}", tables::models(&self.models), self.verdict())
    }
}
