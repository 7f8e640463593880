//! The functions of a sample whose means make up the statistics.

use super::frame::Frame;
use crate::points::Design;

/// The place of x in every list of features.
pub(crate) const MEAN: usize = 0;
/// The place of x².
pub(super) const SQUARE: usize = 1;

/// One model's outputs on some samples, less their centres: by output, then point, then sample.
#[derive(Clone, Default)]
pub(crate) struct Columns {
    pub(crate) values: Vec<f64>,
    pub(crate) samples: usize,
    pub(crate) points: usize,
    /// The likelihood ratio of each sample, if they are shifted. Only the tails are estimated then.
    pub(crate) ratios: Vec<f64>,
}

impl Columns {
    /// Takes runs by point, then sample, then output.
    pub(crate) fn load(&mut self, runs: &[f64], points: usize, frames: &[Frame]) {
        (self.samples, self.points) = (runs.len() / (points * frames.len()), points);
        self.values.clear();
        if let [frame] = frames {
            return self.values.extend(runs.iter().map(|value| value - frame.centre));
        }
        for (output, frame) in frames.iter().enumerate() {
            let rows = runs.chunks_exact(frames.len());
            self.values.extend(rows.map(|row| row[output] - frame.centre));
        }
    }

    pub(crate) fn ratio(&self, sample: usize) -> f64 {
        self.ratios.get(sample).copied().unwrap_or(1.0)
    }

    pub(crate) fn at(&self, output: usize, point: usize) -> &[f64] {
        &self.values[(output * self.points + point) * self.samples..][..self.samples]
    }
}

/// One model's centred values x of one output.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) columns: &'a Columns,
    pub(crate) output: usize,
    pub(crate) frame: &'a Frame,
    pub(crate) high_fidelity: &'a Frame,
}

impl<'a> View<'a> {
    pub(crate) fn at(self, point: usize) -> &'a [f64] {
        self.columns.at(self.output, point)
    }

    /// The values at the independent points A and B, or twice at A if a sample has no other.
    pub(super) fn independent(self) -> [&'a [f64]; 2] {
        [Design::A, Design::B.min(self.columns.points - 1)].map(|point| self.at(point))
    }

    /// How far each sample lies above the value that has the rank of a high-fidelity threshold.
    pub(crate) fn excesses(self, threshold: f64) -> impl Iterator<Item = f64> + 'a {
        let (sign, own) = (self.frame.sign, self.frame.matching(self.high_fidelity, threshold));
        self.at(Design::A).iter().map(move |x| sign * x - own)
    }
}

/// The moments of a polynomial in independent inputs, which are known exactly.
pub(crate) struct Spectrum<'a> {
    /// The mean, less the output's centre.
    pub(crate) mean: f64,
    /// The summed variance of the terms that pass a test of their inputs.
    pub(crate) variance: &'a dyn Fn(TermTest) -> f64,
}

type TermTest<'a> = &'a dyn Fn(&[usize]) -> bool;

/// How a feature depends on a threshold.
#[derive(Clone, Copy)]
pub(crate) struct Tail {
    pub(crate) threshold: f64,
    /// Whether it is an indicator, and so has no unit.
    pub(crate) is_step: bool,
}

/// A function of one model's outputs at the points of a sample.
pub(crate) trait Feature: Sync {
    /// Writes its value for each sample.
    fn fill(&self, view: View, values: &mut [f64]);

    /// Its mean for a polynomial, if that has a closed form.
    fn exact(&self, _polynomial: &Spectrum) -> Option<f64> {
        None
    }

    /// The threshold beyond which it is not zero, if there is one.
    fn tail(&self) -> Option<Tail> {
        None
    }
}

/// The features that a study sums.
pub(crate) struct Features {
    pub(crate) list: Vec<Box<dyn Feature>>,
    /// The number of cells in which it counts each output, or 0.
    pub(crate) cells: usize,
}

impl Features {
    pub(super) fn new() -> Self {
        Self { list: vec![Box::new(Power(1)), Box::new(Power(2))], cells: 0 }
    }

    /// Adds a feature, and returns its place.
    pub(super) fn add(&mut self, feature: impl Feature + 'static) -> usize {
        self.list.push(Box::new(feature));
        self.list.len() - 1
    }

    /// Whether any statistic compares the models' outputs by rank.
    pub(crate) fn need_ranks(&self) -> bool {
        self.cells > 0 || self.list.iter().any(|feature| feature.tail().is_some())
    }
}

/// A power of x, averaged over A and B.
pub(super) struct Power(pub(super) i32);

impl Feature for Power {
    fn fill(&self, view: View, values: &mut [f64]) {
        let [a, b] = view.independent();
        let each = values.iter_mut().zip(a).zip(b);
        match self.0 {
            1 => each.for_each(|((value, a), b)| *value = 0.5 * (a + b)),
            2 => each.for_each(|((value, a), b)| *value = 0.5 * (a * a + b * b)),
            k => each.for_each(|((value, a), b)| *value = 0.5 * (a.powi(k) + b.powi(k))),
        }
    }

    fn exact(&self, polynomial: &Spectrum) -> Option<f64> {
        match self.0 {
            1 => Some(polynomial.mean),
            2 => Some(polynomial.mean.powi(2) + (polynomial.variance)(&|_| true)),
            _ => None,
        }
    }
}

/// Whether the model gave a number.
pub(crate) struct Success;

impl Feature for Success {
    fn fill(&self, view: View, values: &mut [f64]) {
        let each = values.iter_mut().zip(view.at(Design::A));
        each.for_each(|(value, x)| *value = f64::from(!x.is_nan()));
    }

    fn exact(&self, _: &Spectrum) -> Option<f64> {
        Some(1.0)
    }
}
