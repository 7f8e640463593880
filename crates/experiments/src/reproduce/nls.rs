//! The paper's section on the Schrödinger equation: tables 1 to 4 and figures 2 to 4.

use mfmc::{Covariance, MfmcOptimum, Model, Pilot, Plan, Statistic};
use pde_solvers::Nls;
use report::{Cell, Figure, Table, number};
use serde_json::json;

use super::claim::{Claim, Verdict};
use super::convergence::{Against, Convergence, Curve, error_panel, share_panel};
use super::defaults::Comparison;
use super::document::Document;
use super::ensemble::{Ensemble, Estimator, shortened};
use super::paper::nls as paper;
use super::sensitivity::Sensitivity;
use super::session::{Session, progress};
use super::{pictures, tables};
use crate::quadrature::{self, Moments};
use crate::reduced::InputDeim;
use crate::reduced::nls::{NlsTraining, Size};
use crate::{Case, Result};

/// The paper's budgets from 1e3 to 1e5, in full solves.
const BUDGETS: [f64; 5] = [2.0, 7.0, 21.0, 66.0, 208.0];
/// The index of three-mode POD-DEIM, the paper's reduced model.
const THREE_MODES: usize = 1;

pub(super) fn reproduce(session: &mut Session, document: &mut Document) -> Result<Comparison> {
    document.page.heading("The nonlinear Schrödinger equation").paragraph(
        "The wave starts as 2 sech x plus a standard normal offset, on 512 nodes of [−20, 20). The \
         output is the integral of |u| at t = π. Budgets are in full solves.",
    );
    let bar = progress("nls: training and quadrature", 1);
    let training = NlsTraining::offsets(0.2, 6)?;
    let three_modes = training.pod_deim(Size { rank: 3, points: 3 }, 5e-4)?;
    let across = InputDeim::of_nls()?;
    let [few_nodes, nodes] = if session.quick { [120, 200] } else { [1000, 2000] };
    let coarse = quadrature::moments(Case::Nls, &[few_nodes])?;
    pictures::nls(document, &training, &three_modes)?;
    drop(bar);

    let full = Case::Nls.model();
    let members: [(_, &dyn Model); 3] = [
        ("full model", &full),
        ("POD-DEIM, 3 modes", &three_modes),
        ("DEIM across the offset", &across),
    ];
    let ensemble = Ensemble::new(Case::Nls, Statistic::Mean, &members)?;
    let sizes = if session.quick { [50, 100, 200] } else { paper::PILOTS };
    let pilot = ensemble.pilot(session, sizes[2])?;
    let pilots = [shortened(&pilot, sizes[0])?, shortened(&pilot, sizes[1])?, pilot];
    let (reference, exact) = ensemble.integrate(&pilots[2], nodes)?;
    let study = Convergence { ensemble: &ensemble, mean: reference.mean, exact: &exact };

    document.claim(mean_claim(&reference, (reference.mean - coarse.mean).abs()));
    document.claim(correlation_claim(&exact));
    let curves = budgets(session, document, &study, &pilots[2])?;
    document.claim(allocation_claim()?);
    tabulate(document, &ensemble.names[..2], &pilots, &curves[1].last().plan);
    let small_pilots = pilot_sizes(session, document, &study, &pilots, &curves)?;
    document.record(
        "nls",
        json!({ "reference": reference, "curves": curves, "small_pilots": small_pilots }),
    );

    let training = NlsTraining::random(Case::Nls3, session.seed_for("nls-3: training"), 8)?;
    let reduced = training.pod_deim(Size { rank: 10, points: 12 }, 1e-4)?;
    Sensitivity {
        case: Case::Nls3,
        figure: 4,
        claim: ("nls-sobol", "NLS: MFMC narrows the Sobol indices"),
        reduced: ("ten-mode POD-DEIM", &reduced),
        pilot: if session.quick { 20 } else { 100 },
        budgets: [25.0, 100.0],
        nodes: if session.quick { [16, 4, 4] } else { [40, 8, 8] },
    }
    .reproduce(session, document)?;
    let paper = Estimator::new("", &[THREE_MODES], &pilots[2]);
    Comparison::measure(session, &study, &paper, &curves[1])
}

/// Figure 2, and the claims about the gain. The curves are plain Monte Carlo, three modes, and the
/// best hierarchy.
fn budgets(
    session: &Session,
    document: &mut Document,
    study: &Convergence,
    pilot: &Pilot,
) -> Result<[Curve; 3]> {
    let curve = |label, models: &[usize]| {
        study.curve(session, &Estimator::new(label, models, pilot), &BUDGETS)
    };
    let all: Vec<usize> = (1..pilot.models()).collect();
    let curves =
        [curve("MC", &[])?, curve("MFMC, 3 modes", &[THREE_MODES])?, curve("MFMC, best", &all)?];
    let [plain, three_modes, best] = &curves;

    let claim = ("nls-gain", "NLS: the gain with three-mode POD-DEIM");
    document.claim(three_modes.gain_claim(plain, claim, paper::GAIN));
    let claim = ("nls-gain-best", "NLS: the gain with the best hierarchy");
    document.claim(best.gain_claim(plain, claim, paper::GAIN));
    document.claim(rate_claim(plain, three_modes));

    let used = all.iter().filter(|&&model| best.last().plan.samples(model) > 0);
    let used: Vec<_> = used.map(|&model| study.ensemble.names[model]).collect();
    let caption = format!(
        "The error of the mean. Bands are 95% intervals from the replicates, and dashed lines are \
         eqs. 10 and 11. In the paper's units a solve costs {}, so the budgets run from 1e3 to 1e5, \
         and the budget of {} that its text quotes buys {} of a solve. At the largest budget the \
         best hierarchy uses {}.",
        paper::COSTS[0],
        paper::QUOTED_BUDGET,
        number(paper::QUOTED_BUDGET / paper::COSTS[0], 2),
        used.join(" and "),
    );
    let panel = error_panel(&curves.each_ref().map(Curve::drawn), Against::Budget);
    document.figure(2, &panel.into(), &caption)?;
    Ok(curves)
}

/// Figure 3, and its claim. The largest pilot and plain Monte Carlo have the runs of figure 2.
fn pilot_sizes(
    session: &Session,
    document: &mut Document,
    study: &Convergence,
    pilots: &[Pilot; 3],
    [plain, three_modes, _]: &[Curve; 3],
) -> Result<[Curve; 2]> {
    let labels = pilots.each_ref().map(|pilot| format!("Pilot of {}", pilot.samples()));
    let curve = |index: usize| {
        let estimator = Estimator::new(&labels[index], &[THREE_MODES], &pilots[index]);
        study.curve(session, &estimator, &BUDGETS[..4])
    };
    let small = [curve(0)?, curve(1)?];
    let largest = &three_modes.points[..4];
    let lines =
        [("MC", &plain.points[..4]), small[0].drawn(), small[1].drawn(), (&labels[2], largest)];
    let ends = [small[0].last(), small[1].last(), &largest[3]];
    let plans: Vec<_> = labels.iter().cloned().zip(ends.map(|point| &point.plan)).collect();

    let panels = vec![
        error_panel(&lines, Against::RunTime).titled("(a) Error against run time"),
        share_panel(&study.ensemble.names[..2], &plans).titled("(b) Shares at 66 solves"),
    ];
    let caption = "Three-mode POD-DEIM with weights and counts from pilots of three sizes.";
    document.figure(3, &Figure::new(2, panels), caption)?;

    let ours = ends[0].predicted / ends[2].predicted;
    document.claim(Claim {
        id: "nls-pilot",
        statement: "NLS: the size of the pilot hardly matters",
        paper: None,
        ours,
        verdict: Verdict::of(ours < 1.2, ours < 2.0),
        reason: format!(
            "Predicted: eq. 6 for the plan from {} pilot samples, over that for the plan from {}.",
            pilots[0].samples(),
            pilots[2].samples()
        ),
    });
    Ok(small)
}

fn tabulate(document: &mut Document, names: &[&str], pilots: &[Pilot; 3], plan: &Plan) {
    let covariances = pilots.each_ref().map(|pilot| pilot.covariance(0));
    let printed =
        tables::Printed { alphas: &paper::ALPHAS, costs: &paper::COSTS, samples: &paper::SAMPLES };
    let table = tables::allocation(names, &printed, &pilots[2], plan);
    document.table(1, &table, "Weights, costs and runs at 208 solves, which is the paper's 1e5.");

    let mut table = Table::new(["Model", "ρ (paper)", "ρ (ours)", "σ² (paper)", "σ² (ours)"]);
    for (model, &name) in names.iter().enumerate() {
        table.row([
            name.into(),
            paper::CORRELATIONS[model].into(),
            covariances[0].correlation(0, model).into(),
            paper::VARIANCES[model].into(),
            covariances[0].variance(model).into(),
        ]);
    }
    let caption = format!("Correlations and variances from {} samples.", pilots[0].samples());
    document.table(2, &table, &caption);

    let mut correlations =
        Table::new(["Samples (paper)", "Samples (ours)", "ρ (paper)", "ρ (ours)"]);
    let mut variances = Table::new([
        "Samples (paper)",
        "Samples (ours)",
        "σ₁² (paper)",
        "σ₁² (ours)",
        "σ₂² (paper)",
        "σ₂² (ours)",
        "σ₁²/σ₂² (paper)",
        "σ₁²/σ₂² (ours)",
    ]);
    for (row, covariance) in covariances.iter().enumerate() {
        let sizes = [paper::PILOTS[row], pilots[row].samples()].map(Cell::from);
        let values = [paper::PILOT_CORRELATIONS[row], covariance.correlation(0, THREE_MODES)];
        correlations.row(sizes.clone().into_iter().chain(values.map(Cell::from)));

        let [full, reduced] = paper::PILOT_VARIANCES[row];
        let (our_full, our_reduced) = (covariance.variance(0), covariance.variance(THREE_MODES));
        let values = [full, our_full, reduced, our_reduced, full / reduced, our_full / our_reduced];
        variances.row(sizes.into_iter().chain(values.map(Cell::from)));
    }
    document.table(3, &correlations, "The correlation of POD-DEIM, by the size of the pilot.");
    document.table(4, &variances, "The variances of the full model (σ₁²) and of POD-DEIM (σ₂²).");
}

fn mean_claim(reference: &Moments, uncertainty: f64) -> Claim {
    let ours = reference.mean;
    Claim {
        id: "nls-mean",
        statement: "NLS: the mean of the output",
        paper: Some(paper::MEAN),
        ours,
        verdict: Verdict::of((ours / paper::MEAN - 1.0).abs() < 0.05, false),
        reason: format!(
            "By quadrature; a coarser rule differs by {}. The paper's value is nearer the bare sum \
             over our nodes, {}, than the integral. It gives neither its grid nor the offset's \
             variance, so its value cannot be recovered.",
            number(uncertainty, 1),
            number(ours / Nls::default().spacing(), 3),
        ),
    }
}

fn correlation_claim(exact: &Covariance) -> Claim {
    let (printed, ours) = (paper::CORRELATIONS[1], exact.correlation(0, THREE_MODES));
    Claim {
        id: "nls-correlation",
        statement: "NLS: the correlation of three-mode POD-DEIM",
        paper: Some(printed),
        ours,
        verdict: Verdict::of(ours >= printed, ours > 0.99),
        reason: format!(
            "By quadrature. The paper contradicts itself: its table 2 has \
             {printed}, and its table 3 has {} for the same pilot.",
            paper::PILOT_CORRELATIONS[0]
        ),
    }
}

fn rate_claim(plain: &Curve, mfmc: &Curve) -> Claim {
    let ours = mfmc.slope();
    Claim {
        id: "nls-rate",
        statement: "NLS: the error of MFMC falls as 1 / budget",
        paper: Some(-1.0),
        ours,
        verdict: Verdict::of(ours < -0.75, ours < -0.5),
        reason: format!(
            "The slope of the replicates' error in figure 2; that of plain Monte Carlo is {}.",
            number(plain.slope(), 2)
        ),
    }
}

/// Puts the paper's own tables 2 and 3 into its eqs. 8 to 11, to compare with its table 1.
fn allocation_claim() -> Result<Claim> {
    let solve = |correlation: f64, [full, reduced]: [f64; 2]| -> Result<_> {
        let shared = correlation * (full * reduced).sqrt();
        let covariance = Covariance::new(&[vec![full, shared], vec![shared, reduced]])?;
        let best = MfmcOptimum::new(&covariance, &paper::COSTS, &[0, 1], paper::LARGEST_BUDGET)?;
        let summary = format!(
            "α = {:.2}, m = ({:.0}, {:.0}) and a gain of {}",
            covariance.alpha(1),
            best.samples[0],
            best.samples[1],
            number(best.plain_variance / best.variance, 3),
        );
        Ok((best.samples[0], summary))
    };
    let (ours, high) = solve(paper::CORRELATIONS[1], paper::VARIANCES)?;
    let (_, low) = solve(paper::PILOT_CORRELATIONS[2], paper::PILOT_VARIANCES[2])?;
    let printed = paper::SAMPLES[0] as f64;
    Ok(Claim {
        id: "nls-allocation",
        statement: "NLS: the full solves of table 1 follow from eq. 9",
        paper: Some(printed),
        ours,
        verdict: Verdict::of((ours / printed - 1.0).abs() < 0.05, false),
        reason: format!("The paper's own table 2 gives {high}. Its tables 3 and 4 give {low}."),
    })
}
