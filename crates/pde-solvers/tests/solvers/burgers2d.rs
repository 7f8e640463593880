//! The two-dimensional Burgers solver against its assembled form, and on bad input.

use std::f64::consts::TAU;

use pde_solvers::{
    Assembled, Burgers2d, Control, DormandPrince, Error, Integrator, PeriodicSquare,
};

fn problem(side: usize) -> Burgers2d {
    Burgers2d { grid: PeriodicSquare { side }, final_time: 0.1, tolerance: 1e-9 }
}

/// A flow with no symmetry.
fn swirl(grid: PeriodicSquare) -> Vec<f64> {
    let value = |row: usize| {
        let [x, y] = grid.position(row % grid.nodes());
        let field = (row / grid.nodes()) as f64;
        0.3 + (TAU * (x + field * y)).sin() * (TAU * y + field + 0.4).cos()
    };
    (0..2 * grid.nodes()).map(value).collect()
}

#[test]
fn the_fast_sweep_agrees_with_the_assembled_system_on_any_grid() {
    for side in [2, 5, 8, 9, 16, 27] {
        let problem = problem(side);
        let (mut fast, mut plain) = (swirl(problem.grid), swirl(problem.grid));
        problem.solver().unwrap().solve(0.05, &mut fast).unwrap();
        let mut system = Assembled::new(&problem.discretisation().unwrap(), problem.terms(0.05));
        let mut oracle = DormandPrince::new(Control::tolerance(1e-11));
        let _ = oracle.integrate(&mut system, &mut plain, &[0.0, 0.1], |_, _| {}).unwrap();
        assert!(fast.iter().zip(plain).all(|(fast, plain)| (fast - plain).abs() < 2e-8), "{side}");
    }
}

#[test]
fn bad_input_is_refused() {
    let mut solver = problem(4).solver().unwrap();
    for (viscosity, value) in [(0.0, 1.0), (f64::NAN, 1.0), (0.1, f64::INFINITY)] {
        assert!(matches!(solver.solve(viscosity, &mut [value; 32]), Err(Error::Parameter { .. })));
    }
    assert!(matches!(solver.solve(0.1, &mut [1.0; 16]), Err(Error::Dimension { .. })));
    assert!(solver.solve(0.1, &mut [0.0; 32]).is_ok());
    for side in [0, 1, 1025, usize::MAX] {
        assert!(matches!(problem(side).solver(), Err(Error::Grid { .. })));
    }
}
