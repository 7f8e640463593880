//! The values of terms at the training samples.

use super::polynomials::Polynomials;
use super::term::Term;

/// Each input's polynomials at each sample, up to the degrees that have been needed.
pub(super) struct Table<'a> {
    families: &'a [Polynomials],
    arguments: Vec<Vec<f64>>,
    /// By input, and then by degree from 0.
    columns: Vec<Vec<Vec<f64>>>,
}

impl<'a> Table<'a> {
    pub(super) fn new(families: &'a [Polynomials], samples: &[&[f64]]) -> Self {
        let column = |(input, family): (usize, &Polynomials)| {
            samples.iter().map(|sample| family.argument(sample[input])).collect()
        };
        let arguments = families.iter().enumerate().map(column).collect();
        Self { families, arguments, columns: vec![vec![vec![1.0; samples.len()]]; families.len()] }
    }

    /// Writes a term's value at each sample.
    pub(super) fn fill(&mut self, term: &Term, values: &mut [f64]) {
        for factor in &term.0 {
            let (arguments, columns) =
                (&self.arguments[factor.input], &mut self.columns[factor.input]);
            for degree in columns.len() - 1..factor.degree {
                let step = self.families[factor.input].steps[degree];
                // The first step gives no weight to the polynomial before it.
                let lower = columns[degree].iter().zip(&columns[degree.saturating_sub(1)]);
                let next = arguments.iter().zip(lower).map(|(&x, (&a, &b))| step.next(x, a, b));
                columns.push(next.collect());
            }
        }
        let mut factors = term.0.iter().map(|factor| &self.columns[factor.input][factor.degree]);
        let ones = &self.columns[0][0];
        let (first, second) = (factors.next().unwrap_or(ones), factors.next().unwrap_or(ones));
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                values.iter_mut().zip(first).zip(second).for_each(|((value, a), b)| *value = a * b);
                for further in factors {
                    values.iter_mut().zip(further).for_each(|(value, x)| *value *= x);
                }
            },
        );
    }
}
