//! Fitting and evaluating the regression surrogate, from 1 to 200 inputs and 1 to 1,000 outputs.

use criterion::{Criterion, Throughput};
use mfmc::{Distribution, Inputs, Model, Stream, Surrogate};

/// The numbers of inputs, outputs and training samples.
const SIZES: [(usize, usize, u64); 5] =
    [(1, 1, 64), (3, 1, 512), (32, 1, 2048), (200, 1, 2048), (3, 1000, 512)];

pub(crate) fn benchmarks(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("surrogate");
    for (dimension, width, samples) in SIZES {
        let uniform = Distribution::Uniform { lower: -1.0, upper: 1.0 };
        let inputs = Inputs::new(vec![uniform; dimension]).unwrap();
        let rows = inputs.draw(0, Stream::training(0), 0..samples);
        let outputs: Vec<f64> = rows.chunks(dimension).flat_map(|z| ridges(z, width)).collect();
        let fit = || Surrogate::fit(&inputs, &rows, &outputs).unwrap();
        let size = format!("{dimension} inputs/{width} outputs");
        group.throughput(Throughput::Elements(samples));
        group.bench_function(format!("fit/{size}/{samples} samples"), |b| b.iter(fit));

        let surrogate = fit();
        let mut evaluator = surrogate.evaluator();
        for batch in [1, 7, 1024] {
            let rows = inputs.draw(0, Stream::PILOT, 0..batch);
            let mut outputs = vec![0.0; batch as usize * width];
            let name = format!("evaluate/{size}/{} terms/{batch} samples", surrogate.terms());
            group.throughput(Throughput::Elements(batch));
            group.bench_function(name, |b| b.iter(|| evaluator(&rows, &mut outputs).unwrap()));
        }
    }
}

/// Smooth functions of a sum in which each input weighs less than the one before it.
fn ridges(sample: &[f64], count: usize) -> impl Iterator<Item = f64> + use<> {
    let sum: f64 = sample.iter().zip(1..).map(|(z, place)| z / f64::from(place)).sum();
    (0..count).map(move |output| (sum + 1.0 + output as f64).sin())
}
