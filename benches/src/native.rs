//! The Rust side of `python.py`. It writes its data to the folder that it is given, and then times
//! each task that is named on its standard input.

use std::hint::black_box;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use faer::Mat;
use mfmc::{Distribution, Goal, Inputs, Model, Models, Sampling, Study};
use mfmc_benches::QuadraticProblem;
use rom::{Pod, Rank, Save, write_npy};

fn main() -> Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).context("give a folder")?);
    let snapshots = Mat::from_fn(20_000, 500, |row, column| {
        let (x, centre) = (row as f64 / 20_000.0, column as f64 / 500.0);
        1.0 / (1.0 + (10.0 * (x - centre)).powi(2))
    });
    let transposed = snapshots.transpose().to_owned();
    let problem = QuadraticProblem::new(20, false, 1000);
    write_npy(folder.join("snapshots.npy"), snapshots.as_ref())?;
    write_npy(folder.join("initial.npy"), problem.initial.as_ref())?;
    write_npy(folder.join("parameters.npy"), problem.parameters.as_ref())?;
    write_npy(folder.join("inputs.npy"), problem.inputs.as_ref())?;
    problem.model.save(folder.join("model"))?;
    let inputs = Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }; 3])?;
    println!("ready");

    for line in std::io::stdin().lines() {
        let (line, start) = (line?, Instant::now());
        match line.split_once(' ') {
            Some(("pod", rank)) => {
                black_box(Pod::fit(snapshots.as_ref(), Rank::Exactly(rank.parse()?))?);
            }
            Some(("pod-by-rows", rank)) => {
                black_box(Pod::fit(transposed.transpose(), Rank::Exactly(rank.parse()?))?);
            }
            Some(("predict", steps)) => {
                let steps: u32 = steps.parse()?;
                let times = (0..=steps).map(|step| 5.0 * f64::from(step) / f64::from(steps));
                black_box(problem.model.predict(&problem.batch(), &Vec::from_iter(times))?);
            }
            Some((sampling @ ("sobol" | "random"), samples)) => {
                let sampling = if sampling == "sobol" { Sampling::Sobol } else { Sampling::Random };
                let model = (|z: &[f64]| z[0] * z[1] + z[2]).with_cost(1.0);
                let study = Study { sampling, ..Study::new(&inputs) };
                black_box(study.run(&Models::new(&[&model])?, Goal::Budget(samples.parse()?))?);
            }
            _ => bail!("{line:?} is no task"),
        }
        println!("{}", start.elapsed().as_secs_f64());
    }
    Ok(())
}
