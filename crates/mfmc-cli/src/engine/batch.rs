//! The samples that go to a simulator together.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Round;
use crate::session::Session;
use crate::simulator::Outputs;
use crate::store::SeriesId;

/// Samples of one model. They may be of several series, so that a study with many, such as one of
/// Sobol indices, does not start a process for each.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Batch {
    pub(super) parts: Vec<Part>,
    /// How often a batch of one sample has failed.
    pub(super) failures: u32,
}

/// Consecutive samples of one series.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Part {
    pub(super) series: SeriesId,
    pub(super) samples: Range<u64>,
}

impl Batch {
    pub(super) fn size(&self) -> u64 {
        self.parts.iter().map(Part::size).sum()
    }

    /// The first `count` samples, and the rest.
    pub(super) fn split(&self, mut count: u64) -> [Self; 2] {
        let mut halves = [Vec::new(), Vec::new()];
        for &Part { series, ref samples } in &self.parts {
            let cut = samples.end.min(samples.start + count);
            count -= cut - samples.start;
            halves[0].push(Part { series, samples: samples.start..cut });
            halves[1].push(Part { series, samples: cut..samples.end });
        }
        halves.map(|parts| self.with_parts(parts))
    }

    /// The samples that a round asks for. A batch from an earlier run may have others.
    pub(super) fn within(&self, round: &Round) -> Self {
        let overlap = |part: &Part| {
            let wanted = &round.get(&part.series)?.indices;
            let samples = part.samples.start.max(wanted.start)..part.samples.end.min(wanted.end);
            Some(Part { series: part.series, samples })
        };
        self.with_parts(self.parts.iter().filter_map(overlap).collect())
    }

    /// The inputs, row by row.
    pub(super) fn inputs(&self, session: &Session, round: &Round) -> Vec<f64> {
        let draw = |part: &Part| session.draw(round[&part.series].stream, part.samples.clone());
        self.parts.iter().flat_map(draw).collect()
    }

    /// The parts that have outputs, each with its rows of them.
    pub(super) fn finished<'a>(&self, outputs: &'a Outputs) -> Vec<(Part, &'a [f64])> {
        let [finished, _] = self.split(outputs.row_count());
        let mut rest = &outputs.values[..];
        let with_rows = |part: Part| {
            let rows;
            (rows, rest) = rest.split_at(part.size() as usize * outputs.names.len());
            (part, rows)
        };
        finished.parts.into_iter().map(with_rows).collect()
    }

    fn with_parts(&self, mut parts: Vec<Part>) -> Self {
        parts.retain(|part| !part.samples.is_empty());
        Self { parts, failures: self.failures }
    }
}

impl Part {
    fn size(&self) -> u64 {
        self.samples.end - self.samples.start
    }
}
