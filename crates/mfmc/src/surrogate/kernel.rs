//! The evaluation of a surrogate, with samples in the SIMD lanes.

use super::expansion::Expansion;

/// The number of samples that are evaluated together.
const PACK: usize = 32;
/// The same for those that are left over, unless there is only one.
const SMALL_PACK: usize = 8;

/// An expansion laid out for evaluation, with one worker's workspace.
pub(crate) struct Kernel<'a> {
    expansion: &'a Expansion,
    /// The rows of the table that each term multiplies, one term after another.
    rows: Vec<usize>,
    /// Room for a pack's table of polynomials, followed by its sums.
    workspace: Vec<f64>,
}

impl<'a> Kernel<'a> {
    pub(crate) fn new(expansion: &'a Expansion) -> Self {
        let (mut first_rows, mut height) = (Vec::new(), 0);
        for family in &expansion.families {
            first_rows.push(height);
            height += family.steps.len();
        }
        let factors = expansion.terms.iter().flat_map(|term| &term.0);
        let rows = factors.map(|factor| first_rows[factor.input] + factor.degree - 1).collect();
        Self { expansion, rows, workspace: vec![0.0; (height + expansion.outputs()) * PACK] }
    }

    /// Fills a row of `outputs` for each row of `inputs`.
    pub(crate) fn evaluate(&mut self, inputs: &[f64], outputs: &mut [f64]) {
        let (dimension, width) = (self.expansion.families.len(), self.expansion.outputs());
        let packed = inputs.len() / dimension / PACK * PACK;
        let (inputs, last_inputs) = inputs.split_at(packed * dimension);
        let (outputs, last_outputs) = outputs.split_at_mut(packed * width);
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                self.evaluate_packs::<PACK>(inputs, outputs);
                if last_inputs.len() == dimension {
                    self.evaluate_packs::<1>(last_inputs, last_outputs);
                } else {
                    self.evaluate_packs::<SMALL_PACK>(last_inputs, last_outputs);
                }
            },
        );
    }

    /// Evaluates up to `N` samples at a time. Lanes round alike, so a batch does not change a bit.
    #[inline(always)]
    fn evaluate_packs<const N: usize>(&mut self, inputs: &[f64], outputs: &mut [f64]) {
        let (dimension, width) = (self.expansion.families.len(), self.expansion.outputs());
        let (workspace, _) = self.workspace.as_chunks_mut::<N>();
        let (sums, table) = workspace.split_at_mut(width);
        let packs = inputs.chunks(N * dimension).zip(outputs.chunks_mut(N * width));
        for (inputs, outputs) in packs {
            tabulate(self.expansion, inputs, table);
            add_terms(self.expansion, &self.rows, table, sums);
            for (lane, row) in outputs.chunks_exact_mut(width).enumerate() {
                row.iter_mut().zip(&*sums).for_each(|(output, sum)| *output = sum[lane]);
            }
        }
    }
}

/// Writes each input's polynomials, from degree 1 up, to the rows of `table`.
#[inline(always)]
fn tabulate<const N: usize>(expansion: &Expansion, inputs: &[f64], table: &mut [[f64; N]]) {
    let dimension = expansion.families.len();
    let mut rows = table.iter_mut();
    for (input, family) in expansion.families.iter().enumerate() {
        if family.steps.is_empty() {
            continue;
        }
        let mut arguments = [0.0; N];
        for (argument, sample) in arguments.iter_mut().zip(inputs.chunks_exact(dimension)) {
            *argument = family.argument(sample[input]);
        }
        let (mut previous, mut current) = (&[0.0; N], &[1.0; N]);
        for (step, row) in family.steps.iter().zip(&mut rows) {
            let mut next = [0.0; N];
            for lane in 0..N {
                next[lane] = step.next(arguments[lane], current[lane], previous[lane]);
            }
            *row = next;
            (previous, current) = (current, row);
        }
    }
}

/// Sets `sums` to the sum of all the terms times their coefficients.
#[inline(always)]
fn add_terms<const N: usize>(
    expansion: &Expansion,
    mut rows: &[usize],
    table: &[[f64; N]],
    sums: &mut [[f64; N]],
) {
    sums.fill([0.0; N]);
    let coefficients = expansion.coefficients.chunks_exact(sums.len());
    for (term, coefficients) in expansion.terms.iter().zip(coefficients) {
        let (factors, rest) = rows.split_at(term.0.len());
        rows = rest;
        let mut product = [1.0; N];
        for &row in factors {
            product.iter_mut().zip(&table[row]).for_each(|(product, value)| *product *= value);
        }
        for (sum, coefficient) in sums.iter_mut().zip(coefficients) {
            sum.iter_mut().zip(product).for_each(|(sum, product)| *sum += coefficient * product);
        }
    }
}
