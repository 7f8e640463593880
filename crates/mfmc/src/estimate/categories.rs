//! High-fidelity runs in rare categories. A study is told of them, and its samples may meet none.

use super::outliers::Suspect;
use super::samples::Samples;
use crate::ids::Stream;
use crate::inputs::Input;

/// The stream on which a point in each is sought, and the most values that are drawn for that.
pub(super) const CATEGORIES: Stream = Stream::training(u32::MAX - 1);
const MAX_VALUES: usize = 1 << 20;
/// The most values of an input that are categories. A longer list is measurements of one quantity.
const MAX_CATEGORIES: usize = 32;
/// The most that get a run of their own, the likeliest first.
const MAX_PROBES: usize = 8;
/// The runs due in a category that a study misses one time in twenty.
const DUE: f64 = 3.0;

/// An input, one of its values, and that value's probability.
type Category = (usize, f64, f64);

impl Samples<'_> {
    fn categories(&self) -> impl Iterator<Item = Category> {
        let listed = self.inputs.marginals.iter().enumerate().filter_map(|(input, marginal)| {
            let atoms = marginal.atoms.as_ref().filter(|it| it.iter().count() <= MAX_CATEGORIES)?;
            matches!(marginal.input, Input::Discrete { .. }).then_some((input, atoms))
        });
        listed
            .flat_map(|(input, atoms)| atoms.iter().map(move |(value, mass)| (input, value, mass)))
    }

    /// A point in each category that the pilot has not met and the study may well miss. A pilot of n
    /// is for a budget of about n²/4.
    pub(super) fn unmet_categories(&self) -> Vec<Suspect> {
        let (dimension, pilot) = (self.inputs.dimension(), self.pilot.samples());
        let mut rare = Vec::from_iter(self.categories());
        rare.retain(|&(.., mass)| {
            mass * (pilot * pilot) as f64 / 4.0 < DUE && mass * (pilot as f64) < 0.5
        });
        let has_probed = self.probes.iter().any(|probe| probe.stream == CATEGORIES);
        let may_probe = self.rules.revises && !self.pilot.stream.is_shifted() && !has_probed;
        let Some(seed) = self.pilot.seed.filter(|_| may_probe && !rare.is_empty()) else {
            return Vec::new();
        };
        let find = |rows: &[f64], &(input, value, _): &Category| {
            rows.chunks_exact(dimension).position(|row| row[input] == value)
        };
        let met = self.inputs.draw(seed, self.pilot.stream, 0..pilot as u64);
        rare.retain(|category| find(&met, category).is_none());
        rare.sort_by(|a, b| b.2.total_cmp(&a.2));
        rare.truncate(MAX_PROBES);
        // Twenty points are due in the rarest, so that it has one.
        let count = rare.last().map_or(0.0, |it| 20.0 / it.2).min((MAX_VALUES / dimension) as f64);
        let pool = self.inputs.draw(self.seed, CATEGORIES, 0..count as u64);
        let suspect = |index: usize| Suspect {
            stream: CATEGORIES,
            index: index as u64,
            output: 0,
            ratio: 0.0,
            high_fidelity: None,
        };
        let mut indices = Vec::from_iter(rare.iter().filter_map(|category| find(&pool, category)));
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(suspect).collect()
    }

    /// What the other samples predict at such a point, and the probability of its rarest category.
    pub(super) fn at_category(&self, probe: &Suspect) -> (Vec<f64>, f64) {
        let row = self.inputs.draw(self.seed, CATEGORIES, probe.index..probe.index + 1);
        let own = self.categories().filter(|&(input, value, _)| row[input] == value);
        let mut predicted = Vec::new();
        match self.surrogates.get(0, 0) {
            Some(_) => self.surrogates.predict(0, 0, &row, &mut predicted),
            None => predicted.clone_from(&self.guards[0].medians),
        }
        (predicted, own.map(|(.., mass)| mass).fold(1.0, f64::min))
    }
}
