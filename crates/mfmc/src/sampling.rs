//! Production: runs a plan's samples in parallel, and sums them in a fixed order.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;

use crate::allocation::{Group, Paid, Plan, Weighting, check_counts, group_cost};
use crate::error::{Result, require};
use crate::estimator::{Estimator, Layout, Reuse, Scratch, Tally};
use crate::pilot::Pilot;
use crate::results::{ModelResults, Results};
use crate::source::{Buffers, Source, batches};
use crate::statistic::Statistic;
use crate::stopping::{GroupState, next_counts};
use crate::study::Progress;

/// The number of leaves that a group is cut into at least, so that threads finish together.
const LEAVES: u64 = 32;
/// The number of values beyond which a leaf need not grow to hide the cost of starting it.
const LEAF_VALUES: u64 = 1 << 15;

/// A plan on its way.
pub(crate) struct Production<'a> {
    source: &'a Source<'a>,
    layout: &'a Layout,
    pilot: &'a Pilot,
    progress: Option<Progress<'a>>,
    estimator: Estimator<'a>,
    reuse: Option<Reuse>,
    plan: Plan,
    tallies: Vec<Tally>,
}

/// What the threads of one round share.
struct Round {
    failed: AtomicBool,
    spent: Mutex<f64>,
    cost: f64,
}

impl<'a> Production<'a> {
    pub(crate) fn new(
        source: &'a Source<'a>,
        layout: &'a Layout,
        pilot: &'a Pilot,
        plan: Plan,
        reuse_pilot: bool,
        progress: Option<Progress<'a>>,
    ) -> Result<Self> {
        check_plan(&plan, pilot)?;
        let samples = pilot.samples() as u64;
        let full = plan
            .groups
            .iter()
            .position(|g| g.models.len() == pilot.models() && g.samples >= samples);
        require!(
            !reuse_pilot || full.is_some(),
            "the plan was not made to reuse this pilot: plan again"
        );
        let reuse = full.filter(|_| reuse_pilot).map(|group| Reuse { group, samples });
        let estimator = Estimator::new(layout, pilot, &plan, reuse);
        let mut tallies: Vec<_> =
            (0..plan.groups.len()).map(|g| estimator.empty_tally(g)).collect();
        if let Some(Reuse { group, .. }) = reuse {
            estimator.add_pilot(group, pilot, &mut tallies[group]);
        }
        source.runner.planned(&plan);
        Ok(Self { source, layout, pilot, progress, estimator, reuse, plan, tallies })
    }

    /// How many of `samples` samples of a group come from its own stream and not the pilot.
    fn own(&self, group: usize, samples: u64) -> u64 {
        samples - self.reuse.filter(|reuse| reuse.group == group).map_or(0, |reuse| reuse.samples)
    }

    fn sample_cost(&self, group: usize) -> f64 {
        group_cost(&self.plan.groups[group].models, self.pilot.costs())
            * self.layout.points.count() as f64
    }

    /// Runs one round, which brings every group up to its planned count.
    pub(crate) fn sample(&mut self) -> Result<()> {
        let groups = &self.plan.groups;
        let missing =
            |g: usize| self.own(g, self.tallies[g].samples)..self.own(g, groups[g].samples);
        let requests =
            |g: usize| self.source.requests(&groups[g].models, groups[g].stream(), missing(g));
        self.source.prepare(&(0..groups.len()).flat_map(requests).collect::<Vec<_>>())?;
        let (outputs, expected) = (self.source.runner.outputs(), self.pilot.outputs());
        require!(
            outputs == expected,
            "the models have {outputs} outputs and the pilot {expected}: run a new pilot"
        );
        let count = |g: usize| groups[g].samples - self.tallies[g].samples;
        let cost = (0..groups.len()).map(|g| count(g) as f64 * self.sample_cost(g)).sum();
        let round = Round { failed: AtomicBool::new(false), spent: Mutex::new(0.0), cost };
        let each = (0..groups.len()).into_par_iter().with_max_len(1);
        let added: Vec<_> =
            each.map(|g| self.tally(&round, g, missing(g), self.leaf_size(count(g)))).collect();
        for (tally, added) in self.tallies.iter_mut().zip(added) {
            tally.merge(&added?);
        }
        Ok(())
    }

    /// The number of samples, out of `samples`, that one thread sums before it merges.
    fn leaf_size(&self, samples: u64) -> u64 {
        let values = (self.layout.points.count() * self.pilot.outputs()) as u64;
        let worth_a_tally = self.tallies[0].size() as u64 / values;
        let size = (samples / LEAVES).min(LEAF_VALUES / values).max(worth_a_tally);
        size.max(1).next_multiple_of(self.source.batch_size())
    }

    /// Halves the range down to leaves. The tree depends on the range alone, and so do the bits.
    fn tally(&self, round: &Round, group: usize, indices: Range<u64>, leaf: u64) -> Result<Tally> {
        let leaves = (indices.end - indices.start).div_ceil(leaf);
        if leaves <= 1 || round.failed.load(Ordering::Relaxed) {
            let tally = self.tally_leaf(round, group, indices);
            return tally.inspect_err(|_| round.failed.store(true, Ordering::Relaxed));
        }
        let middle = indices.start + leaves / 2 * leaf;
        let (left, right) = rayon::join(
            || self.tally(round, group, indices.start..middle, leaf),
            || self.tally(round, group, middle..indices.end, leaf),
        );
        let mut tally = left?;
        tally.merge(&right?);
        Ok(tally)
    }

    fn tally_leaf(&self, round: &Round, group: usize, indices: Range<u64>) -> Result<Tally> {
        let (models, stream) = (&self.plan.groups[group].models, self.plan.groups[group].stream());
        let mut tally = self.estimator.empty_tally(group);
        let (mut buffers, mut scratch) = (Buffers::default(), Scratch::default());
        let going = |_: &Range<u64>| !round.failed.load(Ordering::Relaxed);
        for batch in batches(indices, self.source.batch_size()).take_while(going) {
            let cost = (batch.end - batch.start) as f64 * self.sample_cost(group);
            self.source.read(models, stream, batch, &mut buffers)?;
            for ((&model, runs), failures) in
                models.iter().zip(&mut buffers.runs).zip(&mut tally.failures)
            {
                *failures += self.pilot.guard(model).map_or(0, |guard| guard.repair(runs));
            }
            let runs: Vec<&[f64]> = buffers.runs.iter().map(Vec::as_slice).collect();
            self.estimator.add(group, &runs, &mut tally, &mut scratch);
            if let Some(progress) = self.progress {
                let mut spent = round.spent.lock().unwrap_or_else(PoisonError::into_inner);
                *spent += cost;
                progress((*spent / round.cost).min(1.0));
            }
        }
        Ok(tally)
    }

    /// Samples on until every estimate of `statistic` has a standard error of at most `target`.
    pub(crate) fn refine(&mut self, statistic: &Statistic, target: f64) -> Result<()> {
        while let Some(shortfall) = self.estimator.shortfall(&self.tallies, statistic) {
            let state = |(index, group): (usize, &Group)| GroupState {
                count: group.samples as f64,
                cost: self.sample_cost(index),
                is_residual: group.models.len() > 1,
            };
            let states: Vec<_> = self.plan.groups.iter().enumerate().map(state).collect();
            let next = next_counts(&shortfall, target, &states)?;
            if states.iter().zip(&next).all(|(state, &count)| state.count == count) {
                break;
            }
            for (group, count) in self.plan.groups.iter_mut().zip(next) {
                group.samples = count as u64;
            }
            self.sample()?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Results {
        let mut paid = Paid { pilot: self.pilot.samples(), groups: Vec::new() };
        let (mut planned, mut cost) = (0.0, self.pilot.cost());
        for (index, group) in self.plan.groups.iter().enumerate() {
            let own = self.own(index, group.samples);
            paid.groups.push((group.models.clone(), own));
            planned += group.samples as f64 * self.sample_cost(index);
            cost += own as f64 * self.sample_cost(index);
        }
        self.plan.cost = planned;
        self.plan.variance = self.estimator.predicted_variance(&self.tallies);
        // With Sobol indices, only the points A and B of a sample count towards the mean.
        let points = self.layout.points.count();
        let plain_runs = cost / self.pilot.costs()[0] * points.min(2) as f64 / points as f64;
        Results {
            outputs: self.estimator.results(&self.tallies, plain_runs),
            models: (0..self.source.models.len()).map(|model| self.work(model)).collect(),
            plan: self.plan,
            cost,
            paid,
            pilot: self.pilot.clone(),
        }
    }

    fn work(&self, model: usize) -> ModelResults {
        let info = &self.source.models[model];
        let piloted = model < self.pilot.models();
        let mut work = ModelResults {
            name: info.label(model),
            evaluations: if piloted { self.pilot.runs_per_model() as u64 } else { 0 },
            failures: self.pilot.failures().get(model).copied().unwrap_or(0),
            cost: self.pilot.costs().get(model).copied().or(info.cost),
        };
        for (index, (group, tally)) in self.plan.groups.iter().zip(&self.tallies).enumerate() {
            if let Some(member) = group.models.iter().position(|&member| member == model) {
                work.evaluations +=
                    self.own(index, tally.samples) * self.layout.points.count() as u64;
                work.failures += tally.failures[member];
            }
        }
        work
    }
}

/// Checks a plan that may have been edited or read from a file.
fn check_plan(plan: &Plan, pilot: &Pilot) -> Result<()> {
    for (index, group) in plan.groups.iter().enumerate() {
        let models = &group.models;
        require!(
            models.is_sorted_by(|a, b| a < b) && models.last().is_some_and(|&m| m < pilot.models()),
            "the group {models:?} must list some of the pilot's {} models in ascending order",
            pilot.models()
        );
        require!(
            group.samples > 0 && plan.groups[..index].iter().all(|other| other.models != *models),
            "the group {models:?} must appear once in the plan, with at least one sample"
        );
    }
    require!(
        Weighting::new(plan, pilot.costs()).fits(),
        "the plan's groups do not fit its method, or none has the high-fidelity model: plan again"
    );
    check_counts(&plan.groups.iter().map(|group| group.samples as f64).collect::<Vec<_>>())
}
