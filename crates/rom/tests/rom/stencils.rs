//! Projection keeps every term: sources, stencils, coupled fields and mass matrices.

use std::cell::Cell;
use std::f64::consts::TAU;

use rom::faer::{Mat, MatRef, mat};
use rom::pde_solvers::{
    Assembled, Control, Discretisation, DormandPrince, ExponentialAdams, Integrator, Real,
    Rosenbrock, System, Terms, snapshots,
};
use rom::{Deim, Error, Pod, PodDeim, PodOptions, Pointwise, Rank, Save, Selection, StencilDeim};

use crate::common::assert_close;
use crate::files::check_saving;

const CONTROL: Control = Control::tolerance(1e-9);

/// y′ = `offset` − y − y³ + `input`(t) in each of two unknowns, with the offset in the wrong place.
struct Forced {
    input: fn(f64) -> f64,
    offset: f64,
}

impl System for Forced {
    type Value = f64;

    fn dimension(&self) -> usize {
        2
    }

    fn add_linear(&mut self, state: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(state).for_each(|(out, y)| *out += self.offset - y);
    }

    fn add_nonlinear(&mut self, state: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(state).for_each(|(out, y)| *out -= y.powi(3));
    }

    fn add_input(&mut self, time: f64, out: &mut [f64]) {
        out.iter_mut().for_each(|out| *out += (self.input)(time));
    }
}

impl Pointwise<f64> for Forced {
    fn nonlinear(&self, _node: usize, value: &mut [f64]) {
        value[0] = -value[0].powi(3);
    }

    fn input(&self, time: f64, input: &mut [f64]) {
        input[0] = (self.input)(time);
    }
}

fn project(input: fn(f64) -> f64, offset: f64) -> rom::Result<PodDeim> {
    project_system(Forced { input, offset })
}

fn project_system(mut system: impl System<Value = f64>) -> rom::Result<PodDeim> {
    let pod = Pod::fit(mat![[1.0, -0.3], [-0.2, 1.0]].as_ref(), Rank::Exactly(2))?;
    PodDeim::fit(&pod, &Deim::fit(pod.basis(), Selection::Greedy)?, &mut system)
}

fn at_five(model: &PodDeim, input: fn(f64) -> f64) -> rom::Result<f64> {
    let mut solver = model.solver(Forced { input, offset: 0.0 }, DormandPrince::new(CONTROL));
    let mut state = [0.5; 2];
    solver.solve(&mut state, &[0.0, 5.0])?.check(0)?;
    Ok(state[1])
}

#[test]
fn a_constant_source_is_kept_once_and_is_saved() {
    let model = project(|_| 1.0, 0.0).unwrap();
    check_saving(&model, |model| drop(at_five(&model, |_| 1.0)));
    let loaded = PodDeim::from_bytes(&model.to_bytes().unwrap()).unwrap();
    for model in [loaded, model.with_input(mat![[1.0], [1.0]].as_ref()).unwrap()] {
        assert_close(&[at_five(&model, |_| 1.0).unwrap()], &[0.682326], 1e-6);
    }
}

#[test]
fn a_term_that_would_be_lost_is_refused() {
    let inputs: [fn(f64) -> f64; 3] =
        [f64::sin, |time| f64::from(time > 1.0), |time| f64::from((4.0..4.3).contains(&time))];
    for input in inputs {
        let model = project(input, 0.0).unwrap();
        assert!(matches!(at_five(&model, input), Err(Error::MissingInput)));
        assert!(model.clone().with_input(mat![[1.0], [0.0]].as_ref()).is_err());
        let (mut full, times) =
            ([0.5; 2], (0..=50).map(|k| f64::from(k) / 10.0).collect::<Vec<_>>());
        let mut system = Forced { input, offset: 0.0 };
        let _ = DormandPrince::new(CONTROL).integrate(&mut system, &mut full, &times, |_, _| {});
        let found = at_five(&model.with_input(mat![[1.0], [1.0]].as_ref()).unwrap(), input);
        assert_close(&[found.unwrap()], &full[1..], 1e-6);
    }
    assert!(project(|_| 0.0, 1.0).unwrap_err().to_string().contains("add_linear"));
}

/// Two unknowns, with `offset` in the linear term and `extra` in the rate alone.
#[derive(Clone, Copy)]
struct Parts {
    offset: f64,
    nonlinear: fn(&[f64]) -> [f64; 2],
    input: fn(f64) -> [f64; 2],
    extra: fn(f64) -> f64,
    breakpoints: &'static [f64],
}

impl System for Parts {
    type Value = f64;

    fn dimension(&self) -> usize {
        2
    }

    fn add_linear(&mut self, state: &[f64], out: &mut [f64]) {
        out[0] += self.offset - state[0];
    }

    fn add_nonlinear(&mut self, state: &[f64], out: &mut [f64]) {
        out.iter_mut().zip((self.nonlinear)(state)).for_each(|(out, term)| *out += term);
    }

    fn add_input(&mut self, time: f64, out: &mut [f64]) {
        out.iter_mut().zip((self.input)(time)).for_each(|(out, term)| *out += term);
    }

    fn add_rate(&mut self, time: f64, state: &[f64], out: &mut [f64]) {
        self.add_linear(state, out);
        self.add_nonlinear(state, out);
        self.add_input(time, out);
        out[1] += (self.extra)(time);
    }

    fn next_breakpoint(&self, time: f64) -> f64 {
        self.breakpoints.iter().copied().find(|&next| next > time).unwrap_or(f64::INFINITY)
    }
}

#[test]
fn hidden_terms_are_found() {
    let nonlinear = |y: &[f64]| [y[0].sqrt(), y[1].ln()];
    let sound =
        Parts { offset: 0.0, nonlinear, input: |_| [0.0; 2], extra: |_| 0.0, breakpoints: &[] };
    assert!(project_system(sound).is_ok());
    for (system, cause) in [
        (Parts { offset: 1.0, nonlinear: |_| [f64::NAN; 2], ..sound }, "add_linear"),
        (Parts { extra: f64::sin, ..sound }, "add_rate"),
        (Parts { nonlinear: |y| [y[0] * y[1], y[1]], ..sound }, "StencilDeim"),
    ] {
        assert!(project_system(system).unwrap_err().to_string().contains(cause), "{cause}");
    }

    let short_pulse = |time| [0.0, f64::from((4.0..4.01).contains(&time))];
    for system in [
        Parts { input: short_pulse, breakpoints: &[4.0, 4.01], ..sound },
        Parts { input: |time| [1.0, time.sin()], ..sound },
        Parts { input: |time| [0.0, time.sqrt().recip()], ..sound },
    ] {
        let model = project_system(system).unwrap();
        assert!(matches!(at_five(&model, |_| 0.0), Err(Error::MissingInput)));
        assert!(model.clone().with_input(mat![[1.0], [0.0]].as_ref()).is_err());
        assert!(model.with_input(Mat::identity(2, 2).as_ref()).is_ok());
    }
}

/// Linear elements on a ring for uₜ + u uₓ = κ uₓₓ + sin t · sin 2πx and vₜ + u vₓ = κ vₓₓ − c v,
/// where v is a million times smaller than u.
#[derive(Clone)]
struct Carried<V> {
    diffusivity: V,
    decay: V,
}

impl<V: Real> Terms for Carried<V> {
    type Value = V;

    fn nonlinear(&self, _node: usize, values: &[V], out: &mut [V]) {
        for field in 0..2 {
            out[field] = values[2] * (values[field] - values[4 + field]) * 0.5;
        }
    }

    fn coefficient(&self, operator: usize) -> V {
        [self.diffusivity, self.decay][operator]
    }

    fn input(&self, time: V, input: &mut [V]) {
        input[0] = time.sine_cosine().0;
    }
}

fn ring(nodes: usize) -> rom::Result<Discretisation> {
    let h = 1.0 / nodes as f64;
    let stencil = move |node: usize| [nodes - 1, 0, 1].map(|shift| (node + shift) % nodes);
    let band = |rows: std::ops::Range<usize>, values: [f64; 3]| {
        rows.flat_map(move |row| {
            let columns = stencil(row % nodes).map(|node| row / nodes * nodes + node);
            columns.into_iter().zip(values).map(move |(column, value)| (row, column, value))
        })
    };
    let mass = [h / 6.0, 4.0 * h / 6.0, h / 6.0];
    Ok(Discretisation::new(nodes, 2)?
        .with_operator(band(0..2 * nodes, [1.0 / h, -2.0 / h, 1.0 / h]))?
        .with_operator(band(nodes..2 * nodes, mass.map(|entry| -entry)))?
        .with_mass(band(0..2 * nodes, mass))?
        .with_input(1, (0..nodes).map(|node| (node, 0, h * (TAU * h * node as f64).sin())))?
        .with_stencil(stencil)?)
}

fn start(nodes: usize) -> Vec<f64> {
    let angle = |row: usize| TAU * row as f64 / nodes as f64;
    let value =
        |row| if row < nodes { 0.5 + 0.5 * angle(row).sin() } else { 1e-6 * angle(row).cos() };
    (0..2 * nodes).map(value).collect()
}

/// The states and the nonlinear terms of one trajectory.
fn carry(nodes: usize, diffusivity: f64, decay: f64) -> [Vec<f64>; 2] {
    let mut system = Assembled::new(&ring(nodes).unwrap(), Carried { diffusivity, decay });
    let times: Vec<f64> = (0..=20).map(|k| f64::from(k) / 40.0).collect();
    let run = snapshots(&mut DormandPrince::new(CONTROL), &mut system, &mut start(nodes), &times);
    let run = run.unwrap().remove(0);
    [run.states, run.nonlinear]
}

fn reduce(nodes: usize, rank: usize) -> StencilDeim {
    let runs =
        [(0.03, 0.0), (0.03, 1.0), (0.06, 0.0), (0.06, 1.0)].map(|(a, b)| carry(nodes, a, b));
    let gather = |part: usize| -> Mat<f64> {
        let values = runs.each_ref().map(|run| &run[part][..]).concat();
        MatRef::from_column_major_slice(&values, 2 * nodes, 84).to_owned()
    };
    let options = PodOptions { centre: true, scaled_variables: Some(2), ..PodOptions::default() };
    let pod = Pod::fit_with(gather(0).as_ref(), Rank::Exactly(rank), &options).unwrap();
    let (full, terms) = (ring(nodes).unwrap(), Rank::Exactly(rank + 4));
    StencilDeim::fit(&full, &pod, gather(1).as_ref(), terms, Selection::Pivoted).unwrap()
}

#[test]
fn coupled_fields_with_stencils_converge_with_the_rank_on_any_grid() {
    for (nodes, rank, tolerance) in [(40, 8, 2e-2), (40, 22, 1e-4), (80, 22, 1e-4)] {
        let (model, terms) = (reduce(nodes, rank), Carried { diffusivity: 0.04, decay: 0.6 });
        assert!(model.points().len() <= rank + 4);
        let mut states = [start(nodes), start(nodes), start(nodes)];
        let ([first, second, third], times) = (&mut states, [0.0, 0.5]);
        let _ = model.solver(terms.clone(), DormandPrince::new(CONTROL)).solve(first, &times);
        let _ = model.solver(terms.clone(), Rosenbrock::new(CONTROL)).solve(second, &times);
        let mut solver = model.solver(terms, ExponentialAdams::new(CONTROL));
        let mut coordinates = vec![0.0; rank];
        solver.compress(third, &mut coordinates).unwrap();
        solver.advance(&mut coordinates, &times).unwrap().check(0).unwrap();
        solver.reconstruct(&coordinates, third).unwrap();

        let exact = carry(nodes, 0.04, 0.6)[0].split_off(40 * nodes);
        for state in states {
            assert_close(&state[..nodes], &exact[..nodes], tolerance);
            assert_close(&state[nodes..], &exact[nodes..], 1e-6 * tolerance);
        }
    }
}

/// Counts the values that F reads.
struct Counted<'a>(&'a Cell<usize>);

impl Terms for Counted<'_> {
    type Value = f64;

    fn nonlinear(&self, _node: usize, values: &[f64], _out: &mut [f64]) {
        self.0.set(self.0.get() + values.len());
    }

    fn input(&self, _time: f64, _input: &mut [f64]) {}
}

#[test]
fn the_work_of_an_evaluation_does_not_depend_on_the_grid() {
    for nodes in [20, 60] {
        let (model, read) = (reduce(nodes, 4), Cell::new(0));
        let mut solver = model.solver(Counted(&read), DormandPrince::new(CONTROL));
        solver.system_mut().add_rate(0.0, &[1.0; 4], &mut [0.0; 4]);
        // Two fields on a stencil of three, at up to eight points.
        assert!((6..=48).contains(&read.get()), "{read:?}");
    }
}

#[test]
fn a_stiff_reduced_model_takes_few_implicit_steps() {
    let terms = Carried { diffusivity: 0.04, decay: 1e8 };
    let mut solver = reduce(16, 6).solver(terms, Rosenbrock::new(Control::tolerance(1e-6)));
    let outcome = solver.solve(&mut start(16), &[0.0, 0.5]).unwrap();
    assert!(outcome.check(0).is_ok() && outcome.steps(0) < 200, "{outcome:?}");
}

#[test]
fn a_stencil_model_survives_saving() {
    let terms = || Carried { diffusivity: 0.04, decay: 0.6 };
    check_saving(&reduce(6, 2), |model| drop(model.solver(terms(), DormandPrince::new(CONTROL))));
}
