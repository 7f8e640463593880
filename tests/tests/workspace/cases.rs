//! The cases against statistics that were computed independently, with NumPy and SciPy.

use experiments::Case;
use experiments::quadrature::{Moments, moments};
use mfmc::{Goal, Models, Study};

fn check(case: Case, nodes: &[usize], mean_error: f64, variance_error: f64) -> Moments {
    let (found, reference) = (moments(case, nodes).unwrap(), case.reference());
    assert!((found.mean - reference.mean).abs() < mean_error, "{case}: {found:?}");
    assert!((found.variance - reference.variance).abs() < variance_error, "{case}: {found:?}");
    found
}

fn check_indices(found: &Moments, expected: [f64; 6], error: f64) {
    for (index, expected) in found.main.iter().chain(&found.total).zip(expected) {
        assert!((index - expected).abs() < error, "{found:?}");
    }
}

#[test]
fn the_burgers_cases_have_their_statistics() {
    // The solver is allowed a millionth of the mean.
    check(Case::Burgers, &[24], 2.8e-7, 1e-8);
    let found = check(Case::Burgers3, &[16, 6, 6], 2.8e-7, 2e-8);
    check_indices(&found, [0.2471, 0.6754, 0.0744, 0.2502, 0.6763, 0.0766], 1e-4);
}

#[test]
fn the_three_input_schrodinger_case_has_its_statistics() {
    let found = check(Case::Nls3, &[28, 6, 6], 2e-4, 2e-4);
    check_indices(&found, [0.4673, 0.3011, 0.0818, 0.5232, 0.4425, 0.2060], 3e-4);
}

#[test]
fn the_offset_cases_have_their_statistics() {
    check(Case::NlsMild, &[80], 1e-4, 1e-3);
    // The tails are chaotic, so the reference and this rule are each uncertain by 0.01 in the mean
    // and 0.5 in the variance. The case's limit on steps adds 0.7 to the variance.
    check(Case::Nls, &[800], 0.02, 1.7);
}

#[test]
fn the_field_case_has_its_statistics() {
    let (case, model) = (Case::NlsField, Case::NlsField.model());
    let (inputs, model) = (case.inputs(), mfmc::Model::with_cost(model, 1.0));
    let results = Study::new(&inputs).run(&Models::new(&[&model]).unwrap(), Goal::Budget(200.0));
    let output = results.unwrap().outputs.remove(0);
    let reference = case.reference();
    for (found, expected) in [(output.mean, reference.mean), (output.variance, reference.variance)]
    {
        assert!((found.estimate - expected).abs() < 3.0 * found.std_error, "{found:?}");
    }
}
