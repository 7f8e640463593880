//! An explicit method whose stability grows with the square of its stages.

use super::adaptive::{self, Control, Embedded};
use super::pace::STRETCH;
use super::stabilised_tableau::{
    FINISHING, MOST_STAGES, Stage, Tableau, stable_length, stages_for,
};
use super::{Integrator, Outcome, copy_lanes, entries, split_stages};
use crate::lanes::Aligned;
use crate::{Real, Result, System, simd};

/// A system whose stiffness lies near the negative real axis, as that of diffusion does, and as
/// [`Stabilised`] needs.
pub trait Parabolic: System {
    /// A bound on the modulus of the Jacobian's eigenvalues. One that is too low costs rejected
    /// steps, and not accuracy.
    fn spectral_radius(&self) -> Self::Value;

    /// Overwrites `out` with the right-hand side. Override it where one pass beats two.
    #[inline(always)]
    fn write_rate(&mut self, time: Self::Value, state: &[Self::Value], out: &mut [Self::Value]) {
        out.fill(Self::Value::splat(0.0));
        self.add_rate(time, state, out);
    }

    /// Replaces `older` with y + `momentum` (y − `older`) + `gain` f(`time`, y), where y is `state`.
    /// It may overwrite `scratch`. Override it where one pass beats three.
    #[inline(always)]
    fn recur(
        &mut self,
        [time, momentum, gain]: [Self::Value; 3],
        state: &[Self::Value],
        older: &mut [Self::Value],
        scratch: &mut [Self::Value],
    ) {
        self.write_rate(time, state, scratch);
        for ((older, &value), &rate) in older.iter_mut().zip(state).zip(&*scratch) {
            *older = gain.mul_add(rate, momentum.mul_add(value - *older, value));
        }
    }
}

/// An adaptive stabilised Runge–Kutta method of order 4, for diffusion on large grids.
///
/// A step of s stages is stable for h ρ up to about s² / 3, and solves no linear system. All but
/// four of the stages follow the three-term recurrence of orthogonal polynomials, and the last four
/// give the order. That is the design of ROCK4 (Abdulle, SIAM J. Sci. Comput. 23, 2002), here with
/// Jacobi polynomials, whose recurrence is known in closed form.
#[derive(Debug, Clone)]
pub struct Stabilised<V> {
    control: Control,
    /// By number of stages, those that have been needed.
    tableaux: Vec<Option<Tableau>>,
    /// Each lane's number of stages in this step.
    stages: Vec<usize>,
    /// The recurrence's last two points. After a step, the first holds its result.
    points: [Aligned<V>; 2],
    /// The finishing stages' slopes. After a step, the first is replaced by its error.
    slopes: Aligned<V>,
    /// The slope at the step's start and at its end.
    ends: [Aligned<V>; 2],
}

impl<V: Real> Stabilised<V> {
    /// An integrator that keeps to `control`.
    pub fn new(control: Control) -> Self {
        let (tableaux, stages) = (vec![None; MOST_STAGES + 1], vec![0; V::WIDTH]);
        let (points, slopes, ends) = Default::default();
        Self { control, tableaux, stages, points, slopes, ends }
    }

    /// A number from each lane's tableau.
    #[inline(always)]
    fn coefficient(&self, pick: impl Fn(&Tableau) -> f64) -> V {
        V::from_fn(|lane| self.tableaux[self.stages[lane]].as_ref().map_or(0.0, &pick))
    }

    /// Leaves the recurrence's last point in the second of `points`. A lane with fewer stages than
    /// its neighbours idles at the end, with coefficients of zero.
    #[inline(always)]
    fn recur(&mut self, system: &mut impl Parabolic<Value = V>, time: V, step: V, state: &[V]) {
        let gain = self.coefficient(|tableau| tableau.recurrence[0].gain) * step;
        self.points[0].copy_from_slice(state);
        for ((point, &value), &slope) in self.points[1].iter_mut().zip(state).zip(&*self.ends[0]) {
            *point = gain.mul_add(slope, value);
        }
        for j in 1..self.stages.iter().max().map_or(0, |most| most - FINISHING) {
            let of = |pick: fn(&Stage) -> f64| {
                self.coefficient(|tableau| tableau.recurrence.get(j).map_or(0.0, pick))
            };
            let stage = [time + step * of(|s| s.place), of(|s| s.momentum), step * of(|s| s.gain)];
            let [older, point] = &mut self.points;
            system.recur(stage, point, older, &mut self.ends[1]);
            std::mem::swap(older, point);
        }
    }

    /// Sets the first of `points` from the first `N` finishing slopes.
    #[inline(always)]
    fn combine<const N: usize>(&mut self, step: V) {
        let weights: [V; N] = std::array::from_fn(|j| {
            self.coefficient(|tableau| tableau.finish[N * (N - 1) / 2 + j]) * step
        });
        let [point, start] = &mut self.points;
        let length = point.len();
        let slopes: [&[V]; N] = std::array::from_fn(|j| &self.slopes[j * length..][..length]);
        for (i, (point, &start)) in point.iter_mut().zip(&**start).enumerate() {
            *point = start;
            for (weight, slope) in weights.iter().zip(entries(&slopes, i)) {
                *point = weight.mul_add(slope, *point);
            }
        }
    }

    /// Evaluates finishing slope `N`, and moves on to the next point, whose number is `NEXT`.
    #[inline(always)]
    fn finish<const N: usize, const NEXT: usize>(
        &mut self,
        system: &mut impl Parabolic<Value = V>,
        (time, step): (V, V),
    ) {
        let time = time + step * self.coefficient(|tableau| tableau.places[N]);
        let point = &self.points[usize::from(N == 0)];
        system.write_rate(time, point, split_stages::<V, N>(&mut self.slopes, point.len()).1);
        self.combine::<NEXT>(step);
    }
}

impl<V: Real, S: Parabolic<Value = V>> Embedded<S> for Stabilised<V> {
    fn start(&mut self, system: &mut S, time: V, state: &[V]) {
        for (slot, vector) in (1..).zip(self.points.iter_mut().chain(&mut self.ends)) {
            vector.resize(state.len(), slot);
        }
        self.slopes.resize(FINISHING * state.len(), 0);
        system.write_rate(time, state, &mut self.ends[0]);
    }

    #[inline(always)]
    fn stable_step(&self, system: &S) -> V {
        V::splat(stable_length(MOST_STAGES) / STRETCH) / system.spectral_radius()
    }

    #[inline(always)]
    fn attempt(&mut self, system: &mut S, time: V, step: V, state: &[V]) -> (&[V], &[V]) {
        let length = step * system.spectral_radius();
        for (lane, stages) in self.stages.iter_mut().enumerate() {
            *stages = stages_for(length.lane(lane));
            self.tableaux[*stages].get_or_insert_with(|| Tableau::new(*stages));
        }
        self.recur(system, time, step, state);
        self.finish::<0, 1>(system, (time, step));
        self.finish::<1, 2>(system, (time, step));
        self.finish::<2, 3>(system, (time, step));
        self.finish::<3, 4>(system, (time, step));
        system.write_rate(time + step, &self.points[0], &mut self.ends[1]);

        let weights: [V; FINISHING + 2] =
            std::array::from_fn(|j| self.coefficient(|tableau| tableau.error[j]) * step);
        let (error, later) = self.slopes.split_at_mut(state.len());
        let [second, third, fourth] = [0, 1, 2].map(|j| &later[j * state.len()..][..state.len()]);
        let [start, end] = self.ends.each_ref().map(|slope| &slope[..state.len()]);
        let later = [second, third, fourth, end, start];
        for (i, error) in error.iter_mut().enumerate() {
            *error = *error * weights[0];
            for (weight, slope) in weights[1..].iter().zip(entries(&later, i)) {
                *error = weight.mul_add(slope, *error);
            }
        }
        (&self.points[0], error)
    }

    #[inline(always)]
    fn accept(&mut self, accepted: V::Mask, _time: V) {
        let [first, last] = &mut self.ends;
        if V::any(!accepted) {
            copy_lanes(!accepted, first, last);
        }
        std::mem::swap(first, last);
    }

    fn restart(&mut self, system: &mut S, lanes: V::Mask, time: V, state: &[V]) {
        let [first, scratch] = &mut self.ends;
        simd(
            #[inline(always)]
            || system.write_rate(time, state, scratch),
        );
        copy_lanes(lanes, scratch, first);
    }

    #[inline(always)]
    fn error_root(error: V) -> V {
        error.sqrt().sqrt()
    }
}

impl<V: Real, S: Parabolic<Value = V>> Integrator<S> for Stabilised<V> {
    fn integrate(
        &mut self,
        system: &mut S,
        state: &mut [V],
        times: &[f64],
        observe: impl FnMut(usize, &[V]),
    ) -> Result<Outcome<V>> {
        let control = self.control;
        adaptive::integrate(self, &control, system, state, times, observe)
    }
}
