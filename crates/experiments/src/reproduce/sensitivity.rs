//! Sobol indices by plain Monte Carlo and by MFMC, as box plots: figures 4 and 7.

use mfmc::{Model, Statistic};
use report::{Axis, Boxes, Figure, Panel, number};
use serde::Serialize;

use super::claim::{Claim, Verdict};
use super::document::Document;
use super::ensemble::{Ensemble, Estimator};
use super::session::{Session, progress};
use crate::quadrature::{self, Moments};
use crate::{Case, Result};

/// The paper's replicates for a box plot.
const REPLICATES: usize = 100;

/// The settings of one figure.
pub(super) struct Sensitivity<'a> {
    pub(super) case: Case,
    pub(super) figure: u8,
    /// The claim's id and statement.
    pub(super) claim: (&'static str, &'static str),
    pub(super) reduced: (&'static str, &'a dyn Model),
    pub(super) pilot: usize,
    /// In full solves. A sample takes five of them: two, and one for each input.
    pub(super) budgets: [f64; 2],
    /// The nodes of the reference's quadrature.
    pub(super) nodes: [usize; 3],
}

/// The replicates of one estimator at one budget. Each list has a row for each input.
#[derive(Serialize)]
struct Replicates {
    label: String,
    budget: f64,
    main: Vec<Vec<f64>>,
    total: Vec<Vec<f64>>,
}

impl Sensitivity<'_> {
    pub(super) fn reproduce(&self, session: &mut Session, document: &mut Document) -> Result<()> {
        let bar = progress(&format!("{}: quadrature", self.case), 1);
        let reference = quadrature::moments(self.case, &self.nodes)?;
        drop(bar);

        let full = self.case.model();
        let members = [("full model", &full as &dyn Model), self.reduced];
        let ensemble = Ensemble::new(self.case, Statistic::Sobol, &members)?;
        let pilot = ensemble.pilot(session, self.pilot)?;
        let estimators = [Estimator::new("MC", &[], &pilot), Estimator::new("MFMC", &[1], &pilot)];
        let mut runs = Vec::new();
        for budget in self.budgets {
            for estimator in &estimators {
                runs.push(replicate(session, &ensemble, estimator, budget)?);
            }
        }

        let caption = format!(
            "Sobol indices of the case {} over {} replicates, with {} as the reduced model \
             (correlation {}). Dashed lines are the values by quadrature. With the paper's one \
             random input both indices would be 1, so three inputs vary here.",
            self.case,
            session.replicates(REPLICATES),
            self.reduced.0,
            number(pilot.covariance(0).correlation(0, 1), 6),
        );
        document.figure(self.figure, &self.draw(&runs, &reference), &caption)?;
        document.claim(self.judge(&runs, &reference));
        let record = serde_json::json!({ "reference": reference, "sobol": runs });
        document.record(&self.case.to_string(), record);
        Ok(())
    }

    fn draw(&self, runs: &[Replicates], reference: &Moments) -> Figure {
        let inputs = self.case.equation().parameter_names();
        let inputs: Vec<String> = inputs.iter().map(|&name| name.into()).collect();
        let mut panels = Vec::new();
        for runs in runs.chunks(2) {
            for (kind, exact) in [("Main", &reference.main), ("Total", &reference.total)] {
                let boxes = |run: &Replicates| Boxes {
                    label: run.label.clone(),
                    samples: if kind == "Main" { &run.main } else { &run.total }.clone(),
                };
                let (axis, sets) = (Axis::linear("Sobol index"), runs.iter().map(boxes).collect());
                let panel = Panel::boxes(inputs.clone(), axis, sets, exact.clone());
                panels.push(panel.titled(format!("{kind} indices, {} solves", runs[0].budget)));
            }
        }
        Figure::new(2, panels)
    }

    fn judge(&self, runs: &[Replicates], reference: &Moments) -> Claim {
        let errors: Vec<f64> = runs.iter().map(|run| run.error(reference)).collect();
        let gains = [0, 2].map(|plain| (errors[plain] / errors[plain + 1]).powi(2));
        Claim {
            id: self.claim.0,
            statement: self.claim.1,
            paper: None,
            ours: gains[1],
            verdict: Verdict::of(gains.iter().all(|&gain| gain > 1.0), gains[1] > 1.0),
            reason: format!(
                "The gain over all six indices at {} solves: their root mean square error falls \
                 from {} to {}. At {} solves the gain is {}.",
                self.budgets[1],
                number(errors[2], 2),
                number(errors[3], 2),
                self.budgets[0],
                number(gains[0], 3),
            ),
        }
    }
}

fn replicate(
    session: &Session,
    ensemble: &Ensemble,
    estimator: &Estimator,
    budget: f64,
) -> Result<Replicates> {
    let plan = ensemble.plan(estimator, budget)?;
    let purpose = format!("{}: {}, {budget} solves", ensemble.case, estimator.label);
    let replicates = session.replicate(&purpose, session.replicates(REPLICATES), |seed| {
        Ok(ensemble.execute(estimator, &plan, seed)?.outputs.remove(0).sobol)
    })?;
    let by_input = |index: fn(&mfmc::SobolIndices) -> f64| {
        let column =
            |input| replicates.iter().filter_map(|run| run.get(input)).map(index).collect();
        (0..ensemble.case.dimension()).map(column).collect()
    };
    Ok(Replicates {
        label: estimator.label.clone(),
        budget,
        main: by_input(|indices| indices.main.estimate),
        total: by_input(|indices| indices.total.estimate),
    })
}

impl Replicates {
    /// The root mean square error over all indices and replicates.
    fn error(&self, reference: &Moments) -> f64 {
        let exact = reference.main.iter().chain(&reference.total);
        let squares: Vec<f64> = (self.main.iter().chain(&self.total).zip(exact))
            .flat_map(|(estimates, exact)| estimates.iter().map(move |x| (x - exact).powi(2)))
            .collect();
        (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
    }
}
