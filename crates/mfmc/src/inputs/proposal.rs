//! Mixtures of normals in the inputs' standard scores, from which importance sampling draws.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// A normal distribution of the scores, with the same spread in every direction.
#[derive(Clone, Debug)]
pub(crate) struct Component {
    pub(crate) weight: f64,
    pub(crate) centre: Vec<f64>,
    pub(crate) scale: f64,
}

/// A mixture whose weights add up to 1.
#[derive(Clone, Debug)]
pub(crate) struct Proposal(pub(crate) Vec<Component>);

impl Proposal {
    /// Moves standard scores to the component that a uniform number picks.
    pub(crate) fn place(&self, mut uniform: f64, scores: &mut [f64]) {
        let is_picked = |component: &&Component| {
            uniform -= component.weight;
            uniform < 0.0
        };
        let Component { centre, scale, .. } = self.0.iter().find(is_picked).unwrap_or(&self.0[0]);
        scores.iter_mut().zip(centre).for_each(|(score, centre)| *score = centre + scale * *score);
    }

    /// The standard normal density at some scores, over this mixture's.
    pub(crate) fn likelihood_ratio(&self, scores: &[f64]) -> f64 {
        let relative = |Component { weight, centre, scale }: &Component| {
            let term = |(x, centre): (&f64, &f64)| x * x - ((x - centre) / scale).powi(2);
            let exponent = 0.5 * scores.iter().zip(centre).map(term).sum::<f64>();
            weight * (exponent - scores.len() as f64 * scale.ln()).exp()
        };
        self.0.iter().map(relative).sum::<f64>().recip()
    }
}

/// The proposals that studies of some inputs have found, by seed and name. A stream's id has no room
/// for one, so it names one here. They are no part of the inputs' distribution.
#[derive(Clone, Debug, Default)]
pub(crate) struct Proposals(pub(crate) Arc<Mutex<BySeedAndName>>);

type BySeedAndName = HashMap<(u64, u64), Arc<Proposal>>;

impl PartialEq for Proposals {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
