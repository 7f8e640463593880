//! Carries out the runs that a round lacks, and stores each batch as it ends.

mod allowance;
mod outcomes;
mod queue;

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use mfmc::Stream;

use crate::engine::{Batch, Cluster, Engine, Part, Purpose, Workers};
use crate::output::Status;
use crate::ranges::Ranges;
use crate::session::Session;
use crate::simulator::Outputs;
use crate::store::{Records, SeriesId, Store};
use crate::{Event, Result};
use queue::Queue;

/// The most inputs or outputs in a batch, which bounds memory.
const MAX_VALUES: usize = 1 << 18;

/// The most batches that are run just to time a model.
const MAX_TRIALS: usize = 5;

/// A commit waits for the disk, so batches that end within this time of one share the next.
const COMMIT_INTERVAL: Duration = Duration::from_millis(40);

/// How long to wait for a batch before looking round.
const TICK: Duration = Duration::from_millis(50);

/// What a round asks for, by series.
pub(crate) type Round = BTreeMap<SeriesId, Wanted>;

pub(crate) struct Wanted {
    pub(crate) model: usize,
    pub(crate) stream: Stream,
    pub(crate) samples: Ranges,
}

/// The runs of each model that the store lacks of a round.
pub(crate) fn missing(session: &Session, records: &Records, round: &Round) -> Vec<u64> {
    let mut runs = vec![0; session.models.len()];
    for (series, wanted) in round {
        runs[wanted.model] += wanted.samples.without(&records.series[series].stored).count();
    }
    runs
}

/// Evaluates all that the store lacks of a round, except the runs by hand and those that would take
/// what is [charged](crate::account::charged) past the `limit`.
pub(crate) fn complete(
    title: &'static str,
    session: &Session,
    store: &mut Store,
    round: &Round,
    limit: f64,
) -> Result<()> {
    let mut schedule = Schedule::new(session, store, round, session.jobs())?;
    schedule.limit = limit;
    let mut awaited: HashMap<SeriesId, Ranges> = HashMap::new();
    for batch in schedule.cluster.open().into_iter().filter(|it| it.purpose == Purpose::Sample) {
        for part in &batch.parts {
            awaited.entry(part.series).or_default().insert(part.samples.clone());
        }
    }
    let mut unstarted = vec![Batch::default(); session.models.len()];
    for (&series, wanted) in round.iter().filter(|(_, it)| !session.models[it.model].is_manual()) {
        let missing = wanted.samples.without(&schedule.store.records.series[&series].stored);
        schedule.queues[wanted.model].total += missing.count();
        let unsent = missing.without(awaited.entry(series).or_default());
        unstarted[wanted.model].parts.extend(unsent.iter().map(|samples| Part { series, samples }));
    }
    schedule.enqueue(unstarted);
    schedule.run(title).map(drop)
}

/// Runs batches that are not stored, at most one of each model, and one at a time on this machine.
/// Returns each model's outputs.
pub(crate) fn try_out(
    title: &'static str,
    session: &Session,
    store: &mut Store,
    batches: Vec<(usize, Batch)>,
) -> Result<HashMap<usize, Outputs>> {
    let round = Round::new();
    let mut schedule = Schedule::new(session, store, &round, 1)?;
    for (model, batch) in batches {
        schedule.queues[model].total = batch.size();
        schedule.trials.insert(model, batch.clone());
        schedule.queues[model].push(batch);
    }
    schedule.run(title)
}

/// Runs further batches of a model whose cost is to be measured, while its batches are nearly all
/// start-up. It would otherwise seem far dearer than it is, and get too few samples.
pub(crate) fn time(session: &Session, store: &mut Store, index: usize) -> Result<()> {
    let model = &session.models[index];
    if model.settings.batch.is_some() || model.settings.sbatch_options.is_some() {
        return Ok(());
    }
    for _ in 0..MAX_TRIALS {
        let version = &store.records.versions[&model.version];
        let Some(size) = version.timing.line().and_then(|line| line.trial_size()) else { break };
        let first = version.work.timing.runs;
        // No study draws from this stream.
        let series = session.register(&mut store.records, index, Stream::training(u32::MAX))?;
        let size = size.min(most_samples(session, &store.records, index));
        let batch = Batch::of(series, first..first + size, Purpose::Timing);
        try_out("Timing", session, store, vec![(index, batch)])?;
    }
    Ok(())
}

fn most_samples(session: &Session, records: &Records, model: usize) -> u64 {
    let outputs =
        records.versions[&session.models[model].version].outputs.as_ref().map_or(1, Vec::len);
    (MAX_VALUES / session.study.input_names.len().max(outputs)).max(1) as u64
}

struct Schedule<'a> {
    session: &'a Session,
    store: &'a mut Store,
    round: &'a Round,
    /// The batch of each model whose outputs are to be returned, and not stored.
    trials: HashMap<usize, Batch>,
    tried: HashMap<usize, Outputs>,
    /// The most that may be charged to the budget.
    limit: f64,
    /// What has yet to start, for each model.
    queues: Vec<Queue>,
    /// The models, in the order in which they get workers.
    order: Vec<usize>,
    workers: Workers,
    cluster: Cluster,
    /// When the store was last committed, and whether a batch has begun or ended since.
    committed: (Instant, bool),
}

impl<'a> Schedule<'a> {
    fn new(
        session: &'a Session,
        store: &'a mut Store,
        round: &'a Round,
        jobs: usize,
    ) -> Result<Self> {
        Ok(Self {
            session,
            store,
            round,
            trials: HashMap::new(),
            tried: HashMap::new(),
            limit: f64::INFINITY,
            order: Vec::from_iter(0..session.models.len()),
            queues: session.models.iter().map(|_| Queue::default()).collect(),
            workers: Workers::new(jobs, session.options.cancel.clone()),
            cluster: Cluster::resume(
                session.out.as_deref(),
                session.study.max_tasks,
                &session.options,
            )?,
            committed: (Instant::now(), false),
        })
    }

    fn run(mut self, title: &'static str) -> Result<HashMap<usize, Outputs>> {
        let (options, runs) = (&self.session.options, self.queues.iter().map(|it| it.total).sum());
        if runs == 0 {
            return Ok(self.tried);
        }
        // A task that Slurm has must find its series in the store, whenever this process dies.
        self.commit()?;
        options.send(Event::Began { title, runs });
        let result = self.work();
        self.wind_down();
        let committed = self.commit();
        options.send(Event::Ended);
        if let (Err(_), Some(command)) = (&result, self.cluster.cancel_command()) {
            let note = "Slurm keeps its tasks, and the next run collects them. To cancel them";
            options.send(Event::Note(format!("{note}: {command}")));
        }
        result.and(committed).map(|()| self.tried)
    }

    fn work(&mut self) -> Result<()> {
        while self.queues.iter().any(|queue| queue.done < queue.total) {
            self.session.options.cancel.check()?;
            self.order.clone().into_iter().try_for_each(|model| self.start(model))?;
            // Only the budget keeps a batch from starting when none is in flight.
            if self.workers.open().is_empty() && self.cluster.open().is_empty() {
                return self.refuse_open_failure();
            }
            if self.committed.1 && self.committed.0.elapsed() > COMMIT_INTERVAL {
                self.commit()?;
            }
            if let Some((batch, outcome)) = self.workers.next_ended(TICK)? {
                self.keep(&batch, &outcome)?;
                // What is worth a commit is safe before more is started.
                if outcome.seconds > COMMIT_INTERVAL.as_secs_f64() {
                    self.commit()?;
                }
                self.follow_up(&batch, outcome)?;
            }
            while let Some((batch, outcome)) = self.cluster.next_ended(Duration::ZERO)? {
                self.keep(&batch, &outcome)?;
                self.follow_up(&batch, outcome)?;
            }
            self.show_progress();
        }
        Ok(())
    }

    /// Lets the batches in flight here end, so that one model's failure loses no other's work.
    fn wind_down(&mut self) {
        // A call to a server cannot be cut short, so Ctrl-C waits only so many ticks.
        let (options, mut patience, mut has_told) = (&self.session.options, 40, false);
        while !self.workers.open().is_empty() && patience > 0 {
            match self.workers.next_ended(2 * TICK) {
                // The error that stops the run is the one to report.
                Ok(Some((batch, outcome))) => {
                    drop(self.keep(&batch, &outcome).and_then(|()| self.commit()))
                }
                _ if options.cancel.is_raised() => patience -= 2,
                _ if !has_told => {
                    options.send(Event::Note(
                        "Waiting for the runs in flight; Ctrl-C ends them now.".into(),
                    ));
                    has_told = true;
                }
                _ => {}
            }
        }
    }

    fn start(&mut self, index: usize) -> Result<()> {
        self.probe(index)?;
        if self.is_held(index) {
            return Ok(());
        }
        // Models that rewrite a shared file take turns, since they may share the same one.
        let is_solitary = |model: &usize| {
            self.store
                .records
                .general()
                .solitary
                .contains(&self.session.models[*model].settings.name)
        };
        let room = match is_solitary(&index) {
            true => usize::from(
                (0..self.queues.len()).filter(is_solitary).all(|it| self.open(it).next().is_none()),
            ),
            false => usize::MAX,
        };
        let (session, records) = (self.session, &self.store.records);
        let model = &session.models[index];
        let is_local = model.settings.sbatch_options.is_none();
        let engine: &dyn Engine = if is_local { &self.workers } else { &self.cluster };
        let (room, queue) = (room.min(engine.room()), &self.queues[index]);
        if queue.is_empty() || room == 0 {
            return Ok(());
        }
        let is_check = self.trials.get(&index).is_some_and(|it| it.purpose == Purpose::Check);
        let simulator = session.simulator(index, is_check && is_local)?;
        let limit = simulator.timeout.filter(|_| simulator.takes_batches());
        let at_most = limit.map_or(f64::INFINITY, |limit| limit.as_secs_f64() / 4.0);
        let timing = records.versions[&model.version].timing.line();
        let size = match model.settings.batch {
            _ if self.trials.contains_key(&index) => queue.total,
            Some(size) => size,
            None => engine.batch_size(timing, queue.total, at_most),
        };
        let size = size.clamp(1, most_samples(session, records, index));
        let (mut allowance, queue) = (self.allowance(index, size), &mut self.queues[index]);
        let next = || {
            let size = allowance.size(queue.waiting().next()?, size)?;
            queue.take(size).inspect(|batch| allowance.promise(batch))
        };
        let batches = Vec::from_iter(std::iter::from_fn(next).take(room));
        if batches.is_empty() {
            return Ok(());
        }
        let draw = |batch: &Batch| {
            let stream = |part: &Part| Stream::from_id(records.series[&part.series].stream);
            let parts =
                batch.parts.iter().map(|part| session.draw(stream(part), part.samples.clone()));
            Ok(parts.collect::<Result<Vec<_>>>()?.concat())
        };
        if is_check && is_local {
            simulator.renew_workspace();
        }
        self.committed.1 = true;
        let engine: &mut dyn Engine = if is_local { &mut self.workers } else { &mut self.cluster };
        engine.start(&model.settings, &simulator, batches, &draw)
    }

    /// The model that a batch is of, unless an earlier run left it and it is of no use now.
    fn model_of(&self, batch: &Batch) -> Option<usize> {
        let version = &self.store.records.series.get(&batch.parts.first()?.series)?.version;
        self.session.models.iter().position(|model| model.version == *version)
    }

    /// The batches of a model that are in flight.
    fn open(&self, model: usize) -> impl Iterator<Item = &Batch> {
        let all = self.workers.open().into_iter().chain(self.cluster.open());
        all.filter(move |batch| self.model_of(batch) == Some(model))
    }

    fn commit(&mut self) -> Result<()> {
        let mut running = Vec::new();
        for (index, model) in self.session.models.iter().enumerate() {
            let is_own = |batch: &&Batch| self.model_of(batch) == Some(index);
            let batches = self.workers.open().into_iter().filter(is_own).count() as u64;
            if self.store.records.versions[&model.version].work.running != batches {
                self.store.records.versions.edit(&model.version).work.running = batches;
            }
            running.push(self.open(index).map(Batch::size).sum());
        }
        self.store.commit()?;
        self.committed = (Instant::now(), false);
        let left = Vec::from_iter(self.queues.iter().map(|it| it.total.saturating_sub(it.done)));
        Status::new(self.session, &self.store.records, &running, &left)
            .publish(self.session.out.as_deref());
        self.cluster.release()
    }

    /// Models that have not been timed count as free.
    fn show_progress(&self) {
        let (mut done, mut seconds) = (0, [0.0; 2]);
        for (queue, model) in self.queues.iter().zip(&self.session.models) {
            let each = self.store.records.versions[&model.version].timing.cost().unwrap_or(0.0);
            done += queue.done;
            seconds =
                [seconds[0] + each * queue.done as f64, seconds[1] + each * queue.total as f64];
        }
        self.session.options.send(Event::Progress { done, share: seconds[0] / seconds[1] });
    }
}
