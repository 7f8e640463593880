//! An exponential multistep method, which evaluates the system once a step.

use super::adaptive::{Control, rough_root, step_factor};
use super::moments::{ORDERS, exp, for_each_order, moments};
use super::pace::{Pace, Trial, Verdict};
use super::{Integrator, Outcome, copy_lanes};
use crate::{Real, Result, System, simd};

/// A system whose stiffness lies on the diagonal of A, as [`ExponentialAdams`] needs.
pub trait Diagonal: System {
    /// The part of A's diagonal to solve exactly. No entry may be positive.
    fn rates(&self) -> &[Self::Value];
}

/// Exponential Adams, with variable steps and orders from 2 to 7.
///
/// With Λ the diagonal of [`Diagonal::rates`] and N the rest of the right-hand side, a step is
/// y(t + h) = exp(hΛ) y(t) + ∫₀ʰ exp((h − s)Λ) P(s) ds, where the polynomial P interpolates N. It
/// predicts with the latest values of N, evaluates N there, and corrects with that value too.
/// P is kept as modified divided differences (Shampine and Gordon, *Computer Solution of Ordinary
/// Differential Equations*, 1975).
///
/// It suits systems whose evaluation is costly.
#[derive(Debug, Clone)]
pub struct ExponentialAdams<V> {
    control: Control,
    /// For each unknown, the differences Φ₀, Φ₁, … of N at the present time.
    differences: Vec<[V; ORDERS + 1]>,
    /// The same at the end of the step that is being tried.
    trial: Vec<[V; ORDERS + 1]>,
    /// For each unknown, the weight of each difference in the integral.
    weights: Vec<[V; ORDERS + 1]>,
    point: Vec<V>,
    remainder: Vec<V>,
}

/// What each lane remembers of its steps.
struct History<V> {
    /// How long ago the earlier values of N were taken, and the reciprocals.
    ages: [V; ORDERS],
    inverse_ages: [V; ORDERS],
    /// How many values of N there are, and how many the predictor uses.
    known: V,
    order: V,
}

/// The coefficients of one step, which all unknowns share.
struct Step<V> {
    length: V,
    /// The ages after the step, and the reciprocals.
    ages: [V; ORDERS],
    inverse_ages: [V; ORDERS],
    /// The factors that carry each difference over to the new spacing.
    carry: [V; ORDERS],
    /// The step's share of each age.
    shares: [V; ORDERS],
    /// The carry for the differences that the predictor uses, and 0 for the others.
    used: [V; ORDERS],
    /// 1 for the last of those, and 0 for the others.
    last: [V; ORDERS],
}

impl<V: Real> Step<V> {
    fn blank() -> Self {
        let zeros = [V::splat(0.0); ORDERS];
        Self {
            length: zeros[0],
            ages: zeros,
            inverse_ages: zeros,
            carry: zeros,
            shares: zeros,
            used: zeros,
            last: zeros,
        }
    }
}

impl<V: Real> History<V> {
    fn new(step: V) -> Self {
        let ages: [V; ORDERS] = std::array::from_fn(|j| step * (j + 1) as f64);
        let one = V::splat(1.0);
        Self { ages, inverse_ages: ages.map(|age| one / age), known: one, order: one }
    }

    #[inline(always)]
    fn plan(&self, length: V, step: &mut Step<V>) {
        let (zero, one) = (V::splat(0.0), V::splat(1.0));
        (step.length, step.ages[0], step.carry[0]) = (length, length, one);
        for j in 1..ORDERS {
            step.ages[j] = length + self.ages[j - 1];
            step.carry[j] = step.carry[j - 1] * (step.ages[j - 1] * self.inverse_ages[j - 1]);
        }
        for j in 0..ORDERS {
            step.inverse_ages[j] = one / step.ages[j];
            step.shares[j] = length * step.inverse_ages[j];
            step.used[j] = V::select(V::splat(j as f64).less(self.order), step.carry[j], zero);
            step.last[j] = (one - (self.order - (j + 1) as f64).abs()).at_least(zero);
        }
    }

    /// Records `step` where it was `accepted`, and moves to the neighbouring order if that would
    /// have erred less. `squares` holds each order's squared error. Returns the factor by which
    /// the error changes.
    #[inline(always)]
    fn advance(&mut self, step: &Step<V>, squares: &[V; ORDERS], accepted: V::Mask) -> V {
        let (zero, one) = (V::splat(0.0), V::splat(1.0));
        let (mut below, mut here, mut above) = (zero, zero, zero);
        for_each_order!(j => {
            below += step.last[j] * squares[j.max(1) - 1];
            here += step.last[j] * squares[j];
            above += step.last[j] * squares[(j + 1).min(ORDERS - 1)];
        });
        let starting = !self.order.less(self.known) & self.order.less(V::splat(ORDERS as f64));
        let lower = accepted & below.less(here);
        let higher = accepted & !lower & (starting | above.less(here));
        let best = V::select(lower, below, V::select(higher & !starting, above, here));
        self.order += V::select(higher, one, V::select(lower, -one, zero));
        self.known += V::select(accepted, one, zero);
        copy_lanes(accepted, &step.ages, &mut self.ages);
        copy_lanes(accepted, &step.inverse_ages, &mut self.inverse_ages);
        V::select(best.less(here), rough_root::<V, 8>(best / here), one)
    }
}

impl<V: Real> ExponentialAdams<V> {
    /// An integrator that keeps to `control`.
    pub fn new(control: Control) -> Self {
        let (differences, trial, weights) = (Vec::new(), Vec::new(), Vec::new());
        Self { control, differences, trial, weights, point: Vec::new(), remainder: Vec::new() }
    }

    fn start(&mut self, system: &mut impl Diagonal<Value = V>, time: V, state: &[V]) {
        let zero = V::splat(0.0);
        self.differences.resize(state.len(), [zero; ORDERS + 1]);
        self.trial.resize(state.len(), [zero; ORDERS + 1]);
        self.weights.resize(state.len(), [zero; ORDERS + 1]);
        self.remainder.resize(state.len(), zero);
        self.point.resize(state.len(), zero);
        self.forget(system, zero.finite(), time, state);
    }

    /// Leaves the `lanes` with no value of N but the present one.
    fn forget(
        &mut self,
        system: &mut impl Diagonal<Value = V>,
        lanes: V::Mask,
        time: V,
        state: &[V],
    ) {
        self.point.copy_from_slice(state);
        self.evaluate(system, time);
        for (differences, &value) in self.differences.iter_mut().zip(&self.remainder) {
            let mut fresh = [V::splat(0.0); ORDERS + 1];
            fresh[0] = value;
            copy_lanes(lanes, &fresh, differences);
        }
    }

    /// Sets `remainder` to N at `point`.
    #[inline(always)]
    fn evaluate(&mut self, system: &mut impl Diagonal<Value = V>, time: V) {
        for ((out, &rate), &value) in self.remainder.iter_mut().zip(system.rates()).zip(&self.point)
        {
            *out = -(rate * value);
        }
        system.add_rate(time, &self.point, &mut self.remainder);
    }

    /// Sets `weights`, and `point` to the predicted state.
    #[inline(always)]
    fn predict(&mut self, step: &Step<V>, rates: &[V], state: &[V]) {
        // A loop of their own lets the long chains of the exponentials overlap.
        for (decay, &rate) in self.point.iter_mut().zip(rates) {
            *decay = exp(rate * step.length);
        }
        for (i, point) in self.point.iter_mut().enumerate() {
            // Round j multiplies the polynomial under the integral by 1 − u h / age.
            let mut weights = moments(rates[i] * step.length, *point);
            let (differences, mut sum) = (&self.differences[i], V::splat(0.0));
            for_each_order!(j => {
                sum = (weights[j] * step.used[j]).mul_add(differences[j], sum);
                for_each_order!(round => {
                    let m = ORDERS - round;
                    if m > j {
                        weights[m] = (-step.shares[j]).mul_add(weights[m], weights[m - 1]);
                    }
                });
                self.weights[i][j + 1] = weights[j + 1];
            });
            self.weights[i][0] = weights[0];
            *point = sum.mul_add(step.length, *point * state[i]);
        }
    }

    /// Corrects `point`, sets `trial`, and replaces `remainder` by the estimated error.
    /// Returns the sum of squared errors that each order would have made, up to one factor.
    #[inline(always)]
    fn correct(&mut self, step: &Step<V>) -> [V; ORDERS] {
        let mut squares = [V::splat(0.0); ORDERS];
        let known = self.differences.iter().zip(&self.weights).zip(&mut self.trial);
        let results = self.point.iter_mut().zip(&mut self.remainder);
        for (((old, weights), new), (point, remainder)) in known.zip(results) {
            let (mut difference, mut correction, mut error) =
                (*remainder, V::splat(0.0), V::splat(0.0));
            new[0] = difference;
            for_each_order!(j => {
                difference = (-step.carry[j]).mul_add(old[j], difference);
                new[j + 1] = difference;
                let term = weights[j + 1] * difference;
                let change = (-weights[j]).mul_add(difference, term);
                squares[j] = change.mul_add(change, squares[j]);
                correction = term.mul_add(step.last[j], correction);
                error = change.mul_add(step.last[j], error);
            });
            (*point, *remainder) = (correction.mul_add(step.length, *point), error * step.length);
        }
        squares
    }

    /// Tries a step. Returns what became of it, and by how much to lengthen it.
    #[inline(always)]
    fn attempt(
        &mut self,
        system: &mut impl Diagonal<Value = V>,
        (history, pace): (&mut History<V>, &mut Pace<V>),
        (step, trial): (&Step<V>, &Trial<V>),
        state: &mut [V],
    ) -> (Verdict<V>, V) {
        let Trial { running, arrival, .. } = *trial;
        self.predict(step, system.rates(), state);
        self.evaluate(system, arrival);
        let squares = self.correct(step);
        let error = system.error_norm(arrival, &self.point, &self.remainder, &self.control);

        let verdict = pace.judge(trial, error);
        let accepted = verdict.accepted;
        copy_lanes(accepted, &self.point, state);
        if V::any(!accepted) {
            copy_lanes(!accepted, self.differences.as_flattened(), self.trial.as_flattened_mut());
        }
        std::mem::swap(&mut self.differences, &mut self.trial);
        let gain = history.advance(step, &squares, accepted);
        // Repeated failures mean a jump in N, which only a low order measures.
        let fallen = (history.order - 1.0).at_least(V::splat(1.0));
        history.order = V::select(running & !accepted, fallen, history.order);
        if V::any(verdict.jumped) {
            self.forget(system, verdict.jumped, trial.departure, state);
            history.known = V::select(verdict.jumped, V::splat(1.0), history.known);
            history.order = V::select(verdict.jumped, V::splat(1.0), history.order);
        }
        // Multistep methods need more caution than Runge–Kutta ones, and smoother steps.
        let most = V::select(history.known.less(V::splat(5.0)), V::splat(4.0), V::splat(2.0));
        (verdict, step_factor(rough_root::<V, 3>(error * gain * 2.0)).at_most(most))
    }
}

impl<V: Real, S: Diagonal<Value = V>> Integrator<S> for ExponentialAdams<V> {
    fn integrate(
        &mut self,
        system: &mut S,
        state: &mut [V],
        times: &[f64],
        mut observe: impl FnMut(usize, &[V]),
    ) -> Result<Outcome<V>> {
        self.control.validate()?;
        let mut outcome = Outcome::start(system.dimension(), state, times, self.control.max_steps)?;
        let first = system.first_step(times[times.len() - 1] - times[0], &self.control);
        let mut pace = Pace::new(system, &self.control, times, first)?;
        let (mut history, mut step) = (History::new(first), Step::blank());
        self.start(system, outcome.time, state);

        for (index, &stop) in times.iter().enumerate() {
            simd(
                #[inline(always)]
                || {
                    while V::any(outcome.running(stop)) {
                        let trial = pace.propose(system, &outcome, stop, true);
                        history.plan(trial.length, &mut step);
                        let (verdict, factor) =
                            self.attempt(system, (&mut history, &mut pace), (&step, &trial), state);
                        pace.advance(
                            (&trial, &verdict),
                            trial.length * factor,
                            &mut outcome,
                            state,
                        );
                    }
                },
            );
            observe(index, state);
        }
        Ok(outcome)
    }
}
