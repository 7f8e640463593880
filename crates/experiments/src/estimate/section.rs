//! The report's section on the automatic hierarchy: time to accuracy, and the mean fields.

use mfmc::{ModelResults, OutputResults, Seconds};
use pde_solvers::{Burgers, Nls};
use report::{Axis, Bars, Cell, Figure, Page, Panel, Series, Style, Table, number};
use serde::Serialize;

use super::gains::{CASES, labelled, tight_target};
use super::plain::Plain;
use super::{estimate, estimate_output};
use crate::{Case, Equation, Output, Result};

/// The targets below a case's tightest, as the solves that plain Monte Carlo needs for them.
const SOLVES: [f64; 8] = [3e1, 1e2, 3e2, 1e3, 1e4, 1e5, 1e6, 1e7];
/// All the targets of a quick run.
const QUICK_SOLVES: [f64; 3] = [3e1, 2e2, 1e4];

/// The measurements behind the section.
#[derive(Debug, Clone, Serialize)]
pub struct Section {
    curves: Vec<Curve>,
    fields: Vec<Field>,
}

/// The time that one case takes, at targets from loose to tight.
#[derive(Debug, Clone, Serialize)]
struct Curve {
    #[serde(serialize_with = "name")]
    case: Case,
    points: Vec<Point>,
    /// The error below which the hierarchy is faster, if it ever is.
    break_even: Option<f64>,
}

#[derive(Debug, Clone, Serialize)]
struct Point {
    rmse: f64,
    plain_solves: f64,
    plain_seconds: f64,
    seconds: Seconds,
    mean: mfmc::Estimate,
    models: Vec<ModelResults>,
}

/// The statistics of the final state at every node.
#[derive(Debug, Clone, Serialize)]
struct Field {
    #[serde(serialize_with = "name")]
    case: Case,
    /// The solves that plain Monte Carlo would manage in the same time.
    plain_solves: f64,
    nodes: Vec<Node>,
}

#[derive(Debug, Clone, Serialize)]
struct Node {
    position: f64,
    mean: f64,
    std_error: f64,
    std_dev: f64,
}

fn name<S: serde::Serializer>(case: &Case, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(case)
}

impl Section {
    /// Runs `estimate` on the cases with several inputs, or on those of one `equation`.
    ///
    /// # Errors
    /// If an estimate fails.
    pub fn measure(equation: Option<Equation>, quick: bool, seed: u64) -> Result<Self> {
        let mut section = Self { curves: Vec::new(), fields: Vec::new() };
        for case in CASES {
            let has_field = case != Case::NlsField;
            if equation.is_some_and(|only| only != case.equation()) || (quick && !has_field) {
                continue;
            }
            let plain = Plain::measure(case, 2)?;
            section.curves.push(Curve::measure(case, &plain, quick, seed)?);
            if has_field {
                section.fields.push(Field::measure(case, &plain, quick, seed)?);
            }
        }
        Ok(section)
    }

    /// Adds the section to a page.
    pub fn write(&self, page: &mut Page) {
        if self.curves.is_empty() {
            return;
        }
        page.heading("Beyond the paper: everything on the clock").paragraph(
            "Here the estimate starts from the full model and a target error alone. It trains \
             reduced models and polynomial surrogates for as long as that pays, chooses among them \
             and coarser solvers on a pilot, and samples until the target is met. All of that is \
             timed. Plain Monte Carlo's time is the solves that it needs, times the measured time \
             of a solve on the same solver and threads.",
        );
        page.table(
            &self.table(),
            "The tightest target of each case. Break-even is the error below which the hierarchy \
             is faster, interpolated between the targets in the next figure.",
        );
        page.table(&self.choices(), "The models chosen there, and their runs after training.");
        let panels = |panel: fn(&Curve) -> Panel| self.curves.iter().map(panel).collect();
        page.figure(
            &Figure::new(3, panels(Curve::time_to_accuracy)),
            "Time to accuracy, with training and pilot counted. Each point is one run.",
        );
        page.figure(&Figure::new(3, panels(Curve::phases)), "Where that time goes.");
        let fields = self.fields.iter().flat_map(|field| [field.band(), field.errors()]).collect();
        page.figure(
            &Figure::new(2, fields),
            "The mean of the final state, with a band of two standard deviations on each side, from \
             one multi-fidelity estimate of all the nodes. On the right is the standard error of \
             that mean, beside what plain Monte Carlo reaches in the same time.",
        );
    }

    fn table(&self) -> Table {
        let mut table = Table::new([
            "Case",
            "Target",
            "MC solves",
            "MC seconds",
            "Seconds",
            "Gain",
            "Break-even",
        ]);
        for Curve { case, points, break_even } in &self.curves {
            let last = &points[points.len() - 1];
            let Point { rmse, plain_solves, plain_seconds, seconds, .. } = *last;
            let mut row =
                labelled(*case, &[rmse, plain_solves, plain_seconds, seconds.total, last.gain()]);
            row.push(break_even.map_or("never".into(), |rmse| Cell::Rounded(rmse, 2)));
            table.row(row);
        }
        table
    }

    fn choices(&self) -> Table {
        let mut table = Table::new(["Case", "Model", "Declared cost", "Runs"]);
        for Curve { case, points, .. } in &self.curves {
            let models = &points[points.len() - 1].models;
            for model in models {
                let cost = model.cost.zip(models[0].cost).map(|(own, full)| own / full);
                let cost = cost.map_or(Cell::Empty, |cost| Cell::Rounded(cost, 2));
                let (case, name) = (case.to_string().into(), model.name.as_str().into());
                table.row([case, name, cost, Cell::Count(model.evaluations)]);
            }
        }
        table
    }
}

impl Point {
    fn gain(&self) -> f64 {
        self.plain_seconds / self.seconds.total
    }
}

impl Curve {
    fn measure(case: Case, plain: &Plain, quick: bool, seed: u64) -> Result<Self> {
        let tightest = tight_target(case);
        let targets: Vec<f64> = if quick {
            QUICK_SOLVES.map(|solves| plain.rmse(solves)).into()
        } else {
            let looser = SOLVES.into_iter().map(|solves| plain.rmse(solves));
            looser.filter(|&rmse| rmse > 1.5 * tightest).chain([tightest]).collect()
        };
        let point = |rmse: f64| {
            let outcome = estimate(case, rmse, seed)?;
            Ok(Point {
                rmse,
                plain_solves: plain.solves(rmse),
                plain_seconds: plain.seconds(rmse),
                seconds: outcome.seconds,
                mean: outcome.results.outputs[0].mean,
                models: outcome.results.models,
            })
        };
        let points = targets.into_iter().map(point).collect::<Result<Vec<_>>>()?;
        let gains: Vec<_> = points.iter().map(|point| [point.rmse, point.gain()]).collect();
        Ok(Self { case, points, break_even: break_even(&gains) })
    }

    fn time_to_accuracy(&self) -> Panel {
        let line =
            |seconds: fn(&Point) -> f64| self.points.iter().map(move |p| [p.rmse, seconds(p)]);
        let series = vec![
            Series::new("Plain MC", Style::Dashed, line(|point| point.plain_seconds)),
            Series::new("Hierarchy", Style::LineAndMarkers, line(|point| point.seconds.total)),
        ];
        Panel::curves(Axis::log("Target error"), Axis::log("Seconds"), series)
            .titled(self.case.to_string())
    }

    fn phases(&self) -> Panel {
        let bars = |label: &str, phase: fn(&Seconds) -> f64| Bars {
            label: label.into(),
            values: self.points.iter().map(|point| 1e3 * phase(&point.seconds)).collect(),
            ..Bars::default()
        };
        let sets = vec![
            bars("Training", |seconds| seconds.training),
            bars("Pilot", |seconds| seconds.pilot),
            bars("Sampling", |seconds| seconds.sampling),
        ];
        let targets = self.points.iter().map(|point| format!("{:.0e}", point.rmse)).collect();
        Panel::bars(targets, Axis::linear("Milliseconds"), sets)
            .titled(format!("{}, by target error", self.case))
    }
}

/// The error at which the gain passes 1 for the last time, from pairs of error and gain that go from
/// loose to tight. Between them it interpolates the logarithms.
fn break_even(gains: &[[f64; 2]]) -> Option<f64> {
    let Some(slower) = gains.iter().rposition(|&[_, gain]| gain < 1.0) else {
        return Some(gains[0][0]);
    };
    let ([loose, below], [tight, above]) = (gains[slower], *gains.get(slower + 1)?);
    Some(loose * (tight / loose).powf(below.ln() / (below / above).ln()))
}

impl Field {
    fn measure(case: Case, plain: &Plain, quick: bool, seed: u64) -> Result<Self> {
        let (positions, rmse): (Vec<f64>, f64) = if case.equation() == Equation::Nls {
            (Nls::default().positions().collect(), 1e-3)
        } else {
            let problem = Burgers::default();
            ((0..problem.nodes).map(|node| node as f64 * problem.spacing()).collect(), 1e-4)
        };
        let rmse = if quick { 10.0 * rmse } else { rmse };
        let outcome = estimate_output(case, Output::Field, rmse, seed, None)?;
        let node = |(position, output): (f64, &OutputResults)| Node {
            position,
            mean: output.mean.estimate,
            std_error: output.mean.std_error,
            std_dev: output.std_dev.estimate,
        };
        let nodes = positions.into_iter().zip(&outcome.results.outputs).map(node).collect();
        Ok(Self { case, plain_solves: outcome.seconds.total / plain.seconds_per_solve, nodes })
    }

    fn line(&self, label: &str, style: Style, value: impl Fn(&Node) -> f64) -> Series {
        Series::new(label, style, self.shown().map(|node| [node.position, value(node)]))
    }

    /// The nodes near the wave, without the boundaries, where Burgers' state is an input itself.
    fn shown(&self) -> impl Iterator<Item = &Node> {
        self.nodes[1..self.nodes.len() - 1].iter().filter(|node| node.position.abs() <= 8.0)
    }

    fn band(&self) -> Panel {
        let band = self.shown().map(|node| [-2.0, 2.0].map(|k| node.mean + k * node.std_dev));
        let mean = self.line("", Style::Line, |node| node.mean).band(band);
        let state = if self.case.equation() == Equation::Nls {
            "|u| at t = π"
        } else {
            "State at t = 0.5"
        };
        Panel::curves(Axis::linear("Position"), Axis::linear(state), vec![mean])
            .titled(self.case.to_string())
    }

    fn errors(&self) -> Panel {
        let label = format!("Plain MC, {} solves", number(self.plain_solves, 2));
        let series = vec![
            self.line(&label, Style::Dashed, |node| node.std_dev / self.plain_solves.sqrt()),
            self.line("Hierarchy", Style::Line, |node| node.std_error),
        ];
        Panel::curves(Axis::linear("Position"), Axis::log("Standard error of the mean"), series)
            .titled(self.case.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn break_even_is_the_last_crossing() {
        let crossing = break_even(&[[1.0, 2.0], [1e-1, 0.5], [1e-3, 2.0], [1e-4, 50.0]]).unwrap();
        assert!((crossing - 1e-2).abs() < 1e-12);
        assert_eq!(break_even(&[[1.0, 2.0], [0.1, 3.0]]), Some(1.0));
        assert_eq!(break_even(&[[1.0, 2.0], [0.1, 0.9]]), None);
    }

    #[test]
    fn the_mean_field_has_the_boundary_inputs_and_the_reference_integral() {
        let plain = Plain::measure(Case::Burgers3, 1).unwrap();
        let field = Field::measure(Case::Burgers3, &plain, true, 0).unwrap();
        let means: Vec<f64> = field.nodes.iter().map(|node| node.mean).collect();
        let integral = Burgers::default().integral(&means, 0.5);
        assert!((integral - Case::Burgers3.reference().mean).abs() < 2e-3);
        // The left boundary is uniform on [0.9, 1.1].
        assert!((means[0] - 1.0).abs() < 4e-3);
        assert!((field.nodes[0].std_dev * 12f64.sqrt() / 0.2 - 1.0).abs() < 0.2);
    }
}
