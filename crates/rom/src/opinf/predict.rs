//! Batched prediction: threads share out the packs, and each pack advances in SIMD lanes.

use faer::MatRef;
use pde_solvers::Error::StepLimit;
use pde_solvers::{
    Control, DormandPrince8, ExponentialAdams, Integrator, LANES, Lanes, Real, Rosenbrock, System,
    simd,
};
use rayon::prelude::*;

use super::engine::{Engine, Frame, Method};
use super::system::Dynamics;
use super::trajectory::{EVEN_SPACING, check_times};
use super::{Batch, Model, Term};
use crate::{Error, Result};

/// The steps of a sample's first try, and the factor by which later tries get more.
const FIRST_STEPS: usize = 2000;
const ESCALATION: usize = 16;
/// For more times than this, interpolating between explicit steps beats landing on each.
const FEW_TIMES: usize = 4;
/// The most steps of a discrete model.
const MOST_ITERATIONS: f64 = 1e9;

/// The reduced states of a batch at the times that were asked for.
#[derive(Debug)]
pub struct Prediction {
    rank: usize,
    times: usize,
    /// Sample by sample, and within that time by time.
    states: Vec<f64>,
    failures: Vec<(usize, Error)>,
    extrapolated: Vec<usize>,
}

impl Prediction {
    /// One sample's states, with a column for each time, or `None` past the end of the batch.
    pub fn states(&self, sample: usize) -> Option<MatRef<'_, f64>> {
        let states = self.states.chunks_exact(self.rank * self.times).nth(sample)?;
        Some(MatRef::from_column_major_slice(states, self.rank, self.times))
    }

    /// All the states, without a copy: sample by sample, and within that time by time.
    pub fn into_states(self) -> Vec<f64> {
        self.states
    }

    /// The states at the last time, with a column for each sample.
    pub fn final_states(&self) -> MatRef<'_, f64> {
        let length = self.rank * self.times;
        let all = MatRef::from_column_major_slice(&self.states, length, self.states.len() / length);
        all.subrows(length - self.rank, self.rank)
    }

    /// The samples that did not reach the last time, in order, each with the reason.
    pub fn failures(&self) -> &[(usize, Error)] {
        &self.failures
    }

    /// The samples with a parameter outside the training range, in order.
    pub fn extrapolated(&self) -> &[usize] {
        &self.extrapolated
    }
}

impl Model {
    /// The states of every sample at `times`, the first of which is that of the initial states.
    ///
    /// The integrator is chosen to suit the model. A sample's result depends neither on the rest
    /// of its batch nor on the number of threads. For a discrete model, the times must be whole
    /// steps apart.
    ///
    /// # Errors
    /// [`Error::Diverged`] if a sample blows up, [`Error::Extrapolation`] if a parameter is outside
    /// the training range, or another if the batch does not fit the model.
    pub fn predict(&self, batch: &Batch<'_>, times: &[f64]) -> Result<Prediction> {
        let mut prediction = self.predict_each(batch, times)?;
        match std::mem::take(&mut prediction.failures).into_iter().next() {
            Some((_, error)) => Err(error),
            None => Ok(prediction),
        }
    }

    /// Like [`Model::predict`], but a sample that fails spares the others: its states are NaN from
    /// then on, and [`Prediction::failures`] lists it.
    pub fn predict_each(&self, batch: &Batch<'_>, times: &[f64]) -> Result<Prediction> {
        batch.check(self)?;
        check_times(times)?;
        let extrapolated = self.extrapolated(batch)?;
        let job = Job::new(self, batch, times)?;
        let length = self.rank() * times.len();
        let mut states = zeros(length.saturating_mul(batch.samples()))?;
        // Handing a share to another thread costs about as much as a pack of a tiny model.
        let least_share = 1 + 4000 / (self.rank() * self.form.features());
        let mut samples: Vec<Sample> = states.chunks_mut(length).enumerate().collect();
        if let Some(parameter) = batch.parameters.row_iter().next() {
            // A pack waits for its slowest lane, and like parameters take like numbers of steps.
            samples.sort_unstable_by(|a, b| parameter[a.0].total_cmp(&parameter[b.0]));
        }
        let mut failures: Vec<_> = (samples.par_chunks_mut(LANES).with_min_len(least_share))
            .map_init(|| Worker::new(&job, job.rounds[0]), Worker::run)
            .flatten_iter()
            .collect();
        failures.sort_unstable_by_key(|&(sample, _)| sample);
        Ok(Prediction { rank: self.rank(), times: times.len(), states, failures, extrapolated })
    }

    fn extrapolated(&self, batch: &Batch<'_>) -> Result<Vec<usize>> {
        let mut samples = Vec::new();
        for (sample, parameters) in batch.parameters.col_iter().enumerate() {
            match self.check_range(parameters.iter().copied()) {
                Ok(()) => {}
                Err(_) if batch.may_extrapolate => samples.push(sample),
                Err(error) => return Err(error),
            }
        }
        Ok(samples)
    }
}

fn zeros(count: usize) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    values.try_reserve_exact(count).map_err(|_| {
        Error::invalid("the number of values to predict", count, "one that fits in memory")
    })?;
    values.resize(count, 0.0);
    Ok(values)
}

/// What all packs of a prediction share.
struct Job<'a> {
    model: &'a Model,
    engine: &'a Engine,
    batch: &'a Batch<'a>,
    times: &'a [f64],
    /// What to try in turn on a sample that runs out of steps.
    rounds: Vec<Round>,
}

/// One try at a sample.
#[derive(Clone, Copy)]
struct Round {
    method: Method,
    /// The steps allowed, beyond one for each time.
    steps: usize,
}

impl<'a> Job<'a> {
    fn new(model: &'a Model, batch: &'a Batch<'a>, times: &'a [f64]) -> Result<Self> {
        let engine = model.engine.get_or_init(|| Engine::new(model));
        let rounds = match model.step {
            Some(step) => {
                check_whole_steps(times, step)?;
                vec![Round { method: Method::Discrete, steps: 0 }]
            }
            None => rounds(engine.choose(span(times)), batch.most_steps),
        };
        Ok(Self { model, engine, batch, times, rounds })
    }

    /// Whether explicit steps may pass the times. They would miss a pulse in a bilinear term.
    fn interpolates(&self) -> bool {
        let may_miss = self.model.form.has(Term::Bilinear) && !self.batch.has_constant_inputs();
        self.times.len() > FEW_TIMES && !may_miss
    }

    /// About the part of the span at which the method's first step meets the tolerance.
    fn first_step(&self, method: Method) -> f64 {
        let tolerance = self.batch.tolerance;
        let stiffness = 1.0 + self.engine.stiffness(span(self.times));
        match method {
            Method::Exponential => 0.1 * (tolerance / stiffness).sqrt(),
            Method::Implicit => tolerance.powf(0.2) / stiffness,
            Method::Explicit | Method::Discrete => 0.5 * tolerance.powf(0.125),
        }
    }
}

/// A sample that needs many steps is either long or stiff in a way that its linear term did not
/// show. So the chosen method and the implicit one, whose steps cost more, take turns with
/// growing allowances, which wastes at most a fixed multiple of the better one's work.
fn rounds(method: Method, most_steps: usize) -> Vec<Round> {
    if method == Method::Implicit {
        return vec![Round { method, steps: most_steps / 4 }];
    }
    let grow = |&steps: &usize| (steps < most_steps).then(|| most_steps.min(steps * ESCALATION));
    let turn =
        |steps| [Round { method, steps }, Round { method: Method::Implicit, steps: steps / 4 }];
    std::iter::successors(Some(FIRST_STEPS.min(most_steps)), grow).flat_map(turn).collect()
}

fn span(times: &[f64]) -> f64 {
    times[times.len() - 1] - times[0]
}

fn check_whole_steps(times: &[f64], step: f64) -> Result<()> {
    for &time in times {
        let steps = (time - times[0]) / step;
        let slack = (EVEN_SPACING * steps).min(0.01);
        if (steps - steps.round()).abs() > slack || steps > MOST_ITERATIONS {
            let expected =
                format!("up to 1e9 whole steps of {step} after the first, in a discrete model");
            return Err(Error::invalid("a time", time, expected));
        }
    }
    Ok(())
}

enum Stepper {
    Discrete(Vec<Lanes>),
    Explicit(DormandPrince8<Lanes>),
    Exponential(ExponentialAdams<Lanes>),
    Implicit(Rosenbrock<Lanes>),
}

/// A sample's index, and the place for its states.
type Sample<'a> = (usize, &'a mut [f64]);

/// How each lane of a pack ended.
type Ends = [pde_solvers::Result<()>; LANES];

/// The workspace of one thread.
struct Worker<'a> {
    job: &'a Job<'a>,
    frame: &'a Frame,
    dynamics: Dynamics<'a>,
    stepper: Stepper,
    state: Vec<Lanes>,
    /// The state in the model's own coordinates.
    restored: Vec<Lanes>,
}

impl<'a> Worker<'a> {
    fn new(job: &'a Job<'a>, Round { method, steps }: Round) -> Self {
        let frame = job.engine.frame(method);
        let max_steps = steps + job.times.len();
        let control = Control { max_steps, ..Control::tolerance(job.batch.tolerance) };
        let state = vec![Lanes::ZERO; job.model.rank()];
        let stepper = match method {
            Method::Discrete => Stepper::Discrete(state.clone()),
            Method::Explicit => Stepper::Explicit(DormandPrince8::new(control)),
            Method::Exponential => Stepper::Exponential(ExponentialAdams::new(control)),
            Method::Implicit => Stepper::Implicit(Rosenbrock::new(control)),
        };
        let dynamics =
            Dynamics::new(job.model, frame, job.batch, job.times, job.first_step(method));
        Self { job, frame, dynamics, stepper, restored: state.clone(), state }
    }

    /// Writes the states of a `pack`, and returns its failures.
    fn run(&mut self, pack: &mut [Sample<'_>]) -> Vec<(usize, Error)> {
        let mut ends = self.advance(pack, [true; LANES]);
        for &round in &self.job.rounds[1..] {
            let slow = ends.each_ref().map(|end| matches!(end, Err(StepLimit { .. })));
            if !slow.contains(&true) {
                break;
            }
            let again = Worker::new(self.job, round).advance(pack, slow);
            for lane in (0..LANES).filter(|&lane| slow[lane]) {
                ends[lane] = again[lane].clone();
            }
        }
        let samples = pack.iter().map(|&(sample, _)| sample);
        samples.zip(ends).filter_map(|(sample, end)| Some((sample, end.err()?.into()))).collect()
    }

    /// Solves the pack, and writes the states of the `wanted` lanes.
    fn advance(&mut self, pack: &mut [Sample<'_>], wanted: [bool; LANES]) -> Ends {
        let Self { job, frame, dynamics, stepper, state, restored } = self;
        let (rank, times) = (state.len(), job.times);
        dynamics.load(pack.iter().map(|&(sample, _)| sample), state);
        let observe = |index: usize, state: &[Lanes]| {
            let state = simd(
                #[inline(always)]
                || frame.restore(state, restored),
            );
            for (lane, (_, sample)) in pack.iter_mut().enumerate().filter(|&(lane, _)| wanted[lane])
            {
                for (value, pack) in sample[index * rank..].iter_mut().zip(state) {
                    *value = pack.0[lane];
                }
            }
        };
        let outcome = match stepper {
            Stepper::Discrete(next) => {
                let step = job.model.step.unwrap_or(1.0);
                return iterate(dynamics, [state, next], times, step, observe);
            }
            Stepper::Explicit(method) if job.interpolates() => {
                method.interpolate(dynamics, state, times, |lane, index, values| {
                    if let Some((_, sample)) = pack.get_mut(lane).filter(|_| wanted[lane]) {
                        sample[index * rank..][..rank].copy_from_slice(values);
                    }
                })
            }
            Stepper::Explicit(method) => method.integrate(dynamics, state, times, observe),
            Stepper::Implicit(method) => method.integrate(dynamics, state, times, observe),
            Stepper::Exponential(method) => {
                dynamics.find_rates();
                method.integrate(dynamics, state, times, observe)
            }
        };
        std::array::from_fn(|lane| outcome.as_ref().map_err(Clone::clone)?.check(lane))
    }
}

/// Applies a discrete model's map, as an integrator would take steps.
fn iterate(
    dynamics: &mut Dynamics<'_>,
    [state, next]: [&mut [Lanes]; 2],
    times: &[f64],
    step: f64,
    mut observe: impl FnMut(usize, &[Lanes]),
) -> Ends {
    let mut taken = 0.0;
    let mut failed_at = Lanes::splat(f64::INFINITY);
    for (index, stop) in times.iter().enumerate() {
        while taken < ((stop - times[0]) / step).round() {
            let time = Lanes::splat(times[0] + taken * step);
            next.fill(Lanes::ZERO);
            dynamics.add_rate(time, state, next);
            state.copy_from_slice(next);
            let bounded = dynamics.is_bounded(state);
            if Lanes::any(!bounded) {
                failed_at = Lanes::select(bounded, failed_at, failed_at.at_most(time));
                for value in state.iter_mut() {
                    *value = Lanes::select(bounded, *value, Lanes::splat(f64::NAN));
                }
            }
            taken += 1.0;
        }
        observe(index, state);
    }
    failed_at.0.map(|time| match time.is_finite() {
        true => Err(pde_solvers::Error::Diverged { time }),
        false => Ok(()),
    })
}
