//! The statistics that may lie far in a tail.

use std::mem::discriminant;

use crate::estimate::Samples;
use crate::statistics::{Estimate, Gain, OutputResults, Statistic};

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
    /// Takes this event's estimate and gain from the shifted study, unless the unshifted one has the
    /// smaller error. Regions of a probability up to `unplaced` may be missing from it.
    pub(super) fn copy(&self, from: &[OutputResults], unplaced: f64, to: &mut [OutputResults]) {
        let (mut from, to) = (from[self.output].clone(), &mut to[self.output]);
        let gain = from.gains[self.statistic].clone();
        let (mut shifted, unshifted) = (*self.estimate(&mut from), self.estimate(to));
        if unshifted.std_error < shifted.std_error {
            return;
        }
        if let (Level::Threshold(_), Some([least, most])) = (self.level, &mut shifted.interval) {
            // If the shifted points have hardly met the event, its regions may be wrong, and only
            // the unshifted bound holds.
            let bound =
                unshifted.interval.filter(|_| *least == 0.0).map_or(0.0, |[_, bound]| bound);
            *most = (*most + unplaced).max(bound);
            shifted.std_error = shifted.std_error.hypot(0.5 * unplaced);
        }
        *unshifted = shifted;
        to.gains[self.statistic] = gain;
    }

    fn estimate<'r>(&self, of: &'r mut OutputResults) -> &'r mut Estimate {
        let asked = &of.gains[self.statistic].statistic;
        let is_alike = |other: &&Gain| discriminant(&other.statistic) == discriminant(asked);
        let place = of.gains[..self.statistic].iter().filter(is_alike).count();
        match asked {
            Statistic::Exceedance(_) => &mut of.exceedances[place].probability,
            Statistic::Below(_) => &mut of.below[place].probability,
            Statistic::Quantile(_) => &mut of.quantiles[place].value,
            _ => &mut of.cvars[place].value,
        }
    }
}
