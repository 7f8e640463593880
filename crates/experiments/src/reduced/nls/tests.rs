//! The reduced models against full solves that they were not trained on.

use mfmc::{Model, Pilot, Stream};

use super::{NlsTraining, Size};
use crate::{Case, NlsModel, Output};

fn run(model: &dyn Model, case: Case, inputs: &[f64]) -> Vec<f64> {
    let mut outputs = vec![0.0; inputs.len() / case.dimension() * model.outputs()];
    model.evaluator()(inputs, &mut outputs).unwrap();
    outputs
}

fn correlation(first: &[f64], second: &[f64]) -> f64 {
    let pilot = Pilot::from_outputs(vec![first.into(), second.into()], first.len(), &[1.0; 2]);
    pilot.unwrap().covariance(0).correlation(0, 1)
}

#[test]
fn models_of_the_papers_case_are_finite_and_well_correlated() {
    let offsets = Case::Nls.inputs().draw(0, Stream::training(1), 0..40);
    let full = run(&NlsModel::new(Case::Nls), Case::Nls, &offsets);
    let designs = [3, 12, 30].map(|rank| (Size { rank, points: 2 * rank + 4 }, 30));
    let mut models = NlsTraining::offsets(1.0, 12).unwrap().conserving(&designs).unwrap();
    let narrow = NlsTraining::offsets(0.2, 6).unwrap();
    models.push(narrow.pod_deim(Size { rank: 3, points: 3 }, 5e-4).unwrap());
    for model in &models {
        assert!(correlation(&full, &run(model, Case::Nls, &offsets)) > 0.97, "{:?}", model.info());
        assert!(run(model, Case::Nls, &[-5.0, 5.0]).iter().all(|output| *output < 250.0));
    }
}

#[test]
fn large_models_match_the_full_one_whatever_the_batch() {
    for (case, solves, rank) in [(Case::Nls3, 8, 20), (Case::NlsField, 20, 48)] {
        let inputs = case.inputs().draw(0, Stream::training(1), 0..9);
        let full = run(&NlsModel::new(case), case, &inputs);
        let training = NlsTraining::random(case, 0, solves).unwrap();
        let size = Size { rank, points: rank + 10 };
        let conserving = training.conserving(&[(size, 80)]).unwrap().remove(0);
        for model in [conserving, training.pod_deim(size, 1e-5).unwrap()] {
            let outputs = run(&model, case, &inputs);
            assert!(outputs.iter().zip(&full).all(|(ours, full)| (ours / full - 1.0).abs() < 2e-3));

            let sample = &inputs[2 * case.dimension()..3 * case.dimension()];
            assert_eq!(run(&model, case, sample), [outputs[2]]);
            let wave = model.trajectory(sample, &[0.0, std::f64::consts::PI]).unwrap();
            let fields = run(&model.with_output(Output::Field), case, &inputs);
            let mut pairs = wave.col(1).iter().zip(&fields[2 * wave.nrows()..]);
            assert!(pairs.all(|(value, modulus)| (value.norm() - modulus).abs() < 1e-8));
        }
    }
}
