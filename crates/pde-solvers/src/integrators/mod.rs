//! Time integrators. Each lane keeps its own clock and step size, so samples never affect each other.

mod adams;
mod adaptive;
mod dense;
mod dormand_prince;
mod dormand_prince8;
mod moments;
mod pace;
mod rosenbrock;
mod splitting;
mod stabilised;
mod stabilised_tableau;
mod stages;

pub use adams::{Diagonal, ExponentialAdams};
pub use adaptive::Control;
pub use dormand_prince::DormandPrince;
pub use dormand_prince8::DormandPrince8;
pub use rosenbrock::Rosenbrock;
pub use splitting::{Composition, Splitting};
pub use stabilised::{Parabolic, Stabilised};

use crate::error::require_dimension;
use crate::{Error, Real, Result, System};

/// A method with its workspace. Make one for each thread, and reuse it: its own steps allocate
/// nothing, though a system may.
pub trait Integrator<S: System> {
    /// Advances `state` from the first of `times` to the last. At each of them, the first too, it
    /// calls `observe` with the time's index and the state.
    ///
    /// Steps end at each of `times`, so they see any change of the input that spans one of them.
    /// A sample that fails holds NaN from then on, and the [`Outcome`] says why.
    ///
    /// # Errors
    /// If the state does not fit the system, or the times do not increase.
    fn integrate(
        &mut self,
        system: &mut S,
        state: &mut [S::Value],
        times: &[f64],
        observe: impl FnMut(usize, &[S::Value]),
    ) -> Result<Outcome<S::Value>>;
}

/// Marks a sample that failed because no step's matrix could be factored.
const UNFACTORED: f64 = 2.0;

/// How far each sample got, and at what cost.
#[derive(Debug, Clone, Copy)]
#[must_use = "a sample may have failed"]
pub struct Outcome<V> {
    /// The time reached.
    time: V,
    /// The steps tried, rejected ones included.
    steps: V,
    /// 0 for a sample that has not failed, [`UNFACTORED`] or 1 for one that has.
    failed: V,
    max_steps: usize,
}

impl<V: Real> Outcome<V> {
    /// The steps that the sample in `lane` tried, rejected ones included.
    pub fn steps(&self, lane: usize) -> usize {
        self.steps.lane(lane) as usize
    }

    /// Whether the sample in `lane` reached the last time.
    ///
    /// # Errors
    /// If it diverged, ran out of steps, or met a matrix that could not be factored.
    pub fn check(&self, lane: usize) -> Result<()> {
        let time = self.time.lane(lane);
        if self.failed.lane(lane) == 0.0 {
            Ok(())
        } else if self.steps(lane) >= self.max_steps {
            Err(Error::StepLimit { steps: self.max_steps, time })
        } else if self.failed.lane(lane) == UNFACTORED {
            Err(Error::Factorisation { time })
        } else {
            Err(Error::Diverged { time })
        }
    }

    /// The lanes that did not reach the last time, each with the reason.
    pub fn failures(&self) -> Vec<(usize, Error)> {
        (0..V::WIDTH).filter_map(|lane| Some((lane, self.check(lane).err()?))).collect()
    }

    /// Checks the arguments of [`Integrator::integrate`], and sets the clocks to the first time.
    fn start(dimension: usize, state: &[V], times: &[f64], max_steps: usize) -> Result<Self> {
        require_dimension(dimension, state.len())?;
        if times.is_empty() || !times.iter().all(|t| t.is_finite()) || !times.is_sorted_by(f64::lt)
        {
            return Err(Error::Times);
        }
        let zero = V::splat(0.0);
        Ok(Self { time: V::splat(times[0]), steps: zero, failed: zero, max_steps })
    }

    /// The samples that have neither failed nor reached `stop`.
    #[inline(always)]
    fn running(&self, stop: f64) -> V::Mask {
        self.time.less(V::splat(stop)) & self.failed.less(V::splat(1.0))
    }

    /// The step to take towards `stop`, given the one wanted, and the time at which it ends.
    #[inline(always)]
    fn step_towards(&self, stop: V, wanted: V) -> (V, V) {
        let remaining = stop - self.time;
        let lands = remaining.less(wanted * pace::STRETCH);
        (V::select(lands, remaining, wanted), V::select(lands, stop, self.time + wanted))
    }

    /// Counts a step of the `running` samples, and fails the `stuck` ones among them and those that
    /// have used up their steps before `end`.
    #[inline(always)]
    fn count_step(&mut self, running: V::Mask, stuck: V::Mask, end: f64, state: &mut [V]) {
        self.steps = V::select(running, self.steps + 1.0, self.steps);
        let spent = !self.steps.less(V::splat(self.max_steps as f64));
        let failing = running & (stuck | (spent & self.time.less(V::splat(end))));
        if V::any(failing) {
            self.failed = V::select(failing, V::splat(1.0), self.failed);
            for value in state {
                *value = V::select(failing, V::splat(f64::NAN), *value);
            }
        }
    }
}

/// Copies the lanes of `source` that are in `mask` to `target`.
#[inline(always)]
fn copy_lanes<V: Real>(mask: V::Mask, source: &[V], target: &mut [V]) {
    if !V::any(!mask) {
        return target.copy_from_slice(&source[..target.len()]);
    }
    // Hiding the mask keeps the compiler from using masked stores, which AMD's processors do slowly.
    let mask = std::hint::black_box(mask);
    for (target, &source) in target.iter_mut().zip(source) {
        *target = V::select(mask, source, *target);
    }
}

/// `start` + Σⱼ `weights[j]` · `values[j]`.
#[inline(always)]
fn combine<V: Real, const N: usize>(start: V, weights: &[f64; N], values: &[V; N]) -> V {
    let mut sum = start;
    for j in 0..N {
        // The weights are constants, so the compiler drops those that are zero.
        if weights[j] != 0.0 {
            sum = values[j].mul_add(V::splat(weights[j]), sum);
        }
    }
    sum
}

/// The first `N` vectors of `length` values in `stages`, and the vector after them.
#[inline(always)]
fn split_stages<V, const N: usize>(stages: &mut [V], length: usize) -> ([&[V]; N], &mut [V]) {
    let (known, rest) = stages.split_at_mut(N * length);
    let mut vectors: [&[V]; N] = [&[]; N];
    for (j, vector) in vectors.iter_mut().enumerate() {
        *vector = &known[j * length..][..length];
    }
    (vectors, &mut rest[..length])
}

/// Entry `i` of each vector.
#[inline(always)]
fn entries<V: Real, const N: usize>(vectors: &[&[V]; N], i: usize) -> [V; N] {
    let mut values = [V::splat(0.0); N];
    for j in 0..N {
        values[j] = vectors[j][i];
    }
    values
}
