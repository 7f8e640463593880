//! A problem's samples on their way through a solver, in packs.

use mfmc::{Evaluator, Model, ModelError};
use pde_solvers::{Real, Solver, simd};

use crate::{Error, Problem};

/// The model of a problem's full solver.
pub(crate) struct Full<P>(pub(crate) P);

impl<P: Problem> Model for Full<P> {
    fn evaluator(&self) -> Evaluator<'_> {
        full_evaluator(&self.0)
    }

    fn outputs(&self) -> usize {
        self.0.outputs()
    }
}

/// An evaluator that runs the full solver of `problem`, for a [`Model`] of your own type.
pub fn full_evaluator<P: Problem>(problem: &P) -> Evaluator<'_> {
    match problem.solver() {
        Ok(mut solver) => evaluator(problem, move |terms, state| {
            solver.advance(terms, state, &[0.0, problem.final_time()], |_, _| {})?;
            Ok(())
        }),
        Err(error) => Box::new(move |_, _| Err(error.clone().into())),
    }
}

/// An evaluator of `problem` in which `solve` takes each pack from its initial to its final state.
/// It leaves a sample that fails as NaN, and that gives NaN whatever the problem's output makes of it.
pub fn evaluator<'a, P: Problem, V: Real>(
    problem: &'a P,
    mut solve: impl FnMut(P::Terms<V>, &mut [V]) -> Result<(), ModelError> + Send + 'a,
) -> Evaluator<'a> {
    let (dimension, width) = (problem.inputs(), problem.outputs());
    let zeros = |count: usize| vec![V::splat(0.0); count];
    let (mut inputs, mut outputs) = (zeros(dimension), zeros(width));
    let (mut state, mut order) = (zeros(problem.dimension()), Vec::new());
    Box::new(move |samples, results| {
        let rows = results.len() / width.max(1);
        check_samples(dimension, samples, rows)?;
        // A pack waits for its slowest lane, and like inputs take like numbers of steps.
        order.clear();
        order.extend(0..rows);
        order.sort_unstable_by(|a, b| samples[a * dimension].total_cmp(&samples[b * dimension]));
        for pack in order.chunks(V::WIDTH) {
            let terms = set_up(problem, (samples, pack), &mut inputs, &mut state);
            solve(terms, &mut state)?;
            outputs.fill(V::splat(0.0));
            simd(
                #[inline(always)]
                || problem.output(&inputs, &state, &mut outputs),
            );
            // Zero, or NaN where the sample has failed.
            let failure = state.first().map_or(V::splat(0.0), |&value| value * 0.0);
            for (lane, &row) in pack.iter().enumerate() {
                for (result, output) in results[row * width..].iter_mut().zip(&outputs) {
                    *result = output.lane(lane) + failure.lane(lane);
                }
            }
        }
        Ok(())
    })
}

/// Requires so many `rows` of so many `inputs`.
pub(crate) fn check_samples(inputs: usize, samples: &[f64], rows: usize) -> Result<(), Error> {
    let values = samples.len();
    if inputs > 0 && values == rows * inputs {
        Ok(())
    } else {
        Err(Error::Inputs { inputs, values, rows })
    }
}

/// Puts some `rows` of `samples` in the lanes of `inputs`, with the last in any spare ones, and
/// sets them up.
pub(crate) fn set_up<P: Problem, V: Real>(
    problem: &P,
    (samples, rows): (&[f64], &[usize]),
    inputs: &mut [V],
    state: &mut [V],
) -> P::Terms<V> {
    for (index, input) in inputs.iter_mut().enumerate() {
        let row = |lane: usize| rows[lane.min(rows.len() - 1)];
        *input = V::from_fn(|lane| samples[row(lane) * problem.inputs() + index]);
    }
    state.fill(V::splat(0.0));
    simd(
        #[inline(always)]
        || problem.set_up(inputs, state),
    )
}
