//! Runs the library's study against the store, so that it stops only where runs are missing.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use anyhow::{Context, Result, bail};
use mfmc::{ModelInfo, Paid, Plan, Request, Results, Runner, Stream};

use crate::engine::{self, Interrupted, Round};
use crate::session::Session;
use crate::store::{SeriesId, Store};
use crate::study::Study;
use crate::{interrupt, keys};

/// Which of the missing runs to carry out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    /// None, and the study leaves no mark on later plans.
    DryRun,
    /// None, but they will be asked for again.
    Export,
    Pilot,
    All,
}

/// Where a study got to.
pub(crate) enum Reached {
    /// The end, with the names of the outputs.
    Results(Box<Results>, Vec<String>),
    /// A round that lacks runs, with the plan if the pilot is over.
    Round(Round, Option<Plan>),
}

/// Takes a study as far as the store and the effort allow.
pub(crate) fn advance(
    session: &Session,
    store: &mut Store,
    effort: Effort,
    jobs: Option<usize>,
) -> Result<Reached> {
    let study = &session.study;
    let layout = keys::layout(study, &session.design);
    let models = Vec::from_iter(session.models.iter().map(|model| model.fingerprint.as_str()));
    // Release 0.1.0 planned otherwise, so its studies have keys of their own.
    let released = keys::definition(study, &layout, &models);
    let (finished, definition) = (store.finished(&released, &layout)?, keys::next(&released));
    let paid = match store.paid(&definition)? {
        Some(paid) => paid,
        None => {
            let paid = already_paid(session, store, &layout)?;
            if effort != Effort::DryRun {
                store.transaction(|| store.note_start(&definition, &paid))?;
            }
            paid
        }
    };
    let builds_on_earlier_runs = paid != Paid::default();
    let state = Mutex::new(State::new(store, session.models.len()));
    let runner = StoreRunner { session, layout, effort, jobs, state };
    let result = match finished {
        Some((pilot, plan)) => reopen(study, &runner, pilot, &plan),
        None => run_within_budget(study, &runner, paid),
    };
    let State { store, names, plan, pending, .. } =
        runner.state.into_inner().expect("nothing panicked");
    if let Some(round) = pending {
        return Ok(Reached::Round(round, plan));
    }
    match result {
        Ok(results) => {
            store.transaction(|| store.note_end(&definition, &results.plan))?;
            Ok(Reached::Results(Box::new(results), names))
        }
        Err(mfmc::Error::Runner(cause)) if cause.is::<Interrupted>() => Err(Interrupted.into()),
        Err(error @ mfmc::Error::BudgetTooSmall { .. }) if builds_on_earlier_runs => bail!(
            "{error}. The runs in {} count towards it; to leave them out, choose another --out",
            session.out.display()
        ),
        Err(error) => Err(error.into()),
    }
}

/// Repeats a study that release 0.1.0 finished, from the size of its pilot and its plan.
fn reopen(
    study: &Study,
    runner: &StoreRunner<'_>,
    pilot: usize,
    plan: &Plan,
) -> mfmc::Result<Results> {
    let job = study.job();
    let is_alone = study.aim.method == mfmc::Method::Mc
        || plan.left_out.iter().any(|it| it.reason == mfmc::Reason::NoPilot);
    let alone = HighFidelity(runner);
    let pilot = job.pilot(if is_alone { &alone } else { runner }, pilot)?;
    job.execute(runner, &pilot, plan)
}

/// A runner with its first model alone.
struct HighFidelity<'a>(&'a dyn Runner);

impl Runner for HighFidelity<'_> {
    fn models(&self) -> Vec<ModelInfo> {
        self.0.models()[..1].to_vec()
    }

    fn prepare(&self, requests: &[Request]) -> mfmc::Result<()> {
        self.0.prepare(requests)
    }

    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> mfmc::Result<()> {
        self.0.fetch(request, inputs, outputs)
    }

    fn measured_cost(&self, model: usize, draw: &dyn Fn(usize) -> Vec<f64>) -> mfmc::Result<f64> {
        self.0.measured_cost(model, draw)
    }
}

/// Runs the study on all that is paid for or, if the budget does not stretch to that, on the
/// groups with the high-fidelity model. An edited model can have become dearer.
fn run_within_budget(study: &Study, runner: &StoreRunner<'_>, paid: Paid) -> mfmc::Result<Results> {
    let mut job = study.job();
    job.planner.paid = paid;
    match job.run(runner, study.aim.goal) {
        Err(mfmc::Error::BudgetTooSmall { .. }) => {
            job.planner.paid.groups.retain(|(models, _)| models[0] == 0);
            job.run(runner, study.aim.goal)
        }
        result => result,
    }
}

/// The samples that a new plan should keep: of each group, those that its first model has run.
fn already_paid(session: &Session, store: &Store, layout: &str) -> Result<Paid> {
    let mut paid = Paid::default();
    for (position, model) in session.models.iter().enumerate() {
        for request in store.progress(layout, position, &model.fingerprint)? {
            let mut alone = Paid::default();
            alone.include(&request);
            let group = alone.groups.first().map_or(&[0][..], |(models, _)| models);
            if group[0] == position && group.iter().all(|&model| model < session.models.len()) {
                paid.include(&request);
            }
        }
        // A new high-fidelity model needs a plan of its own.
        if paid == Paid::default() {
            break;
        }
    }
    Ok(paid)
}

struct StoreRunner<'a> {
    session: &'a Session,
    /// A hash of the design and of the points that make up a sample.
    layout: String,
    effort: Effort,
    jobs: Option<usize>,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    store: &'a mut Store,
    /// The series of each model and stream that has been prepared.
    series: HashMap<(usize, Stream), SeriesId>,
    selections: Vec<Selection>,
    /// The names of the study's outputs.
    names: Vec<String>,
    plan: Option<Plan>,
    /// The round at which the study had to stop.
    pending: Option<Round>,
}

/// Where the study's outputs are among all that a model gave.
#[derive(Clone, Default)]
struct Selection {
    width: usize,
    columns: Vec<usize>,
}

impl<'a> StoreRunner<'a> {
    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().expect("nothing panicked")
    }

    fn complete(&self, requests: &[Request]) -> Result<()> {
        let (session, mut state) = (self.session, self.state());
        let store = &*state.store;
        let round = self.round(requests);
        store.transaction(|| {
            round.iter().try_for_each(|(&series, request)| {
                let model = &session.models[request.model].fingerprint;
                store.note_request(series, [model, &session.design, &self.layout], request)
            })
        })?;
        if self.effort == Effort::All || (self.effort == Effort::Pilot && engine::is_pilot(&round))
        {
            engine::run(session, store, &round, self.jobs)?;
        }
        for (&series, request) in &round {
            if !store.missing(series, request.indices.clone())?.is_empty() {
                state.pending = Some(round);
                bail!("runs are missing");
            }
        }
        state
            .series
            .extend(round.iter().map(|(&id, request)| ((request.model, request.stream), id)));
        state.select_outputs(session)
    }

    fn round(&self, requests: &[Request]) -> Round {
        let mut round = Round::new();
        for request in requests.iter().filter(|request| !request.indices.is_empty()) {
            let series = self.session.series(request.model, request.stream);
            let all = &mut round.entry(series).or_insert_with(|| request.clone()).indices;
            *all = all.start.min(request.indices.start)..all.end.max(request.indices.end);
        }
        round
    }

    fn read(&self, request: &Request, outputs: &mut [f64]) -> Result<()> {
        let state = self.state();
        let series = state.series[&(request.model, request.stream)];
        let Selection { width, columns } = &state.selections[request.model];
        let stored = state.store.read(series, request.indices.clone(), *width)?;
        let selected =
            stored.chunks(*width).flat_map(|row| columns.iter().map(|&column| row[column]));
        for (output, value) in outputs.iter_mut().zip(selected) {
            *output = value;
        }
        Ok(())
    }

    fn cost(&self, model: usize) -> Result<f64> {
        let (model, store) = (&self.session.models[model].fingerprint, &self.state().store);
        if let Some(seconds) = store.settled_cost(model, &self.session.design)? {
            return Ok(seconds);
        }
        let seconds = store.timing(model)?.cost().context("a model has no runs to time")?;
        store.transaction(|| store.settle_cost(model, &self.session.design, seconds))?;
        Ok(seconds)
    }
}

impl<'a> State<'a> {
    fn new(store: &'a mut Store, models: usize) -> Self {
        let selections = vec![Selection::default(); models];
        Self {
            store,
            series: HashMap::new(),
            selections,
            names: Vec::new(),
            plan: None,
            pending: None,
        }
    }

    fn select_outputs(&mut self, session: &Session) -> Result<()> {
        let high_fidelity =
            self.store.output_names(&session.models[0].fingerprint)?.unwrap_or_default();
        for (model, selection) in session.models.iter().zip(&mut self.selections) {
            if let Some(names) = self.store.output_names(&model.fingerprint)? {
                let columns = session.columns(model, &names, &high_fidelity)?;
                *selection = Selection { width: names.len(), columns };
            }
        }
        self.names = session.study.outputs.clone().unwrap_or(high_fidelity);
        Ok(())
    }
}

impl Runner for StoreRunner<'_> {
    fn models(&self) -> Vec<ModelInfo> {
        self.session.models.iter().map(|model| model.settings.info()).collect()
    }

    fn planned(&self, plan: &Plan) {
        self.state().plan = Some(plan.clone());
    }

    fn prepare(&self, requests: &[Request]) -> mfmc::Result<()> {
        self.complete(requests).map_err(stop)
    }

    fn outputs(&self) -> usize {
        self.state().names.len()
    }

    fn fetch(&self, request: &Request, _: &[f64], outputs: &mut [f64]) -> mfmc::Result<()> {
        if interrupt::is_raised() {
            return Err(stop(Interrupted.into()));
        }
        self.read(request, outputs).map_err(stop)
    }

    fn measured_cost(&self, model: usize, _: &dyn Fn(usize) -> Vec<f64>) -> mfmc::Result<f64> {
        self.cost(model).map_err(stop)
    }
}

/// Carries an error through the library, so that Ctrl-C can still be told from the others.
fn stop(error: anyhow::Error) -> mfmc::Error {
    mfmc::Error::Runner(error.downcast::<Interrupted>().map_or_else(Into::into, Into::into))
}
