//! The paper's section on the Burgers equation: table 5 and figures 5 to 7.

use mfmc::{Model, Pilot, Statistic};
use report::{Table, number};
use serde_json::json;

use super::claim::{Claim, Verdict};
use super::convergence::{Against, Convergence, Curve, error_panel, share_panel};
use super::defaults::Comparison;
use super::document::Document;
use super::ensemble::{Ensemble, Estimator};
use super::paper::burgers as paper;
use super::sensitivity::Sensitivity;
use super::session::{Session, progress};
use super::{pictures, tables};
use crate::reduced::InputDeim;
use crate::reduced::burgers::{LOW_RANK, PAPER_RANK, Training};
use crate::{BurgersModel, Case, Result};

/// The paper's budgets up to 1e6, in full solves.
const BUDGETS: [f64; 5] = [3.0, 16.0, 87.0, 475.0, 2597.0];
/// The paper's sets of models, with their low-fidelity members.
const SETS: [(&str, &[usize]); 4] =
    [("MC", &[]), ("Models 1, 2", &[1]), ("Models 1, 3", &[2]), ("Models 1, 2, 3", &[1, 2])];
/// The nodes of the quadrature: sixteen to each piece of the reduced models' splines.
const NODES: usize = 1024;
/// The index of the operator-inference model that steps through time.
const TIME_STEPPING: usize = 3;

pub(super) fn reproduce(session: &mut Session, document: &mut Document) -> Result<Comparison> {
    document.page.heading("The Burgers equation").paragraph(
        "The viscosity μ is uniform on [0.1, 1], and the boundaries hold 1 and −1. The output is \
         the integral of the solution over the left half of the domain at t = 0.5.",
    );
    let bar = progress("burgers: training", 1);
    let largest_literal = literal_output(document)?;
    let training = Training::new(Case::Burgers)?;
    let stepping = training.inferred(PAPER_RANK)?;
    let deim = InputDeim::of_burgers()?;
    let inferred_deim = InputDeim::of_reduced_burgers(&stepping)?;
    pictures::burgers(document, &training, &stepping)?;
    drop(bar);

    let full = Case::Burgers.model();
    let members: [(_, &dyn Model); 4] = [
        ("1: full model", &full),
        ("2: DEIM", &deim),
        ("3: operator inference and DEIM", &inferred_deim),
        ("operator inference, time stepping", &stepping),
    ];
    let ensemble = Ensemble::new(Case::Burgers, Statistic::Mean, &members)?;
    let samples = if session.quick { 1000 } else { paper::PILOT };
    let pilot = ensemble.pilot(session, samples)?;
    let (reference, exact) = ensemble.integrate(&pilot, NODES)?;
    let study = Convergence { ensemble: &ensemble, mean: reference.mean, exact: &exact };
    let curve = |&(label, models): &(&str, &[usize])| {
        study.curve(session, &Estimator::new(label, models, &pilot), &BUDGETS)
    };
    let curves: Vec<Curve> = SETS.iter().map(curve).collect::<Result<_>>()?;

    document.claim(mean_claim(reference.mean, largest_literal));
    let claim = ("burgers-gain", "Burgers: the gain with all three models");
    document.claim(curves[3].gain_claim(&curves[0], claim, paper::GAIN));
    document.claim(cost_claim(&pilot));
    describe(document, &ensemble.names, &pilot, &curves)?;
    document.record("burgers", json!({ "reference": reference, "curves": curves }));

    let reduced = Training::new(Case::Burgers3)?.inferred(LOW_RANK)?;
    Sensitivity {
        case: Case::Burgers3,
        figure: 7,
        claim: ("burgers-sobol", "Burgers: MFMC narrows the Sobol indices"),
        reduced: ("low-rank operator inference", &reduced),
        pilot: 400,
        budgets: [100.0, 2500.0],
        nodes: [16, 6, 6],
    }
    .reproduce(session, document)?;
    Comparison::measure(session, &study, &Estimator::new("", SETS[3].1, &pilot), &curves[3])
}

/// Table 5, and figures 5 and 6.
fn describe(
    document: &mut Document,
    names: &[&str],
    pilot: &Pilot,
    curves: &[Curve],
) -> Result<()> {
    let printed =
        tables::Printed { alphas: &paper::ALPHAS, costs: &paper::COSTS, samples: &paper::SAMPLES };
    let caption = format!(
        "Weights, costs and runs at 2,597 solves, which is the paper's 1e6, from a pilot of {}. \
         Models 2 and 3 interpolate the output between a few viscosities that DEIM picks, from \
         states of the full model and of rank-20 operator inference. A model with no runs does not \
         meet the ordering conditions beside the others; the last is not among the paper's.",
        pilot.samples()
    );
    document.table(
        5,
        &tables::allocation(names, &printed, pilot, &curves[3].last().plan),
        &caption,
    );

    let caption = format!(
        "The error of the mean, with bands and predictions as in figure 2. In the paper's units a \
         solve costs {}, so its budget of 100 buys {} of a solve.",
        paper::COSTS[0],
        number(100.0 / paper::COSTS[0], 2),
    );
    let drawn: Vec<_> = curves.iter().map(Curve::drawn).collect();
    document.figure(5, &error_panel(&drawn, Against::Budget).into(), &caption)?;

    let plans: Vec<_> = curves[1..].iter().map(|c| (c.label.clone(), &c.last().plan)).collect();
    let caption = "The models' shares of the runs at 2,597 solves.";
    document.figure(6, &share_panel(&names[..3], &plans).into(), caption)
}

/// Shows the paper's literal output beside the size of the solution, and returns its largest value.
fn literal_output(document: &mut Document) -> Result<f64> {
    let model = BurgersModel::new(Case::Burgers);
    let samples =
        [0.1, 0.3, 0.55, 1.0].map(|viscosity| model.case.burgers_parameters(&[viscosity]));
    let mut states = Vec::new();
    model.problem.solver()?.solve(&samples, |_, state| states.push(state.map(<[f64]>::to_vec)));

    let mut table = Table::new(["μ", "∫ x over [0, 1]", "∫ |x| over [0, 1]", "∫ x over [0, ½]"]);
    let mut largest = 0.0;
    for (sample, state) in samples.iter().zip(states) {
        let state = state?;
        let size: Vec<f64> = state.iter().map(|value| value.abs()).collect();
        let [literal, size] = [&state, &size].map(|values| model.problem.integral(values, 1.0));
        table.row([sample.viscosity, literal, size, model.integral(&state)].map(Into::into));
        largest = literal.abs().max(largest);
    }
    document.page.table(
        &table,
        "The paper's output, the integral over the whole domain, is round-off: the solution is \
         antisymmetric about the middle. We estimate nothing from it.",
    );
    Ok(largest)
}

fn mean_claim(mean: f64, largest_literal: f64) -> Claim {
    Claim {
        id: "burgers-mean",
        statement: "Burgers: the output has a mean worth estimating",
        paper: None,
        ours: mean,
        verdict: Verdict::of(largest_literal > 1e-6 * mean, false),
        reason: format!(
            "The paper's integral over [0, 1] vanishes by antisymmetry: we find at most {}. Our \
             value is the mean of the integral over [0, ½], by quadrature.",
            number(largest_literal, 1)
        ),
    }
}

fn cost_claim(pilot: &Pilot) -> Claim {
    let speed = |model: usize| pilot.costs()[0] / pilot.costs()[model];
    let (printed, ours) = (paper::COSTS[0] / paper::COSTS[2], speed(2));
    Claim {
        id: "burgers-costs",
        statement: "Burgers: how many times cheaper model 3 is",
        paper: Some(printed),
        ours,
        verdict: Verdict::of(ours >= printed, ours > 100.0),
        reason: format!(
            "Only interpolation across μ is this cheap. Stepping the rank-20 model through time \
             costs {} full solves.",
            number(1.0 / speed(TIME_STEPPING), 2)
        ),
    }
}
