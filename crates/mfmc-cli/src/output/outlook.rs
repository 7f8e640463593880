//! The runs that a study would make next, and what they cost.

use std::fmt;

use anyhow::Result;
use mfmc::Plan;
use report::Table;
use serde::Serialize;

use super::plan_text;
use crate::engine::Round;
use crate::session::Session;
use crate::store::Store;

#[derive(Serialize)]
pub(crate) struct Outlook {
    /// Nothing until the pilot is over.
    plan: Option<Plan>,
    models: Vec<Work>,
    /// The cost of all these runs, if every model's is known.
    cost: Option<f64>,
}

#[derive(Serialize)]
struct Work {
    name: String,
    /// The runs that the store lacks.
    runs: u64,
    /// The cost of one run.
    cost: Option<f64>,
}

impl Outlook {
    pub(crate) fn new(
        session: &Session,
        store: &Store,
        round: &Round,
        plan: Option<Plan>,
    ) -> Result<Self> {
        let mut models = Vec::new();
        for model in &session.models {
            let measured = store.settled_cost(&model.fingerprint, &session.design)?;
            let name = model.settings.name.clone();
            models.push(Work { name, runs: 0, cost: model.settings.cost.or(measured) });
        }
        for (&series, request) in round {
            models[request.model].runs += store.count_missing(series, request.indices.clone())?;
        }
        Ok(Self { plan, cost: models.iter().map(Work::total).sum(), models })
    }

    pub(crate) fn runs(&self) -> u64 {
        self.models.iter().map(|model| model.runs).sum()
    }
}

impl Work {
    fn total(&self) -> Option<f64> {
        if self.runs == 0 { Some(0.0) } else { Some(self.cost? * self.runs as f64) }
    }
}

impl fmt::Display for Outlook {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = Vec::from_iter(self.models.iter().map(|model| model.name.clone()));
        match &self.plan {
            Some(plan) => writeln!(formatter, "{}", plan_text(plan, &names))?,
            None => {
                writeln!(formatter, "The plan follows from this pilot, which --pilot-only runs.\n")?
            }
        }
        let mut table = Table::new(["Model", "Runs to do", "Cost each", "Cost"]);
        for model in &self.models {
            table.row([
                model.name.as_str().into(),
                model.runs.into(),
                model.cost.into(),
                model.total().into(),
            ]);
        }
        table.row(["All".into(), self.runs().into(), report::Cell::Empty, self.cost.into()]);
        write!(formatter, "{table}")
    }
}
