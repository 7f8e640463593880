//! The points at which a model runs for one sample: one, or those of Saltelli's design.

use std::ops::Range;

use super::random::hash;
use crate::ids::Stream;
use crate::inputs::Inputs;

/// The layout of a sample.
///
/// Without Sobol indices a sample is one point, A. With them it has an independent point B too,
/// and for each factor (an input, or a group of inputs) the point A with that factor taken from B.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Design {
    pub(crate) factors: Vec<Vec<usize>>,
}

impl Design {
    pub(crate) const A: usize = 0;
    pub(crate) const B: usize = 1;
    /// The point of the first factor, which those of the others follow.
    pub(crate) const MIXED: usize = 2;

    /// The number of runs that a sample takes.
    pub(crate) fn count(&self) -> usize {
        if self.factors.is_empty() { 1 } else { Self::MIXED + self.factors.len() }
    }

    /// The stream of one point of the samples of `stream`.
    pub(crate) fn stream(&self, stream: Stream, point: usize) -> Stream {
        stream.at_point(self.tag(point))
    }

    /// 28 bits that depend on what the point is, and not on which others there are.
    fn tag(&self, point: usize) -> u64 {
        match point.checked_sub(Self::MIXED).map(|factor| &self.factors[factor][..]) {
            None => point as u64,
            Some([input]) => (Self::MIXED + input) as u64,
            Some(inputs) => 1 << 27 | inputs.iter().fold(0, |sum, &i| hash(sum ^ i as u64)) >> 37,
        }
    }

    /// The inputs of the point that `stream` names.
    pub(crate) fn draw(
        &self,
        inputs: &Inputs,
        seed: u64,
        stream: Stream,
        indices: Range<u64>,
    ) -> Vec<f64> {
        let is_named = |&point: &usize| self.tag(point) == stream.tag();
        let Some(point) = (Self::MIXED..self.count()).find(is_named) else {
            return inputs.draw(seed, stream, indices);
        };
        let draw = |point| inputs.draw(seed, self.stream(stream, point), indices.clone());
        let mut mixed = draw(Self::A);
        self.exchange(point, inputs.dimension(), &mut mixed, &mut draw(Self::B));
        mixed
    }

    /// Swaps a mixed point's factor between the rows of A and B. A second call undoes the first.
    pub(crate) fn exchange(&self, point: usize, dimension: usize, a: &mut [f64], b: &mut [f64]) {
        for &input in &self.factors[point - Self::MIXED] {
            for (a, b) in a.chunks_exact_mut(dimension).zip(b.chunks_exact_mut(dimension)) {
                std::mem::swap(&mut a[input], &mut b[input]);
            }
        }
    }
}
