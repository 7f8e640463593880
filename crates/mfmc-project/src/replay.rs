//! Runs the library's study against the store, so that it stops only where runs are missing.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard};

use mfmc::{Method, ModelInfo, Plan, Reason, Request, Results, Runner, Stream};

use crate::ranges::Ranges;
use crate::schedule::{self, Round, Wanted};
use crate::session::Session;
use crate::store::{Attempt, SeriesId, Store};
use crate::{Error, Event, Result, account, passing, repeat};

/// Which of the missing runs to carry out.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Effort {
    None,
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

/// Takes a study as far as the store and the effort allow. Nothing is committed unless something runs.
pub(crate) fn advance(session: &Session, store: &mut Store, effort: Effort) -> Result<Reached> {
    let definition = begin(session, store)?;
    let state = Mutex::new(State { store, progress: Progress::default() });
    let runner = StoreRunner { session, definition, effort, state };
    let result = runner.run();
    let State { store, progress: Progress { names, plan, pending, .. }, .. } =
        runner.state.into_inner().expect("nothing panicked");
    if let Some(round) = pending {
        return Ok(Reached::Round(round, plan));
    }
    let attempt = store.records.studies.edit(&runner.definition);
    match result {
        Ok(results) => {
            attempt.has_ended = true;
            let errors = results.outputs.iter().map(|output| output.mean.std_error);
            let errors = names.iter().cloned().zip(errors).filter(|(_, error)| error.is_finite());
            attempt.std_errors = errors.collect();
            Ok(Reached::Results(Box::new(results), names))
        }
        Err(mfmc::Error::BudgetTooSmall { least, .. }) => {
            let attempt = attempt.clone();
            Err(account::too_small(session, &store.records, &attempt, least))
        }
        Err(error) => Err(error.into()),
    }
}

/// Finds the study among those in the store, or adds it. Returns its key.
fn begin(session: &Session, store: &mut Store) -> Result<String> {
    let records = &mut store.records;
    let definition = session.definition();
    let agrees = session.options.agrees_to_overspend();
    match records.studies.get(&definition) {
        Some(attempt) if !agrees || attempt.has_ended || attempt.wasted == 0.0 => {
            records.studies.edit(&definition).may_overspend |= agrees;
        }
        _ => {
            let attempt = account::begin(session, records)?;
            // Unfinished studies are forgotten: taken up again, they build on this one.
            records.studies.retain(|_, attempt| attempt.has_ended);
            *records.studies.edit(&definition) = attempt;
        }
    }
    if session.options.overspend {
        let attempt = records.studies.edit(&definition);
        (attempt.has_no_limit, attempt.given_up) = (true, Default::default());
    }
    Ok(definition)
}

struct StoreRunner<'a> {
    session: &'a Session,
    definition: String,
    effort: Effort,
    state: Mutex<State<'a>>,
}

struct State<'a> {
    store: &'a mut Store,
    progress: Progress,
}

/// How far one pass through the study has come.
#[derive(Default)]
struct Progress {
    /// The series of each model and stream that has been prepared.
    series: HashMap<(usize, Stream), SeriesId>,
    /// For each model, the number of its outputs, and where the study's are among them.
    selections: HashMap<usize, (usize, Vec<usize>)>,
    /// The names of the study's outputs.
    names: Vec<String>,
    /// How often each model's cost has been asked for.
    revisions: HashMap<usize, usize>,
    plan: Option<Plan>,
    /// Whether this pass is to stop as soon as the models have named their outputs.
    awaits_names: bool,
    /// The round at which the study had to stop.
    pending: Option<Round>,
}

impl<'a> StoreRunner<'a> {
    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().expect("nothing panicked")
    }

    fn run(&self) -> mfmc::Result<Results> {
        let Attempt { paid, wasted, released, may_overspend, .. } =
            self.state().store.records.studies[&self.definition].clone();
        let study = &self.session.study;
        let mut job = study.job();
        if let Some((pilot, plan)) = released {
            return self.reopen(pilot, &plan);
        }
        job.planner.paid = paid;
        if !study.aim.outputs.is_empty() || self.session.earlier.is_some() {
            // Goals and columns go by names, which only the pilot may tell. It is the same pilot in
            // the second pass, which finds it in the store.
            if self.output_names().is_none() {
                self.state().progress.awaits_names = true;
                let result = job.run(self, study.aim.goal(wasted));
                if self.state().progress.awaits_names {
                    return result;
                }
                self.state().progress = Progress::default();
            }
            let names = self.output_names().expect("the outputs have names now");
            job.outputs = study.aim.output_goals(&names)?;
            let earlier = self.session.earlier.as_ref();
            job.earlier_runs = earlier.map(|(_, it)| it.runs(study, &names)).transpose()?;
        }
        match job.run(self, study.aim.goal(wasted)) {
            // An edited model can have become too dear for all that was paid for.
            Err(mfmc::Error::BudgetTooSmall { .. }) if may_overspend => {
                self.state().progress = Progress::default();
                job.planner.paid.groups.retain(|(models, _)| models[0] == 0);
                job.run(self, study.aim.goal(wasted))
            }
            result => result,
        }
    }

    /// The names of the study's outputs, once they are known.
    fn output_names(&self) -> Option<Vec<String>> {
        let (session, state) = (self.session, self.state());
        let given = &state.store.records.versions[&session.models[0].version].outputs;
        session.study.outputs.as_ref().or(given.as_ref()).cloned()
    }

    /// Repeats a study that release 0.1.0 finished, from the size of its pilot and its plan.
    fn reopen(&self, pilot: usize, plan: &Plan) -> mfmc::Result<Results> {
        let (session, job) = (self.session, self.session.study.job());
        let samples = match pilot {
            0 => self
                .state()
                .store
                .records
                .released_pilot(&session.models[0].version, &session.layout),
            known => known,
        };
        let is_alone = session.study.aim.method == Method::Mc
            || plan.left_out.iter().any(|it| it.reason == Reason::NoPilot);
        let alone = HighFidelity(self);
        let pilot = job.pilot(if is_alone { &alone } else { self }, samples)?;
        job.execute(self, &pilot, plan)
    }

    fn complete(&self, requests: &[Request]) -> Result<()> {
        let (session, mut state) = (self.session, self.state());
        let State { store, progress } = &mut *state;
        let requests = passing::stored(session, &store.records, requests);
        let mut round = self.round(store, progress, &requests)?;
        let is_pilot = progress.plan.is_none();
        let missing = schedule::missing(session, &store.records, &round);
        let attempt = &store.records.studies[&self.definition];
        let price = |model: usize| {
            let measured = || store.records.versions[&session.models[model].version].timing.cost();
            session.models[model].settings.cost.or_else(measured).unwrap_or(0.0)
        };
        let cost: f64 =
            missing.iter().enumerate().map(|(model, &runs)| runs as f64 * price(model)).sum();
        account::check_round(session, &store.records, attempt, &missing)?;
        if self.effort == Effort::All || (self.effort == Effort::Pilot && is_pilot) {
            if let Some(plan) = progress.plan.as_ref().filter(|_| cost > 0.0) {
                session.options.send(Event::Forecast { round: cost, plan: plan.cost });
            }
            let (title, limit) =
                (if is_pilot { "Pilot" } else { "Sampling" }, account::limit(session, attempt));
            schedule::complete(title, session, store, &round, limit)?;
            account::give_up(session, &mut store.records, &self.definition, &mut round, is_pilot)?;
            repeat::check_fresh_runs(session, store, &missing)?;
        }
        if schedule::missing(session, &store.records, &round).iter().any(|&runs| runs > 0) {
            progress.pending = Some(round);
            return Err(Error::Unfinished { runs: missing.iter().sum() });
        }
        progress.select_outputs(session, store)?;
        if progress.awaits_names && !progress.names.is_empty() {
            progress.awaits_names = false;
            return Err(Error::Unfinished { runs: 0 });
        }
        Ok(())
    }

    /// Gathers the requests by series, and notes how far each is asked for.
    fn round(
        &self,
        store: &mut Store,
        progress: &mut Progress,
        requests: &[Request],
    ) -> Result<Round> {
        let mut round = Round::new();
        for &Request { model, stream, ref indices } in
            requests.iter().filter(|it| !it.indices.is_empty())
        {
            let id = match progress.series.get(&(model, stream)) {
                Some(&id) => id,
                None => self.session.register(&mut store.records, model, stream)?,
            };
            progress.series.insert((model, stream), id);
            let wanted = round.entry(id).or_insert_with(|| Wanted {
                model,
                stream,
                samples: Ranges::default(),
            });
            wanted.samples.insert(indices.clone());
        }
        for (id, wanted) in &round {
            let asked =
                store.records.series.edit(id).asked.entry(self.session.layout.clone()).or_default();
            let stop = asked.entry(wanted.model).or_default();
            *stop = wanted.samples.end().max(*stop);
        }
        for (id, samples) in &store.records.studies[&self.definition].given_up {
            round.entry(*id).and_modify(|it| it.samples = it.samples.without(samples));
        }
        Ok(round)
    }

    fn read(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> Result<()> {
        let (session, &Request { model, stream, ref indices }) = (self.session, request);
        session.options.cancel.check()?;
        if self.given_up(request).is_some() {
            let records = &self.state().store.records;
            return Err(account::ran_out(session, records, &records.studies[&self.definition]));
        }
        let state = self.state();
        let (width, columns) = state.progress.selections[&model].clone();
        let series = state.progress.series.get(&(model, stream));
        let gaps = |id| state.store.records.series[id].stored.gaps(indices.clone());
        let stop = match session.out {
            Some(_) => indices.end,
            None => series
                .map_or(indices.start, |id| gaps(id).first().map_or(indices.end, |gap| gap.start)),
        };
        let mut rows = match series.filter(|_| stop > indices.start) {
            Some(&series) => state.store.read(series, indices.start..stop)?,
            None => Vec::new(),
        };
        drop(state);
        if stop < indices.end {
            let skipped = (stop - indices.start) as usize * session.study.input_names.len();
            let outcome = passing::evaluate(session, model, &inputs[skipped..])?;
            let records = &mut self.state().store.records;
            rows.extend(passing::book(session, records, model, indices.end - stop, outcome)?);
        }
        let selected = rows.chunks(width).flat_map(|row| columns.iter().map(|&column| row[column]));
        for (output, value) in outputs.iter_mut().zip(selected) {
            *output = value;
        }
        Ok(())
    }

    /// A model's cost after the latest round: as it was measured then, so that a rerun plans alike.
    fn cost(&self, model: usize) -> Result<f64> {
        let (session, mut state) = (self.session, self.state());
        let State { store, progress, .. } = &mut *state;
        let asked = progress.revisions.entry(model).or_default();
        let revision = std::mem::replace(asked, *asked + 1);
        let (attempt, key) =
            (&store.records.studies[&self.definition], &session.models[model].version);
        let released = store.records.versions[key].released_costs.get(&session.design);
        let stored = attempt.costs.get(&model).and_then(|costs| costs.get(revision));
        if let Some(&seconds) = released.filter(|_| attempt.released.is_some()).or(stored) {
            return Ok(seconds);
        }
        if revision == 0 && self.effort != Effort::None {
            schedule::time(session, store, model)?;
        }
        let seconds = store.records.versions[key].timing.cost();
        let seconds = seconds
            .ok_or_else(|| session.blame(model, "has no runs to time; give it a `cost`".into()))?;
        store.records.studies.edit(&self.definition).costs.entry(model).or_default().push(seconds);
        Ok(seconds)
    }
}

impl Progress {
    fn select_outputs(&mut self, session: &Session, store: &Store) -> Result<()> {
        let gave =
            |model: usize| store.records.versions[&session.models[model].version].outputs.as_ref();
        let high_fidelity = gave(0).cloned().unwrap_or_default();
        for model in 0..session.models.len() {
            if let Some(names) = gave(model) {
                self.selections
                    .insert(model, (names.len(), session.columns(model, names, &high_fidelity)?));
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
        self.state().progress.plan = Some(plan.clone());
    }

    fn prepare(&self, requests: &[Request]) -> mfmc::Result<()> {
        Ok(self.complete(requests)?)
    }

    fn given_up(&self, request: &Request) -> Option<u64> {
        let State { store, progress } = &*self.state();
        let series = progress.series.get(&(request.model, request.stream))?;
        let samples = store.records.studies[&self.definition].given_up.get(series)?;
        samples.within(request.indices.clone()).next().map(|it| it.start)
    }

    fn outputs(&self) -> usize {
        self.state().progress.names.len()
    }

    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> mfmc::Result<()> {
        Ok(self.read(request, inputs, outputs)?)
    }

    fn measured_cost(&self, model: usize, _: &dyn Fn(usize) -> Vec<f64>) -> mfmc::Result<f64> {
        Ok(self.cost(model)?)
    }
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
