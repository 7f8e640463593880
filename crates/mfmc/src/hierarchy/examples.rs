//! The inputs on which surrogates are trained, which reach further into the tails than few draws do.

use crate::error::Result;
use crate::ids::Stream;
use crate::inputs::{Distribution, Inputs};

/// How far into the tails training reaches, in standard deviations of a normal score.
const REACH: f64 = 4.25;

/// Samples of the inputs, in which one normal score in d + 1 is instead uniform within the reach.
///
/// A surrogate that is fitted to n plain draws makes nearly all its error beyond them, at inputs
/// with a probability of about 1/n. Production would meet too few of those to know its own error.
pub(super) fn draw(inputs: &Inputs, seed: u64, samples: usize) -> Result<Vec<f64>> {
    const SCORE: Distribution = Distribution::Normal { mean: 0.0, std_dev: 1.0 };
    let dimension = inputs.dimension();
    let share = 1.0 / (dimension + 1) as f64;
    let score = |uniform: f64| {
        if uniform <= share {
            REACH * (2.0 * uniform / share - 1.0)
        } else {
            SCORE.quantile((1.0 - uniform) / (1.0 - share))
        }
    };
    let cube = Inputs::new(vec![Distribution::Uniform { lower: 0.0, upper: 1.0 }; dimension])?;
    let uniforms = cube.draw(seed, Stream::training(0), 0..samples as u64);
    let mut rows: Vec<f64> = uniforms.into_iter().map(score).collect();
    rows.chunks_exact_mut(dimension).for_each(|row| inputs.at_scores(row));
    Ok(rows)
}
