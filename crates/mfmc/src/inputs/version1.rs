//! The inverse CDFs of version 1, which random streams keep wherever they are right.
//!
//! Stored runs hold the outputs for exactly these values, so no operation here may be reordered.

use std::f64::consts::SQRT_2;

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::erf::{erfc, erfc_inv};
use statrs::function::gamma::{gamma_lr, ln_gamma};

use super::distribution::Distribution;

/// An error in the quantiles, as a part of their spread, that takes 10¹² random samples to notice.
const TOLERANCE: f64 = 1e-6;
/// The shape past which the gamma's CDF fails that tolerance, and takes long to do so.
const MAX_GAMMA_SHAPE: f64 = 1e10;
/// Below this value the first term of a CDF's series is exact to about ten digits.
const SERIES_LIMIT: f64 = 1e-12;

/// Version 1's inverse CDF.
pub(super) type Quantile = Box<dyn Fn(f64) -> f64 + Send + Sync>;

/// Version 1's inverse CDF, if it differs from `exact` in its last digits only.
pub(super) fn quantile(distribution: Distribution, exact: impl Fn(f64) -> f64) -> Option<Quantile> {
    let quantile: Quantile = match distribution {
        Distribution::TruncatedNormal { mean, std_dev, lower, upper } => {
            // The interval is mirrored if need be into the lower tail, where the CDF keeps its digits.
            let sign = if (lower - mean) / std_dev > 0.0 { -1.0 } else { 1.0 };
            let [start, end] = [lower, upper].map(|x| normal_cdf(sign * ((x - mean) / std_dev)));
            Box::new(move |p| {
                let score = -SQRT_2 * erfc_inv(2.0 * (start * (1.0 - p) + end * p));
                (mean + std_dev * (sign * score)).clamp(lower, upper)
            })
        }
        Distribution::Beta { alpha, beta, lower, upper } => {
            Box::new(move |p| lower + (upper - lower) * beta_quantile(alpha, beta, p))
        }
        Distribution::Gamma { shape, scale } if shape < MAX_GAMMA_SHAPE => {
            Box::new(move |p| scale * gamma_quantile(shape, p))
        }
        Distribution::LogUniform { lower, upper } => {
            return Some(Box::new(move |p| lower * (upper / lower).powf(p)));
        }
        Distribution::Weibull { shape, scale } => {
            return Some(Box::new(move |p| scale * (-(-p).ln_1p()).powf(shape.recip())));
        }
        Distribution::Gumbel { location, scale } => {
            return Some(Box::new(move |p| location - scale * (-p.ln()).ln()));
        }
        _ => return None,
    };
    let spread = exact(0.99) - exact(0.01);
    let agrees = |p| (quantile(p) - exact(p)).abs() <= TOLERANCE * spread;
    [0.01, 0.3, 0.45, 0.5, 0.55, 0.7, 0.99].into_iter().all(agrees).then_some(quantile)
}

pub(super) fn normal_cdf(score: f64) -> f64 {
    0.5 * erfc(-score / SQRT_2)
}

/// The quantile of the gamma distribution with scale 1.
fn gamma_quantile(shape: f64, p: f64) -> f64 {
    let ln_norm = ln_gamma(shape);
    // P(X ≤ x) ≈ x^shape / (shape Γ(shape)) for small x.
    let series = ((p.ln() + shape.ln() + ln_norm) / shape).exp();
    if series < SERIES_LIMIT {
        return series;
    }
    let ln_density = |x: f64| (shape - 1.0) * x.ln() - x - ln_norm;
    let upper = shape + 10.0 * shape.sqrt() + 50.0;
    invert(p, shape, upper, |x| gamma_lr(shape, x), ln_density)
}

/// The quantile of the beta distribution on (0, 1).
fn beta_quantile(alpha: f64, beta: f64, p: f64) -> f64 {
    if p <= beta_reg(alpha, beta, 0.5) {
        beta_quantile_below_half(alpha, beta, p)
    } else {
        1.0 - beta_quantile_below_half(beta, alpha, 1.0 - p)
    }
}

fn beta_quantile_below_half(alpha: f64, beta: f64, p: f64) -> f64 {
    let ln_norm = ln_beta(alpha, beta);
    // P(X ≤ x) ≈ x^α / (α B(α, β)) for small x.
    let series = ((p.ln() + alpha.ln() + ln_norm) / alpha).exp();
    if series < SERIES_LIMIT {
        return series;
    }
    let ln_density = |x: f64| (alpha - 1.0) * x.ln() + (beta - 1.0) * (-x).ln_1p() - ln_norm;
    let start = (alpha / (alpha + beta)).min(0.5);
    invert(p, start, 0.75, |x| beta_reg(alpha, beta, x), ln_density)
}

/// Solves ln F(x) = ln p by Newton's method in ln x, bisecting when a step leaves the bracket.
fn invert(
    p: f64,
    start: f64,
    upper: f64,
    cdf: impl Fn(f64) -> f64,
    ln_density: impl Fn(f64) -> f64,
) -> f64 {
    let (mut low, mut high) = (0.01 * SERIES_LIMIT, upper);
    let mut x = start;
    for _ in 0..100 {
        let below = cdf(x);
        let step = (p / below).ln() * below / (x * ln_density(x).exp());
        if step.abs() < 1e-9 {
            return x * step.exp();
        }
        if below < p {
            low = x;
        } else {
            high = x;
        }
        x *= step.exp();
        if !(low..high).contains(&x) {
            x = (low * high).sqrt();
        }
    }
    x
}
