//! Central differences for the Burgers equations in two dimensions.

use std::hint::black_box;

use crate::{Control, LANES, Lanes, Parabolic, Real, System, Terms, simd};

/// A field on the five-point stencil, in the order of [`PeriodicSquare`](crate::PeriodicSquare).
type Star<V> = [V; 5];

/// −(u ∂ₓ + v ∂_y) of a field, times twice the spacing.
#[inline(always)]
fn convect<V: Real>([u, v]: [V; 2], [_, west, east, south, north]: Star<V>) -> V {
    u.mul_add(west - east, v * (south - north))
}

/// The Laplacian of a field, times the square of the spacing.
#[inline(always)]
fn diffuse<V: Real>([here, west, east, south, north]: Star<V>) -> V {
    here.mul_add(V::splat(-4.0), (west + east) + (south + north))
}

/// The viscosity and the convection of a [`Burgers2d`](crate::Burgers2d) discretisation.
#[derive(Debug, Clone, Copy)]
pub struct Burgers2dTerms<V> {
    pub(super) viscosity: V,
    pub(super) side: f64,
}

impl<V: Real> Terms for Burgers2dTerms<V> {
    type Value = V;

    #[inline(always)]
    fn nonlinear(&self, _node: usize, values: &[V], out: &mut [V]) {
        for field in 0..2 {
            let at = |place: usize| values[2 * place + field];
            let star = [at(0), at(1), at(2), at(3), at(4)];
            out[field] = convect([values[0], values[1]], star) * (0.5 * self.side);
        }
    }

    #[inline(always)]
    fn coefficient(&self, _operator: usize) -> V {
        self.viscosity
    }
}

/// The Burgers equations on a periodic square, for one sample.
#[derive(Debug, Clone)]
pub struct Burgers2dSystem {
    pub(super) side: usize,
    pub(super) viscosity: f64,
}

/// The factors in out ← `old` out + `here` y + `diffusion` Δy + `convection` F(y), with the
/// spacing folded in. With `READS` false, out is only written.
#[derive(Clone, Copy)]
struct Blend<const READS: bool> {
    old: f64,
    here: f64,
    diffusion: f64,
    convection: f64,
}

/// One field's row before, at and after the present one.
type Rows<'a> = [&'a [f64]; 3];

impl<const READS: bool> Blend<READS> {
    /// Updates one field's `out` at as many nodes as `V` has lanes.
    #[inline(always)]
    fn update<V: Real>(self, velocity: [V; 2], star: Star<V>, out: &mut [f64]) {
        let mut sum = convect(velocity, star) * self.convection;
        sum = diffuse(star).mul_add(V::splat(self.diffusion), sum);
        if READS {
            sum = star[0].mul_add(V::splat(self.here), sum);
            sum = load::<V>(out, 0).mul_add(V::splat(self.old), sum);
        }
        out[..V::WIDTH].copy_from_slice(bytemuck::cast_slice(&[sum]));
    }

    /// Updates from column `x` on, next to an end of the row, where it wraps round.
    #[inline(always)]
    fn end<V: Real>(
        self,
        x: usize,
        [u, v]: [&[f64]; 2],
        [south, row, north]: Rows,
        out: &mut [f64],
    ) {
        let (before, after) = (x.checked_sub(1).unwrap_or(row.len() - 1), x + V::WIDTH);
        let (after, here) = (if after == row.len() { 0 } else { after }, load::<V>(row, x));
        let west = V::from_fn(|i| if i == 0 { row[before] } else { here.lane(i - 1) });
        let east = V::from_fn(|i| if i + 1 == V::WIDTH { row[after] } else { here.lane(i + 1) });
        let star = [here, west, east, load(south, x), load(north, x)];
        self.update([load(u, x), load(v, x)], star, &mut out[x..]);
    }

    /// Updates a row of one field.
    #[inline(always)]
    fn row(self, [u, v]: [&[f64]; 2], rows: Rows, out: &mut [f64]) {
        let ([south, row, north], side) = (rows, out.len());
        let mut done = 0;
        if side > LANES {
            self.end::<Lanes>(0, [u, v], rows, out);
            let count = (side - 1) / LANES - 1;
            // Unless it is hidden that they overlap, the compiler shuffles where loading is faster.
            let (west, east) = (black_box(&row[LANES - 1..]), black_box(&row[LANES + 1..]));
            let (west, east) = (packs(west, count), packs(east, count));
            let (u, v) = (packs(&u[LANES..], count), packs(&v[LANES..], count));
            let (south, north) = (packs(&south[LANES..], count), packs(&north[LANES..], count));
            let (row, out) = (
                packs(&row[LANES..], count),
                &mut out[LANES..].as_chunks_mut::<LANES>().0[..count],
            );
            for i in 0..count {
                let star = [
                    Lanes(row[i]),
                    Lanes(west[i]),
                    Lanes(east[i]),
                    Lanes(south[i]),
                    Lanes(north[i]),
                ];
                self.update([Lanes(u[i]), Lanes(v[i])], star, &mut out[i]);
            }
            done = (count + 1) * LANES;
        }
        if done + LANES == side {
            self.end::<Lanes>(done, [u, v], rows, out);
        } else {
            for x in done..side {
                self.end::<f64>(x, [u, v], rows, out);
            }
        }
    }

    #[inline(never)]
    fn sweep(self, side: usize, state: &[f64], out: &mut [f64]) {
        simd(
            #[inline(always)]
            move || {
                let row = |field: usize, y: usize| &state[(field * side + y) * side..][..side];
                for y in 0..side {
                    let (south, north) = ((y + side - 1) % side, (y + 1) % side);
                    for field in 0..2 {
                        let rows = [row(field, south), row(field, y), row(field, north)];
                        let out = &mut out[(field * side + y) * side..][..side];
                        self.row([row(0, y), row(1, y)], rows, out);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn packs(values: &[f64], count: usize) -> &[[f64; LANES]] {
    &values.as_chunks().0[..count]
}

#[inline(always)]
fn load<V: Real>(row: &[f64], x: usize) -> V {
    let values = &row[x..x + V::WIDTH];
    V::from_fn(|lane| values[lane])
}

/// Σ x², in several partial sums so that no addition waits for the one before.
#[inline(always)]
pub(super) fn sum_of_squares<V: Real>(values: &[V]) -> V {
    let (chunks, rest) = values.as_chunks::<16>();
    let mut sums = [V::splat(0.0); 16];
    for chunk in chunks {
        for (sum, &value) in sums.iter_mut().zip(chunk) {
            *sum += value * value;
        }
    }
    rest.iter().map(|&value| value * value).chain(sums).fold(V::splat(0.0), |all, sum| all + sum)
}

impl Burgers2dSystem {
    /// The blend with these factors on the old value, the state, the diffusion and the convection.
    fn blend<const READS: bool>(&self, [old, here, linear, nonlinear]: [f64; 4]) -> Blend<READS> {
        let side = self.side as f64;
        let diffusion = linear * self.viscosity * side * side;
        Blend { old, here, diffusion, convection: 0.5 * side * nonlinear }
    }
}

impl System for Burgers2dSystem {
    type Value = f64;

    fn dimension(&self) -> usize {
        2 * self.side * self.side
    }

    fn add_linear(&mut self, state: &[f64], out: &mut [f64]) {
        self.blend::<true>([1.0, 0.0, 1.0, 0.0]).sweep(self.side, state, out);
    }

    fn add_nonlinear(&mut self, state: &[f64], out: &mut [f64]) {
        self.blend::<true>([1.0, 0.0, 0.0, 1.0]).sweep(self.side, state, out);
    }

    fn add_rate(&mut self, _time: f64, state: &[f64], out: &mut [f64]) {
        self.blend::<true>([1.0, 0.0, 1.0, 1.0]).sweep(self.side, state, out);
    }

    /// The steps that follow are of about this length.
    fn first_step(&self, span: f64, control: &Control) -> f64 {
        span * control.relative.sqrt().sqrt().min(1.0)
    }

    /// The error's norm against the state's, since the speed vanishes at some nodes.
    #[inline(always)]
    fn error_norm(&self, _time: f64, state: &[f64], error: &[f64], control: &Control) -> f64 {
        let size = |values: &[f64]| (sum_of_squares(values) / state.len() as f64).sqrt();
        size(error) / (size(state) * control.relative + control.absolute)
    }
}

impl Parabolic for Burgers2dSystem {
    fn spectral_radius(&self) -> f64 {
        8.0 * self.viscosity * (self.side * self.side) as f64
    }

    fn write_rate(&mut self, _time: f64, state: &[f64], out: &mut [f64]) {
        self.blend::<false>([0.0, 0.0, 1.0, 1.0]).sweep(self.side, state, out);
    }

    fn recur(&mut self, stage: [f64; 3], state: &[f64], older: &mut [f64], _scratch: &mut [f64]) {
        let [_, momentum, gain] = stage;
        self.blend::<true>([-momentum, 1.0 + momentum, gain, gain]).sweep(self.side, state, older);
    }
}
