//! A feature's sums over the units, for the models and for what their surrogates leave.

use std::sync::OnceLock;

use super::parts::{Part, Sums};
use super::samples::Samples;
use super::tally::{Tally, fill, slots};
use super::unseen::Output;
use super::weights::Weighted;
use crate::covariance::mean;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::linalg::{add_scaled, long_dot};
use crate::points::{Design, REPLICATES, replicate_of};
use crate::statistics::{Columns, Feature, Spectrum};

/// The free points of a replicate's surrogate, for each high-fidelity sample. They are enough for
/// their own error to be small beside what the surrogate saves.
const FREE_POINTS: usize = 16;
/// The most values that they give, which bounds their time and memory.
const MAX_FREE_VALUES: usize = 1 << 15;

/// The surrogates' values on scrambled points of their own: by model, then replicate.
pub(super) type Free = OnceLock<Vec<Vec<Columns>>>;

/// A feature, with its place in the layout. One that has none is summed from the cells.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub(super) feature: &'a dyn Feature,
    pub(super) place: Option<usize>,
}

/// A surrogate's own mean of a feature in each replicate, and the variance of their mean.
type Expectations = ([f64; REPLICATES], f64);

fn free_points(samples: &Samples) -> Vec<Vec<Columns>> {
    let (design, points) = (samples.design, samples.design.count());
    let most = MAX_FREE_VALUES / (points * samples.outputs());
    let wanted = (FREE_POINTS * samples.runs(0) as usize / points).next_power_of_two();
    let count = 1 << wanted.min(most).max(REPLICATES).ilog2();
    let mut all = vec![Vec::new(); samples.pilot.models()];
    for replicate in 0..REPLICATES {
        // No study samples these streams: those of other seeds, or of more models than there are.
        let (seed, stream) = match samples.pilot.stream {
            shifted if shifted.is_shifted() => {
                (samples.seed, shifted.of_group(ModelSet::from_bits(!(replicate as u32))))
            }
            _ => {
                let first = (!samples.seed).wrapping_mul(REPLICATES as u64);
                (first.wrapping_add(replicate as u64), Stream::PILOT.with(Sampling::Sobol))
            }
        };
        let ratios = samples.inputs.likelihood_ratios(seed, stream, 0..count);
        let streams = (0..points).map(|point| design.stream(stream, point));
        let draw = |stream| design.draw(samples.inputs, seed, stream, 0..count);
        let inputs = Vec::from_iter(streams.flat_map(draw));
        for (model, all) in all.iter_mut().enumerate() {
            let (mut runs, mut columns) =
                (Vec::new(), Columns { ratios: ratios.clone(), ..Columns::default() });
            samples.surrogates.predict(model, replicate, &inputs, &mut runs);
            columns.load(&runs, points, &samples.frames[model]);
            all.push(columns);
        }
    }
    all
}

impl<'a> Output<'a> {
    /// This output's slots in one column of a tally: the sums, and what true far-out values add.
    fn slots(
        &self,
        part: &Part,
        tally: &'a Tally,
        column: usize,
    ) -> impl Iterator<Item = &'a [f64]> {
        let (count, samples) = (slots(&self.samples.layout.features), self.samples);
        let start = column * samples.tally_size() + self.index * count;
        let is_trusted =
            part.series.models.get(column).is_some_and(|&m| samples.verdicts[m].is_trusted);
        let far_out = tally.far_out.get(start..start + count).filter(|_| is_trusted);
        [&tally.sums[start..start + count]].into_iter().chain(far_out)
    }

    /// The sums of a column of a part: a member's, or after those its surrogate's.
    fn column(&self, wanted: Wanted, part: &'a Part, column: usize) -> Vec<f64> {
        let (members, features) = (part.runs.len(), &self.samples.layout.features);
        let (member, model) = (column % members, part.series.models[column % members]);
        let kept =
            if column < members { Some(&part.runs[member]) } else { part.fits[member].as_ref() };
        let (mut sums, may_fail) = (Vec::new(), column < members && self.samples.may_fail(model));
        fill(wanted.feature, self.view(model, kept.expect("it has a fit")), may_fail, &mut sums);
        let mut in_cells = Vec::new();
        if wanted.place.is_none() && !part.series.tallies.is_empty() {
            let (frame, cells) = (&self.samples.frames[model][self.index], features.cells);
            let mut middles = Columns { samples: cells, points: 1, ..Columns::default() };
            middles.values.extend((0..cells).map(|cell| frame.edge(cell as f64 - 0.5, cells)));
            let view = crate::statistics::View {
                columns: &middles,
                output: 0,
                ..self.view(model, &part.runs[0])
            };
            fill(wanted.feature, view, false, &mut in_cells);
            in_cells.push(f64::from(wanted.feature.tail().is_some_and(|tail| !tail.is_step)));
        }
        let of_slots = |slots: &[f64]| match wanted.place {
            Some(place) => slots[place],
            None => long_dot(&slots[features.list.len()..], &in_cells),
        };
        let of_tally = |tally| self.slots(part, tally, column).map(of_slots).sum::<f64>();
        sums.extend(part.series.used_tallies().map(of_tally));
        sums
    }

    pub(super) fn sums(&self, wanted: Wanted) -> Sums {
        let of_part =
            |part: &'a Part| (0..part.runs.len()).map(|m| self.column(wanted, part, m)).collect();
        self.parts.iter().map(of_part).collect()
    }

    /// The sums less those of the surrogates, plus the surrogates' own means, which leaves their
    /// expectations as they are. With them comes the variance of the high-fidelity one's mean.
    pub(super) fn residual_sums(&self, wanted: Wanted, sums: &Sums, free: &'a Free) -> (Sums, f64) {
        let models = 0..self.samples.pilot.models();
        let expectations =
            Vec::from_iter(models.map(|model| self.expectations(wanted, model, free)));
        let mut sums = sums.clone();
        for (part, sums) in self.parts.iter().zip(&mut sums) {
            for (member, (sums, &model)) in sums.iter_mut().zip(&part.series.models).enumerate() {
                add_scaled(sums, -1.0, &self.column(wanted, part, part.runs.len() + member));
                for ((sum, &replicate), count) in
                    sums.iter_mut().zip(&part.replicates).zip(&part.counts)
                {
                    *sum += count * expectations[model].0[replicate];
                }
            }
        }
        (sums, expectations[0].1)
    }

    fn expectations(&self, wanted: Wanted, model: usize, free: &'a Free) -> Expectations {
        let (mut values, mut variance) = (Vec::new(), 0.0);
        let means = std::array::from_fn(|replicate| {
            let Some(expansion) = self.samples.surrogates.get(model, replicate) else { return 0.0 };
            let spectrum = Spectrum {
                mean: expansion.coefficients[self.index]
                    - self.samples.frames[model][self.index].centre,
                variance: &|test| expansion.variance(self.index, test),
            };
            if let Some(exact) =
                expansion.independent.then(|| wanted.feature.exact(&spectrum)).flatten()
            {
                return exact;
            }
            let columns = &free.get_or_init(|| free_points(self.samples))[model][replicate];
            fill(wanted.feature, self.view(model, columns), false, &mut values);
            let (whole, mut parts) = (mean(&values), [0.0; REPLICATES]);
            for (value, index) in values.iter().zip(0..) {
                parts[replicate_of(index).0] +=
                    (value - whole) / (values.len() * REPLICATES) as f64;
            }
            variance += long_dot(&parts, &parts) * REPLICATES as f64 / (REPLICATES - 1) as f64;
            whole
        });
        (means, variance)
    }

    /// The mass of each cell under a feature's weights, with the free points if it uses surrogates.
    pub(super) fn masses(&self, weighted: &Weighted, free: Option<&'a Free>) -> Vec<f64> {
        let features = &self.samples.layout.features;
        let mut masses = vec![0.0; features.cells];
        let add =
            |masses: &mut [f64], model: usize, columns: &Columns, factor: &dyn Fn(usize) -> f64| {
                let frame = &self.samples.frames[model][self.index];
                let values = columns.at(self.index, Design::A).iter().enumerate();
                for (sample, &x) in values.filter(|(_, x)| !x.is_nan()) {
                    masses[frame.cell(x, features.cells)] += factor(sample) * columns.ratio(sample);
                }
            };
        let mut free_masses = vec![[0.0; REPLICATES]; self.samples.pilot.models()];
        for contribution in &weighted.contributions {
            let part = &self.parts[contribution.part];
            let members = part.runs.len();
            for column in 0..members * (1 + usize::from(free.is_some())) {
                let (member, model) = (column % members, part.series.models[column % members]);
                let (sign, kept) = match column < members {
                    true => (1.0, &part.runs[member]),
                    false => (-1.0, part.fits[member].as_ref().expect("it has a fit")),
                };
                let factor =
                    |unit: usize| sign * contribution.factors[member][part.replicates[unit]];
                add(&mut masses, model, kept, &factor);
                for (tally, unit) in part.series.used_tallies().zip(part.series.kept..) {
                    for slots in self.slots(part, tally, column) {
                        add_scaled(&mut masses, factor(unit), &slots[features.list.len()..]);
                    }
                }
                for (unit, count) in part.counts.iter().enumerate().filter(|_| column >= members) {
                    free_masses[model][part.replicates[unit]] -= factor(unit) * count;
                }
            }
        }
        let free = free.and_then(OnceLock::get).into_iter().flatten();
        for (model, (replicates, totals)) in free.zip(free_masses).enumerate() {
            for (columns, total) in replicates.iter().zip(totals).filter(|(_, total)| *total != 0.0)
            {
                add(&mut masses, model, columns, &|_| total / columns.samples as f64);
            }
        }
        masses
    }
}
