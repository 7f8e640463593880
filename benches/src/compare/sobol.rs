//! Main and total Sobol indices with intervals, beside SALib, at equal error.
//!
//! Both sides draw the inputs, run one model and analyse its outputs. The error is the root mean
//! square over all indices and several seeds. SALib has a fixed number of samples, and its intervals
//! come from its default of 100 bootstrap resamples. We take the least budget that matches its error.

use std::f64::consts::SQRT_2;

use anyhow::Result;
use experiments::audit;
use mfmc::{Distribution, Goal, Inputs, Model, Models, Statistic, Study};
use serde::Deserialize;
use serde_json::json;

use crate::peers::Peers;
use crate::row::{Row, Timing};
use crate::timing::fastest;

/// Enough to know an error within about a tenth.
const SEEDS: u64 = 8;

#[derive(Deserialize)]
struct Answer {
    seconds: f64,
    /// The indices from each seed.
    indices: Vec<Vec<[f64; 2]>>,
}

/// A function of equally distributed uniform inputs, with the exact indices of each.
struct Problem<'a> {
    name: &'a str,
    model: &'a dyn Model,
    bounds: [f64; 2],
    exact: Vec<[f64; 2]>,
    samples: usize,
}

pub(crate) fn rows(peers: &Peers) -> Result<Vec<Row>> {
    let ishigami = audit::ishigami();
    let truths = ishigami.references("sobol").flat_map(|it| it.truths.chunks(2));
    let problems = [
        Problem {
            name: "Ishigami",
            model: ishigami.models[0].as_ref(),
            bounds: [-std::f64::consts::PI, std::f64::consts::PI],
            exact: truths.map(|pair| [pair[0].value, pair[1].value]).collect(),
            samples: 1 << 16,
        },
        Problem {
            name: "g function",
            model: &g_function.with_cost(1.0),
            bounds: [0.0, 1.0],
            exact: g_indices(20),
            samples: 1 << 14,
        },
    ];
    problems.iter().map(|problem| compare(peers, problem)).collect()
}

/// Sobol's g function, Π (|4 z_i − 2| + a_i) / (1 + a_i), with a_i = i.
fn g_function(z: &[f64]) -> f64 {
    let factor = |(z, a): (&f64, u32)| ((4.0 * z - 2.0).abs() + f64::from(a)) / f64::from(1 + a);
    z.iter().zip(0..).map(factor).product()
}

/// Each factor of the g function has the mean 1 and the variance 1 / (3 (1 + a_i)²).
fn g_indices(inputs: u32) -> Vec<[f64; 2]> {
    let parts = || (1..=inputs).map(|i| 1.0 / f64::from(3 * i * i));
    let square: f64 = parts().map(|part| 1.0 + part).product();
    parts().map(|part| [part, part * square / (1.0 + part)].map(|v| v / (square - 1.0))).collect()
}

fn compare(peers: &Peers, problem: &Problem) -> Result<Row> {
    let Problem { name, model, bounds, ref exact, samples } = *problem;
    let error = |runs: &[Vec<[f64; 2]>]| {
        let pairs = runs.iter().flat_map(|run| run.as_flattened().iter().zip(exact.as_flattened()));
        let squares: Vec<f64> = pairs.map(|(index, exact)| (index - exact).powi(2)).collect();
        (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
    };
    let request = json!({
        "model": name, "inputs": exact.len(), "bounds": bounds, "samples": samples, "seeds": SEEDS
    });
    let answer: Answer = peers.run("sobol.py", request)?;
    let theirs = Timing { seconds: answer.seconds, error: error(&answer.indices) };

    let [lower, upper] = bounds;
    let inputs = Inputs::new(vec![Distribution::Uniform { lower, upper }; exact.len()])?;
    let indices = |budget: f64, seed: u64| -> mfmc::Result<Vec<[f64; 2]>> {
        let study = Study { seed, statistics: vec![Statistic::Sobol], ..Study::new(&inputs) };
        let results = study.run(&Models::new(&[model])?, Goal::Budget(budget))?;
        Ok(results.outputs[0].sobol.iter().map(|s| [s.main.estimate, s.total.estimate]).collect())
    };
    // From a sixteenth of SALib's runs to 256 times as many.
    let (mut budget, mut our_error) = (0.0, f64::INFINITY);
    for step in -8..=16 {
        budget = (samples * (exact.len() + 2)) as f64 * SQRT_2.powi(step);
        let runs: mfmc::Result<Vec<_>> = (0..SEEDS).map(|seed| indices(budget, seed)).collect();
        our_error = error(&runs?);
        if our_error <= theirs.error {
            break;
        }
    }
    Ok(Row {
        work: format!("Sobol indices, {name} of {} inputs", exact.len()),
        peer: "SALib".into(),
        ours: Timing { seconds: fastest(|| indices(budget, 0)).0, error: our_error },
        theirs,
        tolerance: theirs.error,
        target: Some(30.0),
    })
}
