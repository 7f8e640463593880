//! Least squares among the models whose quadratic term keeps energy and whose linear term loses it.
//!
//! With qᵀH q² = 0 and qᵀA(μ) q ≤ −α‖q‖², the norm obeys d‖q‖/dt ≤ −α‖q‖ + ‖c + B u‖.

use faer::linalg::solvers::{DenseSolveCore, Llt, Solve};
use faer::{Col, Mat, Side};

use super::dissipative::{Dissipativity, lower_triangle, triangle_index};
use super::regression::Spectrum;
use super::terms::{Form, Term};
use crate::{Error, Result};

/// Enough for rank 40. The fit factors a dense matrix with a row for each constraint.
const MOST_CONSTRAINTS: usize = 13_000;
/// The linear term is checked at every corner of its parameters' range.
const MOST_PARAMETERS: usize = 10;
/// The constraints' matrix has the square of the data's condition number, so the norm in which
/// the operators move uses a λ of at least this fraction of the largest singular value.
const LEAST_LAMBDA: f64 = 1e-6;

/// The mean of a few entries of the operators, each given as (row, column).
struct Constraint(Vec<(usize, usize)>);

impl Constraint {
    fn value(&self, operators: &Mat<f64>) -> f64 {
        self.0.iter().map(|&entry| operators[entry]).sum::<f64>() / self.0.len() as f64
    }

    /// Adds `amount` to each entry, and so to their mean.
    fn shift(&self, operators: &mut Mat<f64>, amount: f64) {
        self.0.iter().for_each(|&entry| operators[entry] += amount);
    }

    /// This constraint's entry with `other` in C (I ⊗ `inverse_hessian`) Cᵀ.
    fn coupling(&self, other: &Self, inverse_hessian: &Mat<f64>) -> f64 {
        let mut sum = 0.0;
        for (row, column) in &self.0 {
            for (_, other_column) in other.0.iter().filter(|(other_row, _)| other_row == row) {
                sum += inverse_hessian[(*column, *other_column)];
            }
        }
        sum / (self.0.len() * other.0.len()) as f64
    }
}

/// The conditions that keep a model of one form bounded.
pub(super) struct Bounds {
    /// The coefficients of the cubic qᵀH q², which must be 0, and then the entries of the
    /// symmetric part of each linear block.
    constraints: Vec<Constraint>,
    /// How many of the constraints are on the quadratic blocks.
    quadratic: usize,
    dissipativity: Dissipativity,
}

impl Bounds {
    pub(super) fn new(form: &Form, ranges: &[[f64; 2]], decay: f64) -> Result<Self> {
        if !(decay.is_finite() && decay >= 0.0) {
            return Err(Error::invalid("the decay rate", decay, "finite and at least 0"));
        }
        if !form.has(Term::Linear) || form.has(Term::Cubic) || form.has(Term::Bilinear) {
            let expected = "one with a linear term, and no cubic or bilinear one";
            return Err(Error::invalid("a bounded model's form", "unsuitable", expected));
        }
        let count = |term, size| form.columns_of(term).count() * form.width(size);
        let quadratic = count(Term::Quadratic, Term::Cubic);
        let total = quadratic + count(Term::Linear, Term::Quadratic);
        if total > MOST_CONSTRAINTS {
            let expected = format!("at most {MOST_CONSTRAINTS}; lower the rank");
            return Err(Error::invalid(
                "the number of a bounded fit's constraints",
                total,
                expected,
            ));
        }
        let dissipativity =
            Dissipativity { rank: form.rank, decay, corners: corners(form, ranges)? };
        let constraints = energy_constraints(form).chain(symmetric_entries(form)).collect();
        Ok(Self { constraints, quadratic, dissipativity })
    }

    /// The operators that meet the conditions and, among those, best solve the regression.
    ///
    /// The misfit is a quadratic form around the unconstrained solution. Eliminating all else
    /// by Lagrange multipliers leaves a small convex problem in the symmetric parts.
    pub(super) fn solve(&self, spectrum: &Spectrum, lambda: f64) -> Result<Mat<f64>> {
        let mut operators = spectrum.solve(lambda);
        let inverse_hessian =
            spectrum.inverse_hessian(lambda.max(LEAST_LAMBDA * spectrum.largest()));
        let couplings = self.couplings(&inverse_hessian)?;
        let goals = self.goals(&operators, &couplings)?;
        // The second round removes most of the round-off of the first.
        for _ in 0..2 {
            let multipliers = couplings.solve(&goals - self.values(&operators));
            let mut force = Mat::zeros(operators.nrows(), operators.ncols());
            for (constraint, multiplier) in self.constraints.iter().zip(multipliers.iter()) {
                constraint.shift(&mut force, multiplier / constraint.0.len() as f64);
            }
            operators += force * &inverse_hessian;
        }
        // No two constraints share an entry, so this meets them all, whatever round-off is left.
        for (constraint, goal) in self.constraints.iter().zip(goals.iter()) {
            let remainder = goal - constraint.value(&operators);
            constraint.shift(&mut operators, remainder);
        }
        Ok(operators)
    }

    fn values(&self, operators: &Mat<f64>) -> Col<f64> {
        Col::from_fn(self.constraints.len(), |index| self.constraints[index].value(operators))
    }

    fn couplings(&self, inverse_hessian: &Mat<f64>) -> Result<Llt<f64>> {
        let all = &self.constraints;
        let entry =
            |i: usize, j| if j <= i { all[i].coupling(&all[j], inverse_hessian) } else { 0.0 };
        cholesky(&Mat::from_fn(all.len(), all.len(), entry))
    }

    /// The best value for each constraint: zeros, and then the dissipative symmetric parts.
    fn goals(&self, operators: &Mat<f64>, couplings: &Llt<f64>) -> Result<Col<f64>> {
        let (energy, _, mixed, symmetric) = couplings.L().split_at(self.quadratic, self.quadratic);
        let mut goals = self.values(operators);
        let (mut violations, mut parts) = goals.as_mut().split_at_row_mut(self.quadratic);
        energy.solve_lower_triangular_in_place(&mut violations);
        let preferred = &parts - mixed * &violations;
        let metric = cholesky(&(symmetric * symmetric.transpose()))?.inverse();
        parts.copy_from(self.dissipativity.nearest(preferred, metric.as_ref())?);
        violations.fill(0.0);
        Ok(goals)
    }
}

fn cholesky(matrix: &Mat<f64>) -> Result<Llt<f64>> {
    matrix.llt(Side::Lower).map_err(|_| Error::NoConvergence("fit of a bounded model"))
}

/// For each monomial qᵢqⱼqₖ of qᵀH q², the entries of H that add up to its coefficient.
fn energy_constraints(form: &Form) -> impl Iterator<Item = Constraint> {
    form.columns_of(Term::Quadratic).flat_map(|(_, columns)| {
        let triples =
            (0..form.rank).flat_map(|i| lower_triangle(i + 1).map(move |(j, k)| (i, j, k)));
        triples.map(move |(i, j, k)| {
            let column = |a, b| columns.start + triangle_index(a, b);
            let mut entries = vec![(i, column(j, k)), (j, column(i, k)), (k, column(i, j))];
            entries.dedup();
            Constraint(entries)
        })
    })
}

/// The entries (Aᵢⱼ + Aⱼᵢ) / 2 of each linear block, for j ≤ i.
fn symmetric_entries(form: &Form) -> impl Iterator<Item = Constraint> {
    form.columns_of(Term::Linear).flat_map(|(_, columns)| {
        lower_triangle(form.rank).map(move |(i, j)| {
            let mut entries = vec![(i, columns.start + j), (j, columns.start + i)];
            entries.dedup();
            Constraint(entries)
        })
    })
}

/// The linear blocks' coefficients at each corner of the parameter range. The largest eigenvalue
/// of a symmetric matrix is convex in it, so what holds at the corners holds between them.
fn corners(form: &Form, ranges: &[[f64; 2]]) -> Result<Vec<Vec<f64>>> {
    let count = form.columns_of(Term::Linear).filter_map(|(block, _)| block.parameter).count();
    if count > MOST_PARAMETERS {
        let expected = format!("at most {MOST_PARAMETERS} in a bounded model");
        return Err(Error::invalid("the number of parameters of the linear term", count, expected));
    }
    let mut corners = vec![Vec::new()];
    for (block, _) in form.columns_of(Term::Linear) {
        let values = block.parameter.map_or(&[1.0][..], |index| &ranges[index]);
        let extend = |corner: &Vec<f64>, &value| [corner.as_slice(), &[value]].concat();
        corners = values.iter().flat_map(|v| corners.iter().map(move |c| extend(c, v))).collect();
    }
    Ok(corners)
}
