//! The cross-entropy method: a mixture that covers the points at which a rare event happens.

use std::f64::consts::SQRT_2;

use statrs::function::erf::erfc_inv;

use super::event::{Event, Level};
use crate::ids::{Sampling, Stream};
use crate::inputs::{Component, Inputs, Proposal};
use crate::linalg::{add_scaled, dot};

/// The part of the points that a level keeps, unless the event itself holds half as many.
const ELITE: f64 = 0.1;
/// The most levels. Each is at least ten times rarer than the last.
const LEVELS: u64 = 12;
/// The most regions of an event, and the part of its probability that may lie outside them.
const REGIONS: usize = 8;
const UNCOVERED: f64 = 1e-3;
/// The weight of the wide component, which bounds the likelihood ratios wherever the event may be.
pub(super) const DEFENSIVE: f64 = 0.1;

/// Points in standard scores, each with its part of the probability.
pub(super) type Cloud = Vec<(Vec<f64>, f64)>;

/// The distance from the origin of a half-space with this probability.
pub(super) fn distance(probability: f64) -> f64 {
    SQRT_2 * erfc_inv(2.0 * probability.clamp(f64::MIN_POSITIVE, 0.5))
}

/// The spread that puts a tenth of the points in such a half-space, within what simulators bear.
pub(super) fn wide_scale(probability: f64) -> f64 {
    (distance(probability) / distance(ELITE)).clamp(1.5, 2.5)
}

pub(super) fn mass(cloud: &Cloud) -> f64 {
    cloud.iter().map(|(_, mass)| mass).sum()
}

/// The points of a cloud whose values are in the event, or the furthest if those are too few. With
/// them come the event's threshold and probability, as far as the cloud shows.
pub(super) fn elite(cloud: Cloud, values: &[f64], event: &Event) -> (Cloud, f64, Option<f64>) {
    let mut ranked = Vec::from_iter(values.iter().map(|value| event.side * value).zip(cloud));
    ranked.retain(|(value, _)| !value.is_nan());
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut total = 0.0;
    let is_inside = |(value, (_, mass)): &&(f64, (Vec<f64>, f64))| {
        let is_inside = match event.level {
            Level::Threshold(threshold) => *value > event.side * threshold,
            Level::Probability(probability) => total + mass <= probability,
        };
        total += if is_inside { *mass } else { 0.0 };
        is_inside
    };
    let inside = ranked.iter().take_while(is_inside).count();
    let threshold = match event.level {
        Level::Threshold(threshold) => threshold,
        Level::Probability(_) => {
            event.side * ranked.get(inside).map_or(f64::NEG_INFINITY, |it| it.0)
        }
    };
    let enough = (ELITE * values.len() as f64) as usize;
    let is_reached = 2 * inside >= enough;
    ranked.truncate(if is_reached { inside } else { enough });
    (ranked.into_iter().map(|(_, point)| point).collect(), threshold, (inside > 0).then_some(total))
}

/// Whether a point lies over halfway to an event's distance, in the direction of a centre.
pub(super) fn is_towards(point: &[f64], centre: &[f64], distance: f64) -> bool {
    dot(point, centre) >= 0.5 * distance * dot(centre, centre).sqrt()
}

/// A component at the mean of each region of a cloud, with the region's probability as its weight.
///
/// A region starts from the likeliest point left, and moves to the mean of those in its direction.
pub(super) fn regions(mut cloud: Cloud, distance: f64) -> Vec<Component> {
    let (mut regions, total) = (Vec::new(), mass(&cloud));
    while regions.len() < REGIONS && mass(&cloud) > UNCOVERED * total {
        let likeliest = cloud.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("some mass is left");
        let (first, mut weight) = (likeliest.0.clone(), likeliest.1);
        let mut centre = first.clone();
        for _ in 0..REGIONS {
            let (mut sum, mut inside) = (vec![0.0; centre.len()], 0.0);
            for (point, mass) in cloud.iter().filter(|it| is_towards(&it.0, &centre, distance)) {
                add_scaled(&mut sum, *mass, point);
                inside += mass;
            }
            if inside > 0.0 {
                (centre, weight) = (sum.iter().map(|sum| sum / inside).collect(), inside);
            }
        }
        cloud.retain(|(point, _)| *point != first && !is_towards(point, &centre, distance));
        regions.push(Component { weight, centre, scale: 1.0 });
    }
    regions
}

/// The mixture of a wide component and of each event's regions. Their probabilities are rough, so
/// their weights go by the square root, which keeps a small region in play.
pub(super) fn mixture(events: &[Vec<Component>], wide: Component) -> Proposal {
    let found = events.iter().filter(|regions| !regions.is_empty()).count();
    let share = (1.0 - wide.weight) / found as f64;
    let mut all = vec![Component { weight: if found == 0 { 1.0 } else { wide.weight }, ..wide }];
    for regions in events {
        let total: f64 = regions.iter().map(|region| region.weight.sqrt()).sum();
        let part =
            |it: &Component| Component { weight: share * it.weight.sqrt() / total, ..it.clone() };
        all.extend(regions.iter().map(part));
    }
    Proposal(all)
}

/// The regions of an event for a function that costs nothing, and its probability if it is reached.
pub(super) fn cross_entropy(
    inputs: &Inputs,
    seed: u64,
    event: &Event,
    function: impl Fn(&[f64]) -> Vec<f64>,
) -> (Vec<Component>, Option<f64>) {
    let dimension = inputs.dimension();
    // The error of a region's mean spoils the likelihood ratios unless its points outnumber the inputs.
    let count = (64 * dimension).clamp(2048, 8192);
    let wide = |scale| Component { weight: DEFENSIVE, centre: vec![0.0; dimension], scale };
    let (mut found, mut scale, mut probability) = (Vec::new(), 1.0, None);
    for level in 0..LEVELS {
        let proposal = mixture(std::slice::from_ref(&found), wide(scale));
        let mut rows = vec![0.0; count * dimension];
        inputs.fill_scores(!seed, Stream::PILOT.with(Sampling::Sobol), level << 20, &mut rows);
        let mut cloud = Cloud::new();
        for (place, row) in rows.chunks_exact_mut(dimension).enumerate() {
            proposal.place((place as f64 + 0.5) / count as f64, row);
            cloud.push((row.to_vec(), proposal.likelihood_ratio(row) / count as f64));
            inputs.at_scores(row);
        }
        let (points, _, inside) = elite(cloud, &function(&rows), event);
        let reached = mass(&points);
        (found, scale, probability) =
            (regions(points, distance(reached)), wide_scale(reached), inside);
        if inside.is_some_and(|inside| inside >= reached * (1.0 - 1e-9)) {
            break;
        }
    }
    (found, probability)
}
