//! The mean squared error of the mean against the budget: measured, predicted and drawn.

use std::time::Instant;

use mfmc::{Covariance, MfmcOptimum, Plan};
use report::{Axis, Bars, Panel, Series, Style, number};
use serde::Serialize;
use statrs::distribution::{ChiSquared, ContinuousCDF, FisherSnedecor};

use super::claim::{Claim, Verdict};
use super::ensemble::{Ensemble, Estimator};
use super::session::Session;
use crate::Result;

/// The paper's replicates for a mean squared error (eq. 23).
const REPLICATES: usize = 20;

/// What the estimators of one case are judged against.
pub(super) struct Convergence<'a, 'models> {
    pub(super) ensemble: &'a Ensemble<'models>,
    /// The mean, by quadrature.
    pub(super) mean: f64,
    /// The covariance of the models, by quadrature.
    pub(super) exact: &'a Covariance,
}

/// One estimator at several budgets.
#[derive(Serialize)]
pub(super) struct Curve {
    pub(super) label: String,
    pub(super) points: Vec<Point>,
}

#[derive(Serialize)]
pub(super) struct Point {
    /// In full solves.
    pub(super) budget: f64,
    pub(super) plan: Plan,
    pub(super) estimates: Vec<f64>,
    /// Eq. 23.
    mse: f64,
    /// Eq. 6 for the plan in use, with the covariance by quadrature.
    pub(super) predicted: f64,
    /// Eq. 10, or for plain Monte Carlo eq. 11: the same without rounding the counts.
    ideal: f64,
    /// The time of a replicate on one thread. It differs between runs, so it is only drawn.
    #[serde(skip)]
    seconds: f64,
}

impl Convergence<'_, '_> {
    /// Runs the replicates of an estimator at each budget.
    pub(super) fn curve(
        &self,
        session: &Session,
        estimator: &Estimator,
        budgets: &[f64],
    ) -> Result<Curve> {
        let points = budgets.iter().map(|&budget| self.point(session, estimator, budget));
        Ok(Curve { label: estimator.label.clone(), points: points.collect::<Result<_>>()? })
    }

    fn point(&self, session: &Session, estimator: &Estimator, budget: f64) -> Result<Point> {
        let (ensemble, costs) = (self.ensemble, estimator.pilot.costs());
        let plan = ensemble.plan(estimator, budget)?;
        let purpose = format!("{}: {}, {budget} solves", ensemble.case, estimator.label);
        let replicates = session.replicates(REPLICATES);

        let start = Instant::now();
        let estimates = session.replicate(&purpose, replicates, |seed| {
            Ok(ensemble.execute(estimator, &plan, seed)?.outputs[0].mean.estimate)
        })?;
        let threads = rayon::current_num_threads().min(replicates);
        let seconds = start.elapsed().as_secs_f64() * threads as f64 / replicates as f64;

        let squares = estimates.iter().map(|estimate| (estimate - self.mean).powi(2));
        let used: Vec<usize> = (0..costs.len()).filter(|&model| plan.samples(model) > 0).collect();
        Ok(Point {
            budget,
            mse: squares.sum::<f64>() / replicates as f64,
            predicted: plan.variance_under(self.exact),
            ideal: MfmcOptimum::new(self.exact, costs, &used, budget * costs[0])?.variance,
            plan,
            estimates,
            seconds,
        })
    }
}

/// The 95% interval of a mean squared error, if the estimates are normal.
pub(super) fn band(mse: f64, replicates: usize) -> [f64; 2] {
    let spread = ChiSquared::new(replicates as f64).expect("there are replicates");
    [0.975, 0.025].map(|level| mse * replicates as f64 / spread.inverse_cdf(level))
}

impl Curve {
    pub(super) fn last(&self) -> &Point {
        self.points.last().expect("a curve has budgets")
    }

    /// The slope of log MSE against log budget, by least squares.
    pub(super) fn slope(&self) -> f64 {
        let logs: Vec<f64> = self.points.iter().map(|point| point.budget.ln()).collect();
        let centre = logs.iter().sum::<f64>() / logs.len() as f64;
        let rise: f64 = logs.iter().zip(&self.points).map(|(x, p)| (x - centre) * p.mse.ln()).sum();
        rise / logs.iter().map(|x| (x - centre).powi(2)).sum::<f64>()
    }

    /// The claim that this curve gains `paper` times over `plain` at the largest budget.
    pub(super) fn gain_claim(
        &self,
        plain: &Curve,
        (id, statement): (&'static str, &'static str),
        paper: f64,
    ) -> Claim {
        let (point, plain) = (self.last(), plain.last());
        let (ours, measured) = (plain.ideal / point.predicted, plain.mse / point.mse);
        let count = point.estimates.len() as f64;
        let spread = FisherSnedecor::new(count, count).expect("there are replicates");
        let [low, high] = [0.025, 0.975].map(|level| measured * spread.inverse_cdf(level));
        let agreement = match (ours < low, ours > high) {
            (true, _) => "lies above",
            (_, true) => "contradicts",
            _ => "includes",
        };
        let reason = format!(
            "Predicted: eq. 11 over eq. 6 at {} solves, by quadrature. The {count} replicates give \
             {}, with a 95% interval from {} to {}, which {agreement} the prediction.",
            point.budget,
            number(measured, 3),
            number(low, 3),
            number(high, 3),
        );
        let verdict = Verdict::of_gain(paper, ours, high);
        Claim { id, statement, paper: Some(paper), ours, verdict, reason }
    }
}

/// What an error is drawn against.
#[derive(Clone, Copy)]
pub(super) enum Against {
    Budget,
    RunTime,
}

/// The measured errors with their bands, and the predictions as dashed lines.
pub(super) fn error_panel(curves: &[(&str, &[Point])], against: Against) -> Panel {
    let (label, x): (_, fn(&Point) -> f64) = match against {
        Against::Budget => ("Budget (full solves)", |point| point.budget),
        Against::RunTime => ("Run time on one thread (s)", |point| point.seconds),
    };
    let mut series = Vec::new();
    for (colour, &(label, points)) in curves.iter().enumerate() {
        let measured = points.iter().map(|point| [x(point), point.mse]);
        let measured = Series::new(label, Style::LineAndMarkers, measured);
        let bands = points.iter().map(|point| band(point.mse, point.estimates.len()));
        series.push(measured.band(bands).colour(colour));
        let ideal = points.iter().map(|point| [x(point), point.ideal]);
        series.push(Series::new("", Style::Dashed, ideal).colour(colour));
    }
    Panel::curves(Axis::log(label), Axis::log("Mean squared error"), series)
}

impl Curve {
    /// The label and the points, as [`error_panel`] takes them.
    pub(super) fn drawn(&self) -> (&str, &[Point]) {
        (&self.label, &self.points)
    }
}

/// Each model's share of all the runs of each plan.
pub(super) fn share_panel(names: &[&str], plans: &[(String, &Plan)]) -> Panel {
    let share = |plan: &Plan, model| {
        let runs: u64 = plan.groups.iter().map(|g| g.samples * g.models.len() as u64).sum();
        100.0 * plan.samples(model) as f64 / runs as f64
    };
    let bars = |(model, name): (usize, &&str)| Bars {
        label: name.to_string(),
        values: plans.iter().map(|(_, plan)| share(plan, model)).collect(),
        ..Bars::default()
    };
    let categories = plans.iter().map(|(label, _)| label.clone()).collect();
    let sets = names.iter().enumerate().map(bars).collect();
    Panel::bars(categories, Axis::log("Share of the runs (%)"), sets)
}
