//! The matrices and stencils that all samples of a discretised equation share.

use std::sync::{Arc, OnceLock};

use faer::sparse::{SparseRowMat, Triplet};
use faer::{ColMut, ColRef, MatMut};

use super::{LinearSolver, SparseLu, add_product};
use crate::error::{require, require_finite};
use crate::{Error, MAX_NODES, Result};

/// Power iterations for a spectral radius, and the allowance for what they leave. On a Laplacian
/// they come within 2%.
const POWER_ITERATIONS: usize = 40;
const RADIUS_MARGIN: f64 = 1.05;
/// A mass matrix whose solves err by more than this has a condition number of 10¹² or so.
const MASS_ROUND_OFF: f64 = 1e-4;

/// The structure of M dy/dt = Σₖ θₖ Aₖ y + F(y) + B u(t), on a grid or a mesh.
///
/// A state holds one field at all the nodes, then the next field. Matrices are given as entries
/// (row, column, value), of which those in one place add up. [`Terms`](crate::Terms) give θ, F and u.
/// Copies share their matrices.
#[derive(Debug, Clone)]
pub struct Discretisation {
    nodes: usize,
    fields: usize,
    operators: Arc<Vec<SparseRowMat<usize, f64>>>,
    input: Arc<SparseRowMat<usize, f64>>,
    mass: Option<Arc<(SparseRowMat<usize, f64>, SparseLu)>>,
    stencils: Arc<Stencils>,
    radii: Arc<OnceLock<Vec<f64>>>,
}

/// The rows of the state that F reads at each node, one node after another.
#[derive(Debug)]
struct Stencils {
    rows: Vec<usize>,
    starts: Vec<usize>,
}

impl Stencils {
    fn new<S: IntoIterator<Item = usize>>(
        (nodes, fields): (usize, usize),
        stencil: impl Fn(usize) -> S,
    ) -> Result<Self> {
        let (mut rows, mut starts) = (Vec::new(), vec![0]);
        for node in 0..nodes {
            for other in stencil(node) {
                require_index("a node of a stencil", other, nodes)?;
                rows.extend((0..fields).map(|field| field * nodes + other));
            }
            starts.push(rows.len());
        }
        Ok(Self { rows, starts })
    }
}

impl Discretisation {
    /// So many `fields` on so many `nodes`, with no operator and no input. M is the identity, and F
    /// at a node reads that node alone.
    ///
    /// # Errors
    /// If there is no field or no node, or there are too many.
    pub fn new(nodes: usize, fields: usize) -> Result<Self> {
        require((1..=MAX_NODES).contains(&nodes), "the number of nodes", nodes as f64, "1 to 2²⁰")?;
        require((1..=1000).contains(&fields), "the number of fields", fields as f64, "1 to 1000")?;
        Ok(Self {
            nodes,
            fields,
            operators: Arc::default(),
            input: Arc::new(sparse((nodes * fields, 0), [])?),
            mass: None,
            stencils: Arc::new(Stencils::new((nodes, fields), |node| [node])?),
            radii: Arc::default(),
        })
    }

    /// Adds an operator Aₖ, which has a coefficient of its own.
    ///
    /// # Errors
    /// If an entry lies outside the matrix, or is not finite.
    pub fn with_operator(
        mut self,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        let operator = sparse((self.dimension(), self.dimension()), entries)?;
        Arc::make_mut(&mut self.operators).push(operator);
        Ok(Self { radii: Arc::default(), ..self })
    }

    /// Sets B, which has a column for each of so many `inputs`.
    ///
    /// # Errors
    /// If an entry lies outside the matrix, or is not finite.
    pub fn with_input(
        self,
        inputs: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
    ) -> Result<Self> {
        Ok(Self { input: Arc::new(sparse((self.dimension(), inputs), entries)?), ..self })
    }

    /// Sets the mass matrix M.
    ///
    /// # Errors
    /// If an entry lies outside the matrix or is not finite, or the matrix is singular.
    pub fn with_mass(self, entries: impl IntoIterator<Item = (usize, usize, f64)>) -> Result<Self> {
        let mass = sparse((self.dimension(), self.dimension()), entries)?;
        let mut factors = SparseLu::default();
        factors.factor(mass.to_col_major().map_err(|_| Error::Memory)?.as_ref())?;
        // Round-off hides a pivot of zero, but then a solve does not undo a product.
        let (vector, mut found) = (chirp(self.dimension()), vec![0.0; self.dimension()]);
        add_product(&mass, 1.0, &vector, &mut found);
        factors.solve(ColMut::from_slice_mut(&mut found));
        if !found.iter().zip(&vector).all(|(found, entry)| (found - entry).abs() < MASS_ROUND_OFF) {
            return Err(Error::Singular);
        }
        Ok(Self { mass: Some(Arc::new((mass, factors))), radii: Arc::default(), ..self })
    }

    /// Sets the nodes that F reads at each node, in the order in which it gets their values.
    /// Stencils may differ in length.
    ///
    /// # Errors
    /// If there is no such node.
    pub fn with_stencil<S: IntoIterator<Item = usize>>(
        self,
        stencil: impl Fn(usize) -> S,
    ) -> Result<Self> {
        Ok(Self { stencils: Arc::new(Stencils::new((self.nodes, self.fields), stencil)?), ..self })
    }

    /// The number of nodes.
    pub fn nodes(&self) -> usize {
        self.nodes
    }

    /// The number of fields.
    pub fn fields(&self) -> usize {
        self.fields
    }

    /// The length of a state.
    pub fn dimension(&self) -> usize {
        self.nodes * self.fields
    }

    /// The operators Aₖ.
    pub fn operators(&self) -> &[SparseRowMat<usize, f64>] {
        &self.operators
    }

    /// B, which has no columns if there is no input.
    pub fn input(&self) -> &SparseRowMat<usize, f64> {
        &self.input
    }

    /// M, unless it is the identity.
    pub fn mass(&self) -> Option<&SparseRowMat<usize, f64>> {
        self.mass.as_deref().map(|(mass, _)| mass)
    }

    /// The rows of the state that F reads at `node`, in the order in which it gets them.
    #[inline(always)]
    pub fn stencil_rows(&self, node: usize) -> &[usize] {
        &self.stencils.rows[self.stencils.starts[node]..self.stencils.starts[node + 1]]
    }

    pub(super) fn widest_stencil(&self) -> usize {
        (0..self.nodes).map(|node| self.stencil_rows(node).len()).max().unwrap_or(0)
    }

    /// Applies any M⁻¹ to `values`, in which each row has so many `lanes`.
    pub(super) fn solve_mass(&self, values: &mut [f64], lanes: usize) {
        if let Some((mass, factors)) = self.mass.as_deref() {
            // One lane at a time, so that a sample gets the same bits in any pack.
            let values = MatMut::from_row_major_slice_mut(values, mass.nrows(), lanes);
            values.col_iter_mut().for_each(|lane| factors.solve(lane));
        }
    }

    /// The spectral radius of each M⁻¹Aₖ, by power iteration.
    pub(super) fn spectral_radii(&self) -> &[f64] {
        let radius = |operator: &SparseRowMat<usize, f64>| {
            let mut vector = chirp(self.dimension());
            let mut length = 1.0_f64;
            for _ in 0..POWER_ITERATIONS {
                let mut image = vec![0.0; vector.len()];
                add_product(operator, length.max(f64::MIN_POSITIVE).recip(), &vector, &mut image);
                self.solve_mass(&mut image, 1);
                (length, vector) = (ColRef::from_slice(&image).norm_l2(), image);
            }
            RADIUS_MARGIN * length
        };
        self.radii.get_or_init(|| self.operators.iter().map(radius).collect())
    }
}

/// A vector of size 1 that holds every frequency.
fn chirp(rows: usize) -> Vec<f64> {
    (1..=rows).map(|row| (row as f64).powi(2).sin()).collect()
}

fn require_index(name: &'static str, index: usize, size: usize) -> Result<()> {
    if index < size { Ok(()) } else { Err(Error::Index { name, index, size }) }
}

fn sparse(
    (rows, columns): (usize, usize),
    entries: impl IntoIterator<Item = (usize, usize, f64)>,
) -> Result<SparseRowMat<usize, f64>> {
    let triplet = |(row, column, value)| {
        require_index("the row of an entry", row, rows)?;
        require_index("the column of an entry", column, columns)?;
        require_finite("an entry of a matrix", value)?;
        Ok(Triplet::new(row, column, value))
    };
    let triplets: Vec<_> = entries.into_iter().map(triplet).collect::<Result<_>>()?;
    SparseRowMat::try_new_from_triplets(rows, columns, &triplets).map_err(|_| Error::Memory)
}
