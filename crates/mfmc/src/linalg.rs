//! Cholesky factorisation of the small matrices that relate models, in place and row-major.
//!
//! A plan takes thousands of factorisations of order 2 to 20, at which a general library spends
//! more on dispatch and workspace than on arithmetic.

/// The inner product of the common length of two slices.
pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

/// Overwrites the lower triangle of a symmetric matrix with L, where L Lᵀ is the matrix.
///
/// A pivot that rounding has consumed is raised to the size of that rounding. Returns the first
/// row where that happened, which is `None` for a positive definite matrix.
pub(crate) fn cholesky(matrix: &mut [f64], order: usize) -> Option<usize> {
    let mut first_failure = None;
    for i in 0..order {
        let (above, rest) = matrix.split_at_mut(i * order);
        let row = &mut rest[..=i];
        for (j, earlier) in above.chunks_exact(order).enumerate() {
            row[j] = (row[j] - dot(&row[..j], earlier)) / earlier[j];
        }
        let pivot = row[i] - dot(&row[..i], &row[..i]);
        let rounding = f64::EPSILON * row[i];
        if pivot.is_nan() || pivot < rounding {
            first_failure.get_or_insert(i);
        }
        row[i] = pivot.max(rounding).sqrt();
    }
    first_failure
}

/// Overwrites b with L⁻¹ b.
pub(crate) fn solve_lower(factor: &[f64], vector: &mut [f64]) {
    for (i, row) in factor.chunks_exact(vector.len()).enumerate() {
        vector[i] = (vector[i] - dot(&vector[..i], row)) / row[i];
    }
}

/// Overwrites b with (L Lᵀ)⁻¹ b.
pub(crate) fn solve(factor: &[f64], vector: &mut [f64]) {
    solve_lower(factor, vector);
    for (i, row) in factor.chunks_exact(vector.len()).enumerate().rev() {
        let solved = vector[i] / row[i];
        vector[i] = solved;
        for (entry, coefficient) in vector[..i].iter_mut().zip(row) {
            *entry -= coefficient * solved;
        }
    }
}

/// The inner product of long slices, in SIMD lanes. Their number is fixed, and so are the bits.
pub(crate) fn long_dot(left: &[f64], right: &[f64]) -> f64 {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || {
            let (left, right) = (left.as_chunks::<16>(), right.as_chunks::<16>());
            let mut lanes = [0.0; 16];
            for (a, b) in left.0.iter().zip(right.0) {
                (0..16).for_each(|lane| lanes[lane] += a[lane] * b[lane]);
            }
            let quarters: [f64; 4] =
                std::array::from_fn(|i| lanes[i] + lanes[i + 4] + lanes[i + 8] + lanes[i + 12]);
            quarters.iter().sum::<f64>() + dot(left.1, right.1)
        },
    )
}

/// The sum of a long slice, likewise.
pub(crate) fn long_sum(values: &[f64]) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    chunks.iter().for_each(|chunk| (0..8).for_each(|lane| lanes[lane] += chunk[lane]));
    lanes.iter().chain(rest).sum()
}

/// Adds `factor` times `terms` to `sums`.
pub(crate) fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    pulp::Arch::new().dispatch(
        #[inline(always)]
        || sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term),
    );
}
