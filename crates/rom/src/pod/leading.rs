//! The leading eigenvectors of a Gram matrix, without the rest.

use faer::{Mat, MatRef};

use super::methods::random;
use crate::linalg::product;
use crate::{Result, Scalar};

/// The vectors in a block beyond those wanted.
const SPARE: usize = 4;
/// The blocks before the first check, which costs about as much as one of them.
const FIRST_CHECK: usize = 4;
/// The allowance for a gap to the next eigenvalue that looks wider than it is.
const SAFETY: f64 = 10.0;

/// The first `kept` eigenvectors and eigenvalues of the Hermitian `matrix`,
/// if block Lanczos steps bring the first `count` to `tolerance` for less than a full decomposition
/// costs.
///
/// The angle to the span of the exact `kept` vectors is at most the residual over the gap to the next
/// eigenvalue (Davis and Kahan 1970). A block is wider than `count`, so repeated eigenvalues
/// are all found.
pub(super) fn eigen<T: Scalar>(
    matrix: MatRef<'_, T>,
    [count, kept]: [usize; 2],
    tolerance: f64,
) -> Result<Option<(Mat<T>, Vec<f64>)>> {
    let (order, width) = (matrix.nrows(), count.saturating_add(SPARE));
    let most_blocks = order / 2 / width;
    if most_blocks < FIRST_CHECK {
        return Ok(None);
    }
    let [mut basis, mut images] = [(); 2].map(|()| Mat::<T>::zeros(order, most_blocks * width));
    let mut block = product(matrix, random(order, width, 0).as_ref());
    for blocks in 1..=most_blocks {
        // A product costs less than a block's share of the rest, so each step takes a second one.
        block = product(matrix, block.as_ref());
        let (known, size) = ((blocks - 1) * width, blocks * width);
        // Gram–Schmidt reaches round-off on its second pass.
        for _ in 0..2 {
            let earlier = basis.subcols(0, known);
            block -= product(earlier, product(earlier.adjoint(), block.as_ref()).as_ref());
            block = T::qr(block.as_ref()).0;
        }
        basis.subcols_mut(known, width).copy_from(&block);
        block = product(matrix, block.as_ref());
        images.subcols_mut(known, width).copy_from(&block);
        if blocks < FIRST_CHECK {
            continue;
        }

        let (basis, images) = (basis.subcols(0, size), images.subcols(0, size));
        let (small, mut values) = T::eigen(product(basis.adjoint(), images).as_ref())?;
        let small = small.subcols(0, kept);
        let (vectors, moved) = (product(basis, small), product(images, small));
        let angles = Mat::from_fn(order, count, |i, j| {
            (moved[(i, j)] - vectors[(i, j)] * values[j]) * (values[j] - values[kept]).recip()
        });
        if SAFETY * angles.norm_l2() <= tolerance {
            values.truncate(kept);
            return Ok(Some((vectors, values)));
        }
    }
    Ok(None)
}
