//! Running sums over a group's samples, whose size does not depend on how many there are.

use super::feature::{Column, Feature};
use super::scale::Scale;
use super::{Estimator, OutputRule};

/// The number of partial sums kept side by side. It is fixed, so the bits do not depend on the CPU.
const LANES: usize = 4;

/// Sums over samples of s, the weighted sum of one feature over a group's models.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sums {
    /// Σ s, Σ s² and Σ s³.
    pub(crate) powers: [f64; 3],
    /// Σ s × that of [`Feature::Mean`], and Σ s × that of [`Feature::Square`].
    pub(crate) cross: [f64; 2],
}

/// The sums of one group.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) samples: u64,
    /// The number of diverged runs of each of the group's models.
    pub(crate) failures: Vec<u64>,
    /// By output, then feature.
    pub(crate) sums: Vec<Sums>,
    /// By output, then cell of the quantiles' grid: the steps in Σ s and Σ s² from the cell before,
    /// where s is the weighted sum of the indicators of a value up to the cell's threshold.
    pub(crate) steps: Vec<[f64; 2]>,
}

/// The workspace of [`Estimator::add`].
#[derive(Default)]
pub(crate) struct Scratch {
    columns: Vec<Vec<f64>>,
    /// The weighted sums of the mean's feature, the square's, and the one in hand.
    weighted: [Vec<f64>; 3],
}

impl Tally {
    /// The number of sums.
    pub(crate) fn size(&self) -> usize {
        5 * self.sums.len() + 2 * self.steps.len()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.samples += other.samples;
        self.failures.iter_mut().zip(&other.failures).for_each(|(a, b)| *a += b);
        for (ours, theirs) in self.sums.iter_mut().zip(&other.sums) {
            add_to(&mut ours.powers, &theirs.powers);
            add_to(&mut ours.cross, &theirs.cross);
        }
        add_to(self.steps.as_flattened_mut(), other.steps.as_flattened());
    }
}

/// Runs inlined work with the best instructions of this CPU.
///
/// Asking for `FnOnce` here keeps the compiler from calling the work through a shim without them.
fn with_simd(work: impl FnOnce()) {
    pulp::Arch::new().dispatch(work);
}

fn add_to(sums: &mut [f64], terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

impl Estimator<'_> {
    /// The tally of no samples of a group.
    pub(crate) fn empty_tally(&self, group: usize) -> Tally {
        Tally {
            samples: 0,
            failures: vec![0; self.groups[group].len()],
            sums: vec![Sums::default(); self.outputs.len() * self.layout.features.len()],
            steps: vec![[0.0; 2]; self.outputs.len() * self.cells],
        }
    }

    /// Adds a batch to a group's tally. `runs` holds each of its models' outputs.
    pub(crate) fn add(
        &self,
        group: usize,
        runs: &[&[f64]],
        tally: &mut Tally,
        scratch: &mut Scratch,
    ) {
        let (outputs, features) = (self.outputs.len(), self.layout.features.len());
        let samples = runs[0].len() / (outputs * self.layout.points.count());
        tally.samples += samples as u64;
        scratch.columns.resize_with(runs.len(), Vec::new);
        scratch.weighted.iter_mut().for_each(|sums| sums.resize(samples, 0.0));
        with_simd(
            #[inline(always)]
            || {
                for (output, rule) in self.outputs.iter().enumerate() {
                    let mut columns = Vec::with_capacity(runs.len());
                    let members = self.groups[group].iter().zip(runs).zip(&mut scratch.columns);
                    for ((&model, runs), buffer) in members {
                        columns.push(rule.frames[model].column(runs, output, outputs, buffer));
                    }
                    let sums = &mut tally.sums[output * features..][..features];
                    self.add_features(rule, group, &columns, &mut scratch.weighted, sums);
                    if self.cells > 0 {
                        let steps = &mut tally.steps[output * self.cells..][..self.cells];
                        self.add_steps(rule, group, &columns, samples, steps);
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn add_features(
        &self,
        rule: &OutputRule,
        group: usize,
        columns: &[Column],
        weighted: &mut [Vec<f64>; 3],
        sums: &mut [Sums],
    ) {
        for (index, (&feature, sums)) in self.layout.features.iter().zip(sums).enumerate() {
            let slot = index.min(2);
            weighted[slot].fill(0.0);
            for (&column, &weight) in columns.iter().zip(self.weights(rule, index, group)) {
                feature.add(column, weight, &mut weighted[slot]);
            }
            let square = if feature == Feature::Mean { 0 } else { 1 };
            sums.add(&weighted[slot], &weighted[0], &weighted[square]);
        }
    }

    fn add_steps(
        &self,
        rule: &OutputRule,
        group: usize,
        columns: &[Column],
        samples: usize,
        steps: &mut [[f64; 2]],
    ) {
        let weights = self.weights(rule, self.layout.features.len(), group);
        let models = &self.groups[group];
        let scales: Vec<&Scale> =
            models.iter().filter_map(|&m| rule.frames[m].scale.as_ref()).collect();
        let mut cells = vec![0; models.len()];
        for sample in 0..samples {
            for (a, column) in columns.iter().enumerate() {
                cells[a] = self.cell(scales[a].position(column.sign * column.values[sample]));
                add_to(&mut steps[cells[a]], &[weights[a], weights[a] * weights[a]]);
                for b in 0..a {
                    steps[cells[a].max(cells[b])][1] += 2.0 * weights[a] * weights[b];
                }
            }
        }
    }
}

impl Sums {
    #[inline(always)]
    fn add(&mut self, values: &[f64], means: &[f64], squares: &[f64]) {
        let mut lanes = [[0.0; LANES]; 5];
        let mut add = |lane: usize, s: f64, mean: f64, square: f64| {
            let terms = [s, s * s, s * s * s, s * mean, s * square];
            for (lanes, term) in lanes.iter_mut().zip(terms) {
                lanes[lane] += term;
            }
        };
        let [values, means, squares] = [values, means, squares].map(<[f64]>::as_chunks::<LANES>);
        for ((values, means), squares) in values.0.iter().zip(means.0).zip(squares.0) {
            for lane in 0..LANES {
                add(lane, values[lane], means[lane], squares[lane]);
            }
        }
        for lane in 0..values.1.len() {
            add(lane, values.1[lane], means.1[lane], squares.1[lane]);
        }
        for (sum, lanes) in self.powers.iter_mut().chain(&mut self.cross).zip(lanes) {
            *sum += lanes.iter().sum::<f64>();
        }
    }
}
