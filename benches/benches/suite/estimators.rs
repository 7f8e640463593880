//! Allocation, the estimators' own time for each run, and how it scales with threads and sizes.

use criterion::{BenchmarkId, Criterion, Throughput};
use experiments::audit::ishigami;
use mfmc::{
    Covariance, Distribution, Goal, Inputs, Method, Model, Models, Planner, Statistic, Study, batch,
};

const UNIFORM: Distribution = Distribution::Uniform { lower: 0.0, upper: 1.0 };

pub(crate) fn benchmarks(criterion: &mut Criterion) {
    allocation(criterion);
    methods(criterion);
    sampling(criterion);
}

/// Each model is a noisier copy of the one before, and the last costs 10⁻⁵ of the first.
fn hierarchy(models: usize) -> (Covariance, Vec<f64>) {
    let depth = |model: usize| model as f64 / (models - 1) as f64;
    let variance = |model: usize| 1.0 + depth(model).powi(3);
    let row = |i: usize| (0..models).map(|j| variance(i.min(j))).collect();
    let covariance = Covariance::new(&(0..models).map(row).collect::<Vec<_>>()).unwrap();
    (covariance, (0..models).map(|model| 1e-5f64.powf(depth(model))).collect())
}

fn allocation(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("allocation");
    let planner = Planner { min_samples: 1, ..Planner::default() };
    for models in [3, 8, 20, 32] {
        let (covariance, costs) = hierarchy(models);
        group.bench_function(BenchmarkId::from_parameter(models), |bencher| {
            bencher.iter(|| planner.plan(&covariance, &costs, Goal::Budget(200.0)).unwrap());
        });
    }
}

/// Whole studies of Ishigami's three models, from the pilot to the intervals.
fn methods(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("study");
    let problem = ishigami();
    let models = problem.runner().unwrap();
    for method in [Method::Auto, Method::Blue, Method::Mfmc, Method::Mlmc, Method::Mc] {
        let study = Study {
            planner: Planner { method, ..Planner::default() },
            ..Study::new(&problem.inputs)
        };
        group.bench_function(format!("{method:?}"), |bencher| {
            bencher.iter(|| study.run(&models, Goal::Budget(200.0)).unwrap());
        });
    }
}

/// Plain sampling of a model that only copies its first input, so that all the time is ours.
struct Sampling {
    distribution: Distribution,
    inputs: usize,
    outputs: usize,
    statistic: Statistic,
    runs: u64,
    threads: usize,
}

fn sampling(criterion: &mut Criterion) {
    let base = || Sampling {
        distribution: UNIFORM,
        inputs: 1,
        outputs: 1,
        statistic: Statistic::Mean,
        runs: 1_000_000,
        threads: 1,
    };
    let cases = [
        ("mean", base()),
        ("two threads", Sampling { threads: 2, ..base() }),
        ("7 runs", Sampling { runs: 7, ..base() }),
        (
            "normal input",
            Sampling { distribution: Distribution::Normal { mean: 0.0, std_dev: 1.0 }, ..base() },
        ),
        ("200 inputs", Sampling { inputs: 200, runs: 10_000, ..base() }),
        ("100 outputs", Sampling { outputs: 100, runs: 10_000, ..base() }),
        ("10000 outputs", Sampling { outputs: 10_000, runs: 1000, ..base() }),
        ("exceedance", Sampling { statistic: Statistic::Exceedance(0.9), ..base() }),
        ("quantile", Sampling { statistic: Statistic::Quantile(0.9), ..base() }),
        ("Sobol, 3 inputs", Sampling { statistic: Statistic::Sobol, inputs: 3, ..base() }),
        ("Sobol, 200 inputs", Sampling { statistic: Statistic::Sobol, inputs: 200, ..base() }),
    ];
    let mut group = criterion.benchmark_group("sampling");
    for (name, case) in cases {
        let inputs = Inputs::new(vec![case.distribution; case.inputs]).unwrap();
        let study = Study { statistics: vec![case.statistic], ..Study::new(&inputs) };
        let model = copy_of_first(case.inputs, case.outputs);
        let (models, goal) = (Models::new(&[&model]).unwrap(), Goal::Budget(case.runs as f64));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(case.threads).build().unwrap();
        group.throughput(Throughput::Elements(case.runs)).bench_function(name, |bencher| {
            bencher.iter(|| pool.install(|| study.run(&models, goal).unwrap()));
        });
    }
}

fn copy_of_first(inputs: usize, outputs: usize) -> impl Model {
    let evaluator = move |points: &[f64], rows: &mut [f64]| {
        for (point, row) in points.chunks_exact(inputs).zip(rows.chunks_exact_mut(outputs)) {
            row.fill(point[0]);
        }
        Ok(())
    };
    batch(outputs, move || evaluator).with_cost(1.0)
}
