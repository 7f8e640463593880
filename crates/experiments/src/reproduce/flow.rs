//! Pictures of the two-dimensional Burgers flow: one sample, and the mean and spread of them all.

use mfmc::{Goal, Model, Models, Stream, Study};
use mfmc_pde::Training;
use report::{Figure, HeatMap, Panel, number};

use super::document::Document;
use super::session::{Session, progress};
use crate::full::FIELD_SIDE;
use crate::{Burgers2dModel, Case, Output, Result};

/// In full solves.
const BUDGET: f64 = 40.0;
const QUICK_BUDGET: f64 = 16.0;
/// The declared cost of a solve on the coarse grid, as a part of a full one.
const COARSE_COST: f64 = 0.02;

pub(super) fn describe(session: &Session, document: &mut Document) -> Result<()> {
    let _bar = progress("burgers-2d: fields", 1);
    let (inputs, seed) = (Case::Burgers2d.inputs(), session.seed_for("burgers-2d: fields"));
    let mut full = Burgers2dModel { output: Output::Field, ..Burgers2dModel::default() };
    if session.quick {
        full = full.with_side(2 * FIELD_SIDE);
    }
    let (side, sample) = (full.problem.grid.side, inputs.draw(seed, Stream::training(0), 0..1));
    let flow = Training::new(&full, &sample, 1)?;
    let speed = |time: usize| -> Vec<f64> {
        let (u, v) = flow.states().col(time).split_at_row(side * side);
        u.iter().zip(v.iter()).map(|(u, v)| u.hypot(*v)).collect()
    };

    let coarse = full.clone().with_side(FIELD_SIDE).with_cost(COARSE_COST);
    let budget = if session.quick { QUICK_BUDGET } else { BUDGET };
    let full = full.with_cost(1.0);
    let study = Study { seed, ..Study::new(&inputs) };
    let nodes = study.run(&Models::new(&[&full, &coarse])?, Goal::Budget(budget))?.outputs;
    let means: Vec<f64> = nodes.iter().map(|node| node.mean.estimate).collect();
    let spreads: Vec<f64> = nodes.iter().map(|node| node.std_dev.estimate).collect();
    let worst = nodes.iter().map(|node| node.mean.std_error).fold(0.0, f64::max);

    let panels = vec![
        square(&speed(0)).titled("One sample at t = 0"),
        square(&speed(1)).titled("The same at t = 0.25"),
        square(&means).titled("Mean at t = 0.25"),
        square(&spreads).titled("Standard deviation at t = 0.25"),
    ];
    let caption = format!(
        "The speed on {side} × {side} nodes. The sample's viscosity is {}. The statistics come from \
         one multi-fidelity estimate with a grid of {FIELD_SIDE} × {FIELD_SIDE} nodes, at a budget \
         of {budget} solves. The mean's standard error is at most {}.",
        number(sample[0], 2),
        number(worst, 2),
    );
    document.page.heading("Beyond the paper: the Burgers equations in two dimensions").paragraph(
        "A periodic flow starts as the gradient of a potential with twelve random coefficients, and \
         has a random viscosity. It steepens into a front near x = 0, whose place varies between samples.",
    );
    document.named_figure("burgers-2d", &Figure::new(2, panels), &caption)
}

/// The values on a square grid, row by row.
fn square(values: &[f64]) -> Panel {
    Panel::heat_map(HeatMap {
        x_label: "x".into(),
        y_label: "y".into(),
        x_range: [0.0, 1.0],
        y_range: [0.0, 1.0],
        rows: values.chunks(values.len().isqrt()).map(<[f64]>::to_vec).collect(),
    })
}
