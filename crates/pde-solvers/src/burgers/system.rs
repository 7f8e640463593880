//! Central differences for the viscous Burgers equation.

use std::f64::consts::PI;

use crate::{Control, Real, Stiff, System, Tridiagonal, simd};

/// The Burgers equation on the interior nodes of a grid, with a sample in each lane of `V`.
///
/// A y is the diffusion and F(y) the convection, both with zero at the boundaries; B u holds what
/// the boundary values add to the first and last row.
#[derive(Debug, Clone)]
pub struct BurgersSystem<V> {
    /// μ / Δω².
    diffusion: V,
    /// 1 / (4 Δω).
    convection: f64,
    left: V,
    right: V,
    /// The size of the solution, which errors are measured against.
    scale: V,
    spacing: f64,
    initial_peak: f64,
    /// What an error at each node counts for.
    weights: Vec<f64>,
    /// Where only the state at one time matters, that time; otherwise 0.
    pub(super) horizon: f64,
    factors: Tridiagonal<V>,
}

impl<V: Real> BurgersSystem<V> {
    /// The system for a solution that starts at most `initial_peak` in size.
    pub(super) fn new(dimension: usize, spacing: f64, initial_peak: f64) -> Self {
        let cells = (dimension + 1) as f64;
        let weight = |node| (PI * node as f64 / cells).sin() / cells;
        let zero = V::splat(0.0);
        Self {
            diffusion: zero,
            convection: 0.25 / spacing,
            left: zero,
            right: zero,
            scale: V::splat(initial_peak),
            spacing,
            initial_peak,
            weights: (1..=dimension).map(weight).collect(),
            horizon: 0.0,
            factors: Tridiagonal::new(dimension),
        }
    }

    /// Sets the viscosity and the boundary values of each sample.
    pub fn set(&mut self, viscosity: V, left: V, right: V) {
        self.diffusion = viscosity * (1.0 / (self.spacing * self.spacing));
        (self.left, self.right) = (left, right);
        let floor = V::splat(self.initial_peak.max(1e-150));
        self.scale = left.abs().at_least(right.abs()).at_least(floor);
    }

    /// The error allowed in a step that ends at `time`: more, the more it decays by the horizon.
    ///
    /// Diffusion alone damps it at the rate π²μ/L². A standing shock slows that down as the Péclet
    /// number grows, and three terms of the exponential keep the estimate on the safe side.
    #[inline(always)]
    fn allowance(&self, time: V, control: &Control) -> V {
        let cells = (self.dimension() + 1) as f64;
        let peclet = self.scale * (cells / self.spacing) / self.diffusion;
        let rate = self.diffusion * (PI / cells).powi(2) / (peclet * peclet * 0.04 + 1.0);
        let decay = (rate * (V::splat(self.horizon) - time)).at_least(V::splat(0.0));
        let damping = ((decay * 0.5 + 1.0) * decay + 1.0).at_most(V::splat(50.0));
        (self.scale * control.relative + control.absolute) * damping
    }
}

/// Adds `stencil(before, here, after)` at each node, with the given values beyond the ends.
#[inline(always)]
fn add_stencil<V: Real>(ends: [V; 2], state: &[V], out: &mut [V], stencil: impl Fn(V, V, V) -> V) {
    simd(
        #[inline(always)]
        || {
            let last = state.len() - 1;
            let (mut before, mut here) = (ends[0], state[0]);
            for (out, &after) in out.iter_mut().zip(&state[1..]) {
                *out += stencil(before, here, after);
                (before, here) = (here, after);
            }
            out[last] += stencil(before, here, ends[1]);
        },
    );
}

/// μ (x₋ − 2x + x₊) / Δω².
#[inline(always)]
fn diffuse<V: Real>(diffusion: V, before: V, here: V, after: V) -> V {
    ((before + after) - (here + here)) * diffusion
}

/// (x₋² − x₊²) / (4 Δω).
#[inline(always)]
fn convect<V: Real>(convection: f64, before: V, after: V) -> V {
    (before + after) * (before - after) * convection
}

/// `start` plus the two, in fewer operations.
#[inline(always)]
fn rate<V: Real>(start: V, (diffusion, convection): (V, f64), [before, here, after]: [V; 3]) -> V {
    let gain = (before - after).mul_add(V::splat(convection), diffusion);
    (before + after).mul_add(gain, (-(here + here)).mul_add(diffusion, start))
}

impl<V: Real> System for BurgersSystem<V> {
    type Value = V;

    fn dimension(&self) -> usize {
        self.weights.len()
    }

    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        add_stencil([V::splat(0.0); 2], state, out, |before, here, after| {
            diffuse(self.diffusion, before, here, after)
        });
    }

    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        add_stencil([V::splat(0.0); 2], state, out, |before, _, after| {
            convect(self.convection, before, after)
        });
    }

    fn add_input(&mut self, _time: V, out: &mut [V]) {
        out[0] += self.left * (self.diffusion + self.left * self.convection);
        out[out.len() - 1] += self.right * (self.diffusion - self.right * self.convection);
    }

    fn add_rate(&mut self, _time: V, state: &[V], out: &mut [V]) {
        let factors = (self.diffusion, self.convection);
        add_stencil(
            [self.left, self.right],
            state,
            out,
            #[inline(always)]
            move |before, here, after| rate(V::splat(-0.0), factors, [before, here, after]),
        );
    }

    /// The jumps at the boundaries make the first step's error up to μh / 6L². A step that fails here
    /// fails again and again, since the controller expects an error of high order in h.
    fn first_step(&self, span: f64, control: &Control) -> V {
        let cells = (self.dimension() + 1) as f64;
        let step = self.allowance(V::splat(0.0), control) * (5.5 * cells * cells);
        (step / (self.diffusion * self.scale)).at_most(V::splat(0.01 * span))
    }

    /// The integral of |error| weighted by the slowest mode of diffusion, sin(πω). Errors next to a
    /// boundary soon leak out through it, so the jumps there at t = 0 need not be followed closely.
    #[inline(always)]
    fn error_norm(&self, time: V, _state: &[V], error: &[V], control: &Control) -> V {
        let mut sum = V::splat(0.0);
        for (error, &weight) in error.iter().zip(&self.weights) {
            sum = error.abs().mul_add(V::splat(weight), sum);
        }
        sum / self.allowance(time, control)
    }
}

impl<V: Real> Stiff for BurgersSystem<V> {
    fn factor(&mut self, _time: V, state: &[V], shift: V) {
        let (diffusion, slope) = (self.diffusion, 2.0 * self.convection);
        let diagonal = shift + diffusion * 2.0;
        self.factors.factor(
            #[inline(always)]
            move |i| {
                let (before, after) = (state[i.max(1) - 1], state[(i + 1).min(state.len() - 1)]);
                [-diffusion - before * slope, diagonal, after * slope - diffusion]
            },
        );
    }

    fn solve(&mut self, rhs: &mut [V]) {
        self.factors.solve(rhs);
    }

    #[inline(always)]
    fn solve_stage(
        &mut self,
        _: V,
        entry: impl Fn(usize) -> (V, V),
        state: &mut [V],
        out: &mut [V],
    ) {
        let (factors, nodes) = ((self.diffusion, self.convection), state.len());
        let (rows, out) = (&self.factors.rows()[..nodes], &mut out[..nodes]);
        let (mut before, (mut here, mut extra)) = (self.left, entry(0));
        let mut eliminated = V::splat(0.0);
        for i in 1..nodes {
            let (after, next_extra) = entry(i);
            let rhs = rate(extra, factors, [before, here, after]);
            eliminated = rows[i - 1].eliminate(rhs, eliminated);
            out[i - 1] = eliminated;
            (before, here, extra) = (here, after, next_extra);
        }
        let rhs = rate(extra, factors, [before, here, self.right]);
        out[nodes - 1] = rows[nodes - 1].eliminate(rhs, eliminated);
        self.factors.substitute(out);
    }

    fn is_autonomous(&self) -> bool {
        true
    }
}
