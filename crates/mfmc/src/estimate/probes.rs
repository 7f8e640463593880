//! High-fidelity runs at the cheap models' extremes, which show how the models part ways in the tails.
//!
//! A cheap model that flattens a tail agrees with the high-fidelity one on all of a few hundred
//! samples, and differs most where none of them lies. Its own many samples know where that is.

use super::jumps::Jump;
use super::outliers::Suspect;
use super::samples::Samples;
use super::series::Series;

/// How many times the high-fidelity samples a cheap group must keep to reach further into the tails.
const FURTHER: usize = 3;
/// The samples from which it is worth two high-fidelity runs.
const WORTHWHILE: u64 = 12;

/// A miss at the extreme stands for smaller, likelier ones all the way back to the paired samples. So
/// its probability counts for so many times its own.
const SPAN: f64 = 4.0;

impl Samples<'_> {
    /// The runs with the least and the greatest value in the cheap group that has the most models,
    /// unless they have been probed. Of several outputs, the one that goes furthest beyond the pilot.
    pub(super) fn extremes(&self) -> Vec<Suspect> {
        let points = self.design.count();
        let paired = self.runs(0) / points as u64;
        let reaches =
            |series: &&Series| series.models[0] > 0 && series.kept >= FURTHER * paired as usize;
        let series = self.series.iter().filter(reaches).max_by_key(|s| (s.models.len(), s.kept));
        let Some(series) = series.filter(|_| paired >= WORTHWHILE) else {
            return Vec::new();
        };
        let costs = self.pilot.costs();
        let dearest =
            |&a: &usize, &b: &usize| costs[series.models[a]].total_cmp(&costs[series.models[b]]);
        let member = (0..series.models.len()).max_by(dearest).unwrap_or(0);
        let (runs, guard) = (self.kept_runs(series, member), &self.guards[series.models[member]]);
        let outputs = self.outputs();
        let extreme = |side: f64| {
            let distance = |at: usize| {
                side * (runs[at] - guard.medians[at % outputs]) / guard.extents[at % outputs]
            };
            let beyond = (0..series.kept * outputs).filter(|&at| distance(at) > 0.0);
            let at = beyond.max_by(|&a, &b| distance(a).total_cmp(&distance(b)))?;
            let (index, output) = ((at / outputs) as u64, at % outputs);
            Some(Suspect { stream: series.stream, index, output, ratio: 0.0, high_fidelity: None })
        };
        let checked =
            || self.verdicts.iter().flat_map(|verdict| &verdict.checked).chain(&self.probes);
        let is_new = |new: &Suspect| !checked().any(|old| old.is_at(new));
        [1.0, -1.0].into_iter().filter_map(extreme).filter(is_new).collect()
    }

    /// Each probe's miss of the fit beside the cheap models, in each output. It is as likely as
    /// a value as extreme among the kept runs.
    pub(super) fn misses(&self) -> Vec<Vec<Jump>> {
        let outputs = self.outputs();
        let miss = |probe: &Suspect| {
            let place = self.series.iter().position(|series| series.stream == probe.stream)?;
            let predicted = self.surrogates.beside_regressors(place, probe.index as usize)?;
            let series = &self.series[place];
            let ties = |runs: &Vec<f64>| {
                let column = runs[probe.output..].iter().step_by(outputs).take(series.kept);
                column
                    .filter(|&&value| value == runs[probe.index as usize * outputs + probe.output])
                    .count()
            };
            let probability =
                SPAN * series.runs.iter().map(ties).max()?.max(1) as f64 / series.kept as f64;
            let each = probe.high_fidelity.as_ref()?.iter().zip(predicted);
            Some(
                each.map(|(value, fit)| Jump { size: (value - fit).abs().max(0.0), probability })
                    .collect(),
            )
        };
        self.probes.iter().filter_map(miss).collect()
    }
}
