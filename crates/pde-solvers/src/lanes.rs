//! A pack of samples that advance together, and the run-time choice of SIMD instructions.

use std::marker::PhantomData;
use std::ops::{
    Add, AddAssign, BitAnd, BitOr, Deref, DerefMut, Div, Mul, Neg, Not, Range, Sub, SubAssign,
};

use bytemuck::{Pod, Zeroable};

use crate::Real;

/// The number of samples in a [`Lanes`].
pub const LANES: usize = 8;

/// Runs `kernel` compiled for the widest instructions that this processor has.
///
/// Only code that is inlined into the kernel gains, so mark the closure, and the functions that it
/// calls, `#[inline(always)]`. The results are the same on every path.
#[inline(always)]
pub fn simd<T>(kernel: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(kernel)
}

/// A vector that starts on a cache line. Wide loads that straddle two lines cost double.
#[derive(Debug, Clone, Default)]
pub(crate) struct Aligned<V> {
    storage: Vec<Lanes>,
    /// The values in use.
    range: Range<usize>,
    values: PhantomData<V>,
}

impl<V: Real> Aligned<V> {
    /// Makes room for `length` values. Long vectors with different `slots` start at different places
    /// in a page, so that a store to one does not hold up a load from the same place in another.
    pub(crate) fn resize(&mut self, length: usize, slot: usize) {
        // A page has 64 lines, which five slots share about evenly.
        const LINES_PER_SLOT: usize = 13;
        let start = slot * LINES_PER_SLOT * LANES / V::WIDTH;
        self.range = start..start + length;
        self.storage.resize((self.range.end * V::WIDTH).div_ceil(LANES), Lanes::ZERO);
    }
}

impl<V: Real> Deref for Aligned<V> {
    type Target = [V];

    #[inline(always)]
    fn deref(&self) -> &[V] {
        &bytemuck::cast_slice(&self.storage)[self.range.clone()]
    }
}

impl<V: Real> DerefMut for Aligned<V> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [V] {
        &mut bytemuck::cast_slice_mut(&mut self.storage)[self.range.clone()]
    }
}

/// One number for each of [`LANES`] samples. Its methods are those of [`Real`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Lanes(pub [f64; LANES]);

/// A truth value for each lane of a [`Lanes`].
#[derive(Debug, Clone, Copy)]
pub struct LaneMask([i64; LANES]);

/// Like `std::array::from_fn`, but always unrolled and inlined, which vectorising depends on.
#[inline(always)]
fn each<T>(mut f: impl FnMut(usize) -> T) -> [T; LANES] {
    keep_loop_as_written();
    [f(0), f(1), f(2), f(3), f(4), f(5), f(6), f(7)]
}

/// Stops the compiler from vectorising the enclosing loop across its turns. That would shuffle every
/// lane of several packs into place, and is many times slower than vectorising within a pack.
#[inline(always)]
#[allow(unsafe_code, reason = "there is no safe way to give this hint")]
fn keep_loop_as_written() {
    // SAFETY: the block holds no instruction, so it touches no memory, register or flag.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Self = Self([0.0; LANES]);

    /// Puts `value` of each of 1 to [`LANES`] samples in a lane. Spare lanes repeat the last one.
    #[inline(always)]
    pub fn gather<T>(samples: &[T], value: impl Fn(&T) -> f64) -> Self {
        Self::from_fn(|lane| value(&samples[lane.min(samples.len() - 1)]))
    }
}

impl Real for Lanes {
    type Mask = LaneMask;
    const WIDTH: usize = LANES;

    #[inline(always)]
    fn from_fn(lane: impl FnMut(usize) -> f64) -> Self {
        Self(each(lane))
    }

    #[inline(always)]
    fn lane(self, index: usize) -> f64 {
        self.0[index]
    }

    #[inline(always)]
    fn less(self, other: Self) -> LaneMask {
        LaneMask(each(|i| -i64::from(self.0[i] < other.0[i])))
    }

    #[inline(always)]
    fn select(mask: LaneMask, yes: Self, no: Self) -> Self {
        let bits = |value: f64| value.to_bits().cast_signed();
        let blend = |i: usize| (bits(yes.0[i]) & mask.0[i]) | (bits(no.0[i]) & !mask.0[i]);
        Self(each(|i| f64::from_bits(blend(i).cast_unsigned())))
    }

    #[inline(always)]
    fn any(mask: LaneMask) -> bool {
        mask.0.iter().fold(0, |any, lane| any | lane) < 0
    }
}

macro_rules! lanewise {
    ($pack:ident: $($operator:ident $method:ident),*) => {$(
        impl $operator for $pack {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each(|i| self.0[i].$method(other.0[i])))
            }
        }
    )*};
}
lanewise!(Lanes: Add add, Sub sub, Mul mul, Div div);
lanewise!(LaneMask: BitAnd bitand, BitOr bitor);

macro_rules! with_scalar {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator<f64> for Lanes {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.$method(Self::splat(other))
            }
        }
    )*};
}
with_scalar!(Add add, Sub sub, Mul mul);

impl AddAssign for Lanes {
    #[inline(always)]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Lanes {
    #[inline(always)]
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Neg for Lanes {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self(each(|i| -self.0[i]))
    }
}

impl Not for LaneMask {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self(each(|i| !self.0[i]))
    }
}
