//! The Schrödinger solver against the exact two-soliton, its invariant and converged values.

use std::f64::consts::PI;

use bytemuck::cast_slice_mut;
use pde_solvers::{
    Complex64, Composition, Control, DormandPrince, Error, Integrator, Nls, NlsSystem, Split,
    Splitting, System,
};

use crate::{equal_steps, order, relative_error};

/// Offset, amplitude, width and ∫|u| at t = π, from 6,000 steps of fourth-order splitting in NumPy.
const CONVERGED: [[f64; 4]; 8] = [
    [0.0, 2.0, 1.0, 6.283185293979054],
    [0.1, 2.0, 1.0, 9.301544162053583],
    [-0.1, 2.0, 1.0, 8.99188911609249],
    [0.25, 2.0, 1.0, 15.67281589848414],
    [-0.3, 2.0, 1.0, 13.501547249316525],
    [0.02, 2.2, 1.1, 7.900447867199876],
    [-0.03, 1.8, 0.9, 5.477731311500438],
    [0.01, 2.1, 0.95, 6.369683773322904],
];

fn solve(problem: &Nls, [offset, amplitude, width]: [f64; 3]) -> (Vec<Complex64>, usize) {
    let mut wave = problem.soliton(offset, amplitude, width).unwrap();
    let steps = problem.solver().unwrap().solve(&mut wave).unwrap();
    (wave, steps)
}

fn integrate(problem: &Nls, mut with: impl Integrator<NlsSystem>, times: &[f64]) -> Vec<Complex64> {
    let mut wave = problem.soliton(0.1, 2.0, 1.0).unwrap();
    let mut system = problem.system().unwrap();
    let outcome = with.integrate(&mut system, cast_slice_mut(&mut wave), times, |_, _| {});
    outcome.unwrap().check(0).unwrap();
    wave
}

fn distance(a: &[Complex64], b: &[Complex64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).norm()).fold(0.0, f64::max)
}

/// The solution of Satsuma and Yajima that starts from 2 sech x.
fn two_soliton(x: f64, t: f64) -> Complex64 {
    let above = Complex64::cis(4.0 * t) * 3.0 * x.cosh() + (3.0 * x).cosh();
    let below = (4.0 * x).cosh() + 4.0 * (2.0 * x).cosh() + 3.0 * (4.0 * t).cos();
    Complex64::cis(0.5 * t) * above * 4.0 / below
}

#[test]
fn outputs_match_converged_values_in_few_steps() {
    let problem = Nls::default();
    for [offset, amplitude, width, expected] in CONVERGED {
        let (wave, steps) = solve(&problem, [offset, amplitude, width]);
        assert!(relative_error(problem.integral(&wave), expected) < 1e-6, "offset {offset}");
        assert!(steps < 220, "{steps} steps at offset {offset}");
    }
}

#[test]
fn the_default_steps_are_converged_at_the_edges_of_the_cases_and_beyond() {
    let (problem, fine) = (Nls::default(), Nls { phase_per_step: 0.1, ..Nls::default() });
    let edges = [[0.3, 2.0, 1.0], [0.06, 2.2, 1.1], [-0.06, 2.2, 0.9], [-0.06, 1.8, 0.9]];
    for inputs in edges.into_iter().chain([[0.0, 0.3, 0.3], [0.0, 1.0, 3.0], [0.1, 0.5, 2.0]]) {
        let output = |problem: &Nls| problem.integral(&solve(problem, inputs).0);
        assert!(relative_error(output(&problem), output(&fine)) < 1e-6, "{inputs:?}");
    }
}

#[test]
fn the_two_soliton_is_followed_on_any_grid() {
    for nodes in [512, 601, 750] {
        let problem = Nls { nodes, phase_per_step: 0.12, ..Nls::default() };
        let times = [0.0, 0.4, PI / 4.0, 1.3];
        let initial = problem.soliton(0.0, 2.0, 1.0).unwrap();
        let snapshots = problem.solver().unwrap().snapshots(&initial, &times).unwrap();
        for (wave, time) in snapshots.states.chunks(nodes).zip(times) {
            let exact: Vec<_> = problem.positions().map(|x| two_soliton(x, time)).collect();
            assert!(distance(wave, &exact) < 1e-5, "{nodes} nodes at t = {time}");
        }
        let cubic: Vec<_> =
            snapshots.states.iter().map(|u| Complex64::I * u * u.norm_sqr()).collect();
        assert!(distance(&snapshots.nonlinear, &cubic) < 1e-12);
    }
}

#[test]
fn mass_is_conserved_even_by_long_steps_on_a_violent_wave() {
    let problem = Nls { min_step: PI / 60.0, ..Nls::default() };
    let mass = |wave: &[Complex64]| wave.iter().map(Complex64::norm_sqr).sum::<f64>();
    for offset in [0.0, 4.0] {
        let (wave, steps) = solve(&problem, [offset, 2.0, 1.0]);
        let initial = problem.soliton(offset, 2.0, 1.0).unwrap();
        assert!(relative_error(mass(&wave), mass(&initial)) < 1e-10 && steps <= 60);
    }
}

#[test]
fn the_vectorised_flows_match_their_formulas() {
    for nodes in [4, 7, 64, 100, 1031] {
        let problem = Nls { nodes, ..Nls::default() };
        let mut system = problem.system().unwrap();
        for duration in [0.002, -0.4] {
            let mut wave = problem.soliton(0.3, 2.0, 1.0).unwrap();
            let turned = |u: &Complex64| u * Complex64::cis(duration * u.norm_sqr());
            let expected: Vec<_> = wave.iter().map(turned).collect();
            system.nonlinear_flow(duration, cast_slice_mut(&mut wave));
            assert!(distance(&wave, &expected) < 1e-14);

            for mode in [0, 1, -1, nodes as i32 / 2, -(nodes as i32 / 2), nodes as i32 / 3] {
                let k = 2.0 * PI * f64::from(mode) / problem.length;
                let plane = |t: f64| -> Vec<_> {
                    problem.positions().map(|x| Complex64::cis(k * x - 0.5 * k * k * t)).collect()
                };
                let mut wave = plane(0.0);
                system.linear_flow(duration, cast_slice_mut(&mut wave));
                assert!(distance(&wave, &plane(duration)) < 1e-10, "mode {mode} of {nodes}");
            }
        }
    }
}

#[test]
fn splitting_agrees_with_dormand_prince() {
    let problem = Nls { nodes: 256, final_time: 1.0, phase_per_step: 0.1, ..Nls::default() };
    assert_eq!(problem.system().unwrap().dimension(), 512);
    let paper = integrate(&problem, DormandPrince::new(Control::tolerance(1e-10)), &[0.0, 1.0]);
    assert!(distance(&paper, &solve(&problem, [0.1, 2.0, 1.0]).0) < 1e-6);
}

#[test]
fn each_composition_has_its_order() {
    // A coarse grid shows the leading error well above round-off. The sixth order needs a fine one,
    // and its leading error is so small by design that it is approached from above.
    for (composition, nodes, steps, orders) in [
        (Composition::SECOND_ORDER, 32, 40, 1.95..2.05),
        (Composition::FOURTH_ORDER, 32, 20, 3.9..4.1),
        (Composition::SIXTH_ORDER, 512, 16, 6.0..7.0),
    ] {
        let problem = Nls { nodes, min_step: 1.0, ..Nls::default() };
        let run = |composition, steps| {
            integrate(&problem, Splitting::new(composition, 10_000), &equal_steps(0.4, steps))
        };
        let converged = run(Composition::SIXTH_ORDER, 400);
        let found = order(steps, |steps| distance(&run(composition, steps), &converged));
        assert!(orders.contains(&found), "order {found}, not in {orders:?}");
    }
}

#[test]
fn nothing_stays_nothing() {
    let (wave, steps) = solve(&Nls::default(), [0.0, 0.0, 1.0]);
    assert_eq!((Nls::default().integral(&wave), steps), (0.0, 1));
}

#[test]
fn bad_input_is_an_error() {
    let problem = Nls::default();
    assert!(problem.soliton(f64::NAN, 2.0, 1.0).unwrap_err().to_string().contains("offset"));
    assert!(problem.soliton(0.0, 2.0, 0.0).unwrap_err().to_string().contains("width"));
    assert!(matches!(Nls { nodes: 0, ..Nls::default() }.solver(), Err(Error::Grid { .. })));

    let mut solver = problem.solver().unwrap();
    assert!(matches!(solver.solve(&mut [Complex64::ONE; 3]), Err(Error::Dimension { .. })));
    for amplitude in [1e4, 1e200] {
        assert!(solver.solve(&mut problem.soliton(0.0, amplitude, 1.0).unwrap()).is_err());
    }
}
