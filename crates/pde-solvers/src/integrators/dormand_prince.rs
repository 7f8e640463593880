//! The explicit Runge–Kutta pair of Dormand and Prince.

use super::adaptive::{self, Control, Embedded};
use super::stages::{Row, Stages};
use super::{Integrator, Outcome, combine, copy_lanes, entries, split_stages};
use crate::{Real, Result, System};

const ROW_2: Row<1> = (0.2, [0.2]);
const ROW_3: Row<2> = (0.3, [3.0 / 40.0, 9.0 / 40.0]);
const ROW_4: Row<3> = (0.8, [44.0 / 45.0, -56.0 / 15.0, 32.0 / 9.0]);
const ROW_5: Row<4> =
    (8.0 / 9.0, [19372.0 / 6561.0, -25360.0 / 2187.0, 64448.0 / 6561.0, -212.0 / 729.0]);
const ROW_6: Row<5> =
    (1.0, [9017.0 / 3168.0, -355.0 / 33.0, 46732.0 / 5247.0, 49.0 / 176.0, -5103.0 / 18656.0]);
const ROW_7: Row<6> =
    (1.0, [35.0 / 384.0, 0.0, 500.0 / 1113.0, 125.0 / 192.0, -2187.0 / 6784.0, 11.0 / 84.0]);
/// The weights of the fifth-order solution less those of the fourth-order one.
const ERROR: [f64; 7] = [
    71.0 / 57600.0,
    0.0,
    -71.0 / 16695.0,
    71.0 / 1920.0,
    -17253.0 / 339200.0,
    22.0 / 525.0,
    -1.0 / 40.0,
];

/// Adaptive Dormand–Prince 5(4), for any system that is not stiff.
///
/// A step takes six evaluations, since its last stage is the first of the next (Dormand and Prince,
/// J. Comput. Appl. Math. 6, 1980).
#[derive(Debug, Clone)]
pub struct DormandPrince<V> {
    control: Control,
    stages: Stages<V>,
}

impl<V: Real> DormandPrince<V> {
    /// An integrator that keeps to `control`.
    pub fn new(control: Control) -> Self {
        Self { control, stages: Stages::new() }
    }
}

impl<V: Real, S: System<Value = V>> Embedded<S> for DormandPrince<V> {
    fn start(&mut self, system: &mut S, time: V, state: &[V]) {
        self.stages.resize(7, state.len());
        self.stages.evaluate(&(0.0, []), system, (time, V::splat(0.0)), state);
    }

    #[inline(always)]
    fn attempt(&mut self, system: &mut S, time: V, step: V, state: &[V]) -> (&[V], &[V]) {
        self.stages.evaluate(&ROW_2, system, (time, step), state);
        self.stages.evaluate(&ROW_3, system, (time, step), state);
        self.stages.evaluate(&ROW_4, system, (time, step), state);
        self.stages.evaluate(&ROW_5, system, (time, step), state);
        self.stages.evaluate(&ROW_6, system, (time, step), state);
        self.stages.evaluate(&ROW_7, system, (time, step), state);
        let (slopes, error) = split_stages::<V, 7>(&mut self.stages.slopes, state.len());
        for (i, error) in error.iter_mut().enumerate() {
            *error = combine(V::splat(0.0), &ERROR, &entries(&slopes, i)) * step;
        }
        (&self.stages.point, error)
    }

    #[inline(always)]
    fn accept(&mut self, accepted: V::Mask, _time: V) {
        let (first, later) = self.stages.slopes.split_at_mut(self.stages.point.len());
        copy_lanes(accepted, &later[5 * first.len()..], first);
    }

    fn restart(&mut self, system: &mut S, lanes: V::Mask, time: V, state: &[V]) {
        self.stages.evaluate(&(0.0, [0.0]), system, (time, V::splat(0.0)), state);
        let (first, later) = self.stages.slopes.split_at_mut(state.len());
        copy_lanes(lanes, later, first);
    }
}

impl<V: Real, S: System<Value = V>> Integrator<S> for DormandPrince<V> {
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
