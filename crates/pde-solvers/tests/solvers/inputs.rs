//! Pulses and jumps of the input, on every adaptive integrator.

use pde_solvers::{
    Control, Diagonal, DormandPrince, DormandPrince8, Error, ExponentialAdams, Integrator, Lanes,
    Outcome, Parabolic, Real, Result, Rosenbrock, Stabilised, Stiff, System,
};

use crate::equal_steps;

const DECAY: f64 = 0.1;

/// y′ = −y / 10 + u(t), where u is 1 on [`start`, `end`) and 0 elsewhere.
#[derive(Clone, Copy)]
struct Pulse<V> {
    start: V,
    end: V,
    declared: bool,
    longest_step: f64,
    rates: [V; 1],
    pivot: V,
}

fn pulse<V: Real>(start: V, end: V) -> Pulse<V> {
    let rates = [V::splat(-DECAY)];
    Pulse { start, end, declared: false, longest_step: f64::INFINITY, rates, pivot: start }
}

impl Pulse<f64> {
    /// The solution at t = 10, from `initial`.
    fn exact(&self, initial: f64) -> f64 {
        let decay = |since: f64| (-DECAY * (10.0 - since).max(0.0)).exp();
        initial * decay(0.0) + (decay(self.end) - decay(self.start)) / DECAY
    }
}

impl<V: Real> System for Pulse<V> {
    type Value = V;

    fn dimension(&self) -> usize {
        1
    }

    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        out[0] -= state[0] * DECAY;
    }

    fn add_nonlinear(&mut self, _state: &[V], _out: &mut [V]) {}

    fn add_input(&mut self, time: V, out: &mut [V]) {
        let during = !time.less(self.start) & time.less(self.end);
        out[0] += V::select(during, V::splat(1.0), V::splat(0.0));
    }

    fn next_breakpoint(&self, time: V) -> V {
        let never = V::splat(f64::INFINITY);
        let later = V::select(time.less(self.end), self.end, never);
        if self.declared { V::select(time.less(self.start), self.start, later) } else { never }
    }

    fn longest_step(&self) -> f64 {
        self.longest_step
    }
}

impl<V: Real> Stiff for Pulse<V> {
    fn factor(&mut self, _time: V, _state: &[V], shift: V) {
        self.pivot = shift + DECAY;
    }

    fn solve(&mut self, rhs: &mut [V]) {
        rhs[0] = rhs[0] / self.pivot;
    }
}

impl<V: Real> Diagonal for Pulse<V> {
    fn rates(&self) -> &[V] {
        &self.rates
    }
}

impl<V: Real> Parabolic for Pulse<V> {
    fn spectral_radius(&self) -> V {
        V::splat(DECAY)
    }
}

const METHODS: usize = 6;

/// The last state by one of the methods, under a tolerance that is all relative.
fn solve<V: Real>(
    method: usize,
    mut system: Pulse<V>,
    initial: f64,
    times: &[f64],
) -> Result<(V, Outcome<V>)> {
    let control = Control { absolute: 1e-300, ..Control::tolerance(1e-9) };
    let (system, state) = (&mut system, &mut [V::splat(initial)]);
    let outcome = match method {
        0 => DormandPrince::new(control).integrate(system, state, times, |_, _| {}),
        1 => DormandPrince8::new(control).integrate(system, state, times, |_, _| {}),
        2 => DormandPrince8::new(control).interpolate(system, state, times, |_, _, _| {}),
        3 => ExponentialAdams::new(control).integrate(system, state, times, |_, _| {}),
        4 => Rosenbrock::new(control).integrate(system, state, times, |_, _| {}),
        _ => Stabilised::new(control).integrate(system, state, times, |_, _| {}),
    };
    Ok((state[0], outcome?))
}

/// Requires the exact answer of every method, and returns the most steps that one took.
#[track_caller]
fn check(system: Pulse<f64>, initial: f64, times: &[f64]) -> usize {
    let steps = |method: usize| {
        let (found, outcome) = solve(method, system, initial, times).unwrap();
        let error = (found / system.exact(initial) - 1.0).abs();
        assert!(error < 2e-6, "method {method}, from {}: {error} and {outcome:?}", system.start);
        outcome.steps(0)
    };
    (0..METHODS).map(steps).max().unwrap()
}

fn onsets() -> impl Iterator<Item = f64> {
    (0..60).map(|k| 0.2 + 0.137 * f64::from(k)).chain([1.0, 4.0])
}

#[test]
fn a_pulse_as_long_as_the_spacing_of_the_times_or_the_longest_step_is_seen() {
    for start in onsets() {
        let system = pulse(start, start + 0.1);
        check(system, 1.0, &equal_steps(10.0, 100));
        check(Pulse { longest_step: 0.1, ..system }, 1.0, &[0.0, 10.0]);
    }
}

#[test]
fn a_jump_from_rest_is_passed() {
    for start in onsets() {
        check(pulse(start, 20.0), 0.0, &[0.0, 10.0]);
        check(pulse(start, 20.0), 0.0, &equal_steps(10.0, 10));
    }
}

#[test]
fn breakpoints_show_any_pulse_in_fewer_steps() {
    for start in onsets().chain([0.0]) {
        let system = Pulse { declared: true, ..pulse(start, start + 1e-5) };
        check(system, 0.0, &[0.0, 10.0]);
        check(system, 1e-5, &equal_steps(10.0, 10));
    }
    for method in 0..METHODS {
        let [found, declared] = [false, true].map(|declared| {
            let system = Pulse { declared, ..pulse(2.0, 7.0) };
            solve(method, system, 1.0, &[0.0, 5.0, 10.0]).unwrap().1.steps(0)
        });
        assert!(declared < found, "method {method}: {declared} against {found}");
    }
}

#[test]
fn each_lane_has_its_own_breakpoints_and_keeps_its_bits() {
    // The last lane's pulse comes too late.
    let starts = Lanes::from_fn(|lane| 0.3 + 1.5 * lane as f64);
    let times = equal_steps(10.0, 20);
    for (method, declared) in (0..METHODS).flat_map(|method| [(method, false), (method, true)]) {
        let pack = Pulse { declared, ..pulse(starts, starts + 0.6) };
        let together = solve(method, pack, 1.0, &times).unwrap().0;
        for (start, together) in starts.0.into_iter().zip(together.0) {
            let system = Pulse { declared, ..pulse(start, start + 0.6) };
            assert_eq!(solve(method, system, 1.0, &times).unwrap().0, together, "method {method}");
        }
    }
}

#[test]
fn a_longest_step_must_be_positive() {
    for longest_step in [0.0, -1.0, f64::NAN] {
        let refused = solve(0, Pulse { longest_step, ..pulse(1.0, 2.0) }, 1.0, &[0.0, 1.0]);
        assert!(matches!(refused, Err(Error::Parameter { .. })));
    }
}
