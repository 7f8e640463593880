//! The mean trajectory of a pendulum to a target error, with correlated inputs and measured costs.

use mfmc::{Distribution, Goal, Inputs, Model, Models, Study, batch};

/// The angle is recorded once a second, this many times.
const TIMES: usize = 8;

/// θ″ = −ω² sin θ by the leapfrog method, from the inputs θ(0) and ω.
fn pendulum(steps_per_second: u32) -> impl Model {
    let step = 1.0 / f64::from(steps_per_second);
    let evaluator = move |inputs: &[f64], outputs: &mut [f64]| {
        for (input, angles) in inputs.chunks_exact(2).zip(outputs.chunks_exact_mut(TIMES)) {
            let (mut angle, mut speed) = (input[0], 0.0);
            for recorded in angles {
                for _ in 0..steps_per_second {
                    angle += 0.5 * step * speed;
                    speed -= step * input[1] * input[1] * angle.sin();
                    angle += 0.5 * step * speed;
                }
                *recorded = angle;
            }
        }
        Ok(())
    };
    batch(TIMES, move || evaluator).named(format!("{steps_per_second} steps a second"))
}

fn main() -> mfmc::Result<()> {
    let inputs = Inputs::new([
        Distribution::Triangular { lower: 0.5, mode: 1.0, upper: 2.0 },
        Distribution::LogNormal { log_mean: 0.0, log_std_dev: 0.1 },
    ])?
    .correlated(&[vec![1.0, -0.5], vec![-0.5, 1.0]])?;
    let (fine, medium, coarse) = (pendulum(1000), pendulum(16), pendulum(2));
    let models = Models::new(&[&fine, &medium, &coarse])?;

    let results = Study::new(&inputs).run(&models, Goal::Rmse(1e-3))?;

    for (second, output) in (1..).zip(&results.outputs) {
        println!("t = {second}: {:+.4} ± {:.4}", output.mean.estimate, output.mean.std_error);
    }
    for model in &results.models {
        println!("{}: {} runs", model.name, model.evaluations);
    }
    for left_out in &results.plan.left_out {
        println!("{} is left out: {}", results.models[left_out.model].name, left_out.reason);
    }
    println!("{:.2} s of model time in all", results.cost);
    Ok(())
}
