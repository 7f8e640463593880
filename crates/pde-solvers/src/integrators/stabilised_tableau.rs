//! The coefficients of the stabilised method, derived for any number of stages.

use crate::DenseLu;

/// The stages after the recurrence, which raise the order to 4.
pub(super) const FINISHING: usize = 4;
/// Round-off grows with the square of the stages. Beyond this many, the steps shorten instead.
pub(super) const MOST_STAGES: usize = 200;

/// The Jacobi polynomials' exponents. The finishing stages' polynomial is about (1 − x)⁴, and these
/// make the weight its square times Chebyshev's, so that the product swings evenly.
const ALPHA: f64 = 7.5;
const BETA: f64 = -0.5;

/// A value of each rooted tree up to order 4: Σb, Σbc, Σbc², ΣbAc, Σbc³, ΣbcAc, ΣbAc² and ΣbAAc.
type Trees = [f64; 8];
const EXACT: Trees =
    [1.0, 1.0 / 2.0, 1.0 / 3.0, 1.0 / 6.0, 1.0 / 4.0, 1.0 / 8.0, 1.0 / 12.0, 1.0 / 24.0];

/// The weights of earlier slopes in the second, third and fourth finishing stage and in the result.
type Finish = [f64; 10];
/// Where the search for those starts. The order conditions leave two of them free, and near here the
/// terms of order 5 are least, while every stage lies within the step.
const GUESS: Finish = [-0.2, 1.35, -0.85, 0.05, 0.1, 0.65, 0.6, -0.25, 0.25, 0.4];

/// The stable length of s stages is at least `SLOPE` s² − `OFFSET`: a line just below the lengths that
/// the polynomials have.
const SLOPE: f64 = 0.33;
const OFFSET: f64 = 3.0;

/// The length of the negative real axis on which so many `stages` damp every mode.
pub(super) fn stable_length(stages: usize) -> f64 {
    SLOPE * (stages * stages) as f64 - OFFSET
}

/// The fewest stages whose [`stable_length`] is at least `length`, within the limits.
pub(super) fn stages_for(length: f64) -> usize {
    (((length + OFFSET) / SLOPE).sqrt().ceil() as usize).clamp(FINISHING + 1, MOST_STAGES)
}

/// One stage of the recurrence Kⱼ₊₁ = Kⱼ + `momentum` (Kⱼ − Kⱼ₋₁) + `gain` h f(t + `place` h, Kⱼ).
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Stage {
    pub(super) place: f64,
    pub(super) momentum: f64,
    pub(super) gain: f64,
}

#[derive(Debug, Clone)]
pub(super) struct Tableau {
    pub(super) recurrence: Vec<Stage>,
    /// The place in the step of each finishing stage.
    pub(super) places: [f64; FINISHING],
    pub(super) finish: Finish,
    /// The weights in an error estimate of order 3: of their slopes, and of those at the step's end
    /// and at its start. Without the last, it would miss a jump during the recurrence.
    pub(super) error: [f64; FINISHING + 2],
}

impl Tableau {
    pub(super) fn new(stages: usize) -> Self {
        let (recurrence, start) = jacobi_recurrence(stages);
        let mut finish = GUESS.map(|weight| weight * (1.0 - start[0]));
        solve(&mut finish, &EXACT, |finish| finishing_points(&start, finish)[FINISHING]);
        let points = finishing_points(&start, &finish);

        // It vanishes on the trees up to order 3, and is z⁴ / 120 for y′ = z y.
        let (mut error, points) = ([0.0; FINISHING + 2], [&points[..], &[[0.0; 8]]].concat());
        solve(&mut error, &[0.0, 0.0, 0.0, 0.0, 1.0 / 120.0], |weights| {
            let [first, second, third, fourth, .., tall] = add_slopes([0.0; 8], weights, &points);
            [first, second, third, fourth, tall]
        });
        Self { recurrence, places: std::array::from_fn(|i| points[i][0]), finish, error }
    }
}

/// The trees of `start` + h Σ `weights[j]` f(`points[j]`).
fn add_slopes(mut start: Trees, weights: &[f64], points: &[Trees]) -> Trees {
    for (weight, &[c, ac, acc, aac, ..]) in weights.iter().zip(points) {
        let slope = [1.0, c, c * c, ac, c * c * c, c * ac, acc, aac];
        start.iter_mut().zip(slope).for_each(|(tree, slope)| *tree += weight * slope);
    }
    start
}

/// The recurrence of the Jacobi polynomials, moved from [−1, 1] to the stable interval and scaled
/// to 1 at its right end, and the trees of its last point.
fn jacobi_recurrence(stages: usize) -> (Vec<Stage>, Trees) {
    let (mut older, mut point, mut ratio) = ([0.0; 8], [0.0; 8], 1.0);
    let stage = |n: usize| {
        let (n, sum) = (n as f64, 2.0 * n as f64 + ALPHA + BETA);
        // The monic polynomials obey pₙ₊₁ = (x − centre) pₙ − back pₙ₋₁. The ratio is pₙ₊₁ / pₙ at 1.
        let centre = (BETA * BETA - ALPHA * ALPHA) / (sum * (sum + 2.0));
        let back = 4.0 * n * (n + ALPHA) * (n + BETA) * (n + ALPHA + BETA)
            / (sum * sum * (sum * sum - 1.0) * ratio);
        ratio = 1.0 - centre - back;
        let (momentum, gain) = (back / ratio, 2.0 / (stable_length(stages) * ratio));
        let carried = std::array::from_fn(|i| point[i] + momentum * (point[i] - older[i]));
        (older, point) = (point, add_slopes(carried, &[gain], &[point]));
        Stage { place: older[0], momentum, gain }
    };
    ((0..stages - FINISHING).map(stage).collect(), point)
}

/// The trees of each finishing stage's point, and then of the result.
fn finishing_points(start: &Trees, finish: &Finish) -> [Trees; FINISHING + 1] {
    let mut points = [*start; FINISHING + 1];
    for i in 1..=FINISHING {
        points[i] = add_slopes(*start, &finish[i * (i - 1) / 2..][..i], &points);
    }
    points
}

/// Moves `unknowns` to where `function` is `goal`, by Newton steps of the least length.
fn solve<const N: usize, const M: usize>(
    unknowns: &mut [f64; N],
    goal: &[f64; M],
    function: impl Fn(&[f64; N]) -> [f64; M],
) {
    // Six steps reach round-off for any number of stages.
    const STEPS: usize = 10;
    const NUDGE: f64 = 1e-7;
    let mut factors = DenseLu::new(M);
    for _ in 0..STEPS {
        let value = function(unknowns);
        let columns: [[f64; M]; N] = std::array::from_fn(|j| {
            let mut nudged = *unknowns;
            nudged[j] += NUDGE;
            let moved = function(&nudged);
            std::array::from_fn(|i| (moved[i] - value[i]) / NUDGE)
        });
        factors.factor(|k, column| {
            for (i, entry) in column.iter_mut().enumerate() {
                *entry = columns.iter().map(|slopes| slopes[i] * slopes[k]).sum();
            }
        });
        let mut multipliers: [f64; M] = std::array::from_fn(|i| goal[i] - value[i]);
        factors.solve(&mut multipliers);
        for (unknown, slopes) in unknowns.iter_mut().zip(columns) {
            *unknown += slopes.iter().zip(multipliers).map(|(a, b)| a * b).sum::<f64>();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What a step multiplies the solution of y′ = z y / h by.
    fn amplification(tableau: &Tableau, z: f64) -> f64 {
        let (mut older, mut point) = (1.0, 1.0);
        for Stage { momentum, gain, .. } in &tableau.recurrence {
            (older, point) = (point, point + momentum * (point - older) + gain * z * point);
        }
        let mut points = [point; FINISHING + 1];
        for i in 1..=FINISHING {
            let weights = &tableau.finish[i * (i - 1) / 2..][..i];
            points[i] += z * weights.iter().zip(points).map(|(a, y)| a * y).sum::<f64>();
        }
        points[FINISHING]
    }

    #[test]
    fn every_number_of_stages_has_order_four_and_damps_its_whole_interval() {
        for stages in FINISHING + 1..=MOST_STAGES {
            let tableau = Tableau::new(stages);
            let trees = finishing_points(&jacobi_recurrence(stages).1, &tableau.finish)[FINISHING];
            assert!(trees.iter().zip(EXACT).all(|(found, exact)| (found - exact).abs() < 1e-14));
            assert!(tableau.places.iter().all(|place| (0.0..1.0).contains(place)));
            assert_eq!(stages_for(0.999 * stable_length(stages)), stages);
            for k in 0..=500 {
                let z = -0.1 - (stable_length(stages) - 0.1) * (f64::from(k) / 500.0).powi(2);
                assert!(amplification(&tableau, z).abs() < 0.97, "{stages} stages at {z}");
            }
        }
    }
}
