//! Targets so loose that nothing is worth training.

use super::candidate::{ASSUMED_COST, Candidate};
use super::roster::{Record, Roster};
use super::{Outcome, Seconds, plain_runs, timed};
use crate::allocation::{Goal, Paid, Planner};
use crate::error::Result;
use crate::model::Model;
use crate::models::Models;
use crate::pilot::Pilot;
use crate::points::Design;
use crate::runner::Runner;
use crate::source::Source;
use crate::study::Study;

/// The runs of the full model that come first, and fill the SIMD lanes of two threads.
const PROBE: usize = 16;
/// The most runs of plain Monte Carlo that are not worth training for.
const PLAIN_LIMIT: f64 = 256.0;
/// The most that a shortcut may cost, in runs of the full model. Training could do no better.
const SHORTCUT_LIMIT: f64 = 96.0;
/// The most runs that the part of the variance that a shortcut's model misses may need. With so
/// few, heavy tails in that part cannot spoil the interval.
const MISSED_LIMIT: f64 = 2.0;
/// The cheap model's runs in a shortcut, over those of plain Monte Carlo. The margin lets one round
/// of sampling suffice.
const MARGIN: f64 = 1.5;

/// What the first runs of the full model lead to.
pub(super) enum Start {
    /// The target is met.
    Finished(Box<Outcome>),
    /// It is worth training for. This is the full model's pilot.
    Train(Pilot),
}

/// Probes the full model, and finishes the job if it is a small one.
pub(super) fn start(
    study: &Study,
    full: &dyn Model,
    candidates: &[Candidate],
    rmse: f64,
    seconds: &mut Seconds,
) -> Result<Start> {
    let declared = |model: &&dyn Model| model.info().cost.unwrap_or(f64::INFINITY);
    let ready = candidates.iter().filter_map(Candidate::model);
    let cheapest = ready.min_by(|a, b| declared(a).total_cmp(&declared(b)));
    let models = Models::new(&[full].into_iter().chain(cheapest).collect::<Vec<_>>())?;
    let points = Design::default();
    let source = Source::new(&models, study.inputs, study.seed, &points)?;

    let probe = timed(&mut seconds.pilot, || source.pilot(1, PROBE))?;
    if let Some(outcome) = shortcut(study, &models, &probe, rmse, seconds)? {
        return Ok(Start::Finished(Box::new(outcome)));
    }
    let probe = timed(&mut seconds.pilot, || grow(&source, probe, rmse))?;
    if plain_runs(&probe, rmse) > PLAIN_LIMIT {
        return Ok(Start::Train(probe));
    }
    let alone = Models::new(&[full])?;
    let results = timed(&mut seconds.sampling, || study.run_from(&alone, probe, Goal::Rmse(rmse)))?;
    let (trials, failures) = (Vec::new(), Vec::new());
    Ok(Start::Finished(Box::new(Outcome { results, trials, failures, seconds: *seconds })))
}

/// Enlarges the probe until it meets the target, or shows that the target is worth training for and
/// is large enough to compare models on.
///
/// The first runs can overstate the variance by far, so each round goes half of the way. If none of
/// them differ it may be by chance, so more follow.
fn grow(source: &Source, mut probe: Pilot, rmse: f64) -> Result<Pilot> {
    loop {
        let wanted = match plain_runs(&probe, rmse) {
            0.0 => PLAIN_LIMIT,
            runs if runs > PLAIN_LIMIT => 2.0 * PROBE as f64,
            runs => runs,
        };
        let missing = wanted - probe.samples() as f64;
        if missing <= 0.0 {
            return Ok(probe);
        }
        let samples = probe.samples() + PROBE * ((0.5 * missing) as usize / PROBE).max(1);
        probe = source.grow(probe, samples)?;
    }
}

/// Estimates with the second of `models`, if there is one and it follows the full model so closely
/// that the probe is pilot enough.
fn shortcut(
    study: &Study,
    models: &Models,
    probe: &Pilot,
    rmse: f64,
    seconds: &mut Seconds,
) -> Result<Option<Outcome>> {
    let [full, cheap] = &models.models()[..] else { return Ok(None) };
    let (runs, full_cost) = (plain_runs(probe, rmse), probe.costs()[0]);
    let cheap_runs = MARGIN * runs + 2.0 * PROBE as f64;
    let worthwhile = |cost: f64| {
        PROBE as f64 + cheap_runs * cost / full_cost < SHORTCUT_LIMIT.min(runs - PROBE as f64)
    };
    if !worthwhile(cheap.cost.unwrap_or(ASSUMED_COST * full_cost)) {
        return Ok(None);
    }
    let mut roster = Roster::new(study, full, probe);
    timed(&mut seconds.pilot, || roster.add(models))?;
    let Record { cost, unexplained, .. } = roster.records[1];
    if !worthwhile(cost) || unexplained * runs > MISSED_LIMIT {
        return Ok(None);
    }

    let paid = Paid { pilot: 0, groups: vec![(vec![1], cheap_runs as u64)] };
    let planner = Planner { min_samples: PROBE as u64, paid, ..Planner::default() };
    let study = Study { planner, pilot_size: Some(PROBE), ..study.clone() };
    let sample = || study.run_from(models, roster.pilot(&[0, 1])?, Goal::Rmse(rmse));
    let results = timed(&mut seconds.sampling, sample)?;
    let (trials, failures) = (roster.trials(&[1]), Vec::new());
    Ok(Some(Outcome { results, trials, failures, seconds: *seconds }))
}
