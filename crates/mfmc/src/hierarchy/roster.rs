//! The models that a hierarchy has so far, with their outputs on the pilot.

use crate::error::Result;
use crate::inputs::{Inputs, Points, Stream};
use crate::model::Model;
use crate::models::Models;
use crate::pilot::Pilot;
use crate::runner::{Request, Runner};
use crate::source::Source;

/// The fewest samples on which the models are compared. The study may enlarge the pilot later.
const PILOT: usize = 32;

/// A model that has run on the pilot.
pub(super) struct Member<'a> {
    pub(super) model: Box<dyn Model + 'a>,
    pub(super) name: String,
    /// The seconds of one run.
    pub(super) cost: f64,
    /// 1 − ρ², for its correlation ρ with the full model, pooled over the outputs.
    pub(super) unexplained: f64,
    pilot: Vec<f64>,
}

/// The full model, followed by the others.
pub(super) struct Roster<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) seed: u64,
    pub(super) members: Vec<Member<'a>>,
    /// The number of samples in the pilot.
    pub(super) samples: usize,
}

impl<'a> Roster<'a> {
    /// Starts from the full model and the first samples of its pilot.
    pub(super) fn new(
        inputs: &'a Inputs,
        seed: u64,
        model: Box<dyn Model + 'a>,
        probe: &Pilot,
    ) -> Result<Self> {
        let (name, cost, pilot) =
            (model.info().label(0), probe.costs()[0], probe.runs()[0].clone());
        let members = vec![Member { model, name, cost, unexplained: 0.0, pilot }];
        let mut roster = Self { inputs, seed, members, samples: probe.samples().max(PILOT) };
        let missing = inputs.draw(seed, Stream::PILOT, probe.samples() as u64..PILOT as u64);
        let outputs = roster.run(0, &missing)?;
        roster.members[0].pilot.extend(outputs);
        Ok(roster)
    }

    /// Runs a model on the pilot, and adds it.
    pub(super) fn add(&mut self, model: Box<dyn Model + 'a>) -> Result<()> {
        let (index, info) = (self.members.len(), model.info());
        let (pilot, cost) = {
            let runner = Models::new(&[self.models(), vec![&*model]].concat())?;
            let draw = |samples: usize| self.draw(Stream::PILOT, samples);
            let pilot = self.fetch(&runner, index, &draw(self.samples))?;
            (pilot, info.cost.map_or_else(|| runner.measured_cost(index, &draw), Ok)?)
        };
        let outputs = vec![self.members[0].pilot.clone(), pilot.clone()];
        let pair = Pilot::from_outputs(outputs, self.samples, &[self.members[0].cost, cost])?;
        let (name, unexplained) = (info.label(index), unexplained(&pair));
        self.members.push(Member { model, name, cost, unexplained, pilot });
        Ok(())
    }

    /// The first `samples` inputs of a stream.
    pub(super) fn draw(&self, stream: Stream, samples: usize) -> Vec<f64> {
        self.inputs.draw(self.seed, stream, 0..samples as u64)
    }

    /// The outputs of one member for rows of inputs.
    pub(super) fn run(&self, member: usize, rows: &[f64]) -> Result<Vec<f64>> {
        self.fetch(&Models::new(&self.models())?, member, rows)
    }

    pub(super) fn models(&self) -> Vec<&dyn Model> {
        self.members.iter().map(|member| &*member.model).collect()
    }

    /// The pilot of all the members.
    pub(super) fn pilot(&self) -> Result<Pilot> {
        let outputs = self.members.iter().map(|member| member.pilot.clone()).collect();
        let costs: Vec<_> = self.members.iter().map(|member| member.cost).collect();
        let means: Vec<_> = self.members.iter().map(|member| member.model.info().mean).collect();
        Pilot::from_outputs(outputs, self.samples, &costs)?.with_known_means(&means)
    }

    /// Runs a model with the checks of a study, so that a failure of the full model is an error.
    fn fetch(&self, runner: &Models, model: usize, rows: &[f64]) -> Result<Vec<f64>> {
        let samples = rows.len() / self.inputs.dimension();
        let mut outputs = vec![0.0; samples * runner.outputs()];
        let points = Points::default();
        let source = Source::new(runner, self.inputs, self.seed, &points)?;
        // Models in this process go by the rows, and do not look at the stream.
        let request = Request { model, stream: Stream::PILOT, indices: 0..samples as u64 };
        source.prepare(&[])?;
        if samples > 0 {
            source.fetch(&request, rows, &mut outputs)?;
        }
        Ok(outputs)
    }
}

/// The part of the first model's variance that the second does not explain, over all outputs.
fn unexplained(pair: &Pilot) -> f64 {
    let (mut left, mut total) = (0.0, f64::MIN_POSITIVE);
    for covariance in (0..pair.outputs()).map(|output| pair.covariance(output)) {
        left += covariance.variance(0) * (1.0 - covariance.correlation(0, 1).powi(2));
        total += covariance.variance(0);
    }
    left / total
}
