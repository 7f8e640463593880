//! How far does a thrown ball fly, when its speed, its angle and the wind are uncertain?
//!
//! Run it with `cargo run --example projectile`.

use mfmc::{Distribution, Goal, Inputs, Model, Models, Results, Study};

const GRAVITY: f64 = 9.81;
/// The deceleration by drag, over the square of the speed through the air, in 1/m.
const DRAG: f64 = 0.006;

/// The distance to the point of landing, by the midpoint method with steps of `step` seconds.
fn range(sample: &[f64], step: f64) -> f64 {
    let (speed, angle, wind) = (sample[0], sample[1].to_radians(), sample[2]);
    let rate = |[_, _, u, v]: [f64; 4]| {
        let drag = DRAG * (u - wind).hypot(v);
        [u, v, -drag * (u - wind), -drag * v - GRAVITY]
    };
    let mut state = [0.0, 2.0, speed * angle.cos(), speed * angle.sin()];
    loop {
        let advance = |by: f64, rate: [f64; 4]| std::array::from_fn(|i| state[i] + by * rate[i]);
        let next: [f64; 4] = advance(step, rate(advance(step / 2.0, rate(state))));
        if next[1] < 0.0 {
            return state[0] + (next[0] - state[0]) * state[1] / (state[1] - next[1]);
        }
        state = next;
    }
}

fn study() -> mfmc::Result<Results> {
    let inputs = Inputs::new([
        Distribution::Normal { mean: 35.0, std_dev: 2.0 },
        Distribution::Uniform { lower: 30.0, upper: 45.0 },
        Distribution::Normal { mean: 0.0, std_dev: 3.0 },
    ])?;
    let fine = (|sample: &[f64]| range(sample, 0.005)).with_cost(1.0);
    let coarse = (|sample: &[f64]| range(sample, 0.25)).with_cost(0.02);
    Study::new(&inputs).run(&Models::new(&[&fine, &coarse])?, Goal::Budget(100.0))
}

fn main() -> mfmc::Result<()> {
    let mean = study()?.outputs[0].mean;
    println!("The mean range is {:.3} m, with an error of {:.3} m.", mean.estimate, mean.std_error);
    Ok(())
}

/// `README.md` in this folder says where the reference comes from.
#[test]
fn it_agrees_with_plain_monte_carlo() {
    let (mean, reference, error) = (study().unwrap().outputs[0].mean, 81.983, 0.008);
    assert!((mean.estimate - reference).abs() < 3.0 * mean.std_error.hypot(error), "{mean:?}");
    assert!(mean.std_error < 0.05, "{mean:?}");
}
