//! Full solves, and the reduced models that they train.

use std::sync::Arc;

use mfmc::{Evaluator, Model, ModelError, ModelInfo};
use pde_solvers::{Assembled, Discretisation, Integrator, Lanes, Real, Solver, System, Terms};
use rayon::prelude::*;
use rom::faer::{Mat, MatRef};
use rom::opinf::{Inference, Trajectory};
use rom::{Pod, PodOptions, ProjectedSystem, Rank, Selection, StencilDeim};

use crate::inferred::Inferred;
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
        let time = |index| problem.final_time() * f64::from(index) / f64::from(intervals);
        Self::at_times(problem, samples, &(0..=intervals).map(time).collect::<Vec<_>>())
    }

    /// The same at any increasing `times`, the first of which is that of the initial state.
    ///
    /// # Errors
    /// If the samples do not fit the problem, the times do not increase, or a solve fails.
    pub fn at_times(problem: &P, samples: &[f64], times: &[f64]) -> Result<Self> {
        let (inputs, dimension) = (problem.inputs(), problem.dimension());
        let rows: Vec<usize> = (0..samples.len() / inputs.max(1)).collect();
        check_samples(inputs, samples, rows.len().max(1))?;
        if times.is_empty() {
            return Err(pde_solvers::Error::Times.into());
        }

        let (length, width) = (dimension.max(1) * times.len(), P::Value::WIDTH);
        let mut states = vec![f64::NAN; length * rows.len()];
        let solve = |(rows, trajectories): (&[usize], &mut [f64])| -> Result<()> {
            let zeros = |count: usize| vec![P::Value::splat(0.0); count];
            let mut state = zeros(dimension);
            let terms = set_up(problem, (samples, rows), &mut zeros(inputs), &mut state);
            let failures =
                problem.solver()?.advance(terms, &mut state, times, |index, state| {
                    for (lane, trajectory) in trajectories.chunks_mut(length).enumerate() {
                        let snapshot = trajectory[index * dimension..].iter_mut();
                        snapshot.zip(state).for_each(|(value, pack)| *value = pack.lane(lane));
                    }
                })?;
            // A spare lane repeats the last sample, so it is never the first to fail.
            match failures.into_iter().next() {
                Some((lane, reason)) => Err(Error::Training {
                    inputs: samples[rows[lane] * inputs..][..inputs].into(),
                    reason,
                }),
                None => Ok(()),
            }
        };
        rows.par_chunks(width).zip(states.par_chunks_mut(width * length)).try_for_each(solve)?;
        Ok(Self {
            problem: problem.clone(),
            samples: samples.to_vec(),
            times: times.to_vec(),
            states,
        })
    }

    /// The states, one after another: those of the first sample, then those of the second.
    pub fn values(&self) -> &[f64] {
        &self.states
    }

    /// The same, one to a column.
    pub fn states(&self) -> MatRef<'_, f64> {
        self.matrix(&self.states)
    }

    /// The nonlinear term at each of the [`values`](Self::values), in the system that each sample's
    /// terms give.
    pub fn nonlinear_terms<S: System<Value = f64>>(
        &self,
        mut system_of: impl FnMut(P::Terms<f64>) -> S,
    ) -> Vec<f64> {
        let (mut nonlinear, rows) = (vec![0.0; self.states.len()], self.problem.dimension());
        let length = rows * self.times.len();
        let runs = self.states.chunks(length).zip(nonlinear.chunks_mut(length));
        for ((states, nonlinear), terms) in runs.zip(self.terms::<f64>()) {
            let mut system = system_of(terms);
            for (state, term) in states.chunks(rows).zip(nonlinear.chunks_mut(rows)) {
                system.add_nonlinear(state, term);
            }
        }
        nonlinear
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

    /// The terms of each sample, in every lane.
    fn terms<V: Real>(&self) -> impl Iterator<Item = P::Terms<V>> {
        let zeros = |count: usize| vec![V::splat(0.0); count];
        let (mut inputs, mut state) =
            (zeros(self.problem.inputs()), zeros(self.problem.dimension()));
        let rows = self.samples.chunks(self.problem.inputs());
        rows.map(move |row| set_up(&self.problem, (row, &[0]), &mut inputs, &mut state))
    }
}

impl<P: Problem> Training<P>
where
    P::Terms<f64>: Terms<Value = f64>,
    P::Terms<Lanes>: Terms<Value = Lanes> + Clone + Send + Sync,
{
    /// The [`StencilDeim`] model of `full`, with up to `rank` modes and up to so many `points`, which
    /// `integrator` advances. Take about twice as many points as modes.
    ///
    /// # Errors
    /// If the discretisation does not fit the problem, or a size is zero.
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
        let nonlinear = self.nonlinear_terms(|terms| Assembled::new(full, terms));
        let (nonlinear, points) = (self.matrix(&nonlinear), Rank::AtMost(points));
        let model = StencilDeim::fit(full, &pod, nonlinear, points, Selection::Pivoted)?;

        let name = format!("POD-DEIM, {} modes, {} points", pod.rank(), model.points().len());
        let first = self.terms::<Lanes>().next().expect("a training has a sample");
        let mut solver = model.solver(first, integrator);
        let times = [0.0, self.problem.final_time()];
        Ok(Reduced::new(&self.problem, name, move |terms, state| {
            solver.system_mut().set_terms(terms);
            Ok(solver.solve(state, &times).map(drop)?)
        }))
    }

    /// The model of up to `rank` modes that `inference` learns from the states, with steps of this
    /// `tolerance`.
    ///
    /// Parameter k is [`Terms::coefficient`] k. To let the model see another value, such as a rate
    /// in F, give it as a coefficient after those of the operators of `full`. The inputs are
    /// [`Terms::input`].
    ///
    /// # Errors
    /// If the discretisation does not fit the problem, its input varies while `inference` has no term
    /// for that, or the fit fails.
    pub fn inferred(
        &self,
        full: &Discretisation,
        rank: usize,
        inference: &Inference,
        tolerance: f64,
    ) -> Result<impl Model + use<P>> {
        let pod = self.pod(full, rank, false)?;
        let (coordinates, length) = (pod.compress(self.states())?, self.times.len());
        let count = full.operators().len().max(inference.parameters());
        let describe = |terms: P::Terms<f64>| {
            let mut inputs = Mat::zeros(full.input().ncols(), length);
            for (column, &time) in self.times.iter().enumerate() {
                terms.input(time, inputs.col_as_slice_mut(column));
            }
            ((0..count).map(|k| terms.coefficient(k)).collect(), inputs)
        };
        let runs: Vec<(Vec<f64>, Mat<f64>)> = self.terms::<f64>().map(describe).collect();
        let mut columns = runs.iter().flat_map(|(_, inputs)| inputs.col_iter());
        if !inference.has_inputs() && columns.any(|input| input != runs[0].1.col(0)) {
            return Err(Error::UnseenInput);
        }
        let inputs = if inference.has_inputs() { full.input().ncols() } else { 0 };
        let trajectory = |sample: usize| {
            Trajectory::new(&self.times, coordinates.subcols(sample * length, length))
                .with_parameters(&runs[sample].0)
                .with_inputs(runs[sample].1.subrows(0, inputs))
        };
        let model = inference.fit(&(0..runs.len()).map(trajectory).collect::<Vec<_>>())?;

        let name = format!("operator inference, rank {}", pod.rank());
        let final_time = self.problem.final_time();
        let inferred = Arc::new(Inferred { pod, model, inputs, tolerance, final_time });
        Ok(Reduced::new(
            &self.problem,
            name,
            move |terms, state| Ok(inferred.solve(&terms, state)?),
        ))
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
