//! What a system adds besides A y and F(y), which its projection must keep.

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{ColRef, Mat, MatRef};
use pde_solvers::System;
use serde::{Deserialize, Serialize};

use super::parts;
use crate::error::{check_finite, check_size};
use crate::linalg::product;
use crate::{Error, Pod, Rank, Result, Scalar};

/// An input is asked for at 0, and at this many times in each decade from 10⁻⁹ to 10⁹. That finds
/// any change that lasts 4% of the time at which it starts.
const PROBES_PER_DECADE: i32 = 64;
const DECADES: i32 = 9;
/// Vectors that should be equal may differ by this part of their size, through round-off.
const AGREEMENT: f64 = 1e-9;

/// The projection of the term that a system's `add_input` adds, as real values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Source {
    #[default]
    None,
    Constant(Vec<f64>),
    /// Its values at two times at which it differs. The model cannot run without an input matrix.
    Varying(Vec<f64>),
}

impl Source {
    /// Asks `full` for its input until a time shows that it varies.
    pub(super) fn probe<T: Scalar>(
        pod: &Pod<T>,
        full: &mut impl System<Value = f64>,
    ) -> Result<Self> {
        let mut inputs = Mat::<T>::zeros(pod.basis().nrows(), 2);
        let (first, later) = inputs.two_cols_mut(0, 1);
        let [first, later] = [first, later].map(|column| {
            let column = column.try_as_col_major_mut().expect("a matrix owns its columns");
            cast_slice_mut::<T, f64>(column.as_slice_mut())
        });
        full.add_input(0.0, first);
        let powers = -DECADES * PROBES_PER_DECADE..=DECADES * PROBES_PER_DECADE;
        let mut times = powers.map(|k| 10_f64.powf(f64::from(k) / f64::from(PROBES_PER_DECADE)));
        let varies = times.any(|time| {
            later.fill(0.0);
            full.add_input(time, later);
            cast_slice::<f64, u8>(later) != cast_slice::<f64, u8>(first) && later != first
        });
        let zero = first.iter().all(|&value| value == 0.0);
        check_finite("the system's input", inputs.as_ref())?;
        let projected = pod.project(inputs.as_ref());
        Ok(match (varies, zero) {
            (true, _) => Self::Varying(parts(projected.as_ref())),
            (false, false) => Self::Constant(parts(projected.subcols(0, 1))),
            (false, true) => Self::None,
        })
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
        if rest.norm_l2() > AGREEMENT.sqrt() * values.norm_l2() {
            let expected = "one that gives all that `add_input` adds, with a column for any source";
            return Err(Error::invalid("the input matrix", "too narrow", expected));
        }
        Ok(())
    }

    pub(super) fn validate(&self, length: usize) -> Result<()> {
        match self {
            Self::None => Ok(()),
            Self::Constant(values) => check_size("the length of the source", values.len(), length),
            Self::Varying(values) => {
                check_size("the length of two inputs", values.len(), 2 * length)
            }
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

/// Requires, at one `state`, that A is linear and that the three terms make up the whole rate.
/// A projection would lose whatever else there is.
pub(super) fn check_terms(full: &mut impl System<Value = f64>, state: &[f64]) -> Result<()> {
    let doubled: Vec<f64> = state.iter().map(|value| 2.0 * value).collect();
    let mut terms = [(); 5].map(|()| vec![0.0; state.len()]);
    full.add_linear(state, &mut terms[0]);
    full.add_nonlinear(state, &mut terms[1]);
    full.add_input(0.0, &mut terms[2]);
    full.add_rate(0.0, state, &mut terms[3]);
    full.add_linear(&doubled, &mut terms[4]);
    let [linear, nonlinear, input, rate, twice] = terms.each_ref().map(|t| ColRef::from_slice(t));
    let allowed = AGREEMENT * (linear.norm_l2() + nonlinear.norm_l2() + input.norm_l2());
    if (twice - linear - linear).norm_l2() > allowed {
        let expected = "linear: move a source to `add_input`, and the rest to `add_nonlinear`";
        return Err(Error::invalid("what `add_linear` adds", "not linear", expected));
    }
    if (rate - linear - nonlinear - input).norm_l2() > allowed {
        let expected = "the sum of `add_linear`, `add_nonlinear` and `add_input`";
        return Err(Error::invalid("what `add_rate` adds", "something else", expected));
    }
    Ok(())
}
