//! What becomes of a batch that has ended: its rows are stored, and the rest is tried again.

use std::ops::Range;

use anyhow::{Result, bail};
use mfmc::Request;

use super::{Batch, Engine, Interrupted};
use crate::interrupt;
use crate::simulator::{Failure, Outcome, Outputs, quoting};
use crate::store::{SeriesId, gaps};

/// Work that took longer than this many seconds is worth waiting for the disk.
const WORTH_A_FLUSH: f64 = 0.05;

impl Engine<'_> {
    /// Stores the rows that a batch finished. It may be from an earlier run, and of no use now.
    ///
    /// High-fidelity rows that are not finite are left out, so that the next run tries them again.
    pub(super) fn keep(&mut self, batch: &Batch, outcome: &Outcome) -> Result<()> {
        let (store, outputs) = (self.store, &outcome.outputs);
        let finished = batch.samples.start..batch.samples.start + outputs.row_count();
        let Some(model) = store.model_of(batch.series)?.filter(|_| !finished.is_empty()) else {
            return Ok(());
        };
        let missing_before = self.count_needed(batch.series, &finished)?;
        let offset = |sample: u64| (sample - finished.start) as usize * outputs.names.len();

        store.wait_for_disk(outcome.seconds > WORTH_A_FLUSH)?;
        store.transaction(|| {
            store.note_output_names(&model, &outputs.names)?;
            store.note_batch(&model, outputs.row_count(), outcome.seconds)?;
            for part in gaps(finished.clone(), self.not_finite(batch, outputs)) {
                let values = &outputs.values[offset(part.start)..offset(part.end)];
                store.insert(batch.series, part, values)?;
            }
            self.note_written_files()
        })?;

        if let Some(request) = self.round.get(&batch.series) {
            let new = missing_before - self.count_needed(batch.series, &finished)?;
            self.progress.advance(request.model, new, store.timing(&model)?.cost());
        }
        Ok(())
    }

    /// Queues what a batch left undone, or stops the run.
    pub(super) fn follow_up(&mut self, batch: Batch, outcome: Outcome) -> Result<()> {
        let Some(request) = self.round.get(&batch.series) else { return Ok(()) };
        let name = &self.session.models[request.model].settings.name;
        if let Some(samples) = self.not_finite(&batch, &outcome.outputs).first() {
            let input = self.session.describe(request.stream, samples.start);
            let problem = format!(
                "model {name:?} gave NaN or infinity for {input}. Dropping a sample of the \
                 high-fidelity model would bias the estimate, so fix the model or narrow the inputs"
            );
            bail!(quoting(&problem, &outcome.outputs.log));
        }
        let undone = batch.samples.start + outcome.outputs.row_count()..batch.samples.end;
        let undone = Batch { samples: overlap(&undone, &request.indices), ..batch };
        match outcome.failure.filter(|_| undone.size() > 0) {
            None => {}
            Some(_) if interrupt::is_raised() => return Err(Interrupted.into()),
            Some(Failure::Unsent) => self.queues[request.model].push(undone),
            Some(Failure::Setup(problem)) => bail!("model {name:?} {problem}"),
            Some(failure) => self.retry(request, undone, &failure.to_string())?,
        }
        Ok(())
    }

    fn retry(&mut self, request: &Request, batch: Batch, problem: &str) -> Result<()> {
        let settings = &self.session.models[request.model].settings;
        let name = &settings.name;
        if batch.size() == 1 && batch.failures >= settings.retries {
            let input = self.session.describe(request.stream, batch.samples.start);
            let attempts = batch.failures + 1;
            bail!(
                "model {name:?} failed on attempt {attempts} of {attempts} for {input}. It \
                 {problem}\nEvery finished run is kept. Fix the cause and run again."
            );
        }
        let summary = problem.lines().next().unwrap_or_default();
        self.progress.note(&format!("warning: model {name:?} {summary}; trying again"));
        self.queues[request.model].retry(batch);
        Ok(())
    }

    /// How many of these samples the round needs and the store lacks.
    fn count_needed(&self, series: SeriesId, samples: &Range<u64>) -> Result<u64> {
        match self.round.get(&series) {
            Some(request) => self.store.count_missing(series, overlap(samples, &request.indices)),
            None => Ok(0),
        }
    }

    /// The samples at which the high-fidelity model has no finite value of an output in use.
    fn not_finite(&self, batch: &Batch, outputs: &Outputs) -> Vec<Range<u64>> {
        let is_high_fidelity = self.round.get(&batch.series).is_some_and(|it| it.model == 0);
        if !is_high_fidelity || outputs.values.is_empty() {
            return Vec::new();
        }
        let columns = self.session.columns(&self.session.models[0], &outputs.names, &outputs.names);
        // An output that is missing is reported at the end of the round.
        let columns = columns.unwrap_or_default();
        let rows = (batch.samples.start..).zip(outputs.values.chunks(outputs.names.len()));
        let bad = rows.filter(|(_, row)| columns.iter().any(|&column| !row[column].is_finite()));
        bad.map(|(sample, _)| sample..sample + 1).collect()
    }

    fn note_written_files(&self) -> Result<()> {
        for simulator in self.session.models.iter().filter_map(|model| model.simulator.as_ref()) {
            for path in simulator.sources.appeared() {
                self.store.note_written(path)?;
            }
        }
        Ok(())
    }
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> Range<u64> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}
