//! The models that a hierarchy has so far, with their outputs on the pilot.

use super::Trial;
use crate::error::Result;
use crate::ids::Stream;
use crate::model::ModelInfo;
use crate::models::Models;
use crate::pilot::Pilot;
use crate::points::Design;
use crate::runner::{Request, Runner};
use crate::source::Source;
use crate::study::Study;

/// What the pilot shows of a model.
pub(super) struct Record {
    pub(super) name: String,
    /// The seconds of one run.
    pub(super) cost: f64,
    /// 1 − ρ², for its correlation ρ with the full model, pooled over the outputs.
    pub(super) unexplained: f64,
    outputs: Vec<f64>,
    mean: Option<Vec<f64>>,
}

/// The pilot of the full model, and the records of the models that have run on it since.
pub(super) struct Roster<'a> {
    pub(super) study: &'a Study<'a>,
    /// The number of samples in the pilot.
    pub(super) samples: usize,
    /// The full model's record, followed by the others'.
    pub(super) records: Vec<Record>,
}

impl<'a> Roster<'a> {
    pub(super) fn new(study: &'a Study<'a>, full: &ModelInfo, probe: &Pilot) -> Self {
        let (name, cost, outputs) =
            (full.label(0), probe.costs()[0], probe.runs(0, probe.points()).to_vec());
        let records = vec![Record { name, cost, unexplained: 0.0, outputs, mean: None }];
        Self { study, samples: probe.samples(), records }
    }

    /// Runs the last of `models` on the pilot, and adds its record. The others have theirs.
    pub(super) fn add(&mut self, models: &Models) -> Result<()> {
        let index = self.records.len();
        let info = models.models().swap_remove(index);
        let draw = |samples: usize| self.draw(Stream::PILOT, samples);
        let outputs = self.run(models, index, &draw(self.samples))?;
        let cost = info.cost.map_or_else(|| models.measured_cost(index, &draw), Ok)?;
        let (name, unexplained) = (info.label(index), self.unexplained(outputs.clone())?);
        self.records.push(Record { name, cost, unexplained, outputs, mean: info.mean });
        Ok(())
    }

    /// The part of the full model's variance that another's outputs on the pilot do not explain.
    pub(super) fn unexplained(&self, outputs: Vec<f64>) -> Result<f64> {
        let both = vec![self.records[0].outputs.clone(), outputs];
        let pair = Pilot::from_outputs(both, self.samples, &[1.0; 2])?;
        let (mut left, mut total) = (0.0, f64::MIN_POSITIVE);
        for covariance in (0..pair.outputs()).map(|output| pair.covariance(output)) {
            left += covariance.variance(0) * (1.0 - covariance.correlation(0, 1).powi(2));
            total += covariance.variance(0);
        }
        Ok(left / total)
    }

    /// The first `samples` inputs of a stream.
    pub(super) fn draw(&self, stream: Stream, samples: usize) -> Vec<f64> {
        self.study.inputs.draw(self.study.seed, stream, 0..samples as u64)
    }

    /// One model's outputs for rows of inputs. As in a study, the full model's must be finite.
    pub(super) fn run(&self, models: &Models, model: usize, rows: &[f64]) -> Result<Vec<f64>> {
        let (Study { inputs, seed, .. }, points) = (self.study, Design::default());
        let source = Source::new(models, inputs, *seed, &points)?;
        let samples = rows.len() / inputs.dimension();
        // Models in this process go by the rows, and do not look at the stream.
        let request = Request { model, stream: Stream::PILOT, indices: 0..samples as u64 };
        source.prepare(std::slice::from_ref(&request))?;
        let mut outputs = vec![0.0; samples * models.outputs()];
        source.fetch(&request, rows, &mut outputs)?;
        Ok(outputs)
    }

    /// The pilot of some of the models.
    pub(super) fn pilot(&self, models: &[usize]) -> Result<Pilot> {
        let records = || models.iter().map(|&model| &self.records[model]);
        let outputs = records().map(|record| record.outputs.clone()).collect();
        let costs: Vec<_> = records().map(|record| record.cost).collect();
        let means: Vec<_> = records().map(|record| record.mean.clone()).collect();
        Pilot::from_outputs(outputs, self.samples, &costs)?.with_known_means(&means)
    }

    /// How each low-fidelity model did.
    pub(super) fn trials(&self, chosen: &[usize]) -> Vec<Trial> {
        let trial = |(model, record): (usize, &Record)| Trial {
            name: record.name.clone(),
            relative_cost: record.cost / self.records[0].cost,
            unexplained: record.unexplained,
            chosen: chosen.contains(&model),
        };
        self.records.iter().enumerate().skip(1).map(trial).collect()
    }
}
