//! One feature's mean as a weighted sum over the units, and the terms of its error.

use super::interval::Share;
use super::parts::{Part, Sums, largest};
use crate::covariance::Covariance;
use crate::ids::ModelSet;
use crate::linalg::long_sum;
use crate::plan::Weighting;
use crate::points::REPLICATES;

/// What one part adds to a mean.
pub(super) struct Contribution {
    pub(super) part: usize,
    pub(super) leader: usize,
    /// The factor on a sample of each member, in each replicate.
    pub(super) factors: Vec<[f64; REPLICATES]>,
    /// Those of its independent units, whose squares add up to its variance.
    pub(super) deviations: Vec<f64>,
    /// The share that it would have if its samples were independent.
    pub(super) as_independent: Share,
}

/// The estimate of the high-fidelity mean of a feature.
pub(super) struct Weighted {
    pub(super) value: f64,
    /// One for each part that counts.
    pub(super) contributions: Vec<Contribution>,
}

/// Weighs the sums of each replicate by the covariance for it, or all by the same if there is one.
pub(super) fn weigh(
    parts: &[Part],
    sums: &Sums,
    weighting: &Weighting,
    covariances: &[Covariance],
    known_means: &[Option<f64>],
) -> Weighted {
    let models = 0..known_means.len();
    let known: ModelSet = models.clone().filter(|&model| known_means[model].is_some()).collect();
    let weights = Vec::from_iter(covariances.iter().map(|of| weighting.weights(of, known)));
    // Each model is taken less its best mean. Its weights then need not add up exactly, which they
    // do not where the replicates differ in size: what they lack goes to that mean.
    let homes = Vec::from_iter(models.map(|model| largest(parts, model, |s| s.is_counted)));
    let centre = |(known, home): (&Option<f64>, &Option<(usize, usize)>)| {
        let sampled =
            home.map(|(part, member)| long_sum(&sums[part][member]) / parts[part].samples);
        known.or(sampled).unwrap_or(0.0)
    };
    let centres = Vec::from_iter(known_means.iter().zip(&homes).map(centre));

    let (mut value, mut contributions) = (centres[0], Vec::new());
    let mut lacking = Vec::from_iter((0..centres.len()).map(|model| f64::from(model == 0)));
    let counted = parts.iter().enumerate().filter(|(_, part)| part.series.is_counted);
    for (group, (place, part)) in counted.enumerate() {
        let mut factors = vec![[0.0; REPLICATES]; part.runs.len()];
        let mut terms = vec![0.0; part.counts.len()];
        for (rank, model) in weighting.groups[group].iter().enumerate() {
            let member = part.series.member(model).expect("a group is a part of its series");
            factors[member] =
                std::array::from_fn(|r| weights[r % weights.len()][group][rank] / part.samples);
            let units = part.replicates.iter().zip(&part.counts).zip(&sums[place][member]);
            for (term, ((&replicate, count), sum)) in terms.iter_mut().zip(units) {
                *term += factors[member][replicate] * (sum - count * centres[model]);
                lacking[model] -= factors[member][replicate] * count;
            }
        }
        value += long_sum(&terms);
        let (deviations, as_independent) = deviations(part, &terms);
        let leader = weighting.leader(group);
        contributions.push(Contribution {
            part: place,
            leader,
            factors,
            deviations,
            as_independent,
        });
    }
    for (home, lack) in homes.iter().zip(lacking) {
        let is_home = |it: &&mut Contribution| home.is_some_and(|home| home.0 == it.part);
        if let (Some(it), Some((part, member))) = (contributions.iter_mut().find(is_home), home) {
            it.factors[*member]
                .iter_mut()
                .for_each(|factor| *factor += lack / parts[*part].samples);
        }
    }
    Weighted { value, contributions }
}

/// The deviations of a part's independent units: its replicates if it is scrambled.
fn deviations(part: &Part, terms: &[f64]) -> (Vec<f64>, Share) {
    let of_units = centred(terms, &part.counts);
    if !part.series.is_scrambled() {
        let share = Share::of(&of_units);
        return (of_units, share);
    }
    let used = REPLICATES.min(part.series.kept);
    let (mut totals, mut counts) = (vec![0.0; used], vec![0.0; used]);
    for ((&replicate, term), count) in part.replicates.iter().zip(terms).zip(&part.counts) {
        totals[replicate] += term;
        counts[replicate] += count;
    }
    let kept = part.series.kept;
    let mut share = Share::of(&centred(&terms[..kept], &part.counts[..kept]));
    share.variance *= part.samples / kept as f64;
    (centred(&totals, &counts), share)
}

/// Each term less its share of their sum, scaled so that its square is unbiased for its variance.
fn centred(terms: &[f64], counts: &[f64]) -> Vec<f64> {
    let samples = long_sum(counts);
    let mean = long_sum(terms) / samples;
    let single = (samples / (samples - 1.0).max(1.0)).sqrt();
    let deviation = |(term, &count): (&f64, &f64)| {
        let scale = if count == 1.0 { single } else { (samples / (samples - count)).sqrt() };
        (term - count * mean) * scale
    };
    terms.iter().zip(counts).map(deviation).collect()
}
