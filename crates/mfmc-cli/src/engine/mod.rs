//! Carries out the runs that a round lacks, here or on Slurm, and stores each batch as it ends.

mod batch;
mod local;
mod outcomes;
mod progress;
mod queue;
pub(crate) mod slurm;

use std::collections::BTreeMap;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use mfmc::{Request, Stream};

use crate::interrupt;
use crate::session::{Model, Session};
use crate::simulator::Simulator;
use crate::store::{SeriesId, Store, gaps};
use batch::{Batch, Part};
use local::Workers;
use progress::Progress;
use queue::Queue;
use slurm::Cluster;

/// The most inputs or outputs in a batch, which bounds memory.
const MAX_VALUES: usize = 1 << 18;

/// The seconds that a batch should take at least, here and as a Slurm task.
const LOCAL_SECONDS: f64 = 1.0;
const SLURM_SECONDS: f64 = 60.0;

/// A local batch is at most this many times as large as any before it.
const GROWTH: u64 = 64;

/// The tasks that a model's runs are spread over on Slurm, before it has been timed.
const FIRST_TASKS: u64 = 100;

/// The most batches that are run just to time a model.
const MAX_TRIALS: usize = 5;

/// The requests of a round, by series.
pub(crate) type Round = BTreeMap<SeriesId, Request>;

/// The error with which Ctrl-C ends a run.
#[derive(Debug, thiserror::Error)]
#[error("interrupted; every finished run is kept, and the same command resumes the study")]
pub(crate) struct Interrupted;

pub(crate) fn is_pilot(round: &Round) -> bool {
    round.values().all(|request| request.stream.is_pilot())
}

/// Evaluates all that the store lacks of a round, except the runs by hand.
pub(crate) fn run(
    session: &Session,
    store: &Store,
    round: &Round,
    jobs: Option<usize>,
) -> Result<()> {
    if !is_pilot(round) {
        return complete("Sampling", session, store, round, jobs);
    }
    complete("Pilot", session, store, round, jobs)?;
    for (&series, request) in round.iter().filter(|(_, it)| it.stream == Stream::PILOT) {
        time(session, store, series, request.clone())?;
    }
    Ok(())
}

/// Runs further pilot samples of a command whose cost is to be measured, while a batch is
/// nearly all
/// start-up. The model would otherwise seem far dearer than it is, and get too few samples.
fn time(session: &Session, store: &Store, series: SeriesId, mut request: Request) -> Result<()> {
    let Model { settings, fingerprint, .. } = &session.models[request.model];
    let grows_here = settings.batch.is_none() && settings.sbatch_options.is_none();
    let is_priced = settings.cost.or(store.settled_cost(fingerprint, &session.design)?).is_some();
    if is_priced || !grows_here {
        return Ok(());
    }
    for _ in 0..MAX_TRIALS {
        let Some(size) = store.timing(fingerprint)?.trial_size() else { break };
        request.indices = request.indices.end..request.indices.end + size;
        complete("Timing", session, store, &Round::from([(series, request.clone())]), Some(1))?;
    }
    Ok(())
}

fn complete(
    title: &'static str,
    session: &Session,
    store: &Store,
    round: &Round,
    jobs: Option<usize>,
) -> Result<()> {
    let cluster = Cluster::resume(&session.out, session.study.max_tasks, jobs)?;
    let mut unstarted = vec![Batch::default(); session.models.len()];
    let mut missing = vec![0; session.models.len()];
    for (&series, request) in round {
        if session.models[request.model].simulator.is_none() {
            continue;
        }
        let queued = cluster.awaited(series);
        for gap in store.missing(series, request.indices.clone())? {
            missing[request.model] += gap.end - gap.start;
            for samples in gaps(gap, queued.clone()) {
                unstarted[request.model].parts.push(Part { series, samples });
            }
        }
    }
    let queues = unstarted.into_iter().map(Queue::new).collect();
    let mut progress = Progress::new(title, missing);
    for (index, model) in session.models.iter().enumerate() {
        progress.advance(index, 0, store.timing(&model.fingerprint)?.cost());
    }
    let workers = Workers::new(jobs.unwrap_or_else(|| session.default_jobs()));
    Engine { session, store, round, queues, workers, cluster, progress }.run()
}

struct Engine<'a> {
    session: &'a Session,
    store: &'a Store,
    round: &'a Round,
    /// What has yet to start, for each model.
    queues: Vec<Queue>,
    workers: Workers,
    cluster: Cluster,
    progress: Progress,
}

impl Engine<'_> {
    fn run(mut self) -> Result<()> {
        let result = self.work();
        if result.is_err() {
            self.wind_down();
        }
        result
    }

    fn work(&mut self) -> Result<()> {
        while !self.progress.is_done() {
            if interrupt::is_raised() {
                return Err(Interrupted.into());
            }
            for (index, model) in self.session.models.iter().enumerate() {
                match (&model.simulator, &model.settings.sbatch_options) {
                    (Some(simulator), Some(options)) => self.submit(index, simulator, options)?,
                    (Some(simulator), None) => self.start(index, simulator)?,
                    (None, _) => {}
                }
            }
            if let Some((batch, outcome)) = self.workers.wait(Duration::from_millis(100)) {
                self.keep(&batch, &outcome)?;
                self.follow_up(&batch, outcome)?;
            }
            while let Some((task, batch, outcome)) = self.cluster.next_ended()? {
                self.keep(&batch, &outcome)?;
                self.cluster.forget(task)?;
                self.follow_up(&batch, outcome)?;
            }
            self.progress.show();
        }
        Ok(())
    }

    /// Lets the batches in flight end, so that one model's failure loses no other's work.
    fn wind_down(&mut self) {
        // A call to a server cannot be cut short, so Ctrl-C waits only so long.
        let mut patience = 20;
        let mut has_told = false;
        while !self.workers.is_idle() && patience > 0 {
            match self.workers.wait(Duration::from_millis(100)) {
                // The error that stops the run is the one to report.
                Some((batch, outcome)) => drop(self.keep(&batch, &outcome)),
                None if interrupt::is_raised() => patience -= 1,
                None if !has_told => {
                    self.progress.note("Waiting for the runs in flight; Ctrl-C ends them now.");
                    has_told = true;
                }
                None => {}
            }
        }
        if let Some(names) = self.cluster.job_names() {
            self.progress.note(&format!(
                "Slurm keeps its tasks, and the next run collects them. \
                 To cancel them: scancel --name={names}"
            ));
        }
    }

    fn start(&mut self, model: usize, simulator: &Arc<Simulator>) -> Result<()> {
        while self.workers.has_room() && !self.queues[model].is_empty() {
            let size = self.batch_size(model, simulator, false)?;
            let batch = self.queues[model].take(size).expect("the queue is not empty");
            let inputs = batch.inputs(self.session, self.round);
            self.workers.start(Arc::clone(simulator), batch, inputs)?;
        }
        Ok(())
    }

    fn submit(&mut self, model: usize, simulator: &Simulator, options: &[String]) -> Result<()> {
        if self.queues[model].is_empty() || self.cluster.room() == 0 {
            return Ok(());
        }
        let size = self.batch_size(model, simulator, true)?;
        let batches = std::iter::from_fn(|| self.queues[model].take(size));
        let batches = batches.take(self.cluster.room()).collect();
        let inputs = |batch: &Batch| batch.inputs(self.session, self.round);
        self.cluster.submit(simulator, options, batches, inputs)
    }

    fn batch_size(&self, index: usize, simulator: &Simulator, on_slurm: bool) -> Result<u64> {
        let model = &self.session.models[index];
        let outputs = self.store.output_names(&model.fingerprint)?.map_or(1, |names| names.len());
        let most = (MAX_VALUES / simulator.inputs.len().max(outputs)).max(1) as u64;
        if let Some(size) = model.settings.batch {
            return Ok(size.min(most));
        }
        let timing = self.store.timing(&model.fingerprint)?;
        let limit = simulator.timeout.filter(|_| simulator.takes_batches());
        let at_most = limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64() / 4.0);
        let runs = self.progress.total(index);
        let size = if on_slurm {
            timing.batch_size(SLURM_SECONDS, at_most).unwrap_or(runs.div_ceil(FIRST_TASKS))
        } else if simulator.takes_batches() {
            let share = runs.div_ceil(self.workers.capacity() as u64);
            let size = timing.batch_size(LOCAL_SECONDS, at_most).unwrap_or(1);
            size.min(share).min(GROWTH * timing.largest())
        } else {
            1
        };
        Ok(size.clamp(1, most))
    }
}
