//! The runner for models in this process: it shares batches among threads, and times them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use rayon::prelude::*;

use super::function::{Evaluator, Model, ModelInfo};
use super::runner::Runner;
use crate::error::{Error, Result, require};
use crate::ids::Request;

/// Batches are cut at multiples of this, so that models with samples in SIMD lanes fill them.
const PACK: usize = 8;
/// The least work, in seconds, that is worth handing to another thread.
const PIECE_SECONDS: f64 = 100e-6;
/// The most values in a batch that is run only to time it.
const TIMED_VALUES: usize = 1 << 16;

/// A set of models that run in this process, on all of rayon's threads.
pub struct Models<'a> {
    members: Vec<Member<'a>>,
}

struct Member<'a> {
    model: &'a dyn Model,
    name: String,
    state: Mutex<State<'a>>,
}

/// The evaluators that no worker is using, and the work done so far.
#[derive(Default)]
struct State<'a> {
    idle: Vec<Evaluator<'a>>,
    runs: usize,
    seconds: f64,
}

impl<'a> Models<'a> {
    /// The high-fidelity model, followed by the cheaper ones in any order.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there is no model, or they differ in their number of outputs.
    pub fn new(models: &[&'a dyn Model]) -> Result<Self> {
        require!(!models.is_empty(), "give at least one model");
        let mut members = Vec::new();
        for (index, &model) in models.iter().enumerate() {
            let name = model.info().label(index);
            let (outputs, expected) = (model.outputs(), models[0].outputs());
            require!(
                outputs == expected,
                "\"{name}\" has {outputs} outputs and the first model {expected}: make them agree"
            );
            members.push(Member { model, name, state: Mutex::default() });
        }
        Ok(Self { members })
    }
}

impl Runner for Models<'_> {
    fn models(&self) -> Vec<ModelInfo> {
        self.members.iter().map(|member| member.model.info()).collect()
    }

    fn prepare(&self, _: &[Request]) -> Result<()> {
        Ok(())
    }

    fn outputs(&self) -> usize {
        self.members[0].model.outputs()
    }

    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> Result<()> {
        let member = &self.members[request.model];
        let samples = outputs.len() / self.outputs();
        let piece = member.piece_size(samples);
        if piece >= samples {
            return member.run(inputs, outputs).map(drop);
        }
        let inputs = inputs.par_chunks(piece * (inputs.len() / samples));
        let pieces = inputs.zip(outputs.par_chunks_mut(piece * self.outputs())).with_max_len(1);
        pieces.try_for_each(|(inputs, outputs)| member.run(inputs, outputs).map(drop))
    }

    /// A pilot is too short to show a fast model's speed. So a model that took a negligible part
    /// of it is timed again on full batches, with the drawing of their inputs.
    fn measured_cost(&self, model: usize, draw: &dyn Fn(usize) -> Vec<f64>) -> Result<f64> {
        let member = &self.members[model];
        let spent: f64 = self.members.iter().map(|member| member.state().seconds).sum();
        let allowance = (0.01 * spent).max(PIECE_SECONDS / 2.0);
        let most = (TIMED_VALUES / self.outputs()).min(1024);
        let mut cost = member.seconds_per_run().unwrap_or(allowance / PACK as f64);
        if member.state().seconds > allowance {
            return Ok(cost);
        }
        let mut fastest = f64::INFINITY;
        for _ in 0..2 {
            let samples = ((allowance / cost) as usize).min(most) / PACK * PACK;
            if samples == 0 {
                break;
            }
            let start = Instant::now();
            let inputs = draw(samples);
            let drawing = start.elapsed().as_secs_f64();
            let running = member.run(&inputs, &mut vec![0.0; samples * self.outputs()])?;
            fastest = fastest.min((drawing + running) / samples as f64);
            cost = fastest;
        }
        // A coarse clock can read zero.
        Ok(cost.max(1e-9))
    }
}

impl<'a> Member<'a> {
    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn seconds_per_run(&self) -> Option<f64> {
        let state = self.state();
        (state.runs > 0).then(|| state.seconds / state.runs as f64)
    }

    /// How many of a batch's samples one thread takes at a time.
    fn piece_size(&self, samples: usize) -> usize {
        let threads = rayon::current_num_threads();
        let worthwhile = self.seconds_per_run().map_or(1, |cost| (PIECE_SECONDS / cost) as usize);
        let share = samples.div_ceil(threads);
        if threads == 1 || worthwhile >= share {
            samples
        } else if share < 8 * PACK {
            share
        } else {
            worthwhile.max(1).next_multiple_of(PACK)
        }
    }

    /// Runs a batch on this thread, and returns the seconds that it took.
    fn run(&self, inputs: &[f64], outputs: &mut [f64]) -> Result<f64> {
        let idle = self.state().idle.pop();
        let mut evaluator = idle.unwrap_or_else(|| self.model.evaluator());
        let start = Instant::now();
        evaluator(inputs, outputs)
            .map_err(|cause| Error::Model { model: self.name.clone(), cause })?;
        let seconds = start.elapsed().as_secs_f64();
        let mut state = self.state();
        state.idle.push(evaluator);
        state.runs += outputs.len() / self.model.outputs();
        state.seconds += seconds;
        Ok(seconds)
    }
}
