//! A pack of samples that advance together, and the run-time choice of SIMD instructions.

use std::ops::{Add, AddAssign, BitAnd, BitOr, Div, Mul, Neg, Not, Sub, SubAssign};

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

/// `length` values of `storage`, which it resizes, from the start of a cache line. Wide loads that
/// straddle two lines cost double.
pub(crate) fn aligned<T: Clone>(storage: &mut Vec<T>, length: usize, fill: T) -> &mut [T] {
    let spare = align_of::<Lanes>() / size_of::<T>();
    storage.resize(length + spare, fill);
    let start = storage.as_ptr().align_offset(align_of::<Lanes>()).min(spare);
    &mut storage[start..][..length]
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
