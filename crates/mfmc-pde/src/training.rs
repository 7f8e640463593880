//! Full solves, and the reduced models that they train.

use bytemuck::{cast_slice, cast_slice_mut};
use mfmc::{Evaluator, Model, ModelError, ModelInfo};
use pde_solvers::{
    Assembled, Discretisation, Integrator, LANES, Lanes, Real, Solver, System, Terms,
};
use rayon::prelude::*;
use rom::faer::{Mat, MatMut, MatRef};
use rom::opinf::{Batch, Inference, Trajectory};
use rom::{Pod, PodOptions, ProjectedSystem, Rank, Selection, StencilDeim};

use crate::model::{check_samples, set_up};
use crate::{Error, Problem, Result, evaluator};

/// The trajectories of some samples of a problem.
#[derive(Debug, Clone)]
pub struct Training<P> {
    problem: P,
    samples: Vec<f64>,
    times: Vec<f64>,
    /// Sample by sample, and within that time by time.
    states: Vec<f64>,
}

impl<P: Problem> Training<P> {
    /// Solves each row of `samples` on all threads, and keeps its state at both ends of each of
    /// `intervals` equal spans of time.
    ///
    /// # Errors
    /// If the samples do not fit the problem, there is no interval, or a solve fails.
    pub fn new(problem: &P, samples: &[f64], intervals: u32) -> Result<Self> {
        let (inputs, dimension) = (problem.inputs(), problem.dimension());
        let rows: Vec<usize> = (0..samples.len() / inputs.max(1)).collect();
        check_samples(inputs, samples, rows.len().max(1))?;
        let time = |index| problem.final_time() * f64::from(index) / f64::from(intervals);
        let times: Vec<f64> = (0..=intervals).map(time).collect();

        let (length, width) = (dimension.max(1) * times.len(), P::Value::WIDTH);
        let mut states = vec![f64::NAN; length * rows.len()];
        let solve = |(rows, trajectories): (&[usize], &mut [f64])| -> Result<()> {
            let zeros = |count: usize| vec![P::Value::splat(0.0); count];
            let mut state = zeros(dimension);
            let terms = set_up(problem, (samples, rows), &mut zeros(inputs), &mut state);
            problem.solver()?.advance(terms, &mut state, &times, |index, state| {
                for (lane, trajectory) in trajectories.chunks_mut(length).enumerate() {
                    let snapshot = trajectory[index * dimension..].iter_mut();
                    snapshot.zip(state).for_each(|(value, pack)| *value = pack.lane(lane));
                }
            })?;
            let failed = |run: &[f64]| !run.iter().all(|value| value.is_finite());
            match trajectories.chunks(length).position(failed) {
                Some(lane) => Err(Error::Training(samples[rows[lane] * inputs..][..inputs].into())),
                None => Ok(()),
            }
        };
        rows.par_chunks(width).zip(states.par_chunks_mut(width * length)).try_for_each(solve)?;
        Ok(Self { problem: problem.clone(), samples: samples.to_vec(), times, states })
    }

    /// The states, one after another: those of the first sample, then those of the second.
    pub fn values(&self) -> &[f64] {
        &self.states
    }

    /// The same, one to a column.
    pub fn states(&self) -> MatRef<'_, f64> {
        self.matrix(&self.states)
    }

    fn matrix<'a>(&self, values: &'a [f64]) -> MatRef<'a, f64> {
        let rows = self.problem.dimension();
        MatRef::from_column_major_slice(values, rows, values.len() / rows)
    }

    /// The POD of the states, with the fields brought to one scale.
    fn pod(&self, full: &Discretisation, rank: usize, centre: bool) -> Result<Pod> {
        let (expected, found) = (full.dimension(), self.problem.dimension());
        if expected != found {
            return Err(pde_solvers::Error::Dimension { expected, found }.into());
        }
        let scaled_variables = Some(full.fields());
        let options = PodOptions { centre, scaled_variables, ..PodOptions::default() };
        Ok(Pod::fit_with(self.states(), Rank::AtMost(rank), &options)?)
    }

    /// The terms of each sample.
    fn terms(&self) -> impl Iterator<Item = P::Terms<f64>> {
        let mut state = vec![0.0; self.problem.dimension()];
        let rows = self.samples.chunks(self.problem.inputs());
        rows.map(move |row| self.problem.set_up(row, &mut state))
    }
}

impl<P: Problem> Training<P>
where
    P::Terms<f64>: Terms<Value = f64>,
    P::Terms<Lanes>: Terms<Value = Lanes> + Default + Clone + Send + Sync,
{
    /// The [`StencilDeim`] model of `full`, with up to `rank` modes and up to so many `points`, which
    /// `integrator` advances. Take about twice as many points as modes.
    ///
    /// # Errors
    /// If the discretisation does not fit the problem, a size is zero, or F is zero throughout.
    pub fn pod_deim<I>(
        &self,
        full: &Discretisation,
        (rank, points): (usize, usize),
        integrator: I,
    ) -> Result<impl Model + use<P, I>>
    where
        I: Integrator<ProjectedSystem<P::Terms<Lanes>>> + Clone + Send + Sync,
    {
        let pod = self.pod(full, rank, true)?;
        let (mut nonlinear, rows) = (vec![0.0; self.states.len()], full.dimension());
        let length = rows * self.times.len();
        let runs = self.states.chunks(length).zip(nonlinear.chunks_mut(length));
        for ((states, nonlinear), terms) in runs.zip(self.terms()) {
            let mut system = Assembled::new(full, terms);
            for (state, term) in states.chunks(rows).zip(nonlinear.chunks_mut(rows)) {
                system.add_nonlinear(state, term);
            }
        }
        let (nonlinear, points) = (self.matrix(&nonlinear), Rank::AtMost(points));
        let model = StencilDeim::fit(full, &pod, nonlinear, points, Selection::Pivoted)?;

        let name = format!("POD-DEIM, {} modes, {} points", pod.rank(), model.points().len());
        let mut solver = model.solver(P::Terms::<Lanes>::default(), integrator);
        let times = [0.0, self.problem.final_time()];
        Ok(Reduced::new(&self.problem, name, move |terms, state| {
            solver.system_mut().set_terms(terms);
            Ok(solver.solve(state, &times).map(drop)?)
        }))
    }

    /// The model of up to `rank` modes that `inference` learns from the states, with steps of this
    /// `tolerance`. Its parameters are the coefficients of the operators of `full`, in order. It
    /// sees no other parameter of the terms, and no input.
    ///
    /// # Errors
    /// If the discretisation does not fit the problem, or the fit fails.
    pub fn inferred(
        &self,
        full: &Discretisation,
        rank: usize,
        inference: &Inference,
        tolerance: f64,
    ) -> Result<impl Model + use<P>> {
        let (pod, count) = (self.pod(full, rank, false)?, full.operators().len());
        let coordinates = pod.compress(self.states())?;
        let coefficients =
            |terms: P::Terms<f64>| (0..count).map(|k| terms.coefficient(k)).collect();
        let parameters: Vec<Vec<f64>> = self.terms().map(coefficients).collect();
        let length = self.times.len();
        let trajectory = |sample: usize| {
            Trajectory::new(&self.times, coordinates.subcols(sample * length, length))
                .with_parameters(&parameters[sample])
        };
        let model = inference.fit(&(0..parameters.len()).map(trajectory).collect::<Vec<_>>())?;

        let name = format!("operator inference, rank {}", pod.rank());
        let (shared, times) = (std::sync::Arc::new((pod, model)), [0.0, self.problem.final_time()]);
        Ok(Reduced::new(&self.problem, name, move |terms, state| {
            let ((pod, model), rows) = (&*shared, state.len());
            let initial =
                pod.compress(MatRef::from_row_major_slice(cast_slice(state), rows, LANES))?;
            let parameters = Mat::from_fn(count, LANES, |k, lane| terms.coefficient(k).0[lane]);
            let batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
            let batch = batch.with_tolerance(tolerance).allow_extrapolation();
            let states = pod.reconstruct(model.predict_each(&batch, &times)?.final_states())?;
            MatMut::from_row_major_slice_mut(cast_slice_mut(state), rows, LANES).copy_from(states);
            Ok(())
        }))
    }
}

/// A problem with another way to its final state, of which each worker gets a copy.
struct Reduced<P, F> {
    problem: P,
    name: String,
    solve: F,
}

impl<P: Problem, F> Reduced<P, F>
where
    F: FnMut(P::Terms<Lanes>, &mut [Lanes]) -> Result<(), ModelError>,
{
    fn new(problem: &P, name: String, solve: F) -> Self {
        Self { problem: problem.clone(), name, solve }
    }
}

impl<P: Problem, F> Model for Reduced<P, F>
where
    F: FnMut(P::Terms<Lanes>, &mut [Lanes]) -> Result<(), ModelError> + Clone + Send + Sync,
{
    fn evaluator(&self) -> Evaluator<'_> {
        evaluator(&self.problem, self.solve.clone())
    }

    fn outputs(&self) -> usize {
        self.problem.outputs()
    }

    fn info(&self) -> ModelInfo {
        ModelInfo { name: Some(self.name.clone()), ..ModelInfo::default() }
    }
}
