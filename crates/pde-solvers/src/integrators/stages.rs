//! The stages of an explicit Runge–Kutta step.

use super::{combine, entries, split_stages};
use crate::{Real, System, simd};

/// A row of the Butcher tableau: the stage's place in the step, and its weights.
pub(super) type Row<const N: usize> = (f64, [f64; N]);

#[derive(Debug, Clone)]
pub(super) struct Stages<V> {
    /// The slope at each stage, then the error.
    pub(super) slopes: Vec<V>,
    /// The state at the latest stage.
    pub(super) point: Vec<V>,
}

impl<V: Real> Stages<V> {
    pub(super) fn new() -> Self {
        Self { slopes: Vec::new(), point: Vec::new() }
    }

    pub(super) fn resize(&mut self, stages: usize, dimension: usize) {
        self.point.resize(dimension, V::splat(0.0));
        self.slopes.resize((stages + 1) * dimension, V::splat(0.0));
    }

    /// Evaluates the slope that follows the first `N`.
    #[inline(always)]
    pub(super) fn evaluate<const N: usize>(
        &mut self,
        (place, weights): &Row<N>,
        system: &mut impl System<Value = V>,
        (time, step): (V, V),
        state: &[V],
    ) {
        let (known, slope) = split_stages::<V, N>(&mut self.slopes, state.len());
        let point = &mut self.point[..state.len()];
        simd(
            #[inline(always)]
            || {
                for i in 0..state.len() {
                    let direction = combine(V::splat(0.0), weights, &entries(&known, i));
                    point[i] = direction.mul_add(step, state[i]);
                    slope[i] = V::splat(0.0);
                }
                system.add_rate(time + step * *place, point, slope);
            },
        );
    }
}
