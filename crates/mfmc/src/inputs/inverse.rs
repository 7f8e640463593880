//! Quantiles of the gamma and beta distributions that keep their digits far into the lower tail.

use statrs::function::beta::{beta_reg, ln_beta};
use statrs::function::gamma::{gamma_lr, ln_gamma};

/// Below this value the first term of a CDF's series is exact to about ten digits.
const SERIES_LIMIT: f64 = 1e-12;

/// The quantile of the gamma distribution with scale 1.
pub(super) fn gamma_quantile(shape: f64, p: f64) -> f64 {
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
pub(super) fn beta_quantile(alpha: f64, beta: f64, p: f64) -> f64 {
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
