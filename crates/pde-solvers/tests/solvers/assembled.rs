//! Assembled systems against a manufactured solution, with each way to integrate them.

use std::f64::consts::TAU;

use pde_solvers::faer::ColMut;
use pde_solvers::faer::sparse::SparseColMatRef;
use pde_solvers::{
    Assembled, Control, Discretisation, Error, Integrator, Lanes, LinearSolver, Real, Result,
    Rosenbrock, SparseLu, Stabilised, Terms,
};

use crate::{equal_steps, order};

const NODES: usize = 24;
const H: f64 = 1.0 / NODES as f64;

/// Linear elements on a ring for uₜ = κ uₓₓ + c (v − u) + sources and vₜ = −u (v − u) + 1, where
/// v − u takes in the next node. The sources make u = v = 2 + t + sin t cos 2πx a solution.
#[derive(Clone)]
struct Manufactured<V> {
    diffusivity: V,
}

impl<V: Real> Terms for Manufactured<V> {
    type Value = V;

    fn nonlinear(&self, _node: usize, values: &[V], out: &mut [V]) {
        let gap = (values[1] - values[0]) + (values[3] - values[2]) * 0.5;
        out.copy_from_slice(&[gap * H, -(values[0] * gap) * H]);
    }

    fn coefficient(&self, _operator: usize) -> V {
        self.diffusivity
    }

    fn input(&self, time: V, input: &mut [V]) {
        let (sine, cosine) = time.sine_cosine();
        input.copy_from_slice(&[V::splat(1.0), cosine, sine * self.diffusivity]);
    }
}

fn wave(row: usize) -> f64 {
    (TAU * H * row as f64).cos()
}

fn ring(field: usize, [side, centre]: [f64; 2]) -> impl Iterator<Item = (usize, usize, f64)> {
    (0..NODES).flat_map(move |node| {
        [(NODES - 1, side), (0, centre), (1, side)].map(|(shift, value)| {
            (field * NODES + node, field * NODES + (node + shift) % NODES, value)
        })
    })
}

fn discretisation() -> Result<Discretisation> {
    let (mass, stiffness) = ([H / 6.0, 4.0 * H / 6.0], [1.0 / H, -2.0 / H]);
    let on_wave = |[side, centre]: [f64; 2]| centre + 2.0 * side * wave(1);
    let sources = (0..2 * NODES).flat_map(|row| {
        let diffusion = if row < NODES { -on_wave(stiffness) * wave(row) } else { 0.0 };
        [(row, 0, H), (row, 1, on_wave(mass) * wave(row)), (row, 2, diffusion)]
    });
    Discretisation::new(NODES, 2)?
        .with_operator(ring(0, stiffness))?
        .with_mass(ring(0, mass).chain(ring(1, mass)))?
        .with_input(3, sources)?
        .with_stencil(|node| [node, (node + 1) % NODES])
}

/// The largest error at t = 2, and the steps.
fn error<L: LinearSolver>(
    mut integrator: impl Integrator<Assembled<Manufactured<f64>, L>>,
    solver: L,
    diffusivity: f64,
    steps: usize,
) -> (f64, usize) {
    let terms = Manufactured { diffusivity };
    let mut system = Assembled::with_linear_solver(&discretisation().unwrap(), terms, solver);
    let (mut state, times) = ([2.0; 2 * NODES], equal_steps(2.0, steps));
    let outcome = integrator.integrate(&mut system, &mut state, &times, |_, _| {}).unwrap();
    outcome.check(0).unwrap();
    let errors = (0..2 * NODES).map(|row| (state[row] - 4.0 - 2_f64.sin() * wave(row)).abs());
    (errors.fold(0.0, f64::max), outcome.steps(0))
}

#[test]
fn the_stabilised_and_the_implicit_method_have_their_orders() {
    let lu = SparseLu::default;
    let stabilised = order(32, |steps| error(Stabilised::new(Control::FIXED), lu(), 1e-3, steps).0);
    let implicit = order(16, |steps| error(Rosenbrock::new(Control::FIXED), lu(), 1e-3, steps).0);
    assert!((stabilised - 4.0).abs() < 0.4, "{stabilised}");
    assert!((implicit - 5.0).abs() < 0.5, "{implicit}");
}

#[test]
fn stiff_diffusion_takes_few_steps() {
    // Dormand–Prince would need 4,000 steps for the first, and 4e8 for the second.
    let control = Control::tolerance(1e-6);
    let (found, steps) = error(Stabilised::new(control), SparseLu::default(), 1.0, 1);
    assert!(found < 1e-5 && steps < 200, "{found} in {steps} steps");
    let (found, steps) = error(Rosenbrock::new(control), SparseLu::default(), 1e5, 1);
    assert!(found < 1e-5 && steps < 100, "{found} in {steps} steps");
}

/// Refuses any matrix whose last diagonal entry is below `least`, as an iterative solver might.
#[derive(Clone)]
struct Fussy {
    least: f64,
    inner: SparseLu,
}

impl LinearSolver for Fussy {
    fn factor(&mut self, matrix: SparseColMatRef<'_, usize, f64>) -> Result<()> {
        let last = matrix.nrows() - 1;
        if matrix[(last, last)] < self.least {
            Err(Error::Singular)
        } else {
            self.inner.factor(matrix)
        }
    }

    fn solve(&self, rhs: ColMut<'_, f64>) {
        self.inner.solve(rhs);
    }
}

#[test]
fn a_failed_factorisation_shortens_the_step() {
    let run = |least| {
        let solver = Fussy { least, inner: SparseLu::default() };
        error(Rosenbrock::new(Control::tolerance(1e-6)), solver, 1.0, 1)
    };
    let ((_, few), (found, many)) = (run(0.0), run(5.0));
    assert!(found < 1e-6 && many > 2 * few, "{found} in {many} steps, against {few}");
}

#[test]
fn a_solver_that_never_factors_is_blamed() {
    let solver = Fussy { least: f64::INFINITY, inner: SparseLu::default() };
    let terms = Manufactured { diffusivity: 1.0 };
    let mut system = Assembled::with_linear_solver(&discretisation().unwrap(), terms, solver);
    let mut integrator = Rosenbrock::new(Control::tolerance(1e-6));
    let outcome = integrator.integrate(&mut system, &mut [2.0; 2 * NODES], &[0.0, 1.0], |_, _| {});
    assert_eq!(outcome.unwrap().check(0), Err(Error::Factorisation { time: 0.0 }));
}

#[test]
fn a_sample_keeps_its_bits_in_a_pack() {
    fn solve<V: Real>(diffusivity: V) -> [V; 2] {
        let mut system = Assembled::new(&discretisation().unwrap(), Manufactured { diffusivity });
        let (control, times) = (Control::tolerance(1e-4), [0.0, 0.5]);
        let [mut first, mut second] = [[V::splat(2.0); 2 * NODES]; 2];
        let _ = Stabilised::new(control).integrate(&mut system, &mut first, &times, |_, _| {});
        let _ = Rosenbrock::new(control).integrate(&mut system, &mut second, &times, |_, _| {});
        [first[3], second[3]]
    }
    let diffusivities = Lanes::from_fn(|lane| 0.01 * 2_f64.powi(lane as i32));
    let together = solve(diffusivities);
    for (lane, diffusivity) in diffusivities.0.into_iter().enumerate() {
        assert_eq!(solve(diffusivity), together.map(|pack| pack.0[lane]));
    }
}

#[test]
fn bad_matrices_and_stencils_are_refused() {
    let plain = || Discretisation::new(3, 1).unwrap();
    assert!(matches!(plain().with_operator([(0, 3, 1.0)]), Err(Error::Index { index: 3, .. })));
    assert!(matches!(plain().with_input(1, [(0, 0, f64::NAN)]), Err(Error::Parameter { .. })));
    assert!(matches!(plain().with_stencil(|node| [node + 1]), Err(Error::Index { .. })));
    let equal_rows = [(0, 0, 1.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 1.0), (2, 2, 1.0)];
    assert!(matches!(plain().with_mass(equal_rows), Err(Error::Singular)));
    assert!(matches!(plain().with_mass([(0, 0, 1.0), (1, 1, 1.0)]), Err(Error::Singular)));
    let up_to_round_off = [(0, 0, 0.1), (0, 1, 0.3), (1, 0, 0.7), (1, 1, 2.1), (2, 2, 1.0)];
    assert!(matches!(plain().with_mass(up_to_round_off), Err(Error::Singular)));
    assert!(plain().with_mass([(0, 0, 1e-20), (1, 1, 1.0), (2, 2, 1e9)]).is_ok());
    assert!(Discretisation::new(0, 1).is_err() && Discretisation::new(3, 0).is_err());
}
