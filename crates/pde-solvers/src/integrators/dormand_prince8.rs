//! The explicit eighth-order method of Dormand and Prince.

use super::adaptive::{self, Control, Embedded};
use super::stages::{Row, Stages};
use super::{Integrator, Outcome, combine, entries, split_stages};
use crate::{Real, Result, System};

const ROW_2: Row<1> = (0.05260015195876773, [0.05260015195876773]);
const ROW_3: Row<2> = (0.0789002279381516, [0.0197250569845379, 0.0591751709536137]);
const ROW_4: Row<3> = (0.1183503419072274, [0.02958758547680685, 0.0, 0.08876275643042054]);
const ROW_5: Row<4> =
    (0.2816496580927726, [0.2413651341592667, 0.0, -0.8845494793282861, 0.924834003261792]);
const ROW_6: Row<5> = (
    0.3333333333333333,
    [0.037037037037037035, 0.0, 0.0, 0.17082860872947386, 0.12546768756682242],
);
const ROW_7: Row<6> =
    (0.25, [0.037109375, 0.0, 0.0, 0.17025221101954405, 0.06021653898045596, -0.017578125]);
const ROW_8: Row<7> = (
    0.3076923076923077,
    [
        0.03709200011850479,
        0.0,
        0.0,
        0.17038392571223998,
        0.10726203044637328,
        -0.015319437748624402,
        0.008273789163814023,
    ],
);
const ROW_9: Row<8> = (
    0.6512820512820513,
    [
        0.6241109587160757,
        0.0,
        0.0,
        -3.3608926294469414,
        -0.868219346841726,
        27.59209969944671,
        20.154067550477894,
        -43.48988418106996,
    ],
);
const ROW_10: Row<9> = (
    0.6,
    [
        0.47766253643826434,
        0.0,
        0.0,
        -2.4881146199716677,
        -0.590290826836843,
        21.230051448181193,
        15.279233632882423,
        -33.28821096898486,
        -0.020331201708508627,
    ],
);
const ROW_11: Row<10> = (
    0.8571428571428571,
    [
        -0.9371424300859873,
        0.0,
        0.0,
        5.186372428844064,
        1.0914373489967295,
        -8.149787010746927,
        -18.52006565999696,
        22.739487099350505,
        2.4936055526796523,
        -3.0467644718982196,
    ],
);
const ROW_12: Row<11> = (
    1.0,
    [
        2.273310147516538,
        0.0,
        0.0,
        -10.53449546673725,
        -2.0008720582248625,
        -17.9589318631188,
        27.94888452941996,
        -2.8589982771350235,
        -8.87285693353063,
        12.360567175794303,
        0.6433927460157636,
    ],
);
/// The weights of the solution.
pub(super) const WEIGHTS: [f64; 12] = [
    0.054293734116568765,
    0.0,
    0.0,
    0.0,
    0.0,
    4.450312892752409,
    1.8915178993145003,
    -5.801203960010585,
    0.3111643669578199,
    -0.1521609496625161,
    0.20136540080403034,
    0.04471061572777259,
];
/// Those weights less the ones of an embedded solution of order 5.
const FIFTH: [f64; 12] = [
    0.01312004499419488,
    0.0,
    0.0,
    0.0,
    0.0,
    -1.2251564463762044,
    -0.4957589496572502,
    1.6643771824549864,
    -0.35032884874997366,
    0.3341791187130175,
    0.08192320648511571,
    -0.022355307863886294,
];
/// The same for order 3.
const THIRD: [f64; 12] = [
    -0.18980075407240762,
    0.0,
    0.0,
    0.0,
    0.0,
    4.450312892752409,
    1.8915178993145003,
    -5.801203960010585,
    -0.4226823213237919,
    -0.1521609496625161,
    0.20136540080403034,
    0.02265179219836082,
];

/// A step whose third-order error is this many times what the step before foretold may hold a jump.
const ABRUPT: f64 = 30.0;

/// Adaptive Dormand–Prince 8(5,3), for smooth systems that are not stiff.
///
/// This is the method DOP853 (Hairer, Nørsett and Wanner, *Solving Ordinary Differential Equations
/// I*, section II.10). A step takes twelve evaluations, and from errors of about 1e-6 down it needs
/// fewer in all than [`DormandPrince`](crate::DormandPrince).
#[derive(Debug, Clone)]
pub struct DormandPrince8<V> {
    pub(super) control: Control,
    pub(super) stages: Stages<V>,
    /// The third-order error over the step's fourth power, in the last step kept and in the latest.
    roughness: [V; 2],
}

impl<V: Real> DormandPrince8<V> {
    /// An integrator that keeps to `control`.
    pub fn new(control: Control) -> Self {
        Self { control, stages: Stages::new(), roughness: [V::splat(0.0); 2] }
    }
}

impl<V: Real, S: System<Value = V>> Embedded<S> for DormandPrince8<V> {
    fn start(&mut self, _system: &mut S, _time: V, state: &[V]) {
        self.stages.resize(12, state.len());
        self.roughness = [V::splat(f64::INFINITY); 2];
    }

    #[inline(always)]
    fn attempt(&mut self, system: &mut S, time: V, step: V, state: &[V]) -> (&[V], &[V]) {
        let stages = &mut self.stages;
        stages.evaluate(&(0.0, []), system, (time, step), state);
        stages.evaluate(&ROW_2, system, (time, step), state);
        stages.evaluate(&ROW_3, system, (time, step), state);
        stages.evaluate(&ROW_4, system, (time, step), state);
        stages.evaluate(&ROW_5, system, (time, step), state);
        stages.evaluate(&ROW_6, system, (time, step), state);
        stages.evaluate(&ROW_7, system, (time, step), state);
        stages.evaluate(&ROW_8, system, (time, step), state);
        stages.evaluate(&ROW_9, system, (time, step), state);
        stages.evaluate(&ROW_10, system, (time, step), state);
        stages.evaluate(&ROW_11, system, (time, step), state);
        stages.evaluate(&ROW_12, system, (time, step), state);

        let zero = V::splat(0.0);
        let (slopes, error) = split_stages::<V, 12>(&mut stages.slopes, state.len());
        let (mut fifth, mut third) = (zero, zero);
        for (i, error) in error.iter_mut().enumerate() {
            let slopes = entries(&slopes, i);
            stages.point[i] = combine(zero, &WEIGHTS, &slopes).mul_add(step, state[i]);
            *error = combine(zero, &FIFTH, &slopes);
            fifth += error.abs();
            third += combine(zero, &THIRD, &slopes).abs();
        }
        // The ratio of the two embedded errors scales the fifth-order one to the eighth order.
        let ratio = third * 0.1 / fifth.at_least(V::splat(f64::MIN_POSITIVE));
        let smooth = step / ratio.mul_add(ratio, V::splat(1.0)).sqrt();
        // Across a jump that is unsafe: the fifth-order error may cancel by chance, and the scaling
        // squares it. There the larger of the two counts.
        self.roughness[1] = third / (step * step * step);
        let abrupt = (self.roughness[0] * ABRUPT).less(self.roughness[1]);
        let larger = ratio.at_least(V::splat(1.0)).at_most(V::splat(f64::EPSILON.recip()));
        let scale = V::select(abrupt, step * larger, smooth);
        for error in error.iter_mut() {
            *error = *error * scale;
        }
        (&stages.point, error)
    }

    #[inline(always)]
    fn accept(&mut self, accepted: V::Mask, _time: V) {
        self.roughness[0] = V::select(accepted, self.roughness[1], self.roughness[0]);
    }

    #[inline(always)]
    fn error_root(error: V) -> V {
        adaptive::rough_root::<V, 2>(error)
    }
}

impl<V: Real, S: System<Value = V>> Integrator<S> for DormandPrince8<V> {
    fn integrate(
        &mut self,
        system: &mut S,
        state: &mut [V],
        times: &[f64],
        observe: impl FnMut(usize, &[V]),
    ) -> Result<Outcome<V>> {
        let control = self.control;
        adaptive::integrate(self, &control, system, state, times, observe)
    }
}
