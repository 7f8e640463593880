//! What the store has paid for, and whether the budget allows more.

use mfmc::{Paid, Request, Stream};
use serde::{Deserialize, Serialize};

use crate::session::Session;
use crate::store::{Attempt, Ledger, Records, Tally, Version};
use crate::{Error, Event, Result};

/// The part of the budget that further attempts at failed samples may cost on top of it, unasked.
/// Taking them out of the plan would let a passing fault change the estimates.
const FAILURE_ALLOWANCE: f64 = 0.25;

/// The part of the budget that unused runs may take from a study, unasked.
const MOST_WASTE: f64 = 0.5;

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
        let sum = |part: fn(&Ledger) -> Tally| -> f64 {
            records.versions.values().map(|it| cost(it, part(&it.work))).sum::<f64>() + 0.0
        };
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
            failures: sum(|work| work.failures) + sum(|work| work.lost),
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

/// What a stored sample of a version has cost.
fn price(version: &Version) -> f64 {
    cost(version, version.work.samples) / version.work.samples.runs.max(1) as f64
}

/// Begins a study on the samples so far. Those that it cannot use come out of its budget, unless
/// the user agrees to pay for them on top of it.
pub(crate) fn begin(session: &Session, records: &mut Records) -> Result<Attempt> {
    let (paid, used) = already_paid(session, records);
    let spending = Spending::new(session, records);
    let all = spending.samples + spending.earlier;
    // Sums of the same costs in another order differ by rounding.
    let unused = Some(all - used).filter(|&unused| unused > 1e-9 * all).unwrap_or(0.0);
    let may_overspend = session.options.agrees_to_overspend();
    let written_off = &mut records.edit_general().written_off;
    *written_off = if may_overspend { unused } else { written_off.min(unused) };
    let wasted = Some(unused - *written_off).filter(|&wasted| wasted > 1e-9 * all).unwrap_or(0.0);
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

/// Refuses so many `runs` of each model if they would take the stored samples past the budget.
/// Measured costs are known only afterwards, so the plan alone holds their part of it.
pub(crate) fn check_round(
    session: &Session,
    records: &Records,
    attempt: &Attempt,
    runs: &[u64],
) -> Result<()> {
    let each = session.models.iter().zip(runs);
    let round: f64 =
        each.filter_map(|(model, &runs)| Some(model.settings.cost? * runs as f64)).sum();
    let declared = records.versions.values().filter(|version| version.cost.is_some());
    let stored: f64 = declared.map(|version| cost(version, version.work.samples)).sum();
    let total = stored - records.general().written_off + round;
    match session.study.aim.budget.filter(|_| !attempt.may_overspend) {
        Some(budget) if round > 0.0 && total > budget * (1.0 + 1e-9) => {
            Err(over_budget(session, records, attempt.wasted.max(total - budget)))
        }
        _ => Ok(()),
    }
}

pub(crate) fn over_budget(session: &Session, records: &Records, wasted: f64) -> Error {
    let mut changes = session.models.iter().filter_map(|model| model.change.clone());
    let change = changes.next().map(|mut first| {
        first.models.extend(changes.flat_map(|change| change.models));
        first
    });
    let (budget, spent) =
        (session.study.aim.budget.unwrap_or_default(), Spending::new(session, records).total());
    let mut cause = "runs that the study no longer uses.".to_owned();
    if has_shifted_runs(session, records) {
        cause += &format!(" {AFRESH}.");
    }
    Error::OverBudget { budget, spent, wasted, cause, change }
}

/// The most that the failures of the present models may cost.
pub(crate) fn failure_limit(session: &Session, attempt: &Attempt) -> f64 {
    let budget = session.study.aim.budget.filter(|_| !attempt.has_no_failure_limit);
    budget.map_or(f64::INFINITY, |budget| FAILURE_ALLOWANCE * budget)
}

/// Stops a run whose failures have passed the limit, and tells of the `latest`.
pub(crate) fn check_failures(
    session: &Session,
    records: &Records,
    limit: f64,
    latest: &str,
) -> Result<()> {
    let versions = session.models.iter().map(|model| &records.versions[&model.version]);
    let wasted: f64 = versions.map(|version| cost(version, version.work.failures)).sum();
    if wasted <= limit {
        return Ok(());
    }
    let cause = format!("attempts that failed. In the latest, {latest}");
    let (budget, spent) =
        (session.study.aim.budget.unwrap_or_default(), Spending::new(session, records).total());
    Err(Error::OverBudget { budget, spent, wasted, cause, change: None })
}
