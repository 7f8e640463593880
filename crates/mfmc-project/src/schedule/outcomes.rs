//! What becomes of a batch that has ended: its rows are stored, and the rest is tried again.

use mfmc::Stream;

use super::Schedule;
use crate::engine::{Batch, Part, Purpose};
use crate::ranges::Ranges;
use crate::simulator::{Failure, Outcome, Outputs, quoting};
use crate::{Error, Event, Result, account, repeat};

/// When so many samples have failed in a row, a stored one is run to see if the model works at all.
const MAX_SUSPECTS: usize = 16;

/// After so many inputs have failed on every attempt, and none has passed on a later one, a model
/// is taken to fail for good where it fails.
const PATTERN: u64 = 3;

/// How often the cluster may take a batch off its node before that counts as a failure.
const MAX_DISPLACEMENTS: u32 = 20;

/// The failures of a model in a round that the user is told of one by one.
const MAX_WARNINGS: u64 = 5;

impl Schedule<'_> {
    /// Stores the rows that a batch finished, and books its runs. It may be from an earlier run.
    pub(super) fn keep(&mut self, batch: &Batch, outcome: &Outcome) -> Result<()> {
        self.committed.1 = true;
        let (outputs, rows) = (&outcome.outputs, outcome.outputs.row_count());
        if !outcome.written.is_empty() {
            self.store.records.edit_general().ignored.extend(outcome.written.iter().cloned());
        }
        let series = batch.parts.first().and_then(|it| self.store.records.series.get(&it.series));
        let Some(key) = series.map(|series| series.version.clone()) else { return Ok(()) };
        let version = self.store.records.versions.edit(&key);
        if outcome.failure.is_none() && outcome.is_timed && batch.purpose != Purpose::Check {
            version.timing.add(rows, outcome.seconds, outcome.is_cold);
        }
        let is_usable = rows > 0
            && batch.purpose == Purpose::Sample
            && *version.outputs.get_or_insert_with(|| outputs.names.clone()) == outputs.names;
        let mut new = 0;
        for (part, values) in batch.finished(outputs).into_iter().filter(|_| is_usable) {
            new += self.insert(&part, values, &outputs.names)?;
        }

        let is_shifted = self.is_shifted(&batch.parts[0]);
        let version = self.store.records.versions.edit(&key);
        let unfinished = match outcome.failure {
            None | Some(Failure::Unsent | Failure::Setup(_)) => outcome.discarded,
            Some(_) if outcome.is_unstarted => 0,
            // A call that printed nothing shows how far it got only by its time.
            Some(_) if rows + outcome.discarded == 0 => version
                .timing
                .line()
                .map_or(1, |line| line.rows_in(outcome.seconds))
                .clamp(1, batch.size()),
            Some(_) => outcome.discarded + 1,
        };
        let (work, all) = (&mut version.work, rows + unfinished);
        let each = outcome.seconds / all.max(1) as f64;
        work.samples.add(new, each * new as f64);
        // The last row before a crash was repeated, to confirm it.
        let has_crashed = rows > 0 && matches!(outcome.failure, Some(Failure::Run(_)));
        let repeated = outcome.discarded.min(u64::from(has_crashed));
        work.checks.add(repeated, each * repeated as f64);
        let rest = match (batch.purpose, &outcome.failure) {
            (Purpose::Timing, _) => &mut work.timing,
            (Purpose::Check, _) => &mut work.checks,
            (_, Some(Failure::Interrupted)) => &mut work.interrupted,
            (_, Some(Failure::Displaced(_))) => &mut work.lost,
            _ if is_shifted => &mut work.lost,
            _ => &mut work.failures,
        };
        let others = all - new - repeated;
        rest.add(others, each * others as f64);
        Ok(())
    }

    /// Rows that stop the run are left out, so that the next run tries them again.
    fn insert(&mut self, part: &Part, rows: &[f64], names: &[String]) -> Result<u64> {
        let offset = |sample: u64| (sample - part.samples.start) as usize * names.len();
        let lacking = self.lacking(part);
        let mut new = 0;
        for samples in self.not_finite(part, rows, names).gaps(part.samples.clone()) {
            let values = &rows[offset(samples.start)..offset(samples.end)];
            new += self.store.insert(part.series, samples, values)?;
        }
        if let Some(wanted) = self.round.get(&part.series) {
            self.queues[wanted.model].done += lacking.count() - self.lacking(part).count();
        }
        Ok(new)
    }

    /// The samples of a part that the round wants and the store lacks.
    fn lacking(&self, part: &Part) -> Ranges {
        let Some(wanted) = self.round.get(&part.series) else { return Ranges::default() };
        let stored = &self.store.records.series[&part.series].stored;
        wanted.samples.within(part.samples.clone()).flat_map(|range| stored.gaps(range)).collect()
    }

    /// Queues what a batch left undone, or stops the run.
    pub(super) fn follow_up(&mut self, batch: &Batch, outcome: Outcome) -> Result<()> {
        let Some(model) = self.model_of(batch) else { return Ok(()) };
        let rows = outcome.outputs.row_count();
        let [_, mut undone] = batch.split(rows);
        undone.is_retry = true;
        if batch.purpose == Purpose::Sample {
            self.refuse_unusable(model, batch, &outcome.outputs)?;
            let lacking = undone.parts.iter().flat_map(|part| {
                let series = part.series;
                Vec::from_iter(self.lacking(part).iter().map(|samples| Part { series, samples }))
            });
            undone = undone.with_parts(lacking.collect());
        } else if self.is_trial(model, batch) {
            // A failure is no reason to stop for a mere timing.
            if outcome.failure.is_none() || batch.purpose == Purpose::Timing {
                self.queues[model].done = self.queues[model].total;
                self.tried.insert(model, outcome.outputs);
                return Ok(());
            }
        } else if !self.queues[model].is_probed {
            return Ok(());
        }
        if rows > 0 {
            self.queues[model].is_probed &= batch.purpose == Purpose::Sample;
            let version = self.store.records.versions.edit(&self.session.models[model].version);
            version.has_retry_helped |= batch.failures > 0;
            self.clear_suspects(model)?;
            if batch.failures > 0 {
                let latest = format!(
                    "model {:?} passed on a retry.",
                    self.session.models[model].settings.name
                );
                account::check_failures(self.session, &self.store.records, self.limit, &latest)?;
            }
        }
        match outcome.failure.filter(|_| !undone.parts.is_empty()) {
            None => {}
            Some(_) if self.session.options.cancel.is_raised() => return Err(Error::Interrupted),
            Some(Failure::Setup(problem)) => return Err(self.session.blame(model, problem)),
            Some(Failure::Unsent) => self.queues[model].push(undone),
            Some(failure @ Failure::Displaced(_)) if undone.displacements < MAX_DISPLACEMENTS => {
                let name = &self.session.models[model].settings.name;
                self.session.options.send(Event::Note(format!(
                    "A task of {name:?} {failure}, and goes out again."
                )));
                self.queues[model]
                    .push(Batch { displacements: undone.displacements + 1, ..undone });
            }
            Some(failure) => self.retry(model, undone, rows > 0, &failure)?,
        }
        Ok(())
    }

    fn is_trial(&self, model: usize, batch: &Batch) -> bool {
        let start =
            |batch: &Batch| (batch.purpose, batch.parts[0].series, batch.parts[0].samples.start);
        self.trials.get(&model).is_some_and(|trial| start(trial) == start(batch))
    }

    fn retry(
        &mut self,
        model: usize,
        mut batch: Batch,
        got_there: bool,
        failure: &Failure,
    ) -> Result<()> {
        let (session, problem) = (self.session, failure.to_string());
        let settings = &session.models[model].settings;
        let may_fail = session.may_fail(model) || self.is_shifted(&batch.parts[0]);
        let queue = &mut self.queues[model];
        queue.failed_calls += 1;
        // The attempts at a sample that must not fail are few, and end in a better message.
        let is_limited = batch.size() > 1 || session.may_fail(model);
        if batch.size() > 1 {
            queue.divide(&batch, got_there);
        } else {
            batch.failures += 1;
            let may_diverge = matches!(failure, Failure::Run(_)) && may_fail;
            if may_diverge && batch.purpose == Purpose::Sample && batch.setbacks == 0 {
                queue.suspects.push((batch, problem.clone()));
            } else {
                self.try_again(model, batch, &problem)?;
            }
        }
        if self.queues[model].failed_calls <= MAX_WARNINGS {
            let summary = problem.lines().next().unwrap_or_default();
            session
                .options
                .send(Event::Warning(format!("model {:?} {summary}; trying again", settings.name)));
        }
        let latest = format!("model {:?} {problem}", settings.name);
        let limit = if is_limited { self.limit } else { f64::INFINITY };
        account::check_failures(session, &self.store.records, limit, &latest)
    }

    /// Queues a sample that has failed alone, to run after a pause, unless it is out of attempts.
    fn try_again(&mut self, model: usize, batch: Batch, problem: &str) -> Result<()> {
        let attempts = batch.failures;
        if attempts > self.session.models[model].settings.retries {
            let input = self.describe(&batch.parts[0], batch.parts[0].samples.start)?;
            let mut remedy = "Fix the cause and run again";
            if model == 0 && !self.session.may_fail(0) {
                remedy = "Fix the cause and run again, or set on_failure = \"continue\"";
            }
            let problem = format!(
                "failed on attempt {attempts} of {attempts} for {input}. It {problem}\n\
                 Every finished run is kept. {remedy}."
            );
            return Err(self.session.blame(model, problem));
        }
        self.queues[model].push(Batch { setbacks: batch.setbacks + 1, ..batch });
        Ok(())
    }

    /// The model has just given outputs. So each suspect gets another attempt or, after its last,
    /// counts as an input at which the model diverges.
    fn clear_suspects(&mut self, index: usize) -> Result<()> {
        let model = &self.session.models[index];
        for (batch, _) in std::mem::take(&mut self.queues[index].suspects) {
            let is_shifted = self.is_shifted(&batch.parts[0]);
            let version = self.store.records.versions.edit(&model.version);
            // Failures at shifted points say nothing of the inputs that the study is about.
            let failed =
                if is_shifted { self.queues[index].failed_inputs } else { version.failed_inputs };
            let is_futile = failed >= PATTERN && !version.has_retry_helped;
            if batch.failures <= model.settings.retries && !is_futile {
                self.queues[index].push(batch);
                continue;
            }
            version.failed_inputs += u64::from(!is_shifted);
            version.has_stored_failures = true;
            self.queues[index].failed_inputs += 1;
            // The last attempt is the sample's run.
            let work = &mut version.work;
            let attempts = if is_shifted { &mut work.lost } else { &mut work.failures };
            attempts.transfer(1, &mut work.samples);
            let names = version.outputs.clone().unwrap_or_default();
            self.insert(&batch.parts[0], &vec![f64::NAN; names.len()], &names)?;
        }
        Ok(())
    }

    /// Runs a stored sample of a model whose suspects have nothing else to wait for, or are many.
    pub(super) fn probe(&mut self, model: usize) -> Result<()> {
        let queue = &self.queues[model];
        let is_wanted =
            |batch: &Batch| batch.parts.iter().any(|part| !self.lacking(part).is_empty());
        if queue.suspects.is_empty()
            || queue.is_probed
            || (queue.suspects.len() < MAX_SUSPECTS
                && (!queue.is_empty() || self.open(model).any(is_wanted)))
        {
            return Ok(());
        }
        match repeat::witness(self.session, self.store, model)? {
            Some(witness) => {
                self.queues[model].is_probed = true;
                let samples = witness.sample..witness.sample + 1;
                self.queues[model].push(Batch::of(witness.series, samples, Purpose::Check));
            }
            // It has never worked, so one suspect decides.
            None if self.open(model).any(|batch| batch.setbacks > 0) => {}
            None => {
                let (batch, problem) = self.queues[model].suspects.remove(0);
                self.try_again(model, batch, &problem)?;
            }
        }
        Ok(())
    }

    /// The end of the budget must not hide an input at which a model fails that may not.
    pub(super) fn refuse_open_failure(&self) -> Result<()> {
        for (model, queue) in self.queues.iter().enumerate() {
            let failed =
                queue.waiting().find(|it| it.failures > 0 && !self.is_shifted(&it.parts[0]));
            if let Some(batch) = failed.filter(|_| !self.session.may_fail(model)) {
                let name = &self.session.models[model].settings.name;
                let input = self.describe(&batch.parts[0], batch.parts[0].samples.start)?;
                let latest =
                    format!("model {name:?} failed for {input}, and is yet to be tried again.");
                return Err(account::failed_too_often(self.session, &self.store.records, &latest));
            }
        }
        Ok(())
    }

    /// Whether a model's new samples wait for the verdict on whether it works at all.
    pub(super) fn is_held(&self, model: usize) -> bool {
        let is_verdict = |batch: &Batch| batch.purpose == Purpose::Check || batch.setbacks > 0;
        self.queues[model].suspects.len() + 1 >= MAX_SUSPECTS && self.open(model).any(is_verdict)
    }

    fn refuse_unusable(&self, model: usize, batch: &Batch, outputs: &Outputs) -> Result<()> {
        let known = &self.store.records.versions[&self.session.models[model].version].outputs;
        if let Some(known) =
            known.as_ref().filter(|&it| *it != outputs.names && outputs.row_count() > 0)
        {
            let problem = format!(
                "gave the outputs {known:?} before, and now {:?}; if it has changed, use --rerun",
                outputs.names
            );
            return Err(self.session.blame(model, problem));
        }
        for (part, rows) in batch.finished(outputs) {
            if let Some(samples) = self.not_finite(&part, rows, &outputs.names).iter().next() {
                let problem = format!(
                    "gave NaN or infinity for {}. Dropping a high-fidelity sample would bias the \
                     estimate, so fix the model, narrow the inputs, or set on_failure = \"continue\"",
                    self.describe(&part, samples.start)?
                );
                return Err(self.session.blame(model, quoting(&problem, &outputs.log)));
            }
        }
        Ok(())
    }

    /// The samples at which a high-fidelity model that may not fail lacks an output in use.
    fn not_finite(&self, part: &Part, rows: &[f64], names: &[String]) -> Ranges {
        let is_high_fidelity = self.round.get(&part.series).is_some_and(|it| it.model == 0);
        if self.session.may_fail(0) || !is_high_fidelity || self.is_shifted(part) {
            return Ranges::default();
        }
        // An output that is missing is reported at the end of the round.
        let columns = self.session.columns(0, names, names).unwrap_or_default();
        let rows = part.samples.clone().zip(rows.chunks(names.len()));
        let bad = rows.filter(|(_, row)| columns.iter().any(|&column| !row[column].is_finite()));
        bad.map(|(sample, _)| sample..sample + 1).collect()
    }

    /// Whether a part's points are shifted towards a rare event, where any model may fail.
    fn is_shifted(&self, part: &Part) -> bool {
        Stream::from_id(self.store.records.series[&part.series].stream).is_shifted()
    }

    fn describe(&self, part: &Part, sample: u64) -> Result<String> {
        self.session
            .describe(Stream::from_id(self.store.records.series[&part.series].stream), sample)
    }
}
