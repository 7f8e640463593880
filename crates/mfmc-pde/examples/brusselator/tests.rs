//! The example's reduced model, on a grid that is quick to solve.

use super::*;

#[test]
fn the_reduced_model_follows_the_full_one() {
    let inputs = RANGES.map(|[lower, upper]| Distribution::Uniform { lower, upper });
    let (inputs, problem) = (Inputs::new(inputs).unwrap(), brusselator(12).unwrap());
    let training =
        Training::new(&problem, &inputs.draw(0, Stream::training(0), 0..16), 50).unwrap();
    let integrator = DormandPrince::new(Control::tolerance(1e-4));
    let (reduced, full) =
        (training.pod_deim(&problem.0, (12, 24), integrator).unwrap(), problem.model());
    let pilot = Study::new(&inputs).pilot(&Models::new(&[&full, &reduced]).unwrap(), 32).unwrap();
    assert!(pilot.covariance(0).correlation(0, 1) > 0.999);
}
