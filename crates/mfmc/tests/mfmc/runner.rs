//! Studies through a runner that keeps its outputs, as one for an outside simulator does.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use mfmc::{
    Error, Goal, Model, ModelInfo, Paid, Pilot, Planner, Request, Results, Runner, Statistic,
    Stream, Study,
};

use crate::ensembles::*;

type Key = (usize, Stream, u64);

/// Ishigami's outputs by sample id. A round with new runs is done, and then reported as pending.
struct Store<'a> {
    study: Study<'a>,
    outputs: Mutex<HashMap<Key, f64>>,
    read: Mutex<HashSet<Key>>,
}

impl<'a> Store<'a> {
    fn new(study: &Study<'a>) -> Self {
        Self { study: study.clone(), outputs: Mutex::default(), read: Mutex::default() }
    }

    /// Runs the study again and again, until nothing is pending.
    fn finish(&self, goal: Goal, paid: Paid) -> Results {
        let study = Study { planner: Planner { paid, ..Planner::default() }, ..self.study.clone() };
        loop {
            self.read.lock().unwrap().clear();
            match study.run(self, goal) {
                Err(Error::Runner(cause)) => assert_eq!(cause.to_string(), "pending"),
                other => return other.unwrap(),
            }
        }
    }

    fn unread(&self) -> usize {
        // The high-fidelity runs outside the groups only checked one study's extremes.
        let is_check = |&(model, stream, _): &Key| {
            let mut paid = Paid::default();
            paid.include(&Request { model, stream, indices: 0..1 });
            paid == Paid::default()
        };
        let (stored, read) = (self.outputs.lock().unwrap(), self.read.lock().unwrap());
        stored.keys().filter(|key| !read.contains(key) && !is_check(key)).count()
    }
}

impl Runner for Store<'_> {
    fn models(&self) -> Vec<ModelInfo> {
        ishigami().iter().map(Model::info).collect()
    }

    fn prepare(&self, requests: &[Request]) -> mfmc::Result<()> {
        let mut stored = self.outputs.lock().unwrap();
        let before = stored.len();
        for Request { model, stream, indices } in requests {
            let inputs = self.study.draw(*stream, indices.clone())?;
            let mut outputs = vec![0.0; inputs.len() / 3];
            ishigami()[*model].evaluator()(&inputs, &mut outputs).unwrap();
            stored.extend(indices.clone().map(|index| (*model, *stream, index)).zip(outputs));
        }
        if stored.len() > before { Err(Error::Runner("pending".into())) } else { Ok(()) }
    }

    fn outputs(&self) -> usize {
        1
    }

    fn fetch(&self, request: &Request, _: &[f64], outputs: &mut [f64]) -> mfmc::Result<()> {
        let (stored, mut read) = (self.outputs.lock().unwrap(), self.read.lock().unwrap());
        for (index, output) in request.indices.clone().zip(outputs) {
            let key = (request.model, request.stream, index);
            assert!(read.insert(key), "{key:?} is used twice");
            *output = stored[&key];
        }
        Ok(())
    }

    fn measured_cost(&self, _: usize, _: &dyn Fn(usize) -> Vec<f64>) -> mfmc::Result<f64> {
        unreachable!("the costs are declared")
    }
}

#[test]
fn outputs_kept_by_sample_id_give_the_same_results_as_models_in_the_process() {
    let (inputs, models) = (ishigami_inputs(), ishigami());
    let statistics =
        vec![Statistic::Mean, Statistic::Sobol, Statistic::SobolGroups(vec![vec![0, 2]])];
    let study = Study { seed: 3, statistics, ..Study::new(&inputs) };
    for goal in [Goal::Budget(200.0), Goal::Rmse(0.05)] {
        let store = Store::new(&study);
        let resumed = store.finish(goal, Paid::default());
        assert_eq!(resumed.outputs, study.run(&all(&models), goal).unwrap().outputs);
        assert_eq!(store.unread(), 0);
    }
}

#[test]
fn a_larger_budget_wastes_no_run() {
    let inputs = ishigami_inputs();
    for (seed, reuse_pilot) in [(0, false), (1, false), (2, true)] {
        let store = Store::new(&Study { seed, reuse_pilot, ..Study::new(&inputs) });
        let mut paid = Paid::default();
        for budget in [8.0, 12.0, 19.0, 19.5, 25.0, 60.0, 61.0, 61.0, 200.0] {
            let results = store.finish(Goal::Budget(budget), paid);
            assert_eq!(store.unread(), 0, "budget {budget}");
            assert!(
                (0.9 * budget..budget + 1e-9).contains(&results.cost),
                "{budget}: {}",
                results.cost
            );
            paid = results.paid;
        }
    }
}

#[test]
fn the_pilot_grows_with_the_job() {
    let (inputs, models) = (unit_inputs(1), [monomial(5, 1.0), monomial(3, 0.1)]);
    let size = |budget| {
        Study::new(&inputs).run(&all(&models), Goal::Budget(budget)).unwrap().pilot.samples()
    };
    assert!((10..=20).contains(&size(100.0)));
    assert_eq!(size(1e5), 256);
}

#[test]
fn a_study_continues_from_a_pilot_that_was_run_elsewhere() {
    let (inputs, models) = (unit_inputs(1), [monomial(2, 1.0), monomial(1, 0.01)]);
    let study = Study { pilot_size: Some(30), ..Study::new(&inputs) };
    let points = inputs.draw(0, Stream::PILOT, 0..30);
    let squares = points.iter().map(|z| z * z).collect();
    let pilot = Pilot::from_outputs(vec![squares, points], 30, &[1.0, 0.01]).unwrap();
    let continued = study.run_from(&all(&models), pilot, Goal::Rmse(1e-3)).unwrap();
    assert_close(continued.outputs[0].mean, 1.0 / 3.0, 1e-3);
    assert_eq!((continued.paid.pilot, continued.target_met), (30, Some(true)));
}

#[test]
fn a_plan_that_is_run_by_hand_gives_the_same_mean() {
    let (inputs, models) =
        (unit_inputs(1), [monomial(3, 1.0), monomial(2, 0.1), monomial(1, 0.01)]);
    let (study, runner) = (Study::new(&inputs), all(&models));
    let pilot = study.pilot(&runner, 30).unwrap();
    let plan = study.plan(&pilot, Goal::Budget(300.0)).unwrap();
    let results = study.execute(&runner, &pilot, &plan).unwrap();
    let run_group = |group: &mfmc::Group| {
        let points = inputs.draw(0, group.stream(), 0..group.samples);
        let run_model = |&model: &usize| points.iter().map(|z| z.powi(3 - model as i32)).collect();
        group.models.iter().map(run_model).collect()
    };
    let mut outputs: Vec<Vec<Vec<f64>>> = results.plan.groups.iter().map(run_group).collect();
    let (by_hand, expected) =
        (results.plan.estimate_mean(&outputs).unwrap(), results.outputs[0].mean);
    assert!((by_hand.estimate - expected.estimate).abs() < 1e-12);
    assert!((by_hand.std_error / expected.std_error - 1.0).abs() < 0.1);
    outputs[0][0].pop();
    assert!(results.plan.estimate_mean(&outputs).is_err());
}

#[test]
fn undeclared_costs_are_measured_and_progress_reaches_the_end() {
    let inputs = unit_inputs(1);
    let slow = |z: &[f64]| {
        std::thread::sleep(std::time::Duration::from_micros(500));
        z[0] * z[0]
    };
    let reported = Mutex::new(Vec::new());
    let progress = |fraction: f64| reported.lock().unwrap().push(fraction);
    let study = Study { progress: Some(&progress), ..Study::new(&inputs) };
    let fast = |z: &[f64]| z[0];
    let models = mfmc::Models::new(&[&slow, &fast]).unwrap();
    let pilot = study.pilot(&models, 10).unwrap();
    assert!(pilot.costs()[0] >= 500e-6 && pilot.costs()[1] > 0.0);

    let pilot = pilot.with_costs(&[1.0, 1e-3]).unwrap();
    study.execute(&models, &pilot, &study.plan(&pilot, Goal::Budget(30.0)).unwrap()).unwrap();
    let reported = reported.lock().unwrap();
    assert!(
        reported.is_sorted() && reported.len() > 2 && reported[reported.len() - 1] > 1.0 - 1e-9
    );
}
