//! What becomes of a batch that has ended: its rows are stored, and the rest is tried again.

use std::ops::Range;

use anyhow::{Result, bail};

use super::{Batch, Engine, Interrupted, Part};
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
        for path in &outcome.written {
            store.transaction(|| store.note_written(path))?;
        }
        let finished = batch.finished(outputs);
        let Some((first, _)) = finished.first() else { return Ok(()) };
        let Some(model) = store.model_of(first.series)? else { return Ok(()) };
        let needed = batch.within(self.round);
        let missing_before = self.count_missing(&needed)?;

        store.wait_for_disk(outcome.seconds > WORTH_A_FLUSH)?;
        store.transaction(|| {
            store.note_output_names(&model, &outputs.names)?;
            store.note_batch(&model, outputs.row_count(), outcome.seconds)?;
            for (part, rows) in &finished {
                self.insert(part, rows, &outputs.names)?;
            }
            Ok(())
        })?;

        if let Some(part) = needed.parts.first() {
            let new = missing_before - self.count_missing(&needed)?;
            self.progress.advance(
                self.round[&part.series].model,
                new,
                store.timing(&model)?.cost(),
            );
        }
        Ok(())
    }

    /// Queues what a batch left undone, or stops the run.
    pub(super) fn follow_up(&mut self, batch: &Batch, outcome: Outcome) -> Result<()> {
        self.refuse_not_finite(batch, &outcome.outputs)?;
        let [_, undone] = batch.split(outcome.outputs.row_count());
        let undone = undone.within(self.round);
        let (Some(failure), Some(first)) = (outcome.failure, undone.parts.first()) else {
            return Ok(());
        };
        let model = self.round[&first.series].model;
        match failure {
            _ if interrupt::is_raised() => return Err(Interrupted.into()),
            Failure::Unsent => self.queues[model].push(undone),
            Failure::Setup(problem) => bail!("model {:?} {problem}", self.name(model)),
            failure => self.retry(model, undone, &failure.to_string())?,
        }
        Ok(())
    }

    fn retry(&mut self, model: usize, batch: Batch, problem: &str) -> Result<()> {
        let name = self.name(model);
        if batch.size() == 1 && batch.failures >= self.session.models[model].settings.retries {
            let input = self.describe(batch.parts[0].series, batch.parts[0].samples.start);
            let attempts = batch.failures + 1;
            bail!(
                "model {name:?} failed on attempt {attempts} of {attempts} for {input}. It \
                 {problem}\nEvery finished run is kept. Fix the cause and run again."
            );
        }
        let summary = problem.lines().next().unwrap_or_default();
        self.progress.note(&format!("warning: model {name:?} {summary}; trying again"));
        self.queues[model].retry(batch);
        Ok(())
    }

    fn insert(&self, part: &Part, rows: &[f64], names: &[String]) -> Result<()> {
        let offset = |sample: u64| (sample - part.samples.start) as usize * names.len();
        for samples in gaps(part.samples.clone(), self.not_finite(part, rows, names)) {
            let values = &rows[offset(samples.start)..offset(samples.end)];
            self.store.insert(part.series, samples, values)?;
        }
        Ok(())
    }

    fn refuse_not_finite(&self, batch: &Batch, outputs: &Outputs) -> Result<()> {
        for (part, rows) in batch.finished(outputs) {
            if let Some(samples) = self.not_finite(&part, rows, &outputs.names).first() {
                let (name, input) = (self.name(0), self.describe(part.series, samples.start));
                let problem = format!(
                    "model {name:?} gave NaN or infinity for {input}. Dropping a high-fidelity \
                     sample would bias the estimate, so fix the model or narrow the inputs"
                );
                bail!(quoting(&problem, &outputs.log));
            }
        }
        Ok(())
    }

    /// The samples at which the high-fidelity model has no finite value of an output in use.
    fn not_finite(&self, part: &Part, rows: &[f64], names: &[String]) -> Vec<Range<u64>> {
        if self.round.get(&part.series).is_none_or(|request| request.model != 0) {
            return Vec::new();
        }
        // An output that is missing is reported at the end of the round.
        let columns =
            self.session.columns(&self.session.models[0], names, names).unwrap_or_default();
        let rows = part.samples.clone().zip(rows.chunks(names.len()));
        let bad = rows.filter(|(_, row)| columns.iter().any(|&column| !row[column].is_finite()));
        bad.map(|(sample, _)| sample..sample + 1).collect()
    }

    fn count_missing(&self, batch: &Batch) -> Result<u64> {
        batch
            .parts
            .iter()
            .map(|part| self.store.count_missing(part.series, part.samples.clone()))
            .sum()
    }

    fn name(&self, model: usize) -> &str {
        &self.session.models[model].settings.name
    }

    /// The inputs of a sample, for a message.
    fn describe(&self, series: SeriesId, sample: u64) -> String {
        let values = self.session.draw(self.round[&series].stream, sample..sample + 1);
        let inputs = self.session.study.input_names.iter().zip(values);
        Vec::from_iter(inputs.map(|(name, value)| format!("{name} = {value:?}"))).join(", ")
    }
}
