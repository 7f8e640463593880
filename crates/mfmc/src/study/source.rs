//! A runner as a study sees it: checked, and asked for whole samples of whole groups.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::settings::{OnFailure, Study};
use crate::covariance::first_unusable;
use crate::error::{Error, Result, require};
use crate::estimate::{Pilot, check_size};
use crate::ids::{ModelSet, Request, Stream};
use crate::inputs::Inputs;
use crate::model::{ModelInfo, Runner};
use crate::plan::check_costs;
use crate::points::Design;

/// The most values that one model may give for one sample: outputs × runs.
const MAX_SAMPLE_VALUES: usize = 1 << 21;
/// The most runs of one model in a pilot, whose outputs are all kept.
const MAX_PILOT_RUNS: usize = 100_000_000;
/// The number of values in a batch that still leaves it in the cache.
const BATCH_VALUES: usize = 1 << 16;
/// The most failed inputs that the results list.
const MAX_FAILED_INPUTS: usize = 1000;

/// The first inputs at which the high-fidelity model failed, by stream and index.
pub(super) type FailedInputs = Mutex<BTreeMap<(Stream, u64), Vec<f64>>>;

/// The runner, with all that it takes to make its inputs.
pub(super) struct Source<'a> {
    pub(super) runner: &'a dyn Runner,
    pub(super) models: Vec<ModelInfo>,
    inputs: &'a Inputs,
    seed: u64,
    design: &'a Design,
    /// Where failures are noted, if the study goes on past them.
    failed: Option<&'a FailedInputs>,
    is_announced: bool,
}

/// The inputs of a batch's points A and B. They are kept from one batch to the next.
pub(super) type Buffers = [Vec<f64>; 2];

impl<'a> Source<'a> {
    pub(super) fn new(
        study: &Study<'a>,
        runner: &'a dyn Runner,
        design: &'a Design,
        failed: &'a FailedInputs,
    ) -> Result<Self> {
        let models = runner.models();
        check_costs(
            &models.iter().map(|m| m.cost.unwrap_or(1.0)).collect::<Vec<_>>(),
            models.len(),
        )?;
        require!(models[0].mean.is_none(), "the high-fidelity model cannot have a known mean");
        let failed = (study.on_failure == OnFailure::Continue).then_some(failed);
        Ok(Self {
            runner,
            models,
            inputs: study.inputs,
            seed: study.seed,
            design,
            failed,
            is_announced: false,
        })
    }

    pub(super) fn known_means(&self) -> Vec<Option<Vec<f64>>> {
        self.models.iter().map(|model| model.mean.clone()).collect()
    }

    /// The requests for some samples of a group.
    pub(super) fn requests(
        &self,
        models: &[usize],
        stream: Stream,
        indices: Range<u64>,
    ) -> Vec<Request> {
        let points = if indices.is_empty() { 0 } else { self.design.count() };
        let streams = (0..points).map(|point| self.design.stream(stream, point));
        let request = |model, stream| Request { model, stream, indices: indices.clone() };
        streams.flat_map(|stream| models.iter().map(move |&model| request(model, stream))).collect()
    }

    /// The first of some prepared samples of a group, up to one that the runner has given up.
    pub(super) fn available(
        &self,
        models: &[usize],
        stream: Stream,
        all: Range<u64>,
    ) -> Range<u64> {
        let requests = self.requests(models, stream, all.clone());
        let end = requests.iter().filter_map(|request| self.runner.given_up(request)).min();
        let fewest = crate::plan::Planner::default().min_samples;
        all.start..end.map_or(all.end, |end| end.max(fewest).min(all.end))
    }

    /// The same source for runs that have been announced already.
    pub(super) fn announced(&self) -> Self {
        Self { models: self.models.clone(), is_announced: true, ..*self }
    }

    /// Announces a round, and checks what the runner then says about its outputs.
    pub(super) fn prepare(&self, requests: &[Request]) -> Result<()> {
        if !self.is_announced {
            self.runner.prepare(requests)?;
        }
        let (outputs, most) = (self.runner.outputs(), MAX_SAMPLE_VALUES / self.design.count());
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
    pub(super) fn batch_size(&self) -> u64 {
        let values = self.design.count() * self.runner.outputs();
        let cached = BATCH_VALUES / values.max(8 * self.inputs.dimension());
        let fewest = (MAX_SAMPLE_VALUES / values).clamp(8, 64);
        cached.clamp(fewest, 1024) as u64 / 8 * 8
    }

    /// Reads a batch of a group's samples into `runs`, by model, then point, then sample. The inputs
    /// of each point are shown to `visit`.
    pub(super) fn read(
        &self,
        (models, stream, indices): (&[usize], Stream, Range<u64>),
        [a, b]: &mut Buffers,
        runs: &mut [Vec<f64>],
        mut visit: impl FnMut(&[f64]),
    ) -> Result<()> {
        let (samples, dimension) =
            ((indices.end - indices.start) as usize, self.inputs.dimension());
        let block = samples * self.runner.outputs();
        runs.iter_mut().for_each(|runs| runs.resize(block * self.design.count(), 0.0));
        let mut fetch = |point: usize, inputs: &[f64]| {
            visit(inputs);
            let stream = self.design.stream(stream, point);
            models.iter().zip(runs.iter_mut()).try_for_each(|(&model, runs)| {
                let request = Request { model, stream, indices: indices.clone() };
                self.fetch(&request, inputs, &mut runs[point * block..][..block])
            })
        };
        for (point, rows) in [&mut *a, &mut *b].into_iter().enumerate().take(self.design.count()) {
            rows.resize(samples * dimension, 0.0);
            self.inputs.fill(self.seed, self.design.stream(stream, point), indices.start, rows);
            fetch(point, rows)?;
        }
        for point in Design::MIXED..self.design.count() {
            self.design.exchange(point, dimension, a, b);
            fetch(point, a)?;
            self.design.exchange(point, dimension, a, b);
        }
        Ok(())
    }

    /// Reads any number of samples, laid out as one batch is.
    pub(super) fn read_all(
        &self,
        models: &[usize],
        stream: Stream,
        indices: Range<u64>,
        mut after_batch: impl FnMut(u64),
    ) -> Result<Vec<Vec<f64>>> {
        let (outputs, points) = (self.runner.outputs(), self.design.count());
        let block = (indices.end - indices.start) as usize * outputs;
        let mut all = vec![vec![0.0; block * points]; models.len()];
        let (mut buffers, mut runs) = (Buffers::default(), vec![Vec::new(); models.len()]);
        for batch in batches(indices.clone(), self.batch_size()) {
            let offset = (batch.start - indices.start) as usize * outputs;
            self.read((models, stream, batch.clone()), &mut buffers, &mut runs, |_| ())?;
            for (all, runs) in all.iter_mut().zip(&runs) {
                for (all, runs) in all.chunks_exact_mut(block).zip(runs.chunks(runs.len() / points))
                {
                    all[offset..][..runs.len()].copy_from_slice(runs);
                }
            }
            after_batch(batch.end - batch.start);
        }
        Ok(all)
    }

    /// The outputs of a request of one run.
    pub(super) fn read_one(&self, request: &Request) -> Result<Vec<f64>> {
        let inputs =
            self.design.draw(self.inputs, self.seed, request.stream, request.indices.clone());
        let mut outputs = vec![0.0; self.runner.outputs()];
        self.fetch(request, &inputs, &mut outputs)?;
        Ok(outputs)
    }

    /// Fetches outputs, and insists on numbers from the models that nothing may stand in for.
    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> Result<()> {
        self.runner.fetch(request, inputs, outputs)?;
        let info = &self.models[request.model];
        if (request.model > 0 && info.mean.is_none()) || first_unusable(outputs).is_none() {
            return Ok(());
        }
        let rows = outputs.chunks_exact_mut(self.runner.outputs());
        let inputs = inputs.chunks_exact(self.inputs.dimension()).zip(request.indices.clone());
        for (row, (input, index)) in rows.zip(inputs) {
            let Some(position) = first_unusable(row) else { continue };
            let Some(failed) = self.failed.filter(|_| request.model == 0) else {
                let (model, value) = (info.label(request.model), row[position]);
                return Err(Error::NotFinite { model, input: input.to_vec(), value });
            };
            row.fill(f64::NAN);
            let mut failed = failed.lock().unwrap_or_else(PoisonError::into_inner);
            failed.insert((request.stream, index), input.to_vec());
            if failed.len() > MAX_FAILED_INPUTS {
                failed.pop_last();
            }
        }
        Ok(())
    }

    /// The cost of one run of a model that has run.
    pub(super) fn cost(&self, model: usize) -> Result<f64> {
        let draw = |samples: usize| self.inputs.draw(self.seed, Stream::PILOT, 0..samples as u64);
        self.models[model].cost.map_or_else(|| self.runner.measured_cost(model, &draw), Ok)
    }

    /// Runs some models on the first samples of a stream, beside those of an earlier pilot there.
    pub(super) fn pilot(
        &self,
        models: ModelSet,
        (stream, samples): (Stream, usize),
        earlier: Option<&Pilot>,
    ) -> Result<Pilot> {
        check_size(samples)?;
        let most = MAX_PILOT_RUNS / self.design.count();
        require!(samples <= most, "this pilot takes at most {most} samples, not {samples}");
        let count = if models == ModelSet::HIGH_FIDELITY { 1 } else { self.models.len() };
        let (mut runs, mut costs) =
            earlier.map(|it| (it.runs.clone(), it.costs.clone())).unwrap_or_default();
        runs.resize(count, Vec::new());
        // A model that does not run has no weight, whatever it costs.
        costs.extend(self.models[costs.len()..count].iter().map(|model| model.cost.unwrap_or(1.0)));

        let (models, indices) = (Vec::from_iter(models.iter()), 0..samples as u64);
        self.prepare(&self.requests(&models, stream, indices.clone()))?;
        for (&model, new) in models.iter().zip(self.read_all(&models, stream, indices, |_| ())?) {
            (runs[model], costs[model]) = (new, self.cost(model)?);
        }
        check_costs(&costs, count)?;
        let mut pilot = Pilot::new(runs, samples, self.design.clone(), costs);
        (pilot.stream, pilot.seed) = (stream, Some(self.seed));
        pilot.with_known_means(self.known_means())
    }
}

/// Cuts a range into consecutive ones of at most `size`.
pub(super) fn batches(indices: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    let end = indices.end;
    indices.step_by(size as usize).map(move |start| start..end.min(start + size))
}
