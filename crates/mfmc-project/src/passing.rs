//! The runs that a study without an output folder makes as it needs them, and then forgets.
//!
//! Its other runs go through the same schedule as any study's, to a store in memory.

use mfmc::Request;

use crate::session::Session;
use crate::simulator::{Failure, Outcome};
use crate::store::Records;
use crate::{Error, Result};

/// So many of a model's values in a round take a few milliseconds to store, and fill a report's
/// figures.
const FEW_VALUES: u64 = 1 << 14;

/// So many take 128 MB.
const MANY_VALUES: u64 = 1 << 24;

/// Storing a run adds over 1% to one that takes fewer seconds than this.
const FAST: f64 = 10e-6;

/// What goes to the store of a round's requests. Where a model has too many runs, that is the start
/// of each of its requests.
pub(crate) fn stored(session: &Session, records: &Records, requests: &[Request]) -> Vec<Request> {
    let longest = |model: usize| {
        let version = &records.versions[&session.models[model].version];
        let Some(outputs) = version.outputs.as_ref().filter(|_| session.out.is_none()) else {
            return u64::MAX;
        };
        let own = requests.iter().filter(|it| it.model == model);
        let runs: u64 = own.clone().map(|it| it.indices.end - it.indices.start).sum();
        let is_fast = version.timing.cost().is_some_and(|seconds| seconds < FAST);
        let most = if is_fast { FEW_VALUES } else { MANY_VALUES } / outputs.len() as u64;
        if runs <= most { u64::MAX } else { most / own.count() as u64 }
    };
    let longest = Vec::from_iter((0..session.models.len()).map(longest));
    let start = |it: &Request| {
        let end = it.indices.end.min(it.indices.start.saturating_add(longest[it.model]));
        Request { indices: it.indices.start..end, ..*it }
    };
    requests.iter().map(start).collect()
}

/// Evaluates a model on this thread.
pub(crate) fn evaluate(session: &Session, model: usize, inputs: &[f64]) -> Result<Outcome> {
    let outcome = session.simulator(model, false)?.evaluate(inputs, false, &session.options.cancel);
    match &outcome.failure {
        None | Some(Failure::Run(_)) => Ok(outcome),
        Some(Failure::Interrupted) => Err(Error::Interrupted),
        Some(failure) => Err(session.blame(model, failure.to_string())),
    }
}

/// Enters so many runs in the account, and returns their outputs.
pub(crate) fn book(
    session: &Session,
    records: &mut Records,
    model: usize,
    runs: u64,
    outcome: Outcome,
) -> Result<Vec<f64>> {
    let version = records.versions.edit(&session.models[model].version);
    version.work.samples.add(runs, outcome.seconds);
    version.timing.add(runs, outcome.seconds, false);
    let names = version.outputs.as_deref().unwrap_or_default();
    match outcome.failure {
        // One of its processes has met nothing but inputs at which it diverges.
        Some(_) => Ok(vec![f64::NAN; runs as usize * names.len()]),
        None if outcome.outputs.names == names => Ok(outcome.outputs.values),
        None => Err(session.blame(model, "changed its outputs".into())),
    }
}
