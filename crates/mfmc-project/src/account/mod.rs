//! What the store has paid for, and whether the budget allows more.

mod questions;

use std::collections::HashMap;

use mfmc::{Paid, Request, Stream};
use report::number;
use serde::{Deserialize, Serialize};

use crate::ranges::Ranges;
use crate::schedule::{Round, Wanted};
use crate::session::{Model, Session};
use crate::store::{Attempt, Ledger, Records, SeriesId, Tally, Version};
use crate::{Event, Result};
use questions::{cannot_finish, over_budget};
pub(crate) use questions::{check_failures, failed_too_often, ran_out, too_small};

/// The part of the budget that unused or failed runs may take from a study, unasked.
const MOST_WASTE: f64 = 0.5;

/// The part that finished runs may take which come after one that the budget did not last for.
const MOST_STRANDED: f64 = 0.1;

/// Sums of the same costs in another order differ by this part.
const ROUNDING: f64 = 1e-9;

const AFRESH: &str = "A study with another goal searches for its rare events afresh";

/// The cost of every run in a store, by what it went to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spending {
    /// Samples of the models and inputs as they now are.
    pub samples: f64,
    /// Samples of earlier versions of the models, or of other inputs or seeds.
    pub earlier: f64,
    /// Runs that only timed a model.
    pub timing: f64,
    /// Stored samples that were run again as a check.
    pub checks: f64,
    /// Runs that failed, were cut short, or were lost to damage.
    pub failures: f64,
}

impl Spending {
    pub(crate) fn new(session: &Session, records: &Records) -> Self {
        let sum = |part| sum(records, part);
        let is_current = |version: &String| session.models.iter().any(|it| it.version == *version);
        let old = records
            .series
            .values()
            .filter(|it| it.design != session.design || !is_current(&it.version));
        let earlier: f64 =
            old.map(|it| it.stored.count() as f64 * price(&records.versions[&it.version])).sum();
        let all = sum(|work| work.samples);
        Self {
            samples: (all - earlier).max(0.0),
            earlier: earlier.min(all) + 0.0,
            timing: sum(|work| work.timing),
            checks: sum(|work| work.checks),
            failures: setbacks(records) + sum(|work| work.interrupted),
        }
    }

    /// All of it.
    pub fn total(&self) -> f64 {
        self.samples + self.earlier + self.timing + self.checks + self.failures
    }
}

fn cost(version: &Version, tally: Tally) -> f64 {
    version.cost.map_or(tally.seconds, |cost| cost * tally.runs as f64)
}

fn sum(records: &Records, part: fn(&Ledger) -> Tally) -> f64 {
    records.versions.values().map(|it| cost(it, part(&it.work))).sum::<f64>() + 0.0
}

/// The cost of the runs that failed or were lost, but for those that the user cut short.
pub(crate) fn setbacks(records: &Records) -> f64 {
    sum(records, |work| work.failures) + sum(records, |work| work.lost)
}

/// All that counts towards the budget.
pub(crate) fn charged(records: &Records) -> f64 {
    sum(records, |work| work.samples) + setbacks(records) - records.general().written_off
}

/// The most that may be [`charged`].
pub(crate) fn limit(session: &Session, attempt: &Attempt) -> f64 {
    let budget = session.study.aim.budget.filter(|_| !attempt.has_no_limit);
    budget.map_or(f64::INFINITY, |budget| budget * (1.0 + ROUNDING))
}

/// What a stored sample of a version has cost.
fn price(version: &Version) -> f64 {
    cost(version, version.work.samples) / version.work.samples.runs.max(1) as f64
}

/// Begins a study on the samples so far. Those that it cannot use, and the failures so far, come
/// out of its budget, unless the user agrees to pay for them on top of it.
pub(crate) fn begin(session: &Session, records: &mut Records) -> Result<Attempt> {
    let (paid, used) = already_paid(session, records);
    let all = sum(records, |work| work.samples) + setbacks(records);
    let unused = Some(all - used).filter(|&unused| unused > ROUNDING * all).unwrap_or(0.0);
    let may_overspend = session.options.agrees_to_overspend();
    let written_off = &mut records.edit_general().written_off;
    *written_off = if may_overspend { unused } else { written_off.min(unused) };
    let wasted =
        Some(unused - *written_off).filter(|&wasted| wasted > ROUNDING * all).unwrap_or(0.0);
    if session.study.aim.budget.is_some_and(|budget| wasted > MOST_WASTE * budget) {
        return Err(over_budget(session, records, wasted));
    }
    if wasted > 0.0 && session.study.aim.budget.is_some() && has_shifted_runs(session, records) {
        let note = format!("{AFRESH}, and the runs of the earlier one come out of the budget.");
        session.options.send(Event::Note(note));
    }
    Ok(Attempt { paid, wasted, may_overspend, ..Attempt::default() })
}

/// Whether the present models have searched for rare events.
fn has_shifted_runs(session: &Session, records: &Records) -> bool {
    records.series.values().any(|it| {
        Stream::from_id(it.stream).is_shifted()
            && !it.stored.is_empty()
            && it.design == session.design
            && session.models.iter().any(|model| model.version == it.version)
    })
}

/// The samples that a new plan should keep, and the cost of their stored runs. Of each group they
/// are those that its first model has run, or that someone is running by hand.
fn already_paid(session: &Session, records: &Records) -> (Paid, f64) {
    let mut requests = Vec::new();
    for (position, model) in session.models.iter().enumerate() {
        for (stream, id) in session.current_series(records, position) {
            let series = &records.series[&id];
            let Some(&asked) = series.asked.get(&session.layout).and_then(|it| it.get(&position))
            else {
                continue;
            };
            let end = asked.min(series.stored.end().max(series.exported.end()));
            let runs: u64 = series.stored.within(0..end).map(|it| it.end - it.start).sum();
            let cost = runs as f64 * price(&records.versions[&model.version]);
            requests.push((Request { model: position, stream, indices: 0..end }, cost));
        }
    }
    requests.retain(|(request, _)| !request.indices.is_empty());
    let (mut paid, mut used) = (Paid::default(), 0.0);
    // A new high-fidelity model needs a plan of its own.
    if requests.first().is_none_or(|(request, _)| request.model > 0) {
        return (paid, used);
    }
    for (request, cost) in &requests {
        let mut alone = Paid::default();
        alone.include(request);
        let group = alone.groups.first().map_or(&[0][..], |(models, _)| models);
        // No plan builds on a run that checked a cheap group, or on one at a shifted point.
        if alone == Paid::default() || group.iter().any(|&model| model >= session.models.len()) {
            continue;
        }
        if group[0] == request.model {
            paid.include(request);
        }
        used += cost;
    }
    (paid, used)
}

/// Refuses so many `runs` of each model if they would take the stored samples past the budget, or
/// if it does not last for those that are run by hand. The schedule holds the others to it.
pub(crate) fn check_round(
    session: &Session,
    records: &Records,
    attempt: &Attempt,
    runs: &[u64],
) -> Result<()> {
    let cost_of = |is_counted: fn(&Model) -> bool| -> f64 {
        let each = session.models.iter().zip(runs).filter(|(model, _)| is_counted(model));
        each.filter_map(|(model, &runs)| Some(model.settings.cost? * runs as f64)).sum()
    };
    let (round, by_hand) = (cost_of(|_| true), cost_of(Model::is_manual));
    if by_hand > 0.0
        && setbacks(records) > 0.0
        && charged(records) + round > limit(session, attempt)
    {
        return Err(cannot_finish(session, records, attempt, round));
    }
    let declared = records.versions.values().filter(|version| version.cost.is_some());
    let stored: f64 = declared.map(|version| cost(version, version.work.samples)).sum();
    let total = stored - records.general().written_off + round;
    match session.study.aim.budget.filter(|_| !attempt.may_overspend) {
        Some(budget) if round > 0.0 && total > budget * (1.0 + ROUNDING) => {
            Err(over_budget(session, records, attempt.wasted.max(total - budget)))
        }
        _ => Ok(()),
    }
}

/// Takes out of a round what the budget did not last for, so that the study ends without it.
///
/// # Errors
/// The question, if that is the pilot, would let damage change the numbers, or leaves much unused.
pub(crate) fn give_up(
    session: &Session,
    records: &mut Records,
    definition: &String,
    round: &mut Round,
    is_pilot: bool,
) -> Result<()> {
    // The series of a group are wanted equally far, and end together at the first that one lacks.
    let (mut given_up, mut ends, mut is_waiting) = (Vec::new(), HashMap::new(), false);
    for (&id, wanted) in round.iter() {
        let missing = wanted.samples.without(&records.series[&id].stored);
        let Some(first) = missing.iter().next().map(|it| it.start) else { continue };
        if session.models[wanted.model].is_manual() {
            is_waiting = true;
            continue;
        }
        let end = ends.entry(wanted.samples.end()).or_insert(first);
        *end = first.min(*end);
        given_up.push((id, missing));
    }
    if given_up.is_empty() {
        return Ok(());
    }
    let attempt = &records.studies[definition];
    let unused = |(&id, wanted): (&SeriesId, &Wanted)| {
        let later = wanted.samples.within(*ends.get(&wanted.samples.end())?..u64::MAX);
        let stored = later.flat_map(|samples| records.series[&id].stored.within(samples));
        Some(cost_of(records, id, &stored.collect()))
    };
    let stranded: f64 = round.iter().filter_map(unused).sum();
    let is_wasteful = is_waiting || stranded > MOST_STRANDED * limit(session, attempt);
    if is_pilot || attempt.has_lost_runs || is_wasteful {
        let rest = given_up.iter().map(|(id, samples)| cost_of(records, *id, samples)).sum();
        return Err(cannot_finish(session, records, attempt, rest));
    }
    for (id, samples) in given_up {
        round.entry(id).and_modify(|it| it.samples = it.samples.without(&samples));
        let all = records.studies.edit(definition).given_up.entry(id).or_default();
        samples.iter().for_each(|range| all.insert(range));
    }
    Ok(())
}

/// The cost of some samples of a series, at the price of its stored ones.
fn cost_of(records: &Records, series: SeriesId, samples: &Ranges) -> f64 {
    let version = records.series.get(&series).map(|it| &records.versions[&it.version]);
    samples.count() as f64 * version.map_or(0.0, |it| it.cost.unwrap_or_else(|| price(it)))
}

fn cost_given_up(records: &Records, attempt: &Attempt) -> f64 {
    attempt.given_up.iter().map(|(&id, samples)| cost_of(records, id, samples)).sum()
}

/// The warning for a study whose plan was cut short by failures. Runs that are slower than they
/// were measured cut most plans a little, and lose nothing.
pub(crate) fn shortfall(session: &Session, records: &Records) -> Option<String> {
    let attempt = records.studies.get(&session.definition())?;
    (!attempt.given_up.is_empty() && setbacks(records) > 0.0).then(|| {
        format!(
            "Runs that failed took a part of the budget, so the study ended before its plan did. \
             With --overspend it goes on, for at least {} more.",
            number(cost_given_up(records, attempt), 3)
        )
    })
}
