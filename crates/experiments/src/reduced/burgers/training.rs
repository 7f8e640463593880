//! The full solves that reduced Burgers models are made from, and the two ways to make one.

use faer::{Mat, MatRef, mat};
use pde_solvers::{Burgers, BurgersParameters, System};
use rom::opinf::{Block, Inference, Model, Term, Trajectory};
use rom::{Pod, Rank};

use super::VISCOSITIES;
use super::stepping::{ReducedBurgers, boundary_inputs};
use crate::{BurgersModel, Case, Result};

/// One pack of SIMD lanes.
const SOLVES: u32 = 8;
const INTERVALS: u32 = 100;
const MOST_MODES: usize = 30;
/// Diffusion makes A thousands of times larger than H. An equal penalty on both would let H
/// absorb errors in A, which makes the model stiff in a way that is slow to integrate.
const QUADRATIC_PENALTY: f64 = 1e3;

/// Trajectories of the full model over a case's inputs, and their POD.
#[derive(Debug, Clone)]
pub struct Training {
    case: Case,
    samples: Vec<BurgersParameters>,
    times: Vec<f64>,
    solves: mfmc_pde::Training<BurgersModel>,
    pod: Pod,
}

impl Training {
    /// Solves for eight viscosities, spaced geometrically, with the boundary values of `burgers-3`
    /// at the corners of their range. The times crowd towards the jump at t = 0.
    pub fn new(case: Case) -> Result<Self> {
        let full = BurgersModel::new(case);
        let [least, most] = VISCOSITIES;
        let sample = |k: u32| {
            let viscosity = least * (most / least).powf(f64::from(k) / f64::from(SOLVES - 1));
            let inputs = [viscosity, [0.9, 1.1][k as usize % 2], [-1.1, -0.9][k as usize / 2 % 2]];
            inputs.into_iter().take(case.dimension())
        };
        let rows: Vec<f64> = (0..SOLVES).flat_map(sample).collect();
        let samples =
            rows.chunks(case.dimension()).map(|row| case.burgers_parameters(row)).collect();
        let time = |k| full.problem.final_time * (f64::from(k) / f64::from(INTERVALS)).powi(3);
        let times: Vec<f64> = (0..=INTERVALS).map(time).collect();

        let solves = mfmc_pde::Training::at_times(&full, &rows, &times)?;
        let pod = Pod::fit(solves.states(), Rank::AtMost(MOST_MODES))?;
        Ok(Self { case, samples, times, solves, pod })
    }

    /// The leading singular values of the snapshots, largest first.
    pub fn singular_values(&self) -> &[f64] {
        self.pod.singular_values()
    }

    /// The model that operator inference learns from the trajectories alone (eqs. 17 to 20).
    pub fn inferred(&self, rank: usize) -> Result<ReducedBurgers> {
        let pod = self.pod.truncated(rank)?;
        let states = pod.compress(self.solves.states())?;
        let count = self.times.len();
        let inputs: Vec<[f64; 4]> = self.samples.iter().map(boundary_inputs).collect();
        let inputs: Vec<_> =
            inputs.iter().map(|u| Mat::from_fn(u.len(), count, |i, _| u[i])).collect();
        let trajectory = |k: usize| {
            Trajectory::new(&self.times, states.subcols(k * count, count))
                .with_inputs(inputs[k].as_ref())
                .with_parameters(std::slice::from_ref(&self.samples[k].viscosity))
        };
        let trajectories: Vec<_> = (0..self.samples.len()).map(trajectory).collect();
        let inference = Inference::continuous(blocks()).penalty(Term::Quadratic, QUADRATIC_PENALTY);
        Ok(ReducedBurgers::new(self.case, "operator inference", pod, inference.fit(&trajectories)?))
    }

    /// The Galerkin projection of the full model's operators (eq. 14), which takes no fitting.
    pub fn galerkin(&self, rank: usize) -> Result<ReducedBurgers> {
        let pod = self.pod.truncated(rank)?;
        let projected = full_operators(pod.basis())?.map(|full| pod.basis().transpose() * full);
        let operators: Vec<_> =
            blocks().into_iter().zip(projected.iter().map(Mat::as_ref)).collect();
        let model = Model::from_operators(&operators, &[VISCOSITIES])?;
        Ok(ReducedBurgers::new(self.case, "Galerkin", pod, model))
    }
}

fn blocks() -> [Block; 3] {
    [Term::Linear.times(0), Term::Quadratic.into(), Term::Input.into()]
}

/// A, H and B with the columns of reduced operators, but still a row for each interior node.
fn full_operators(basis: MatRef<'_, f64>) -> Result<[Mat<f64>; 3]> {
    let (nodes, rank) = basis.shape();
    let mut system = Burgers::default().system::<f64>()?;
    system.set(1.0, 0.0, 0.0);
    let modes = basis.to_owned();
    let mut linear = Mat::zeros(nodes, rank);
    for i in 0..rank {
        system.add_linear(modes.col_as_slice(i), linear.col_as_slice_mut(i));
    }

    // F is quadratic, so the term in qᵢqⱼ is (F(vᵢ + vⱼ) − F(vᵢ − vⱼ)) / 2, and half that for i = j.
    let mut convection = |state: Mat<f64>| {
        let mut out = Mat::zeros(nodes, 1);
        system.add_nonlinear(state.col_as_slice(0), out.col_as_slice_mut(0));
        out
    };
    let mut quadratic = Mat::zeros(nodes, rank * (rank + 1) / 2);
    for (column, (i, j)) in (0..rank).flat_map(|i| (0..=i).map(move |j| (i, j))).enumerate() {
        let (first, second) = (basis.subcols(i, 1), basis.subcols(j, 1));
        let difference = convection(first + second) - convection(first - second);
        quadratic.subcols_mut(column, 1).copy_from(difference * if i == j { 0.25 } else { 0.5 });
    }

    // The forcing is linear in the four inputs, so four settings determine it.
    let mut forcing = Mat::zeros(nodes, 4);
    for (k, [mu, left, right]) in
        [[1.0, 1.0, 0.0], [1.0, 0.0, 1.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].into_iter().enumerate()
    {
        system.set(mu, left, right);
        system.add_input(0.0, forcing.col_as_slice_mut(k));
    }
    let unmix = mat![
        [1.0, 0.0, 0.0, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [-1.0, 0.0, 1.0, 0.0],
        [0.0, -1.0, 0.0, 1.0]
    ];
    Ok([linear, quadratic, forcing * unmix])
}
