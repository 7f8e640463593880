//! A new equation, from its definition to an estimate, with `pde-solvers`, `rom` and `mfmc` alone.
//!
//! The Allen–Cahn equation is uₜ = ε uₓₓ + u − u³ on [0, 1], with no flux at the ends. The
//! diffusivity ε and six cosine modes of the initial state are random. The output is the mean of u²
//! at t = 3, which shows how far the two phases have separated.

use std::f64::consts::PI;

use mfmc::{Candidate, Distribution, Hierarchy, Inputs, Model, ModelError, Trained, batch};
use pde_solvers::{Control, DormandPrince, Integrator, LANES, Lanes, Real, System, snapshots};
use rom::faer::MatRef;
use rom::{Deim, Pod, PodDeim, Pointwise, Rank, Selection};

const NODES: usize = 256;
const INPUTS: usize = 7;
const SPAN: [f64; 2] = [0.0, 3.0];

/// The equation on equal cells, for one sample (`f64`) or a sample in each SIMD lane (`Lanes`).
struct AllenCahn<V> {
    nodes: usize,
    diffusivity: V,
}

impl<V: Real> System for AllenCahn<V> {
    type Value = V;

    fn dimension(&self) -> usize {
        self.nodes
    }

    #[inline(always)]
    fn add_linear(&mut self, u: &[V], out: &mut [V]) {
        let scale = self.diffusivity * (self.nodes * self.nodes) as f64;
        for (j, out) in out.iter_mut().enumerate() {
            *out += scale * (u[j.saturating_sub(1)] + u[(j + 1).min(self.nodes - 1)] - u[j] * 2.0);
        }
    }

    #[inline(always)]
    fn add_nonlinear(&mut self, u: &[V], out: &mut [V]) {
        for (out, &u) in out.iter_mut().zip(u) {
            *out += u - u * u * u;
        }
    }
}

/// What POD-DEIM needs of the equation while it runs.
impl<V: Real> Pointwise<V> for AllenCahn<V> {
    #[inline(always)]
    fn nonlinear(&self, _node: usize, u: &mut [V]) {
        u[0] -= u[0] * u[0] * u[0];
    }

    #[inline(always)]
    fn linear_factor(&self) -> V {
        self.diffusivity
    }
}

/// The equation and the initial state for up to eight rows of inputs.
fn start(nodes: usize, rows: &[f64]) -> (AllenCahn<Lanes>, Vec<Lanes>) {
    let input = |k: usize| Lanes::gather(rows.as_chunks::<INPUTS>().0, |row| row[k]);
    let mut state = vec![Lanes::ZERO; nodes];
    for (j, u) in state.iter_mut().enumerate() {
        let x = (j as f64 + 0.5) / nodes as f64;
        (1..INPUTS).for_each(|k| *u += input(k) * (PI * k as f64 * x).cos());
    }
    (AllenCahn { nodes, diffusivity: input(0) }, state)
}

/// A model, from a way to make each worker's solver, which takes a pack of samples to t = 3.
fn model<S>(nodes: usize, solver: impl Fn() -> S + Sync) -> impl Model
where
    S: FnMut(AllenCahn<Lanes>, &mut [Lanes]) -> Result<(), ModelError> + Send,
{
    batch(1, move || {
        let mut solve = solver();
        move |rows: &[f64], outputs: &mut [f64]| {
            for (rows, outputs) in rows.chunks(LANES * INPUTS).zip(outputs.chunks_mut(LANES)) {
                let (equation, mut state) = start(nodes, rows);
                solve(equation, &mut state)?;
                let sum = state.iter().fold(Lanes::ZERO, |sum, &u| sum + u * u);
                outputs.copy_from_slice(&(sum * (1.0 / nodes as f64)).0[..outputs.len()]);
            }
            Ok(())
        }
    })
}

/// The solver on a grid. A sample that fails ends as NaN, which is all that `mfmc` needs to know.
fn on_grid(nodes: usize, tolerance: f64) -> impl Model {
    let solver = move || {
        let mut integrator = DormandPrince::new(Control::tolerance(tolerance));
        move |mut equation: AllenCahn<Lanes>, state: &mut [Lanes]| {
            Ok(integrator.integrate(&mut equation, state, &SPAN, |_, _| {}).map(drop)?)
        }
    };
    model(nodes, solver).named(format!("{nodes} nodes"))
}

/// POD-DEIM models of two ranks, from the trajectories of eight rows of inputs.
fn reduce(rows: &[f64]) -> Trained<'static> {
    let (mut equation, mut state) = start(NODES, rows);
    let times: Vec<f64> = (0..=20).map(|k| SPAN[1] * f64::from(k) / 20.0).collect();
    let mut integrator = DormandPrince::new(Control::tolerance(1e-6));
    let runs = snapshots(&mut integrator, &mut equation, &mut state, &times)?;
    let states: Vec<f64> = runs.iter().flat_map(|run| run.states.clone()).collect();
    let terms: Vec<f64> = runs.iter().flat_map(|run| run.nonlinear.clone()).collect();
    let pod = |columns: &[f64], rank| {
        let matrix = MatRef::from_column_major_slice(columns, NODES, columns.len() / NODES);
        Pod::fit(matrix, Rank::AtMost(rank))
    };

    let mut models: Vec<Box<dyn Model>> = Vec::new();
    for rank in [12, 20] {
        let deim = Deim::fit(pod(&terms, rank + 8)?.basis(), Selection::Pivoted)?;
        let unit = || AllenCahn { nodes: NODES, diffusivity: 1.0 };
        let reduced = PodDeim::fit(&pod(&states, rank)?, &deim, &mut unit())?;
        let solver = move || {
            let integrator = DormandPrince::new(Control::tolerance(1e-3));
            let idle = AllenCahn { nodes: NODES, diffusivity: Lanes::ZERO };
            let mut solver = reduced.solver(idle, integrator);
            move |equation, state: &mut [Lanes]| {
                solver.system_mut().terms = equation;
                Ok(solver.solve(state, &SPAN).map(drop)?)
            }
        };
        models.push(Box::new(model(NODES, solver).named(format!("POD-DEIM, rank {rank}"))));
    }
    Ok(models)
}

fn main() -> mfmc::Result<()> {
    let mut distributions = [Distribution::Normal { mean: 0.0, std_dev: 0.1 }; INPUTS];
    distributions[0] = Distribution::Uniform { lower: 0.002, upper: 0.004 };
    let inputs = Inputs::new(distributions)?;

    let mut hierarchy = Hierarchy::new(&inputs, on_grid(NODES, 1e-6));
    hierarchy.candidates.push(Candidate::ready(on_grid(32, 1e-3)));
    hierarchy.candidates.push(Candidate::trained(LANES, 3.0 * LANES as f64, reduce));
    let outcome = hierarchy.run(1e-4)?;

    let output = &outcome.results.outputs[0];
    println!("mean {:.5} ± {:.5}", output.mean.estimate, output.mean.std_error);
    let solves = output.variance.estimate / output.mean.std_error.powi(2);
    println!("in {:.2} s; plain Monte Carlo needs {solves:.1e} solves", outcome.seconds.total);
    for trial in &outcome.trials {
        let verdict = if trial.chosen { "chosen" } else { "left out" };
        let (cost, unexplained) = (trial.relative_cost, trial.unexplained);
        println!("{verdict:8}  cost {cost:.1e}  1 − ρ² {unexplained:.1e}  {}", trial.name);
    }
    Ok(())
}
