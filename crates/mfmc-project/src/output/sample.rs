//! The few runs that the report's figures show.

use mfmc::Stream;

/// The most samples of a group. A CDF's band is then ± 0.02.
const MOST_SAMPLES: usize = 4096;
/// The most numbers of a group, unless that leaves too few samples to draw.
const MOST_NUMBERS: usize = 1 << 19;
const FEWEST_SAMPLES: usize = 32;

/// Runs of the high-fidelity model at inputs that follow the study's distribution, with the cheap
/// models' runs at the same inputs.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sample {
    /// The first samples of each group that has the high-fidelity model.
    pub groups: Vec<SampleGroup>,
}

/// Samples on which the same models ran.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct SampleGroup {
    /// A row for each sample.
    pub inputs: Vec<f64>,
    /// For each model, a row for each sample that it ran on, from the first. NaN is a failed run.
    pub outputs: Vec<Vec<f64>>,
}

/// Whether a stream's high-fidelity runs are draws of the inputs that nothing has picked or moved.
pub(super) fn is_plain(stream: Stream) -> bool {
    stream.is_sampled_by(0) && !stream.is_further_point()
}

/// The samples of a group to keep, in a study with so many of each.
pub(super) fn capacity(inputs: usize, outputs: usize, models: usize) -> u64 {
    (MOST_NUMBERS / (inputs + outputs * models)).clamp(FEWEST_SAMPLES, MOST_SAMPLES) as u64
}

/// A sample as columns of one length, with NaN where a model failed or did not run.
pub(super) struct Columns<'a> {
    pub(super) sample: &'a Sample,
    /// The lengths of a row of each kind.
    pub(super) inputs: usize,
    pub(super) outputs: usize,
}

impl Columns<'_> {
    pub(super) fn input(&self, input: usize) -> Vec<f64> {
        let groups = self.sample.groups.iter();
        groups.flat_map(|it| it.inputs.chunks_exact(self.inputs)).map(|row| row[input]).collect()
    }

    pub(super) fn output(&self, model: usize, output: usize) -> Vec<f64> {
        let mut column = Vec::new();
        for SampleGroup { inputs, outputs } in &self.sample.groups {
            let value = |row: usize| outputs.get(model)?.get(row * self.outputs + output).copied();
            column
                .extend((0..inputs.len() / self.inputs).map(|row| value(row).unwrap_or(f64::NAN)));
        }
        column
    }
}
