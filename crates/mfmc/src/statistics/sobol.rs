//! Main and total Sobol indices, by pick-freeze on Saltelli's points.

use std::collections::HashSet;

use super::estimand::{Assessment, Estimand, Means};
use super::feature::{Feature, Features, Spectrum, View};
use super::results::{Estimate, OutputResults, SobolIndices, Statistic};
use super::uncertain::Uncertain;
use super::variance;
use crate::error::{Error, Result, require};
use crate::inputs::Inputs;
use crate::points::Design;

/// The standard error above which an index's interval covers 40% of all that it could be.
const NOISY: f64 = 0.1;

/// The points for the inputs and groups of inputs whose indices are asked for, each once.
pub(super) fn design(statistics: &[Statistic], inputs: &Inputs) -> Result<Design> {
    let (mut factors, dimension) = (Vec::new(), inputs.dimension());
    for statistic in statistics {
        if let Statistic::Sobol = statistic {
            factors.extend((0..dimension).map(|input| vec![input]));
        } else if let Statistic::SobolGroups(groups) = statistic {
            require!(!groups.is_empty(), "give at least one group of inputs for Sobol indices");
            factors.extend(groups.iter().cloned());
        }
    }
    for group in &mut factors {
        require!(
            !group.is_empty() && group.iter().all(|&input| input < dimension),
            "the group {group:?} must hold some of the {dimension} inputs, counted from 0"
        );
        group.sort_unstable();
        group.dedup();
    }
    if !factors.is_empty() && inputs.is_correlated() {
        return Err(Error::CorrelatedSobol);
    }
    let mut seen = HashSet::new();
    factors.retain(|factor| seen.insert(factor.clone()));
    Ok(Design { factors })
}

/// A feature whose mean is a factor's part of the variance.
struct Numerator {
    point: usize,
    inputs: Vec<usize>,
    is_total: bool,
}

impl Feature for Numerator {
    /// x_B (x_mixed − x_A) for the main part (Saltelli et al. 2010), and (x_mixed − x_A)² / 2 for
    /// the total one (Jansen 1999).
    fn fill(&self, view: View, values: &mut [f64]) {
        let [a, b] = view.independent();
        for (((value, a), b), mixed) in values.iter_mut().zip(a).zip(b).zip(view.at(self.point)) {
            *value = (mixed - a) * if self.is_total { 0.5 * (mixed - a) } else { *b };
        }
    }

    fn exact(&self, polynomial: &Spectrum) -> Option<f64> {
        let is_ours = |input: &usize| self.inputs.binary_search(input).is_ok();
        Some((polynomial.variance)(&|term| match self.is_total {
            true => term.iter().any(is_ours),
            false => term.iter().all(is_ours),
        }))
    }
}

/// Each numerator over the variance.
#[derive(Clone)]
pub(super) struct Indices {
    factors: Vec<Vec<usize>>,
    /// The places of each factor's main and total numerator, in turn.
    numerators: Vec<usize>,
}

impl Indices {
    pub(super) fn new(design: &Design, features: &mut Features) -> Self {
        let mut numerators = Vec::new();
        for (inputs, point) in design.factors.iter().zip(Design::MIXED..) {
            let add =
                |is_total| features.add(Numerator { point, inputs: inputs.clone(), is_total });
            numerators.extend([false, true].map(add));
        }
        Self { factors: design.factors.clone(), numerators }
    }
}

impl Estimand for Indices {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let variance = variance::of(means);
        if variance::is_none(means, variance.value) {
            return Vec::new();
        }
        let runs = Design::MIXED + self.factors.len();
        // A surrogate may lack the terms of an input that explains less than it leaves. Their share is
        // then of a higher order than the variance's relative error.
        let has_surrogate = variance.forecast.raw != variance.forecast.covariance;
        let lacking = f64::from(has_surrogate)
            * (means.estimate(&variance).std_error / variance.value.abs()).powf(1.5);
        let index = |&at: &usize| {
            let index = means.expect(at).over(&variance);
            Assessment::new(means, Uncertain { unseen: index.unseen.hypot(lacking), ..index }, runs)
        };
        self.numerators.iter().map(index).collect()
    }

    fn record(&self, estimates: &[Estimate], output: &mut OutputResults) {
        let is_vague = variance::is_vague(output.variance);
        let indices = |(inputs, &[main, total]): (&Vec<usize>, &[Estimate; 2])| {
            let noisy = is_vague || main.std_error.max(total.std_error) > NOISY;
            SobolIndices { inputs: inputs.clone(), main, total, noisy }
        };
        output.sobol = self.factors.iter().zip(estimates.as_chunks().0).map(indices).collect();
    }
}
