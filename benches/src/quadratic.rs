//! Random quadratic models and their samples, on which operator inference is timed.

use std::cell::Cell;

use faer::Mat;
use mfmc::{Distribution, Inputs, Stream};
use rom::opinf::{Batch, Model, Term};

/// dq/dt = μ A q + H q² + B u, where H keeps energy and A loses it.
///
/// A stiff A is symmetric, with rates from 1 to 10,000. Any other has rates up to 1, and rotates.
/// Each sample has its own μ and u in (0.5, 1.5), and its own initial state of norm 1.
pub struct QuadraticProblem {
    /// The model, with the operators A, H and B.
    pub model: Model,
    /// The initial states, one to a column.
    pub initial: Mat<f64>,
    /// Each sample's μ.
    pub parameters: Mat<f64>,
    /// Each sample's u.
    pub inputs: Mat<f64>,
    /// The first and the last time.
    pub times: [f64; 2],
}

impl QuadraticProblem {
    /// The same problem for the same arguments.
    pub fn new(rank: usize, stiff: bool, samples: usize) -> Self {
        let streams = Cell::new(0);
        let draw = |distribution, rows: usize, columns: usize| {
            let stream = Stream::training(streams.replace(streams.get() + 1));
            let inputs = Inputs::new(vec![distribution]).expect("the distribution is valid");
            let values = inputs.draw(1, stream, 0..(rows * columns) as u64);
            Mat::from_fn(rows, columns, |i, j| values[j * rows + i])
        };
        let normal =
            |rows, columns| draw(Distribution::Normal { mean: 0.0, std_dev: 1.0 }, rows, columns);
        let uniform = || draw(Distribution::Uniform { lower: 0.5, upper: 1.5 }, 1, samples);

        let linear = dissipative(&normal(rank, rank), stiff);
        let quadratic = conservative(&normal(rank * rank, rank));
        let input = normal(rank, 1) / (rank as f64).sqrt();
        let operators = [
            (Term::Linear.times(0), linear.as_ref()),
            (Term::Quadratic.into(), quadratic.as_ref()),
            (Term::Input.into(), input.as_ref()),
        ];
        let mut initial = normal(rank, samples);
        for mut state in initial.col_iter_mut() {
            state /= state.norm_l2();
        }
        Self {
            model: Model::from_operators(&operators, &[[0.5, 1.5]]).expect("the sizes agree"),
            initial,
            parameters: uniform(),
            inputs: uniform(),
            times: [0.0, if stiff { 2.0 } else { 5.0 }],
        }
    }

    /// All the samples.
    pub fn batch(&self) -> Batch<'_> {
        let batch = Batch::new(self.initial.as_ref()).with_parameters(self.parameters.as_ref());
        batch.with_inputs(self.inputs.as_ref())
    }

    /// The samples' states at `times`, for μ = 1 and u = 0: data for a fit of A and H.
    pub fn trajectories(&self, times: &[f64]) -> Vec<Mat<f64>> {
        let samples = self.initial.ncols();
        let (ones, zeros) = (Mat::ones(1, samples), Mat::zeros(1, samples));
        let batch = self.batch().with_parameters(ones.as_ref()).with_inputs(zeros.as_ref());
        let prediction = self.model.predict(&batch.with_tolerance(1e-11), times);
        let prediction = prediction.expect("the model is bounded");
        (0..).map_while(|sample| Some(prediction.states(sample)?.to_owned())).collect()
    }
}

fn dissipative(noise: &Mat<f64>, stiff: bool) -> Mat<f64> {
    let rank = noise.nrows();
    let rate = |share: f64| if stiff { 1e4_f64.powf(share) } else { 0.1 + 0.9 * share };
    let modes = noise.qr().compute_Q();
    let scaled =
        Mat::from_fn(rank, rank, |i, j| -modes[(i, j)] * rate(j as f64 / (rank - 1) as f64));
    let decay = scaled * modes.transpose();
    if stiff { decay } else { decay + (noise - noise.transpose()) / (2.0 * rank as f64).sqrt() }
}

/// The operator of Σₖ qₖ Sₖ q, where each Sₖ is the skew part of a column of `noise`.
fn conservative(noise: &Mat<f64>) -> Mat<f64> {
    let rank = noise.ncols();
    let mut operator = Mat::<f64>::zeros(rank, rank * (rank + 1) / 2);
    for (i, j, k) in (0..rank.pow(3)).map(|n| (n / rank / rank, n / rank % rank, n % rank)) {
        let column = j.max(k) * (j.max(k) + 1) / 2 + j.min(k);
        operator[(i, column)] += noise[(i * rank + j, k)] - noise[(j * rank + i, k)];
    }
    operator / (std::f64::consts::SQRT_2 * rank as f64)
}
