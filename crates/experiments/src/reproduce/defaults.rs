//! The paper's method beside a study with our defaults, on the paper's own cases and models.

use mfmc::{Evaluator, Goal, Model, ModelInfo, Models, Study};
use report::{Axis, Figure, Panel, Series, Style, number};
use serde::Serialize;

use super::convergence::{Convergence, Curve, band};
use super::document::Document;
use super::ensemble::Estimator;
use super::session::Session;
use crate::Result;

/// Half the paper's replicates, to keep the figure to a few seconds.
const REPLICATES: usize = 10;
/// The least budget, in full solves. The paper's smaller ones do not pay for a pilot.
const MIN_BUDGET: f64 = 20.0;

/// Both methods on one case.
#[derive(Serialize)]
pub(super) struct Comparison {
    case: String,
    /// The full solves that the paper's pilot costs, outside its budget.
    paper_pilot: f64,
    paper: Vec<Point>,
    default: Vec<Point>,
}

#[derive(Serialize)]
struct Point {
    budget: f64,
    mse: f64,
    estimates: Vec<f64>,
}

/// A model at its settled cost, so that a replay gives the same estimates.
struct Priced<'a>(&'a dyn Model, f64);

impl Model for Priced<'_> {
    fn evaluator(&self) -> Evaluator<'_> {
        self.0.evaluator()
    }

    fn info(&self) -> ModelInfo {
        ModelInfo { cost: Some(self.1), ..self.0.info() }
    }
}

impl Comparison {
    /// Runs our default with the models of the paper's `estimator`, at the budgets of its `curve`.
    pub(super) fn measure(
        session: &Session,
        truth: &Convergence,
        estimator: &Estimator,
        curve: &Curve,
    ) -> Result<Self> {
        let (ensemble, costs) = (truth.ensemble, estimator.pilot.costs());
        let price = |&model: &usize| Priced(ensemble.members[model], costs[model] / costs[0]);
        let priced: Vec<_> = [0].iter().chain(&estimator.models).map(price).collect();
        let models = Models::new(&priced.iter().map(|it| it as &dyn Model).collect::<Vec<_>>())?;
        let inputs = ensemble.case.inputs();

        let point = |budget: f64, estimates: Vec<f64>| {
            let squares = estimates.iter().map(|estimate| (estimate - truth.mean).powi(2));
            Point { budget, mse: squares.sum::<f64>() / estimates.len() as f64, estimates }
        };
        let (mut paper, mut default) = (Vec::new(), Vec::new());
        for theirs in curve.points.iter().filter(|it| it.budget >= MIN_BUDGET) {
            let purpose = format!("{}: our default, {} solves", ensemble.case, theirs.budget);
            let estimates =
                session.replicate(&purpose, session.replicates(REPLICATES), |seed| {
                    let study = Study { seed, ..Study::new(&inputs) };
                    Ok(study.run(&models, Goal::Budget(theirs.budget))?.outputs[0].mean.estimate)
                })?;
            paper.push(point(theirs.budget, theirs.estimates.clone()));
            default.push(point(theirs.budget, estimates));
        }
        let sample: f64 = priced.iter().map(|it| it.1).sum();
        let paper_pilot = sample * estimator.pilot.samples() as f64;
        Ok(Self { case: ensemble.case.to_string(), paper_pilot, paper, default })
    }

    fn panel(&self) -> Panel {
        let series = |label: &str, points: &[Point]| {
            Series::new(label, Style::LineAndMarkers, points.iter().map(|it| [it.budget, it.mse]))
                .band(points.iter().map(|it| band(it.mse, it.estimates.len())))
        };
        let series = vec![
            series("The paper's MFMC, pilot free", &self.paper),
            series("Our default, pilot counted", &self.default),
        ];
        Panel::curves(Axis::log("Budget (full solves)"), Axis::log("Mean squared error"), series)
            .titled(&self.case)
    }

    fn summary(&self) -> String {
        let [paper, default] =
            [&self.paper, &self.default].map(|it| it.last().expect("a curve has budgets"));
        format!(
            " For {} at {} solves, the paper's mean squared error is {} times ours, and its pilot \
             costs {} solves more.",
            self.case,
            default.budget,
            number(paper.mse / default.mse, 2),
            number(self.paper_pilot, 2),
        )
    }
}

/// Adds the figure, with a panel for each case.
pub(super) fn describe(document: &mut Document, cases: &[Comparison]) -> Result<()> {
    if cases.is_empty() {
        return Ok(());
    }
    document.page.heading("The paper's method beside our default");
    document.record("defaults", cases);
    let caption = format!(
        "The error of the mean, with 95% bands from the replicates. Both sides have the paper's \
         reduced models, whose training is not counted.{}",
        cases.iter().map(Comparison::summary).collect::<String>()
    );
    let figure = Figure::new(2, cases.iter().map(Comparison::panel).collect());
    document.named_figure("defaults", &figure, &caption)
}
