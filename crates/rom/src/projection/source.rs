//! What a system adds besides A y and F(y), which its projection must keep.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{ColRef, Mat, MatRef};
use pde_solvers::System;
use serde::{Deserialize, Serialize};

use super::parts;
use crate::error::check_size;
use crate::linalg::product;
use crate::{Error, Pod, Rank, Result, Scalar};

/// An input is asked for at 0, and at this many times in each decade from 10⁻⁹ to 10⁹. That finds
/// any change that lasts 4% of the time at which it starts.
const PROBES_PER_DECADE: i32 = 64;
const DECADES: i32 = 9;
/// The most declared breakpoints after which it is asked for too.
const MOST_BREAKPOINTS: usize = 64;
/// A change of this part of an input stands well clear of [`AGREEMENT`], so the search can end there.
/// It should end early, since a tabulated input may not reach to later times.
const CLEAR_CHANGE: f64 = 1e-2;
/// Vectors that should be equal may differ by this part of their size, through round-off.
const AGREEMENT: f64 = 1e-9;

/// The projection of the term that a system's `add_input` adds, as real values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Source {
    #[default]
    None,
    Constant(Vec<f64>),
    /// Its values at some times. The model cannot run without an input matrix.
    Varying(Vec<f64>),
}

impl Source {
    /// Asks `full` for its input until a time shows clearly that it varies, and then after each
    /// breakpoint. Also returns a time after 0 at which it can be asked.
    pub(super) fn probe<T: Scalar>(
        pod: &Pod<T>,
        full: &mut impl System<Value = f64>,
    ) -> (Self, f64) {
        let next = |&time: &f64| Some(full.next_breakpoint(time)).filter(|next| next.is_finite());
        let breakpoints: Vec<f64> =
            std::iter::successors(Some(f64::MIN), next).skip(1).take(MOST_BREAKPOINTS).collect();
        let mut input_at = |time: f64| {
            let mut input = Mat::<T>::zeros(pod.basis().nrows(), 1);
            full.add_input(time, cast_slice_mut(input.col_as_slice_mut(0)));
            input
        };
        let (mut inputs, mut later) = (vec![input_at(0.0)], 1.0);
        for power in -DECADES * PROBES_PER_DECADE..=DECADES * PROBES_PER_DECADE {
            let time = 10_f64.powf(f64::from(power) / f64::from(PROBES_PER_DECADE));
            let input = input_at(time);
            if input != inputs[0] {
                let slight = (&input - &inputs[0]).norm_l2() < CLEAR_CHANGE * input.norm_l2();
                inputs.truncate(1);
                inputs.push(input);
                later = time.min(1.0);
                if !slight {
                    break;
                }
            }
        }
        inputs.extend(breakpoints.windows(2).map(|ends| input_at(ends[0].midpoint(ends[1]))));

        // Only a change gives a system reason to declare a breakpoint or a longest step.
        let varies = inputs.len() > 1 || !breakpoints.is_empty() || full.longest_step().is_finite();
        let finite = inputs.iter().filter(|input| input.is_all_finite());
        let values = finite.flat_map(|input| parts(pod.project(input.as_ref()).as_ref())).collect();
        let source = match (varies, inputs[0].norm_max() > 0.0) {
            (true, _) => Self::Varying(values),
            (false, true) => Self::Constant(values),
            (false, false) => Self::None,
        };
        (source, later)
    }

    /// A column for a constant term, and otherwise none.
    pub(super) fn constant<T: Scalar>(&self, rank: usize) -> Mat<T> {
        if matches!(self, Self::Constant(_)) { self.columns(rank) } else { Mat::zeros(rank, 0) }
    }

    /// Requires the columns of the projected `input` matrix to span this term, which it replaces.
    pub(super) fn check_spanned_by<T: Scalar>(&self, input: MatRef<'_, T>) -> Result<()> {
        let values = self.columns::<T>(input.nrows());
        let mut rest = values.clone();
        if let Ok(span) = Pod::fit(input, Rank::Energy(1.0)) {
            rest -= product(span.basis(), span.project(values.as_ref()).as_ref());
        }
        let mut pairs = rest.col_iter().zip(values.col_iter());
        if pairs.any(|(rest, value)| rest.norm_l2() > AGREEMENT.sqrt() * value.norm_l2()) {
            let expected = "one that gives all that `add_input` adds, with a column for any source";
            return Err(Error::invalid("the input matrix", "too narrow", expected));
        }
        Ok(())
    }

    pub(super) fn validate(&self, length: usize) -> Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Constant(values) => check_size("the length of the source", values.len(), length),
            Self::Varying(values) => check_size(
                "the length of some inputs",
                values.len(),
                values.len() / length * length,
            ),
        }
    }

    fn columns<T: Scalar>(&self, rank: usize) -> Mat<T> {
        let values: &[T] = match self {
            Self::None => &[],
            Self::Constant(values) | Self::Varying(values) => cast_slice(values),
        };
        MatRef::from_column_major_slice(values, rank, values.len() / rank).to_owned()
    }
}

/// Requires, at one `state` and `time`, that A is linear, that the three terms make up the whole rate,
/// and that F at each of the `nodes` reads only that node. A projection would lose whatever else there is.
pub(super) fn check_terms<S: System<Value = f64>>(
    full: &mut S,
    (state, time): (&[f64], f64),
    nodes: impl Iterator<Item = Range<usize>>,
) -> Result<()> {
    let mut term = |add: &dyn Fn(&mut S, &mut [f64])| {
        let mut out = vec![0.0; state.len()];
        add(full, &mut out);
        ColRef::from_slice(&out).to_owned()
    };
    let halved: Vec<f64> = state.iter().map(|value| 0.5 * value).collect();
    let linear = term(&|full, out| full.add_linear(state, out));
    let half = term(&|full, out| full.add_linear(&halved, out));
    if (&linear - &half - &half).norm_l2() > AGREEMENT * linear.norm_l2() {
        let expected = "linear: move a source to `add_input`, and the rest to `add_nonlinear`";
        return Err(Error::invalid("what `add_linear` adds", "not linear", expected));
    }

    // These two checks say nothing if F is not defined at this state.
    let nonlinear = term(&|full, out| full.add_nonlinear(state, out));
    let input = term(&|full, out| full.add_input(time, out));
    let rate = term(&|full, out| full.add_rate(time, state, out));
    let allowed = AGREEMENT * (linear.norm_l2() + nonlinear.norm_l2() + input.norm_l2());
    if (rate - linear - &nonlinear - input).norm_l2() > allowed {
        let expected = "the sum of `add_linear`, `add_nonlinear` and `add_input`";
        return Err(Error::invalid("what `add_rate` adds", "something else", expected));
    }
    for rows in nodes {
        let mut changed = halved.clone();
        changed[rows.clone()].copy_from_slice(&state[rows.clone()]);
        let change = term(&|full, out| full.add_nonlinear(&changed, out)) - &nonlinear;
        if change.get(rows).norm_l2() > AGREEMENT * nonlinear.norm_l2() {
            let expected =
                "a function of each node alone; for a stencil or a mass matrix use `StencilDeim`";
            return Err(Error::invalid(
                "what `add_nonlinear` adds",
                "coupled between nodes",
                expected,
            ));
        }
    }
    Ok(())
}
