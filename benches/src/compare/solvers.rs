//! The full solvers beside hand-written and library ones.
//!
//! Times are per sample. The error is the largest relative one of the output, against values that
//! the peer's script converges on its own.

use anyhow::Result;
use experiments::{Case, Equation};
use mfmc::Stream;
use serde::Deserialize;
use serde_json::json;

use crate::peers::Peers;
use crate::row::{Row, Timing};
use crate::timing::fastest;

#[derive(Deserialize)]
struct Answer {
    converged: Vec<f64>,
    /// The baseline comes first. A slow peer solves only every `stride`-th row.
    runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    peer: String,
    seconds: f64,
    stride: usize,
    outputs: Vec<f64>,
}

pub(crate) fn nls(peers: &Peers) -> Result<Vec<Row>> {
    let rows: Vec<_> = spread(-0.3, 0.3, 32).map(|offset| [offset, 2.0, 1.0]).collect();
    compare(peers, Equation::Nls, ("NLS", "nls.py"), &rows, by_width([8.0, 10.0]))
}

pub(crate) fn burgers(peers: &Peers) -> Result<Vec<Row>> {
    // Neighbouring rows are far apart, as random ones would be, so the lanes are not at their best.
    let viscosities: Vec<_> = spread(0.1, 1.0, 256).collect();
    let rows: Vec<_> = (0..256).map(|row| [viscosities[row * 159 % 256], 1.0, -1.0]).collect();
    compare(peers, Equation::Burgers, ("Burgers", "burgers.py"), &rows, by_width([13.0, 16.0]))
}

pub(crate) fn burgers_2d(peers: &Peers) -> Result<Vec<Row>> {
    let flows = Case::Burgers2d.inputs().draw(1, Stream::training(0), 0..8);
    let mut rows: Vec<[f64; 13]> = flows.as_chunks().0.to_vec();
    rows.iter_mut().zip(spread(0.01, 0.03, 8)).for_each(|(row, viscosity)| row[0] = viscosity);
    compare(peers, Equation::Burgers2d, ("Burgers in 2-D", "burgers2d.py"), &rows, 2.5)
}

/// The first target, or the second on a processor with AVX-512.
fn by_width([narrow, wide]: [f64; 2]) -> f64 {
    #[cfg(target_arch = "x86_64")]
    let has_wide = std::arch::is_x86_feature_detected!("avx512f");
    #[cfg(not(target_arch = "x86_64"))]
    let has_wide = false;
    if has_wide { wide } else { narrow }
}

fn spread(low: f64, high: f64, count: u32) -> impl Iterator<Item = f64> {
    (0..count).map(move |i| low + (high - low) * f64::from(i) / f64::from(count - 1))
}

fn compare<const N: usize>(
    peers: &Peers,
    equation: Equation,
    (work, script): (&str, &str),
    rows: &[[f64; N]],
    target: f64,
) -> Result<Vec<Row>> {
    let listed: Vec<&[f64]> = rows.iter().map(|row| &row[..]).collect();
    let answer: Answer = peers.run(script, json!({ "rows": listed }))?;
    let timing = |seconds: f64, outputs: &[f64], stride: usize| {
        let pairs = outputs.iter().zip(answer.converged.iter().step_by(stride));
        let errors = pairs.map(|(output, converged)| (output / converged - 1.0).abs());
        let error = errors.max_by(f64::total_cmp).unwrap_or(f64::NAN);
        Timing { seconds: seconds / outputs.len() as f64, error }
    };

    let (seconds, outputs) = fastest(|| equation.solve(rows.as_flattened()));
    let ours = timing(seconds, &outputs?.into_iter().collect::<Result<Vec<_>, _>>()?, 1);
    let row = |(index, run): (usize, &Run)| Row {
        work: work.into(),
        peer: run.peer.clone(),
        ours,
        theirs: timing(run.seconds, &run.outputs, run.stride),
        tolerance: 1e-6,
        target: (index == 0).then_some(target),
    };
    Ok(answer.runs.iter().enumerate().map(row).collect())
}
