//! The title, the legend and the axes of a panel.

use std::sync::Arc;

use kuva::render::axis::{add_axes_and_grid, add_labels_and_title};
use kuva::render::layout::{ComputedLayout, Layout};
use kuva::render::render::TextAnchor;
use kuva::{Theme, TickFormat};

use super::pen::{FONT_SIZE, Pen, Point, literal, text_width};
use super::scale::{Scale, shorten};
use crate::Style;

const LINE_HEIGHT: f64 = 19.0;

/// How much wider a title is than ordinary text.
const BOLD: f64 = 1.15;

/// A panel before anything is drawn.
#[derive(Clone, Copy)]
pub(super) struct Blank<'a> {
    pub(super) title: &'a str,
    pub(super) size: [f64; 2],
    pub(super) right_margin: f64,
}

/// An entry of the legend.
pub(super) struct Key<'a> {
    pub(super) label: &'a str,
    pub(super) colour: &'static str,
    /// How the series is drawn, or nothing for a filled area.
    pub(super) style: Option<Style>,
}

/// Where values are in a panel, in pixels.
pub(super) struct Frame {
    x: Scale,
    y: Scale,
    layout: ComputedLayout,
}

impl Frame {
    /// Draws all but the data.
    pub(super) fn draw(blank: Blank<'_>, x: Scale, y: Scale, keys: &[Key<'_>]) -> (Self, Pen) {
        let mut pen = Pen::new(blank.size);
        let left = widest_tick(&y) + 44.0;
        let right = blank.size[0] - blank.right_margin;
        let mut top = 18.0;
        if !blank.title.is_empty() {
            let title = shorten(blank.title, (blank.size[0] / text_width("m") / BOLD) as usize);
            let half = BOLD * text_width(&title) / 2.0;
            pen.title((((left + right) / 2.0).min(blank.size[0] - half), top + 6.0), &title);
            top += LINE_HEIGHT + 4.0;
        }
        top = legend(&mut pen, keys, (left, top), blank.size[0]);

        let mut axes = axes(&x, &y, [right - left, blank.size[1]])
            .with_width(blank.size[0])
            .with_height(blank.size[1])
            .with_force_margins(left, blank.right_margin);
        let mut bottom = if x.label.is_empty() { 34.0 } else { 52.0 };
        if widest_tick(&x) > (right - left) / (x.range.1 - x.range.0) {
            axes = axes.with_x_tick_rotate(-40.0);
            bottom += 0.65 * widest_tick(&x);
        }
        let axes = axes.with_force_margins_y(top + 2.0, bottom);
        let layout = ComputedLayout::from_layout(&axes);
        add_axes_and_grid(&mut pen.scene, &layout, &axes);
        add_labels_and_title(&mut pen.scene, &layout, &axes);
        (Self { x, y, layout }, pen)
    }

    pub(super) fn x(&self, value: f64) -> f64 {
        let (low, high) = self.x.range;
        self.layout.map_x(self.x.position(value).clamp(low, high))
    }

    pub(super) fn y(&self, value: f64) -> f64 {
        let (low, high) = self.y.range;
        self.layout.map_y(self.y.position(value).clamp(low, high))
    }

    /// The place of a point, if the axes can show it.
    pub(super) fn point(&self, [x, y]: [f64; 2]) -> Option<Point> {
        Some((self.x(x), self.y(y))).filter(|(x, y)| x.is_finite() && y.is_finite())
    }

    /// The heights of an interval's ends. On a log axis, one that reaches zero starts at the foot.
    pub(super) fn span(&self, [low, high]: [f64; 2]) -> Option<[f64; 2]> {
        let foot = self.layout.map_y(self.y.range.0);
        let start = if low <= 0.0 && self.y(low).is_nan() { foot } else { self.y(low) };
        Some([start, self.y(high)]).filter(|ends| ends.iter().all(|y| y.is_finite()))
    }
}

/// Axes whose labels have so much room, across and up.
fn axes(x: &Scale, y: &Scale, room: [f64; 2]) -> Layout {
    let label = |text: &str, room: f64| literal(&shorten(text, (room / text_width("m")) as usize));
    let labels = |scale: &Scale| {
        let scale = scale.clone();
        TickFormat::Custom(Arc::new(move |position| literal(&scale.tick_label(position))))
    };
    Layout::new(x.range, y.range)
        .with_theme(Theme { grid_color: "#e6e9ee".into(), ..Theme::light() })
        .with_tick_size(FONT_SIZE)
        .with_label_size(FONT_SIZE + 1)
        .with_x_label(label(&x.label, room[0]))
        .with_x_axis_min(x.range.0)
        .with_x_axis_max(x.range.1)
        .with_x_tick_step(1.0)
        .with_x_tick_format(labels(x))
        .with_y_label(label(&y.label, room[1]))
        .with_y_axis_min(y.range.0)
        .with_y_axis_max(y.range.1)
        .with_y_tick_step(1.0)
        .with_y_tick_format(labels(y))
}

fn widest_tick(scale: &Scale) -> f64 {
    scale.ticks().map(|(_, label)| text_width(&label)).fold(0.0, f64::max)
}

/// Draws the keys in rows from `corner`, and returns the height at which they end.
fn legend(pen: &mut Pen, keys: &[Key<'_>], corner: Point, right: f64) -> f64 {
    let (mut x, mut bottom) = (f64::INFINITY, corner.1);
    for key in keys.iter().filter(|key| !key.label.is_empty()) {
        let width = 28.0 + text_width(key.label);
        if x + width > right {
            (x, bottom) = (corner.0, bottom + LINE_HEIGHT);
        }
        let y = bottom - 12.0;
        match key.style {
            None => pen.rectangle((x + 8.0, y - 6.0), (x + 22.0, y + 6.0), key.colour, 1.0),
            Some(Style::Dashed) => pen.dashed_line(&[(x + 5.0, y), (x + 23.0, y)], key.colour),
            Some(Style::Line | Style::LineAndMarkers) => {
                pen.line(&[(x + 2.0, y), (x + 22.0, y)], key.colour, 2.0);
            }
            Some(Style::Markers | Style::Scatter) => {}
        }
        if matches!(key.style, Some(Style::Markers | Style::LineAndMarkers | Style::Scatter)) {
            pen.dot((x + 12.0, y), 3.5, key.colour, 1.0);
        }
        pen.text((x + 28.0, y), key.label, TextAnchor::Start);
        x += width + 10.0;
    }
    bottom
}
