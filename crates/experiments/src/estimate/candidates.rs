//! The cheaper models that the solvers and `rom` offer for each equation.
//!
//! Every case of an equation gets the same offers. Costs are declared, as counts of work at a
//! nominal speed, so that no decision depends on a clock and the seed alone fixes an estimate. They
//! need to be right only within a factor of about two.

use mfmc::{Candidate, Model, Trained};
use pde_solvers::{Control, DormandPrince};
use rom::opinf::{Inference, Term};

use crate::reduced::burgers::Training;
use crate::reduced::nls::{NlsTraining, Size};
use crate::{Burgers2dModel, BurgersModel, Case, Equation, NlsModel, Output};

/// A size of the conserving Schrödinger model, and its number of steps.
type Design = (Size, u32);

const fn design(rank: usize, points: usize, steps: u32) -> Design {
    (Size { rank, points }, steps)
}

/// Small reduced models, which eight solves train.
const SMALL: [Design; 3] = [design(4, 10, 20), design(12, 20, 50), design(16, 28, 80)];
/// Large reduced models, which 24 solves train.
const LARGE: [Design; 2] = [design(40, 40, 45), design(48, 48, 70)];
/// The ranks of the reduced Burgers models.
const BURGERS_RANKS: [usize; 2] = [4, 8];
/// The coarser grids in two dimensions, by their nodes along a side.
const SIDES: [usize; 2] = [128, 64];
/// The solves that train the reduced models in two dimensions, and their snapshots' intervals.
const TRAINING_2D: (usize, u32) = (48, 10);
/// The modes of those models, and the points of POD-DEIM.
const SIZE_2D: (usize, usize) = (40, 80);
const INFERRED_RANK_2D: usize = 24;

/// The full model of a case, and its candidates.
pub(super) fn of(case: Case, output: Output) -> (Box<dyn Model>, Vec<Candidate<'static>>) {
    match case.equation() {
        Equation::Nls => nls(NlsModel { output, ..NlsModel::new(case) }),
        Equation::Burgers => burgers(BurgersModel { output, ..BurgersModel::new(case) }),
        Equation::Burgers2d => burgers_2d(Burgers2dModel { output, ..Burgers2dModel::default() }),
    }
}

fn nls(full: NlsModel) -> (Box<dyn Model>, Vec<Candidate<'static>>) {
    let coarser = |coarsening: usize, stretch: f64| {
        let mut model = full.clone();
        model.problem.nodes /= coarsening;
        model.problem.phase_per_step *= stretch;
        model.problem.min_step *= stretch;
        let name = format!("{} nodes, {stretch} times the step", model.problem.nodes);
        Candidate::ready(priced_nls(model).named(name))
    };
    let reduced = |solves: usize, intervals: u32, designs: &'static [Design]| {
        let full = full.clone();
        let train = move |samples: &[f64]| conserving(&full, samples, intervals, designs);
        Candidate::trained(solves, 1.5 * solves as f64, train)
    };
    let mut candidates = vec![reduced(8, 30, &SMALL), reduced(24, 12, &LARGE)];
    // A field on another grid would have other outputs.
    candidates.push(coarser(if full.output == Output::Integral { 2 } else { 1 }, 3.0));
    (Box::new(priced_nls(full).named("full model")), candidates)
}

fn priced_nls(model: NlsModel) -> impl Model {
    let work = model.problem.nodes as f64 / model.problem.phase_per_step;
    model.with_cost(1.7e-6 * work)
}

fn conserving(
    full: &NlsModel,
    samples: &[f64],
    intervals: u32,
    designs: &[Design],
) -> Trained<'static> {
    let models = NlsTraining::solve(full, samples, intervals)?.conserving(designs)?;
    let priced = models.into_iter().zip(designs).map(|(model, &(size, steps))| {
        let work = size.rank * (size.points * steps as usize + full.problem.nodes / 2);
        Box::new(model.with_cost(5e-6 + 2e-9 * work as f64)) as Box<dyn Model>
    });
    Ok(priced.collect())
}

fn burgers(full: BurgersModel) -> (Box<dyn Model>, Vec<Candidate<'static>>) {
    let coarser = |coarsening: usize| {
        let mut model = full.clone();
        model.problem.nodes = (model.problem.nodes - 1) / coarsening + 1;
        model.problem.tolerance *= 100.0;
        let name = format!("{} nodes, 100 times the tolerance", model.problem.nodes);
        Candidate::ready(priced_burgers(model).named(name))
    };
    let case = full.case;
    let candidates = match full.output {
        Output::Integral => {
            // This training chooses its own viscosities, so it takes no samples.
            let reduced = Candidate::trained(0, 1000.0, move |_| inferred(case));
            vec![coarser(8), coarser(4), coarser(2), reduced]
        }
        Output::Field => vec![coarser(1)],
    };
    (Box::new(priced_burgers(full).named("full model")), candidates)
}

fn priced_burgers(model: BurgersModel) -> impl Model {
    let work = model.problem.nodes as f64 * model.problem.tolerance.powf(-1.0 / 6.0);
    model.with_cost(3e-8 * work)
}

fn inferred(case: Case) -> Trained<'static> {
    let training = Training::new(case)?;
    let priced = |rank: usize| {
        let model = training.inferred(rank)?.with_cost(2e-8 * rank.pow(3) as f64);
        Ok(Box::new(model) as Box<dyn Model>)
    };
    BURGERS_RANKS.into_iter().map(priced).collect()
}

fn burgers_2d(full: Burgers2dModel) -> (Box<dyn Model>, Vec<Candidate<'static>>) {
    let coarser = |side: usize| {
        Candidate::ready(priced_2d(full.clone().with_side(side)).named(format!("{side}² nodes")))
    };
    let mut candidates = Vec::from(SIDES.map(coarser));
    // A reduced model errs far more than the coarsest grid does, so that grid trains it.
    let coarsest = full.clone().with_side(SIDES[SIDES.len() - 1]);
    let train = move |samples: &[f64]| reduced_2d(&coarsest, samples);
    candidates.push(Candidate::trained(TRAINING_2D.0, 30.0, train));
    (Box::new(priced_2d(full).named("full model")), candidates)
}

/// The stages of a step grow with the side, as the nodes do with its square.
fn priced_2d(model: Burgers2dModel) -> impl Model {
    let side = model.problem.grid.side as f64;
    model.with_cost(1.5e-9 * side * side * (side + 100.0))
}

fn reduced_2d(model: &Burgers2dModel, samples: &[f64]) -> Trained<'static> {
    let training = mfmc_pde::Training::new(model, samples, TRAINING_2D.1)?;
    let full = model.problem.discretisation()?;
    let control = Control { max_steps: 200, ..Control::tolerance(1e-3) };
    let projected = training.pod_deim(&full, SIZE_2D, DormandPrince::new(control))?;
    let inference = Inference::continuous([Term::Linear.times(0), Term::Quadratic.into()]);
    let inferred = training.inferred(&full, INFERRED_RANK_2D, &inference, 1e-4)?;
    Ok(vec![Box::new(projected.with_cost(2e-4)), Box::new(inferred.with_cost(1e-4))])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::estimate::estimate;

    #[test]
    fn every_schroedinger_candidate_trains_and_follows_the_full_model() {
        // A looser target would not pay for the large models.
        let outcome = estimate(Case::NlsField, 3e-4, 0).unwrap();
        assert_eq!(outcome.failures, [""; 0]);
        let close = outcome.trials.iter().filter(|trial| trial.unexplained < 0.01);
        assert!(close.count() > LARGE.len(), "{:?}", outcome.trials);
        let mean = outcome.results.outputs[0].mean.estimate;
        assert!((mean - Case::NlsField.reference().mean).abs() < 2e-3);
    }

    #[test]
    fn the_reduced_models_in_two_dimensions_follow_their_grid() {
        let (inputs, grid) = (Case::Burgers2d.inputs(), Burgers2dModel::default().with_side(48));
        let [seen, unseen] = [0, 1].map(|k| inputs.draw(0, mfmc::Stream::training(k), 0..48));
        let run = |model: &dyn Model| crate::full::evaluate(model, &unseen, 13).unwrap();
        let exact = run(&grid);
        for model in reduced_2d(&grid, &seen).unwrap() {
            let squares = run(&*model).into_iter().zip(&exact).map(|(a, b)| (a - b).powi(2));
            let unexplained = squares.sum::<f64>() / 48.0 / Case::Burgers2d.reference().variance;
            assert!(unexplained < 0.05, "{:?}: {unexplained}", model.info());
        }
    }

    #[test]
    fn the_reduced_burgers_models_train() {
        assert_eq!(inferred(Case::Burgers3).unwrap().len(), BURGERS_RANKS.len());
    }
}
