//! The LU factors of shift·I − J in each lane, where J is a model's exact Jacobian.

use pde_solvers::{DenseLu, Lanes, Real};

use super::dissipative::lower_triangle;
use super::terms::{Form, Term};
use crate::linalg::Packed;

/// One term of a feature's derivative with respect to an entry of the state.
struct Partial {
    feature: usize,
    /// The feature's other factors, as positions in the list of states, inputs and parameters.
    factors: Vec<usize>,
}

pub(super) struct Jacobian {
    /// The terms of each column of J.
    partials: Vec<Vec<Partial>>,
    variables: Vec<Lanes>,
    factors: DenseLu<Lanes>,
}

impl Jacobian {
    pub(super) fn new(form: &Form) -> Self {
        let mut partials: Vec<Vec<Partial>> = (0..form.rank).map(|_| Vec::new()).collect();
        for (block, columns) in form.columns() {
            for (feature, mut monomial) in columns.zip(monomials(form, block.term)) {
                monomial.extend(block.parameter.map(|index| form.rank + form.inputs + index));
                for position in (0..monomial.len()).filter(|&at| monomial[at] < form.rank) {
                    let mut factors = monomial.clone();
                    partials[factors.remove(position)].push(Partial { feature, factors });
                }
            }
        }
        Self { partials, variables: Vec::new(), factors: DenseLu::new(form.rank) }
    }

    /// Factors at the given state, inputs and parameters.
    pub(super) fn factor<E: Real>(
        &mut self,
        operators: &Packed<E>,
        variables: [&[Lanes]; 3],
        shift: Lanes,
    ) {
        self.variables.clear();
        self.variables.extend(variables.into_iter().flatten());
        self.factors.factor(
            #[inline(always)]
            |index, column| {
                column[index] = shift;
                for partial in &self.partials[index] {
                    let mut slope = Lanes::splat(-1.0);
                    for &factor in &partial.factors {
                        slope = slope * self.variables[factor];
                    }
                    operators.add_column(partial.feature, slope, column);
                }
            },
        );
    }

    /// Overwrites `rhs` with (shift·I − J)⁻¹ `rhs`.
    pub(super) fn solve(&self, rhs: &mut [Lanes]) {
        self.factors.solve(rhs);
    }
}

/// The factors of each feature of `term`, as positions in the list of states and then inputs.
fn monomials(form: &Form, term: Term) -> Vec<Vec<usize>> {
    let (states, inputs) = (0..form.rank, form.rank..form.rank + form.inputs);
    match term {
        Term::Constant => vec![Vec::new()],
        Term::Linear => states.map(|i| vec![i]).collect(),
        Term::Quadratic => lower_triangle(form.rank).map(|(i, j)| vec![i, j]).collect(),
        Term::Cubic => {
            states.flat_map(|i| lower_triangle(i + 1).map(move |(j, k)| vec![i, j, k])).collect()
        }
        Term::Input => inputs.map(|input| vec![input]).collect(),
        Term::Bilinear => inputs.flat_map(|u| states.clone().map(move |i| vec![u, i])).collect(),
    }
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;

    #[test]
    fn solving_inverts_the_shifted_derivative_of_every_term() {
        use Term::{Bilinear, Constant, Cubic, Input, Linear, Quadratic};
        let terms = [Constant, Linear, Quadratic, Cubic, Input, Bilinear];
        let blocks = terms.iter().flat_map(|&term| [term.into(), term.times(0)]).collect();
        let form = Form { blocks, rank: 7, inputs: 2 };
        let wave = |k: usize| (k as f64).powi(2).sin();
        let operators: Packed<f64> =
            Packed::new(Mat::from_fn(7, form.features(), |i, j| wave(7 * j + i)).as_ref());
        let values: Vec<_> = (1..=17).map(|k| Lanes::splat(wave(k))).collect();
        let (state, direction) = (&values[..7], &values[7..14]);
        let (inputs, parameters) = (&values[14..16], &values[16..]);

        let rate = |step: f64| {
            let point: Vec<_> = state.iter().zip(direction).map(|(&q, &v)| q + v * step).collect();
            let (mut features, mut out) = (vec![Lanes::ZERO; form.features()], [Lanes::ZERO; 7]);
            form.fill(&point, inputs, parameters, &mut features);
            operators.multiply(&features, &mut out);
            out
        };
        let (ahead, behind) = (rate(1e-5), rate(-1e-5));
        let shifted = |i: usize| direction[i] * 50.0 - (ahead[i] - behind[i]) * 5e4;
        let mut solution: [Lanes; 7] = std::array::from_fn(shifted);

        let mut jacobian = Jacobian::new(&form);
        jacobian.factor(&operators, [state, inputs, parameters], Lanes::splat(50.0));
        jacobian.solve(&mut solution);
        assert!(solution.iter().zip(direction).all(|(&x, &v)| (x - v).0[0].abs() < 1e-8));
    }
}
