//! The search for the largest of many values, in a form that vectorises.

/// The largest of some values that are not negative, and its row.
#[derive(Clone, Copy)]
pub(super) struct Peak {
    pub(super) value: f64,
    row: usize,
}

impl Peak {
    pub(super) const NONE: Self = Self { value: 0.0, row: 0 };

    /// The higher of this peak and that of `values`, which start at row `start`. Ties go to the
    /// first. It gives nothing if a value is not finite.
    #[inline(always)]
    pub(super) fn or_higher_in(self, values: &[f64], start: usize) -> Option<Self> {
        let value = largest_modulus(values);
        if value <= self.value {
            return Some(self);
        }
        let row = values.iter().position(|&entry| entry == value && value.is_finite())?;
        Some(Self { value, row: start + row })
    }

    pub(super) fn row_if_positive(self) -> Option<usize> {
        (self.value > 0.0).then_some(self.row)
    }
}

/// The largest absolute value, or infinity if a value is NaN.
#[inline(always)]
pub(super) fn largest_modulus(values: &[f64]) -> f64 {
    // Positive numbers sort as their bits do, with NaN last.
    let bits: &[i64] = bytemuck::cast_slice(values);
    let highest = bits.iter().fold(0, |highest, &bits| highest.max(bits & i64::MAX));
    f64::from_bits((highest as u64).min(f64::INFINITY.to_bits()))
}
