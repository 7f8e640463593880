//! A sum over a few weighted nodes that stands in for the sum over all of them.

use faer::linalg::solvers::Solve;
use faer::{Col, Mat, MatRef, Side};

use crate::linalg::squared_row_lengths;

/// Nodes are added while one lowers the error by more than this part of what the first did.
const LEAST_GAIN: f64 = 1e-7;

/// Nodes and their positive weights.
#[derive(Default)]
pub(super) struct Quadrature {
    pub(super) nodes: Vec<usize>,
    pub(super) weights: Vec<f64>,
    /// The column of the Gram matrix for each node.
    columns: Vec<Col<f64>>,
}

impl Quadrature {
    /// Up to `count` nodes such that Σⱼ wⱼ V[j, a] F[j, b] ≈ (VᵀF)[a, b], where V is the `basis`
    /// and F the `terms` (the ECSW method of Farhat, Chapman and Avery 2015).
    ///
    /// This is Lawson and Hanson's non-negative least squares, stopped early. The Gram matrix of
    /// the nodes is (V Vᵀ) ∘ (F Fᵀ), so only its columns at the chosen nodes are ever formed.
    pub(super) fn fit(basis: MatRef<'_, f64>, terms: MatRef<'_, f64>, count: usize) -> Self {
        let rows = basis.nrows();
        let images = terms * (terms.transpose() * basis);
        let target = Col::from_fn(rows, |node| images.row(node) * basis.row(node).transpose());
        let lengths = squared_row_lengths(basis).into_iter().zip(squared_row_lengths(terms));
        let scales: Vec<f64> = lengths.map(|(basis, terms)| (basis * terms).sqrt()).collect();

        let mut rule = Self::default();
        let mut first_gain = None;
        // A round may drop nodes as well as add one, so the rounds need a bound of their own.
        for _ in 0..4 * count {
            let Some((node, gain)) = rule.best_node(&target, &scales) else { break };
            if rule.nodes.len() == count || gain <= LEAST_GAIN * *first_gain.get_or_insert(gain) {
                break;
            }
            let of_basis = basis * basis.row(node).transpose();
            let of_terms = terms * terms.row(node).transpose();
            rule.columns.push(Col::from_fn(rows, |other| of_basis[other] * of_terms[other]));
            rule.nodes.push(node);
            rule.weights.push(0.0);
            if !rule.reweigh(&target) {
                break;
            }
        }
        rule
    }

    /// The node that best matches what is left of the error, and how well.
    fn best_node(&self, target: &Col<f64>, scales: &[f64]) -> Option<(usize, f64)> {
        let mut residual = target.clone();
        for (column, weight) in self.columns.iter().zip(&self.weights) {
            residual -= column * *weight;
        }
        self.nodes.iter().for_each(|&node| residual[node] = 0.0);
        let gains = residual.iter().zip(scales).map(|(residual, scale)| residual / scale);
        gains.enumerate().filter(|&(_, gain)| gain > 0.0).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Moves to the best positive weights, dropping nodes on the way. If the newest node is of no
    /// use, it drops that and returns false.
    fn reweigh(&mut self, target: &Col<f64>) -> bool {
        loop {
            let count = self.nodes.len();
            let gram = Mat::from_fn(count, count, |i, j| self.columns[j][self.nodes[i]]);
            let sampled = Col::from_fn(count, |i| target[self.nodes[i]]);
            let best = gram.llt(Side::Lower).ok().map(|factors| factors.solve(&sampled));
            let usable = |best: &Col<f64>| self.weights[count - 1] > 0.0 || best[count - 1] > 0.0;
            let Some(best) = best.filter(usable) else {
                self.remove(count - 1);
                return false;
            };
            let reach = |i: usize| self.weights[i] / (self.weights[i] - best[i]);
            let blocking = (0..count).filter(|&i| best[i] <= 0.0);
            let blocking = blocking.min_by(|&a, &b| reach(a).total_cmp(&reach(b)));
            let fraction = blocking.map_or(1.0, reach);
            for (weight, best) in self.weights.iter_mut().zip(best.iter()) {
                *weight += fraction * (best - *weight);
            }
            let Some(blocking) = blocking else { return true };
            self.remove(blocking);
            if self.nodes.is_empty() {
                return false;
            }
        }
    }

    fn remove(&mut self, index: usize) {
        self.nodes.remove(index);
        self.weights.remove(index);
        self.columns.remove(index);
    }
}
