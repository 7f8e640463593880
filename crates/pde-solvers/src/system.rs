//! The equation dy/dt = A y + F(y) + B u(t), and what the faster integrators ask of it.

use crate::{Control, Error, Real};

/// The system dy/dt = A y + F(y) + B u(t), for one sample or for a pack of them.
///
/// A complex state is stored as its real and imaginary parts in turn. Each method adds its term to
/// `out`, and may use the system's own scratch space.
pub trait System {
    /// `f64` for one sample, or [`Lanes`](crate::Lanes) for several at once.
    type Value: Real;

    /// The number of real unknowns.
    fn dimension(&self) -> usize;

    /// Adds A y.
    fn add_linear(&mut self, state: &[Self::Value], out: &mut [Self::Value]);

    /// Adds F(y).
    fn add_nonlinear(&mut self, state: &[Self::Value], out: &mut [Self::Value]);

    /// Adds B u(t). By default there is no input.
    fn add_input(&mut self, _time: Self::Value, _out: &mut [Self::Value]) {}

    /// Adds the whole right-hand side. Override it where one pass beats three.
    #[inline(always)]
    fn add_rate(&mut self, time: Self::Value, state: &[Self::Value], out: &mut [Self::Value]) {
        self.add_linear(state, out);
        self.add_nonlinear(state, out);
        self.add_input(time, out);
    }

    /// The first time after `time` at which the input jumps or changes abruptly, or infinity.
    ///
    /// Adaptive integrators stop there and start afresh. That saves them the search for a jump, and
    /// shows them a pulse that lies between two of the times asked for.
    #[inline(always)]
    fn next_breakpoint(&self, _time: Self::Value) -> Self::Value {
        Self::Value::splat(f64::INFINITY)
    }

    /// Whether there is an input that may vary. Unless [`longest_step`](Self::longest_step) is
    /// finite, adaptive integrators then take no step longer than a fiftieth of the span.
    fn has_input(&self) -> bool {
        false
    }

    /// The longest step that an adaptive integrator may take. It sees any change of the input that
    /// lasts this long.
    fn longest_step(&self) -> f64 {
        f64::INFINITY
    }

    /// The step that an adaptive integrator tries first, on a `span` of time.
    fn first_step(&self, span: f64, _control: &Control) -> Self::Value {
        Self::Value::splat(1e-3 * span)
    }

    /// The size of the `error` of a step that ends at `time` in `state`, where 1 is the most that passes.
    ///
    /// By default it is the root mean square of eᵢ / (absolute + relative |yᵢ|).
    #[inline(always)]
    fn error_norm(
        &self,
        _time: Self::Value,
        state: &[Self::Value],
        error: &[Self::Value],
        control: &Control,
    ) -> Self::Value {
        let mut sum = Self::Value::splat(0.0);
        for (&value, &error) in state.iter().zip(error) {
            let scaled = error / (value.abs() * control.relative + control.absolute);
            sum = scaled.mul_add(scaled, sum);
        }
        (sum * (1.0 / state.len() as f64)).sqrt()
    }
}

/// A system that can solve with its Jacobian J = A + F′(y), as [`Rosenbrock`](crate::Rosenbrock)
/// needs.
pub trait Stiff: System {
    /// Factors `shift` I − J, with J taken at `time` and `state`.
    ///
    /// Where that fails, let `solve` give NaN in the lane. The step is then tried at a shorter length.
    fn factor(&mut self, time: Self::Value, state: &[Self::Value], shift: Self::Value);

    /// Overwrites `rhs` with (shift I − J)⁻¹ `rhs`, for the latest factors.
    fn solve(&mut self, rhs: &mut [Self::Value]);

    /// Why the latest finite matrix in `lane` could not be factored, if it could not.
    fn factor_error(&self, _lane: usize) -> Option<&Error> {
        None
    }

    /// One stage of a step. With `entry(i)` = (yᵢ, rᵢ), it writes
    /// (shift I − J)⁻¹ (f(`time`, y) + r) to `out`, and may use `state` for y. Override it where one pass beats three.
    #[inline(always)]
    fn solve_stage(
        &mut self,
        time: Self::Value,
        entry: impl Fn(usize) -> (Self::Value, Self::Value),
        state: &mut [Self::Value],
        out: &mut [Self::Value],
    ) {
        for (i, (value, rhs)) in state.iter_mut().zip(out.iter_mut()).enumerate() {
            (*value, *rhs) = entry(i);
        }
        self.add_rate(time, state, out);
        self.solve(out);
    }

    /// Whether the right-hand side is free of t. Saying so saves three evaluations a step.
    fn is_autonomous(&self) -> bool {
        false
    }
}

/// A system without input whose linear and nonlinear parts can each be solved exactly, as
/// [`Splitting`](crate::Splitting) needs. Durations may be negative.
pub trait Split: System {
    /// Advances dy/dt = A y.
    fn linear_flow(&mut self, duration: Self::Value, state: &mut [Self::Value]);

    /// Advances dy/dt = F(y).
    fn nonlinear_flow(&mut self, duration: Self::Value, state: &mut [Self::Value]);

    /// The length of the step to take from `state`.
    fn step_size(&mut self, state: &[Self::Value]) -> Self::Value;
}

/// The change of any of these `values` from which a forward difference gives a Jacobian best: their
/// largest size, or else 1, times the square root of the rounding error.
pub fn difference_step<V: Real>(values: &[V]) -> V {
    let peak = values.iter().fold(V::splat(0.0), |peak, value| peak.at_least(value.abs()));
    V::select(V::splat(f64::MIN_POSITIVE.sqrt()).less(peak), peak, V::splat(1.0))
        * f64::EPSILON.sqrt()
}
