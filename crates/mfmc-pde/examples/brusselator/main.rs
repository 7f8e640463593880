//! The Brusselator on the periodic unit square, from its equations to a mean and Sobol indices:
//! uₜ = α Δu + a − (b + 1) u + u²v and vₜ = β Δv + b u − u²v. The output is the mean of u² at t = 5.

use mfmc::{Distribution, Goal, Inputs, Model, Models, Statistic, Stream, Study};
use mfmc_pde::{Problem, Training};
use pde_solvers::{Assembled, Control, Discretisation, DormandPrince, Lanes, PeriodicSquare};
use pde_solvers::{Real, Result, Solver, Stabilised, Terms};

/// The random inputs a, b, α and β.
#[derive(Clone, Default)]
struct Reaction<V>([V; 4]);

impl<V: Real> Terms for Reaction<V> {
    type Value = V;
    #[inline(always)]
    fn nonlinear(&self, _node: usize, values: &[V], out: &mut [V]) {
        let ([a, b, ..], u, v) = (self.0, values[0], values[1]);
        out[1] = u * (b - u * v);
        out[0] = a - u - out[1];
    }
    fn coefficient(&self, operator: usize) -> V {
        self.0[2 + operator]
    }
}

/// The matrices and the initial state on one grid.
#[derive(Clone)]
struct Brusselator(Discretisation, Vec<f64>);

fn brusselator(side: usize) -> Result<Brusselator> {
    let grid = PeriodicSquare { side };
    let fields = Discretisation::new(grid.nodes(), 2)?;
    let matrices = fields.with_operator(grid.laplacian(0))?.with_operator(grid.laplacian(1))?;
    let places = || (0..grid.nodes()).map(|node| grid.position(node));
    let u = places().map(|[_, y]| 22.0 * y * (1.0 - y).powf(1.5));
    let v = places().map(|[x, _]| 27.0 * x * (1.0 - x).powf(1.5));
    Ok(Brusselator(matrices, u.chain(v).collect()))
}

impl Problem for Brusselator {
    type Value = Lanes;
    type Terms<V: Real> = Reaction<V>;
    fn inputs(&self) -> usize {
        4
    }
    fn dimension(&self) -> usize {
        self.0.dimension()
    }
    fn final_time(&self) -> f64 {
        5.0
    }
    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) -> Reaction<V> {
        state.iter_mut().zip(&self.1).for_each(|(value, &start)| *value = V::splat(start));
        Reaction([inputs[0], inputs[1], inputs[2], inputs[3]])
    }
    fn output<V: Real>(&self, _inputs: &[V], state: &[V], outputs: &mut [V]) {
        let sum = state[..self.0.nodes()].iter().fold(V::splat(0.0), |sum, &u| sum + u * u);
        outputs[0] = sum * (1.0 / self.0.nodes() as f64);
    }
    fn solver(&self) -> Result<impl Solver<Value = Lanes, Terms = Reaction<Lanes>> + Send> {
        Ok((
            Assembled::new(&self.0, Reaction::default()),
            Stabilised::new(Control::tolerance(1e-6)),
        ))
    }
}

const RANGES: [[f64; 2]; 4] = [[0.9, 1.1], [3.2, 3.6], [0.01, 0.03], [0.01, 0.03]];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let inputs = Inputs::new(RANGES.map(|[lower, upper]| Distribution::Uniform { lower, upper }))?;
    let problem = brusselator(64)?;
    let training = Training::new(&problem, &inputs.draw(0, Stream::training(0), 0..16), 50)?;
    let integrator = DormandPrince::new(Control::tolerance(1e-4));
    let reduced = training.pod_deim(&problem.0, (12, 24), integrator)?;
    let (full, coarse) = (problem.model().named("64²"), brusselator(16)?.model().named("16²"));

    let pilot = Study::new(&inputs).pilot(&Models::new(&[&full, &coarse, &reduced])?, 64)?;
    let (costs, correlation) = (pilot.costs(), pilot.covariance(0).correlation(0, 2));
    println!("POD-DEIM: {:.0} times as fast, correlation {correlation:.6}", costs[0] / costs[2]);

    let study =
        Study { statistics: vec![Statistic::Mean, Statistic::Sobol], ..Study::new(&inputs) };
    // Declared costs put the budget in full solves, and make the results repeatable.
    let models: [&dyn Model; 3] =
        [&full.with_cost(1.0), &coarse.with_cost(0.03), &reduced.with_cost(0.002)];
    let results = study.run(&Models::new(&models)?, Goal::Budget(300.0))?;
    let output = &results.outputs[0];
    println!("mean {:.6} ± {:.1e}", output.mean.estimate, output.mean.std_error);
    for (name, index) in ["a", "b", "α", "β"].iter().zip(&output.sobol) {
        println!("{name}: main {:.3}, total {:.3}", index.main.estimate, index.total.estimate);
    }
    for model in &results.models {
        println!("{:7} runs of {}", model.evaluations, model.name);
    }
    Ok(())
}

#[cfg(test)]
mod tests;
