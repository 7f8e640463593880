//! π from a billion samples, in the memory of a thousand.

use mfmc::{Distribution, Goal, Inputs, Model, Models, Study};

fn main() -> mfmc::Result<()> {
    let inputs = Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }])?;
    let model = (|z: &[f64]| 4.0 / (1.0 + z[0] * z[0])).with_cost(1.0);
    let results = Study::new(&inputs).run(&Models::new(&[&model])?, Goal::Budget(1e9))?;
    let mean = results.outputs[0].mean;
    println!("π ≈ {:.6} ± {:.6}", mean.estimate, mean.std_error);
    Ok(())
}
