//! Pictures of the full and reduced solutions, and of the singular values behind them.

use faer::MatRef;
use pde_solvers::{Burgers, Complex64, Nls};
use report::{Axis, Figure, HeatMap, Panel, Series, Style};
use rom::{Pod, Rank};

use super::document::Document;
use crate::reduced::burgers::{ReducedBurgers, Training};
use crate::reduced::nls::{NlsTraining, ReducedNls};
use crate::{Case, Result};

/// The singular values to show.
const MODES: usize = 30;

pub(super) fn nls(
    document: &mut Document,
    training: &NlsTraining,
    reduced: &ReducedNls,
) -> Result<()> {
    const OFFSET: f64 = 0.1;
    let problem = Nls::default();
    let times: Vec<f64> = (0..=64).map(|i| problem.final_time * f64::from(i) / 64.0).collect();
    let full = problem.solver()?.snapshots(&problem.soliton(OFFSET, 2.0, 1.0)?, &times)?;
    let full = MatRef::from_column_major_slice(&full.states, problem.nodes, times.len());
    let reduced = reduced.trajectory(&[OFFSET], &times)?;

    // The soliton lives in the middle eighth of the domain.
    let (first, width) = (7 * problem.nodes / 16, problem.nodes / 8);
    let history = |waves: MatRef<Complex64>| {
        let middle = waves.subrows(first, width).col_iter();
        Panel::heat_map(HeatMap {
            x_label: "x".into(),
            y_label: "t".into(),
            x_range: [-problem.length / 16.0, problem.length / 16.0],
            y_range: [0.0, problem.final_time],
            rows: middle.map(|wave| wave.iter().map(|u| u.norm()).collect()).collect(),
        })
    };
    let end = |label, style, waves: MatRef<Complex64>| {
        let points = problem.positions().zip(waves.col(times.len() - 1).iter());
        Series::new(label, style, points.map(|(x, u)| [x, u.norm()]))
    };
    let ends =
        vec![end("Full", Style::Line, full), end("3 modes", Style::Dashed, reduced.as_ref())];
    let states = Pod::fit(training.states(), Rank::AtMost(MODES))?;
    let nonlinear = Pod::fit(training.nonlinear(), Rank::AtMost(MODES))?;

    let panels = vec![
        history(full).titled("|u|, full model"),
        history(reduced.as_ref()).titled("|u|, three-mode POD-DEIM"),
        Panel::curves(Axis::linear("x"), Axis::linear("|u|"), ends).titled("At t = π"),
        decay(&[
            ("States", states.singular_values()),
            ("Nonlinear terms", nonlinear.singular_values()),
        ]),
    ];
    let caption = format!(
        "The full and reduced solutions for an offset of {OFFSET}, and the singular values of the \
         training snapshots. Three modes follow the wave only roughly; MFMC only needs their output \
         to rise and fall with the full one."
    );
    document.page.figure(&Figure::new(2, panels), &caption);
    Ok(())
}

pub(super) fn burgers(
    document: &mut Document,
    training: &Training,
    reduced: &ReducedBurgers,
) -> Result<()> {
    const VISCOSITY: f64 = 0.12;
    let (problem, times) = (Burgers::default(), [0.0, 0.02, 0.15, 0.5]);
    let sample = Case::Burgers.burgers_parameters(&[VISCOSITY]);
    let full = problem.solver()?.snapshots(&[sample], &times)?.remove(0);
    let reduced = reduced.profiles(sample, &times)?;

    let mut series = Vec::new();
    for (index, state) in full.states.chunks(full.dimension).enumerate().skip(1) {
        let point = |(node, value): (usize, &f64)| [node as f64 * problem.spacing(), *value];
        let line =
            Series::new(format!("t = {}", times[index]), Style::Line, (1..).zip(state).map(point));
        let dots = reduced[index].iter().enumerate().step_by(8).map(point);
        series.extend([line, Series::new("", Style::Markers, dots)].map(|s| s.colour(index - 1)));
    }
    let panels = vec![
        Panel::curves(Axis::linear("ω"), Axis::linear("x"), series).titled("Solutions"),
        decay(&[("", training.singular_values())]),
    ];
    let caption = format!(
        "The full solution (lines) and rank-20 operator inference (dots) for μ = {VISCOSITY}, and \
         the singular values of the training snapshots."
    );
    document.page.figure(&Figure::new(2, panels), &caption);
    Ok(())
}

fn decay(spectra: &[(&str, &[f64])]) -> Panel {
    let series = |&(label, values): &(&str, &[f64])| {
        let points = (1..).zip(values).map(|(mode, value)| [f64::from(mode), value / values[0]]);
        Series::new(label, Style::LineAndMarkers, points.take(MODES))
    };
    let series = spectra.iter().map(series).collect();
    Panel::curves(Axis::linear("Mode"), Axis::log("σ / σ₁"), series).titled("Singular values")
}
