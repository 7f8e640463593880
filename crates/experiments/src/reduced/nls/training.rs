//! Full solves, and the reduced models that they train.

use faer::MatRef;
use mfmc::Stream;
use mfmc_pde::Training;
use pde_solvers::{Complex64, Control, Lanes};
use rayon::prelude::*;
use rom::{ConservingNls, Deim, Pod, PodDeim, Rank, Selection};

use super::{Kind, MAX_STEPS, ReducedNls};
use crate::{Case, NlsModel, Result};

/// The spans of time between snapshots. This many follow the two-soliton's sharp peaks.
const INTERVALS: u32 = 30;

/// The size of a reduced model. Either number is lowered to what the snapshots support.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Size {
    /// The number of modes.
    pub rank: usize,
    /// The number of nodes at which the nonlinear term is evaluated.
    pub points: usize,
}

/// The snapshots of some full solves.
#[derive(Debug, Clone)]
pub struct NlsTraining {
    full: NlsModel,
    solves: Training<NlsModel>,
    nonlinear: Vec<f64>,
}

impl NlsTraining {
    /// Solves `full` on all threads for each row of `samples`, and keeps the wave at both ends of
    /// each of `intervals` equal spans of time.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn solve(full: &NlsModel, samples: &[f64], intervals: u32) -> Result<Self> {
        let solves = Training::new(full, samples, intervals)?;
        let system = full.problem.system()?;
        let nonlinear = solves.nonlinear_terms(|()| system.clone());
        Ok(Self { full: full.clone(), solves, nonlinear })
    }

    /// Solves the paper's case at `count` equally spaced offsets from −`reach` to `reach`.
    ///
    /// Snapshots of larger offsets than about 1 are chaotic, and spoil a POD-DEIM model.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn offsets(reach: f64, count: u32) -> Result<Self> {
        let offset = |index| reach * (2.0 * f64::from(index) / f64::from(count - 1) - 1.0);
        let offsets: Vec<f64> = (0..count).map(offset).collect();
        Self::solve(&NlsModel::new(Case::Nls), &offsets, INTERVALS)
    }

    /// Solves `case` for `count` inputs from its first training stream.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn random(case: Case, seed: u64, count: u64) -> Result<Self> {
        let samples = case.inputs().draw(seed, Stream::training(0), 0..count);
        Self::solve(&NlsModel::new(case), &samples, INTERVALS)
    }

    /// The waves, one to a column.
    pub fn states(&self) -> MatRef<'_, Complex64> {
        self.matrix(self.solves.values())
    }

    /// Their nonlinear terms.
    pub fn nonlinear(&self) -> MatRef<'_, Complex64> {
        self.matrix(&self.nonlinear)
    }

    /// The paper's model, integrated by Dormand–Prince steps to within `tolerance`.
    ///
    /// # Errors
    /// If a size is zero, or there are no snapshots.
    pub fn pod_deim(&self, size: Size, tolerance: f64) -> Result<ReducedNls> {
        let pod = Pod::fit(self.states(), Rank::AtMost(size.rank))?;
        let terms = Pod::fit(self.nonlinear(), Rank::AtMost(size.points))?;
        let deim = Deim::fit(terms.basis(), Selection::Greedy)?;
        let model = Box::new(PodDeim::fit(&pod, &deim, &mut self.full.problem.system()?)?);
        let control = Control { max_steps: MAX_STEPS, ..Control::tolerance(tolerance) };
        Ok(ReducedNls { full: self.full.clone(), kind: Kind::PodDeim { model, control } })
    }

    /// A mass-conserving model for each size and number of time steps, all from one POD.
    ///
    /// # Errors
    /// If a size or a number of steps is zero, or there are no snapshots.
    pub fn conserving(&self, designs: &[(Size, u32)]) -> Result<Vec<ReducedNls>> {
        let highest = designs.iter().map(|(size, _)| size.rank).max().unwrap_or(1);
        let pod = Pod::fit_real(self.states(), Rank::AtMost(highest))?;
        let fit = |&(size, steps): &(Size, u32)| {
            let pod = pod.truncated(size.rank.min(pod.rank()))?;
            let model = ConservingNls::fit(&self.full.problem, &pod, self.states(), size.points)?;
            let step = self.full.problem.final_time / f64::from(steps);
            model.solver::<Lanes>(step)?;
            Ok(ReducedNls { full: self.full.clone(), kind: Kind::Conserving { model, step } })
        };
        designs.par_iter().map(fit).collect()
    }

    fn matrix<'a>(&self, values: &'a [f64]) -> MatRef<'a, Complex64> {
        let nodes = self.full.problem.nodes;
        MatRef::from_column_major_slice(
            bytemuck::cast_slice(values),
            nodes,
            values.len() / nodes / 2,
        )
    }
}
