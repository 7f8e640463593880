//! POD and DEIM, each for real and for complex data.

use pyo3::prelude::*;
use rom::{Complex64, Deim, Pod, PodMethod, PodOptions, Rank, Save, Selection};

use super::attempt;
use crate::arrays::{Matrix, Owned, owned, view};
use crate::errors::{invalid, of_rom};

/// The keyword arguments of `Pod.fit`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct PodSettings {
    rank: Option<usize>,
    max_rank: Option<usize>,
    energy: Option<f64>,
    weights: Option<Vec<f64>>,
    centre: bool,
    scaled_variables: Option<usize>,
    method: String,
    tolerance: f64,
    oversampling: usize,
    power_iterations: usize,
    seed: u64,
}

impl PodSettings {
    fn read(self) -> PyResult<(Rank, PodOptions)> {
        let rank = match (self.rank, self.max_rank, self.energy) {
            (Some(count), None, None) => Rank::Exactly(count),
            (None, Some(count), None) => Rank::AtMost(count),
            (None, None, Some(fraction)) => Rank::Energy(fraction),
            _ => return Err(invalid("give exactly one of `rank`, `max_rank` and `energy`")),
        };
        let Self { weights, centre, scaled_variables, oversampling, power_iterations, .. } = self;
        let method = match &*self.method {
            "auto" => PodMethod::Automatic { tolerance: self.tolerance },
            "svd" => PodMethod::Svd,
            "randomized" => {
                PodMethod::Randomized { oversampling, power_iterations, seed: self.seed }
            }
            _ => return Err(invalid("`method` is \"auto\", \"svd\" or \"randomized\"")),
        };
        Ok((rank, PodOptions { weights, centre, scaled_variables, method }))
    }
}

fn selection(method: &str, points: Option<usize>) -> PyResult<Selection> {
    match (method, points) {
        ("greedy", None) => Ok(Selection::Greedy),
        ("pivoted", None) => Ok(Selection::Pivoted),
        ("pivoted", Some(points)) => Ok(Selection::Oversampled { points }),
        _ => Err(invalid("`method` is \"pivoted\", or \"greedy\" without `points`")),
    }
}

macro_rules! classes {
    ($pod:ident, $deim:ident, $scalar:ty) => {
        #[pyclass(frozen, module = "mfmc._native")]
        pub(super) struct $pod(Pod<$scalar>);

        saved_methods!($pod {
            #[staticmethod]
            fn fit(snapshots: Matrix<'_, $scalar>, settings: PodSettings) -> PyResult<Self> {
                let (data, (rank, options)) = (view(&snapshots)?, settings.read()?);
                attempt(snapshots.py(), || Pod::fit_with(data, rank, &options)).map(Self)
            }

            fn basis<'py>(&self, py: Python<'py>) -> Owned<'py, $scalar> {
                owned(py, self.0.basis())
            }

            fn mean<'py>(&self, py: Python<'py>) -> Option<Owned<'py, $scalar>> {
                self.0.mean().map(|mean| owned(py, mean.as_mat()))
            }

            fn singular_values(&self) -> Vec<f64> {
                self.0.singular_values().to_vec()
            }

            fn truncated(&self, rank: usize) -> PyResult<Self> {
                self.0.truncated(rank).map(Self).map_err(of_rom)
            }

            fn compress<'py>(&self, of: Matrix<'py, $scalar>) -> PyResult<Owned<'py, $scalar>> {
                let states = view(&of)?;
                Ok(owned(of.py(), attempt(of.py(), || self.0.compress(states))?.as_ref()))
            }

            fn reconstruct<'py>(&self, of: Matrix<'py, $scalar>) -> PyResult<Owned<'py, $scalar>> {
                let coordinates = view(&of)?;
                Ok(owned(of.py(), attempt(of.py(), || self.0.reconstruct(coordinates))?.as_ref()))
            }
        });

        #[pyclass(frozen, module = "mfmc._native")]
        pub(super) struct $deim(Deim<$scalar>);

        saved_methods!($deim {
            #[staticmethod]
            fn fit(of: Matrix<'_, $scalar>, method: &str, points: Option<usize>) -> PyResult<Self> {
                let (basis, selection) = (view(&of)?, selection(method, points)?);
                attempt(of.py(), || Deim::fit(basis, selection)).map(Self)
            }

            fn points(&self) -> Vec<usize> {
                self.0.points().to_vec()
            }

            fn amplification(&self) -> f64 {
                self.0.amplification()
            }

            fn interpolate<'py>(&self, of: Matrix<'py, $scalar>) -> PyResult<Owned<'py, $scalar>> {
                let samples = view(&of)?;
                Ok(owned(of.py(), attempt(of.py(), || self.0.interpolate(samples))?.as_ref()))
            }
        });
    };
}

classes!(RealPod, RealDeim, f64);
classes!(ComplexPod, ComplexDeim, Complex64);
