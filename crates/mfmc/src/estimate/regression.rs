//! The models' covariance for one feature, from all the kept samples but one replicate.
//!
//! The models have run on different numbers of samples. So each is regressed on those with more, over
//! the samples that they share, and the regressions are chained (Anderson 1957).

use super::kinship::Kinship;
use super::parts::{Part, Sums};
use crate::covariance::Covariance;
use crate::linalg::{add_scaled, cholesky, dot, solve};
use crate::points::REPLICATES;

/// What is added to the diagonal of the regressors' correlations, so that duplicates can be inverted.
const RIDGE: f64 = 1e-13;

/// The order of the regressions, which is the same for every feature.
pub(super) struct Chain {
    models: usize,
    links: Vec<Link>,
}

struct Link {
    /// The regressors, and last the model itself.
    models: Vec<usize>,
    /// The parts that have them all, each with their places in it.
    parts: Vec<(usize, Vec<usize>)>,
}

/// The sums over each part's kept samples in each replicate: their number, how often a member's
/// value differs from the one before, each member's sum, and the lower triangle of the products.
pub(super) struct Moments(Vec<Vec<Vec<f64>>>);

impl Moments {
    pub(super) fn new(parts: &[Part], sums: &Sums, models: usize) -> Self {
        // Sums about one of the values are exact for a constant.
        let mut origins = vec![None; models];
        let of_part = |(part, sums): (&Part, &Vec<Vec<f64>>)| {
            let (k, kept) = (sums.len(), if part.series.is_fitted { part.series.kept } else { 0 });
            let origin =
                |(&model, sums): (&usize, &Vec<f64>)| *origins[model].get_or_insert(sums[0]);
            let origins = Vec::from_iter(part.series.models.iter().zip(sums).map(origin));
            let mut folds = vec![vec![0.0; 1 + 2 * k + k * (k + 1) / 2]; REPLICATES];
            let mut row = vec![0.0; k];
            for (sample, &replicate) in part.replicates[..kept].iter().enumerate() {
                let fold = &mut folds[replicate];
                fold[0] += 1.0;
                let mut place = 1 + 2 * k;
                for i in 0..k {
                    let value = sums[i][sample] - origins[i];
                    fold[1 + i] += f64::from(value != row[i]);
                    fold[1 + k + i] += value;
                    row[i] = value;
                    for other in &row[..=i] {
                        fold[place] += value * other;
                        place += 1;
                    }
                }
            }
            folds
        };
        Self(parts.iter().zip(sums).map(of_part).collect())
    }
}

impl Chain {
    pub(super) fn new(parts: &[Part], models: usize, kinship: &Kinship) -> Self {
        let fitted = || parts.iter().enumerate().filter(|(_, part)| part.series.is_fitted);
        let samples = |&model: &usize| -> usize {
            let having = fitted().filter(|(_, part)| part.series.member(model).is_some());
            having.map(|(_, part)| part.series.kept).sum()
        };
        let mut order = Vec::from_iter(0..models);
        order.sort_by_key(|model| std::cmp::Reverse(samples(model)));
        let link = |(place, &model): (usize, &usize)| {
            let each =
                fitted().map(|(at, part)| (at, part.series.samples(), &part.series.models[..]));
            let home = parts[kinship.best_series(model, &order[..place], each)?].series;
            let models = Vec::from_iter(
                order[..=place].iter().copied().filter(|&m| home.member(m).is_some()),
            );
            let places =
                |part: &Part| models.iter().map(|&m| part.series.member(m)).collect::<Option<_>>();
            let parts = fitted().filter_map(|(at, part)| Some((at, places(part)?))).collect();
            Some(Link { models, parts })
        };
        Self { models, links: order.iter().enumerate().filter_map(link).collect() }
    }

    /// A model whose variance is at most its floor counts as constant.
    pub(super) fn covariance(
        &self,
        parts: &[Part],
        moments: &Moments,
        without: Option<usize>,
        floors: &[f64],
    ) -> Covariance {
        let total = |folds: &Vec<Vec<f64>>| {
            let mut total = vec![0.0; folds[0].len()];
            let used = folds.iter().enumerate().filter(|&(fold, _)| Some(fold) != without);
            used.for_each(|(_, fold)| add_scaled(&mut total, 1.0, fold));
            total
        };
        let totals = Vec::from_iter(moments.0.iter().map(total));
        let k = self.models;
        let (mut joint, mut samples) = (vec![0.0; k * k], vec![0; k]);
        for link in &self.links {
            let (count, changes, shared) = link.covariance(parts, &totals);
            let (p, model) = (link.models.len() - 1, link.models[link.models.len() - 1]);
            samples[model] = count as usize;
            let own = shared[p * (p + 1) + p];
            if own <= floors[model] {
                continue;
            }
            let varies = |i: usize| joint[link.models[i] * (k + 1)] > 0.0;
            let mut slopes = slopes(&shared, p, varies);
            let explained = dot(&slopes, &shared[p * (p + 1)..]);
            let with = |slopes: &[f64], other: usize| -> f64 {
                slopes
                    .iter()
                    .zip(&link.models)
                    .map(|(slope, &m)| slope * joint[m * k + other])
                    .sum()
            };
            let carried: f64 =
                slopes.iter().zip(&link.models).map(|(s, &m)| s * with(&slopes, m)).sum();
            // Slopes that rest on a few distinct values say little about values far beyond them. So
            // each distinct value only doubles the variance that they may be carried over to.
            let most = explained * (1.0 + 0.5 * changes).exp2();
            let shrinkage =
                if carried > most && most > 0.0 { (most / carried).sqrt() } else { 1.0 };
            slopes.iter_mut().for_each(|slope| *slope *= shrinkage);
            let row = Vec::from_iter((0..k).map(|other| with(&slopes, other)));
            for (other, entry) in row.into_iter().enumerate() {
                (joint[model * k + other], joint[other * k + model]) = (entry, entry);
            }
            // If the shared samples have missed the regressors' tails, they have missed the residual's too,
            // as far as the two are correlated. What the shrinkage gives up is residual as well.
            let missed = (carried - explained).max(0.0) / own;
            let residual =
                (own - explained).max(0.0) * (1.0 + missed) + (1.0 - shrinkage).powi(2) * carried;
            joint[model * (k + 1)] = shrinkage * shrinkage * carried.max(0.0) + residual;
        }
        let std_devs = Vec::from_iter((0..k).map(|model| joint[model * (k + 1)].sqrt()));
        let correlation = |i: usize, j: usize| joint[i * k + j] / std_devs[i] / std_devs[j];
        Covariance::from_parts(std_devs.clone(), samples, correlation)
    }
}

impl Link {
    /// The number of shared samples, the fewest changes of a model that varies, and the covariance.
    fn covariance(&self, parts: &[Part], totals: &[Vec<f64>]) -> (f64, f64, Vec<f64>) {
        let order = self.models.len();
        let (mut count, mut changes) = (0.0, vec![0.0; order]);
        let (mut sums, mut products) = (vec![0.0; order], vec![0.0; order * order]);
        for (part, places) in &self.parts {
            let (total, k) = (&totals[*part], parts[*part].runs.len());
            count += total[0];
            for (i, &a) in places.iter().enumerate() {
                changes[i] += total[1 + a];
                sums[i] += total[1 + k + a];
                for (j, &b) in places.iter().enumerate() {
                    let (row, column) = (a.max(b), a.min(b));
                    products[i * order + j] += total[1 + 2 * k + row * (row + 1) / 2 + column];
                }
            }
        }
        for (place, product) in products.iter_mut().enumerate() {
            let mean = sums[place / order] * sums[place % order] / count.max(1.0);
            *product = (*product - mean) / (count - 1.0).max(1.0);
        }
        (count, changes.into_iter().filter(|&n| n > 0.0).fold(count, f64::min), products)
    }
}

/// The slopes of the last variable of a covariance matrix on those of the `p` others that may be used.
fn slopes(covariance: &[f64], p: usize, may_use: impl Fn(usize) -> bool) -> Vec<f64> {
    let entry = |i: usize, j: usize| covariance[i * (p + 1) + j];
    let scale =
        |i: usize| if may_use(i) && entry(i, i) > 0.0 { entry(i, i).sqrt().recip() } else { 0.0 };
    let scales = Vec::from_iter((0..p).map(scale));
    let correlation = |place: usize| match (place / p, place % p) {
        (i, j) if i == j => 1.0 + RIDGE,
        (i, j) => entry(i, j) * scales[i] * scales[j],
    };
    let mut factor = Vec::from_iter((0..p * p).map(correlation));
    let mut slopes = Vec::from_iter((0..p).map(|i| entry(p, i) * scales[i]));
    if p > 0 {
        cholesky(&mut factor, p);
        solve(&factor, &mut slopes);
    }
    slopes.iter_mut().zip(scales).for_each(|(slope, scale)| *slope *= scale);
    slopes
}
