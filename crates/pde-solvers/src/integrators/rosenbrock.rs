//! A linearly implicit method for stiff systems.

use super::adaptive::{self, Control, Embedded};
use super::{Integrator, Outcome, UNFACTORED, combine, entries, split_stages};
use crate::{Error, Real, Result, Stiff};

/// The coefficients of the stage that follows `N` vectors: earlier stages, or sums of them.
struct Row<const N: usize> {
    /// α: the stage's place in the step.
    place: f64,
    /// γᵢ: the weight of ∂f/∂t.
    drift: f64,
    /// a: the weights of earlier stages in the state.
    point: [f64; N],
    /// c: their weights in the right-hand side.
    coupling: [f64; N],
}

const GAMMA: f64 = 0.21193756319429014;
const ROW_1: Row<0> = Row { place: 0.0, drift: GAMMA, point: [], coupling: [] };
const ROW_2: Row<1> = Row {
    place: 0.6358126895828704,
    drift: -0.42387512638858027,
    point: [3.0],
    coupling: [-14.155112264123755],
};
const ROW_3: Row<2> = Row {
    place: 0.4095798393397535,
    drift: -0.3384627126235924,
    point: [2.849394379747939, 0.45842242204463923],
    coupling: [-17.97296035885952, -2.859693295451294],
};
const ROW_4: Row<3> = Row {
    place: 0.9769306725060716,
    drift: 1.8046452872882734,
    point: [-6.954028509809101, 2.489845061869568, -10.358996098473584],
    coupling: [147.12150275711716, -1.41221402718213, 71.68940251302358],
};
const ROW_5: Row<4> = Row {
    place: 0.4288403609558664,
    drift: 2.325825639765069,
    point: [2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641],
    coupling: [165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306],
};
/// The last three stages see the first five only through four sums, which replace them. These are the
/// weights in the state, which the three share, and in the right-hand side of each.
const SUMS: [[f64; 5]; 4] = [
    [
        -7.502846399306121,
        2.561846144803919,
        -11.627539656261098,
        -0.18268767659942256,
        0.030198172008377946,
    ],
    [
        24.854864614690072,
        -3.0009227002832186,
        47.4931110020768,
        5.5814197821558125,
        -0.6610691825249471,
    ],
    [
        30.91273214028599,
        -3.1208243349937974,
        77.79954646070892,
        34.28646028294783,
        -19.097331116725623,
    ],
    [
        37.80277123390563,
        -3.2571969029072276,
        112.26918849496327,
        66.9347231244047,
        -40.06618937091002,
    ],
];
const ROW_6: Row<4> =
    Row { place: 1.0, drift: 0.0, point: [1.0, 0.0, 0.0, 0.0], coupling: [0.0, 1.0, 0.0, 0.0] };
const ROW_7: Row<5> = Row {
    place: 1.0,
    drift: 0.0,
    point: [1.0, 0.0, 0.0, 0.0, 1.0],
    coupling: [0.0, 0.0, 1.0, 0.0, -28.087943162872662],
};
const ROW_8: Row<6> = Row {
    place: 1.0,
    drift: 0.0,
    point: [1.0, 0.0, 0.0, 0.0, 1.0, 1.0],
    coupling: [0.0, 0.0, 0.0, 1.0, -54.66780262877968, -9.48861652309627],
};

/// The adaptive Rosenbrock method Rodas5P, of order 5 (Steinebach, BIT 63, 2023).
///
/// A step of length h factors I/(γh) − J once, and solves for eight stages:
/// (I/(γh) − J) kᵢ = f(t + αᵢh, y + Σ aᵢⱼkⱼ) + Σ cᵢⱼkⱼ/h + γᵢh ∂f/∂t.
/// The last stage is the error estimate.
#[derive(Debug, Clone)]
pub struct Rosenbrock<V> {
    control: Control,
    stages: Vec<V>,
    /// Room for the state at a stage, and then the step's result.
    point: Vec<V>,
    /// h ∂f/∂t; empty for an autonomous system.
    drift: Vec<V>,
}

impl<V: Real> Rosenbrock<V> {
    /// An integrator that keeps to `control`.
    pub fn new(control: Control) -> Self {
        Self { control, stages: Vec::new(), point: Vec::new(), drift: Vec::new() }
    }

    /// Takes h ∂f/∂t from a difference of second order over the step's first small part. It looks
    /// only forwards, since the step may start at a jump.
    #[inline(always)]
    fn differentiate(&mut self, system: &mut impl Stiff<Value = V>, time: V, step: V, state: &[V]) {
        let reach = (time + (step * 1e-4).at_least(time.abs() * f64::EPSILON)) - time;
        let (rates, _) = self.stages.split_at_mut(3 * state.len());
        rates.fill(V::splat(0.0));
        for (count, rate) in rates.chunks_mut(state.len().max(1)).enumerate() {
            system.add_rate(time + reach * count as f64, state, rate);
        }
        let (rates, _) = split_stages::<V, 3>(&mut self.stages, state.len());
        for (i, drift) in self.drift.iter_mut().enumerate() {
            let [now, next, last] = entries(&rates, i);
            *drift = ((next - now) * 2.0 - (last - now) * 0.5) * (step / reach);
        }
    }

    /// Replaces the first five stages, each of so many `rows`, by their [`SUMS`].
    #[inline(always)]
    fn replace_by_sums(&mut self, rows: usize) {
        let (first, rest) = self.stages.split_at_mut(rows);
        let (second, rest) = rest.split_at_mut(rows);
        let (third, rest) = rest.split_at_mut(rows);
        let (fourth, rest) = rest.split_at_mut(rows);
        let (fifth, zero) = (&rest[..rows], V::splat(-0.0));
        for i in 0..rows {
            let stages = [first[i], second[i], third[i], fourth[i], fifth[i]];
            first[i] = combine(zero, &SUMS[0], &stages);
            second[i] = combine(zero, &SUMS[1], &stages);
            third[i] = combine(zero, &SUMS[2], &stages);
            fourth[i] = combine(zero, &SUMS[3], &stages);
        }
    }

    /// Solves for the stage that follows the first `N` vectors.
    #[inline(always)]
    fn stage<const N: usize>(
        &mut self,
        row: &Row<N>,
        system: &mut impl Stiff<Value = V>,
        (time, step): (V, V),
        state: &[V],
    ) {
        let (known, stage) = split_stages::<V, N>(&mut self.stages, state.len());
        let (point, drift) = (&mut self.point[..state.len()], &self.drift[..]);
        let (inverse_step, autonomous) = (V::splat(1.0) / step, system.is_autonomous());
        system.solve_stage(
            time + step * row.place,
            #[inline(always)]
            move |i| {
                let (start, earlier) = (state[i], entries(&known, i));
                // Adding −0 changes nothing, so the compiler leaves it out.
                let coupled = combine(V::splat(-0.0), &row.coupling, &earlier) * inverse_step;
                let rhs = if autonomous { coupled } else { coupled + drift[i] * row.drift };
                (combine(start, &row.point, &earlier), rhs)
            },
            point,
            stage,
        );
    }
}

impl<V: Real, S: Stiff<Value = V>> Embedded<S> for Rosenbrock<V> {
    fn start(&mut self, system: &mut S, _time: V, state: &[V]) {
        self.point.resize(state.len(), V::splat(0.0));
        self.stages.resize(7 * state.len(), V::splat(0.0));
        self.drift.resize(if system.is_autonomous() { 0 } else { state.len() }, V::splat(0.0));
    }

    #[inline(always)]
    fn attempt(&mut self, system: &mut S, time: V, step: V, state: &[V]) -> (&[V], &[V]) {
        system.factor(time, state, V::splat(1.0 / GAMMA) / step);
        if !system.is_autonomous() {
            self.differentiate(system, time, step, state);
        }
        self.stage(&ROW_1, system, (time, step), state);
        self.stage(&ROW_2, system, (time, step), state);
        self.stage(&ROW_3, system, (time, step), state);
        self.stage(&ROW_4, system, (time, step), state);
        self.stage(&ROW_5, system, (time, step), state);
        self.replace_by_sums(state.len());
        self.stage(&ROW_6, system, (time, step), state);
        self.stage(&ROW_7, system, (time, step), state);
        self.stage(&ROW_8, system, (time, step), state);
        let (earlier, error) = split_stages::<V, 6>(&mut self.stages, state.len());
        for (i, (value, &start)) in self.point.iter_mut().zip(state).enumerate() {
            *value = combine(start, &ROW_8.point, &entries(&earlier, i)) + error[i];
        }
        (&self.point, error)
    }
}

impl<V: Real, S: Stiff<Value = V>> Integrator<S> for Rosenbrock<V> {
    fn integrate(
        &mut self,
        system: &mut S,
        state: &mut [V],
        times: &[f64],
        observe: impl FnMut(usize, &[V]),
    ) -> Result<Outcome<V>> {
        let control = self.control;
        let mut outcome = adaptive::integrate(self, &control, system, state, times, observe)?;
        let failed = outcome.failed;
        let blame = |lane: usize| system.factor_error(lane).filter(|_| failed.lane(lane) > 0.0);
        // A lack of memory is no fault of one sample.
        if (0..V::WIDTH).any(|lane| blame(lane) == Some(&Error::Memory)) {
            return Err(Error::Memory);
        }
        outcome.failed = V::from_fn(|lane| blame(lane).map_or(failed.lane(lane), |_| UNFACTORED));
        Ok(outcome)
    }
}
