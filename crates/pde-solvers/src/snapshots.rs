//! Trajectories recorded for training reduced models.

use crate::{Integrator, Real, Result, System};

/// The states and nonlinear terms along one trajectory.
///
/// Both are column-major matrices with `dimension` rows and a column for each time.
#[derive(Debug, Clone, PartialEq)]
pub struct Snapshots<T> {
    /// The time of each column.
    pub times: Vec<f64>,
    /// The number of rows.
    pub dimension: usize,
    /// The states y.
    pub states: Vec<T>,
    /// The nonlinear terms F(y).
    pub nonlinear: Vec<T>,
}

/// Integrates from `state` through `times`, and returns the trajectory in each lane.
///
/// # Errors
/// If the arguments do not fit, or a sample fails.
pub fn snapshots<V: Real, S: System<Value = V>>(
    integrator: &mut impl Integrator<S>,
    system: &mut S,
    state: &mut [V],
    times: &[f64],
) -> Result<Vec<Snapshots<f64>>> {
    let dimension = state.len();
    let mut states = Vec::with_capacity(dimension * times.len());
    let outcome =
        integrator.integrate(system, state, times, |_, state| states.extend_from_slice(state))?;

    let mut nonlinear = vec![V::splat(0.0); states.len()];
    for column in 0..times.len() {
        let rows = column * dimension..(column + 1) * dimension;
        system.add_nonlinear(&states[rows.clone()], &mut nonlinear[rows]);
    }

    (0..V::WIDTH)
        .map(|lane| {
            outcome.check(lane)?;
            let unpack = |packs: &[V]| packs.iter().map(|pack| pack.lane(lane)).collect();
            let (states, nonlinear) = (unpack(&states), unpack(&nonlinear));
            Ok(Snapshots { times: times.to_vec(), dimension, states, nonlinear })
        })
        .collect()
}
