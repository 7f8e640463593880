//! The solution between the steps of the eighth-order method, for when many times are wanted.

use super::adaptive::{self, Embedded};
use super::dormand_prince8::WEIGHTS;
use super::stages::Row;
use super::{DormandPrince8, Outcome, combine, entries, split_stages};
use crate::{Real, Result, System, simd};

/// The values of the input that a polynomial of the method's own degree goes through.
const NODES: usize = 8;

const ROW_14: Row<13> = (
    0.1,
    [
        0.056167502283047954,
        0.0,
        0.0,
        0.0,
        0.0,
        0.0,
        0.25350021021662483,
        -0.2462390374708025,
        -0.12419142326381637,
        0.15329179827876568,
        0.00820105229563469,
        0.007567897660545699,
        -0.008298,
    ],
);
const ROW_15: Row<14> = (
    0.2,
    [
        0.03183464816350214,
        0.0,
        0.0,
        0.0,
        0.0,
        0.028300909672366776,
        0.053541988307438566,
        -0.05492374857139099,
        0.0,
        0.0,
        -0.00010834732869724932,
        0.0003825710908356584,
        -0.00034046500868740456,
        0.1413124436746325,
    ],
);
const ROW_16: Row<15> = (
    0.7777777777777778,
    [
        -0.42889630158379194,
        0.0,
        0.0,
        0.0,
        0.0,
        -4.697621415361164,
        7.683421196062599,
        4.06898981839711,
        0.3567271874552811,
        0.0,
        0.0,
        0.0,
        -0.0013990241651590145,
        2.9475147891527724,
        -9.15095847217987,
    ],
);
/// The weights of the sixteen slopes in the polynomial's four highest coefficients.
const HIGHEST: [[f64; 16]; 4] = [
    [
        -8.428938276109013,
        0.0,
        0.0,
        0.0,
        0.0,
        0.5667149535193777,
        -3.0689499459498917,
        2.38466765651207,
        2.117034582445028,
        -0.871391583777973,
        2.2404374302607883,
        0.6315787787694688,
        -0.08899033645133331,
        18.148505520854727,
        -9.194632392478356,
        -4.436036387594894,
    ],
    [
        10.427508642579134,
        0.0,
        0.0,
        0.0,
        0.0,
        242.28349177525817,
        165.20045171727028,
        -374.5467547226902,
        -22.113666853125306,
        7.733432668472264,
        -30.674084731089398,
        -9.332130526430229,
        15.697238121770845,
        -31.139403219565178,
        -9.35292435884448,
        35.81684148639408,
    ],
    [
        19.985053242002433,
        0.0,
        0.0,
        0.0,
        0.0,
        -387.0373087493518,
        -189.17813819516758,
        527.8081592054236,
        -11.57390253995963,
        6.8812326946963,
        -1.0006050966910838,
        0.7777137798053443,
        -2.778205752353508,
        -60.19669523126412,
        84.32040550667716,
        11.99229113618279,
    ],
    [
        -25.69393346270375,
        0.0,
        0.0,
        0.0,
        0.0,
        -154.18974869023643,
        -231.5293791760455,
        357.6391179106141,
        93.40532418362432,
        -37.45832313645163,
        104.0996495089623,
        29.8402934266605,
        -43.53345659001114,
        96.32455395918828,
        -39.17726167561544,
        -149.72683625798564,
    ],
];

impl<V: Real> DormandPrince8<V> {
    /// Like [`Integrator::integrate`](crate::Integrator::integrate), but the steps ignore the inner
    /// `times`, and a polynomial of degree 7 gives the states there. That takes four more
    /// evaluations of the right-hand side a step.
    ///
    /// `add_input` is still called for every time, and a step that would miss a pulse is shortened.
    ///
    /// Lanes pass a time at different steps, so `observe` gets one lane at a time: the lane, the
    /// time's index, and the state.
    ///
    /// # Errors
    /// If the state does not fit the system, or the times do not increase.
    pub fn interpolate<S: System<Value = V>>(
        &mut self,
        system: &mut S,
        state: &mut [V],
        times: &[f64],
        observe: impl FnMut(usize, usize, &[f64]),
    ) -> Result<Outcome<V>> {
        let _ = Outcome::start(system.dimension(), state, times, 0)?;
        let control = self.control;
        let zero = V::splat(0.0);
        let mut dense = Dense {
            inputs: vec![zero; (NODES + 1) * state.len()],
            method: self,
            times,
            observe,
            next: vec![0; V::WIDTH],
            interval: (zero, zero),
            end: state.to_vec(),
            error: state.to_vec(),
            coefficients: vec![zero; 8 * state.len()],
            one_lane: vec![0.0; 8 * state.len()],
            values: vec![0.0; state.len()],
        };
        let ends = [times[0], times[times.len() - 1]];
        let ends = &ends[..times.len().min(2)];
        dense.report(state, 1);
        let outcome = adaptive::integrate(&mut dense, &control, system, state, ends, |_, _| {})?;
        dense.report(state, times.len());
        Ok(outcome)
    }
}

/// The method, extended to report the times that each accepted step passes.
struct Dense<'a, V, F> {
    method: &'a mut DormandPrince8<V>,
    times: &'a [f64],
    observe: F,
    /// The input's differences over the latest step, and then its value at one time.
    inputs: Vec<V>,
    /// For each lane, the index of the first time that it has not reported.
    next: Vec<usize>,
    /// The start and the length of the latest step.
    interval: (V, V),
    /// That step's result and its error.
    end: Vec<V>,
    error: Vec<V>,
    /// The eight vectors of its polynomial, in all lanes and in the one being reported.
    coefficients: Vec<V>,
    one_lane: Vec<f64>,
    values: Vec<f64>,
}

impl<V: Real, F: FnMut(usize, usize, &[f64])> Dense<'_, V, F> {
    /// Reports `state` for every time before index `stop` that is still to be reported.
    fn report(&mut self, state: &[V], stop: usize) {
        for (lane, next) in self.next.iter_mut().enumerate() {
            copy_lane(lane, state, &mut self.values);
            (*next..stop).for_each(|index| (self.observe)(lane, index, &self.values));
            *next = stop;
        }
    }

    /// Raises the latest step's error to what the input adds, at the times that the step passes,
    /// beyond a polynomial through equally spaced values. For a smooth input that is next to nothing.
    #[inline(never)]
    fn add_missed_input(&mut self, system: &mut impl System<Value = V>) {
        let ((start, step), length, zero) = (self.interval, self.end.len(), V::splat(0.0));
        let spacing = step * (1.0 / (NODES - 1) as f64);
        self.inputs.fill(zero);
        simd(
            #[inline(always)]
            || {
                for node in 0..NODES {
                    let input = &mut self.inputs[node * length..][..length];
                    system.add_input(start + spacing * node as f64, input);
                }
                for order in 1..NODES {
                    for i in (order * length..NODES * length).rev() {
                        self.inputs[i] = self.inputs[i] - self.inputs[i - length];
                    }
                }
                let (differences, input) = split_stages::<V, NODES>(&mut self.inputs, length);
                for count in 0.. {
                    let at = |index: usize| self.times.get(index).copied().unwrap_or(f64::INFINITY);
                    let time = V::from_fn(|lane| at(self.next[lane] + count));
                    let inside = start.less(time) & time.less(start + step);
                    if !V::any(inside) {
                        break;
                    }
                    let lasting = time - V::from_fn(|lane| at(self.next[lane] + count - 1));
                    let lasting = V::select(inside, lasting.at_most(step), zero);
                    let time = V::select(inside, time, start);
                    input.fill(zero);
                    system.add_input(time, input);
                    // Newton's form.
                    let place = (time - start) / spacing;
                    let factors: [V; NODES] =
                        std::array::from_fn(|k| (place - k as f64) * (1.0 / (k + 1) as f64));
                    for (i, error) in self.error.iter_mut().enumerate() {
                        let mut smooth = zero;
                        for k in (0..NODES).rev() {
                            smooth = smooth.mul_add(factors[k], differences[k][i]);
                        }
                        let missed = ((input[i] - smooth) * lasting).abs();
                        *error = V::select(error.abs().less(missed), missed, *error);
                    }
                }
            },
        );
    }

    /// Reports the inner times that the latest step of `lane` passed on its way to `end`.
    #[inline(always)]
    fn report_step(&mut self, lane: usize, end: f64) {
        let (start, step) = (self.interval.0.lane(lane), self.interval.1.lane(lane));
        let (first, inner) = (self.next[lane], &self.times[..self.times.len() - 1]);
        let count = inner[first..].iter().take_while(|&&time| time <= end).count();
        if count > 0 {
            copy_lane(lane, &self.coefficients, &mut self.one_lane);
        }
        let length = self.values.len();
        let (vectors, highest) = split_stages::<f64, 7>(&mut self.one_lane, length);
        for (index, time) in inner.iter().enumerate().skip(first).take(count) {
            let share = (time - start) / step;
            for (i, value) in self.values[..length].iter_mut().enumerate() {
                // c₀ + s (c₁ + (1 − s) (c₂ + s (c₃ + …)))
                *value = highest[i];
                for power in (0..7).rev() {
                    let factor = if power % 2 == 0 { share } else { 1.0 - share };
                    *value = value.mul_add(factor, vectors[power][i]);
                }
            }
            (self.observe)(lane, index, &self.values);
        }
        self.next[lane] += count;
    }
}

#[inline(always)]
fn copy_lane<V: Real>(lane: usize, packs: &[V], values: &mut [f64]) {
    for (value, pack) in values.iter_mut().zip(packs) {
        *value = pack.lane(lane);
    }
}

impl<V: Real, S: System<Value = V>, F: FnMut(usize, usize, &[f64])> Embedded<S>
    for Dense<'_, V, F>
{
    fn start(&mut self, system: &mut S, time: V, state: &[V]) {
        self.method.start(system, time, state);
        self.method.stages.resize(16, state.len());
    }

    #[inline(always)]
    fn attempt(&mut self, system: &mut S, time: V, step: V, state: &[V]) -> (&[V], &[V]) {
        let (end, error) = self.method.attempt(system, time, step, state);
        self.end.copy_from_slice(end);
        self.error.copy_from_slice(error);
        self.interval = (time, step);
        self.add_missed_input(system);

        let stages = &mut self.method.stages;
        stages.evaluate(&(1.0, WEIGHTS), system, self.interval, state);
        stages.evaluate(&ROW_14, system, self.interval, state);
        stages.evaluate(&ROW_15, system, self.interval, state);
        stages.evaluate(&ROW_16, system, self.interval, state);

        let length = state.len();
        let (slopes, _) = split_stages::<V, 16>(&mut stages.slopes, length);
        for (i, &start) in state.iter().enumerate() {
            let slopes = entries(&slopes, i);
            let change = self.end[i] - start;
            self.coefficients[i] = start;
            self.coefficients[length + i] = change;
            self.coefficients[2 * length + i] = slopes[0] * step - change;
            self.coefficients[3 * length + i] = change * 2.0 - (slopes[0] + slopes[12]) * step;
            for (power, weights) in (4..).zip(&HIGHEST) {
                self.coefficients[power * length + i] =
                    combine(V::splat(0.0), weights, &slopes) * step;
            }
        }
        (&self.end, &self.error)
    }

    #[inline(always)]
    fn accept(&mut self, accepted: V::Mask, time: V) {
        Embedded::<S>::accept(self.method, accepted, time);
        let accepted = V::select(accepted, V::splat(1.0), V::splat(0.0));
        for lane in 0..V::WIDTH {
            if accepted.lane(lane) > 0.0 {
                self.report_step(lane, time.lane(lane));
            }
        }
    }

    #[inline(always)]
    fn error_root(error: V) -> V {
        <DormandPrince8<V> as Embedded<S>>::error_root(error)
    }
}
