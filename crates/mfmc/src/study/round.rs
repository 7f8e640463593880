//! One round of sampling: its runs are announced together, read in parallel and summed in a fixed order.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use super::settings::Progress;
use super::source::{Buffers, Source, batches};
use crate::error::{Result, require};
use crate::estimate::{Samples, Scratch, Series, Suspect, Tally};
use crate::ids::Request;
use crate::plan::group_cost;

/// The number of values beyond which a leaf need not grow to hide the cost of starting it.
const LEAF_VALUES: u64 = 1 << 15;

/// What the threads of one round share.
struct Round<'a> {
    source: &'a Source<'a>,
    progress: Option<Progress<'a>>,
    has_failed: AtomicBool,
    spent: Mutex<f64>,
    cost: f64,
}

/// Brings each series up to its count, and runs the high-fidelity model at some suspects' inputs.
/// Returns whether the runner gave up any of that.
pub(super) fn run(
    source: &Source,
    samples: &mut Samples,
    counts: &[u64],
    checks: Vec<(usize, Suspect)>,
    progress: Option<Progress>,
) -> Result<bool> {
    let missing = Vec::from_iter(samples.series.iter().zip(counts).map(|(s, &n)| s.samples()..n));
    let check =
        |it: &Suspect| Request { model: 0, stream: it.stream, indices: it.index..it.index + 1 };
    let each = || samples.series.iter().zip(&missing);
    let requests =
        each().flat_map(|(s, indices)| source.requests(&s.models, s.stream, indices.clone()));
    let mut checked = Vec::from_iter(checks.iter().map(|(_, suspect)| check(suspect)));
    checked.sort_by_key(|request| (request.stream, request.indices.start));
    checked.dedup();
    let requests = Vec::from_iter(requests.chain(checked.clone()));
    source.prepare(&requests)?;
    let is_cut = requests.iter().any(|request| source.runner.given_up(request).is_some());
    checked.retain(|request| source.runner.given_up(request).is_none());
    let missing =
        Vec::from_iter(each().map(|(s, all)| source.available(&s.models, s.stream, all.clone())));
    let each = || samples.series.iter().zip(&missing);
    let (outputs, expected) = (source.runner.outputs(), samples.outputs());
    require!(
        outputs == expected,
        "the models have {outputs} outputs and the pilot {expected}: run a new pilot"
    );
    let cost = each().map(|(series, n)| cost(samples, series, n.end - n.start)).sum();
    let round = Round { source, progress, has_failed: false.into(), spent: 0.0.into(), cost };

    for request in checked {
        let row = source.read_one(&request)?;
        samples.note_check(checks.iter().filter(|(_, suspect)| check(suspect) == request), &row);
    }
    // The runs that are kept come first, as the tallies need the surrogates that they teach.
    for (place, indices) in missing.iter().enumerate() {
        let (series, kept) =
            (&samples.series[place], indices.start..indices.end.min(samples.capacity()));
        if !kept.is_empty() {
            let report = |count| round.report(self::cost(samples, series, count));
            let runs = source.read_all(&series.models, series.stream, kept, report)?;
            samples.keep(place, &runs);
        }
    }
    samples.learn();
    let mut work = Vec::new();
    for (place, indices) in missing.iter().enumerate() {
        let rest = samples.series[place].samples()..indices.end;
        if !rest.is_empty() {
            samples.open_tallies(place);
            let stretches = samples.series[place].stretches(rest).into_iter().enumerate();
            work.extend(stretches.map(|(tally, stretches)| (place, tally, stretches)));
        }
    }
    let sum = |(place, tally, stretches): &(usize, usize, Vec<Range<u64>>)| {
        round.tally(samples, &samples.series[*place], *tally, stretches)
    };
    let added: Vec<_> = work.par_iter().with_max_len(1).map(sum).collect();
    for ((place, tally, _), added) in work.into_iter().zip(added) {
        samples.series[place].tallies[tally].merge(added?);
    }
    samples.review();
    Ok(is_cut)
}

fn cost(samples: &Samples, series: &Series, count: u64) -> f64 {
    count as f64 * group_cost(&series.models, samples.pilot.costs())
}

impl Round<'_> {
    fn report(&self, cost: f64) {
        if let Some(progress) = self.progress {
            let mut spent = self.spent.lock().unwrap_or_else(PoisonError::into_inner);
            *spent += cost;
            progress((*spent / self.cost).min(1.0));
        }
    }

    /// Halves the stretches down to leaves. The tree depends on them alone, and so do the bits.
    fn tally(
        &self,
        samples: &Samples,
        series: &Series,
        unit: usize,
        stretches: &[Range<u64>],
    ) -> Result<Tally> {
        let values = (samples.design.count() * samples.outputs()) as u64;
        let leaf = (LEAF_VALUES.max(4 * samples.tally_size() as u64) / values).max(1);
        let leaf = leaf.next_multiple_of(self.source.batch_size());
        let count: u64 = stretches.iter().map(|stretch| stretch.end - stretch.start).sum();
        if count <= leaf || self.has_failed.load(Ordering::Relaxed) {
            let tally = self.tally_leaf(samples, series, unit, stretches);
            return tally.inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed));
        }
        let halves = match stretches {
            [only] => {
                let middle = only.start + count.div_ceil(leaf) / 2 * leaf;
                &[only.start..middle, middle..only.end]
            }
            several => several,
        };
        let (left, right) = halves.split_at(halves.len() - 1);
        let (left, right) = rayon::join(
            || self.tally(samples, series, unit, left),
            || self.tally(samples, series, unit, right),
        );
        let mut tally = left?;
        tally.merge(right?);
        Ok(tally)
    }

    fn tally_leaf(
        &self,
        samples: &Samples,
        series: &Series,
        unit: usize,
        stretches: &[Range<u64>],
    ) -> Result<Tally> {
        let (mut tally, mut buffers, mut scratch) =
            (Tally::default(), Buffers::default(), Scratch::default());
        scratch.runs.resize(samples.columns(series), Vec::new());
        let all =
            stretches.iter().flat_map(|stretch| batches(stretch.clone(), self.source.batch_size()));
        for batch in all.take_while(|_| !self.has_failed.load(Ordering::Relaxed)) {
            let (runs, fits) = scratch.runs.split_at_mut(series.models.len());
            fits.iter_mut().for_each(Vec::clear);
            let predict = |inputs: &[f64]| samples.predict(series, unit, inputs, fits);
            self.source.read(
                (&series.models, series.stream, batch.clone()),
                &mut buffers,
                runs,
                predict,
            )?;
            samples.add(series, batch.start, &mut scratch, &mut tally);
            self.report(cost(samples, series, batch.end - batch.start));
        }
        Ok(tally)
    }
}
