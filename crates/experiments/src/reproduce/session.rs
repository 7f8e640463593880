//! What every part of a reproduction shares: its size, seeds, costs and progress bars.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use super::Args;
use super::costs::Costs;
use crate::Result;

/// The replicates of each figure in a quick run.
const QUICK_REPLICATES: usize = 3;

pub(super) struct Session {
    pub(super) seed: u64,
    pub(super) quick: bool,
    pub(super) costs: Costs,
    replicates: Option<usize>,
}

impl Session {
    pub(super) fn new(args: &Args) -> Result<Self> {
        let replicates = args.replicates.map(|count| count as usize);
        Ok(Self {
            seed: args.seed,
            quick: args.quick,
            costs: args.costs.as_deref().map_or(Ok(Costs::default()), Costs::replay)?,
            replicates: replicates.or(args.quick.then_some(QUICK_REPLICATES)),
        })
    }

    /// The replicates of a figure for which the paper has `paper` of them.
    pub(super) fn replicates(&self, paper: usize) -> usize {
        self.replicates.unwrap_or(paper)
    }

    /// A seed for one purpose, so that no part's samples depend on which other parts run.
    /// It is the FNV-1a hash of the run's seed and the purpose.
    pub(super) fn seed_for(&self, purpose: &str) -> u64 {
        let mix = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        format!("{}/{purpose}", self.seed).bytes().fold(0xcbf2_9ce4_8422_2325, mix)
    }

    /// Runs `work` with a seed of its own for each of `count` replicates, on all threads.
    pub(super) fn replicate<T: Send>(
        &self,
        purpose: &str,
        count: usize,
        work: impl Fn(u64) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let bar = progress(purpose, count);
        let replicate = |index| {
            let result = work(self.seed_for(&format!("{purpose}/{index}")));
            bar.inc(1);
            result
        };
        (0..count).into_par_iter().with_max_len(1).map(replicate).collect()
    }
}

/// A bar on a terminal's standard error, which clears itself when dropped.
pub(super) fn progress(message: &str, steps: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos:>3}/{len:3} {msg}");
    let bar = ProgressBar::new(steps as u64)
        .with_style(style.expect("the template is valid"))
        .with_message(message.to_owned())
        .with_finish(ProgressFinish::AndClear);
    bar.tick();
    bar
}
