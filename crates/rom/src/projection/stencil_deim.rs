//! POD-DEIM for a discretisation with stencils, several fields and a mass matrix.

use faer::linalg::solvers::Solve;
use faer::{Mat, MatRef};
use pde_solvers::{Discretisation, Integrator, Terms};
use serde::{Deserialize, Serialize};

use super::projected::{Projected, axes_of_decay, spanning};
use super::solver::ReducedSolver;
use super::source::Source;
use super::system::ProjectedSystem;
use crate::error::{check_finite, check_size};
use crate::linalg::{product, rows_at};
use crate::{Deim, Pod, PodOptions, Rank, Result, Save, Selection};

/// The POD-DEIM model of M dy/dt = Σₖ θₖ Aₖ y + F(y) + B u(t):
///
/// VᵀW M V dq/dt = VᵀW [Σₖ θₖ AₖV q + U (PᵀU)⁺ PᵀF(V q) + B u], with W the POD's weights.
///
/// Pᵀ picks every field at a few nodes, and V q is formed only on their stencils, so the cost of a
/// step does not depend on the grid (Chaturantabut and Sorensen 2010, section 3.5). The model calls
/// the same [`Terms`] as the full system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StencilDeim(Projected<f64>);

impl StencilDeim {
    /// Projects `full` on `pod`, a POD of its states.
    ///
    /// The columns of `nonlinear` are the nonlinear terms that
    /// [`snapshots`](pde_solvers::snapshots) records. U is their POD of this `rank`, with the fields
    /// brought to one scale. `selection` picks rows of U, and their nodes are the points. Terms
    /// that are all zero give a linear model.
    ///
    /// # Errors
    /// If the sizes differ, or the nonlinear terms cannot give the rank or the points.
    pub fn fit(
        full: &Discretisation,
        pod: &Pod,
        nonlinear: MatRef<'_, f64>,
        rank: Rank,
        selection: Selection,
    ) -> Result<Self> {
        check_size("the length of a mode", pod.basis().nrows(), full.dimension())?;
        check_size("the length of a nonlinear term", nonlinear.nrows(), full.dimension())?;
        let mass = full.mass().map(|mass| pod.project((mass * pod.basis()).as_ref()));
        let mass = mass.map(|mass| mass.partial_piv_lu());
        let project = |vectors: Mat<f64>| {
            let projected = pod.project(vectors.as_ref());
            let projected = mass.as_ref().map_or(projected.clone(), |mass| mass.solve(&projected));
            check_finite("a projected matrix", projected.as_ref()).map(|()| projected)
        };

        let spanning = spanning(pod);
        let (mut linear, mut sum) = (Mat::zeros(pod.rank(), 0), Mat::zeros(pod.rank(), pod.rank()));
        for operator in full.operators() {
            let block = project(operator * &spanning)?;
            sum += block.subcols(0, pod.rank());
            linear = faer::concat![[linear, block]];
        }
        // The system's own term is M⁻¹F, and only F has a stencil.
        let loads = full.mass().map(|mass| mass * nonlinear);
        let (points, cardinal) =
            interpolation(full, loads.as_ref().map_or(nonlinear, Mat::as_ref), rank, selection)?;
        Ok(Self(Projected {
            pod: pod.clone(),
            stencils: points.iter().map(|&node| full.stencil_rows(node).to_vec()).collect(),
            points,
            axes: axes_of_decay(sum.as_ref())?,
            linear,
            nonlinear: project(cardinal)?,
            input: project(full.input().to_dense())?,
            source: Source::None,
        }))
    }

    /// The POD of the states.
    pub fn pod(&self) -> &Pod {
        &self.0.pod
    }

    /// The nodes at which F is evaluated.
    pub fn points(&self) -> &[usize] {
        &self.0.points
    }

    /// A solver of this model, with the equation's own `terms`.
    pub fn solver<T: Terms, I: Integrator<ProjectedSystem<T>>>(
        &self,
        terms: T,
        integrator: I,
    ) -> ReducedSolver<ProjectedSystem<T>, I> {
        self.0.solver(terms, integrator)
    }
}

/// A few nodes, and the matrix that takes every field at those to the whole of F.
fn interpolation(
    full: &Discretisation,
    terms: MatRef<'_, f64>,
    rank: Rank,
    selection: Selection,
) -> Result<(Vec<usize>, Mat<f64>)> {
    let (nodes, fields) = (full.nodes(), full.fields());
    if terms.ncols() > 0 && terms.col_iter().all(|term| term.iter().all(|&entry| entry == 0.0)) {
        // A linear equation: one point, which adds nothing.
        return Ok((vec![0], Mat::zeros(terms.nrows(), fields)));
    }
    let options = PodOptions { scaled_variables: Some(fields), ..PodOptions::default() };
    let pod = Pod::fit_with(terms, rank, &options)?;
    let scale = |row: usize| pod.weights().map_or(1.0, |weights| weights[row].sqrt());
    let scaled = Mat::from_fn(terms.nrows(), pod.rank(), |i, j| pod.basis()[(i, j)] * scale(i));

    let mut points: Vec<usize> = selection.points(scaled.as_ref())?;
    points.iter_mut().for_each(|row| *row %= nodes);
    points.sort_unstable();
    points.dedup();
    // A node gives all its fields at once, and the least-squares fit is the better for them.
    let of_node = |node: &usize| (*node..nodes * fields).step_by(nodes);
    let rows: Vec<usize> = points.iter().flat_map(of_node).collect();
    let inverse = Deim::pseudoinverse(rows_at(scaled.as_ref(), &rows).as_ref());
    let inverse = Mat::from_fn(pod.rank(), rows.len(), |i, j| inverse[(i, j)] * scale(rows[j]));
    Ok((points, product(pod.basis(), inverse.as_ref())))
}

impl Save for StencilDeim {
    const KIND: &'static str = "stencil-deim";

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }
}
