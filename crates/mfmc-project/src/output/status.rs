//! How far a study is. A run keeps this in a file, so that others need not open its store.

use std::path::Path;
use std::{fmt, fs};

use report::{Table, number};
use serde::{Deserialize, Serialize};

use crate::Spending;
use crate::session::Session;
use crate::store::Records;

const FILE_NAME: &str = "store.status";

/// What is done, running and pending, and what it has cost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    /// `running`, `finished`, `unfinished`, or `not begun: ` or `stopped: ` and the reason.
    pub state: String,
    /// The runs of each model.
    pub models: Vec<ModelStatus>,
    /// The study's budget, if it has one.
    pub budget: Option<f64>,
    /// The cost of every run so far.
    pub spent: f64,
    /// What that went to.
    pub spending: Spending,
}

/// The runs of one model.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ModelStatus {
    /// The model's name.
    pub name: String,
    /// Those in the store.
    pub done: u64,
    /// Those with a worker or with Slurm.
    pub running: u64,
    /// The others that the present round lacks.
    pub pending: u64,
}

impl Status {
    /// That of a running study, whose round has so many runs of each model `left`.
    pub(crate) fn new(session: &Session, records: &Records, running: &[u64], left: &[u64]) -> Self {
        let models = session.models.iter().enumerate().map(|(index, model)| {
            let own = records
                .series
                .values()
                .filter(|it| it.version == model.version && it.design == session.design);
            ModelStatus {
                name: model.settings.name.clone(),
                done: own.map(|series| series.stored.count()).sum(),
                running: running[index],
                pending: left[index].saturating_sub(running[index]),
            }
        });
        let (spending, budget) = (Spending::new(session, records), session.study.aim.budget);
        Self {
            state: "running".into(),
            models: models.collect(),
            budget,
            spent: spending.total(),
            spending,
        }
    }

    /// Replaces the file. A failure to do so is no reason to stop a run.
    pub(crate) fn publish(&self, out: Option<&Path>) {
        let Some(out) = out else { return };
        let (draft, json) =
            (out.join(format!("{FILE_NAME}.new")), serde_json::to_vec(self).unwrap_or_default());
        let _ = fs::write(&draft, json).and_then(|()| fs::rename(draft, out.join(FILE_NAME)));
    }

    /// What the process that has the store last published.
    pub(crate) fn published(out: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(out.join(FILE_NAME)).ok()?).ok()
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new(["Model", "Done", "Running", "Pending"]);
        for ModelStatus { name, done, running, pending } in &self.models {
            table.row([name.as_str().into(), (*done).into(), (*running).into(), (*pending).into()]);
        }
        writeln!(formatter, "The study is {}.\n\n{table}", self.state)?;
        if let Some(budget) = self.budget {
            write!(formatter, "The budget is {}. ", number(budget, 4))?;
        }
        writeln!(formatter, "{}", super::sentences::account(&self.spending))
    }
}
