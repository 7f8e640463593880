//! A runner as a study sees it: checked, and asked for whole samples of whole groups.

use std::ops::Range;

use crate::allocation::check_costs;
use crate::error::{Error, Result, require};
use crate::guard::first_unusable;
use crate::ids::Stream;
use crate::inputs::Inputs;
use crate::model::ModelInfo;
use crate::pilot::{Pilot, check_size};
use crate::points::Design;
use crate::runner::{Request, Runner};

/// The most values that one model may give for one sample: outputs × runs.
const MAX_SAMPLE_VALUES: usize = 1 << 21;
/// The most runs of one model in a pilot, whose outputs are all kept.
const MAX_PILOT_RUNS: usize = 100_000_000;
/// The number of values in a batch that still leaves it in the cache.
const BATCH_VALUES: usize = 1 << 16;

/// The runner, with all that it takes to make its inputs.
pub(crate) struct Source<'a> {
    pub(crate) runner: &'a dyn Runner,
    pub(crate) models: Vec<ModelInfo>,
    inputs: &'a Inputs,
    seed: u64,
    points: &'a Design,
}

/// The inputs and outputs of one batch. They are kept from one batch to the next.
#[derive(Default)]
pub(crate) struct Buffers {
    a: Vec<f64>,
    b: Vec<f64>,
    /// Each model's outputs, by point, then sample, then output.
    pub(crate) runs: Vec<Vec<f64>>,
}

impl<'a> Source<'a> {
    pub(crate) fn new(
        runner: &'a dyn Runner,
        inputs: &'a Inputs,
        seed: u64,
        points: &'a Design,
    ) -> Result<Self> {
        let models = runner.models();
        check_costs(
            &models.iter().map(|m| m.cost.unwrap_or(1.0)).collect::<Vec<_>>(),
            models.len(),
        )?;
        require!(models[0].mean.is_none(), "the high-fidelity model cannot have a known mean");
        Ok(Self { runner, models, inputs, seed, points })
    }

    pub(crate) fn known_means(&self) -> Vec<Option<Vec<f64>>> {
        self.models.iter().map(|model| model.mean.clone()).collect()
    }

    /// The requests for some samples of a group.
    pub(crate) fn requests(
        &self,
        models: &[usize],
        stream: Stream,
        indices: Range<u64>,
    ) -> Vec<Request> {
        let points = if indices.is_empty() { 0 } else { self.points.count() };
        let streams = (0..points).map(|point| self.points.stream(stream, point));
        let request = |model, stream| Request { model, stream, indices: indices.clone() };
        streams.flat_map(|stream| models.iter().map(move |&model| request(model, stream))).collect()
    }

    /// Announces a round, and checks what the runner then says about its outputs.
    pub(crate) fn prepare(&self, requests: &[Request]) -> Result<()> {
        self.runner.prepare(requests)?;
        let (outputs, most) = (self.runner.outputs(), MAX_SAMPLE_VALUES / self.points.count());
        require!(
            (1..=most).contains(&outputs),
            "this study takes 1 to {most} outputs, not {outputs}"
        );
        for (index, model) in self.models.iter().enumerate() {
            let fits = |mean: &Vec<f64>| mean.len() == outputs && first_unusable(mean).is_none();
            require!(
                model.mean.as_ref().is_none_or(fits),
                "the known mean of \"{}\" needs a finite value for each of its {outputs} outputs",
                model.label(index)
            );
        }
        Ok(())
    }

    /// The number of samples to read at a time.
    ///
    /// The inputs, which Sobol points walk by column, stay in the nearest caches. Long rows of
    /// outputs leave the cache anyway, and then more of them share the work that each output takes.
    pub(crate) fn batch_size(&self) -> u64 {
        let values = self.points.count() * self.runner.outputs();
        let cached = BATCH_VALUES / values.max(8 * self.inputs.dimension());
        let fewest = (MAX_SAMPLE_VALUES / values).clamp(8, 64);
        cached.clamp(fewest, 1024) as u64 / 8 * 8
    }

    /// Reads a batch of samples of a group into `buffers.runs`.
    pub(crate) fn read(
        &self,
        models: &[usize],
        stream: Stream,
        indices: Range<u64>,
        buffers: &mut Buffers,
    ) -> Result<()> {
        let Buffers { a, b, runs } = buffers;
        let (samples, dimension) =
            ((indices.end - indices.start) as usize, self.inputs.dimension());
        let block = samples * self.runner.outputs();
        runs.resize_with(models.len(), Vec::new);
        runs.iter_mut().for_each(|runs| runs.resize(block * self.points.count(), 0.0));
        let mut fetch = |point: usize, inputs: &[f64]| {
            let stream = self.points.stream(stream, point);
            models.iter().zip(runs.iter_mut()).try_for_each(|(&model, runs)| {
                let request = Request { model, stream, indices: indices.clone() };
                self.fetch(&request, inputs, &mut runs[point * block..][..block])
            })
        };
        for (point, rows) in [&mut *a, &mut *b].into_iter().enumerate().take(self.points.count()) {
            rows.resize(samples * dimension, 0.0);
            self.inputs.fill(self.seed, self.points.stream(stream, point), indices.start, rows);
            fetch(point, rows)?;
        }
        for point in Design::MIXED..self.points.count() {
            self.points.exchange(point, dimension, a, b);
            fetch(point, a)?;
            self.points.exchange(point, dimension, a, b);
        }
        Ok(())
    }

    /// Fetches outputs, and insists on numbers from the models that nothing may stand in for.
    pub(crate) fn fetch(
        &self,
        request: &Request,
        inputs: &[f64],
        outputs: &mut [f64],
    ) -> Result<()> {
        self.runner.fetch(request, inputs, outputs)?;
        let info = &self.models[request.model];
        let must_be_finite = request.model == 0 || info.mean.is_some();
        if must_be_finite && let Some(position) = first_unusable(outputs) {
            let (row, dimension) = (position / self.runner.outputs(), self.inputs.dimension());
            return Err(Error::NotFinite {
                model: info.label(request.model),
                input: inputs[row * dimension..][..dimension].to_vec(),
                value: outputs[position],
            });
        }
        Ok(())
    }

    /// Runs a pilot of the first `models` models, and settles their costs.
    pub(crate) fn pilot(&self, models: usize, samples: usize) -> Result<Pilot> {
        check_size(samples)?;
        let runs = self.pilot_runs(models, 0..samples)?;
        let draw = |samples: usize| self.inputs.draw(self.seed, Stream::PILOT, 0..samples as u64);
        let cost = |model: usize| match self.models[model].cost {
            Some(declared) => Ok(declared),
            None => self.runner.measured_cost(model, &draw),
        };
        let costs = (0..models).map(cost).collect::<Result<Vec<_>>>()?;
        check_costs(&costs, models)?;
        let known_means = self.known_means()[..models].to_vec();
        Ok(Pilot::new(runs, samples, self.points.clone(), costs, known_means))
    }

    /// Enlarges a pilot to at least `samples` samples.
    pub(crate) fn grow(&self, pilot: Pilot, samples: usize) -> Result<Pilot> {
        let added = pilot.samples()..samples;
        if added.is_empty() {
            return Ok(pilot);
        }
        let runs = self.pilot_runs(pilot.models(), added.clone())?;
        Ok(pilot.extended(&runs, added.len()))
    }

    fn pilot_runs(&self, models: usize, indices: Range<usize>) -> Result<Vec<Vec<f64>>> {
        let most = MAX_PILOT_RUNS / self.points.count();
        require!(
            indices.end <= most,
            "this pilot takes at most {most} samples, not {}",
            indices.end
        );
        let models: Vec<usize> = (0..models).collect();
        let (first, end) = (indices.start as u64, indices.end as u64);
        self.prepare(&self.requests(&models, Stream::PILOT, first..end))?;
        let (outputs, points) = (self.runner.outputs(), self.points.count());
        let block = indices.len() * outputs;
        let mut all = vec![vec![0.0; block * points]; models.len()];
        let mut buffers = Buffers::default();
        for batch in batches(first..end, self.batch_size()) {
            let offset = (batch.start - first) as usize * outputs;
            self.read(&models, Stream::PILOT, batch, &mut buffers)?;
            for (all, runs) in all.iter_mut().zip(&buffers.runs) {
                for (all, runs) in all.chunks_exact_mut(block).zip(runs.chunks(runs.len() / points))
                {
                    all[offset..][..runs.len()].copy_from_slice(runs);
                }
            }
        }
        Ok(all)
    }
}

/// Cuts a range into consecutive ones of at most `size`.
pub(crate) fn batches(indices: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = indices.end;
    indices.step_by(size as usize).map(move |start| start..end.min(start + size))
}
