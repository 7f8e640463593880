//! The viscous Burgers equation between two fixed boundary values.

mod system;

pub use system::BurgersSystem;

use crate::error::{require_dimension, require_finite, require_nodes, require_positive};
use crate::{
    Control, Error, Integrator, LANES, Lanes, Real, Result, Rosenbrock, Snapshots, Solver,
    snapshots,
};

/// The problem xₜ + (x²/2)_ω = μ x_ωω on [0, `length`], with central differences.
///
/// The default is the paper's: 129 nodes on [0, 1], from rest until t = 0.5.
#[derive(Debug, Clone, PartialEq)]
pub struct Burgers {
    /// The number of equally spaced nodes, both boundaries included.
    pub nodes: usize,
    /// The length of the domain.
    pub length: f64,
    /// The time at which a solve ends.
    pub final_time: f64,
    /// The values on the interior nodes at t = 0, or `None` for zeros.
    pub initial: Option<Vec<f64>>,
    /// The error allowed in a step, averaged over the domain, as a part of the solution's size.
    /// The default keeps integrals of the final state within 1e-6 where |x| L / μ is below about
    /// 10, and within about 1e-5 for sharper fronts.
    pub tolerance: f64,
}

impl Default for Burgers {
    fn default() -> Self {
        Self { nodes: 129, length: 1.0, final_time: 0.5, initial: None, tolerance: 7e-6 }
    }
}

/// What varies between the samples of a [`Burgers`] problem.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct BurgersParameters {
    /// The viscosity μ.
    pub viscosity: f64,
    /// The value held at the left boundary.
    pub left: f64,
    /// The value held at the right boundary.
    pub right: f64,
}

impl BurgersParameters {
    /// Checks that the equation makes sense for these values.
    ///
    /// # Errors
    /// If one is not finite, or the viscosity is not positive.
    pub fn validate(&self) -> Result<()> {
        require_positive("the viscosity", self.viscosity)?;
        require_finite("the left boundary value", self.left)?;
        require_finite("the right boundary value", self.right)
    }
}

impl Burgers {
    /// The distance between neighbouring nodes.
    pub fn spacing(&self) -> f64 {
        self.length / (self.nodes as f64 - 1.0)
    }

    /// The trapezoidal integral from 0 to `end` of a state on all the nodes.
    pub fn integral<V: Real>(&self, state: &[V], end: f64) -> V {
        let cells = end / self.spacing();
        let area = |(cell, pair): (usize, &[V])| {
            let covered = (cells - cell as f64).min(1.0);
            (pair[0] + (pair[1] - pair[0]) * (0.5 * covered)) * covered
        };
        let touched = state.windows(2).take(cells.ceil() as usize);
        touched.enumerate().map(area).fold(V::splat(0.0), |sum, area| sum + area) * self.spacing()
    }

    /// The system of ordinary differential equations, for use with any integrator.
    /// Give it its parameters with [`BurgersSystem::set`].
    ///
    /// # Errors
    /// If the grid or the initial state is not valid.
    pub fn system<V: Real>(&self) -> Result<BurgersSystem<V>> {
        require_nodes(self.nodes)?;
        require_positive("the length of the domain", self.length)?;
        let mut peak = 0.0;
        if let Some(initial) = &self.initial {
            require_dimension(self.nodes - 2, initial.len())?;
            for &value in initial {
                require_finite("the initial state", value)?;
                peak = value.abs().max(peak);
            }
        }
        Ok(BurgersSystem::new(self.nodes - 2, self.spacing(), peak))
    }

    /// A solver with its own workspace. Make one for each thread.
    ///
    /// # Errors
    /// If a setting is not valid.
    pub fn solver(&self) -> Result<BurgersSolver> {
        require_positive("the final time", self.final_time)?;
        require_positive("the tolerance", self.tolerance)?;
        let system = self.system()?;
        let control = |relative| Control { relative, absolute: 1e-300, max_steps: 100_000 };
        Ok(BurgersSolver {
            system,
            integrator: Rosenbrock::new(control(self.tolerance)),
            recorder: Rosenbrock::new(control(1e-3 * self.tolerance)),
            final_time: self.final_time,
            initial: self.initial.clone().unwrap_or_else(|| vec![0.0; self.nodes - 2]),
            state: vec![Lanes::ZERO; self.nodes - 2],
            profile: vec![0.0; self.nodes],
        })
    }
}

/// Solves a [`Burgers`] problem for [`LANES`] samples at a time, with [`Rosenbrock`] steps.
#[derive(Debug, Clone)]
pub struct BurgersSolver {
    system: BurgersSystem<Lanes>,
    integrator: Rosenbrock<Lanes>,
    /// Snapshots are read node by node and at early times, so they get a tighter tolerance.
    recorder: Rosenbrock<Lanes>,
    final_time: f64,
    initial: Vec<f64>,
    state: Vec<Lanes>,
    /// One sample's state on all the nodes.
    profile: Vec<f64>,
}

impl BurgersSolver {
    /// Solves for each sample. In order, `report` gets the sample's index, and its final state on
    /// all the nodes or the reason why there is none.
    pub fn solve(
        &mut self,
        samples: &[BurgersParameters],
        mut report: impl FnMut(usize, Result<&[f64]>),
    ) {
        for (number, pack) in samples.chunks(LANES).enumerate() {
            self.load(pack);
            let (state, times) = (&mut self.state, [0.0, self.final_time]);
            self.system.horizon = self.final_time;
            let outcome = self.integrator.integrate(&mut self.system, state, &times, |_, _| {});
            for (lane, sample) in pack.iter().enumerate() {
                let solved = sample.validate().and_then(|()| outcome.clone()?.check(lane));
                report(number * LANES + lane, solved.map(|()| self.profile(sample, lane)));
            }
        }
    }

    /// Each sample's trajectory on the interior nodes, with the initial state at the first time.
    ///
    /// # Errors
    /// If a sample is not valid or fails, or the times do not increase.
    pub fn snapshots(
        &mut self,
        samples: &[BurgersParameters],
        times: &[f64],
    ) -> Result<Vec<Snapshots<f64>>> {
        samples.iter().try_for_each(BurgersParameters::validate)?;
        self.system.horizon = 0.0;
        let mut trajectories = Vec::with_capacity(samples.len());
        for pack in samples.chunks(LANES) {
            self.load(pack);
            let lanes = snapshots(&mut self.recorder, &mut self.system, &mut self.state, times)?;
            trajectories.extend(lanes.into_iter().take(pack.len()));
        }
        Ok(trajectories)
    }

    /// Sets the parameters and the initial state. A sample that is not valid gets an idle lane.
    fn load(&mut self, pack: &[BurgersParameters]) {
        const IDLE: BurgersParameters = BurgersParameters { viscosity: 1.0, left: 0.0, right: 0.0 };
        let gather = |value: fn(&BurgersParameters) -> f64| {
            Lanes::gather(pack, |sample| {
                value(if sample.validate().is_ok() { sample } else { &IDLE })
            })
        };
        self.system.set(gather(|s| s.viscosity), gather(|s| s.left), gather(|s| s.right));
        for (value, &initial) in self.state.iter_mut().zip(&self.initial) {
            *value = Lanes::splat(initial);
        }
    }

    fn profile(&mut self, sample: &BurgersParameters, lane: usize) -> &[f64] {
        self.profile[0] = sample.left;
        for (value, pack) in self.profile[1..].iter_mut().zip(&self.state) {
            *value = pack.0[lane];
        }
        self.profile[self.state.len() + 1] = sample.right;
        &self.profile
    }
}

/// The terms are the viscosity and the left and the right boundary value, and a state holds the
/// interior nodes. With more than two times it takes the tolerance of snapshots.
impl Solver for BurgersSolver {
    type Value = Lanes;
    type Terms = [Lanes; 3];

    fn advance(
        &mut self,
        [viscosity, left, right]: [Lanes; 3],
        state: &mut [Lanes],
        times: &[f64],
        observe: impl FnMut(usize, &[Lanes]),
    ) -> Result<Vec<(usize, Error)>> {
        let valid = Lanes::ZERO.less(viscosity);
        self.system.set(Lanes::select(valid, viscosity, Lanes::splat(f64::NAN)), left, right);
        let integrator;
        (integrator, self.system.horizon) = match *times {
            [_, end] => (&mut self.integrator, end),
            _ => (&mut self.recorder, 0.0),
        };
        let mut failures =
            integrator.integrate(&mut self.system, state, times, observe)?.failures();
        for (lane, reason) in &mut failures {
            let [viscosity, left, right] = [viscosity, left, right].map(|pack| pack.0[*lane]);
            if let Err(invalid) = (BurgersParameters { viscosity, left, right }).validate() {
                *reason = invalid;
            }
        }
        Ok(failures)
    }
}
