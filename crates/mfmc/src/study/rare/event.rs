//! The statistics that may lie far in a tail.

use crate::estimate::Samples;
use crate::statistics::{Exceedance, OutputResults, Statistic};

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
    /// The statistic's place in the study.
    pub(crate) statistic: usize,
    pub(super) output: usize,
    /// 1 for the upper tail, and −1 for the lower.
    pub(super) side: f64,
    pub(super) level: Level,
}

/// The events of some statistics that the samples so far do not show to be common.
pub(crate) fn candidates(statistics: &[Statistic], samples: &Samples) -> Vec<Event> {
    let mut events = Vec::new();
    for (statistic, asked) in statistics.iter().enumerate() {
        let (side, level) = match *asked {
            Statistic::Exceedance(threshold) => (1.0, Level::Threshold(threshold)),
            Statistic::Below(threshold) => (-1.0, Level::Threshold(threshold)),
            Statistic::Quantile(p) if p < 0.5 => (-1.0, Level::Probability(p)),
            Statistic::Quantile(p) | Statistic::Cvar(p) => (1.0, Level::Probability(1.0 - p)),
            _ => continue,
        };
        let may_be_rare = |&output: &usize| match level {
            Level::Probability(p) => p < RARE * (1.0 + 1e-9),
            Level::Threshold(threshold) => {
                let values = || samples.high_fidelity(output);
                let inside = values().filter(|value| side * (value - threshold) > 0.0).count();
                inside < FEW || (inside as f64) < RARE * values().count() as f64
            }
        };
        let outputs = (0..samples.outputs()).filter(may_be_rare).take(MAX_EVENTS + 1);
        events.extend(outputs.map(|output| Event { statistic, output, side, level }));
    }
    if events.len() > MAX_EVENTS { Vec::new() } else { events }
}

impl Event {
    /// Copies this event's estimate and gain between two studies of the same statistics.
    pub(crate) fn copy(
        &self,
        statistics: &[Statistic],
        from: &[OutputResults],
        to: &mut [OutputResults],
    ) {
        let (asked, from, to) =
            (&statistics[self.statistic], &from[self.output], &mut to[self.output]);
        let is_alike =
            |other: &&Statistic| std::mem::discriminant(*other) == std::mem::discriminant(asked);
        let place = statistics[..self.statistic].iter().filter(is_alike).count();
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
