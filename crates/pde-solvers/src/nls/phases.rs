//! The pointwise work of a splitting step, on vectors of neighbouring complex values.

use bytemuck::{cast_slice, cast_slice_mut};
use pulp::{Arch, Simd, WithSimd};

use crate::real::TAYLOR;
use crate::{Complex64, LANES, Lanes, Real};

/// Up to this angle, [`TERMS`] terms of each series give the sine and cosine to round-off.
const SMALL_ANGLE: f64 = 0.125;
const TERMS: usize = 5;

/// Phase factors are built by recurrence for this many modes at most, to bound its round-off.
const MODES_PER_SEED: usize = 256;

#[inline(always)]
fn unit(angle: f64) -> Complex64 {
    let (sine, cosine) = angle.sine_cosine();
    Complex64::new(cosine, sine)
}

/// Whole chunks of complex values as pairs of vectors, which part into real and imaginary parts.
#[inline(always)]
fn vectors<S: Simd>(values: &mut [Complex64]) -> &mut [[S::f64s; 2]] {
    S::as_mut_simd_f64s(cast_slice_mut(values)).0.as_chunks_mut().0
}

/// The product of complex vectors, each given by its real and imaginary parts.
#[inline(always)]
fn multiply<S: Simd>(simd: S, [a, b]: [S::f64s; 2], [c, d]: [S::f64s; 2]) -> [S::f64s; 2] {
    let re = simd.negate_mul_add_e_f64s(b, d, simd.mul_f64s(a, c));
    [re, simd.mul_add_e_f64s(b, c, simd.mul_f64s(a, d))]
}

/// Turns each value u by the angle `duration` |u|².
pub(super) fn turn_by_intensity(wave: &mut [Complex64], duration: f64) {
    Arch::new().dispatch(Turn { wave, duration });
}

struct Turn<'a> {
    wave: &'a mut [Complex64],
    duration: f64,
}

impl WithSimd for Turn<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { wave, duration } = self;
        // The series of the cosine and the sine in |u|², with the duration in their coefficients.
        let mut series = [simd.splat_f64s(0.0); 2 * TERMS];
        let mut power = 1.0;
        for (term, coefficient) in series.iter_mut().zip(TAYLOR) {
            *term = simd.splat_f64s(coefficient * power);
            power *= duration;
        }
        let limit = SMALL_ANGLE / duration.abs();

        let (chunks, rest) = wave.as_chunks_mut::<LANES>();
        let mut peak = simd.splat_f64s(0.0);
        for values in vectors::<S>(chunks.as_flattened_mut()) {
            let [re, im] = simd.deinterleave_shfl_f64s(*values);
            let intensity = simd.mul_add_e_f64s(re, re, simd.mul_f64s(im, im));
            peak = simd.max_f64s(peak, intensity);
            let capped = simd.min_f64s(intensity, simd.splat_f64s(limit));

            let square = simd.mul_f64s(capped, capped);
            let (mut cosine, mut sine) = (series[2 * TERMS - 2], series[2 * TERMS - 1]);
            for n in (0..TERMS - 1).rev() {
                cosine = simd.mul_add_e_f64s(cosine, square, series[2 * n]);
                sine = simd.mul_add_e_f64s(sine, square, series[2 * n + 1]);
            }
            let turned = multiply(simd, [re, im], [cosine, simd.mul_f64s(sine, capped)]);
            *values = simd.interleave_shfl_f64s(turned);
        }
        for u in rest {
            *u *= unit(duration * u.norm_sqr());
        }

        // Turning keeps |u|, so the rare values whose angle was capped can make up the rest.
        if simd.reduce_max_f64s(peak) > limit {
            for u in chunks.as_flattened_mut().iter_mut().filter(|u| u.norm_sqr() > limit) {
                *u *= unit(duration * (u.norm_sqr() - limit));
            }
        }
    }
}

/// Turns the Fourier modes ±j by `angle` j², and divides all by their number for the inverse
/// transform.
pub(super) fn disperse(spectrum: &mut [Complex64], angle: f64) {
    Arch::new().dispatch(Disperse { spectrum, angle });
}

struct Disperse<'a> {
    spectrum: &'a mut [Complex64],
    angle: f64,
}

impl WithSimd for Disperse<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { spectrum, angle } = self;
        let nodes = spectrum.len();
        let scale = 1.0 / nodes as f64;
        let side = nodes / 2 / LANES * LANES;
        let (positive, rest) = spectrum.split_at_mut(side);
        let (highest, negative) = rest.split_at_mut(rest.len() - side);

        // Both sides start from the long waves, which hold the mass, so those have the least error.
        for (block, modes) in positive.chunks_mut(MODES_PER_SEED).enumerate() {
            let first = (block * MODES_PER_SEED) as f64;
            let mut chirp = Chirp::new(simd, angle, scale, first, LANES as f64);
            for chunk in modes.as_chunks_mut().0 {
                chirp.apply(simd, chunk);
            }
        }
        for (block, modes) in negative.rchunks_mut(MODES_PER_SEED).enumerate() {
            let first = -((block * MODES_PER_SEED + LANES) as f64);
            let mut chirp = Chirp::new(simd, angle, scale, first, -(LANES as f64));
            for chunk in modes.as_chunks_mut().0.iter_mut().rev() {
                chirp.apply(simd, chunk);
            }
        }
        for (index, mode) in (side..).zip(highest) {
            let number = index.min(nodes - index) as f64;
            *mode *= unit(number * number * angle) * scale;
        }
    }
}

/// The factors exp(iθj²) for a chunk of modes that moves by a stride s. Their ratios from one chunk
/// to the next are exp(iθ(2js + s²)), and those in turn grow by exp(2iθs²). Both are kept
/// parted, as [`multiply`] takes them.
struct Chirp {
    factors: [Complex64; LANES],
    ratios: [Complex64; LANES],
    growth: Complex64,
}

impl Chirp {
    #[inline(always)]
    fn new<S: Simd>(simd: S, angle: f64, scale: f64, first: f64, stride: f64) -> Self {
        let number = Lanes::from_fn(|i| i as f64) + first;
        let mut chirp = Self {
            factors: [Complex64::ZERO; LANES],
            ratios: [Complex64::ZERO; LANES],
            growth: unit(2.0 * stride * stride * angle),
        };
        let angles = [number * number * angle, (number * 2.0 + stride) * (stride * angle)];
        for (units, angles, scale) in
            [(&mut chirp.factors, angles[0], scale), (&mut chirp.ratios, angles[1], 1.0)]
        {
            let (sine, cosine) = angles.sine_cosine();
            for (i, value) in units.iter_mut().enumerate() {
                *value = Complex64::new(cosine.0[i], sine.0[i]) * scale;
            }
            for values in vectors::<S>(units) {
                *values = simd.deinterleave_shfl_f64s(*values);
            }
        }
        chirp
    }

    /// Multiplies `chunk` by the factors, and moves on.
    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, chunk: &mut [Complex64; LANES]) {
        let growth = [simd.splat_f64s(self.growth.re), simd.splat_f64s(self.growth.im)];
        let (factors, ratios) = (vectors::<S>(&mut self.factors), vectors::<S>(&mut self.ratios));
        for ((modes, factor), ratio) in vectors::<S>(chunk).iter_mut().zip(factors).zip(ratios) {
            let turned = multiply(simd, simd.deinterleave_shfl_f64s(*modes), *factor);
            *modes = simd.interleave_shfl_f64s(turned);
            *factor = multiply(simd, *factor, *ratio);
            *ratio = multiply(simd, *ratio, growth);
        }
    }
}

/// The largest |uⱼ|², and the largest |uⱼ₋₁ − 2uⱼ + uⱼ₊₁|².
pub(super) fn peaks(wave: &[Complex64]) -> (f64, f64) {
    Arch::new().dispatch(Peaks(wave))
}

struct Peaks<'a>(&'a [Complex64]);

impl WithSimd for Peaks<'_> {
    type Output = (f64, f64);

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> (f64, f64) {
        let wave = self.0;
        let whole = wave.len().saturating_sub(2) / LANES * LANES;
        let [before, here, after]: [&[[S::f64s; 2]]; 3] = [0, 1, 2]
            .map(|first| S::as_simd_f64s(cast_slice(&wave[first..][..whole])).0.as_chunks().0);
        let (mut peaks, minus_two) = ([simd.splat_f64s(0.0); 2], simd.splat_f64s(-2.0));
        for ((before, here), after) in before.iter().zip(here).zip(after) {
            let mut bend = *here;
            for k in 0..2 {
                bend[k] =
                    simd.mul_add_e_f64s(here[k], minus_two, simd.add_f64s(before[k], after[k]));
            }
            for (peak, values) in peaks.iter_mut().zip([*before, bend]) {
                let [re, im] = simd.deinterleave_shfl_f64s(values);
                let square = simd.add_f64s(simd.mul_f64s(re, re), simd.mul_f64s(im, im));
                *peak = simd.max_f64s(*peak, square);
            }
        }
        let rest = &wave[whole..];
        let bends = rest.windows(3).map(|u| (u[0] + u[2] - 2.0 * u[1]).norm_sqr());
        (
            rest.iter().map(Complex64::norm_sqr).fold(simd.reduce_max_f64s(peaks[0]), f64::max),
            bends.fold(simd.reduce_max_f64s(peaks[1]), f64::max),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scalar_path_agrees_with_the_one_chosen_at_run_time() {
        let value = |j: u32| Complex64::from_polar(3.0 * f64::from(j).sin(), f64::from(j * j));
        let mut chosen: Vec<_> = (0..603).map(value).collect();
        let mut scalar = chosen.clone();
        for duration in [0.01, -0.3] {
            turn_by_intensity(&mut chosen, duration);
            Turn { wave: &mut scalar, duration }.with_simd(pulp::Scalar);
        }
        for nodes in [4, 10, 603] {
            let (wave, largest) =
                (&chosen[..nodes], |all: f64, u: Complex64| all.max(u.norm_sqr()));
            let bends = wave.windows(3).map(|u| u[0] + u[2] - 2.0 * u[1]);
            assert_eq!(
                peaks(wave),
                (wave.iter().copied().fold(0.0, largest), bends.fold(0.0, largest))
            );
        }
        disperse(&mut chosen, 1e-3);
        Disperse { spectrum: &mut scalar, angle: 1e-3 }.with_simd(pulp::Scalar);
        assert!(chosen.iter().zip(&scalar).all(|(a, b)| (a - b).norm() < 1e-14));
    }
}
