//! What the budget went to, what the cheap models did for it, and what more would buy.

use mfmc::{Pilot, Sampling};
use report::{Axis, Bars, Cell, Figure, Page, Panel, Series, Style, Table, number};

use super::{Contents, pairs};
use crate::output::findings::Quantity;
use crate::output::prediction::predicted;
use crate::output::summary::Summary;
use crate::output::tables;

/// The multiples of the cost at which errors are predicted.
const MULTIPLES: [f64; 3] = [2.0, 4.0, 10.0];
/// The most panels of errors, and of cheap models unless one output needs more.
const MOST_PANELS: usize = 6;

pub(super) fn progress(page: &mut Page, Contents { summary, drawn, .. }: &Contents) {
    let budgets = MULTIPLES.map(|it| format!("At {}", number(it * summary.cost, 2)));
    let header = ["Output", "Statistic", "Std error now"].map(String::from);
    let (mut table, mut panels) = (Table::new(header.into_iter().chain(budgets)), Vec::new());
    for &(_, output) in drawn {
        let answer = summary.answer(output);
        let rounds = summary.history.iter().map(|it| [it.cost, it.std_errors[output]]);
        let rounds = Vec::from_iter(rounds.filter(|[_, error]| error.is_normal()));
        let mut series = vec![Series::new("Each round", Style::LineAndMarkers, rounds.clone())];
        if answer.can_improve() {
            let now = answer.estimate.std_error;
            let errors = MULTIPLES.map(|multiple| Cell::Rounded(predicted(now, multiple), 2));
            let what = [answer.output.name.as_str().into(), answer.quantity.to_string().into()];
            table.row(what.into_iter().chain([Cell::Rounded(now, 2)]).chain(errors));
            let ahead = |&[cost, error]: &[f64; 2]| {
                [1.0, MULTIPLES[2]].map(|multiple| [multiple * cost, predicted(error, multiple)])
            };
            series
                .extend(rounds.last().map(|it| Series::new("Predicted", Style::Dashed, ahead(it))));
        }
        if !rounds.is_empty() && !answer.output.no_variance && panels.len() < MOST_PANELS {
            let panel = Panel::curves(Axis::log("Cost"), Axis::log("Standard error"), series);
            let statistic = match answer.quantity {
                Quantity::Total(_) => "worst Sobol index".into(),
                Quantity::Covariance(_) => "worst covariance".into(),
                quantity => quantity.to_string(),
            };
            panels.push(panel.titled(format!("{}: {statistic}", answer.output.name)));
        }
    }
    if panels.is_empty() && table.is_empty() {
        return;
    }
    page.heading("Error and budget");
    if !panels.is_empty() {
        let caption =
            "The standard error as it was estimated after each round, against the cost so far.";
        page.figure(&Figure::new(if panels.len() > 2 { 3 } else { 2 }, panels), caption);
    }
    if !table.is_empty() {
        let mut caption =
            "Predicted standard errors at larger budgets, if they fall with the square \
                           root of the cost."
                .to_owned();
        if summary.sampling == Sampling::Sobol {
            caption += " With scrambled points they often fall faster.";
        }
        page.table(&table, &caption);
    }
}

pub(super) fn models(page: &mut Page, contents: &Contents) {
    let Contents { summary, columns, drawn, points } = contents;
    let caption = format!(
        "Runs and costs include the pilot of {} samples, which gives the correlations of {}.",
        summary.pilot_samples, summary.outputs[0].name
    );
    page.heading("Models").table(&tables::models(&summary.models), &caption);
    let axis = |model: usize| Axis::linear(&summary.models[model].work.name);
    let mut panels = Vec::new();
    for &(_, output) in drawn.iter().filter(|(_, it)| !summary.outputs[*it].no_variance) {
        if !panels.is_empty() && panels.len() + summary.models.len() - 1 > 2 * MOST_PANELS {
            break;
        }
        let fine = columns.output(0, output);
        for model in 1..summary.models.len() {
            let runs = pairs(&fine, &columns.output(model, output));
            let Some(correlation) = correlation(&runs) else { continue };
            let title = format!("{}: ρ = {}", summary.outputs[output].name, number(correlation, 5));
            let series = Series::new("", Style::Scatter, runs.into_iter().take(*points));
            panels.push(Panel::curves(axis(0), axis(model), vec![series]).titled(title));
        }
    }
    if !panels.is_empty() {
        let caption = "Each cheap model against the high-fidelity one at the same inputs, with their \
                       correlation ρ. The nearer the points are to any straight line, the more the \
                       model helps.";
        page.figure(&Figure::new(3, panels), caption);
    }
}

fn correlation(points: &[[f64; 2]]) -> Option<f64> {
    let columns = [0, 1].map(|axis| points.iter().map(|point| point[axis]).collect());
    let runs = Pilot::from_outputs(columns.into(), points.len(), &[1.0; 2]).ok()?;
    Some(runs.covariance(0).correlation(0, 1))
}

pub(super) fn allocation(page: &mut Page, summary: &Summary) {
    if summary.models.len() == 1 {
        return;
    }
    let works = || summary.models.iter().map(|model| &model.work);
    let names = Vec::from_iter(works().map(|work| work.name.clone()));
    let panel =
        |axis, values| Panel::bars(names.clone(), axis, vec![Bars { values, ..Bars::default() }]);
    let runs = works().map(|work| work.evaluations as f64);
    let shares = works()
        .map(|work| 100.0 * work.cost.unwrap_or(0.0) * work.evaluations as f64 / summary.cost);
    let panels = vec![
        panel(Axis::log("Runs"), runs.collect()),
        panel(Axis::linear("Share of the cost (%)"), shares.collect()),
    ];
    page.heading("Allocation").figure(&Figure::new(3, panels), "Where the runs and the cost went.");
    let (table, note) = tables::plan(&summary.plan, &names, summary.surrogate);
    let caption = format!(
        "A group's models run on the same samples. Each weight is that of a model's mean over a \
         group, in the estimate of the mean of {}. {note}",
        summary.outputs[0].name
    );
    page.table(&table, &caption);
}
