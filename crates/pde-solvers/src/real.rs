//! The arithmetic that one sample (`f64`) and a pack of samples ([`Lanes`](crate::Lanes)) share.

use std::fmt::Debug;
use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, Neg, Not, Sub, SubAssign};

/// A number for each of [`WIDTH`](Real::WIDTH) independent samples.
///
/// Every operation acts on each lane alone and rounds as `f64` does, so code written against this
/// trait gives a sample the same bits whatever its neighbours are.
pub trait Real:
    bytemuck::Pod
    + Default
    + Debug
    + Send
    + Sync
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Neg<Output = Self>
    + AddAssign
    + SubAssign
{
    /// A truth value for each lane.
    type Mask: Copy
        + Send
        + Debug
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;

    /// The number of lanes.
    const WIDTH: usize;

    /// Takes each lane's value from its index.
    fn from_fn(lane: impl FnMut(usize) -> f64) -> Self;

    /// The value in one lane.
    fn lane(self, index: usize) -> f64;

    /// Where `self < other`. A NaN on either side gives false.
    fn less(self, other: Self) -> Self::Mask;

    /// `yes` where the mask is true, and `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;

    /// Whether the mask is true in some lane.
    fn any(mask: Self::Mask) -> bool;

    /// The same value in every lane.
    #[inline(always)]
    fn splat(value: f64) -> Self {
        Self::from_fn(|_| value)
    }

    /// Applies `f` to each lane.
    #[inline(always)]
    fn map(self, f: impl Fn(f64) -> f64) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i| f(self.lane(i)),
        )
    }

    /// `self * factor + addend`, rounded once. It is fast only inside [`simd`](crate::simd).
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::from_fn(
            #[inline(always)]
            |i| self.lane(i).mul_add(factor.lane(i), addend.lane(i)),
        )
    }

    /// The absolute value.
    #[inline(always)]
    fn abs(self) -> Self {
        self.map(f64::abs)
    }

    /// The square root.
    #[inline(always)]
    fn sqrt(self) -> Self {
        self.map(f64::sqrt)
    }

    /// The smaller value, or `self` if either is NaN.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        Self::select(limit.less(self), limit, self)
    }

    /// The larger value, or `self` if either is NaN.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        Self::select(self.less(limit), limit, self)
    }

    /// Where the value is neither infinite nor NaN.
    #[inline(always)]
    fn finite(self) -> Self::Mask {
        self.abs().less(Self::splat(f64::INFINITY))
    }

    /// The sine and cosine of any angle, without branches, to about 1e-16 × (4 + |angle|).
    ///
    /// The angle is reduced to [−π, π], Taylor series give the sine and cosine of its half, and
    /// the double-angle formulas finish.
    #[inline(always)]
    fn sine_cosine(self) -> (Self, Self) {
        let turns = self * (1.0 / std::f64::consts::TAU);
        let half = (turns - turns.map(f64::round_ties_even)) * std::f64::consts::PI;
        let square = half * half;
        let (mut sine, mut cosine) = (Self::splat(TAYLOR[21]), Self::splat(TAYLOR[20]));
        for n in (0..10).rev() {
            sine = sine.mul_add(square, Self::splat(TAYLOR[2 * n + 1]));
            cosine = cosine.mul_add(square, Self::splat(TAYLOR[2 * n]));
        }
        let sine = sine * half;
        let twice = sine + sine;
        (twice * cosine, (-twice).mul_add(sine, Self::splat(1.0)))
    }
}

/// (−1)^⌊n/2⌋ / n!: the series of the cosine at even n, and of the sine at odd n.
pub(crate) const TAYLOR: [f64; 22] = {
    let mut terms = [1.0; 22];
    let mut n = 2;
    while n < terms.len() {
        terms[n] = -terms[n - 2] / (n * (n - 1)) as f64;
        n += 1;
    }
    terms
};

impl Real for f64 {
    type Mask = bool;
    const WIDTH: usize = 1;

    #[inline(always)]
    fn from_fn(mut lane: impl FnMut(usize) -> f64) -> Self {
        lane(0)
    }

    #[inline(always)]
    fn lane(self, _: usize) -> f64 {
        self
    }

    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self < other
    }

    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }

    #[inline(always)]
    fn any(mask: bool) -> bool {
        mask
    }
}
