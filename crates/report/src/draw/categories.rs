//! Bars and boxes, side by side in categories.

use kuva::render::render_utils::percentile;

use super::frame::{Blank, Frame, Key};
use super::pen::{INK, Pen, colour};
use super::scale::Scale;
use crate::{Axis, Bars, Boxes, Style};

/// The share of a category's width that its bars or boxes take.
const FILL: f64 = 0.76;

pub(super) fn bars(blank: Blank<'_>, categories: &[String], y: &Axis, sets: &[Bars]) -> Pen {
    let values = || {
        sets.iter().flat_map(|set| set.values.iter().chain(set.intervals.iter().flatten())).copied()
    };
    // On a log axis, even the shortest bar needs some height.
    let least = values().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
    let foot = if y.log { least / 2.0 } else { 0.0 };
    let y = Scale::around(y, values().chain([foot]));
    let keys = keys(sets.iter().map(|set| set.label.as_str()));
    let (frame, mut pen) = Frame::draw(blank, Scale::categories(categories), y, &keys);

    for (index, set) in sets.iter().enumerate() {
        for (category, &value) in set.values.iter().enumerate() {
            let [left, right] = slot(&frame, category, index, sets.len());
            if let Some([foot, top]) = frame.span([0.0, value]) {
                pen.rectangle((left, foot), (right, top), colour(index), 1.0);
            }
            if let Some(span) = set.intervals.get(category).and_then(|&ends| frame.span(ends)) {
                pen.error_bar((left + right) / 2.0, span, INK);
            }
        }
    }
    pen
}

pub(super) fn boxes(
    blank: Blank<'_>,
    categories: &[String],
    y: &Axis,
    sets: &[Boxes],
    references: &[f64],
) -> Pen {
    let samples = sets.iter().flat_map(|set| set.samples.iter().flatten());
    let y = Scale::around(y, samples.chain(references).copied());
    let mut keys = keys(sets.iter().map(|set| set.label.as_str()));
    if !references.is_empty() {
        keys.push(Key { label: "Reference", colour: INK, style: Some(Style::Dashed) });
    }
    let (frame, mut pen) = Frame::draw(blank, Scale::categories(categories), y, &keys);

    for (index, set) in sets.iter().enumerate() {
        for (category, samples) in set.samples.iter().enumerate() {
            let heights = samples.iter().map(|&sample| frame.y(sample)).filter(|y| y.is_finite());
            let edges = slot(&frame, category, index, sets.len());
            one_box(&mut pen, edges, heights.collect(), colour(index));
        }
    }
    for (category, &value) in references.iter().enumerate() {
        let ends = [-0.46, 0.46].map(|side| frame.point([category as f64 + side, value]));
        if let [Some(left), Some(right)] = ends {
            pen.dashed_line(&[left, right], INK);
        }
    }
    pen
}

fn keys<'a>(labels: impl Iterator<Item = &'a str>) -> Vec<Key<'a>> {
    labels.enumerate().map(|(i, label)| Key { label, colour: colour(i), style: None }).collect()
}

/// The left and right edges of one set's share of a category.
fn slot(frame: &Frame, category: usize, set: usize, sets: usize) -> [f64; 2] {
    let width = FILL / sets as f64;
    let start = category as f64 - FILL / 2.0 + width * set as f64;
    [frame.x(start + 0.07 * width), frame.x(start + 0.93 * width)]
}

fn one_box(pen: &mut Pen, [left, right]: [f64; 2], mut heights: Vec<f64>, colour: &str) {
    if heights.is_empty() {
        return;
    }
    heights.sort_by(f64::total_cmp);
    let [top, median, bottom] = [25.0, 50.0, 75.0].map(|percent| percentile(&heights, percent));
    let reach = 1.5 * (bottom - top);
    let (inside, outliers): (Vec<f64>, Vec<f64>) =
        heights.iter().partition(|&y| (top - reach..=bottom + reach).contains(y));

    let middle = (left + right) / 2.0;
    for (edge, end) in [(top, inside.first()), (bottom, inside.last())] {
        pen.error_bar(middle, [edge, *end.unwrap_or(&edge)], colour);
    }
    pen.outlined((left, top), (right, bottom), colour, 0.25);
    pen.line(&[(left, median), (right, median)], colour, 2.2);
    for y in outliers {
        pen.dot((middle, y), 2.0, colour, 0.7);
    }
}
