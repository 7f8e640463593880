//! Lines, shapes and text, in pixels from the top left corner.

use kuva::render::color::Color;
use kuva::render::render::{PathData, Primitive, Scene, TextAnchor, build_path};

use crate::text::printable;

pub(super) type Point = (f64, f64);

pub(super) const INK: &str = "#1c2430";

/// The size of ordinary text.
pub(super) const FONT_SIZE: u32 = 12;

/// A colour of Okabe and Ito's palette, which the colour-blind can tell apart.
pub(super) fn colour(index: usize) -> &'static str {
    const PALETTE: [&str; 8] =
        ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#b8a900"];
    PALETTE[index % PALETTE.len()]
}

/// About how wide ordinary text is.
pub(super) fn text_width(text: &str) -> f64 {
    0.6 * f64::from(FONT_SIZE) * text.chars().count() as f64
}

/// Text as kuva must be given it: a pair of dollar signs would start a formula.
pub(super) fn literal(text: &str) -> String {
    printable(text).replace('$', "\\$")
}

/// A length to a tenth of a pixel. More digits would only lengthen an SVG.
fn snap(length: f64) -> f64 {
    (10.0 * length).round() / 10.0
}

fn snapped(points: &[Point]) -> Vec<Point> {
    points.iter().map(|&(x, y)| (snap(x), snap(y))).collect()
}

pub(super) struct Pen {
    pub(super) scene: Scene,
}

impl Pen {
    pub(super) fn new([width, height]: [f64; 2]) -> Self {
        Self { scene: Scene::new(width, height) }
    }

    pub(super) fn line(&mut self, points: &[Point], colour: &str, width: f64) {
        self.scene.add(Primitive::PolyLine {
            points: snapped(points),
            stroke: colour.into(),
            stroke_width: width,
            stroke_dasharray: None,
        });
    }

    /// Cuts the dashes itself: kuva's PNG starts the pattern afresh at every point.
    pub(super) fn dashed_line(&mut self, points: &[Point], colour: &str) {
        const DASH: usize = 6;
        const GAP: usize = 4;
        let pixels = one_pixel_apart(points);
        for period in pixels.chunks(DASH + GAP) {
            self.line(&[period[0], period[DASH.min(period.len() - 1)]], colour, 1.6);
        }
    }

    /// A vertical line with a cap at each end.
    pub(super) fn error_bar(&mut self, x: f64, [low, high]: [f64; 2], colour: &str) {
        self.line(&[(x, low), (x, high)], colour, 1.2);
        for y in [low, high] {
            self.line(&[(x - 3.5, y), (x + 3.5, y)], colour, 1.2);
        }
    }

    pub(super) fn dot(&mut self, (cx, cy): Point, radius: f64, colour: &str, opacity: f64) {
        self.scene.add(Primitive::Circle {
            cx: snap(cx),
            cy: snap(cy),
            r: radius,
            fill: colour.into(),
            fill_opacity: Some(opacity),
            stroke: None,
            stroke_width: None,
        });
    }

    pub(super) fn rectangle(&mut self, from: Point, to: Point, colour: &str, opacity: f64) {
        self.scene.add(Primitive::Rect {
            x: snap(from.0.min(to.0)),
            y: snap(from.1.min(to.1)),
            width: snap((to.0 - from.0).abs()),
            height: snap((to.1 - from.1).abs()),
            fill: colour.into(),
            stroke: None,
            stroke_width: None,
            opacity: (opacity < 1.0).then_some(opacity),
        });
    }

    /// A tinted rectangle with an outline.
    pub(super) fn outlined(&mut self, from: Point, to: Point, colour: &str, opacity: f64) {
        self.rectangle(from, to, colour, opacity);
        self.line(&[from, (to.0, from.1), to, (from.0, to.1), from], colour, 1.3);
    }

    pub(super) fn polygon(&mut self, corners: &[Point], colour: &str, opacity: f64) {
        self.scene.add(Primitive::Path(Box::new(PathData {
            d: build_path(&snapped(corners)) + " Z",
            fill: Some(colour.into()),
            stroke: Color::None,
            stroke_width: 0.0,
            opacity: Some(opacity),
            stroke_dasharray: None,
        })));
    }

    /// Ordinary text, with the middle of its height at `point`.
    pub(super) fn text(&mut self, point: Point, text: &str, anchor: TextAnchor) {
        self.write(point, text, anchor, false);
    }

    /// Bold text, centred on `point`.
    pub(super) fn title(&mut self, point: Point, text: &str) {
        self.write(point, text, TextAnchor::Middle, true);
    }

    fn write(&mut self, (x, y): Point, text: &str, anchor: TextAnchor, bold: bool) {
        self.scene.add(Primitive::Text {
            x,
            y: y + 4.0,
            content: literal(text),
            size: FONT_SIZE + u32::from(bold),
            anchor,
            rotate: None,
            bold,
            color: None,
        });
    }
}

/// Points along a line, at every pixel of its length.
fn one_pixel_apart(points: &[Point]) -> Vec<Point> {
    let mut pixels = Vec::new();
    let mut along = 0.0;
    for pair in points.windows(2) {
        let (dx, dy) = (pair[1].0 - pair[0].0, pair[1].1 - pair[0].1);
        let length = dx.hypot(dy);
        while along < length {
            pixels.push((pair[0].0 + dx * along / length, pair[0].1 + dy * along / length));
            along += 1.0;
        }
        along -= length;
    }
    pixels
}
