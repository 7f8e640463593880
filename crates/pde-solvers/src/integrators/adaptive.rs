//! Step-size control, shared by the methods that estimate their own error.

use super::pace::Pace;
use super::{Outcome, copy_lanes};
use crate::error::require;
use crate::{Real, Result, System, simd};

/// The accuracy that an adaptive integrator aims for, and the work that it may spend.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Control {
    /// The error allowed in a step, as a part of the state.
    pub relative: f64,
    /// The error allowed in a step where the state is near zero.
    pub absolute: f64,
    /// The most steps that a sample may try.
    pub max_steps: usize,
}

impl Control {
    /// No error control: one step from each of the given times to the next.
    pub const FIXED: Self = Self { relative: 0.0, absolute: f64::INFINITY, max_steps: usize::MAX };

    /// The same relative and absolute tolerance, and up to a million steps.
    pub const fn tolerance(tolerance: f64) -> Self {
        Self { relative: tolerance, absolute: tolerance, max_steps: 1_000_000 }
    }

    pub(super) fn is_fixed(&self) -> bool {
        self.absolute.is_infinite()
    }

    pub(super) fn validate(&self) -> Result<()> {
        require(self.relative >= 0.0, "the relative tolerance", self.relative, "zero or more")?;
        require(self.absolute > 0.0, "the absolute tolerance", self.absolute, "positive")
    }
}

/// A method with an embedded one of lower order.
pub(super) trait Embedded<S: System> {
    /// Sizes the workspace, before the first step.
    fn start(&mut self, system: &mut S, time: S::Value, state: &[S::Value]);

    /// Tries a step, and returns the new state with its estimated error.
    fn attempt(
        &mut self,
        system: &mut S,
        time: S::Value,
        step: S::Value,
        state: &[S::Value],
    ) -> (&[S::Value], &[S::Value]);

    /// Learns which lanes kept the latest step, and so have reached `time`.
    fn accept(&mut self, _accepted: <S::Value as Real>::Mask, _time: S::Value) {}

    /// Forgets what the `lanes` carry over from earlier steps, since they have passed a jump.
    fn restart(
        &mut self,
        _system: &mut S,
        _lanes: <S::Value as Real>::Mask,
        _time: S::Value,
        _state: &[S::Value],
    ) {
    }

    /// The longest step that the method can make stable, where it knows one.
    #[inline(always)]
    fn stable_step(&self, _system: &S) -> S::Value {
        S::Value::splat(f64::INFINITY)
    }

    /// The root of a scaled error that is proportional to the step: by default the fifth.
    #[inline(always)]
    fn error_root(error: S::Value) -> S::Value {
        fifth_root(error)
    }
}

/// Integrates with the classical controller (Hairer, Nørsett and Wanner, *Solving Ordinary
/// Differential Equations I*, section II.4).
pub(super) fn integrate<V: Real, S: System<Value = V>, M: Embedded<S>>(
    method: &mut M,
    control: &Control,
    system: &mut S,
    state: &mut [V],
    times: &[f64],
    mut observe: impl FnMut(usize, &[V]),
) -> Result<Outcome<V>> {
    control.validate()?;
    let mut outcome = Outcome::start(system.dimension(), state, times, control.max_steps)?;
    let span = times[times.len() - 1] - times[0];
    let first = if control.is_fixed() { V::splat(span) } else { system.first_step(span, control) };
    let mut pace = Pace::new(system, control, times, first)?;
    method.start(system, outcome.time, state);

    for (index, &stop) in times.iter().enumerate() {
        simd(
            #[inline(always)]
            || {
                while V::any(outcome.running(stop)) {
                    pace.wanted = pace.wanted.at_most(method.stable_step(system));
                    let trial = pace.propose(system, &outcome, stop, false);
                    let (next, error) = method.attempt(system, outcome.time, trial.length, state);
                    let error = system.error_norm(trial.arrival, next, error, control);

                    let verdict = pace.judge(&trial, error);
                    copy_lanes(verdict.accepted, next, state);
                    method.accept(verdict.accepted, trial.departure);
                    if V::any(verdict.jumped) {
                        method.restart(system, verdict.jumped, trial.departure, state);
                    }

                    // A step that was cut short to land on a stop says little about the next one.
                    let next = trial.length * step_factor(M::error_root(error));
                    let cut_short = verdict.accepted & trial.length.less(pace.wanted);
                    let next = V::select(cut_short, next.at_least(pace.wanted), next);
                    pace.advance((&trial, &verdict), next, &mut outcome, state);
                }
            },
        );
        observe(index, state);
    }
    Ok(outcome)
}

/// Square roots vectorise and powers do not, so 3/16 stands in for 1/5.
#[inline(always)]
fn fifth_root<V: Real>(error: V) -> V {
    let eighth = error.sqrt().sqrt().sqrt();
    eighth * eighth.sqrt()
}

/// |`value`| to the power `SIXTEENTHS` / 16, within a tenth, from the bits as a logarithm.
/// It spares a cheap system the long wait for square roots. A NaN gives a huge result.
#[inline(always)]
pub(super) fn rough_root<V: Real, const SIXTEENTHS: u64>(value: V) -> V {
    let bias = (1_f64.to_bits() >> 4) * (16 - SIXTEENTHS);
    value.abs().map(
        #[inline(always)]
        |value| f64::from_bits((value.to_bits() >> 4) * SIXTEENTHS + bias),
    )
}

/// How much to lengthen a step, given the root of its scaled error: 0.9 / root, within bounds.
#[inline(always)]
pub(super) fn step_factor<V: Real>(root: V) -> V {
    let (least, most) = (V::splat(0.2), V::splat(6.0));
    let factor = V::splat(0.9) / root;
    V::select(least.less(factor), factor.at_most(most), least)
}
