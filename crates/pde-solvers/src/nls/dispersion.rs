//! The exact linear flow on a grid of 2ⁿ nodes, for processors with AVX2.
//!
//! A general transform spends much of its time on sorting the modes, and on parting real from
//! imaginary parts. This one leaves the modes in the order in which they arise, turns them there, and
//! retraces its steps (Gentleman and Sande 1966).

use std::arch::x86_64::__m256d;
use std::f64::consts::TAU;

use bytemuck::{Zeroable, cast, cast_slice_mut};
use pulp::f64x4;
use pulp::x86::V3;

use crate::{Lanes, Real};

/// The real and the imaginary parts of four values.
type Pack = [f64x4; 2];
/// Which of four neighbouring nodes each lane holds, once their parts have been parted.
const ORDER: [usize; 4] = [0, 2, 1, 3];
/// Phase factors are built by recurrence for this many groups at most, to bound its round-off.
const GROUPS_PER_SEED: usize = 32;
/// A symmetric composition takes its angles twice, and that of order 6 has this many.
const KEPT_ANGLES: usize = 6;

#[inline(always)]
fn sum_and_difference(simd: V3, [a, b]: Pack, [c, d]: Pack) -> [Pack; 2] {
    [[simd.add_f64x4(a, c), simd.add_f64x4(b, d)], [simd.sub_f64x4(a, c), simd.sub_f64x4(b, d)]]
}

/// The product, with the second factor conjugated if `BACK`.
#[inline(always)]
fn times<const BACK: bool>(simd: V3, [a, b]: Pack, [c, d]: Pack) -> Pack {
    let (real, imaginary) = (simd.mul_f64x4(a, c), simd.mul_f64x4(b, c));
    if BACK {
        [simd.mul_add_f64x4(b, d, real), simd.negate_mul_add_f64x4(a, d, imaginary)]
    } else {
        [simd.negate_mul_add_f64x4(b, d, real), simd.mul_add_f64x4(a, d, imaginary)]
    }
}

/// The transform of four points, or four times its inverse if `BACK`.
#[inline(always)]
fn four<const BACK: bool>(simd: V3, [a, b, c, d]: [Pack; 4]) -> [Pack; 4] {
    let ([even, odd], [next, [real, imaginary]]) =
        (sum_and_difference(simd, a, c), sum_and_difference(simd, b, d));
    let [zeroth, second] = sum_and_difference(simd, even, next);
    let [plus, minus] = sum_and_difference(simd, odd, [imaginary, real]);
    let (first, third) = ([plus[0], minus[1]], [minus[0], plus[1]]);
    if BACK { [zeroth, third, second, first] } else { [zeroth, first, second, third] }
}

/// Parts the real from the imaginary parts, or joins them again.
#[inline(always)]
fn unpack(simd: V3, pack: Pack) -> Pack {
    let [a, b]: [__m256d; 2] = cast(pack);
    cast([simd.avx._mm256_unpacklo_pd(a, b), simd.avx._mm256_unpackhi_pd(a, b)])
}

/// Swaps the lanes with the packs, which puts the nodes that shared a pack in their order.
#[inline(always)]
fn transpose<const BACK: bool>(simd: V3, [a, b, c, d]: [Pack; 4]) -> [Pack; 4] {
    let mut packs = if BACK { [a, c, b, d] } else { [a, b, c, d] };
    for part in [0, 1] {
        let top: [__m256d; 2] = cast(unpack(simd, [packs[0][part], packs[1][part]]));
        let bottom: [__m256d; 2] = cast(unpack(simd, [packs[2][part], packs[3][part]]));
        for k in 0..2 {
            packs[k][part] = cast(simd.avx._mm256_permute2f128_pd::<0x20>(top[k], bottom[k]));
            packs[k + 2][part] = cast(simd.avx._mm256_permute2f128_pd::<0x31>(top[k], bottom[k]));
        }
    }
    if BACK { packs } else { [packs[0], packs[2], packs[1], packs[3]] }
}

/// `scale` exp(i angle) for the sixteen `angles` of a group.
#[inline(always)]
fn units(scale: f64, angles: [Lanes; 2]) -> [Pack; 4] {
    let mut packs = [[cast([0.0; 4]); 2]; 4];
    for half in 0..2 {
        let (sine, cosine) = angles[half].sine_cosine();
        let [real, imaginary]: [[f64x4; 2]; 2] = cast([cosine * scale, sine * scale]);
        (packs[2 * half], packs[2 * half + 1]) = ([real[0], imaginary[0]], [real[1], imaginary[1]]);
    }
    packs
}

/// Parts each block of `packs` into two, or joins the two if `BACK`.
#[inline(always)]
fn halve<const BACK: bool>(simd: V3, packs: &mut [Pack], twiddles: &[Pack]) {
    for block in packs.chunks_exact_mut(2 * twiddles.len()) {
        let (front, back) = block.split_at_mut(twiddles.len());
        for ((a, b), &twiddle) in front.iter_mut().zip(back).zip(twiddles) {
            let turned = if BACK { times::<true>(simd, *b, twiddle) } else { *b };
            let [sum, rest] = sum_and_difference(simd, *a, turned);
            (*a, *b) = (sum, if BACK { rest } else { times::<false>(simd, rest, twiddle) });
        }
    }
}

/// The same with four parts. The `OUTER` level also parts or joins real and imaginary parts.
#[inline(always)]
fn quarter<const BACK: bool, const OUTER: bool>(simd: V3, packs: &mut [Pack], twiddles: &[Pack]) {
    let (twiddles, _) = twiddles.as_chunks::<3>();
    for block in packs.chunks_exact_mut(4 * twiddles.len()) {
        let (front, back) = block.split_at_mut(2 * twiddles.len());
        let ((a, b), (c, d)) =
            (front.split_at_mut(twiddles.len()), back.split_at_mut(twiddles.len()));
        for (((a, b), (c, d)), twiddles) in
            a.iter_mut().zip(b).zip(c.iter_mut().zip(d)).zip(twiddles)
        {
            let mut points = [*a, *b, *c, *d];
            if !BACK {
                points = four::<false>(simd, unpack_if::<OUTER>(simd, points));
            }
            for k in 0..3 {
                points[k + 1] = times::<BACK>(simd, points[k + 1], twiddles[k]);
            }
            if BACK {
                points = unpack_if::<OUTER>(simd, four::<true>(simd, points));
            }
            [*a, *b, *c, *d] = points;
        }
    }
}

#[inline(always)]
fn unpack_if<const OUTER: bool>(simd: V3, [a, b, c, d]: [Pack; 4]) -> [Pack; 4] {
    if OUTER {
        [unpack(simd, a), unpack(simd, b), unpack(simd, c), unpack(simd, d)]
    } else {
        [a, b, c, d]
    }
}

/// Turns the Fourier modes ±j of a wave by an angle times j².
#[derive(Clone)]
pub(super) struct Dispersion {
    simd: V3,
    /// The twiddle factors of each level, and the number of parts that it makes of a block.
    levels: Vec<(Vec<Pack>, usize)>,
    /// After those, group `groups[j]` of four packs holds the modes that are j modulo its length.
    groups: Vec<usize>,
    /// The latest angles, each with its factors for the groups up to the middle one.
    phases: Vec<(f64, Vec<[Pack; 4]>)>,
}

impl Dispersion {
    /// The flow on so many `nodes`, if that is a power of two from 64 on and the processor suits.
    pub(super) fn new(nodes: usize) -> Option<Self> {
        let simd = V3::try_new().filter(|_| nodes.is_power_of_two() && nodes >= 64)?;
        let mut radices = vec![4; nodes.ilog2() as usize / 2 - 1];
        if nodes.ilog2() % 2 == 1 {
            radices.insert(1, 2);
        }
        let (mut levels, mut places) = (Vec::new(), vec![0]);
        for radix in radices {
            let block = nodes / places.len();
            let twiddle = |pack: usize, part: usize| {
                let angles =
                    ORDER.map(|node| -TAU * (part * (4 * pack + node)) as f64 / block as f64);
                cast([angles.map(f64::cos), angles.map(f64::sin)])
            };
            let of_pack = |pack| (1..radix).map(move |part| twiddle(pack, part));
            levels.push(((0..block / 4 / radix).flat_map(of_pack).collect(), radix));
            places = (0..radix).flat_map(|k| places.iter().map(move |at| at * radix + k)).collect();
        }
        let groups = places[..nodes / 16].iter().map(|pack| pack / 4).collect();
        Some(Self { simd, levels, groups, phases: vec![(f64::NAN, Vec::new()); KEPT_ANGLES] })
    }

    /// `wave` holds the real and the imaginary part at each node in turn.
    pub(super) fn apply(&mut self, wave: &mut [f64], angle: f64) {
        let (simd, packs) = (self.simd, cast_slice_mut(wave));
        crate::simd(
            #[inline(always)]
            || {
                let known = self.phases.iter().position(|&(kept, _)| kept == angle);
                if known.is_none() {
                    self.phases.rotate_right(1);
                    self.phases[0].0 = angle;
                    write_phases(simd, angle, self.groups.len(), &mut self.phases[0].1);
                }
                quarter::<false, true>(simd, packs, &self.levels[0].0);
                for level in &self.levels[1..] {
                    self.inner::<false>(packs, level);
                }
                self.turn(packs.as_chunks_mut().0, &self.phases[known.unwrap_or(0)].1);
                for level in self.levels[1..].iter().rev() {
                    self.inner::<true>(packs, level);
                }
                quarter::<true, true>(simd, packs, &self.levels[0].0);
            },
        );
    }

    #[inline(always)]
    fn inner<const BACK: bool>(&self, packs: &mut [Pack], (twiddles, radix): &(Vec<Pack>, usize)) {
        match radix {
            2 => halve::<BACK>(self.simd, packs, twiddles),
            _ => quarter::<BACK, false>(self.simd, packs, twiddles),
        }
    }

    /// Finishes the transform within each pack, turns the modes, and starts on the way back.
    /// The modes −j lie in another group, in the reverse order, and share the `phases`.
    #[inline(always)]
    fn turn(&self, packs: &mut [[Pack; 4]], phases: &[[Pack; 4]]) {
        let count = self.groups.len();
        for (j, factors) in phases.iter().enumerate() {
            turn_group::<false>(self.simd, &mut packs[self.groups[j]], factors);
            if 0 < j && j < count / 2 {
                turn_group::<true>(self.simd, &mut packs[self.groups[count - j]], factors);
            }
        }
    }
}

/// Writes the factors exp(iθj²) / nodes, for the first half of so many `groups` and the middle one.
///
/// From one group to the next, the factor of mode j changes by exp(iθ(2j + 1)), and that in turn by
/// exp(2iθ). The long waves, which hold the mass, come first and so err least.
#[inline(always)]
fn write_phases(simd: V3, angle: f64, groups: usize, phases: &mut Vec<[Pack; 4]>) {
    phases.resize(groups / 2 + 1, Zeroable::zeroed());
    let (sine, cosine) = (2.0 * angle).sine_cosine();
    let growth = [simd.splat_f64x4(cosine), simd.splat_f64x4(sine)];
    for (seed, phases) in phases.chunks_mut(GROUPS_PER_SEED).enumerate() {
        let modes = [Lanes::from_fn(|i| i as f64), Lanes::from_fn(|i| i as f64 - 8.0)];
        let [up, down] = modes.map(|modes| modes * groups as f64 + (seed * GROUPS_PER_SEED) as f64);
        let mut factors = units(1.0 / (16 * groups) as f64, [up * up * angle, down * down * angle]);
        let mut ratios = units(1.0, [(up + up + 1.0) * angle, (down + down + 1.0) * angle]);
        for phases in phases {
            *phases = factors;
            for k in 0..4 {
                factors[k] = times::<false>(simd, factors[k], ratios[k]);
                ratios[k] = times::<false>(simd, ratios[k], growth);
            }
        }
    }
}

/// Multiplies the sixteen modes of a group by `factors`, in the reverse order if `MIRRORED`.
#[inline(always)]
fn turn_group<const MIRRORED: bool>(simd: V3, packs: &mut [Pack; 4], factors: &[Pack; 4]) {
    let [a, b, c, d] = *packs;
    let mut modes = four::<false>(
        simd,
        transpose::<false>(simd, if MIRRORED { [d, c, b, a] } else { [a, b, c, d] }),
    );
    for k in 0..4 {
        modes[k] = times::<false>(simd, modes[k], factors[if MIRRORED { 3 - k } else { k }]);
    }
    let [a, b, c, d] = transpose::<true>(simd, four::<true>(simd, modes));
    *packs = if MIRRORED { [d, c, b, a] } else { [a, b, c, d] };
}
