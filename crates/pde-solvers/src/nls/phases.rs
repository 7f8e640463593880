//! The pointwise work of a splitting step, on vectors of neighbouring complex values.

use bytemuck::cast;
use pulp::{Arch, Simd, WithSimd};

use crate::real::TAYLOR;
use crate::{Complex64, LANES, Lanes, Real, simd};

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
        let pair = |re, im| cast::<_, S::f64s>(simd.splat_c64s(Complex64::new(re, im)));
        // Series in |u|⁴: the real lanes sum that of the cosine, the imaginary ones that of the sine.
        let mut series = [pair(0.0, 0.0); TERMS];
        let mut power = 1.0;
        for (n, term) in series.iter_mut().enumerate() {
            *term = pair(TAYLOR[2 * n] * power, TAYLOR[2 * n + 1] * power);
            power *= duration * duration;
        }
        let (one, i) = (pair(1.0, 0.0), pair(0.0, duration));
        let limit = SMALL_ANGLE / duration.abs();

        let (blocks, rest) = wave.as_chunks_mut::<LANES>();
        let mut peak = simd.splat_f64s(0.0);
        for block in blocks.iter_mut() {
            // The vectors of a block advance in step, which hides the latency of the series.
            let (vectors, _) = S::as_mut_simd_c64s(block);
            let mut intensities = [peak; LANES];
            for (capped, u) in intensities.iter_mut().zip(&*vectors) {
                let intensity: S::f64s = cast(simd.abs2_c64s(*u));
                peak = simd.max_f64s(peak, intensity);
                *capped = simd.min_f64s(intensity, simd.splat_f64s(limit));
            }
            let mut sums = [series[TERMS - 1]; LANES];
            for &term in series[..TERMS - 1].iter().rev() {
                for (sum, &x) in sums.iter_mut().zip(&intensities) {
                    *sum = simd.mul_add_e_f64s(*sum, simd.mul_f64s(x, x), term);
                }
            }
            for (u, (&sum, &x)) in vectors.iter_mut().zip(sums.iter().zip(&intensities)) {
                let factor = simd.mul_f64s(sum, simd.mul_add_e_f64s(x, i, one));
                *u = simd.mul_e_c64s(*u, cast(factor));
            }
        }
        for u in rest {
            *u *= unit(duration * u.norm_sqr());
        }

        // Turning keeps |u|, so the rare values whose angle was capped can make up the rest.
        if simd.reduce_max_f64s(peak) > limit {
            for u in blocks.as_flattened_mut().iter_mut().filter(|u| u.norm_sqr() > limit) {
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
            let mut chirp = Chirp::new(angle, scale, first, LANES as f64);
            for chunk in modes.as_chunks_mut().0 {
                chirp.apply(simd, chunk);
            }
        }
        for (block, modes) in negative.rchunks_mut(MODES_PER_SEED).enumerate() {
            let first = -((block * MODES_PER_SEED + LANES) as f64);
            let mut chirp = Chirp::new(angle, scale, first, -(LANES as f64));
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
/// to the next are exp(iθ(2js + s²)), and those in turn grow by exp(2iθs²).
struct Chirp {
    factors: [Complex64; LANES],
    ratios: [Complex64; LANES],
    growth: Complex64,
}

impl Chirp {
    #[inline(always)]
    fn new(angle: f64, scale: f64, first: f64, stride: f64) -> Self {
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
        }
        chirp
    }

    /// Multiplies `chunk` by the factors, and moves on.
    #[inline(always)]
    fn apply<S: Simd>(&mut self, simd: S, chunk: &mut [Complex64; LANES]) {
        let (modes, _) = S::as_mut_simd_c64s(chunk);
        let (factors, _) = S::as_mut_simd_c64s(&mut self.factors);
        let (ratios, _) = S::as_mut_simd_c64s(&mut self.ratios);
        for ((mode, factor), ratio) in modes.iter_mut().zip(factors).zip(ratios) {
            *mode = simd.mul_e_c64s(*mode, *factor);
            *factor = simd.mul_e_c64s(*ratio, *factor);
            *ratio = simd.mul_e_c64s(simd.splat_c64s(self.growth), *ratio);
        }
    }
}

/// The largest |uⱼ|², and the largest |uⱼ₋₁ − 2uⱼ + uⱼ₊₁|².
pub(super) fn peaks(wave: &[Complex64]) -> (f64, f64) {
    // Floats that are not negative sort as their bits do, and a maximum of integers vectorises.
    let bits = |u: Complex64| u.norm_sqr().to_bits();
    let (intensity, bend) = simd(
        #[inline(always)]
        || {
            let bends = wave.windows(3).map(|u| u[0] + u[2] - 2.0 * u[1]);
            (wave.iter().copied().map(bits).fold(0, u64::max), bends.map(bits).fold(0, u64::max))
        },
    );
    (f64::from_bits(intensity), f64::from_bits(bend))
}
