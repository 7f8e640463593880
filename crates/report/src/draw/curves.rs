//! Lines, markers, bands and error bars.

use super::frame::{Blank, Frame, Key};
use super::pen::{Pen, Point, colour};
use super::scale::Scale;
use crate::{Axis, Series, Style};

pub(super) fn draw(blank: Blank<'_>, x: &Axis, y: &Axis, series: &[Series]) -> Pen {
    let points = || series.iter().flat_map(|series| &series.points);
    let intervals = series.iter().flat_map(|series| series.band.iter().chain(&series.error_bars));
    let x = Scale::around(x, points().map(|point| point[0]));
    let y = Scale::around(y, points().map(|point| point[1]).chain(intervals.flatten().copied()));
    let keys: Vec<Key<'_>> = series.iter().enumerate().map(key).collect();
    let (frame, mut pen) = Frame::draw(blank, x, y, &keys);

    // Bands go first, so that none hides a line.
    for (series, key) in series.iter().zip(&keys) {
        band(&mut pen, &spans(&frame, &series.points, &series.band), key.colour);
    }
    for (series, key) in series.iter().zip(&keys) {
        for (x, span) in spans(&frame, &series.points, &series.error_bars) {
            pen.error_bar(x, span, key.colour);
        }
        let points: Vec<Point> = series.points.iter().filter_map(|&at| frame.point(at)).collect();
        marks(&mut pen, &points, series.style, key.colour);
    }
    pen
}

fn key((index, series): (usize, &Series)) -> Key<'_> {
    let colour = colour(series.colour.unwrap_or(index));
    Key { label: &series.label, colour, style: Some(series.style) }
}

/// The place of each interval that the axes can show.
fn spans(frame: &Frame, points: &[[f64; 2]], intervals: &[[f64; 2]]) -> Vec<(f64, [f64; 2])> {
    let place = |(&point, &interval)| Some((frame.point(point)?.0, frame.span(interval)?));
    points.iter().zip(intervals).filter_map(place).collect()
}

fn band(pen: &mut Pen, spans: &[(f64, [f64; 2])], colour: &str) {
    if spans.is_empty() {
        return;
    }
    let lower = spans.iter().map(|&(x, [low, _])| (x, low));
    let upper = spans.iter().rev().map(|&(x, [_, high])| (x, high));
    pen.polygon(&lower.chain(upper).collect::<Vec<_>>(), colour, 0.18);
}

fn marks(pen: &mut Pen, points: &[Point], style: Style, colour: &str) {
    match style {
        Style::Line | Style::LineAndMarkers => pen.line(points, colour, 1.8),
        Style::Dashed => pen.dashed_line(points, colour),
        Style::Markers | Style::Scatter => {}
    }
    let (radius, opacity) = match style {
        Style::Markers | Style::LineAndMarkers => (3.5, 1.0),
        Style::Scatter => (2.5, 0.55),
        Style::Line | Style::Dashed => return,
    };
    for &point in points {
        pen.dot(point, radius, colour, opacity);
    }
}
