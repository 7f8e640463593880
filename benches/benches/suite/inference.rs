//! Operator inference: predictions across ranks, batches and times, fits, and the Burgers models.

use criterion::{BenchmarkId, Criterion, Throughput};
use experiments::Case;
use experiments::reduced::InputDeim;
use experiments::reduced::burgers::{LOW_RANK, PAPER_RANK, Training};
use mfmc::{Model, Stream};
use mfmc_benches::QuadraticProblem;
use rom::opinf::{Inference, Regularisation, Term, Trajectory};

pub(crate) fn benchmarks(criterion: &mut Criterion) {
    predict(criterion);
    fit(criterion);
    burgers(criterion);
}

fn even_times(end: f64, steps: u32) -> Vec<f64> {
    (0..=steps).map(|k| end * f64::from(k) / f64::from(steps)).collect()
}

fn predict(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("opinf-predict");
    let batches = [5, 10, 20, 40].into_iter().flat_map(|rank| [1, 7, 64].map(|n| (rank, n, 1)));
    for (rank, samples, steps) in batches.chain([(5, 100_000, 1), (13, 64, 1), (20, 64, 1000)]) {
        for (stiff, kind) in [(false, "mild"), (true, "stiff")] {
            let id = BenchmarkId::new(
                kind,
                format!("rank-{rank}/{samples}-samples/{}-times", steps + 1),
            );
            let problem = QuadraticProblem::new(rank, stiff, samples);
            let times = even_times(problem.times[1], steps);
            group.throughput(Throughput::Elements(samples as u64));
            group.bench_function(id, |bencher| {
                bencher.iter(|| problem.model.predict(&problem.batch(), &times).unwrap());
            });
        }
    }
}

fn fit(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("opinf-fit");
    let search = Inference::continuous([Term::Linear, Term::Quadratic]);
    let fixed = search.clone().regularisation(Regularisation::Fixed(1e-6));
    let kinds = [("bounded", fixed.clone().bounded(0.2)), ("fixed", fixed), ("search", search)];
    for (rank, steps) in [(5, 100), (5, 100_000), (20, 1000)] {
        let times = even_times(5.0, steps);
        let states = QuadraticProblem::new(rank, false, 10).trajectories(&times);
        let data: Vec<_> =
            states.iter().map(|states| Trajectory::new(&times, states.as_ref())).collect();
        for (kind, inference) in &kinds {
            let id = BenchmarkId::new(*kind, format!("rank-{rank}/{}-states", 10 * steps));
            group.bench_function(id, |bencher| bencher.iter(|| inference.fit(&data).unwrap()));
        }
    }
}

fn burgers(criterion: &mut Criterion) {
    const SAMPLES: u64 = 256;
    let mut group = criterion.benchmark_group("reduced-burgers");
    let [one, three] = [Case::Burgers, Case::Burgers3].map(|case| Training::new(case).unwrap());
    let models: [(&str, Case, &dyn Model); 4] = [
        ("inferred/low-rank", Case::Burgers3, &three.inferred(LOW_RANK).unwrap()),
        ("galerkin/low-rank", Case::Burgers3, &three.galerkin(LOW_RANK).unwrap()),
        ("inferred/paper-rank", Case::Burgers, &one.inferred(PAPER_RANK).unwrap()),
        ("deim", Case::Burgers, &InputDeim::of_burgers().unwrap()),
    ];
    group.throughput(Throughput::Elements(SAMPLES));
    for (name, case, model) in models {
        let inputs = case.inputs().draw(1, Stream::training(0), 0..SAMPLES);
        let (mut evaluate, mut outputs) = (model.evaluator(), [0.0; SAMPLES as usize]);
        group.bench_function(name, |bencher| {
            bencher.iter(|| evaluate(&inputs, &mut outputs).unwrap())
        });
    }
}
