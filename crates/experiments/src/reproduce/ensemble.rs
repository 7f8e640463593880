//! A case's full model with its reduced ones, and the paper's estimators on them.

use mfmc::{
    Covariance, Goal, Inputs, Method, Model, Models, Pilot, Plan, Planner, Results, Statistic,
    Study,
};

use super::session::{Session, progress};
use crate::quadrature::{Grid, Moments};
use crate::{Case, Result};

pub(super) struct Ensemble<'a> {
    pub(super) case: Case,
    pub(super) names: Vec<&'static str>,
    pub(super) members: Vec<&'a dyn Model>,
    models: Models<'a>,
    inputs: Inputs,
    statistic: Statistic,
}

/// One way to spend a budget: MFMC on some of the models, or with none of them plain Monte Carlo.
pub(super) struct Estimator<'a> {
    pub(super) label: String,
    /// The low-fidelity models that it may use.
    pub(super) models: Vec<usize>,
    /// The pilot behind its weights and counts.
    pub(super) pilot: &'a Pilot,
}

impl<'a> Estimator<'a> {
    pub(super) fn new(label: impl Into<String>, models: &[usize], pilot: &'a Pilot) -> Self {
        Self { label: label.into(), models: models.to_vec(), pilot }
    }
}

impl<'a> Ensemble<'a> {
    /// The named models, the full one first, for estimating `statistic`.
    pub(super) fn new(
        case: Case,
        statistic: Statistic,
        named: &[(&'static str, &'a dyn Model)],
    ) -> Result<Self> {
        let (names, members): (Vec<_>, Vec<_>) = named.iter().copied().unzip();
        let models = Models::new(&members)?;
        Ok(Self { case, names, members, models, inputs: case.inputs(), statistic })
    }

    /// Runs every model on `samples` samples, and measures or replays their costs.
    pub(super) fn pilot(&self, session: &mut Session, samples: usize) -> Result<Pilot> {
        let purpose = format!("{}: pilot", self.case);
        let _bar = progress(&purpose, 1);
        let pilot = self.study(session.seed_for(&purpose)).pilot(&self.models, samples)?;
        let measured = self.names.iter().zip(pilot.costs());
        let costs: Result<Vec<f64>> = measured
            .map(|(name, &cost)| session.costs.settle(format!("{}: {name}", self.case), cost))
            .collect();
        Ok(pilot.with_costs(&costs?)?)
    }

    /// The full model's statistics and the models' covariance, by quadrature on `nodes` nodes of
    /// the one input. Samples would miss the tails, and flatter a model that fails there. As in
    /// production, the pilot's median stands in where a reduced model diverges.
    pub(super) fn integrate(&self, pilot: &Pilot, nodes: usize) -> Result<(Moments, Covariance)> {
        let bar = progress(&format!("{}: quadrature", self.case), self.members.len());
        let grid = Grid::new(self.inputs.distributions(), &[nodes]);
        let mut columns = Vec::new();
        for (index, &model) in bar.wrap_iter(self.members.iter().enumerate()) {
            let mut outputs = grid.evaluate(model)?;
            if index > 0 {
                let diverged = outputs.iter_mut().filter(|output| !output.is_finite());
                diverged.for_each(|output| *output = pilot.medians(index)[0]);
            }
            columns.push(outputs);
        }
        Ok((grid.moments(&columns[0]), grid.covariance(&columns)?))
    }

    /// The plan for a budget of so many full solves.
    pub(super) fn plan(&self, estimator: &Estimator, solves: f64) -> Result<Plan> {
        let method = if estimator.models.is_empty() { Method::Mc } else { Method::Mfmc };
        let models = Some(estimator.models.clone());
        // The paper sets no floor on the counts, and its smallest budgets would not pay for one.
        let planner = Planner { method, models, min_samples: 1, ..Planner::default() };
        let goal = Goal::Budget(solves * estimator.pilot.costs()[0]);
        Ok(Study { planner, ..self.study(0) }.plan(estimator.pilot, goal)?)
    }

    /// One independent run of a plan on the real models.
    pub(super) fn execute(&self, estimator: &Estimator, plan: &Plan, seed: u64) -> Result<Results> {
        Ok(self.study(seed).execute(&self.models, estimator.pilot, plan)?)
    }

    fn study(&self, seed: u64) -> Study<'_> {
        Study { seed, statistics: vec![self.statistic.clone()], ..Study::new(&self.inputs) }
    }
}

/// The pilot that the first `samples` samples of a larger one would have made.
pub(super) fn shortened(pilot: &Pilot, samples: usize) -> Result<Pilot> {
    let columns = (0..pilot.models()).map(|model| pilot.values(model, 0)[..samples].to_vec());
    Ok(Pilot::from_outputs(columns.collect(), samples, pilot.costs())?)
}
