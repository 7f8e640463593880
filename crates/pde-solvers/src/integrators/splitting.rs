//! Symmetric compositions of the exact linear and nonlinear flows.

use super::{Integrator, Outcome, copy_lanes};
use crate::lanes::Aligned;
use crate::{Real, Result, Split, simd};

/// A splitting method: the parts of a step that the nonlinear and the linear flow take in turn,
/// from the first nonlinear one to the middle of the step. The rest is their mirror image.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Composition(&'static [f64]);

impl Composition {
    /// Strang splitting: order 2, with one linear flow a step.
    pub const SECOND_ORDER: Self = Self(&[0.5, 1.0]);

    /// SRKN₆ᵇ of Blanes and Moan (J. Comput. Appl. Math. 142, 2002): order 4, with 6 linear flows.
    pub const FOURTH_ORDER: Self = Self(&[
        0.0829844064174052,
        0.245298957184271,
        0.396309801498368,
        0.604872665711080,
        -0.0390563049223486,
        0.5 - 0.245298957184271 - 0.604872665711080,
        1.0 - 2.0 * (0.0829844064174052 + 0.396309801498368 - 0.0390563049223486),
    ]);

    /// SRKN₁₁ᵇ of Blanes and Moan, with 11 linear flows. It has order 6 for Schrödinger equations
    /// on a grid that resolves the wave, and order 4 elsewhere.
    pub const SIXTH_ORDER: Self = Self(&[
        0.0414649985182624,
        0.123229775946271,
        0.198128671918067,
        0.290553797799558,
        -0.0400061921041533,
        -0.127049212625417,
        0.0752539843015807,
        -0.246331761062075,
        -0.0115113874206879,
        0.357208872795928,
        0.2366699247869311,
        0.20477705429147,
    ]);

    #[inline(always)]
    fn step<S: Split>(self, system: &mut S, step: S::Value, state: &mut [S::Value]) {
        let parts = self.0.iter().chain(self.0.iter().rev().skip(1));
        for (turn, &part) in parts.enumerate() {
            if turn % 2 == 0 {
                system.nonlinear_flow(step * part, state);
            } else {
                system.linear_flow(step * part, state);
            }
        }
    }
}

/// Integrates with a [`Composition`], at the step sizes that the system asks for.
///
/// It keeps whatever both flows keep, such as the mass of a wave, at any step size.
#[derive(Debug, Clone)]
pub struct Splitting<V> {
    composition: Composition,
    max_steps: usize,
    next: Aligned<V>,
}

impl<V: Real> Splitting<V> {
    /// An integrator that fails a sample after `max_steps` steps.
    pub fn new(composition: Composition, max_steps: usize) -> Self {
        Self { composition, max_steps, next: Aligned::default() }
    }
}

impl<V: Real, S: Split<Value = V>> Integrator<S> for Splitting<V> {
    fn integrate(
        &mut self,
        system: &mut S,
        state: &mut [V],
        times: &[f64],
        mut observe: impl FnMut(usize, &[V]),
    ) -> Result<Outcome<V>> {
        let mut outcome = Outcome::start(system.dimension(), state, times, self.max_steps)?;
        let end = times[times.len() - 1];
        // Lanes that wait for the others go on stepping here, and their results are not kept.
        self.next.resize(state.len(), 0);
        let next = &mut self.next[..];

        for (index, &stop) in times.iter().enumerate() {
            next.copy_from_slice(state);
            simd(
                #[inline(always)]
                || {
                    while V::any(outcome.running(stop)) {
                        let running = outcome.running(stop);
                        let (step, arrival) =
                            outcome.step_towards(V::splat(stop), system.step_size(state));
                        self.composition.step(system, step, next);

                        let sound = outcome.time.less(arrival) & all_finite(next);
                        copy_lanes(running, next, state);
                        outcome.time = V::select(running & sound, arrival, outcome.time);
                        outcome.count_step(running, !sound, end, state);
                    }
                },
            );
            observe(index, state);
        }
        Ok(outcome)
    }
}

#[inline(always)]
fn all_finite<V: Real>(state: &[V]) -> V::Mask {
    let mut finite = V::splat(0.0).finite();
    for value in state {
        finite = finite & value.finite();
    }
    finite
}
