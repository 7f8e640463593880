//! The solvers against closed forms, converged values and each other.

mod assembled;
mod burgers;
mod burgers2d;
mod inputs;
mod integrators;
mod nls;

/// `count` equal steps from 0 to `end`.
fn equal_steps(end: f64, count: usize) -> Vec<f64> {
    (0..=count).map(|step| end * step as f64 / count as f64).collect()
}

fn relative_error(found: f64, expected: f64) -> f64 {
    (found / expected - 1.0).abs()
}

/// The order of convergence between `steps` steps and twice as many.
fn order(steps: usize, error: impl Fn(usize) -> f64) -> f64 {
    (error(steps) / error(2 * steps)).log2()
}
