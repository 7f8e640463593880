//! Problems that both the criterion benchmarks and the comparison with peers time.

mod quadratic;

pub use quadratic::QuadraticProblem;
