//! The high-fidelity mean of any feature of one output, with or without the surrogates.

use std::cell::OnceCell;
use std::f64::consts::FRAC_2_PI;
use std::sync::Arc;

use super::interval::{Share, estimate};
use super::jumps::{Jump, UNSEEN};
use super::parts::{Part, Sums};
use super::regression::{Chain, Moments};
use super::samples::Samples;
use super::sums::{Free, Wanted};
use super::unseen::{FEW_EVENTS, Jumps, Output};
use super::weights::{Weighted, weigh};
use crate::covariance::{Covariance, is_rounding};
use crate::ids::{ModelSet, Sampling};
use crate::plan::{Forecast, Weighting};
use crate::points::REPLICATES;
use crate::statistics::{Estimate, Feature, Frame, MEAN, Means, Uncertain};

/// The part of a model's variance below which what its surrogate leaves is rounding, and no signal.
const NEGLIGIBLE: f64 = 1e-20;
/// The part of a variance that a covariance matrix cannot resolve.
const UNRESOLVED: f64 = 1e-11;
/// The rounding error of a mean over its standard deviation, surrogate and all.
const ROUNDING: f64 = 1e-13;
/// The part of the variance that the surrogates must leave at most. A smaller gain may be chance.
const WORTHWHILE: f64 = 0.8;

/// What all the outputs share.
pub(super) struct Shared<'a> {
    pub(super) samples: &'a Samples<'a>,
    pub(super) parts: Vec<Part<'a>>,
    pub(super) chain: Chain,
    /// For any feature, and for the output itself, whose mean some models may know.
    pub(super) weightings: [Weighting; 2],
    pub(super) free: Free,
}

/// The estimator of one output.
pub(super) struct OutputMeans<'a> {
    shared: &'a Shared<'a>,
    output: Output<'a>,
    /// The variance at or below which each model counts as constant: 0, or infinity if it is.
    floors: Vec<f64>,
    /// The covariance of the output itself.
    covariance: Covariance,
    jumps: Vec<Jumps>,
    cache: Vec<OnceCell<Uncertain>>,
}

/// One way to estimate a mean.
struct Attempt {
    weighted: Weighted,
    covariance: Covariance,
    jumps: Vec<Jumps>,
    with_surrogates: bool,
    /// The variance that the samples do not show.
    unseen: f64,
}

impl<'a> OutputMeans<'a> {
    pub(super) fn new(shared: &'a Shared<'a>, index: usize) -> Self {
        let Shared { samples, parts, chain, .. } = shared;
        let (output, features) = (Output { samples, parts, index }, &samples.layout.features.list);
        let (models, sums) = (0..samples.pilot.models(), output.sums(listed(samples, MEAN)));
        let moments = Moments::new(parts, &sums, models.end);
        let first = chain.covariance(parts, &moments, None, &vec![0.0; models.end]);
        // What a model varies by in its last bits is no signal.
        let is_constant =
            |m: usize| is_rounding(first.variance(m).sqrt(), samples.frames[m][index].centre);
        let floors = Vec::from_iter(
            models.clone().map(|m| if is_constant(m) { f64::INFINITY } else { 0.0 }),
        );
        let covariance = chain.covariance(parts, &moments, None, &floors);
        let jumps = models.map(|model| output.jumps(model, &covariance)).collect();
        Self {
            shared,
            output,
            floors,
            covariance,
            jumps,
            cache: vec![OnceCell::new(); features.len()],
        }
    }

    /// The better of the estimates without and with the surrogates, the models' own covariance, and
    /// their sums.
    fn best(&self, wanted: Wanted) -> (Attempt, Covariance, Sums) {
        let sums = self.output.sums(wanted);
        let plain = self.attempt(wanted, &sums, None);
        let raw = plain.covariance.clone();
        if !self.shared.samples.rules.uses_surrogates {
            return (plain, raw, sums);
        }
        let (residuals, error) = self.output.residual_sums(wanted, &sums, &self.shared.free);
        let mut helped = self.attempt(wanted, &residuals, Some(&raw));
        // The error of the surrogate's own mean differs by replicate, so scrambled samples show it,
        // unless its free points all agree about a step.
        let is_step = wanted.feature.tail().is_some_and(|tail| tail.is_step);
        let free = self
            .shared
            .free
            .get()
            .map(|all| &all[0][0])
            .filter(|it| is_step && it.ratios.is_empty());
        helped.unseen += match self.shared.samples.rules.sampling {
            Sampling::Random => error,
            Sampling::Sobol => {
                free.map_or(0.0, |it| UNSEEN / ((REPLICATES * it.samples) as f64).powi(2))
            }
        };
        // The variance over eight scrambles is noisy, and that of single samples misses what the
        // scrambles save. So both have a say.
        let score = |attempt: &Attempt| {
            let each = || attempt.weighted.contributions.iter();
            let actual: f64 = each().flat_map(|it| &it.deviations).map(|d| d * d).sum();
            let independent: f64 = each().map(|it| it.as_independent.variance).sum();
            (actual + attempt.unseen).sqrt() * independent.sqrt()
        };
        (if score(&helped) < WORTHWHILE * score(&plain) { helped } else { plain }, raw, sums)
    }

    /// Weighs some sums, which are what the surrogates leave of a `raw` covariance if that is given.
    fn attempt(&self, wanted: Wanted, sums: &Sums, raw: Option<&Covariance>) -> Attempt {
        let Shared { samples, parts, chain, weightings, .. } = self.shared;
        let (models, is_mean) = (0..samples.pilot.models(), wanted.place == Some(MEAN));
        let weighting = &weightings[usize::from(is_mean)];
        let negligible =
            |m: usize| raw.filter(|_| m > 0).map_or(0.0, |raw| NEGLIGIBLE * raw.variance(m));
        let floors = Vec::from_iter(models.clone().map(|m| self.floors[m].max(negligible(m))));
        let moments = Moments::new(parts, sums, models.end);
        let fit = |without| chain.covariance(parts, &moments, without, &floors);
        let mut covariance = fit(None);
        let mut is_cross_fitted =
            samples.rules.revises && weighting.groups.iter().any(|g| g.len() > 1);

        let std_dev = |model: usize| self.covariance.variance(model).sqrt();
        let jumps = if let Some(tail) = wanted.feature.tail() {
            let (events, count, window) = self.output.window(tail.threshold);
            let size = |m: usize| {
                if tail.is_step { f64::from(m == 0 || std_dev(m) > 0.0) } else { std_dev(m) }
            };
            if events < FEW_EVENTS || !samples.rules.revises {
                let share = (events as f64 + 1.0) / (count as f64 + 2.0);
                let std_devs = models.clone().map(|m| {
                    f64::from(std_dev(m) > 0.0) * size(m) * (share * (1.0 - share)).sqrt()
                });
                (covariance, is_cross_fitted) = (self.of_indicators(std_devs.collect()), false);
            }
            let (window, ratio) =
                ((events >= FEW_EVENTS).then_some(window), self.output.ratio_near(tail.threshold));
            let of_model = |m: usize| {
                self.output
                    .in_tail(
                        (m, size(m)),
                        (tail, window),
                        (&self.jumps[m], std_dev(m)),
                        raw.is_some(),
                    )
                    .scaled(ratio, false)
            };
            Vec::from_iter(models.clone().map(of_model))
        } else {
            let own = raw.unwrap_or(&covariance);
            let scale = |m: usize| if is_mean { 1.0 } else { self.sensitivity(own, m) };
            models
                .clone()
                .map(|model| self.jumps[model].scaled(scale(model), raw.is_some()))
                .collect()
        };

        let folds = match is_cross_fitted {
            true => (0..REPLICATES).map(|fold| fit(Some(fold))).collect(),
            false => vec![covariance.clone()],
        };
        let known = |model: usize| {
            let means = samples.pilot.known_means[model].as_ref().filter(|_| is_mean)?;
            Some(means[self.output.index] - samples.frames[model][self.output.index].centre)
        };
        let mut weighted =
            weigh(parts, sums, weighting, &folds, &Vec::from_iter(models.map(known)));
        let mut unseen = self.output.unseen(&weighted, &jumps);
        for it in &mut weighted.contributions {
            let (part, regressors) = (&parts[it.part], it.factors.len() as f64 - 1.0);
            let mut widening = 1.0;
            if part.series.is_fitted && !samples.rules.revises {
                // A pilot that is reused looks better under its own weights than new samples would.
                widening = (part.samples - 1.0) / (part.samples - 1.0 - regressors).max(1.0);
            } else if raw.is_some() {
                // Each replicate's surrogate is fitted to the others, so their errors are correlated.
                // That can double the variance of the kept samples.
                widening = (1.0 + part.series.kept as f64 / part.samples).sqrt();
            }
            it.deviations.iter_mut().for_each(|deviation| *deviation *= widening);
            it.as_independent.variance *= widening * widening;
            // The covariance knows the cheap models' tails, which a small group may have missed.
            if part.samples == 1.0 || (samples.rules.revises && it.factors.len() > 1) {
                let mean =
                    |factors: &[f64; REPLICATES]| factors.iter().sum::<f64>() / REPLICATES as f64;
                let factors = Vec::from_iter(it.factors.iter().map(mean));
                let expected =
                    part.samples * covariance.variance_of_sum(&part.series.models, &factors);
                let rounding = UNRESOLVED * covariance.variance(it.leader) / part.samples;
                let is_own =
                    wanted.feature.tail().is_none() || is_cross_fitted || part.samples == 1.0;
                unseen +=
                    f64::from(is_own) * (expected - it.as_independent.variance - rounding).max(0.0);
            }
        }
        Attempt { weighted, covariance, jumps, with_surrogates: raw.is_some(), unseen }
    }

    /// About how much a feature with this covariance changes with a model's output.
    fn sensitivity(&self, feature: &Covariance, model: usize) -> f64 {
        let ratio = (feature.variance(model) / self.covariance.variance(model)).sqrt();
        if ratio.is_finite() { ratio } else { 0.0 }
    }

    /// The covariance of indicators of normal outputs at their medians, with correlations
    /// (2/π) arcsin ρ (Sheppard 1899). It serves where the samples have too few events for their own.
    fn of_indicators(&self, std_devs: Vec<f64>) -> Covariance {
        let sign = |model: usize| self.shared.samples.frames[model][self.output.index].sign;
        let correlation = |i, j| self.covariance.correlation(i, j) * sign(i) * sign(j);
        self.covariance.derived(std_devs, |i, j| FRAC_2_PI * correlation(i, j).asin())
    }

    /// The mean of a feature over all samples, in which a failed run counts as 0.
    pub(super) fn unconditional(&self, wanted: Wanted) -> Uncertain {
        let (Attempt { weighted, covariance, jumps, with_surrogates, unseen }, raw, sums) =
            self.best(wanted);
        let negligible = (&raw, NEGLIGIBLE * raw.variance(0));
        let (trends, is_exact) = self.output.trends(&weighted, &jumps, negligible, with_surrogates);
        let is_mean = wanted.place == Some(MEAN);
        let known_means =
            if is_mean { self.shared.samples.pilot.known() } else { ModelSet::default() };
        let size = f64::EPSILON * self.frame().centre.abs()
            + ROUNDING * self.covariance.variance(0).sqrt();
        let with_it =
            self.shared.parts.iter().zip(&sums).filter(|(part, _)| part.series.models[0] == 0);
        Uncertain {
            value: weighted.value,
            deviations: weighted.contributions.into_iter().flat_map(|it| it.deviations).collect(),
            unseen: unseen.sqrt(),
            rounding: size * self.sensitivity(&raw, 0),
            plain: with_it.flat_map(|(part, sums)| &sums[0][..part.series.kept]).copied().collect(),
            forecast: Arc::new(Forecast { raw, covariance, known_means, trends, is_exact }),
        }
    }

    /// The probability that the high-fidelity model succeeds, if it may fail.
    fn success(&self) -> Option<Uncertain> {
        let (samples, place) = (self.shared.samples, self.shared.samples.layout.success?);
        Some(self.cache[place].get_or_init(|| self.unconditional(listed(samples, place))).clone())
    }

    fn given_success(&self, wanted: Wanted) -> Uncertain {
        let mean = self.unconditional(wanted);
        match self.success() {
            Some(success) => mean.over(&success),
            None => mean,
        }
    }

    /// The probability that the high-fidelity model fails, if it may.
    pub(super) fn failure(&self) -> Option<Estimate> {
        let success = self.success()?;
        let (failure, runs) = (1.0 - success.value, self.shared.samples.runs(0) as f64);
        let unseen =
            super::jumps::unseen(&[Jump { size: 1.0, probability: 1.0 }], runs).sqrt() / runs;
        Some(self.estimate(&Uncertain { unseen, ..success.map(failure, -1.0) }).clipped(0.0, 1.0))
    }
}

fn listed<'a>(samples: &'a Samples, place: usize) -> Wanted<'a> {
    Wanted { feature: &*samples.layout.features.list[place], place: Some(place) }
}

impl Means for OutputMeans<'_> {
    fn frame(&self) -> &Frame {
        &self.shared.samples.frames[0][self.output.index]
    }

    fn expect(&self, feature: usize) -> Uncertain {
        self.cache[feature]
            .get_or_init(|| self.given_success(listed(self.shared.samples, feature)))
            .clone()
    }

    fn expect_of(&self, output: usize, feature: usize) -> Uncertain {
        OutputMeans::new(self.shared, output).expect(feature)
    }

    fn expect_in_tail(&self, feature: &dyn Feature) -> Uncertain {
        self.given_success(Wanted { feature, place: None })
    }

    fn masses(&self, feature: &dyn Feature) -> Vec<f64> {
        let (attempt, ..) = self.best(Wanted { feature, place: None });
        let free = attempt.with_surrogates.then_some(&self.shared.free);
        let total = self.success().map_or(1.0, |success| success.value);
        self.output.masses(&attempt.weighted, free).into_iter().map(|mass| mass / total).collect()
    }

    fn independent_points(&self) -> usize {
        self.shared.samples.design.count().min(2)
    }

    fn sampling_variance(&self, value: &Uncertain) -> f64 {
        value.deviations.iter().map(|deviation| deviation * deviation).sum()
    }

    fn estimate(&self, value: &Uncertain) -> Estimate {
        let mut rest = &value.deviations[..];
        let share = |part: &Part| {
            let units = if part.series.is_scrambled() {
                REPLICATES.min(part.series.kept)
            } else {
                part.counts.len()
            };
            Share::of(rest.split_off(..units).expect("each part has its deviations"))
        };
        let shares = Vec::from_iter(
            self.shared.parts.iter().filter(|part| part.series.is_counted).map(share),
        );
        let further = value.unseen.powi(2) + value.rounding.powi(2);
        estimate(value.value, &shares, further, self.shared.samples.rules.confidence)
    }
}
