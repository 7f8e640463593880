//! The values that a discrete input takes, with their probabilities.

/// Distinct values in ascending order, each with a positive weight.
pub(crate) struct Atoms {
    atoms: Vec<Atom>,
    total: f64,
}

struct Atom {
    value: f64,
    weight: f64,
    /// The weights of all the atoms before this one, and after it.
    below: f64,
    above: f64,
}

impl Atoms {
    pub(crate) fn new(weighted: impl Iterator<Item = (f64, f64)>) -> Self {
        let mut pairs = Vec::from_iter(weighted.filter(|&(_, weight)| weight > 0.0));
        pairs.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let (mut atoms, mut total, mut above) = (Vec::new(), 0.0, 0.0);
        for equal in pairs.chunk_by(|a, b| a.0 == b.0) {
            let weight = equal.iter().map(|pair| pair.1).sum();
            atoms.push(Atom { value: equal[0].0, weight, below: total, above });
            total += weight;
        }
        atoms.iter_mut().rev().for_each(|atom| (atom.above, above) = (above, above + atom.weight));
        Self { atoms, total }
    }

    /// Each value with its probability.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        self.atoms.iter().map(|atom| (atom.value, atom.weight / self.total))
    }

    /// The value with the probability p below it and q above, of which the smaller counts.
    pub(super) fn quantile(&self, p: f64, q: f64) -> f64 {
        let (below, above) = (p * self.total, q * self.total);
        let is_before =
            |it: &Atom| if p < q { it.below + it.weight < below } else { it.above > above };
        self.atoms[self.atoms.partition_point(is_before)].value
    }
}
