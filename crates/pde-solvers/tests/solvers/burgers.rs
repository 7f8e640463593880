//! The Burgers solver against converged values, a closed form and the other integrator.

use pde_solvers::{
    Burgers, BurgersParameters, Control, DormandPrince, Error, Integrator, Lanes, Real, Result,
    Rosenbrock, System,
};

use crate::relative_error;

/// Viscosity, left, right, and the integrals over [0, ½] and [0, 1] at t = 0.5, from SciPy's Radau
/// at a relative tolerance of 1e-12.
const CONVERGED: [[f64; 5]; 7] = [
    [0.1, 1.0, -1.0, 0.31765401117017344, 0.0],
    [0.3, 1.0, -1.0, 0.2873616564893095, 0.0],
    [0.55, 1.0, -1.0, 0.2700518260714419, 0.0],
    [1.0, 1.0, -1.0, 0.2607584732420075, 0.0],
    [0.1, 1.1, -0.9, 0.372398421330607, 0.107647650375231],
    [0.2, 0.9, -1.1, 0.24282946821493978, -0.11924870566169385],
    [0.7, 1.05, -0.97, 0.2930905746180465, 0.04943223941210288],
];

fn sample(viscosity: f64, left: f64, right: f64) -> BurgersParameters {
    BurgersParameters { viscosity, left, right }
}

fn solve(problem: &Burgers, samples: &[BurgersParameters]) -> Vec<Result<Vec<f64>>> {
    let mut states = Vec::new();
    problem.solver().unwrap().solve(samples, |_, state| states.push(state.map(<[f64]>::to_vec)));
    states
}

/// The largest relative error of the left half's integral, against a far tighter tolerance.
fn worst_error(samples: &[BurgersParameters]) -> f64 {
    let (problem, fine) = (Burgers::default(), Burgers { tolerance: 1e-10, ..Burgers::default() });
    let output = |state: Result<Vec<f64>>| problem.integral(&state.unwrap(), 0.5);
    let pairs = solve(&problem, samples).into_iter().zip(solve(&fine, samples));
    pairs
        .map(|(found, expected)| relative_error(output(found), output(expected)))
        .fold(0.0, f64::max)
}

#[test]
fn outputs_match_converged_values() {
    let problem = Burgers::default();
    let samples = CONVERGED.map(|row| sample(row[0], row[1], row[2]));
    for (state, row) in solve(&problem, &samples).into_iter().zip(CONVERGED) {
        let state = state.unwrap();
        assert!(relative_error(problem.integral(&state, 0.5), row[3]) < 1e-6, "{row:?}");
        assert!((problem.integral(&state, 1.0) - row[4]).abs() < 3e-7, "{row:?}");
    }
}

#[test]
fn the_default_tolerance_is_converged_over_the_cases() {
    let mut samples = Vec::new();
    for step in 0..=30 {
        for (left, right) in [(0.9, -0.9), (0.9, -1.1), (1.1, -0.9), (1.1, -1.1), (1.0, -1.0)] {
            samples.push(sample(0.1 * 10f64.powf(f64::from(step) / 30.0), left, right));
        }
    }
    assert!(worst_error(&samples) < 1e-6);
}

#[test]
fn the_default_tolerance_holds_far_outside_the_cases() {
    let mut samples = Vec::new();
    for viscosity in [0.01, 0.1, 10.0, 1e4] {
        for (left, right) in [(5.0, 1.0), (1e-9, 0.0), (-1.0, 1.0), (3.0, -2.0)] {
            samples.push(sample(viscosity, left, right));
        }
    }
    assert!(worst_error(&samples) < 1e-5);
}

#[test]
fn the_grid_converges_at_second_order_to_the_standing_shock() {
    // −tanh((ω − 1) / 2μ) is a steady solution on [0, 2].
    let shock = |position: f64| -((position - 1.0) / 0.4).tanh();
    let error = |nodes: usize| {
        let exact: Vec<_> =
            (0..nodes).map(|j| shock(2.0 * j as f64 / (nodes - 1) as f64)).collect();
        let initial = Some(exact[1..nodes - 1].to_vec());
        let problem = Burgers { nodes, length: 2.0, final_time: 3.0, initial, tolerance: 1e-9 };
        let state = solve(&problem, &[sample(0.2, shock(0.0), shock(2.0))]).remove(0).unwrap();
        state.iter().zip(exact).map(|(found, exact)| (found - exact).abs()).fold(0.0, f64::max)
    };
    assert!(((error(51) / error(101)).log2() - 2.0).abs() < 0.05);
}

#[test]
fn snapshots_agree_with_dormand_prince() {
    let problem = Burgers { nodes: 40, ..Burgers::default() };
    let times = [0.0, 0.001, 0.05, 0.5];
    let fast = problem.solver().unwrap().snapshots(&[sample(0.15, 1.1, -0.9)], &times).unwrap();

    let mut system = problem.system().unwrap();
    system.set(0.15, 1.1, -0.9);
    let mut paper = DormandPrince::new(Control::tolerance(1e-11));
    let slow = pde_solvers::snapshots(&mut paper, &mut system, &mut [0.0; 38], &times).unwrap();
    assert_eq!((fast.len(), fast[0].states.len()), (1, 4 * 38));
    for (fast, slow) in
        [(&fast[0].states, &slow[0].states), (&fast[0].nonlinear, &slow[0].nonlinear)]
    {
        assert!(fast.iter().zip(slow).all(|(fast, slow)| (fast - slow).abs() < 2e-6));
    }
}

#[test]
fn the_three_terms_add_up_to_the_rate() {
    let mut system = Burgers { nodes: 9, ..Burgers::default() }.system().unwrap();
    system.set(0.3, 1.1, -0.7);
    let state = [0.9, 0.5, 0.6, 0.0, -0.2, -0.1, -0.6];
    let (mut terms, mut rate) = ([0.0; 7], [0.0; 7]);
    system.add_linear(&state, &mut terms);
    system.add_nonlinear(&state, &mut terms);
    system.add_input(0.0, &mut terms);
    system.add_rate(0.0, &state, &mut rate);
    assert!(terms.iter().zip(rate).all(|(terms, rate)| (terms - rate).abs() < 1e-13));
}

#[test]
fn a_lane_has_the_bits_of_the_scalar_path() {
    fn run<V: Real>(viscosity: V) -> Vec<V> {
        let mut system = Burgers::default().system().unwrap();
        system.set(viscosity, V::splat(1.1), V::splat(-0.9));
        let mut state = vec![V::splat(0.0); 127];
        let mut integrator = Rosenbrock::new(Control::tolerance(1e-6));
        let _ = integrator.integrate(&mut system, &mut state, &[0.0, 0.5], |_, _| {}).unwrap();
        state
    }
    let viscosities = Lanes::from_fn(|lane| 0.05 + 0.13 * lane as f64);
    let packed = run(viscosities);
    for (lane, viscosity) in viscosities.0.into_iter().enumerate() {
        assert_eq!(packed.iter().map(|pack| pack.0[lane]).collect::<Vec<_>>(), run(viscosity));
    }
}

#[test]
fn a_sample_does_not_depend_on_its_batch() {
    let problem = Burgers::default();
    let mut samples: Vec<_> = (1..12).map(|i| sample(0.08 * f64::from(i), 1.0, -0.9)).collect();
    samples[2].viscosity = -0.1;
    samples[5].left = 1e200;
    let together = solve(&problem, &samples);
    for (sample, together) in samples.iter().zip(&together) {
        assert_eq!(&solve(&problem, &[*sample])[0], together);
    }
    assert!(together[2].as_ref().unwrap_err().to_string().contains("viscosity must be positive"));
    assert!(together[5].is_err());
    assert_eq!(together.iter().flatten().count(), 9);
}

#[test]
fn an_integral_may_end_inside_a_cell() {
    let problem = Burgers { nodes: 4, length: 3.0, ..Burgers::default() };
    assert_eq!(problem.integral(&[0.0, 1.0, 2.0, 3.0], 1.5), 1.125);
}

#[test]
fn bad_settings_are_errors() {
    let refuse = |problem: Burgers| problem.solver().unwrap_err();
    assert_eq!(refuse(Burgers { nodes: 2, ..Burgers::default() }), Error::Grid { nodes: 2 });
    let short = Burgers { initial: Some(vec![0.0; 3]), ..Burgers::default() };
    assert_eq!(refuse(short), Error::Dimension { expected: 127, found: 3 });
    assert!(
        refuse(Burgers { final_time: -1.0, ..Burgers::default() }).to_string().contains("time")
    );
}
