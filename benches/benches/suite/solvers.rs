//! The full solvers on one thread, across grids and batch sizes, and the limits that bound them.

use std::hint::black_box;

use criterion::{BatchSize, BenchmarkId, Criterion, Throughput};
use pde_solvers::{
    Burgers, BurgersParameters, Complex64, Control, DormandPrince, Integrator, LANES, Lanes, Nls,
    Real, simd,
};

const GRIDS: [usize; 6] = [64, 384, 512, 1000, 1021, 8192];

pub(crate) fn benchmarks(criterion: &mut Criterion) {
    nls(criterion);
    burgers(criterion);
    peak(criterion);
}

/// Independent multiply-adds in registers: the limit of every kernel with samples in the lanes.
fn peak(criterion: &mut Criterion) {
    const ROUNDS: usize = 10_000;
    const CHAINS: usize = 6;
    let kernel = || {
        let (factor, mut sums) = black_box((Lanes::splat(0.5), [Lanes::ZERO; CHAINS]));
        simd(
            #[inline(always)]
            move || {
                for _ in 0..ROUNDS {
                    for sum in &mut sums {
                        *sum = sum.mul_add(factor, factor);
                    }
                }
                sums
            },
        )
    };
    let mut group = criterion.benchmark_group("peak");
    group.throughput(Throughput::Elements((ROUNDS * CHAINS * LANES) as u64));
    group.bench_function("multiply-adds", |bencher| bencher.iter(kernel));
}

fn nls(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("nls");
    for nodes in GRIDS {
        let problem = Nls { nodes, ..Nls::default() };
        let (mut solver, wave) =
            (problem.solver().unwrap(), problem.soliton(0.1, 2.0, 1.0).unwrap());
        group.bench_function(BenchmarkId::new("splitting", nodes), |bencher| {
            let solve = |wave: &mut Vec<Complex64>| solver.solve(wave).unwrap();
            bencher.iter_batched_ref(|| wave.clone(), solve, BatchSize::SmallInput);
        });
    }

    let problem = Nls::default();
    let mut system = problem.system().unwrap();
    let wave = problem.soliton(0.1, 2.0, 1.0).unwrap();
    let start: Vec<f64> = wave.iter().flat_map(|u| [u.re, u.im]).collect();
    let mut integrator = DormandPrince::new(Control::tolerance(1e-6));
    group.bench_function("dormand-prince/512", |bencher| {
        let times = [0.0, problem.final_time];
        bencher.iter(|| integrator.integrate(&mut system, &mut start.clone(), &times, |_, _| {}));
    });

    let mut planner = rustfft::FftPlanner::new();
    let plans = [planner.plan_fft_forward(512), planner.plan_fft_inverse(512)];
    let mut spectrum = vec![Complex64::ZERO; 512];
    let mut scratch = vec![Complex64::ZERO; plans[0].get_inplace_scratch_len()];
    group.bench_function("fft-pair/512", |bencher| {
        bencher.iter(|| {
            plans.iter().for_each(|plan| plan.process_with_scratch(&mut spectrum, &mut scratch));
        });
    });
}

fn burgers(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("burgers");
    let batches = [1, 7, 1024].map(|samples| (129, samples));
    for (nodes, samples) in batches.into_iter().chain(GRIDS.map(|nodes| (nodes, 16))) {
        let mut solver = Burgers { nodes, ..Burgers::default() }.solver().unwrap();
        let viscosities = (0..samples).map(|i| 0.1 + 0.9 * (0.618 * f64::from(i)).fract());
        let batch: Vec<_> = viscosities
            .map(|viscosity| BurgersParameters { viscosity, left: 1.0, right: -1.0 })
            .collect();
        group.throughput(Throughput::Elements(batch.len() as u64));
        group.bench_function(format!("{nodes} nodes/{samples} samples"), |bencher| {
            bencher.iter(|| solver.solve(&batch, |_, state| assert!(state.is_ok())));
        });
    }
}
