//! The smooth problems, on which gains are measured. A cheap model with no source is our own.

use std::f64::consts::{PI, SQRT_2};

use super::problem::{Kind::Smooth, Problem, SCORE, UNIT, increments, named, uniform};

pub(super) fn problems() -> Vec<Problem> {
    let all = [
        ishigami,
        borehole,
        sobol_g,
        darcy,
        asian,
        forrester,
        monomials,
        otl_circuit,
        piston,
        wing_weight,
        currin,
        park,
        keister,
    ];
    all.map(|problem| problem()).into()
}

/// Ishigami's function, and the two approximations of Qian et al. (2018).
pub fn ishigami() -> Problem {
    let model = |a: f64, b: f64, power| {
        move |z: &[f64]| z[0].sin() * (1.0 + b * z[2].powi(power)) + a * z[1].sin().powi(2)
    };
    Problem::new("ishigami", Smooth, [uniform((-PI, PI)); 3])
        .model(1.0, model(5.0, 0.1, 4))
        .model(0.05, model(4.75, 0.1, 4))
        .model(0.001, model(3.0, 0.9, 2))
}

/// The flow through a borehole, with the cheap model of Xiong, Qian and Wu (2013).
fn borehole() -> Problem {
    let model = |a: f64, b: f64| {
        move |z: &[f64]| {
            let [rw, r, tu, hu, tl, hl, length, k] = named(z);
            let ln = (r / rw).ln();
            a * tu * (hu - hl) / (ln * (b + tu / tl) + 2.0 * length * tu / (rw * rw * k))
        }
    };
    #[rustfmt::skip]
    let bounds = [
        (0.05, 0.15), (100.0, 50_000.0), (63_070.0, 115_600.0), (990.0, 1110.0), (63.1, 116.0),
        (700.0, 820.0), (1120.0, 1680.0), (9855.0, 12_045.0),
    ];
    Problem::new("borehole", Smooth, bounds.map(uniform))
        .model(1.0, model(2.0 * PI, 1.0))
        .model(0.01, model(5.0, 1.5))
}

/// Sobol's g function, and its first two factors.
fn sobol_g() -> Problem {
    fn product(z: &[f64]) -> f64 {
        let factor = |(z, a): (&f64, f64)| ((4.0 * z - 2.0).abs() + a) / (1.0 + a);
        z.iter().zip([0.0, 1.0, 4.5, 9.0, 99.0, 99.0, 99.0, 99.0]).map(factor).product()
    }
    Problem::new("sobol-g", Smooth, [UNIT; 8]).model(1.0, product).model(0.01, |z| product(&z[..2]))
}

/// u(½) for −(k u')' = 1 and u(0) = u(1) = 0, with ln k = Σ zⱼ sin(jπx) / (j √2), on three grids.
fn darcy() -> Problem {
    /// The cells come in mirrored pairs, on which the odd modes are equal and the even ones opposite.
    fn model<const PAIRS: usize>() -> impl Fn(&[f64]) -> f64 {
        let centres: [f64; PAIRS] = std::array::from_fn(|i| (i as f64 + 0.5) / (2 * PAIRS) as f64);
        let mode = |j: f64| centres.map(|x| (j * PI * x).sin() / (j * SQRT_2));
        let modes: Vec<_> = (1..=16).map(f64::from).map(mode).collect();
        move |z| {
            let mut sums = [[0.0; PAIRS]; 2];
            for (j, (z, mode)) in z.iter().zip(&modes).enumerate() {
                sums[j % 2].iter_mut().zip(mode).for_each(|(sum, mode)| *sum += z * mode);
            }
            // The integrals of 1 / k and of x / k, over the left half and over the right.
            let (mut left, mut right) = ([0.0; 2], [0.0; 2]);
            for ((x, odd), even) in centres.iter().zip(&sums[0]).zip(&sums[1]) {
                let (here, mirrored) = ((-odd - even).exp(), (even - odd).exp());
                left = [left[0] + here, left[1] + x * here];
                right = [right[0] + mirrored, right[1] + (1.0 - x) * mirrored];
            }
            ((left[1] + right[1]) * left[0] / (left[0] + right[0]) - left[1]) / (2 * PAIRS) as f64
        }
    }
    Problem::new("darcy", Smooth, [SCORE; 16])
        .model(1.0, model::<128>())
        .model(1.0 / 16.0, model::<8>())
        .model(1.0 / 64.0, model::<2>())
}

/// An Asian call, averaged over 32, 8 and 2 dates. A small pilot sees few payouts.
fn asian() -> Problem {
    let model = |steps: usize| {
        move |z: &[f64]| {
            let (mut growth, mut sum) = (0.0, 0.0);
            for increment in increments(z, steps) {
                growth += 0.03 / steps as f64 + 0.2 * increment;
                sum += growth.exp();
            }
            (-0.05f64).exp() * 100.0 * (sum / steps as f64 - 1.0).max(0.0)
        }
    };
    Problem::new("asian", Smooth, [SCORE; 32])
        .model(1.0, model(32))
        .model(0.25, model(8))
        .model(0.0625, model(2))
        .hard_at(30.0)
}

/// Forrester's function, which is a sum of its two cheap models.
fn forrester() -> Problem {
    let model = |a: f64, b: f64| {
        move |z: &[f64]| {
            a * (6.0 * z[0] - 2.0).powi(2) * (12.0 * z[0] - 4.0).sin() + b * (z[0] - 0.5)
        }
    };
    Problem::new("forrester", Smooth, [UNIT])
        .model(1.0, model(1.0, 0.0))
        .model(0.1, model(0.75, 5.0))
        .model(0.05, model(0.5, 10.0))
}

/// z⁵, z⁴, …, z at costs 1, 0.1, …, 10⁻⁴ (Gorodetsky et al. 2020).
fn monomials() -> Problem {
    (0..5).fold(Problem::new("monomials", Smooth, [UNIT]), |problem, level| {
        problem.model(10f64.powi(-level), move |z| z[0].powi(5 - level))
    })
}

/// A push-pull circuit's voltage (Ben-Ari and Steinberg 2007), and its limit at infinite gain.
fn otl_circuit() -> Problem {
    fn limit(z: &[f64]) -> f64 {
        let [b1, b2, feedback, c1, _, _] = named(z);
        12.0 * b2 / (b1 + b2) + 0.74 + 0.74 * feedback / c1
    }
    fn voltage(z: &[f64]) -> f64 {
        let [_, _, feedback, _, c2, beta] = named(z);
        let gain = beta * (c2 + 9.0);
        (limit(z) * gain + 11.35 * feedback) / (gain + feedback)
    }
    let bounds = [(50.0, 150.0), (25.0, 70.0), (0.5, 3.0), (1.2, 2.5), (0.25, 1.2), (50.0, 300.0)];
    Problem::new("otl-circuit", Smooth, bounds.map(uniform)).model(1.0, voltage).model(0.05, limit)
}

/// A piston's cycle time (Ben-Ari and Steinberg 2007), with no cheap model.
fn piston() -> Problem {
    #[rustfmt::skip]
    let bounds = [
        (30.0, 60.0), (0.005, 0.02), (0.002, 0.01), (1000.0, 5000.0), (9e4, 11e4), (290.0, 296.0),
        (340.0, 360.0),
    ];
    Problem::new("piston", Smooth, bounds.map(uniform)).model(1.0, |z| {
        let [mass, area, v0, spring, p0, ambient, t0] = named(z);
        let (force, gas) = (p0 * area + 19.62 * mass - spring * v0 / area, p0 * v0 * ambient / t0);
        let volume = area / (2.0 * spring) * ((force * force + 4.0 * spring * gas).sqrt() - force);
        2.0 * PI * (mass / (spring + gas * (area / volume).powi(2))).sqrt()
    })
}

/// A light aircraft's wing (Forrester, Sóbester and Keane 2008), and its five main factors, roughly.
fn wing_weight() -> Problem {
    #[rustfmt::skip]
    let bounds = [
        (150.0, 200.0), (220.0, 300.0), (6.0, 10.0), (-10.0, 10.0), (16.0, 45.0), (0.5, 1.0),
        (0.08, 0.18), (2.5, 6.0), (1700.0, 2500.0), (0.025, 0.08),
    ];
    Problem::new("wing-weight", Smooth, bounds.map(uniform))
        .model(1.0, |z| {
            let [area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint] =
                named(z);
            let bases = [
                area,
                fuel,
                aspect,
                sweep.to_radians().cos(),
                pressure,
                taper,
                100.0 * thickness,
                load * gross,
            ];
            let powers = [0.758, 0.0035, 0.6, -0.9, 0.006, 0.04, -0.3, 0.49];
            let ln: f64 = bases.iter().zip(powers).map(|(base, power)| power * base.ln()).sum();
            0.036 * ln.exp() + area * paint
        })
        .model(0.02, |z| {
            let [area, _, aspect, _, _, _, thickness, load, gross, _] = named(z);
            0.003 * area * (aspect * load * gross / thickness.sqrt()).sqrt()
        })
}

/// Currin's exponential function, with the cheap model of Xiong, Qian and Wu (2013).
fn currin() -> Problem {
    let first = |x: f64| {
        (((2300.0 * x + 1900.0) * x + 2092.0) * x + 60.0)
            / (((100.0 * x + 500.0) * x + 4.0) * x + 20.0)
    };
    let second = |y: f64| 1.0 - (-0.5 / y).exp();
    Problem::new("currin", Smooth, [UNIT; 2]).model(1.0, move |z| first(z[0]) * second(z[1])).model(
        0.1,
        move |z| {
            let blurred = second(z[1] + 0.05) + second((z[1] - 0.05).max(0.0));
            (first(z[0] + 0.05) + first(z[0] - 0.05)) * blurred / 4.0
        },
    )
}

/// Park's first function, with the cheap model of Xiong, Qian and Wu (2013).
fn park() -> Problem {
    fn park(z: &[f64]) -> f64 {
        let [a, b, c, d] = named(z);
        ((a * a + (b + c * c) * d).sqrt() - a) / 2.0 + (a + 3.0 * d) * (1.0 + c.sin()).exp()
    }
    Problem::new("park", Smooth, [UNIT; 4]).model(1.0, park).model(0.05, |z| {
        (1.0 + z[0].sin() / 10.0) * park(z) - 2.0 * z[0] + z[1] * z[1] + z[2] * z[2] + 0.5
    })
}

/// Keister's integral (1996) in six dimensions, with no cheap model. No sparse polynomial fits it.
fn keister() -> Problem {
    Problem::new("keister", Smooth, [SCORE; 6])
        .model(1.0, |z| PI.powi(3) * (z.iter().map(|z| z * z).sum::<f64>() / 2.0).sqrt().cos())
}
