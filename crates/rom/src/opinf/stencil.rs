//! Time derivatives by finite differences of any order, on even or uneven times.

use faer::{Mat, MatRef, unzip, zip};

use crate::{Error, Result};

/// Wider stencils only amplify round-off.
const HIGHEST_ORDER: usize = 12;

/// Which neighbours give the derivative at a time. Each variant holds its order of accuracy p,
/// and differentiates the polynomial through p + 1 consecutive states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stencil {
    /// Centred where there is room and shifted near the ends, so that every state is used.
    Nearest(usize),
    /// Centred, for an even p. The first and the last p/2 states get no derivative.
    Central(usize),
    /// The states before. The first p get no derivative.
    Backward(usize),
    /// The states after. The last p get no derivative.
    Forward(usize),
}

impl Stencil {
    /// The first column of `states` that gets a derivative, and the derivatives from there on.
    pub(super) fn differentiate(
        self,
        times: &[f64],
        states: MatRef<'_, f64>,
    ) -> Result<(usize, Mat<f64>)> {
        let (order, before) = self.reach()?;
        if times.len() <= order {
            let expected = format!("above the stencil's order, {order}; lower the order");
            return Err(Error::invalid("the length of a trajectory", times.len(), expected));
        }
        let (first, count) = match self {
            Self::Nearest(_) => (0, times.len()),
            _ => (before, times.len() - order),
        };
        let mut derivatives = Mat::zeros(states.nrows(), count);
        for (centre, mut derivative) in (first..).zip(derivatives.col_iter_mut()) {
            let start = centre.saturating_sub(before).min(times.len() - 1 - order);
            for node in (start..=start + order).filter(|&node| node != centre) {
                let weight = weight(&times[start..=start + order], times[node], times[centre]);
                zip!(&mut derivative, states.col(node), states.col(centre))
                    .for_each(|unzip!(sum, there, here)| *sum += weight * (there - here));
            }
        }
        Ok((first, derivatives))
    }

    /// The order, and how many of the stencil's states come before the one in question.
    fn reach(self) -> Result<(usize, usize)> {
        let (order, before) = match self {
            Self::Central(order) if order % 2 == 1 => {
                return Err(Error::invalid("the order of a central stencil", order, "even"));
            }
            Self::Nearest(order) | Self::Central(order) => (order, order / 2),
            Self::Backward(order) => (order, order),
            Self::Forward(order) => (order, 0),
        };
        if !(1..=HIGHEST_ORDER).contains(&order) {
            let expected = format!("from 1 to {HIGHEST_ORDER}");
            return Err(Error::invalid("the stencil's order", order, expected));
        }
        Ok((order, before))
    }
}

/// The slope at `centre` of the Lagrange polynomial that is 1 at `node` and 0 at the other `times`.
fn weight(times: &[f64], node: f64, centre: f64) -> f64 {
    let others = times.iter().filter(|&&time| time != node && time != centre);
    others.map(|time| (centre - time) / (node - time)).product::<f64>() / (node - centre)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sum of the relative errors in the middle, and at the ends if the stencil reaches both.
    fn error(stencil: Stencil, steps: usize) -> f64 {
        let times: Vec<f64> = (0..=steps).map(|k| (k as f64 / steps as f64).exp()).collect();
        let states = Mat::from_fn(1, times.len(), |_, k| (2.0 * times[k]).exp());
        let (first, slopes) = stencil.differentiate(&times, states.as_ref()).unwrap();
        let at = |k: usize| (slopes[(0, k - first)] / states[(0, k)] - 2.0).abs();
        let ends = if slopes.ncols() > steps { at(0) + at(steps) } else { 0.0 };
        at(steps / 2) + ends
    }

    #[test]
    fn each_stencil_has_its_order_on_uneven_times() {
        let one_sided = (1..=6).flat_map(|p| [(Stencil::Backward(p), p), (Stencil::Forward(p), p)]);
        let centred = [2, 4, 6].map(|p| [(Stencil::Central(p), p), (Stencil::Nearest(p), p)]);
        for (stencil, order) in one_sided.chain(centred.into_iter().flatten()) {
            let measured = (error(stencil, 60) / error(stencil, 120)).log2();
            assert!((measured - order as f64).abs() < 0.35, "{stencil:?}: {measured}");
        }
    }

    #[test]
    fn impossible_stencils_are_refused() {
        let states = Mat::zeros(1, 4);
        for stencil in [Stencil::Central(3), Stencil::Forward(0), Stencil::Nearest(4)] {
            let outcome = stencil.differentiate(&[0.0, 1.0, 2.0, 3.0], states.as_ref());
            assert!(matches!(outcome, Err(Error::Invalid { .. })), "{stencil:?}");
        }
    }
}
