//! POD and DEIM beside pyMOR, opinf and scikit-learn.
//!
//! A POD's error is the Frobenius norm of the part of its modes outside the exact ones' span.
//! DEIM's is the share of points that differ from pyMOR's.

use anyhow::Result;
use experiments::reduced::nls::NlsTraining;
use experiments::{Case, NlsModel};
use faer::{Mat, MatRef};
use pde_solvers::{Burgers, BurgersParameters};
use rom::{Complex64, Pod, Rank, Scalar, Selection, read_npy, write_npy};
use serde::Deserialize;
use serde_json::json;

use crate::peers::Peers;
use crate::row::{Row, Timing};
use crate::timing::fastest;

const RANK: usize = 20;
const TOLERANCE: f64 = 1e-6;

/// The wide matrices are snapshots of the two equations. The tall ones have random singular
/// vectors, and singular values that fall as those of the Schrödinger snapshots do.
pub(crate) fn pod(peers: &Peers) -> Result<Vec<Row>> {
    let file = peers.folder().join("snapshots.npy");
    write_npy(&file, burgers_snapshots()?.as_ref())?;
    let mut rows = vec![time_pod::<f64>(peers, "Burgers", [129, 10_000], &[])?];

    let offsets: Vec<f64> = (0..10).map(|i| -0.2 + 0.4 * f64::from(i) / 9.0).collect();
    write_npy(&file, NlsTraining::solve(&NlsModel::new(Case::NlsMild), &offsets, 499)?.states())?;
    rows.push(time_pod::<Complex64>(peers, "complex NLS", [512, 5000], &[])?);

    let geometric: Vec<f64> = (0..64).map(|j| 10_f64.powf(-f64::from(j) / 4.0)).collect();
    for shape in [[20_000, 1000], [100_000, 500]] {
        rows.push(time_pod::<f64>(peers, "fast decay", shape, &geometric)?);
    }

    let harmonic: Vec<f64> = (1..=500).map(|j| 1.0 / f64::from(j)).collect();
    // Both sides spend most of their time on the same Gram matrix.
    rows.push(Row {
        target: Some(1.3),
        ..time_pod::<f64>(peers, "full rank", [10_000, 500], &harmonic)?
    });
    Ok(rows)
}

/// 1,000 states, boundary nodes included, for each of ten viscosities.
fn burgers_snapshots() -> Result<Mat<f64>> {
    let sample = |i| BurgersParameters { viscosity: 0.1 * f64::from(i), left: 1.0, right: -1.0 };
    let samples: Vec<_> = (1..=10).map(sample).collect();
    let times: Vec<f64> = (0..1000).map(|k| 0.5 * f64::from(k) / 999.0).collect();
    let runs = Burgers::default().solver()?.snapshots(&samples, &times)?;
    let states: Vec<f64> = runs.into_iter().flat_map(|run| run.states).collect();
    let interior = MatRef::from_column_major_slice(&states, 127, 10_000);
    Ok(faer::concat![[Mat::full(1, 10_000, 1.0)], [interior], [Mat::full(1, 10_000, -1.0)]])
}

/// Times both sides on a matrix with these singular `values` or, given none, on the file's.
fn time_pod<T: Scalar>(peers: &Peers, data: &str, shape: [u32; 2], values: &[f64]) -> Result<Row> {
    #[derive(Deserialize)]
    struct Answer {
        peer: String,
        seconds: f64,
        error: f64,
    }
    let request = json!({ "shape": shape, "values": values, "rank": RANK, "tolerance": TOLERANCE });
    let answer: Answer = peers.run("pod.py", request)?;
    let snapshots = read_npy::<T>(peers.folder().join("snapshots.npy"))?;
    let exact = read_npy::<T>(peers.folder().join("exact.npy"))?;

    let (seconds, pod) = fastest(|| Pod::fit(snapshots.as_ref(), Rank::Exactly(RANK)));
    let pod = pod?;
    let error = (pod.basis() - &exact * (exact.adjoint() * pod.basis())).norm_l2();
    Ok(Row {
        work: format!("POD, {}×{} {data}", shape[0], shape[1]),
        peer: answer.peer,
        ours: Timing { seconds, error },
        theirs: Timing { seconds: answer.seconds, error: answer.error },
        tolerance: TOLERANCE,
        target: Some(2.5),
    })
}

/// The choice of points for a basis of 100,000 × 50.
pub(crate) fn deim(peers: &Peers) -> Result<Vec<Row>> {
    #[derive(Deserialize)]
    struct Run {
        seconds: f64,
        points: Vec<usize>,
    }
    let mut rows = Vec::new();
    for (kind, smooth) in [("smooth", true), ("random", false)] {
        let request = json!({ "shape": [100_000, 50], "smooth": smooth });
        let runs: [Run; 2] = peers.run("deim.py", request)?;
        let basis = read_npy::<f64>(peers.folder().join("basis.npy"))?;
        let methods = [("greedy", Selection::Greedy), ("Q-DEIM", Selection::Pivoted)];
        for ((name, selection), run) in methods.into_iter().zip(runs) {
            let (seconds, points) = fastest(|| selection.points(basis.as_ref()));
            let agreeing = points?.iter().zip(&run.points).filter(|(a, b)| a == b).count();
            rows.push(Row {
                work: format!("DEIM, {name} {kind}"),
                peer: "pyMOR".into(),
                ours: Timing { seconds, error: 1.0 - agreeing as f64 / basis.ncols() as f64 },
                theirs: Timing { seconds: run.seconds, error: 0.0 },
                tolerance: 0.0,
                target: Some(2.0),
            });
        }
    }
    Ok(rows)
}
