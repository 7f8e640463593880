//! A series laid out for estimating: its units, and its kept runs by output.

use super::samples::Samples;
use super::series::Series;
use crate::statistics::Columns;

/// A feature's sum over each unit: by part, then member, then unit.
pub(super) type Sums = Vec<Vec<Vec<f64>>>;

/// A series that has samples.
pub(super) struct Part<'a> {
    pub(super) series: &'a Series,
    pub(super) samples: f64,
    /// The replicate of each unit, and its number of samples.
    pub(super) replicates: Vec<usize>,
    pub(super) counts: Vec<f64>,
    /// Each member's kept runs, and its surrogates' values there if it has any.
    pub(super) runs: Vec<Columns>,
    pub(super) fits: Vec<Option<Columns>>,
}

impl<'a> Part<'a> {
    pub(super) fn all(samples: &'a Samples) -> Vec<Self> {
        let part = |(place, series): (usize, &'a Series)| {
            let ratios = samples.inputs.likelihood_ratios(
                samples.seed,
                series.stream,
                0..series.kept as u64,
            );
            let columns = |model: usize, runs: Vec<f64>| {
                let mut columns = Columns { ratios: ratios.clone(), ..Columns::default() };
                columns.load(&runs, samples.design.count(), &samples.frames[model]);
                columns
            };
            let members = || series.models.iter().copied().enumerate();
            let fit = |model| Some(columns(model, samples.surrogates.on_kept(place, model)?));
            let tallied = series.used_tallies().map(|tally| tally.samples as f64);
            Self {
                series,
                samples: series.samples() as f64,
                replicates: series.replicates(),
                counts: std::iter::repeat_n(1.0, series.kept).chain(tallied).collect(),
                runs: members().map(|(at, m)| columns(m, samples.kept_runs(series, at))).collect(),
                fits: members().map(|(_, model)| fit(model)).collect(),
            }
        };
        samples.series.iter().enumerate().filter(|(_, series)| series.kept > 0).map(part).collect()
    }
}

/// The place of the largest of some parts that has a model, and the model's place in it.
pub(super) fn largest(
    parts: &[Part],
    model: usize,
    is_eligible: impl Fn(&Series) -> bool,
) -> Option<(usize, usize)> {
    let eligible = parts.iter().enumerate().rev().filter(|(_, part)| is_eligible(part.series));
    let having = eligible.filter_map(|(place, part)| Some((place, part.series.member(model)?)));
    having.max_by(|a, b| parts[a.0].samples.total_cmp(&parts[b.0].samples))
}
