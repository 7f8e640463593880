//! Steps in a model's output, about which another model could disagree unseen.
//!
//! Two models that jump at slightly different places agree on nearly every sample, and the variance
//! of their difference is then falsely 0. So the variance of a group allows for disagreements that
//! it has not met, of the size of the jumps that the samples show.

/// The number of disagreements allowed for. A group misses all of 2.5 expected ones in 8% of
/// studies, and 1.96 √1.6 = 2.5. It acts as the added counts of Agresti and Coull (1998) do.
pub(super) const UNSEEN: f64 = 1.6;

/// A step, and the most probability that a disagreement about it is taken to have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Jump {
    pub(super) size: f64,
    pub(super) probability: f64,
}

impl Jump {
    /// The sum of squares that the unseen disagreements among so many samples would add.
    fn unseen(self, samples: f64) -> f64 {
        self.size * self.size * UNSEEN.min(samples * self.probability)
    }
}

/// That sum for the jump that matters most.
pub(super) fn unseen<'a>(jumps: impl IntoIterator<Item = &'a Jump>, samples: f64) -> f64 {
    jumps.into_iter().map(|jump| jump.unseen(samples)).fold(0.0, f64::max)
}

/// The jumps that pairs of a smooth fit and a model's value leave room for.
///
/// Samples on the two sides of a jump have nearly the same fit and very different values. So the
/// steps in the residual between neighbours in the fit bound the jumps, in any number of inputs,
/// while a smooth error of the fit hardly shows in them. With no fit, the gaps between values do.
///
/// A step that only the few most extreme values lie beyond is itself rare, and so is a disagreement
/// about it: at most twice as likely as those values.
pub(super) fn find(values: &[f64], fits: Option<&[f64]>) -> Vec<Jump> {
    let pairs = fits.unwrap_or(values).iter().copied().zip(values.iter().copied());
    let mut pairs = Vec::from_iter(pairs.filter(|(_, value)| !value.is_nan()));
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut sorted = Vec::from_iter(pairs.iter().map(|pair| pair.1));
    sorted.sort_unstable_by(f64::total_cmp);

    // The largest step for each power of two of the number of values beyond it.
    let mut jumps =
        vec![Jump { size: 0.0, probability: 0.0 }; sorted.len().max(1).ilog2() as usize + 1];
    let mut least = 0.0;
    for [(fit, value), (next_fit, next)] in pairs.array_windows().copied() {
        let smooth = if fits.is_some() { next_fit - fit } else { 0.0 };
        let size = (next - value - smooth).abs().min((next - value).abs());
        if size > least {
            let below = sorted.partition_point(|&other| other <= value.min(next));
            let above = sorted.len() - sorted.partition_point(|&other| other < value.max(next));
            let beyond = below.min(above);
            let jump = &mut jumps[beyond.ilog2() as usize];
            if size > jump.size {
                *jump = Jump { size, probability: 2.0 * beyond as f64 / sorted.len() as f64 };
            }
            if 8 * beyond >= sorted.len() {
                least = size;
            }
        }
    }
    jumps.retain(|jump| jump.size > 0.0);
    jumps
}
