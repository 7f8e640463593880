//! Targets so loose that nothing is worth training.

use super::candidate::{Candidate, Offer};
use super::roster::{Record, Roster};
use super::{Outcome, Seconds, plain_runs, timed};
use crate::allocation::{Goal, Planner};
use crate::error::Result;
use crate::inputs::Points;
use crate::model::Model;
use crate::models::Models;
use crate::pilot::Pilot;
use crate::source::Source;
use crate::study::Study;

/// The runs of the full model that come first, and fill the SIMD lanes of two threads.
pub(super) const PROBE: usize = 16;
/// The most runs of plain Monte Carlo that are not worth training for.
pub(super) const PLAIN_LIMIT: f64 = 256.0;
/// The most that a shortcut may cost, in runs of the full model. Training could do no better.
const SHORTCUT_LIMIT: f64 = 96.0;
/// The most runs that the part of the variance that a shortcut's model misses may need. With so
/// few, heavy tails in that part cannot spoil the interval.
const MISSED_LIMIT: f64 = 2.0;

/// Enlarges the probe until it meets the target, or shows that it is worth training for and is large
/// enough to compare models on.
///
/// The first runs can overstate the variance by far, so each round goes half of the way. If none of
/// them differ it may be by chance, so more follow.
pub(super) fn grow(study: &Study, alone: &Models, mut probe: Pilot, rmse: f64) -> Result<Pilot> {
    let points = Points::default();
    let source = Source::new(alone, study.inputs, study.seed, &points)?;
    loop {
        let needed = plain_runs(&probe, rmse);
        let missing = if needed > 0.0 { needed } else { PLAIN_LIMIT } - probe.samples() as f64;
        if needed > PLAIN_LIMIT && probe.samples() < 2 * PROBE {
            probe = source.grow(probe, 2 * PROBE)?;
            continue;
        }
        if missing <= 0.0 || needed > PLAIN_LIMIT {
            return Ok(probe);
        }
        let samples = probe.samples() + PROBE * ((0.5 * missing) as usize / PROBE).max(1);
        probe = source.grow(probe, samples)?;
    }
}

/// Estimates with the cheapest candidate that is ready, if it follows the full model so closely
/// that the probe is pilot enough.
pub(super) fn shortcut(
    study: &Study,
    full: &dyn Model,
    candidates: &[Candidate],
    probe: &Pilot,
    rmse: f64,
    seconds: &mut Seconds,
) -> Result<Option<Outcome>> {
    let (runs, full_cost) = (plain_runs(probe, rmse), probe.costs()[0]);
    let worthwhile = |cost: f64| {
        let forecast = PROBE as f64 + (runs + 2.0 * PROBE as f64) * cost / full_cost;
        forecast < SHORTCUT_LIMIT.min(runs - PROBE as f64)
    };
    let ready = candidates.iter().filter_map(|candidate| match &candidate.0 {
        Offer::Ready(model) => Some((&**model, candidate.price(full_cost, 1))),
        Offer::Trainable { .. } => None,
    });
    let cheapest = ready.min_by(|a, b| a.1.total_cmp(&b.1));
    let Some((cheap, _)) = cheapest.filter(|&(_, cost)| worthwhile(cost)) else { return Ok(None) };

    let models = Models::new(&[full, cheap])?;
    let mut roster = Roster::new(study, full, probe);
    timed(&mut seconds.pilot, || roster.add(&models))?;
    let Record { cost, unexplained, .. } = roster.records[1];
    if !worthwhile(cost) || unexplained * runs > MISSED_LIMIT {
        return Ok(None);
    }
    let planner = Planner { min_samples: PROBE as u64, ..Planner::default() };
    let study = Study { planner, pilot_size: Some(PROBE), ..study.clone() };
    let sample = || study.run_from(&models, roster.pilot(&[0, 1])?, Goal::Rmse(rmse));
    let results = timed(&mut seconds.sampling, sample)?;
    let (trials, failures) = (roster.trials(&[1]), Vec::new());
    Ok(Some(Outcome { results, trials, failures, seconds: *seconds }))
}
