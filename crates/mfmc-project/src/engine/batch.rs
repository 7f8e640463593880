//! The samples that go to a simulator together.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::simulator::Outputs;
use crate::store::SeriesId;

/// Samples of one model. They may be of several series, so that a study with many, such as one of
/// Sobol indices, does not start a process for each.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Batch {
    pub(crate) parts: Vec<Part>,
    pub(crate) purpose: Purpose,
    /// Whether its samples have been out before, so that later ones may be finished.
    pub(crate) is_retry: bool,
    /// How often a batch of one sample has failed.
    pub(crate) failures: u32,
    /// How many of those failures came since its model last gave outputs.
    pub(crate) setbacks: u32,
    /// How often the cluster has taken it off a node.
    pub(crate) displacements: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    /// The outputs are stored.
    #[default]
    Sample,
    /// Only the time is of use.
    Timing,
    /// A stored sample runs again, to see what the model gives now.
    Check,
}

/// Consecutive samples of one series.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Part {
    pub(crate) series: SeriesId,
    pub(crate) samples: Range<u64>,
}

impl Batch {
    pub(crate) fn of(series: SeriesId, samples: Range<u64>, purpose: Purpose) -> Self {
        Self { parts: vec![Part { series, samples }], purpose, ..Self::default() }
    }

    pub(crate) fn size(&self) -> u64 {
        self.parts.iter().map(Part::size).sum()
    }

    /// The first `count` samples, and the rest.
    pub(crate) fn split(&self, mut count: u64) -> [Self; 2] {
        let mut halves = [Vec::new(), Vec::new()];
        for &Part { series, ref samples } in &self.parts {
            let cut = samples.end.min(samples.start.saturating_add(count));
            count -= cut - samples.start;
            halves[0].push(Part { series, samples: samples.start..cut });
            halves[1].push(Part { series, samples: cut..samples.end });
        }
        halves.map(|parts| self.with_parts(parts))
    }

    /// The parts that have outputs, each with its rows of them.
    pub(crate) fn finished<'a>(&self, outputs: &'a Outputs) -> Vec<(Part, &'a [f64])> {
        let [finished, _] = self.split(outputs.row_count());
        let mut rest = &outputs.values[..];
        let with_rows = |part: Part| {
            let rows;
            (rows, rest) = rest.split_at(part.size() as usize * outputs.names.len());
            (part, rows)
        };
        finished.parts.into_iter().map(with_rows).collect()
    }

    pub(crate) fn with_parts(&self, mut parts: Vec<Part>) -> Self {
        parts.retain(|part| !part.samples.is_empty());
        Self { parts, ..*self }
    }
}

impl Part {
    fn size(&self) -> u64 {
        self.samples.end - self.samples.start
    }
}
