//! POD, DEIM and the projection models, across shapes, spectra, ranks and batch sizes.

use criterion::{Criterion, Throughput};
use experiments::Case;
use experiments::reduced::nls::{NlsTraining, Size};
use faer::Mat;
use mfmc::{Distribution, Inputs, Model, Stream};
use rom::{ParameterDeim, Pod, PodMethod, PodOptions, Rank, Selection, StreamingPod};

pub(crate) fn benchmarks(criterion: &mut Criterion) {
    pod(criterion);
    deim(criterion);
    schrodinger(criterion);
}

/// Pulses at a range of places, whose singular values fall geometrically.
fn pulses(rows: usize, columns: usize) -> Mat<f64> {
    let distance = |i, j| i as f64 / rows as f64 - j as f64 / columns as f64;
    Mat::from_fn(rows, columns, |i, j| (-60.0 * distance(i, j).powi(2)).exp())
}

/// A matrix of full rank.
fn noise(rows: usize, columns: usize) -> Mat<f64> {
    let inputs = Inputs::new([Distribution::Uniform { lower: -1.0, upper: 1.0 }]).unwrap();
    let values = inputs.draw(0, Stream::training(0), 0..(rows * columns) as u64);
    Mat::from_fn(rows, columns, |i, j| values[j * rows + i])
}

fn pod(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("pod");
    let rank = Rank::AtMost(20);
    for (rows, columns) in [(64, 50), (600, 600), (30, 100_000), (100_000, 30), (10_000, 300)] {
        for (kind, data) in [("pulses", pulses(rows, columns)), ("noise", noise(rows, columns))] {
            group.bench_function(format!("{kind}/{rows}x{columns}"), |bencher| {
                bencher.iter(|| Pod::fit(data.as_ref(), rank).unwrap());
            });
        }
    }

    let data = pulses(10_000, 300);
    let method = PodMethod::Randomized { oversampling: 10, power_iterations: 1, seed: 0 };
    let variants = [
        ("energy", Rank::Energy(0.9999), PodOptions::default()),
        ("centred", rank, PodOptions { centre: true, ..PodOptions::default() }),
        ("svd", rank, PodOptions { method: PodMethod::Svd, ..PodOptions::default() }),
        ("randomized", rank, PodOptions { method, ..PodOptions::default() }),
    ];
    for (name, rank, options) in variants {
        group.bench_function(format!("{name}/10000x300"), |bencher| {
            bencher.iter(|| Pod::fit_with(data.as_ref(), rank, &options).unwrap());
        });
    }
    group.bench_function("streaming/10000x300", |bencher| {
        bencher.iter(|| {
            let mut stream = StreamingPod::new(10_000, 40, &PodOptions::default()).unwrap();
            stream.push(data.as_ref()).unwrap();
            stream.finish(rank).unwrap()
        });
    });
}

fn deim(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("deim");
    for (rows, rank) in [(128, 10), (2000, 200), (100_000, 20)] {
        let pod = Pod::fit(noise(rows, rank).as_ref(), Rank::Exactly(rank)).unwrap();
        let selections = [
            ("greedy", Selection::Greedy),
            ("pivoted", Selection::Pivoted),
            ("oversampled", Selection::Oversampled { points: rank + 10 }),
        ];
        for (name, selection) in selections {
            group.bench_function(format!("{name}/{rows}x{rank}"), |bencher| {
                bencher.iter(|| selection.points(pod.basis()).unwrap());
            });
        }
    }

    let grid: Vec<f64> = (0..=100).map(|k| 0.1 + 0.009 * f64::from(k)).collect();
    let states = pulses(129, grid.len());
    let model = ParameterDeim::fit(&grid, states.as_ref(), Rank::Exactly(8), |k| states[(0, k)]);
    let model = model.unwrap();
    let parameters = Case::Burgers.inputs().draw(0, Stream::training(0), 0..1024);
    let mut outputs = vec![0.0; parameters.len()];
    group.throughput(Throughput::Elements(parameters.len() as u64));
    group.bench_function("across a parameter/1024 samples", |bencher| {
        bencher.iter(|| model.predict_batch(&parameters, &mut outputs).unwrap());
    });
}

fn schrodinger(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("reduced nls");
    let size = |rank, points| Size { rank, points };
    let (narrow, varied) = (NlsTraining::offsets(0.2, 6), NlsTraining::random(Case::Nls3, 0, 8));
    let (narrow, varied) = (narrow.unwrap(), varied.unwrap());
    let designs = [(size(3, 10), 30), (size(12, 20), 50), (size(24, 40), 120)];
    group.bench_function("fit/conserving", |bencher| bencher.iter(|| varied.conserving(&designs)));
    group.bench_function("fit/pod-deim", |bencher| {
        bencher.iter(|| varied.pod_deim(size(10, 12), 1e-4));
    });

    let mut models = vec![
        (Case::Nls, narrow.pod_deim(size(3, 3), 5e-4).unwrap()),
        (Case::Nls3, varied.pod_deim(size(10, 12), 1e-4).unwrap()),
    ];
    models.extend(varied.conserving(&designs).unwrap().into_iter().map(|m| (Case::Nls3, m)));
    for (case, model) in &models {
        for samples in [1, 1024] {
            let inputs = case.inputs().draw(0, Stream::training(1), 0..samples);
            let (mut evaluate, mut outputs) = (model.evaluator(), vec![0.0; samples as usize]);
            group.throughput(Throughput::Elements(samples));
            let name = format!("{}/{samples} samples", model.info().name.unwrap_or_default());
            group.bench_function(name, |bencher| bencher.iter(|| evaluate(&inputs, &mut outputs)));
        }
    }
}
