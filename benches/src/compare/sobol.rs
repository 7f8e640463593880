//! Main and total Sobol indices with intervals, beside SALib, for the same number of runs.
//!
//! Both sides draw the inputs, run one model and analyse its outputs. The error is the largest one
//! of any index. SALib's points are quasi-random, which lowers its error, and its intervals come
//! from its default of 100 bootstrap resamples.

use anyhow::Result;
use experiments::analytic::Ensemble;
use mfmc::{Distribution, Goal, Inputs, Model, Models, Statistic, Study};
use serde::Deserialize;
use serde_json::json;

use crate::peers::Peers;
use crate::row::{Row, Timing};
use crate::timing::fastest;

#[derive(Deserialize)]
struct Answer {
    seconds: f64,
    indices: Vec<[f64; 2]>,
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
    let ishigami = Ensemble::ishigami()?;
    let problems = [
        Problem {
            name: ishigami.name,
            model: ishigami.models[0].as_ref(),
            bounds: [-std::f64::consts::PI, std::f64::consts::PI],
            exact: ishigami.sobol.clone(),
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
    let timing = |seconds: f64, indices: &[[f64; 2]]| {
        let pairs = indices.as_flattened().iter().zip(exact.as_flattened());
        let error = pairs.map(|(index, exact)| (index - exact).abs()).max_by(f64::total_cmp);
        Timing { seconds, error: error.unwrap_or(f64::NAN) }
    };
    let request =
        json!({"model": name, "inputs": exact.len(), "bounds": bounds, "samples": samples});
    let answer: Answer = peers.run("sobol.py", request)?;

    let [lower, upper] = bounds;
    let inputs = Inputs::new(vec![Distribution::Uniform { lower, upper }; exact.len()])?;
    let study = Study { statistics: vec![Statistic::Sobol], ..Study::new(&inputs) };
    let runs = Goal::Budget((samples * (exact.len() + 2)) as f64);
    let (seconds, results) = fastest(|| study.run(&Models::new(&[model])?, runs));
    let sobol = &results?.outputs[0].sobol;
    let indices: Vec<_> = sobol.iter().map(|s| [s.main.estimate, s.total.estimate]).collect();
    Ok(Row {
        work: format!("Sobol indices, {name} of {} inputs", exact.len()),
        peer: "SALib".into(),
        ours: timing(seconds, &indices),
        theirs: timing(answer.seconds, &answer.indices),
        // An index's standard error is about 1 / √samples.
        tolerance: 4.0 / (samples as f64).sqrt(),
        target: Some(30.0),
    })
}
