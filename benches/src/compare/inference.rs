//! Operator inference beside opinf and JAX: batched prediction, and a fit with its search for λ.

use anyhow::{Context, Result};
use faer::{Mat, MatRef};
use mfmc_benches::QuadraticProblem;
use rom::opinf::{Batch, Inference, Model, Regularisation, Term, Trajectory};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::peers::Peers;
use crate::row::{Row, Timing};
use crate::timing::fastest;

/// The largest relative error of a final state.
const ACCURACY: f64 = 1e-6;
/// Each rank, with its samples and its target against opinf.
const RANKS: [(usize, usize, f64); 4] =
    [(5, 512, 100.0), (10, 512, 50.0), (20, 128, 20.0), (40, 64, 5.0)];

#[derive(Deserialize)]
struct Answer {
    peer: String,
    seconds: f64,
    error: f64,
}

fn columns(matrix: MatRef<'_, f64>) -> Vec<Vec<f64>> {
    matrix.col_iter().map(|column| column.iter().copied().collect()).collect()
}

/// The largest error of a column, relative to its norm.
fn largest_error(found: MatRef<'_, f64>, exact: MatRef<'_, f64>) -> f64 {
    let pairs = found.col_iter().zip(exact.col_iter());
    pairs.map(|(found, exact)| (found - exact).norm_l2() / exact.norm_l2()).fold(0.0, f64::max)
}

/// Seconds for each sample. Every side takes the loosest setting that reaches the accuracy.
pub(crate) fn prediction(peers: &Peers) -> Result<Vec<Row>> {
    let (mut requests, mut cases) = (Vec::new(), Vec::new());
    for (stiff, kind) in [(false, "Prediction"), (true, "Stiff prediction")] {
        for (rank, samples, target) in RANKS {
            let problem = QuadraticProblem::new(rank, stiff, samples);
            let converged = final_states(&problem, 1e-11)?;
            requests.push(request(&problem, stiff, converged.as_ref())?);
            cases.push((kind, rank, target, time_prediction(&problem, converged.as_ref())?));
        }
    }
    let answers: Vec<[Answer; 3]> = peers.run("prediction.py", json!(requests))?;

    let mut rows = Vec::new();
    for (place, name) in ["opinf", "JAX", "JAX with our method"].into_iter().enumerate() {
        for (&(kind, rank, target, ours), answers) in cases.iter().zip(&answers) {
            let Answer { ref peer, seconds, error } = answers[place];
            rows.push(Row {
                work: format!("{kind} beside {name}, rank {rank}"),
                peer: peer.clone(),
                ours,
                theirs: Timing { seconds, error },
                tolerance: ACCURACY,
                target: Some([target, 2.5, 1.3][place]),
            });
        }
    }
    Ok(rows)
}

fn final_states(problem: &QuadraticProblem, tolerance: f64) -> rom::Result<Mat<f64>> {
    let batch = problem.batch().with_tolerance(tolerance);
    Ok(problem.model.predict(&batch, &problem.times)?.final_states().to_owned())
}

fn time_prediction(problem: &QuadraticProblem, converged: MatRef<'_, f64>) -> Result<Timing> {
    let mut tolerance = 1e-4;
    while largest_error(final_states(problem, tolerance)?.as_ref(), converged) > ACCURACY {
        tolerance /= 1.5;
    }
    let (seconds, states) = fastest(|| final_states(problem, tolerance));
    let error = largest_error(states?.as_ref(), converged);
    Ok(Timing { seconds: seconds / converged.ncols() as f64, error })
}

fn request(problem: &QuadraticProblem, stiff: bool, converged: MatRef<'_, f64>) -> Result<Value> {
    let operator =
        |term| problem.model.operator_at(term, &[1.0]).map(|matrix| columns(matrix.as_ref()));
    Ok(json!({
        "stiff": stiff,
        "span": problem.times[1],
        "accuracy": ACCURACY,
        "linear": operator(Term::Linear)?,
        "quadratic": operator(Term::Quadratic)?,
        "input": operator(Term::Input)?,
        "initial": columns(problem.initial.as_ref()),
        "parameters": columns(problem.parameters.as_ref()),
        "inputs": columns(problem.inputs.as_ref()),
        "final": columns(converged),
    }))
}

/// Rank 20, ten trajectories of 1,000 states, and 20 values of λ. The error is that with which the
/// chosen model predicts the trajectories' final states.
pub(crate) fn fit(peers: &Peers) -> Result<Vec<Row>> {
    let problem = QuadraticProblem::new(20, false, 10);
    let times: Vec<f64> = (0..1000).map(|k| problem.times[1] * f64::from(k) / 999.0).collect();
    let states = problem.trajectories(&times);
    let candidates: Vec<f64> = (0..20).map(|k| 10_f64.powf(0.5 * f64::from(k) - 8.0)).collect();
    let ends = Mat::from_fn(20, states.len(), |i, sample| states[sample][(i, times.len() - 1)]);
    let error = |model: &Model| -> Result<f64> {
        let batch = Batch::new(problem.initial.as_ref()).with_tolerance(1e-10);
        Ok(largest_error(model.predict(&batch, &problem.times)?.final_states(), ends.as_ref()))
    };

    let data: Vec<_> =
        states.iter().map(|states| Trajectory::new(&times, states.as_ref())).collect();
    let inference = Inference::continuous([Term::Linear, Term::Quadratic])
        .regularisation(Regularisation::Among(candidates.clone()));
    let (seconds, model) = fastest(|| inference.fit(&data));
    let ours = Timing { seconds, error: error(&model?)? };

    let states: Vec<_> = states.iter().map(|states| columns(states.as_ref())).collect();
    let request = json!({ "times": times, "states": states, "candidates": candidates });
    let (seconds, linear, quadratic): (f64, Vec<Vec<f64>>, Vec<Vec<f64>>) =
        peers.run("inference.py", request)?;
    let [linear, quadratic] =
        [linear, quadratic].map(|all| Mat::from_fn(20, all.len(), |i, j| all[j][i]));
    let operators =
        [(Term::Linear.into(), linear.as_ref()), (Term::Quadratic.into(), quadratic.as_ref())];
    let model = Model::from_operators(&operators, &[]).context("reading opinf's operators")?;
    Ok(vec![Row {
        work: "Fit with a search for λ".into(),
        peer: "opinf".into(),
        ours,
        theirs: Timing { seconds, error: error(&model)? },
        tolerance: 1e-4,
        target: Some(2.0),
    }])
}
