//! The quantiles of a distribution between two bounds.
//!
//! Far in a tail the CDF at the bounds underflows, and between close ones its difference cancels.
//! So the density is tabulated from its highest point within the bounds, and relative to that.

use libm::{log, log1p};

use super::distribution::Distribution::{self, *};
use super::log_concave::{Table, beta_ln_density, exp_remainder};
use super::special::exp;

/// The steepest slope of a density's logarithm, and the inverse of the narrowest interval, in the
/// variable of a table.
const STEEPEST: f64 = 1e150;

/// An inverse CDF, of the probabilities below and above.
pub(super) type Quantile = Box<dyn Fn(f64, f64) -> f64 + Send + Sync>;

/// A log-concave density in a variable t, with its mode at 0 and the value 1 there.
struct Density {
    logarithm: Box<dyn Fn(f64) -> f64>,
    bounds: [f64; 2],
    /// The input at a value of t.
    value: Box<dyn Fn(f64) -> f64 + Send + Sync>,
}

/// The bounds, moved in to the ends of the distribution's own range.
fn narrowed(distribution: Distribution, bounds: [f64; 2]) -> [f64; 2] {
    let (least, most) = match distribution {
        Uniform { lower, upper }
        | TruncatedNormal { lower, upper, .. }
        | LogUniform { lower, upper }
        | Triangular { lower, upper, .. }
        | Beta { lower, upper, .. } => (lower, upper),
        LogNormal { .. } | Gamma { .. } | Weibull { .. } => (0.0, f64::INFINITY),
        Normal { .. } | Gumbel { .. } => (f64::NEG_INFINITY, f64::INFINITY),
    };
    bounds.map(|bound| bound.clamp(least, most))
}

/// The rule that the bounds of a valid distribution break, if they break one.
pub(super) fn fault(distribution: Distribution, bounds: [f64; 2]) -> Option<&'static str> {
    let [lower, upper] = narrowed(distribution, bounds);
    if lower.partial_cmp(&upper) != Some(std::cmp::Ordering::Less) {
        return Some(
            "lower must be below upper, and the distribution must have values between them",
        );
    }
    let is_in_reach = density(distribution, [lower, upper]).is_none_or(|density| {
        let [start, end] = density.bounds;
        let is_level = |t: f64| (density.logarithm)(t.clamp(start, end)) > -1.0;
        end - start > STEEPEST.recip()
            && [-1.0, 1.0].map(|t| t / STEEPEST).into_iter().all(is_level)
    });
    (!is_in_reach).then_some("the bounds are too far in a tail, or too close together")
}

/// The inverse CDF, for the quantiles that have at least the probability `tail` on either side.
pub(super) fn quantile(distribution: Distribution, bounds: [f64; 2], tail: f64) -> Quantile {
    let [a, b] = narrowed(distribution, bounds);
    let quantile: Quantile = match (distribution, density(distribution, [a, b])) {
        (_, Some(Density { logarithm, bounds, value })) => {
            let table = Table::of(logarithm, bounds, tail, value);
            Box::new(move |p, q| table.quantile(p, q))
        }
        (Triangular { lower, mode, upper }, _) => {
            let [rising, falling] = triangle(lower, mode, upper, [a, b]);
            let (mass, width) = (rising + falling, upper - lower);
            // Either side's mass grows as the square of the distance from its end.
            let reach = move |from: f64, mass: f64, side: f64| {
                width * ((from / width).powi(2) + mass * side / width).sqrt()
            };
            Box::new(move |p, q| match falling == 0.0 || p * mass < rising {
                true => lower + reach(a - lower, p * mass, mode - lower),
                false => upper - reach(upper - b, q * mass, upper - mode),
            })
        }
        (LogUniform { .. }, _) => Box::new(move |p, _| a * exp(p * log_ratio(b, a))),
        _ => Box::new(move |p, _| a + (b - a) * p),
    };
    Box::new(move |p, q| quantile(p, q).clamp(a, b))
}

/// The probabilities of a triangular distribution within bounds, below its mode and above it.
pub(super) fn triangle(lower: f64, mode: f64, upper: f64, bounds: [f64; 2]) -> [f64; 2] {
    let [a, b] = bounds.map(|bound| bound.clamp(lower, upper));
    let side = |length: f64, distances: f64, side: f64| match length > 0.0 {
        true => length / (upper - lower) * (distances / side),
        false => 0.0,
    };
    let peak = mode.clamp(a, b);
    [
        side(peak - a, (peak - lower) + (a - lower), mode - lower),
        side(b - peak, (upper - peak) + (upper - b), upper - mode),
    ]
}

/// The density within narrowed bounds, unless the quantiles have a closed form.
fn density(distribution: Distribution, [a, b]: [f64; 2]) -> Option<Density> {
    // The logarithm of a gamma variable, less that of y, has the density exp(shape t − y eᵗ).
    let log_gamma = |shape: f64, y: f64| move |t: f64| (shape - y) * t - y * exp_remainder(t);
    // A normal score, less that of the mode.
    let normal = |score: f64| move |t: f64| -t * (score + 0.5 * t);
    Some(match distribution {
        Uniform { .. } | LogUniform { .. } | Triangular { .. } => return None,
        Normal { mean, std_dev } | TruncatedNormal { mean, std_dev, .. } => {
            let mode = mean.clamp(a, b);
            Density {
                logarithm: Box::new(normal((mode - mean) / std_dev)),
                bounds: [a, b].map(|x| (x - mode) / std_dev),
                value: Box::new(move |t| mode + std_dev * t),
            }
        }
        LogNormal { log_mean, log_std_dev } => {
            let mode = exp(log_mean).clamp(a, b);
            let score = (log(mode) - log_mean) / log_std_dev;
            Density::in_logarithm(normal(score), [a, b], mode, log_std_dev)
        }
        Gamma { shape, scale } => {
            let y = shape.clamp(a / scale, b / scale);
            Density::in_logarithm(log_gamma(shape, y), [a, b], (shape * scale).clamp(a, b), 1.0)
        }
        Weibull { shape, scale } => {
            let mode = scale.clamp(a, b);
            let y = exp(shape * log_ratio(mode, scale));
            Density::in_logarithm(log_gamma(1.0, y), [a, b], mode, shape.recip())
        }
        Gumbel { location, scale } => {
            let mode = location.clamp(a, b);
            let mirrored = log_gamma(1.0, exp((location - mode) / scale));
            Density {
                logarithm: Box::new(move |t| mirrored(-t)),
                bounds: [a, b].map(|x| (x - mode) / scale),
                value: Box::new(move |t| mode + scale * t),
            }
        }
        // t is the logit, less that of the mode, which lies at μ = 1 − ν of the way.
        Beta { alpha, beta, lower, upper } => {
            let (width, sum) = (upper - lower, alpha + beta);
            let parts = |x: f64| [(x - lower) / width, (upper - x) / width];
            let (first, last) = (parts(a), parts(b));
            let mu = (alpha / sum).clamp(first[0], last[0]);
            let nu = (beta / sum).clamp(last[1], first[1]);
            let is_inside = (mu, nu) == (alpha / sum, beta / sum);
            let slope = if is_inside { 0.0 } else { alpha * nu - beta * mu };
            let [start, end] = [first, last].map(|[u, v]| log_ratio(u, mu) - log_ratio(v, nu));
            let shift = log(nu) - log(mu);
            Density {
                logarithm: Box::new(move |t| slope * t + beta_ln_density(sum, [mu, nu], t)),
                bounds: [start.min(0.0), end.max(0.0)],
                value: Box::new(move |t| lower + width / (1.0 + exp(shift - t))),
            }
        }
    })
}

impl Density {
    /// A density in t = ln(x / `mode`) / `unit`.
    fn in_logarithm(
        logarithm: impl Fn(f64) -> f64 + 'static,
        bounds: [f64; 2],
        mode: f64,
        unit: f64,
    ) -> Self {
        Self {
            logarithm: Box::new(logarithm),
            bounds: bounds.map(|x| log_ratio(x, mode) / unit),
            value: Box::new(move |t| mode * exp(unit * t)),
        }
    }
}

/// ln(x / y), with all its digits where the two are close.
fn log_ratio(x: f64, y: f64) -> f64 {
    if (x - y).abs() < 0.5 * y { log1p((x - y) / y) } else { log(x) - log(y) }
}
