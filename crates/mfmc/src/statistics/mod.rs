//! The statistics, a file each: the features of a sample, and the function of their means.

mod covariance;
mod cvar;
mod estimand;
mod exceedance;
mod feature;
mod frame;
mod goals;
mod mean;
mod quantile;
mod results;
mod shape;
mod sobol;
mod uncertain;
mod variance;

pub(crate) use estimand::{Assessment, Estimand, Means};
pub(crate) use feature::{Columns, Feature, Features, MEAN, Spectrum, Success, Tail, View};
pub(crate) use frame::Frame;
pub use goals::OutputGoal;
pub(crate) use goals::{Goals, Target};
pub use results::{Estimate, Exceedance, Gain, OutputResults, Quantile, SobolIndices, Statistic};
pub(crate) use uncertain::Uncertain;

use crate::error::{Result, require};
use crate::inputs::Inputs;
use crate::points::Design;

/// The points of a sample that these statistics need.
pub(crate) fn design(statistics: &[Statistic], inputs: &Inputs) -> Result<Design> {
    for statistic in statistics {
        match *statistic {
            Statistic::Exceedance(threshold) | Statistic::Below(threshold) => {
                require!(threshold.is_finite(), "a threshold must be finite, not {threshold}");
            }
            Statistic::Quantile(p) | Statistic::Cvar(p) => {
                require!(p > 0.0 && p < 1.0, "a probability must be between 0 and 1, not {p}");
            }
            _ => {}
        }
    }
    sobol::design(statistics, inputs)
}

/// What a study estimates of each output, and the features that it sums for that.
pub(crate) struct Layout {
    pub(crate) features: Features,
    pub(crate) goals: Goals,
    /// One for each of their statistics.
    pub(crate) estimands: Vec<Box<dyn Estimand>>,
    /// The feature that is 1 where the high-fidelity model succeeds, if it may fail.
    pub(crate) success: Option<usize>,
}

impl Layout {
    pub(crate) fn new(
        goals: Goals,
        design: &Design,
        outputs: usize,
        may_fail: bool,
    ) -> Result<Self> {
        goals.check(outputs)?;
        let (mut features, mut estimands) = (Features::new(), Vec::new());
        let all = &mut features;
        let indices = sobol::Indices::new(design, all);
        for statistic in &goals.statistics {
            let estimand: Box<dyn Estimand> = match *statistic {
                Statistic::Mean => Box::new(mean::Mean),
                Statistic::Variance => Box::new(variance::Variance),
                Statistic::StdDev => Box::new(variance::StdDev),
                Statistic::Skewness => Box::new(shape::Shape::new(3, all)),
                Statistic::Kurtosis => Box::new(shape::Shape::new(4, all)),
                Statistic::Covariance => Box::new(covariance::Covariances::new(outputs, all)?),
                Statistic::Sobol | Statistic::SobolGroups(_) => Box::new(indices.clone()),
                Statistic::Exceedance(at) => Box::new(exceedance::Probability::new(at, 1.0, all)),
                Statistic::Below(at) => Box::new(exceedance::Probability::new(at, -1.0, all)),
                Statistic::Quantile(p) => Box::new(quantile::Inverse::new(p, outputs, all)),
                Statistic::Cvar(p) => Box::new(cvar::Cvar(quantile::Inverse::new(p, outputs, all))),
            };
            estimands.push(estimand);
        }
        let success = may_fail.then(|| features.add(Success));
        Ok(Self { features, goals, estimands, success })
    }

    /// All the statistics of one output. The study's cost buys `plain_runs` high-fidelity runs.
    pub(crate) fn results(
        &self,
        index: usize,
        means: &dyn Means,
        plain_runs: f64,
    ) -> OutputResults {
        let mut mean = mean::Mean.assess(means);
        let variance = means.estimate(&variance::of(means));
        if !variance::is_vague(variance) {
            mean[0].plain_variance = variance.estimate;
        }
        let no_variance = variance::is_none(means, variance.estimate);
        let gain = |parts: &[Assessment]| {
            let plain: f64 = parts.iter().map(|part| part.plain_variance).sum();
            let ours: f64 = parts.iter().map(|p| means.estimate(&p.error).std_error.powi(2)).sum();
            Some(plain / plain_runs / ours).filter(|gain| gain.is_finite() && !no_variance)
        };
        let moments = [mean[0].estimate, variance, variance::root(variance)];
        let mut output = OutputResults::new(moments, no_variance, gain(&mean));
        for &place in &self.goals.of(index).statistics {
            let (statistic, estimand) = (&self.goals.statistics[place], &self.estimands[place]);
            let parts = estimand.assess(means);
            estimand.record(&Vec::from_iter(parts.iter().map(|part| part.estimate)), &mut output);
            let gain = if *statistic == Statistic::Mean { output.gain } else { gain(&parts) };
            output.gains.push(Gain { statistic: statistic.clone(), gain });
        }
        output
    }
}
