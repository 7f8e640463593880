//! The errors that ask the user whether a study may pass its budget.

use mfmc::Paid;
use report::number;

use super::{
    AFRESH, MOST_WASTE, ROUNDING, Spending, charged, cost, cost_given_up, has_shifted_runs,
    setbacks,
};
use crate::session::Session;
use crate::store::{Attempt, Records};
use crate::{Change, Error, Result};

/// The question for a study that cannot do without what it has given up.
pub(crate) fn ran_out(session: &Session, records: &Records, attempt: &Attempt) -> Error {
    cannot_finish(session, records, attempt, cost_given_up(records, attempt))
}

/// The question for a round whose `rest` the budget does not last for.
pub(super) fn cannot_finish(
    session: &Session,
    records: &Records,
    attempt: &Attempt,
    rest: f64,
) -> Error {
    let (wasted, cause) = match setbacks(records) {
        0.0 => (charged(records), "runs that took longer than it allows for"),
        lost if attempt.has_lost_runs => (lost, "runs that failed or that the damaged store lost"),
        lost => (lost, "runs that failed or were lost"),
    };
    let rest = match rest {
        0.0 => "Some models have yet to run".to_owned(),
        rest => format!("The rest of this round costs at least {}", number(rest, 3)),
    };
    question(session, records, wasted, format!("{cause}. {rest}."), None)
}

/// The error of a study that would need a budget of at `least` so much, besides what it has wasted.
pub(crate) fn too_small(
    session: &Session,
    records: &Records,
    attempt: &Attempt,
    least: f64,
) -> Error {
    let budget = session.study.aim.budget.unwrap_or(f64::INFINITY);
    let is_edited = session.models.iter().any(|model| model.change.is_some());
    if attempt.wasted > 0.0 && (is_edited || least <= budget) {
        return over_budget(session, records, attempt.wasted);
    }
    // It is rounded up to four digits, so that the budget that it names is enough.
    let least = (least + attempt.wasted) * (1.0 - ROUNDING / 1e3);
    let unit = 10_f64.powf(least.log10().floor() - 3.0);
    let least = format!("{:.3e}", (least / unit).ceil() * unit).parse().unwrap_or(least);
    let error = mfmc::Error::BudgetTooSmall { budget, least };
    if attempt.paid == Paid::default() {
        return error.into();
    }
    Error::Invalid(format!(
        "{error}. The runs in {} count towards it; to leave them out, choose another --out",
        session.out.clone().unwrap_or_default().display()
    ))
}

pub(super) fn over_budget(session: &Session, records: &Records, wasted: f64) -> Error {
    let mut changes = session.models.iter().filter_map(|model| model.change.clone());
    let change = changes.next().map(|mut first| {
        first.models.extend(changes.flat_map(|change| change.models));
        first
    });
    let failed = if setbacks(records) > 0.0 { "failed or that " } else { "" };
    let mut cause = format!("runs that {failed}the study no longer uses.");
    if has_shifted_runs(session, records) {
        cause += &format!(" {AFRESH}.");
    }
    if records.series.values().any(|it| it.design != session.design && !it.stored.is_empty()) {
        cause += " The seed or an input has changed.";
    }
    question(session, records, wasted, cause, change)
}

/// The cost of the present models' failed attempts.
fn failures(session: &Session, records: &Records) -> f64 {
    let versions = session.models.iter().map(|model| &records.versions[&model.version]);
    versions.map(|version| cost(version, version.work.failures)).sum()
}

/// Stops a run whose failures have taken too much of the `limit`, and tells of the `latest`.
pub(crate) fn check_failures(
    session: &Session,
    records: &Records,
    limit: f64,
    latest: &str,
) -> Result<()> {
    match failures(session, records) > MOST_WASTE * limit {
        true => Err(failed_too_often(session, records, latest)),
        false => Ok(()),
    }
}

pub(crate) fn failed_too_often(session: &Session, records: &Records, latest: &str) -> Error {
    let cause = format!("attempts that failed. In the latest, {latest}");
    question(session, records, failures(session, records), cause, None)
}

fn question(
    session: &Session,
    records: &Records,
    wasted: f64,
    cause: String,
    change: Option<Change>,
) -> Error {
    let (budget, spent) =
        (session.study.aim.budget.unwrap_or_default(), Spending::new(session, records).total());
    Error::OverBudget { budget, spent, wasted, cause, change }
}
