//! The adaptive integrators on a scalar equation with a known solution.

use pde_solvers::{
    Control, Diagonal, DormandPrince, DormandPrince8, Error, ExponentialAdams, Integrator, LANES,
    Lanes, Real, Rosenbrock, Stiff, System,
};

use crate::{equal_steps, order};

/// y′ = a y + y² + u(t). When `forced`, u makes y = cos t a solution; otherwise u = 0.
struct Riccati<V> {
    slope: V,
    forced: bool,
    pivot: V,
}

fn riccati<V: Real>(slope: V, forced: bool) -> Riccati<V> {
    Riccati { slope, forced, pivot: slope }
}

impl<V: Real> System for Riccati<V> {
    type Value = V;

    fn dimension(&self) -> usize {
        1
    }

    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        out[0] += self.slope * state[0];
    }

    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        out[0] += state[0] * state[0];
    }

    fn add_input(&mut self, time: V, out: &mut [V]) {
        if self.forced {
            let (sine, cosine) = time.sine_cosine();
            out[0] -= sine + (self.slope + cosine) * cosine;
        }
    }
}

impl<V: Real> Stiff for Riccati<V> {
    fn factor(&mut self, _time: V, state: &[V], shift: V) {
        self.pivot = shift - self.slope - state[0] * 2.0;
    }

    fn solve(&mut self, rhs: &mut [V]) {
        rhs[0] = rhs[0] / self.pivot;
    }
}

impl<V: Real> Diagonal for Riccati<V> {
    fn rates(&self) -> &[V] {
        std::slice::from_ref(&self.slope)
    }
}

/// The error at the last of `times`, and the steps taken.
fn follow_cosine(
    mut integrator: impl Integrator<Riccati<f64>>,
    slope: f64,
    times: &[f64],
) -> (f64, usize) {
    let mut state = [1.0];
    let outcome =
        integrator.integrate(&mut riccati(slope, true), &mut state, times, |_, _| {}).unwrap();
    outcome.check(0).unwrap();
    ((state[0] - times[times.len() - 1].cos()).abs(), outcome.steps(0))
}

#[test]
fn both_methods_have_order_five() {
    let explicit = order(32, |steps| {
        follow_cosine(DormandPrince::new(Control::FIXED), -3.0, &equal_steps(2.0, steps)).0
    });
    let implicit = order(32, |steps| {
        follow_cosine(Rosenbrock::new(Control::FIXED), -3.0, &equal_steps(2.0, steps)).0
    });
    assert!((explicit - 5.0).abs() < 0.4, "Dormand–Prince: {explicit}");
    assert!((implicit - 5.0).abs() < 0.4, "Rosenbrock: {implicit}");
}

#[test]
fn the_eighth_order_method_has_its_order() {
    let found = order(8, |steps| {
        follow_cosine(DormandPrince8::new(Control::FIXED), -3.0, &equal_steps(2.0, steps)).0
    });
    assert!((found - 8.0).abs() < 0.6, "{found}");
}

#[test]
fn interpolated_states_keep_to_the_tolerance_and_take_no_steps() {
    let (control, times) = (Control::tolerance(1e-9), equal_steps(5.0, 1000));
    let mut seen = Vec::new();
    let outcome = DormandPrince8::new(control)
        .interpolate(&mut riccati(-3.0, true), &mut [1.0], &times, |_, index, state| {
            assert!((state[0] - times[index].cos()).abs() < 5e-8, "{index}");
            seen.push(index);
        })
        .unwrap();
    assert!(seen.into_iter().eq(0..times.len()));
    assert_eq!(outcome.steps(0), follow_cosine(DormandPrince8::new(control), -3.0, &[0.0, 5.0]).1);
}

#[test]
fn exponential_adams_reaches_a_high_order_and_ignores_stiffness() {
    let follow = |tolerance| {
        follow_cosine(ExponentialAdams::new(Control::tolerance(tolerance)), -3.0, &[0.0, 20.0])
    };
    let ((coarse, few), (fine, many)) = (follow(1e-9), follow(1e-13));
    assert!(coarse < 1e-8 && fine < 1e-12, "{coarse} and {fine}");
    let found = 1e4_f64.ln() / (many as f64 / few as f64).ln();
    assert!(found > 6.0, "{found}");

    let (error, steps) =
        follow_cosine(ExponentialAdams::new(Control::tolerance(1e-7)), -1e7, &[0.0, 5.0]);
    assert!(error < 1e-6 && steps < 200, "{error} in {steps} steps");
}

#[test]
fn the_error_follows_the_tolerance() {
    for tolerance in [1e-4, 1e-7, 1e-10] {
        let control = Control::tolerance(tolerance);
        assert!(follow_cosine(DormandPrince::new(control), -3.0, &[0.0, 5.0]).0 < 3.0 * tolerance);
        assert!(follow_cosine(Rosenbrock::new(control), -3.0, &[0.0, 5.0]).0 < 3.0 * tolerance);
    }
}

#[test]
fn stiffness_costs_rosenbrock_few_steps() {
    let (error, steps) =
        follow_cosine(Rosenbrock::new(Control::tolerance(1e-7)), -1e7, &[0.0, 5.0]);
    assert!(error < 1e-6 && steps < 100, "{error} in {steps} steps");
}

#[test]
fn a_blow_up_reports_its_time_and_spares_its_neighbours() {
    // From y(0) = c, y′ = y² gives c / (1 − ct).
    let starts = Lanes::from_fn(|lane| 0.15 * lane as f64 + 0.1);
    let (mut integrator, mut state) = (DormandPrince::new(Control::tolerance(1e-9)), [starts]);
    let mut system = riccati(Lanes::ZERO, false);
    let outcome = integrator.integrate(&mut system, &mut state, &[0.0, 1.5], |_, _| {}).unwrap();

    for (lane, start) in starts.0.into_iter().enumerate() {
        let mut alone = [start];
        let _ = DormandPrince::new(Control::tolerance(1e-9))
            .integrate(&mut riccati(0.0, false), &mut alone, &[0.0, 1.5], |_, _| {})
            .unwrap();
        assert_eq!(alone[0].to_bits(), state[0].0[lane].to_bits());
        if start * 1.5 < 1.0 {
            assert!((alone[0] - start / (1.0 - 1.5 * start)).abs() < 1e-6);
        } else {
            let Err(Error::Diverged { time }) = outcome.check(lane) else { panic!("lane {lane}") };
            assert!((time - 1.0 / start).abs() < 1e-6 && alone[0].is_nan());
        }
    }
    assert!(outcome.check(0).is_ok() && outcome.check(LANES - 1).is_err());
}

#[test]
fn work_is_bounded() {
    let control = Control { max_steps: 50, ..Control::tolerance(1e-6) };
    let outcome = DormandPrince::new(control)
        .integrate(&mut riccati(-1e7, true), &mut [1.0], &[0.0, 5.0], |_, _| {})
        .unwrap();
    assert!(matches!(outcome.check(0), Err(Error::StepLimit { steps: 50, .. })));
}

#[test]
fn every_time_is_observed() {
    let times = [0.0, 1e-12, 0.3, 2.0];
    let mut errors = Vec::new();
    let _ = Rosenbrock::new(Control::tolerance(1e-9))
        .integrate(&mut riccati(-3.0, true), &mut [1.0], &times, |index, state| {
            errors.push((state[0] - times[index].cos()).abs());
        })
        .unwrap();
    assert!(errors.len() == 4 && errors.iter().all(|&error| error < 1e-8), "{errors:?}");
}

#[test]
fn bad_arguments_are_errors() {
    let run = |state: &mut [f64], times: &[f64], tolerance| {
        DormandPrince::new(Control::tolerance(tolerance))
            .integrate(&mut riccati(-1.0, true), state, times, |_, _| {})
            .unwrap_err()
    };
    for times in [&[][..], &[1.0, 0.0], &[0.0, 0.0], &[0.0, f64::NAN]] {
        assert_eq!(run(&mut [1.0], times, 1e-6), Error::Times);
    }
    assert_eq!(run(&mut [1.0; 2], &[0.0, 1.0], 1e-6), Error::Dimension { expected: 1, found: 2 });
    assert!(matches!(run(&mut [1.0], &[0.0, 1.0], f64::NAN), Error::Parameter { .. }));
}

#[test]
fn sine_and_cosine_match_the_standard_library() {
    for step in -2000..2000 {
        let angle = 0.0317 * f64::from(step);
        let (sine, cosine) = angle.sine_cosine();
        let error = (sine - angle.sin()).abs().max((cosine - angle.cos()).abs());
        assert!(error < 2.5e-16 * (4.0 + angle.abs()), "{error} at {angle}");
    }
}
