//! The functions of a sample whose means make up the statistics.

use std::collections::HashSet;

use crate::error::{Error, Result, require};
use crate::inputs::Inputs;
use crate::points::Design;
use crate::statistic::Statistic;

/// A function of one model's centred outputs x = f − c at the points of a sample.
///
/// The centre c comes from the pilot. It changes no expectation, and keeps the sums well scaled.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Feature {
    /// x, averaged over A and B.
    Mean,
    /// x², averaged over A and B.
    Square,
    /// x_B (x_mixed − x_A), whose mean is a factor's main variance (Saltelli et al. 2010).
    Main(usize),
    /// (x_mixed − x_A)² / 2, whose mean is a factor's total variance (Jansen 1999).
    Total(usize),
    /// Whether x_A is above a threshold.
    Above(usize),
}

/// One model's centred values of one output in a batch, by point and then sample.
#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    pub(crate) values: &'a [f64],
    /// −1 if the model falls as the high-fidelity one rises, and otherwise 1.
    pub(crate) sign: f64,
    /// The values of `sign × x` that correspond to the thresholds.
    pub(crate) thresholds: &'a [f64],
}

impl Feature {
    /// Adds `weight` times the feature of each sample to `sums`.
    #[inline(always)]
    pub(crate) fn add(self, column: Column, weight: f64, sums: &mut [f64]) {
        let samples = sums.len();
        let at = |point: usize| &column.values[point * samples..][..samples];
        let a = at(Design::A);
        let b = if column.values.len() > samples { at(Design::B) } else { a };
        let half = 0.5 * weight;
        match self {
            Self::Mean => add_each(sums, [a, b, b], |a, b, _| half * (a + b)),
            Self::Square => add_each(sums, [a, b, b], |a, b, _| half * (a * a + b * b)),
            Self::Main(factor) => {
                add_each(sums, [a, b, at(Design::MIXED + factor)], |a, b, x| weight * b * (x - a));
            }
            Self::Total(factor) => {
                add_each(sums, [a, b, at(Design::MIXED + factor)], |a, _, x| {
                    half * (x - a) * (x - a)
                });
            }
            Self::Above(index) => {
                let (sign, threshold) = (column.sign, column.thresholds[index]);
                add_each(
                    sums,
                    [a, a, a],
                    |a, _, _| if sign * a > threshold { weight } else { 0.0 },
                );
            }
        }
    }
}

#[inline(always)]
fn add_each(sums: &mut [f64], [a, b, c]: [&[f64]; 3], term: impl Fn(f64, f64, f64) -> f64) {
    for (((sum, &a), &b), &c) in sums.iter_mut().zip(a).zip(b).zip(c) {
        *sum += term(a, b, c);
    }
}

/// The points and features that a list of statistics needs.
#[derive(Debug, Default)]
pub(crate) struct Layout {
    pub(crate) points: Design,
    /// [`Feature::Mean`], [`Feature::Square`], each factor's two, and then each threshold's.
    pub(crate) features: Vec<Feature>,
    pub(crate) thresholds: Vec<f64>,
    pub(crate) probabilities: Vec<f64>,
}

impl Layout {
    pub(crate) fn new(statistics: &[Statistic], inputs: &Inputs) -> Result<Self> {
        require!(!statistics.is_empty(), "ask for at least one statistic");
        let mut layout = Self::default();
        for statistic in statistics {
            layout.include(statistic, inputs.dimension())?;
        }
        let mut seen = HashSet::new();
        layout.points.factors.retain(|factor| seen.insert(factor.clone()));
        let factors = layout.points.factors.len();
        if factors > 0 && inputs.is_correlated() {
            return Err(Error::CorrelatedSobol);
        }
        layout.features = vec![Feature::Mean, Feature::Square];
        layout.features.extend((0..factors).flat_map(|j| [Feature::Main(j), Feature::Total(j)]));
        layout.features.extend((0..layout.thresholds.len()).map(Feature::Above));
        Ok(layout)
    }

    fn include(&mut self, statistic: &Statistic, dimension: usize) -> Result<()> {
        match statistic {
            Statistic::Mean | Statistic::Variance | Statistic::StdDev => {}
            Statistic::Sobol => (0..dimension).for_each(|input| self.add_factor(vec![input])),
            Statistic::SobolGroups(groups) => {
                require!(!groups.is_empty(), "give at least one group of inputs for Sobol indices");
                for group in groups {
                    require!(
                        !group.is_empty() && group.iter().all(|&input| input < dimension),
                        "the group {group:?} must hold some of the {dimension} inputs, counted from 0"
                    );
                    self.add_factor(group.clone());
                }
            }
            &Statistic::Exceedance(threshold) => {
                require!(threshold.is_finite(), "a threshold must be finite, not {threshold}");
                self.thresholds.push(threshold);
            }
            &Statistic::Quantile(p) => {
                require!(
                    p > 0.0 && p < 1.0,
                    "a quantile's probability must be between 0 and 1, not {p}"
                );
                self.probabilities.push(p);
            }
        }
        Ok(())
    }

    fn add_factor(&mut self, mut inputs: Vec<usize>) {
        inputs.sort_unstable();
        inputs.dedup();
        self.points.factors.push(inputs);
    }

    /// The place of a feature in `features`.
    pub(crate) fn index(&self, feature: Feature) -> usize {
        match feature {
            Feature::Mean => 0,
            Feature::Square => 1,
            Feature::Main(factor) => 2 + 2 * factor,
            Feature::Total(factor) => 3 + 2 * factor,
            Feature::Above(index) => 2 + 2 * self.points.factors.len() + index,
        }
    }

    /// Whether any statistic counts samples beyond a threshold.
    pub(crate) fn has_indicators(&self) -> bool {
        !self.thresholds.is_empty() || !self.probabilities.is_empty()
    }
}
