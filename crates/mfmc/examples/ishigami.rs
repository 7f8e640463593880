//! Sobol indices and tail statistics of the Ishigami function, from three models and one budget.

use std::f64::consts::PI;

use mfmc::{Distribution, Estimate, Goal, Inputs, Model, Models, Statistic, Study};

fn ishigami(z: &[f64], a: f64, b: f64, power: i32) -> f64 {
    z[0].sin() * (1.0 + b * z[2].powi(power)) + a * z[1].sin().powi(2)
}

fn show(name: &str, value: Estimate) {
    println!("{name:<14}{:>8.4} ± {:.4}", value.estimate, value.std_error);
}

fn main() -> mfmc::Result<()> {
    let inputs = Inputs::new([Distribution::Uniform { lower: -PI, upper: PI }; 3])?;
    let fine = (|z: &[f64]| ishigami(z, 5.0, 0.1, 4)).named("fine").with_cost(1.0);
    let medium = (|z: &[f64]| ishigami(z, 4.75, 0.1, 4)).named("medium").with_cost(0.05);
    let coarse = (|z: &[f64]| ishigami(z, 3.0, 0.9, 2)).named("coarse").with_cost(0.001);
    let models = Models::new(&[&fine, &medium, &coarse])?;

    let statistics = vec![Statistic::Sobol, Statistic::Exceedance(8.0), Statistic::Quantile(0.9)];
    let study = Study { statistics, ..Study::new(&inputs) };
    let results = study.run(&models, Goal::Budget(5000.0))?;

    let output = &results.outputs[0];
    show("mean", output.mean);
    show("variance", output.variance);
    show("P(f > 8)", output.exceedances[0].probability);
    show("90% quantile", output.quantiles[0].value);
    for (input, indices) in output.sobol.iter().enumerate() {
        show(&format!("main, z{}", input + 1), indices.main);
        show(&format!("total, z{}", input + 1), indices.total);
    }
    for model in &results.models {
        println!("{} ran {} times", model.name, model.evaluations);
    }
    Ok(())
}
