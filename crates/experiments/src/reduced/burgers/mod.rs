//! Reduced models of the Burgers cases.
//!
//! Those that step in time share the form of eq. 25, dq/dt = μ A q + H q² + B u, with the inputs
//! u = (μ·left, μ·right, left², right²).

mod stepping;
mod training;

pub use stepping::ReducedBurgers;
pub use training::Training;

/// The rank of the paper's operator-inference model.
pub const PAPER_RANK: usize = 20;
/// The least rank at which operator inference follows all three inputs of `burgers-3` closely.
pub const LOW_RANK: usize = 6;

/// The range of the viscosity in both cases.
pub(super) const VISCOSITIES: [f64; 2] = [0.1, 1.0];

#[cfg(test)]
mod tests {
    use mfmc::{Model, Stream};

    use super::*;
    use crate::Case;
    use crate::reduced::InputDeim;

    /// The largest difference from the full model on fresh samples.
    fn error(case: Case, model: &impl Model) -> f64 {
        let inputs = case.inputs().draw(1, Stream::training(0), 0..40);
        let (mut full, mut reduced) = ([0.0; 40], [0.0; 40]);
        case.model().evaluator()(&inputs, &mut full).unwrap();
        model.evaluator()(&inputs, &mut reduced).unwrap();
        let errors = full.iter().zip(reduced).map(|(full, reduced)| (full - reduced).abs());
        errors.max_by(f64::total_cmp).unwrap()
    }

    #[test]
    fn both_kinds_of_model_follow_three_inputs() {
        let training = Training::new(Case::Burgers3).unwrap();
        assert!(error(Case::Burgers3, &training.inferred(LOW_RANK).unwrap()) < 1e-2);
        assert!(error(Case::Burgers3, &training.galerkin(LOW_RANK).unwrap()) < 1e-2);
        assert!(error(Case::Burgers3, &training.galerkin(PAPER_RANK).unwrap()) < 5e-5);
    }

    #[test]
    fn the_papers_models_follow_the_viscosity() {
        let inferred = Training::new(Case::Burgers).unwrap().inferred(PAPER_RANK).unwrap();
        assert!(error(Case::Burgers, &inferred) < 2e-5);
        assert!(error(Case::Burgers, &InputDeim::of_burgers().unwrap()) < 2e-5);
        assert!(error(Case::Burgers, &InputDeim::of_reduced_burgers(&inferred).unwrap()) < 2e-5);
    }
}
