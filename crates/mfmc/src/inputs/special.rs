//! The logarithm, the exponential and the normal quantile, written so that they compile to SIMD.
//!
//! They use only operations that IEEE 754 rounds exactly, and so give the same bits on every CPU.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

/// Adding this rounds a number to a whole one, which then stands in the lowest bits.
const ROUND: f64 = (3u64 << 51) as f64;

/// The coefficients of a numerator and a denominator, from the constant up.
type Rational = [[f64; 8]; 2];

/// The normal quantile over p − ½, in 0.425² − (p − ½)², for |p − ½| ≤ 0.425.
#[rustfmt::skip]
const CENTRE: Rational = [
    [3.3871328727963665, 133.14166789178438, 1971.5909503065513, 13731.69376550946,
     45921.95393154987, 67265.7709270087, 33430.57558358813, 2509.0809287301227],
    [1.0, 42.31333070160091, 687.1870074920579, 5394.196021424751,
     21213.794301586597, 39307.89580009271, 28729.085735721943, 5226.495278852854],
];
/// Its size in r − 1.6, where r = √(−ln tail) ≤ 5.
#[rustfmt::skip]
const TAIL: Rational = [
    [1.4234371107496835, 4.630337846156546, 5.769497221460691, 3.6478483247632045,
     1.2704582524523684, 0.2417807251774506, 0.022723844989269184, 0.0007745450142783414],
    [1.0, 2.053191626637759, 1.6763848301838038, 0.6897673349851,
     0.14810397642748008, 0.015198666563616457, 0.0005475938084995345, 1.0507500716444169e-09],
];
/// Its size in r − 5, beyond that.
#[rustfmt::skip]
const FAR_TAIL: Rational = [
    [6.657904643501103, 5.463784911164114, 1.7848265399172913, 0.29656057182850487,
     0.026532189526576124, 0.0012426609473880784, 2.7115555687434876e-05, 2.0103343992922881e-07],
    [1.0, 0.599832206555888, 0.1369298809227358, 0.014875361290850615,
     0.0007868691311456133, 1.8463183175100548e-05, 1.421511758316446e-07, 2.0442631033899397e-15],
];

/// Horner's rule in x², on the even and the odd terms side by side, which halves its latency.
#[inline(always)]
pub(super) fn polynomial<const N: usize>(coefficients: &[f64; N], x: f64) -> f64 {
    let (pairs, square) = (coefficients.as_chunks::<2>().0, x * x);
    let [mut even, mut odd] = pairs[N / 2 - 1];
    for pair in pairs[..N / 2 - 1].iter().rev() {
        (even, odd) = (even * square + pair[0], odd * square + pair[1]);
    }
    even + x * odd
}

#[inline(always)]
fn rational([numerator, denominator]: &Rational, x: f64) -> f64 {
    polynomial(numerator, x) / polynomial(denominator, x)
}

/// Replaces probabilities with their standard normal scores.
///
/// This is Wichura's algorithm AS 241 (Applied Statistics 37, 1988), right to 10⁻¹⁵. The 15% that
/// lie in the tails take most of the work, and are gathered so that they fill the SIMD lanes.
#[inline(always)]
pub(crate) fn normal_quantiles(values: &mut [f64]) {
    const CHUNK: usize = 128;
    let (mut tails, mut places) = ([0.5; CHUNK], [0; CHUNK]);
    for chunk in values.chunks_mut(CHUNK) {
        let mut count = 0;
        for (&p, place) in chunk.iter().zip(0u8..) {
            (tails[count], places[count]) = (p, place);
            count += usize::from((p - 0.5).abs() > 0.425);
        }
        for p in &mut *chunk {
            *p = (*p - 0.5) * rational(&CENTRE, 0.180_625 - (*p - 0.5) * (*p - 0.5));
        }
        for p in &mut tails[..count.next_multiple_of(4)] {
            let r = (-ln(p.min(1.0 - *p))).sqrt();
            let (near, far) = (rational(&TAIL, r - 1.6), rational(&FAR_TAIL, r - 5.0));
            *p = if r <= 5.0 { near } else { far }.copysign(*p - 0.5);
        }
        for (&score, &place) in tails[..count].iter().zip(&places) {
            chunk[usize::from(place)] = score;
        }
    }
}

/// The logarithm of a positive normal number 2ᵏ m, as k ln 2 + 2 artanh((m − 1) / (m + 1)).
#[inline(always)]
pub(super) fn ln(x: f64) -> f64 {
    #[rustfmt::skip]
    const SERIES: [f64; 10] =
        [2., 2. / 3., 2. / 5., 2. / 7., 2. / 9., 2. / 11., 2. / 13., 2. / 15., 2. / 17., 2. / 19.];
    // The shift puts m between √½ and √2.
    let bits = x.to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits());
    let k = f64::from_bits(ROUND.to_bits() | bits >> 52) - (ROUND + 1023.0);
    let m = f64::from_bits((bits & ((1 << 52) - 1)) + FRAC_1_SQRT_2.to_bits());
    let s = (m - 1.0) / (m + 1.0);
    k * LN_2 + s * polynomial(&SERIES, s * s)
}

/// −ln p, which near p = 1 takes its last digits from q = 1 − p.
#[inline(always)]
pub(super) fn minus_ln(p: f64, q: f64) -> f64 {
    let corrected = (if p > 0.5 { q - (1.0 - p) } else { 0.0 }) / p - ln(p);
    if q < f64::EPSILON { q } else { corrected }
}

/// eˣ, as 2ᵏ times the Taylor series of x − k ln 2.
#[inline(always)]
pub(super) fn exp(x: f64) -> f64 {
    #[rustfmt::skip]
    const SERIES: [f64; 14] = [
        1., 1., 1. / 2., 1. / 6., 1. / 24., 1. / 120., 1. / 720., 1. / 5040., 1. / 40320.,
        1. / 362880., 1. / 3628800., 1. / 39916800., 1. / 479001600., 1. / 6227020800.,
    ];
    // ln 2 in two parts, the first so short that its multiples are exact.
    const LN_2_PARTS: [f64; 2] = [0.693_147_180_369_123_8, 1.908_214_929_270_587_7e-10];
    let x = x.clamp(-746.0, 710.0);
    let k = x * LOG2_E + ROUND - ROUND;
    let power = |k: f64| f64::from_bits((k + (ROUND + 1023.0)).to_bits() << 52);
    // Two factors reach the ends of the range, where 2ᵏ is itself beyond it.
    let half = 0.5 * k + ROUND - ROUND;
    polynomial(&SERIES, x - k * LN_2_PARTS[0] - k * LN_2_PARTS[1]) * power(half) * power(k - half)
}
