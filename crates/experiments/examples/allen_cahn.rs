//! A new equation, from its definition to an estimate, with `pde-solvers`, `rom` and `mfmc` alone.
//!
//! The Allen–Cahn equation is uₜ = ε uₓₓ + u − u³ on [0, 1], with no flux at the ends. The
//! diffusivity ε and six cosine modes of the initial state are random. The output is the mean of u²
//! at t = 3, which shows how far the two phases have separated.

use std::f64::consts::PI;

use mfmc::{
    Candidate, Distribution, Hierarchy, Inputs, Model, ModelError, Outcome, Trained, batch,
};
use pde_solvers::{
    Control, DormandPrince, Integrator, LANES, Lanes, Real, Snapshots, System, snapshots,
};
use rom::faer::Mat;
use rom::{Deim, Pod, PodDeim, Pointwise, Rank, Selection};

const NODES: usize = 256;
const INPUTS: usize = 7;
const SPAN: [f64; 2] = [0.0, 3.0];

/// The equation on equal cells, for one sample (`f64`) or a sample in each SIMD lane (`Lanes`).
#[derive(Clone)]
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

/// A model, from a solver that takes a pack of samples to t = 3. Each worker gets a copy of it.
/// A sample that fails ends as NaN, which is all that `mfmc` needs to know.
fn model<S>(nodes: usize, solve: S) -> impl Model
where
    S: FnMut(AllenCahn<Lanes>, &mut [Lanes]) -> Result<(), ModelError> + Clone + Send + Sync,
{
    batch(1, move || {
        let mut solve = solve.clone();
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

fn on_grid(nodes: usize, tolerance: f64) -> impl Model {
    let mut integrator = DormandPrince::new(Control::tolerance(tolerance));
    model(nodes, move |mut equation, state| {
        Ok(integrator.integrate(&mut equation, state, &SPAN, |_, _| {}).map(drop)?)
    })
}

/// A POD-DEIM model of 16 modes and 24 points, from the trajectories of eight rows of inputs.
fn reduce(rows: &[f64]) -> Trained<'static> {
    let (mut equation, mut state) = start(NODES, rows);
    let times: Vec<f64> = (0..=20).map(|k| SPAN[1] * f64::from(k) / 20.0).collect();
    let mut integrator = DormandPrince::new(Control::tolerance(1e-6));
    let runs = snapshots(&mut integrator, &mut equation, &mut state, &times)?;
    let pod = |of: fn(&Snapshots<f64>) -> &[f64], rank| {
        let columns: Vec<&[f64]> = runs.iter().flat_map(|run| of(run).chunks(NODES)).collect();
        Pod::fit(Mat::from_fn(NODES, columns.len(), |i, j| columns[j][i]).as_ref(), rank)
    };
    let states = pod(|run| &run.states, Rank::AtMost(16))?;
    let deim = Deim::fit(pod(|run| &run.nonlinear, Rank::AtMost(24))?.basis(), Selection::Pivoted)?;
    let reduced = PodDeim::fit(&states, &deim, &mut AllenCahn { nodes: NODES, diffusivity: 1.0 })?;

    let mut solver = reduced.solver(equation, DormandPrince::new(Control::tolerance(1e-3)));
    let reduced = model(NODES, move |equation, state| {
        solver.system_mut().set_terms(equation);
        Ok(solver.solve(state, &SPAN).map(drop)?)
    });
    Ok(vec![Box::new(reduced.named("POD-DEIM"))])
}

fn main() -> mfmc::Result<()> {
    let mut distributions = [Distribution::Normal { mean: 0.0, std_dev: 0.1 }; INPUTS];
    distributions[0] = Distribution::Uniform { lower: 0.002, upper: 0.004 };
    let inputs = Inputs::new(distributions)?;

    let mut hierarchy = Hierarchy::new(&inputs, on_grid(NODES, 1e-6).named("full model"));
    hierarchy.candidates.push(Candidate::ready(on_grid(32, 1e-3).named("coarse grid")));
    hierarchy.candidates.push(Candidate::trained(LANES, 3.0 * LANES as f64, reduce));
    let Outcome { results, seconds, .. } = hierarchy.run(1e-4)?;

    let mean = results.outputs[0].mean;
    println!("mean {:.5} ± {:.5}, in {:.2} s", mean.estimate, mean.std_error, seconds.total);
    for model in results.models {
        println!("{:8} runs of the {}", model.evaluations, model.name);
    }
    Ok(())
}
