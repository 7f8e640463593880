//! Starts only the batches that the rest of the budget pays for, whatever failures and slow runs
//! have taken from it.
//!
//! A study that runs out ends with the samples before the first that it lacks. So near the end the
//! work goes in an order that leaves little unused: cheap models first, and every series in step.

use super::Schedule;
use crate::account;
use crate::engine::{Batch, Engine, Part, Purpose};
use crate::timing::START_UPS_PER_BATCH;

/// The part of the budget that waits for the batches before it, to pay for their retries.
const TAIL: f64 = 0.05;

/// What a batch of a model is expected to cost at most.
#[derive(Clone, Copy, Default)]
struct Price {
    start_up: f64,
    per_row: f64,
    is_measured: bool,
}

impl Price {
    fn of(self, rows: u64) -> f64 {
        self.start_up + self.per_row * rows as f64
    }

    fn rows_for(self, cost: f64) -> u64 {
        ((cost - self.start_up) / self.per_row) as u64
    }
}

/// What one model may start now.
pub(super) struct Allowance {
    price: Price,
    /// What is neither spent nor promised to the batches in flight.
    free: f64,
    /// The part of it that new samples get only when nothing is in flight.
    held: f64,
    /// The part that only retries get.
    reserve: f64,
    is_idle: bool,
}

impl Allowance {
    /// How many samples of the `next` batch may start, up to those `wanted`.
    pub(super) fn size(&self, next: &Batch, wanted: u64) -> Option<u64> {
        let (price, is_retry) = (self.price, next.is_retry);
        if next.purpose != Purpose::Sample {
            return Some(wanted);
        }
        let free = if is_retry { self.free } else { self.free - self.reserve };
        let open = if is_retry { free } else { free - self.held };
        let least = price.rows_for(if self.is_idle { free } else { open }).min(1);
        // A batch with a measured cost stays within the budget even if it takes twice as long,
        // unless the rest would then go to start-ups.
        let half = (open / 2.0).max(open.min(START_UPS_PER_BATCH * price.start_up));
        let rows = price.rows_for(if price.is_measured { half } else { open });
        Some(rows.min(wanted).max(least)).filter(|&rows| rows > 0)
    }

    pub(super) fn promise(&mut self, batch: &Batch) {
        if batch.purpose == Purpose::Sample {
            (self.free, self.is_idle) = (self.free - self.price.of(batch.size()), false);
        }
    }
}

impl Schedule<'_> {
    /// A model that has not been timed counts as free.
    fn price(&self, index: usize) -> Price {
        let model = &self.session.models[index];
        let measured = || {
            let (start_up, per_row) =
                self.store.records.versions[&model.version].timing.line()?.at_slowest();
            Some(Price { start_up, per_row, is_measured: true })
        };
        let declared = model.settings.cost.map(|per_row| Price { per_row, ..Price::default() });
        declared.or_else(measured).unwrap_or_default()
    }

    fn left(&self) -> f64 {
        self.limit - account::charged(&self.store.records)
    }

    /// That of a model whose batches would have `size` samples.
    pub(super) fn allowance(&self, index: usize, size: u64) -> Allowance {
        let (price, left) = (self.price(index), self.left());
        let mut allowance = Allowance { price, free: left, held: 0.0, reserve: 0.0, is_idle: true };
        if self.limit.is_infinite() {
            return allowance;
        }
        let prices = Vec::from_iter((0..self.queues.len()).map(|model| self.price(model)));
        for batch in self.workers.open().into_iter().chain(self.cluster.open()) {
            if let Some(model) = self.model_of(batch).filter(|_| batch.purpose == Purpose::Sample) {
                allowance.free -= prices[model].of(batch.size());
                allowance.is_idle = false;
            }
        }
        // Waiting costs a turn in Slurm's queue, or the time of a long run, so those wait only in
        // a study that has had failures. It holds back twice the share that they have taken.
        let (settings, queue) = (&self.session.models[index].settings, &self.queues[index]);
        let (setbacks, tail) = (account::setbacks(&self.store.records), TAIL * self.limit);
        if left > 2.0 * tail && (setbacks > 0.0 || (size > 1 && settings.sbatch_options.is_none()))
        {
            let share = setbacks / (self.limit - left).max(tail);
            allowance.held = tail.max(left * (2.0 * share).min(0.5));
        }
        let is_short = price.of(queue.total.saturating_sub(queue.done)) > left;
        let work = &self.store.records.versions[&self.session.models[index].version].work;
        if is_short && work.failures.runs > 0 && !self.session.may_fail(index) {
            allowance.reserve = f64::from(settings.retries) * price.of(1);
        }
        allowance
    }

    /// Queues each model's samples, in an order that suits the end of the budget if they cost over
    /// half of what is left.
    pub(super) fn enqueue(&mut self, mut unstarted: Vec<Batch>) {
        let prices = Vec::from_iter((0..self.queues.len()).map(|model| self.price(model)));
        let cost: f64 = unstarted.iter().zip(&prices).map(|(it, price)| price.of(it.size())).sum();
        if 2.0 * cost > self.left() {
            self.order.sort_by(|&a, &b| prices[a].per_row.total_cmp(&prices[b].per_row));
            for batch in unstarted.iter_mut().filter(|batch| batch.parts.len() > 1) {
                batch.parts = in_step(std::mem::take(&mut batch.parts));
            }
        }
        self.queues.iter_mut().zip(unstarted).for_each(|(queue, batch)| queue.push(batch));
    }
}

/// The first half of each part, then half of each rest, and so on.
fn in_step(mut parts: Vec<Part>) -> Vec<Part> {
    let mut halves = Vec::new();
    while !parts.is_empty() {
        for Part { series, samples } in &mut parts {
            let middle = samples.start + (samples.end - samples.start).div_ceil(2);
            halves.push(Part { series: *series, samples: samples.start..middle });
            samples.start = middle;
        }
        parts.retain(|part| !part.samples.is_empty());
    }
    halves
}
