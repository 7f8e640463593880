//! The runs that a study would make next, and what they cost.

use std::fmt;

use mfmc::Plan;
use report::Table;
use serde::Serialize;

use super::summary::has_surrogates;
use super::tables::study_plan_text;
use crate::replay::Reached;
use crate::schedule::{self, Round};
use crate::session::Session;
use crate::store::Records;

/// The runs that come next.
#[derive(Debug, Serialize)]
pub struct Outlook {
    /// The plan for the whole goal, whose cost is the forecast. Nothing until the pilot is over.
    pub plan: Option<Plan>,
    /// Each model's part in the next round.
    pub models: Vec<Work>,
    /// The cost of all these runs, if every model's is known.
    pub cost: Option<f64>,
    #[serde(skip)]
    has_surrogates: bool,
}

/// The runs of one model that come next.
#[derive(Debug, Serialize)]
pub struct Work {
    /// The model's name.
    pub name: String,
    /// The runs that the store lacks.
    pub runs: u64,
    /// The cost of one run, if it is known.
    pub cost: Option<f64>,
}

impl Outlook {
    pub(crate) fn new(session: &Session, records: &Records, reached: Reached) -> Self {
        let (round, plan) = match reached {
            Reached::Results(results, _) => (Round::new(), Some(results.plan)),
            Reached::Round(round, plan) => (round, plan),
        };
        let runs = schedule::missing(session, records, &round);
        let models = Vec::from_iter(session.models.iter().zip(runs).map(|(model, runs)| {
            let cost = model.settings.cost.or(records.versions[&model.version].timing.cost());
            Work { name: model.settings.name.clone(), runs, cost }
        }));
        let has_surrogates = has_surrogates(&session.study);
        Self { plan, cost: models.iter().map(Work::total).sum(), models, has_surrogates }
    }

    fn runs(&self) -> u64 {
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
            Some(plan) => {
                writeln!(formatter, "{}", study_plan_text(plan, &names, self.has_surrogates))?;
                writeln!(
                    formatter,
                    "The whole plan is forecast to cost {}.\n",
                    report::number(plan.cost, 4)
                )?;
            }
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
