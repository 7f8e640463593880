//! All that a study has sampled, and how further runs are added to it.

use super::earlier::{Earlier, Runs};
use super::guard::Guard;
use super::jumps::Jump;
use super::kinship::Kinship;
use super::outliers::{Outliers, Suspect, Verdict};
use super::pilot::Pilot;
use super::series::{Series, join};
use super::surrogates::{Surrogates, Training};
use super::tally::{Scratch, Tally, add_columns, slots};
use crate::covariance::is_usable;
use crate::error::Result;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::inputs::Inputs;
use crate::plan::{Method, Slot};
use crate::points::{Design, REPLICATES};
use crate::statistics::{Frame, Layout};

/// The most samples that a series keeps. Weights and surrogates gain little from more.
const MAX_KEPT: usize = 2048;
/// The most values that it keeps of one model, or sums in its tallies, unless the outputs are more.
const MAX_VALUES: usize = 1 << 18;
/// The most tallies of a replicate of random samples. They give a variance 127 degrees of freedom.
const MAX_TALLIES: usize = 16;
/// How many times shorter the guard's reach is where the high-fidelity model can check what lies
/// beyond it. That leaves ten times what the pilot suggests, which a normal output never reaches.
const CHECKED_REACH: f64 = 1e3;
/// The least samples of a stream among which earlier runs are sought: eight times as many as a fit
/// takes, so that any further ones hardly matter.
const SOUGHT: usize = 8 * MAX_KEPT;

/// How the samples are turned into estimates.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) method: Method,
    pub(crate) sampling: Sampling,
    /// Whether all samples teach the weights, by cross-fitting, and not the pilot alone.
    pub(crate) revises: bool,
    pub(crate) uses_surrogates: bool,
    /// The mean squared error below which a better surrogate would only take time.
    pub(crate) tolerance: f64,
    pub(crate) confidence: f64,
}

/// The series of a study, with all that is fixed for reading them.
pub(crate) struct Samples<'a> {
    pub(super) inputs: &'a Inputs,
    pub(super) seed: u64,
    pub(crate) design: &'a Design,
    pub(crate) layout: Layout,
    /// Whether each output has a target that these samples are to meet.
    pub(crate) is_sought: Vec<bool>,
    pub(crate) rules: Rules,
    pub(crate) pilot: Pilot,
    /// The pilot's comes first.
    pub(crate) series: Vec<Series>,
    /// The high-fidelity runs that only checked outliers.
    pub(crate) checks: u64,
    /// By model, then output.
    pub(super) frames: Vec<Vec<Frame>>,
    pub(super) guards: Vec<Guard>,
    pub(super) kinship: Kinship,
    pub(super) verdicts: Vec<Verdict>,
    /// The cheap models' extremes at which the high-fidelity model has run, and its misses there.
    pub(super) probes: Vec<Suspect>,
    pub(super) misses: Vec<Vec<Jump>>,
    pub(super) surrogates: Surrogates,
    earlier: Earlier<'a>,
    /// The number of earlier runs that the surrogate is fitted to.
    pub(crate) taught: usize,
}

impl<'a> Samples<'a> {
    pub(crate) fn new(
        (inputs, seed, design): (&'a Inputs, u64, &'a Design),
        layout: Layout,
        rules: Rules,
        pilot: Pilot,
    ) -> Self {
        let mut samples = Self {
            inputs,
            seed,
            design,
            is_sought: (0..pilot.outputs())
                .map(|it| layout.goals.of(it).target.is_some())
                .collect(),
            layout,
            rules,
            pilot: pilot.clone(),
            series: vec![Series::new(ModelSet::default(), pilot.stream, None)],
            checks: 0,
            frames: Vec::new(),
            guards: Vec::new(),
            kinship: Kinship::default(),
            verdicts: Vec::new(),
            probes: Vec::new(),
            misses: Vec::new(),
            surrogates: Surrogates::default(),
            earlier: Earlier::default(),
            taught: 0,
        };
        samples.set_pilot(pilot);
        samples
    }

    /// Takes runs from before the study.
    pub(crate) fn set_earlier(&mut self, runs: &'a Runs) -> Result<()> {
        let earlier = Earlier::new(runs, self.inputs, self.outputs())?;
        if self.rules.uses_surrogates {
            self.earlier = earlier;
        }
        Ok(())
    }

    /// Fits the earlier runs, without those that lie on the streams of the high-fidelity model. A
    /// shifted stream is newer than any of them.
    fn teach(&mut self) {
        let (rows, is_first) = (self.earlier.rows().len(), self.taught == 0);
        for series in
            self.series.iter().filter(|it| it.models[0] == 0 && rows > 0 && !it.stream.is_shifted())
        {
            for point in 0..self.design.count() {
                let stream = self.design.stream(series.stream, point);
                if let Some(seed) = series.seed.filter(|_| !self.earlier.cleared.contains(&stream))
                {
                    let indices =
                        0..(SOUGHT.max(2 * rows) / self.design.count() + series.kept) as u64;
                    let samples = self.design.draw(self.inputs, seed, stream, indices);
                    self.earlier
                        .leave_out(&Vec::from_iter(samples.chunks_exact(self.inputs.dimension())));
                    self.earlier.cleared.push(stream);
                }
            }
        }
        let left = self.earlier.rows();
        if rows > 0 && (is_first || left.len() < rows) {
            self.taught = self.surrogates.teach(self.inputs, &left);
        }
    }

    /// Takes a pilot, which has the models of the one before it and perhaps more.
    pub(crate) fn set_pilot(&mut self, pilot: Pilot) {
        let ranked = self.layout.features.need_ranks();
        let covariances = Vec::from_iter((0..pilot.outputs()).map(|o| pilot.covariance(o)));
        self.kinship = Kinship::new(&covariances);
        for model in self.frames.len()..pilot.models() {
            let frame =
                |o: usize| Frame::new(pilot.values(model, o), covariances[o].sign(model), ranked);
            self.frames.push((0..pilot.outputs()).map(frame).collect());
            let guard = &pilot.guards()[model];
            self.guards.push(guard.narrowed(self.tolerance().max(1.0)));
            self.verdicts.push(Verdict::default());
        }
        // A pilot that was run for Sobol indices has the first point of a plain sample too.
        let values = self.design.count() * pilot.samples() * pilot.outputs();
        let runs = Vec::from_iter(pilot.piloted().iter().map(|m| pilot.runs[m][..values].to_vec()));
        self.series[0] = Series::new(pilot.piloted(), pilot.stream, pilot.seed);
        self.pilot = pilot;
        self.keep(0, &runs);
    }

    /// How far beyond the guard a value is taken as true until it is checked.
    fn tolerance(&self) -> f64 {
        if self.rules.revises { CHECKED_REACH } else { 0.0 }
    }

    pub(crate) fn outputs(&self) -> usize {
        self.pilot.outputs()
    }

    /// Whether every output has a target.
    pub(crate) fn has_only_targets(&self) -> bool {
        (0..self.outputs()).all(|output| self.layout.goals.of(output).target.is_some())
    }

    /// The number of samples that a series keeps: a power of two, at which the replicates are even.
    pub(crate) fn capacity(&self) -> u64 {
        let fitting = MAX_VALUES / (self.design.count() * self.outputs());
        1 << fitting.clamp(2 * REPLICATES, MAX_KEPT).ilog2()
    }

    /// Adds the runs of a series' next samples to those that it keeps.
    pub(crate) fn keep(&mut self, series: usize, runs: &[Vec<f64>]) {
        let mut outliers = std::mem::take(&mut self.series[series].outliers);
        let points = self.design.count();
        let own = &self.series[series];
        for (member, outliers) in outliers.iter_mut().enumerate() {
            self.scan(own, own.kept as u64, runs, member, outliers);
        }
        let own = &mut self.series[series];
        own.kept += runs[0].len() / (points * self.pilot.outputs());
        own.runs.iter_mut().zip(runs).for_each(|(old, new)| *old = join(old, new, points));
        own.outliers = outliers;
    }

    /// Notes the outliers in one member's runs, and says whether there are any.
    fn scan(
        &self,
        series: &Series,
        first: u64,
        runs: &[Vec<f64>],
        member: usize,
        outliers: &mut Outliers,
    ) -> bool {
        let (model, block) = (series.models[member], runs[0].len() / self.design.count());
        if model == 0 || self.guards[model].passes(&runs[member]) {
            return false;
        }
        for (point, rows) in runs[member].chunks_exact(block).enumerate() {
            let high_fidelity = (series.models[0] == 0).then(|| &runs[0][point * block..][..block]);
            let start = (self.design.stream(series.stream, point), first);
            outliers.scan(&self.guards[model], start, rows, high_fidelity);
        }
        true
    }

    /// Gives a series its tallies, and freezes the surrogates whose values they will sum.
    pub(crate) fn open_tallies(&mut self, series: usize) {
        let sums = REPLICATES * self.outputs() * slots(&self.layout.features);
        let each = 1 << (MAX_VALUES / sums).clamp(1, MAX_TALLIES).ilog2();
        let own = &mut self.series[series];
        let each = if own.is_scrambled() { 1 } else { each };
        own.tallies.resize(REPLICATES * each, Tally::default());
        own.models.iter().for_each(|&model| self.surrogates.freeze(model));
    }

    /// The number of sums in one of a series' tallies, for each of its models.
    pub(crate) fn tally_size(&self) -> usize {
        self.outputs() * slots(&self.layout.features)
    }

    /// Writes the values of a series' surrogates at some inputs of one of its tallies.
    pub(crate) fn predict(
        &self,
        series: &Series,
        tally: usize,
        inputs: &[f64],
        runs: &mut [Vec<f64>],
    ) {
        let replicate = tally / (series.tallies.len() / REPLICATES);
        for (&model, runs) in series.models.iter().zip(runs) {
            self.surrogates.predict(model, replicate, inputs, runs);
        }
    }

    /// The number of columns of a series.
    pub(crate) fn columns(&self, series: &Series) -> usize {
        series.models.len() * (1 + usize::from(self.rules.uses_surrogates))
    }

    /// Adds the batch in the scratch, whose first sample has the index `first`, to a tally.
    pub(crate) fn add(
        &self,
        series: &Series,
        first: u64,
        scratch: &mut Scratch,
        tally: &mut Tally,
    ) {
        let (size, members, points) = (self.tally_size(), series.models.len(), self.design.count());
        let Scratch { columns, values, repaired, runs } = scratch;
        let count = (runs[0].len() / (points * self.outputs())) as u64;
        columns.ratios =
            self.inputs.likelihood_ratios(self.seed, series.stream, first..first + count);
        tally.samples += count;
        tally.sums.resize(runs.len() * size, 0.0);
        tally.outliers.resize(members, Outliers::default());
        for (column, own) in runs.iter().enumerate() {
            let model = series.models[column % members];
            let (frames, guard) = (&self.frames[model], &self.guards[model]);
            let may_fail = self.may_fail(model) && column < members;
            let mut add = |runs: &[f64], factor: f64, sums: &mut [f64]| {
                columns.load(runs, points, frames);
                let (features, sums) = (&self.layout.features, &mut sums[column * size..][..size]);
                add_columns(
                    features,
                    [frames, &self.frames[0]],
                    may_fail,
                    (columns, values),
                    factor,
                    sums,
                );
            };
            if column >= members
                || !self.scan(series, first, runs, column, &mut tally.outliers[column])
            {
                add(own, 1.0, &mut tally.sums);
                continue;
            }
            repaired.clone_from(own);
            guard.open().repair(repaired);
            let has_far_out = !guard.passes(repaired);
            if has_far_out {
                tally.far_out.resize(members * size, 0.0);
                add(repaired, 1.0, &mut tally.far_out);
                guard.repair(repaired);
                add(repaired, -1.0, &mut tally.far_out);
            }
            add(repaired, 1.0, &mut tally.sums);
        }
    }

    pub(super) fn may_fail(&self, model: usize) -> bool {
        model == 0 && self.layout.success.is_some()
    }

    /// A member's kept runs, with the median where the verdict says so.
    pub(super) fn kept_runs(&self, series: &Series, member: usize) -> Vec<f64> {
        let (model, mut runs) = (series.models[member], series.runs[member].clone());
        let guard = &self.guards[model];
        if model > 0 && !guard.passes(&runs) {
            if self.verdicts[model].is_trusted { guard.open() } else { guard.clone() }
                .repair(&mut runs);
        }
        runs
    }

    /// Reviews the outliers that all the series have met.
    pub(crate) fn review(&mut self) {
        let tolerance = self.tolerance();
        for (model, verdict) in self.verdicts.iter_mut().enumerate().skip(1) {
            verdict.outliers = Outliers::default();
            for (series, member) in self.series.iter().filter_map(|s| Some((s, s.member(model)?))) {
                let tallied = series.used_tallies().map(|tally| &tally.outliers[member]);
                for outliers in [&series.outliers[member]].into_iter().chain(tallied) {
                    verdict.outliers.merge(outliers);
                    let is_new = |new: &&Suspect| {
                        new.high_fidelity.is_some()
                            && !verdict.checked.iter().any(|old| old.is_at(new))
                    };
                    let new = Vec::from_iter(outliers.suspects().filter(is_new).cloned());
                    verdict.checked.extend(new);
                }
            }
            verdict.review(&self.guards[0], tolerance);
        }
    }

    /// The cheap runs at whose inputs the high-fidelity model should run: outliers, each with its
    /// model, and then rare categories and extremes, with 0.
    pub(crate) fn unchecked(&self) -> Vec<(usize, Suspect)> {
        let of_model = |(model, verdict): (usize, &Verdict)| {
            verdict.unchecked().into_iter().map(move |suspect| (model, suspect))
        };
        let probes = self.unmet_categories().into_iter().chain(self.extremes()).map(|it| (0, it));
        self.verdicts.iter().enumerate().flat_map(of_model).chain(probes).collect()
    }

    /// Notes one high-fidelity run, at the input that some of those share.
    pub(crate) fn note_check<'s>(
        &mut self,
        suspects: impl Iterator<Item = &'s (usize, Suspect)>,
        row: &[f64],
    ) {
        self.checks += 1;
        for (model, suspect) in suspects {
            let checked = Suspect { high_fidelity: Some(row.to_vec()), ..suspect.clone() };
            if *model == 0 { &mut self.probes } else { &mut self.verdicts[*model].checked }
                .push(checked);
        }
    }

    /// The series that count, as a plan sees them.
    pub(crate) fn slots(&self) -> Vec<Slot> {
        let slot = |s: &Series| Slot {
            models: s.set(),
            stream: s.stream,
            samples: s.samples(),
            least: None,
        };
        self.series.iter().filter(|series| series.is_counted).map(slot).collect()
    }

    /// The cost of all the runs.
    pub(crate) fn cost(&self) -> f64 {
        let costs = self.pilot.costs();
        let each = costs.iter().enumerate().map(|(model, cost)| self.runs(model) as f64 * cost);
        each.sum::<f64>() + self.checks as f64 * costs[0]
    }

    /// The number of a model's runs for which the median stands in.
    pub(crate) fn failures(&self, model: usize) -> u64 {
        self.verdicts.get(model).map_or(0, Verdict::failures)
    }

    /// The kept high-fidelity values of an output.
    pub(crate) fn high_fidelity(&self, output: usize) -> impl Iterator<Item = f64> {
        let with_it = self.series.iter().filter(|series| series.models[0] == 0);
        with_it.flat_map(move |s| s.runs[0].iter().skip(output).step_by(self.outputs())).copied()
    }

    /// The kept high-fidelity runs whose inputs are known.
    pub(crate) fn high_fidelity_runs(&self) -> Runs {
        let mut runs = Runs::default();
        for series in self.surrogates.training.iter().flatten().filter(|it| it.models[0] == 0) {
            runs.inputs.extend(&series.inputs);
            runs.outputs.extend(&series.runs[0]);
        }
        runs
    }

    /// One output of a high-fidelity surrogate, for rows of inputs.
    pub(crate) fn surrogate(&self, inputs: &[f64], output: usize) -> Vec<f64> {
        let mut runs = Vec::new();
        self.surrogates.predict(0, 0, inputs, &mut runs);
        runs.into_iter().skip(output).step_by(self.outputs()).collect()
    }

    /// The number of runs of a model in all the series.
    pub(crate) fn runs(&self, model: usize) -> u64 {
        let samples = self.series.iter().filter(|s| s.member(model).is_some()).map(Series::samples);
        samples.sum::<u64>() * self.design.count() as u64
    }

    /// Learns from the kept runs: the surrogates, and the scale of an output that the pilot saw no
    /// change in, while no tally depends on it.
    pub(crate) fn learn(&mut self) {
        self.review();
        self.teach();
        let outputs = self.outputs();
        if self.rules.revises && self.series.iter().all(|series| series.tallies.is_empty()) {
            for output in (0..outputs).filter(|&output| self.guards[0].extents[output] == 0.0) {
                let values = Vec::from_iter(self.high_fidelity(output).filter(|&x| is_usable(x)));
                if values.len() >= 2 {
                    self.frames[0][output] =
                        Frame::new(values, 1.0, self.layout.features.need_ranks());
                }
            }
        }
        let training = |series: &'_ Series| {
            let (seed, kept) = (series.seed?, 0..series.kept as u64);
            let streams = (0..self.design.count()).map(|p| self.design.stream(series.stream, p));
            let draw = |stream: Stream| self.design.draw(self.inputs, seed, stream, kept.clone());
            Some(Training {
                models: series.models.clone(),
                samples: series.samples(),
                replicates: series.replicates()[..series.kept].to_vec(),
                inputs: streams.flat_map(draw).collect(),
                runs: (0..series.models.len()).map(|m| self.kept_runs(series, m)).collect(),
            })
        };
        // Plain random sampling needs no fit: its variance shows the model's jumps.
        let is_plain = self.rules.sampling == Sampling::Random && self.pilot.models() == 1;
        let wanted = (self.rules.uses_surrogates || !is_plain) && Surrogates::can_fit(self.inputs);
        let all = Vec::from_iter(self.series.iter().map(|s| wanted.then(|| training(s)).flatten()));
        let effort = (self.rules.uses_surrogates, self.rules.tolerance);
        self.surrogates.fit(
            (self.inputs, outputs),
            effort,
            (&self.pilot.costs, &self.kinship),
            all,
        );
        self.misses = self.misses();
    }
}
