//! `report.html`.

use mfmc::{Estimate, Pilot};
use report::{Axis, Bars, Figure, Page, Panel, Series, Style, number};

use super::summary::{Output, Sobol, Summary, account};
use super::tables;
use crate::study::Study;

/// The outputs that have rows in the tables, and those that have figures of their own.
const TABULATED_OUTPUTS: usize = 50;
const DRAWN_OUTPUTS: usize = 4;

/// The most bars and points in a panel.
const MAX_BARS: usize = 20;
const MAX_POINTS: usize = 500;

pub(crate) fn page(study: &Study, summary: &Summary, pilot: &Pilot) -> Page {
    let mut page = Page::new(study.title.as_deref().unwrap_or("Multi-fidelity study"));
    page.paragraph(&summary.verdict()).paragraph(&account(&summary.spending));
    for warning in &summary.warnings {
        page.warning(warning);
    }
    estimates(&mut page, summary);
    sensitivity(&mut page, summary);
    models(&mut page, summary, pilot);
    allocation(&mut page, summary);
    page
}

fn estimates(page: &mut Page, summary: &Summary) {
    let outputs = &summary.outputs;
    let mut caption = format!("The statistics of model “{}”.", summary.models[0].work.name);
    if outputs.len() > TABULATED_OUTPUTS {
        caption += &format!(" results.json has all {} outputs.", outputs.len());
    }
    page.heading("Estimates");
    if outputs.len() > DRAWN_OUTPUTS {
        page.figure(&field(outputs).into(), "The mean of every output.");
    }
    page.table(&tables::estimates(summary, first(outputs, TABULATED_OUTPUTS)), &caption);
}

fn field(outputs: &[Output]) -> Panel {
    let means = |label: &str, band: fn(&Output) -> [f64; 2]| {
        let points = (1..).zip(outputs).map(|(place, it)| [f64::from(place), it.mean.estimate]);
        Series::new(label, Style::Line, points).band(outputs.iter().map(band))
    };
    let spread =
        |it: &Output| [-1.0, 1.0].map(|side| it.mean.estimate + side * it.std_dev.estimate);
    let series = vec![
        means("One standard deviation each way", spread),
        means("Mean, with its interval", |it| interval(&it.mean)),
    ];
    Panel::curves(Axis::linear("Output, in order"), Axis::linear("Value"), series)
}

fn sensitivity(page: &mut Page, summary: &Summary) {
    let outputs = &summary.outputs;
    let varying = outputs.iter().filter(|output| !output.sobol.is_empty());
    let panels = Vec::from_iter(varying.take(DRAWN_OUTPUTS).map(sobol_bars));
    if panels.is_empty() {
        return;
    }
    let caption = "The share of the variance that an input causes alone (main), and that it takes \
                   any part in (total), with their intervals.";
    page.heading("Sobol indices").figure(&Figure::new(2, panels), caption);
    page.table(&tables::sobol(summary, first(outputs, TABULATED_OUTPUTS)), "");
}

fn sobol_bars(output: &Output) -> Panel {
    let mut shown = Vec::from_iter(&output.sobol);
    let mut title = output.name.clone();
    if shown.len() > MAX_BARS {
        shown.sort_by(|a, b| b.total.estimate.total_cmp(&a.total.estimate));
        shown.truncate(MAX_BARS);
        title += &format!(": the {MAX_BARS} inputs that matter most");
    }
    let bars = |label: &str, index: fn(&Sobol) -> &Estimate| Bars {
        label: label.into(),
        values: shown.iter().map(|it| index(it).estimate).collect(),
        intervals: shown.iter().map(|it| interval(index(it))).collect(),
    };
    let sets = vec![bars("Main", |it| &it.main), bars("Total", |it| &it.total)];
    let inputs = shown.iter().map(|it| it.input.clone()).collect();
    Panel::bars(inputs, Axis::linear("Share of the variance"), sets).titled(title)
}

fn models(page: &mut Page, summary: &Summary, pilot: &Pilot) {
    let caption = format!(
        "Runs and costs include the pilot of {} samples, which gives the correlations of {}.",
        summary.pilot_samples, summary.outputs[0].name
    );
    page.heading("Models").table(&tables::models(&summary.models), &caption);
    if pilot.models() == 1 {
        return;
    }
    for (index, output) in first(&summary.outputs, DRAWN_OUTPUTS).iter().enumerate() {
        let axis = |model: usize| Axis::linear(&summary.models[model].work.name);
        let covariance = pilot.covariance(index);
        let scatter = |model: usize| {
            let pairs = pilot.values(0, index).into_iter().zip(pilot.values(model, index));
            let points = Series::new("", Style::Scatter, pairs.take(MAX_POINTS).map(Into::into));
            let title = format!("Correlation {}", number(covariance.correlation(0, model), 6));
            Panel::curves(axis(0), axis(model), vec![points]).titled(title)
        };
        let caption = format!(
            "{} from each cheaper model against the high-fidelity one, in the pilot. The nearer \
             the points are to any straight line, the more the model helps.",
            output.name
        );
        page.figure(&Figure::new(3, (1..pilot.models()).map(scatter).collect()), &caption);
    }
}

fn allocation(page: &mut Page, summary: &Summary) {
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
    page.heading("Allocation").figure(&Figure::new(2, panels), "Where the runs and the cost went.");
    let caption = "A group's models run on the same samples. The mean of the first output is the \
                   sum of each weight times that model's mean in that group.";
    page.table(&tables::plan(&summary.plan, &names), caption);
}

fn interval(estimate: &Estimate) -> [f64; 2] {
    estimate.interval.unwrap_or([f64::NAN; 2])
}

fn first(outputs: &[Output], count: usize) -> &[Output] {
    &outputs[..outputs.len().min(count)]
}
