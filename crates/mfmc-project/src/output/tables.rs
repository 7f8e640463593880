//! The tables that the terminal and the page share.

use mfmc::{Estimate, Plan};
use report::{Cell, Table, Tone, number};

use super::summary::{ModelSummary, Output, Summary};

pub(super) fn estimates(summary: &Summary, outputs: &[Output]) -> Table {
    let level = format!("{} interval", summary.level());
    let mut table = Table::new(["Output", "Statistic", "Estimate", "Std error", &level]);
    let row = |name: &str, label: String, estimate: &Estimate| {
        let [value, interval] = cells(estimate);
        [name.into(), label.into(), value, Cell::Rounded(estimate.std_error, 2), interval]
    };
    if let Some(failure) = &summary.failure {
        table.row(row("", "probability of failure".into(), &failure.probability));
    }
    for (index, output) in outputs.iter().enumerate() {
        let covariances = outputs.iter().zip(&output.covariances).skip(index + 1);
        let covariances =
            covariances.map(|(other, it)| (format!("covariance with {}", other.name), *it));
        for (label, estimate) in output.estimates().into_iter().chain(covariances) {
            table.row(row(&output.name, label, &estimate));
        }
        if output.no_variance {
            table.row([
                output.name.as_str().into(),
                Cell::Verdict(Tone::Mixed, "no variance".into()),
            ]);
        }
    }
    table
}

pub(super) fn sobol(summary: &Summary, outputs: &[Output]) -> Table {
    let level = format!("{} interval", summary.level());
    let header = ["Output", "Input", "Main index", &level, "Total index", &level, ""];
    let mut table = Table::new(header);
    for output in outputs {
        for indices in &output.sobol {
            let names = [output.name.as_str().into(), indices.input.as_str().into()];
            let flag = indices.noisy.then(|| Cell::Verdict(Tone::Mixed, "noisy".into()));
            table.row(
                [names, cells(&indices.main), cells(&indices.total)]
                    .into_iter()
                    .flatten()
                    .chain(flag),
            );
        }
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

/// A row for each group, with each of its models' weights.
pub(super) fn plan(plan: &Plan, names: &[String]) -> Table {
    let weights = names.iter().map(|name| format!("Weight of {name}"));
    let mut table = Table::new(["Group".into(), "Samples".into()].into_iter().chain(weights));
    for (index, group) in plan.groups.iter().enumerate() {
        let mut row = vec![Cell::from(index + 1), group.samples.into()];
        row.resize(2 + names.len(), Cell::Empty);
        for (&model, &weight) in group.models.iter().zip(&group.weights) {
            row[2 + model] = weight.into();
        }
        table.row(row);
    }
    table
}

/// A plan as a table of its groups, and why each other model is left out.
pub fn plan_text(plan: &Plan, names: &[String]) -> String {
    let reasons = plan
        .left_out
        .iter()
        .map(|it| format!("{:?} is left out: {}.\n", names[it.model], it.reason));
    self::plan(plan, names).to_string() + &reasons.collect::<String>()
}

/// An estimate and its interval, to the decimal place of the standard error's second digit.
fn cells(estimate: &Estimate) -> [Cell; 2] {
    let digits = |value: f64| {
        let extra = value.abs().log10().floor() - estimate.std_error.log10().floor();
        if extra.is_finite() { (extra + 2.0).clamp(1.0, 15.0) as usize } else { 6 }
    };
    let interval = estimate.interval.map_or("none".into(), |[low, high]| {
        format!("{} to {}", number(low, digits(low)), number(high, digits(high)))
    });
    [Cell::Rounded(estimate.estimate, digits(estimate.estimate)), interval.into()]
}
