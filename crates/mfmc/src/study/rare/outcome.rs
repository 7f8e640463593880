//! What came of a study's rounds for rare events, and how that enters its results.

use super::event::Event;
use crate::study::results::{RareEvents, Results};

/// How a study has dealt with rare events.
#[derive(Default)]
pub(crate) struct Shifting {
    pub(super) outcome: Option<RareEvents>,
    /// The runs of each model, and the results for the events if it went well.
    pub(super) runs: Vec<(usize, u64)>,
    pub(super) results: Option<(Vec<Event>, Results)>,
    /// The probability of regions that the search met and could not place.
    pub(super) unplaced: f64,
}

impl Shifting {
    /// The results on the shifted points, if it came to that.
    pub(crate) fn shifted(&self) -> Option<&Results> {
        self.results.as_ref().map(|(_, results)| results)
    }

    /// Whether those meet their targets, which an unplaced region prevents.
    pub(crate) fn target_met(&self) -> Option<bool> {
        self.shifted()?.target_met.map(|is_met| is_met && self.unplaced == 0.0)
    }

    /// Adds its runs to those of the unshifted samples, and replaces their estimates of the events.
    pub(crate) fn record(&self, results: &mut Results) {
        results.rare_events = self.outcome;
        self.runs.iter().for_each(|&(model, runs)| results.models[model].evaluations += runs);
        if let Some((events, shifted)) = &self.results {
            events.iter().for_each(|event| {
                event.copy(&shifted.outputs, self.unplaced, &mut results.outputs)
            });
        }
    }
}
