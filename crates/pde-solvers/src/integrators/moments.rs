//! The integrals of exp(z u) uᵐ over [0, 1] that exponential integrators weigh their terms with.

use crate::Real;

/// The highest power m, and the most values that an Adams predictor uses.
pub(super) const ORDERS: usize = 6;

/// `for $j in 0..ORDERS`, written out. The compiler finds such loops over packs too long to unroll,
/// and their arrays then stay out of registers.
macro_rules! for_each_order {
    ($j:ident => $body:block) => {
        for_each_order!($j in [0 1 2 3 4 5] $body)
    };
    ($j:ident in [$($value:literal)*] $body:block) => {{$(
        let $j: usize = $value;
        $body
    )*}};
}
pub(super) use for_each_order;

/// Below this |z| the upward recurrence cancels, and a series takes over.
const SMALL: f64 = 0.5;

/// 1 / n!.
const INVERSE_FACTORIALS: [f64; 16] = {
    let mut terms = [1.0; 16];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

/// Σₙ xⁿ / (`first` + n)!, to `TERMS` terms.
#[inline(always)]
fn series<V: Real, const TERMS: usize>(x: V, first: usize) -> V {
    let mut sum = V::splat(INVERSE_FACTORIALS[first + TERMS - 1]);
    for n in (0..TERMS - 1).rev() {
        sum = sum.mul_add(x, V::splat(INVERSE_FACTORIALS[first + n]));
    }
    sum
}

/// exp(z) for z ≤ 0, without branches, to an absolute error of about 1e-15.
#[inline(always)]
pub(super) fn exp<V: Real>(z: V) -> V {
    // Adding this rounds to an integer, and leaves its biased exponent in the lowest bits.
    const SHIFT: f64 = (3_u64 << 51) as f64 + 1023.0;
    let z = z.at_least(V::splat(-100.0));
    let shifted = z.mul_add(V::splat(std::f64::consts::LOG2_E), V::splat(SHIFT));
    let reduced = (shifted - SHIFT).mul_add(V::splat(-std::f64::consts::LN_2), z);
    let power_of_two = shifted.map(
        #[inline(always)]
        |value| f64::from_bits(value.to_bits() << 52),
    );
    // The even and the odd terms make two short chains, which overlap.
    let (square, mut halves) =
        (reduced * reduced, [V::splat(INVERSE_FACTORIALS[12]), V::splat(INVERSE_FACTORIALS[13])]);
    for n in (0..6).rev() {
        halves[0] = halves[0].mul_add(square, V::splat(INVERSE_FACTORIALS[2 * n]));
        halves[1] = halves[1].mul_add(square, V::splat(INVERSE_FACTORIALS[2 * n + 1]));
    }
    halves[1].mul_add(reduced, halves[0]) * power_of_two
}

/// Iₘ = ∫₀¹ exp(z u) uᵐ du for m = 0, …, [`ORDERS`], given z ≤ 0 and `decay` = exp(z).
///
/// Integration by parts gives z Iₘ = exp(z) − m Iₘ₋₁, which is stable upwards for large |z| and
/// downwards for small |z|.
#[inline(always)]
pub(super) fn moments<V: Real>(z: V, decay: V) -> [V; ORDERS + 1] {
    let large = z.less(V::splat(-SMALL));
    if !V::any(large) {
        return downwards(z, decay);
    }
    let mut moments = upwards(z, decay);
    if V::any(!large) {
        let small = downwards(z, decay);
        moments[ORDERS] = V::select(large, moments[ORDERS], small[ORDERS]);
        for_each_order!(m => { moments[m] = V::select(large, moments[m], small[m]); });
    }
    moments
}

#[inline(always)]
fn upwards<V: Real>(z: V, decay: V) -> [V; ORDERS + 1] {
    let inverse = V::splat(1.0) / z;
    let boundary = decay * inverse;
    let mut moments = [boundary - inverse; ORDERS + 1];
    for_each_order!(m => {
        moments[m + 1] = (inverse * -(m as f64 + 1.0)).mul_add(moments[m], boundary);
    });
    moments
}

#[inline(always)]
fn downwards<V: Real>(z: V, decay: V) -> [V; ORDERS + 1] {
    let highest = series::<V, 7>(-z, ORDERS + 1) * (decay * (1.0 / INVERSE_FACTORIALS[ORDERS]));
    let mut moments = [highest; ORDERS + 1];
    for_each_order!(round => {
        let m = ORDERS - round;
        let share = 1.0 / m as f64;
        moments[m - 1] = (z * -share).mul_add(moments[m], decay * share);
    });
    moments
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Simpson's rule on 40,000 intervals.
    fn quadrature(z: f64, power: usize) -> f64 {
        const PANEL: f64 = 5e-5;
        let integrand = |u: f64| (z * u).exp() * u.powi(power as i32);
        let panel = |k: u32| {
            let left = f64::from(k) * PANEL;
            integrand(left) + 4.0 * integrand(left + PANEL / 2.0) + integrand(left + PANEL)
        };
        (0..20_000).map(panel).sum::<f64>() * PANEL / 6.0
    }

    #[test]
    fn the_moments_match_quadrature_on_both_sides_of_the_switch() {
        for z in [0.0, -1e-9, -0.01, -0.499, -0.501, -2.0, -7.0, -40.0, -150.0] {
            assert!((exp(z) - f64::exp(z)).abs() < 1e-15, "{z}");
            for (power, moment) in moments(z, exp(z)).into_iter().enumerate() {
                let allowed = 1e-13 * 3_f64.powi(power as i32);
                assert!((moment - quadrature(z, power)).abs() < allowed, "{z} {power}");
            }
        }
    }
}
