//! The tables that the terminal and the page share.

use mfmc::Plan;
use report::{Cell, Table, Tone};

use super::digits::Rounded;
use super::fields::Item;
use super::findings::Quantity;
use super::inputs::InputSummary;
use super::overview::extremes;
use super::summary::{ModelSummary, Summary};

/// What stands for the weight of a model that has none.
const REGRESSOR: &str = "regressor";

fn singles(items: &[Item]) -> impl Iterator<Item = usize> {
    items
        .iter()
        .filter_map(|item| if let Item::Single(output) = item { Some(*output) } else { None })
}

fn unless_empty(table: Table) -> Option<Table> {
    (!table.is_empty()).then_some(table)
}

/// The statistics of single outputs, but for their Sobol indices.
pub(super) fn estimates(summary: &Summary, items: &[Item]) -> Option<Table> {
    let level = format!("{} interval", summary.level());
    let mut table = Table::new(["Output", "Statistic", "Estimate", "Std error", &level]);
    let row = |name: &str, quantity: Quantity, shown: Rounded, std_error: f64| {
        let error = Cell::Rounded(std_error, 2);
        [name.into(), quantity.to_string().into(), shown.cell(), error, shown.interval().into()]
    };
    if let Some(it) = summary.failure.as_ref().map(|failure| failure.probability) {
        table.row(row("", Quantity::Failure, Rounded::new(it, it.estimate), it.std_error));
    }
    let is_shown = |name: &str| singles(items).any(|it| summary.outputs[it].name == name);
    for index in singles(items) {
        let output = &summary.outputs[index];
        for it in summary.findings(index) {
            match it.quantity {
                Quantity::Main(_) | Quantity::Total(_) => {}
                Quantity::Covariance(other) if !is_shown(other) => {}
                _ => drop(table.row(row(
                    &output.name,
                    it.quantity,
                    it.rounded(),
                    it.estimate.std_error,
                ))),
            }
        }
        if output.no_variance {
            table.row([
                output.name.as_str().into(),
                Cell::Verdict(Tone::Mixed, "no variance".into()),
            ]);
        }
    }
    unless_empty(table)
}

/// The range of each statistic over each field.
pub(super) fn fields(summary: &Summary, items: &[Item]) -> Option<Table> {
    let mut table =
        Table::new(["Outputs", "Statistic", "Least", "At", "Greatest", "At", "Std error, at most"]);
    for item in items {
        let Item::Field(field) = item else { continue };
        for quantity in summary.shown_along(item) {
            let Some((ends, error)) = extremes(&summary.along(field, quantity)) else { continue };
            let ends = ends.map(|it| [it.rounded().cell(), it.output.name.as_str().into()]);
            let what = [field.name.as_str().into(), quantity.to_string().into()];
            table.row([what].into_iter().chain(ends).flatten().chain([Cell::Rounded(error, 2)]));
        }
    }
    unless_empty(table)
}

pub(super) fn sobol(summary: &Summary, items: &[Item]) -> Option<Table> {
    let level = format!("{} interval", summary.level());
    let header = ["Output", "Input", "Main index", &level, "Total index", &level, ""];
    let mut table = Table::new(header);
    for output in singles(items).map(|output| &summary.outputs[output]) {
        for indices in &output.sobol {
            let names = [output.name.as_str().into(), indices.input.as_str().into()];
            let shown = [indices.main, indices.total].map(|it| Rounded::new(it, 1.0));
            let cells = shown.map(|it| [it.cell(), it.interval().into()]);
            let flag = indices.noisy.then(|| Cell::Verdict(Tone::Mixed, "noisy".into()));
            table.row([names].into_iter().chain(cells).flatten().chain(flag));
        }
    }
    unless_empty(table)
}

/// A row for each run of inputs with one distribution, up to so many rows.
pub(super) fn inputs(inputs: &[InputSummary], most: usize) -> Table {
    let mut table = Table::new(["Input", "Distribution"]);
    let mut runs = inputs.chunk_by(|a, b| a.distribution == b.distribution);
    for run in runs.by_ref().take(most) {
        let names = match run {
            [first, _, _, _, .., last] => {
                format!("{} to {} ({} inputs)", first.name, last.name, run.len())
            }
            _ => Vec::from_iter(run.iter().map(|it| it.name.as_str())).join(", "),
        };
        table.row([names.into(), run[0].distribution.as_str().into()]);
    }
    if let more @ 1.. = runs.flatten().count() {
        table.row([format!("{more} more").into(), "under `inputs` in the results".into()]);
    }
    table
}

pub(super) fn models(models: &[ModelSummary]) -> Table {
    let mut table =
        Table::new(["Model", "Runs", "Diverged", "Cost each", "Cost", "Correlation", ""]);
    for ModelSummary { work, correlation, left_out } in models {
        table.row([
            work.name.as_str().into(),
            work.evaluations.into(),
            work.failures.into(),
            work.cost.map(|cost| Cell::Rounded(cost, 3)).into(),
            work.cost.map(|cost| cost * work.evaluations as f64).into(),
            correlation.map(|value| Cell::Rounded(value, 6)).into(),
            left_out.as_ref().map(|reason| format!("left out: {reason}")).into(),
        ]);
    }
    table
}

/// A row for each group with each of its models' weights, and a note if the table needs one.
pub(super) fn plan(plan: &Plan, names: &[String], has_surrogates: bool) -> (Table, &'static str) {
    let weights = || plan.groups.iter().flat_map(|it| it.models.iter().zip(&it.weights));
    let is_regressor = |model: usize| {
        has_surrogates && weights().all(|(&other, &weight)| other != model || weight == 0.0)
    };
    let header = names.iter().map(|name| format!("Weight of {name}"));
    let mut table = Table::new(["Group".into(), "Samples".into()].into_iter().chain(header));
    for (index, group) in plan.groups.iter().enumerate() {
        let mut row = vec![Cell::from(index + 1), group.samples.into()];
        row.resize(2 + names.len(), Cell::Empty);
        for (&model, &weight) in group.models.iter().zip(&group.weights) {
            row[2 + model] = if is_regressor(model) { REGRESSOR.into() } else { weight.into() };
        }
        table.row(row);
    }
    let note = match weights().any(|(&model, _)| is_regressor(model)) {
        true => {
            "The weights apply to what the surrogates leave. A regressor has no weight of its own, \
             and serves in the surrogate of a finer model."
        }
        false if has_surrogates => "Where surrogates help, the weights apply to what they leave.",
        false => "",
    };
    (table, note)
}

/// A plan as a table of its groups, and why each other model is left out.
pub fn plan_text(plan: &Plan, names: &[String]) -> String {
    study_plan_text(plan, names, false)
}

pub(super) fn study_plan_text(plan: &Plan, names: &[String], has_surrogates: bool) -> String {
    let (table, note) = self::plan(plan, names, has_surrogates);
    let reasons = plan
        .left_out
        .iter()
        .map(|it| format!("{:?} is left out: {}.\n", names[it.model], it.reason));
    let note = (!note.is_empty()).then(|| format!("{note}\n"));
    table.to_string() + &note.into_iter().chain(reasons).collect::<String>()
}
