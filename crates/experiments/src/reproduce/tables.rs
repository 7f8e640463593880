//! The layout that tables 1 and 5 share: each model's weight, cost and runs, beside the paper's.

use mfmc::{Pilot, Plan};
use report::{Cell, Table};

/// What the paper prints for its models, which come first among ours.
pub(super) struct Printed<'a> {
    pub(super) alphas: &'a [f64],
    pub(super) costs: &'a [f64],
    pub(super) samples: &'a [u64],
}

/// A row for each of `names`. Our costs are also given in the paper's units.
pub(super) fn allocation(names: &[&str], printed: &Printed, pilot: &Pilot, plan: &Plan) -> Table {
    let mut table = Table::new([
        "Model",
        "α (paper)",
        "α (ours)",
        "Cost (paper)",
        "Cost (ours)",
        "Seconds (ours)",
        "Runs (paper)",
        "Runs (ours)",
        "1 − ρ² (ours)",
    ]);
    let (covariance, costs) = (pilot.covariance(0), pilot.costs());
    for (model, &name) in names.iter().enumerate() {
        table.row([
            name.into(),
            printed.alphas.get(model).copied().into(),
            covariance.alpha(model).into(),
            printed.costs.get(model).copied().into(),
            Cell::Rounded(costs[model] / costs[0] * printed.costs[0], 3),
            Cell::Rounded(costs[model], 3),
            printed.samples.get(model).copied().into(),
            plan.samples(model).into(),
            Cell::Rounded((1.0 - covariance.correlation(0, model).powi(2)).max(0.0), 2),
        ]);
    }
    table
}
