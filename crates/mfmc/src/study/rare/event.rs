//! The statistics that may lie far in a tail.

use std::mem::discriminant;

use crate::estimate::Samples;
use crate::statistics::{Exceedance, Gain, OutputResults, Statistic};

/// The probability below which an event is rare. Plain sampling needs 10,000 runs for 10% of it.
pub(super) const RARE: f64 = 0.01;
/// The high-fidelity samples in an event below which it may be rare, however few there are in all.
const FEW: usize = 5;
/// The most events that one proposal serves.
const MAX_EVENTS: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Level {
    Threshold(f64),
    Probability(f64),
}

/// One output in one tail.
pub(crate) struct Event {
    /// The statistic's place among the output's.
    pub(super) statistic: usize,
    pub(super) output: usize,
    /// 1 for the upper tail, and −1 for the lower.
    pub(super) side: f64,
    pub(super) level: Level,
}

/// The events that the samples so far do not show to be common.
pub(super) fn candidates(samples: &Samples) -> Vec<Event> {
    let of_output = |output: usize| {
        let event = move |(statistic, asked): (usize, &Statistic)| {
            let (side, level) = match *asked {
                Statistic::Exceedance(threshold) => (1.0, Level::Threshold(threshold)),
                Statistic::Below(threshold) => (-1.0, Level::Threshold(threshold)),
                Statistic::Quantile(p) if p < 0.5 => (-1.0, Level::Probability(p)),
                Statistic::Quantile(p) | Statistic::Cvar(p) => (1.0, Level::Probability(1.0 - p)),
                _ => return None,
            };
            Some(Event { statistic, output, side, level })
        };
        samples.layout.goals.statistics_of(output).enumerate().filter_map(event)
    };
    let may_be_rare = |event: &Event| match event.level {
        Level::Probability(p) => p < RARE * (1.0 + 1e-9),
        Level::Threshold(threshold) => {
            let values = || samples.high_fidelity(event.output);
            let inside = values().filter(|value| event.side * (value - threshold) > 0.0).count();
            inside < FEW || (inside as f64) < RARE * values().count() as f64
        }
    };
    let all = (0..samples.outputs()).flat_map(of_output).filter(may_be_rare);
    let events = Vec::from_iter(all.take(MAX_EVENTS + 1));
    if events.len() > MAX_EVENTS { Vec::new() } else { events }
}

impl Event {
    /// Copies this event's estimate and gain between two studies of the same statistics.
    pub(super) fn copy(&self, from: &[OutputResults], to: &mut [OutputResults]) {
        let (from, to) = (&from[self.output], &mut to[self.output]);
        let asked = &from.gains[self.statistic].statistic;
        let is_alike = |other: &&Gain| discriminant(&other.statistic) == discriminant(asked);
        let place = from.gains[..self.statistic].iter().filter(is_alike).count();
        to.gains[self.statistic] = from.gains[self.statistic].clone();
        match asked {
            Statistic::Exceedance(_) => {
                replace(&mut to.exceedances[place], from.exceedances[place])
            }
            Statistic::Below(_) => replace(&mut to.below[place], from.below[place]),
            Statistic::Quantile(_) => to.quantiles[place] = from.quantiles[place],
            _ => to.cvars[place] = from.cvars[place],
        }
    }
}

/// Takes the shifted estimate. If its interval reaches 0, the shifted points have hardly met the
/// event, so its regions may be wrong and only the unshifted bound holds.
fn replace(unshifted: &mut Exceedance, mut shifted: Exceedance) {
    if let (Some([0.0, most]), Some([_, bound])) =
        (&mut shifted.probability.interval, unshifted.probability.interval)
    {
        *most = most.max(bound);
    }
    *unshifted = shifted;
}
