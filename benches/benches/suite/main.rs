//! The criterion benchmarks: `cargo xtask bench [FILTER]`.

mod estimators;
mod inference;
mod projection;
mod solvers;
mod surrogate;

use std::time::Duration;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    solvers::benchmarks(&mut criterion);
    estimators::benchmarks(&mut criterion);
    inference::benchmarks(&mut criterion);
    surrogate::benchmarks(&mut criterion);
    projection::benchmarks(&mut criterion);
    criterion.final_summary();
}
