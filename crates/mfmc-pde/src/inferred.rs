//! A pack of a problem's samples on its way through a model from operator inference.

use bytemuck::{cast_slice, cast_slice_mut};
use pde_solvers::{LANES, Lanes, Real, Terms};
use rom::Pod;
use rom::faer::{Mat, MatMut, MatRef};
use rom::opinf::{Batch, Model};

pub(crate) struct Inferred {
    pub(crate) pod: Pod,
    pub(crate) model: Model,
    /// The length of the model's u.
    pub(crate) inputs: usize,
    pub(crate) tolerance: f64,
    pub(crate) final_time: f64,
}

impl Inferred {
    /// Takes `state` to the final time. A sample that is not finite, or that fails, ends as NaN.
    pub(crate) fn solve(
        &self,
        terms: &(impl Terms<Value = Lanes> + Sync),
        state: &mut [Lanes],
    ) -> rom::Result<()> {
        let rows = state.len();
        let initial =
            self.pod.compress(MatRef::from_row_major_slice(cast_slice(state), rows, LANES))?;
        let count = self.model.parameter_ranges().len();
        let parameters = Mat::from_fn(count, LANES, |k, lane| terms.coefficient(k).0[lane]);
        // A batch refuses values that are not finite, so it gets only the other lanes.
        let finite = |&lane: &usize| {
            initial.col(lane).is_all_finite() && parameters.col(lane).is_all_finite()
        };
        let lanes: Vec<usize> = (0..LANES).filter(finite).collect();
        let [initial, parameters] = [&initial, &parameters]
            .map(|all| Mat::from_fn(all.nrows(), lanes.len(), |row, k| all[(row, lanes[k])]));

        let input = |sample: usize, time: f64, out: &mut [f64]| {
            let mut packs = vec![Lanes::ZERO; out.len()];
            terms.input(Lanes::splat(time), &mut packs);
            out.iter_mut().zip(packs).for_each(|(out, pack)| *out = pack.0[lanes[sample]]);
        };
        let mut batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
        if self.inputs > 0 {
            batch = batch.with_input_function(&input);
            if terms.longest_step().is_finite() {
                batch = batch.with_longest_step(terms.longest_step());
            }
        }
        let batch = batch.with_tolerance(self.tolerance).allow_extrapolation();
        let prediction = self.model.predict_each(&batch, &[0.0, self.final_time])?;

        let mut ends = Mat::full(self.pod.rank(), LANES, f64::NAN);
        for (&lane, end) in lanes.iter().zip(prediction.final_states().col_iter()) {
            ends.col_mut(lane).copy_from(end);
        }
        let states = self.pod.reconstruct(ends.as_ref())?;
        MatMut::from_row_major_slice_mut(cast_slice_mut(state), rows, LANES).copy_from(states);
        Ok(())
    }
}
