//! A model as a system of differential equations, with a sample in each lane.

use pde_solvers::{Control, Diagonal, LANES, Lanes, Real, Stiff, System, simd};

use super::batch::{Batch, Inputs};
use super::engine::Frame;
use super::jacobian::Jacobian;
use super::{Model, Term};
use crate::linalg::{PANEL, Packed, gather_by};

/// Below this part of a sample's size, errors count absolutely and not relative to the state.
const FLOOR: f64 = 0.01;
/// The same for a sample that starts from rest, as a part of what its inputs could add in the span.
/// It is small, since a stiff model stays far below that.
const DRIVEN_FLOOR: f64 = 1e-8;
/// The evenly spaced times at which the size of an input function is taken.
const DRIVE_TIMES: u32 = 50;

/// One pack of a batch, in the coordinates z of a [`Frame`].
pub(super) struct Dynamics<'a> {
    model: &'a Model,
    frame: &'a Frame,
    batch: &'a Batch<'a>,
    /// The index of the sample in each lane, but for spare ones.
    samples: Vec<usize>,
    parameters: Vec<Lanes>,
    inputs: Vec<Lanes>,
    /// One sample's inputs, for the user's function to write.
    one_input: Vec<f64>,
    /// Each lane's own operators, if the model is interpolated.
    blended: Option<Packed<Lanes>>,
    /// The weight of each set of operators in those.
    weights: Vec<Lanes>,
    /// q = V z at the latest evaluation, unless V is the identity.
    point: Vec<Lanes>,
    features: Vec<Lanes>,
    /// The right-hand side of a pack of one sample, with its rows in the lanes.
    rows: Vec<Lanes>,
    rates: Vec<Lanes>,
    /// The norms below which errors count absolutely, and above which a state has diverged.
    floor: Lanes,
    ceiling: Lanes,
    times: &'a [f64],
    /// The first step to try, as a part of the span.
    first_step: f64,
    jacobian: Option<Jacobian>,
}

impl<'a> Dynamics<'a> {
    pub(super) fn new(
        model: &'a Model,
        frame: &'a Frame,
        batch: &'a Batch<'a>,
        times: &'a [f64],
        first_step: f64,
    ) -> Self {
        let zeros = |count| vec![Lanes::ZERO; count];
        Self {
            model,
            frame,
            batch,
            samples: Vec::with_capacity(LANES),
            parameters: zeros(model.ranges.len()),
            inputs: zeros(model.form.inputs),
            one_input: vec![0.0; model.form.inputs],
            blended: model.weights.as_ref().map(|_| Packed::zeros_like(&frame.operators[0])),
            weights: zeros(model.operators.len()),
            point: zeros(model.rank()),
            features: zeros(model.form.features()),
            rows: zeros(model.rank().div_ceil(LANES)),
            rates: zeros(model.rank()),
            floor: Lanes::ZERO,
            ceiling: Lanes::ZERO,
            times,
            first_step,
            jacobian: None,
        }
    }

    /// Takes on some `samples`, and writes their initial z to `state`. Spare lanes repeat the last.
    pub(super) fn load(&mut self, samples: impl Iterator<Item = usize>, state: &mut [Lanes]) {
        self.samples.clear();
        self.samples.extend(samples);
        let sample = |lane: usize| self.samples[lane.min(self.samples.len() - 1)];
        gather_by(self.batch.initial, sample, &mut self.point);
        gather_by(self.batch.parameters, sample, &mut self.parameters);
        if let Inputs::Constant(inputs) = self.batch.inputs {
            gather_by(inputs, sample, &mut self.inputs);
        }
        simd(
            #[inline(always)]
            || {
                self.interpolate();
                match &self.frame.modes {
                    Some([_, inverse]) => inverse.multiply(&self.point, state),
                    None => state.copy_from_slice(&self.point),
                }
                let size = norm(&self.point).at_least(Lanes::splat(self.model.scale));
                self.floor = (size * FLOOR).at_least(Lanes::splat(1e-100));
                let is_fitted = self.model.scale > 0.0;
                self.ceiling =
                    if is_fitted { size * self.batch.growth } else { Lanes::splat(1e150) };
            },
        );
        if let Some(absolute) = self.batch.absolute_tolerance {
            self.floor = Lanes::splat(absolute / self.batch.tolerance);
        } else if !self.batch.has_constant_inputs() && self.model.step.is_none() {
            self.floor = self.floor.at_least(self.largest_drive() * (DRIVEN_FLOOR * self.span()));
        }
    }

    fn end(&self) -> f64 {
        self.times[self.times.len() - 1]
    }

    fn span(&self) -> f64 {
        self.end() - self.times[0]
    }

    /// The largest norm of B u at the times asked for, and at evenly spaced ones.
    fn largest_drive(&mut self) -> Lanes {
        let (times, spacing) = (self.times, self.span() / f64::from(DRIVE_TIMES));
        let even = (0..DRIVE_TIMES).map(|k| times[0] + spacing * f64::from(k));
        let mut drive = vec![Lanes::ZERO; self.model.rank()];
        even.chain(times.iter().copied()).fold(Lanes::ZERO, |largest, time| {
            drive.fill(Lanes::ZERO);
            self.add_input(Lanes::splat(time), &mut drive);
            largest.at_least(norm(&drive))
        })
    }

    /// Sets each lane's rates to the diagonal of V⁻¹A V, where that is negative.
    pub(super) fn find_rates(&mut self) {
        for row in 0..self.model.rank() {
            let mut rate = Lanes::ZERO;
            for (block, columns) in self.model.form.columns_of(Term::Linear) {
                let diagonal = match &self.frame.modes {
                    Some([modes, _]) => {
                        columns.enumerate().fold(Lanes::ZERO, |sum, (k, column)| {
                            sum + self.entry(row, column) * modes.entry(k, row)
                        })
                    }
                    None => self.entry(row, columns.start + row),
                };
                rate += block.parameter.map_or(diagonal, |index| diagonal * self.parameters[index]);
            }
            self.rates[row] = rate.at_most(Lanes::ZERO);
        }
    }

    /// Where `state`, in plain coordinates, has not diverged.
    pub(super) fn is_bounded(&self, state: &[Lanes]) -> <Lanes as Real>::Mask {
        norm(state).less(self.ceiling)
    }

    #[inline(always)]
    fn interpolate(&mut self) {
        if let (Some(spline), Some(blended)) = (&self.model.weights, &mut self.blended) {
            for lane in 0..LANES {
                let values = spline.at(self.parameters[0].0[lane]);
                self.weights.iter_mut().zip(values).for_each(|(pack, value)| pack.0[lane] = value);
            }
            blended.blend(&self.frame.operators, &self.weights);
        }
    }

    #[inline(always)]
    fn entry(&self, row: usize, column: usize) -> Lanes {
        match &self.blended {
            Some(blended) => blended.entry(row, column),
            None => self.frame.operators[0].entry(row, column),
        }
    }

    fn update_inputs(&mut self, time: Lanes) {
        let Inputs::Varying(function) = self.batch.inputs else { return };
        // Integrators give a lane that has finished any time.
        let time = time.map(|time| time.max(self.times[0]).min(self.end()));
        for lane in 0..LANES {
            // A spare lane repeats the last sample, whose inputs are still in place.
            if let Some(&sample) = self.samples.get(lane) {
                self.one_input.fill(0.0);
                function(sample, time.0[lane], &mut self.one_input);
            }
            for (pack, &value) in self.inputs.iter_mut().zip(&self.one_input) {
                pack.0[lane] = value;
            }
        }
    }

    /// Adds the terms at `state`, all of them or `only` some, for the latest inputs.
    #[inline(never)]
    fn add_terms(&mut self, state: &[Lanes], only: Option<&[Term]>, out: &mut [Lanes]) {
        simd(
            #[inline(always)]
            || {
                let form = &self.model.form;
                let point = self.frame.restore(state, &mut self.point);
                form.fill(point, &self.inputs, &self.parameters, &mut self.features);
                if let Some(kept) = only {
                    for (_, columns) in
                        form.columns().filter(|(block, _)| !kept.contains(&block.term))
                    {
                        self.features[columns].fill(Lanes::ZERO);
                    }
                }
                match &self.blended {
                    Some(blended) => blended.add_product(&self.features, out),
                    None if out.len() > PANEL && self.samples.len() == 1 => {
                        self.frame.single.multiply(&self.features, &mut self.rows);
                        for (row, out) in out.iter_mut().enumerate() {
                            *out += Lanes::splat(self.rows[row / LANES].0[row % LANES]);
                        }
                    }
                    None => self.frame.operators[0].add_product(&self.features, out),
                }
            },
        );
    }
}

#[inline(always)]
fn norm(vector: &[Lanes]) -> Lanes {
    let mut sum = Lanes::ZERO;
    for &value in vector {
        sum += value * value;
    }
    sum.sqrt()
}

impl System for Dynamics<'_> {
    type Value = Lanes;

    fn dimension(&self) -> usize {
        self.model.rank()
    }

    fn add_linear(&mut self, state: &[Lanes], out: &mut [Lanes]) {
        self.add_terms(state, Some(&[Term::Linear]), out);
    }

    fn add_nonlinear(&mut self, state: &[Lanes], out: &mut [Lanes]) {
        self.add_terms(
            state,
            Some(&[Term::Constant, Term::Quadratic, Term::Cubic, Term::Bilinear]),
            out,
        );
    }

    fn add_input(&mut self, time: Lanes, out: &mut [Lanes]) {
        self.update_inputs(time);
        simd(
            #[inline(always)]
            || {
                for (block, columns) in self.model.form.columns_of(Term::Input) {
                    for (column, &input) in columns.zip(&self.inputs) {
                        let input = block.parameter.map_or(input, |k| input * self.parameters[k]);
                        match &self.blended {
                            Some(blended) => blended.add_column(column, input, out),
                            None => self.frame.operators[0].add_column(column, input, out),
                        }
                    }
                }
            },
        );
    }

    #[inline(always)]
    fn next_breakpoint(&self, time: Lanes) -> Lanes {
        let all = self.batch.breakpoints;
        let next = |time| all.get(all.partition_point(|&point| point <= time)).copied();
        match all {
            [] => Lanes::splat(f64::INFINITY),
            _ => time.map(|time| next(time).unwrap_or(f64::INFINITY)),
        }
    }

    /// A longest step that the batch sets takes the place of the default, even if it is infinite.
    fn has_input(&self) -> bool {
        !self.batch.has_constant_inputs() && self.batch.longest_step.is_none()
    }

    fn longest_step(&self) -> f64 {
        self.batch.longest_step.unwrap_or(f64::INFINITY)
    }

    fn add_rate(&mut self, time: Lanes, state: &[Lanes], out: &mut [Lanes]) {
        self.update_inputs(time);
        self.add_terms(state, None, out);
    }

    fn first_step(&self, span: f64, _control: &Control) -> Lanes {
        Lanes::splat(self.first_step * span)
    }

    /// Relative to the norm of q at or near the step's end. Beyond the ceiling no step passes,
    /// so the integrator stops at the time of crossing it.
    #[inline(always)]
    fn error_norm(
        &self,
        _time: Lanes,
        state: &[Lanes],
        error: &[Lanes],
        control: &Control,
    ) -> Lanes {
        let size = norm(if self.frame.modes.is_some() { &self.point } else { state });
        let relative = norm(error) / (size.at_least(self.floor) * control.relative);
        Lanes::select(size.less(self.ceiling), relative, Lanes::splat(f64::INFINITY))
    }
}

impl Diagonal for Dynamics<'_> {
    #[inline(always)]
    fn rates(&self) -> &[Lanes] {
        &self.rates
    }
}

/// Only in plain coordinates.
impl Stiff for Dynamics<'_> {
    fn factor(&mut self, time: Lanes, state: &[Lanes], shift: Lanes) {
        self.update_inputs(time);
        let jacobian = self.jacobian.get_or_insert_with(|| Jacobian::new(&self.model.form));
        let variables = [state, &self.inputs, &self.parameters];
        match &self.blended {
            Some(blended) => jacobian.factor(blended, variables, shift),
            None => jacobian.factor(&self.frame.operators[0], variables, shift),
        }
    }

    fn solve(&mut self, rhs: &mut [Lanes]) {
        if let Some(jacobian) = &self.jacobian {
            jacobian.solve(rhs);
        }
    }

    fn is_autonomous(&self) -> bool {
        self.batch.has_constant_inputs()
    }
}
