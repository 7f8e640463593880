//! The gains and widths of the mean over all the smooth problems, as geometric means.

use serde::Serialize;

use super::problem::Kind;
use super::score::{ALLOWANCE, Row, mean};

/// A budget, how many times release 0.1.0 was more accurate there than plain Monte Carlo, and the
/// factor by which the default must beat that.
const GOALS: [(f64, f64, f64); 4] =
    [(30.0, 2.41, 3.0), (100.0, 2.98, 5.0), (1000.0, 3.25, 15.0), (10_000.0, 3.4, 45.0)];
/// The factor for random samples, which may give up some accuracy for intervals that hold.
const RANDOM_FACTOR: f64 = 0.8;
/// The most that one problem counts for, in units of that release's gain, so that none decides.
const MAX_FACTOR: f64 = 1000.0;
/// The half-width over the RMSE beyond which intervals are padded.
const MAX_WIDTH: f64 = 4.0;

#[derive(Debug, Serialize)]
pub(super) struct Gain {
    pub(super) budget: f64,
    /// Plain Monte Carlo's RMSE over ours.
    pub(super) accuracy: f64,
    pub(super) least_accuracy: f64,
    pub(super) half_width_over_rmse: f64,
    pub(super) faults: Vec<String>,
}

/// The gain at each budget at which all the smooth problems have a row.
pub(super) fn gains(rows: &[Row], smooth_problems: usize, is_random: bool) -> Vec<Gain> {
    let at = |(budget, released, factor): (f64, f64, f64)| {
        let counts =
            |it: &&Row| (it.kind, it.statistic, it.budget) == (Kind::Smooth, "mean", Some(budget));
        let rows: Vec<&Row> = rows.iter().filter(counts).collect();
        let geometric =
            |ratio: &dyn Fn(&Row) -> f64| mean(rows.iter().map(|it| ratio(it).ln())).exp();
        let accuracy = geometric(&|it| (it.plain_rmse / it.rmse).min(MAX_FACTOR * released));
        let half_width_over_rmse = geometric(&|it| it.half_width / it.rmse);
        let noise = (mean(rows.iter().map(|it| it.rmse_error.powi(2))) / rows.len() as f64).sqrt();
        let (slack, least_accuracy) =
            (1.0 + ALLOWANCE * noise, if is_random { RANDOM_FACTOR } else { factor } * released);
        let checks = [
            ("accuracy", accuracy * slack >= least_accuracy),
            ("width", half_width_over_rmse <= MAX_WIDTH * slack),
        ];
        let faults =
            checks.iter().filter(|(_, holds)| !holds).map(|&(name, _)| name.into()).collect();
        let gain = Gain { budget, accuracy, least_accuracy, half_width_over_rmse, faults };
        (rows.len() == smooth_problems).then_some(gain)
    };
    GOALS.into_iter().filter_map(at).collect()
}
