//! What the pilot fixes for one output: centres, thresholds, and the features' covariances.

use std::f64::consts::FRAC_2_PI;

use super::feature::{Column, Feature, Layout};
use super::scale::Scale;
use crate::covariance::{Covariance, mean};
use crate::pilot::Pilot;
use crate::statistic::Statistic;

/// How one model's values of one output are read.
pub(crate) struct Frame {
    pub(crate) centre: f64,
    sign: f64,
    thresholds: Vec<f64>,
    /// The scale of `sign × (value − centre)`, if any statistic needs one.
    pub(crate) scale: Option<Scale>,
}

impl Frame {
    /// Writes one output of `runs` to `values`, centred.
    #[inline(always)]
    pub(crate) fn column<'a>(
        &'a self,
        runs: &[f64],
        output: usize,
        outputs: usize,
        values: &'a mut Vec<f64>,
    ) -> Column<'a> {
        values.clear();
        if outputs == 1 {
            values.extend(runs.iter().map(|value| value - self.centre));
        } else {
            values.extend(runs.chunks_exact(outputs).map(|row| row[output] - self.centre));
        }
        Column { values, sign: self.sign, thresholds: &self.thresholds }
    }
}

/// The pilot's view of one output.
pub(crate) struct Survey {
    pub(crate) frames: Vec<Frame>,
    /// The models' covariance for each feature of the layout.
    pub(crate) features: Vec<Covariance>,
    /// Their covariance for an indicator, at any threshold.
    pub(crate) indicator: Covariance,
    /// The variance of the high-fidelity output.
    pub(crate) variance: f64,
}

impl Survey {
    pub(crate) fn new(pilot: &Pilot, layout: &Layout, output: usize) -> Self {
        let covariance = pilot.covariance(output);
        let frames = frames(pilot, layout, output, &covariance);
        let mut buffers = vec![Vec::new(); pilot.models()];
        let mut columns = Vec::with_capacity(pilot.models());
        for (model, buffer) in buffers.iter_mut().enumerate() {
            let runs = pilot.runs(model, &layout.points);
            columns.push(frames[model].column(runs, output, pilot.outputs(), buffer));
        }
        let indicator = indicator_covariance(&covariance);
        let of_feature = |&feature: &Feature| {
            if let Feature::Above(_) = feature {
                return indicator.clone();
            }
            let values = |(model, &column): (usize, &Column)| {
                let mut values = vec![0.0; pilot.samples()];
                // What a model varies by in its last bits is no signal.
                feature.add(column, f64::from(covariance.variance(model) > 0.0), &mut values);
                values
            };
            Covariance::from_columns(columns.iter().enumerate().map(values).collect())
        };
        let features = layout.features.iter().map(of_feature).collect();
        Self { frames, features, indicator, variance: covariance.variance(0) }
    }

    /// The one covariance to plan with, which gives each statistic the same say.
    pub(crate) fn pooled(&self, layout: &Layout, statistics: &[Statistic]) -> Covariance {
        let of = |feature: Feature| &self.features[layout.index(feature)];
        let factors = 0..layout.points.factors.len();
        let numerators = factors.flat_map(|j| [of(Feature::Main(j)), of(Feature::Total(j))]);
        let total: f64 = numerators.clone().map(|part| part.variance(0)).sum();
        let doubted = layout.has_indicators().then(|| with_doubt(&self.indicator));
        let mut parts = Vec::new();
        for statistic in statistics {
            match statistic {
                Statistic::Mean => parts.push((1.0, of(Feature::Mean))),
                Statistic::Variance | Statistic::StdDev => parts.push((1.0, of(Feature::Square))),
                Statistic::Sobol | Statistic::SobolGroups(_) => {
                    parts.extend(numerators.clone().map(|part| (part.variance(0) / total, part)));
                }
                Statistic::Exceedance(_) | Statistic::Quantile(_) => {
                    parts.extend(doubted.iter().map(|part| (1.0, part)));
                }
            }
        }
        Covariance::pooled(&parts)
    }
}

fn frames(pilot: &Pilot, layout: &Layout, output: usize, covariance: &Covariance) -> Vec<Frame> {
    let mut frames: Vec<Frame> = Vec::with_capacity(pilot.models());
    for model in 0..pilot.models() {
        let values = pilot.values(model, output);
        let (centre, sign) = (mean(&values), covariance.sign(model));
        let oriented = || values.iter().map(|value| sign * (value - centre)).collect();
        let scale = layout.has_indicators().then(|| Scale::new(oriented()));
        let thresholds = match (frames.first(), &scale) {
            (Some(Frame { thresholds, scale: Some(high_fidelity), .. }), Some(own)) => {
                thresholds.iter().map(|&t| own.value(high_fidelity.position(t))).collect()
            }
            _ => layout.thresholds.iter().map(|threshold| threshold - centre).collect(),
        };
        frames.push(Frame { centre, sign, thresholds, scale });
    }
    frames
}

/// The covariance of indicators of normal outputs at their medians, with correlations
/// (2/π) arcsin ρ (Sheppard 1899).
///
/// A small pilot seldom sees two models disagree about a threshold, so the indicators' own sample
/// correlation would be a false 1.
fn indicator_covariance(outputs: &Covariance) -> Covariance {
    let std_dev = |model: usize| if outputs.variance(model) > 0.0 { 0.5 } else { 0.0 };
    Covariance::from_parts(
        (0..outputs.models()).map(std_dev).collect(),
        outputs.samples(),
        |i, j| FRAC_2_PI * (outputs.correlation(i, j) * outputs.sign(i) * outputs.sign(j)).asin(),
    )
}

/// The indicators' covariance, if the models disagree once more than the pilot suggests.
///
/// Models may part ways in a tail that the pilot has not seen, and only high-fidelity samples can
/// rule that out. Planning with this doubt buys the samples that a narrow interval needs.
fn with_doubt(indicator: &Covariance) -> Covariance {
    let agreement = 1.0 - indicator.samples().map_or(0.0, |samples| 1.0 / samples as f64);
    let std_devs = (0..indicator.models()).map(|model| indicator.variance(model).sqrt()).collect();
    Covariance::from_parts(std_devs, indicator.samples(), |i, j| {
        agreement * indicator.correlation(i, j)
    })
}
