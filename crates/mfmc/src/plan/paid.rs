//! The record of samples that earlier runs have paid for.

use serde::{Deserialize, Serialize};

use crate::ids::{Request, Sampling};

/// Samples that are already paid for, which a new plan takes as lower bounds.
///
/// They count towards the budget, which is the total over all runs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Paid {
    /// The size of a random pilot. It is 0 for scrambled points, whose pilot is the first group.
    pub pilot: usize,
    /// The models of each group, in ascending order, with its number of samples.
    pub groups: Vec<(Vec<usize>, u64)>,
}

impl Paid {
    /// Counts the samples up to the end of a request as paid for.
    pub fn include(&mut self, request: &Request) {
        if request.stream.is_pilot() {
            self.pilot = self.pilot.max(request.indices.end as usize);
        } else if let Some(models) = request.stream.models()
            && models.contains(request.model)
        {
            let paid = self.samples_mut(models.iter().collect());
            *paid = request.indices.end.max(*paid);
        }
    }

    /// The sampling of the samples, if there are any. A study that builds on them keeps it.
    pub fn sampling(&self) -> Option<Sampling> {
        let has_any = self.pilot > 0 || self.groups.iter().any(|(_, samples)| *samples > 0);
        has_any.then_some(if self.pilot == 0 { Sampling::Sobol } else { Sampling::Random })
    }

    /// The count of a group, which is added if it is new.
    pub(crate) fn samples_mut(&mut self, models: Vec<usize>) -> &mut u64 {
        let index =
            self.groups.iter().position(|(group, _)| *group == models).unwrap_or_else(|| {
                self.groups.push((models, 0));
                self.groups.len() - 1
            });
        &mut self.groups[index].1
    }
}
