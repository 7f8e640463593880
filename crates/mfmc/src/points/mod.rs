//! Where samples lie: at random, on scrambled Sobol' points, or shifted towards a rare event.
//!
//! A sample depends only on the seed, its stream and its index. Batches are made a column at a time.

mod design;
mod random;
mod scrambled;
mod shifted;

use std::ops::Range;

pub(crate) use design::Design;
use rand::RngExt;
use rand_distr::StandardNormal;
use random::Sequence;

use crate::ids::{Sampling, Stream};
use crate::inputs::{Inputs, Marginal, normal_quantiles};

/// The number of independent scrambles in a scrambled stream, whose spread gives the error.
pub(crate) const REPLICATES: usize = 8;
/// The number of values filled at a time, which keeps the strided writes in the cache.
const TILE: usize = 4096;

/// The replicate of a scrambled stream's sample, and the end of the run of indices that share it.
///
/// The replicates are doubled in turn. Indices 0..8 are point 0 of each. The indices from 8·2ᵐ to
/// 8·2ᵐ⁺¹ are the points 2ᵐ..2ᵐ⁺¹ of replicate 0, then those of replicate 1, and so on. So every
/// replicate is a whole net at the end of any run.
pub(crate) fn replicate_of(index: u64) -> (usize, u64) {
    let level = (index / REPLICATES as u64).max(1).ilog2();
    let run = index >> level;
    (run as usize % REPLICATES, (run + 1).saturating_mul(1 << level))
}

/// The distance between the counts near this one at which every replicate is a whole net.
pub(crate) fn net_step(count: f64) -> f64 {
    (count / REPLICATES as f64).max(1.0).log2().floor().exp2()
}

/// The greatest such count up to this one.
pub(crate) fn whole_nets(count: f64) -> u64 {
    ((count / net_step(count)).floor() * net_step(count)) as u64
}

impl Inputs {
    /// The samples of a stream with these indices, one row each.
    ///
    /// A sample depends only on the seed, the stream and its index.
    pub fn draw(&self, seed: u64, stream: Stream, indices: Range<u64>) -> Vec<f64> {
        let samples = indices.end.saturating_sub(indices.start) as usize;
        let mut rows = vec![0.0; samples * self.dimension()];
        self.fill(seed, stream, indices.start, &mut rows);
        rows
    }

    /// Fills `rows` with the samples from index `first` on.
    pub(crate) fn fill(&self, seed: u64, stream: Stream, first: u64, rows: &mut [f64]) {
        if stream.is_shifted() {
            self.fill_shifted(seed, stream, first, rows);
            return rows.chunks_exact_mut(self.dimension()).for_each(|row| self.at_scores(row));
        }
        let is_random = stream.sampling() == Sampling::Random;
        self.by_column(seed, stream, first, rows, |column, values| {
            let marginal = &self.marginals[column.input];
            match &self.copula {
                Some(copula) if copula.tied[column.input] => column.scores(values),
                // Version 1 took every input through the copula, and stored runs have those values.
                Some(copula) if is_random => {
                    column.scores(values);
                    let value = |score: f64| marginal.random_at_score(score * copula.lone_factor);
                    values.iter_mut().for_each(|score| *score = value(*score));
                }
                _ => column.values(marginal, values),
            }
        });
        let Some(copula) = &self.copula else { return };
        let at_score = if is_random { Marginal::random_at_score } else { Marginal::at_score };
        for row in rows.chunks_exact_mut(self.dimension()) {
            copula.couple(row, |input, score| at_score(&self.marginals[input], score));
        }
    }

    /// Fills `rows` with independent standard normal scores, for [`at_scores`](Self::at_scores).
    ///
    /// In a scrambled stream they lead to the samples of [`fill`](Self::fill), but for rounding. In
    /// a random one they do so only for normal, log-normal and correlated inputs.
    pub(crate) fn fill_scores(&self, seed: u64, stream: Stream, first: u64, rows: &mut [f64]) {
        self.by_column(seed, stream, first, rows, Column::scores);
    }

    fn by_column(
        &self,
        seed: u64,
        stream: Stream,
        first: u64,
        rows: &mut [f64],
        fill: impl Fn(Column, &mut [f64]),
    ) {
        let dimension = self.dimension();
        // Saltelli's A and B are the two halves of one point, or they would not be independent.
        let offset = if stream.tag() == Design::B as u64 { dimension } else { 0 };
        let column = |input, first| Column {
            input,
            first,
            sequence: Sequence::new(seed, stream, input),
            axis: (stream.sampling() == Sampling::Sobol).then_some(offset + input),
        };
        let tile_rows = (TILE / dimension).max(64);
        let mut buffer = Vec::new();
        for (tile, first) in
            rows.chunks_mut(tile_rows * dimension).zip((first..).step_by(tile_rows))
        {
            if dimension == 1 {
                fill(column(0, first), tile);
                continue;
            }
            buffer.resize(tile.len() / dimension, 0.0);
            for input in 0..dimension {
                fill(column(input, first), &mut buffer);
                let slots = tile.chunks_exact_mut(dimension).zip(&buffer);
                slots.for_each(|(row, &value)| row[input] = value);
            }
        }
    }
}

/// One input of a stream's samples, from the index `first` on.
#[derive(Clone, Copy)]
struct Column {
    input: usize,
    first: u64,
    sequence: Sequence,
    /// Its dimension of the Sobol' sequence, if the stream is scrambled.
    axis: Option<usize>,
}

impl Column {
    fn values(self, marginal: &Marginal, values: &mut [f64]) {
        let Some(axis) = self.axis else {
            return random::fill(marginal, self.sequence.at(self.first), values);
        };
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                scrambled::fill(axis, self.sequence, self.first, values);
                marginal.quantiles(values);
            },
        );
    }

    fn scores(self, values: &mut [f64]) {
        let Some(axis) = self.axis else {
            return self.sequence.at(self.first).fill(values, |rng| rng.sample(StandardNormal));
        };
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                scrambled::fill(axis, self.sequence, self.first, values);
                normal_quantiles(values);
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inputs::Distribution::{Gamma, Gumbel, LogNormal, Uniform, Weibull};

    #[test]
    fn replicates_are_doubled_in_turn() {
        let indices = [0, 7, 8, 15, 16, 17, 31, 32, 8 << 46, (13 << 46) - 1];
        let replicates = [0, 7, 0, 7, 0, 0, 7, 0, 0, 4];
        let ends = [1, 8, 9, 16, 18, 18, 32, 36, 9 << 46, 13 << 46];
        assert!(indices.map(replicate_of).into_iter().eq(replicates.into_iter().zip(ends)));
    }

    #[test]
    fn scores_lead_to_the_samples() {
        let inputs = Inputs::new([
            Uniform { lower: 1.0, upper: 2.0 },
            Gamma { shape: 3.0, scale: 2.0 },
            LogNormal { log_mean: 0.0, log_std_dev: 1.0 },
        ]);
        let inputs = inputs.unwrap().correlated_pairs(&[(0, 2, 0.5)]).unwrap();
        for stream in [Sampling::Sobol, Sampling::Random].map(|kind| Stream::PILOT.with(kind)) {
            let mut rows = [0.0; 300];
            inputs.fill_scores(1, stream, 5, &mut rows);
            rows.chunks_exact_mut(3).for_each(|row| inputs.at_scores(row));
            let drawn = inputs.draw(1, stream, 5..105);
            assert!(rows.iter().zip(drawn).all(|(a, b)| (a / b - 1.0).abs() < 1e-9), "{stream:?}");
        }
    }

    #[test]
    fn scores_keep_their_digits_far_in_the_upper_tail() {
        // −ln Φ(−10), from mpmath.
        const DEPTH: f64 = 53.231_285_150_512_47;
        let inputs = Inputs::new([
            Gamma { shape: 1.0, scale: 1.0 },
            Weibull { shape: 1.0, scale: 1.0 },
            Gumbel { location: 0.0, scale: 1.0 },
        ]);
        let mut row = [10.0; 3];
        inputs.unwrap().at_scores(&mut row);
        assert!(row.iter().all(|value| (value / DEPTH - 1.0).abs() < 1e-13), "{row:?}");
    }
}
