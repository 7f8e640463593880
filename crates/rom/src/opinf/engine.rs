//! What a model works out once before it predicts: its modes, and which integrator suits it.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Mat, MatRef};
use pde_solvers::Lanes;

use super::{Model, Term};
use crate::linalg::Packed;

/// Modes that are nearer to dependent than this would magnify the errors of time steps.
const WORST_CONDITION: f64 = 1e4;
/// Explicit steps pay until the fastest mode has about this many lifetimes in the span.
const STIFF: f64 = 40.0;

/// A way to advance a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Method {
    /// The map of a discrete model.
    Discrete,
    /// Eighth-order Runge–Kutta, for models that are not stiff.
    Explicit,
    /// Exponential Adams in the modes of A, where those hold all the stiffness.
    Exponential,
    /// A Rosenbrock method, for any other stiffness.
    Implicit,
}

/// A model's operators, laid out for the coordinates z with q = V z.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    /// V⁻¹O for each set of operators.
    pub(super) operators: Vec<Packed<f64>>,
    /// The first set again, for a pack of one sample.
    pub(super) single: Packed<Lanes>,
    /// V and V⁻¹, unless they are the identity.
    pub(super) modes: Option<[Packed<f64>; 2]>,
}

impl Frame {
    fn new(operators: &[Mat<f64>], modes: Option<[&Mat<f64>; 2]>) -> Self {
        Self {
            operators: operators.iter().map(|set| Packed::new(set.as_ref())).collect(),
            single: Packed::with_rows_in_lanes(operators[0].as_ref()),
            modes: modes.map(|pair| pair.map(|matrix| Packed::new(matrix.as_ref()))),
        }
    }

    /// q = V z, in `room` unless V is the identity.
    #[inline(always)]
    pub(super) fn restore<'a>(&self, state: &'a [Lanes], room: &'a mut [Lanes]) -> &'a [Lanes] {
        let Some([modes, _]) = &self.modes else { return state };
        modes.multiply(state, room);
        room
    }
}

#[derive(Clone, Debug)]
pub(super) struct Engine {
    plain: Frame,
    /// In the modes of A at the centre of the parameter range.
    modal: Frame,
    /// V⁻¹A V at the centre of the parameter range and at the middle of each of its faces.
    probes: Vec<Mat<f64>>,
}

impl Engine {
    pub(super) fn new(model: &Model) -> Self {
        let centre: Vec<f64> = model.ranges.iter().map(|[low, high]| low.midpoint(*high)).collect();
        let mut probes = vec![model.assemble(Term::Linear, &centre)];
        for (index, range) in model.ranges.iter().enumerate() {
            for &end in range {
                let mut parameters = centre.clone();
                parameters[index] = end;
                probes.push(model.assemble(Term::Linear, &parameters));
            }
        }
        let sets: Vec<_> = model.operators.iter().map(|set| set.0.clone()).collect();
        let plain = Frame::new(&sets, None);
        let Some((modes, inverse)) = real_modes(probes[0].as_ref()) else {
            return Self { modal: plain.clone(), plain, probes };
        };
        let sets: Vec<_> = sets.iter().map(|set| &inverse * set).collect();
        let modal = Frame::new(&sets, Some([&modes, &inverse]));
        let probes = probes.iter().map(|linear| &inverse * linear * &modes).collect();
        Self { plain, modal, probes }
    }

    /// The coordinates that `method` works in.
    pub(super) fn frame(&self, method: Method) -> &Frame {
        if method == Method::Exponential { &self.modal } else { &self.plain }
    }

    /// The number of lifetimes that the fastest mode of A has in `span`.
    pub(super) fn stiffness(&self, span: f64) -> f64 {
        let rates = self.probes.iter().flat_map(|probe| probe.diagonal().column_vector().iter());
        rates.fold(0.0, |fastest: f64, rate| fastest.max(-rate)) * span
    }

    /// The integrator for a continuous model over `span`.
    /// It does not depend on the samples, so neither does a sample's result on its batch.
    pub(super) fn choose(&self, span: f64) -> Method {
        if self.stiffness(span) < STIFF {
            Method::Explicit
        } else if self.probes.iter().all(|probe| is_nearly_diagonal(probe, STIFF / span)) {
            Method::Exponential
        } else {
            Method::Implicit
        }
    }
}

/// Whether each coupling is small beside the decay of its two modes, or beside `slow`, so that
/// treating it explicitly does not limit the step.
fn is_nearly_diagonal(linear: &Mat<f64>, slow: f64) -> bool {
    let damping = |i: usize| (slow - linear[(i, i)].min(0.0)).sqrt();
    (0..linear.nrows()).all(|i| {
        let others = (0..linear.ncols()).filter(|&j| j != i);
        others.map(|j| (linear[(i, j)] / (damping(i) * damping(j))).powi(2)).sum::<f64>() < 0.25
    })
}

/// A real basis of eigenvectors and its inverse, unless that basis is badly conditioned.
/// A complex pair gives its real and its imaginary part.
fn real_modes(linear: MatRef<'_, f64>) -> Option<(Mat<f64>, Mat<f64>)> {
    let eigen = linear.is_all_finite().then(|| linear.eigen().ok())??;
    let (values, vectors) = (eigen.S(), eigen.U());
    let lengths: Vec<f64> = vectors.col_iter().map(|vector| vector.norm_l2()).collect();
    let part =
        |i, j: usize| if values[j].im < 0.0 { vectors[(i, j)].im } else { vectors[(i, j)].re };
    let modes = Mat::from_fn(linear.nrows(), linear.ncols(), |i, j| part(i, j) / lengths[j]);
    let inverse = modes.partial_piv_lu().inverse();
    (inverse.norm_l2() < WORST_CONDITION).then_some((modes, inverse))
}

#[cfg(test)]
mod tests {
    use faer::mat;

    use super::*;

    /// The method for A = `fixed` + μ `varying`, with μ from 0.1 to 1.
    fn method(fixed: &Mat<f64>, varying: &Mat<f64>, span: f64) -> Method {
        let blocks =
            [(Term::Linear.into(), fixed.as_ref()), (Term::Linear.times(0), varying.as_ref())];
        Engine::new(&Model::from_operators(&blocks, &[[0.1, 1.0]]).unwrap()).choose(span)
    }

    #[test]
    fn the_method_follows_the_stiffness_and_its_shape() {
        let (none, diffusion) = (Mat::zeros(2, 2), mat![[-500.0, 499.0], [499.0, -500.0]]);
        assert_eq!(method(&none, &diffusion, 0.01), Method::Explicit);
        assert_eq!(method(&none, &diffusion, 1.0), Method::Exponential);
        assert_eq!(method(&mat![[-1.0, 1.0], [0.0, -2.0]], &diffusion, 1.0), Method::Exponential);
        assert_eq!(method(&mat![[0.0, 1e4], [-1e4, 0.0]], &diffusion, 1.0), Method::Implicit);
    }
}
