//! Boxes of text on a grid, joined by arrows.

use kuva::render::render::TextAnchor;

use super::pen::{INK, Pen, Point, colour};
use crate::Node;

/// The width and height of a place on the grid.
const CELL: Point = (236.0, 128.0);

/// Half the width and height of a box.
const HALF_BOX: Point = (96.0, 42.0);

const LINE_HEIGHT: f64 = 17.0;

pub(super) fn draw(title: &str, nodes: &[Node], arrows: &[(usize, usize)]) -> Pen {
    let top = if title.is_empty() { 0.0 } else { 24.0 };
    let centre = |node: &Node| (CELL.0 * (node.column + 0.5), top + CELL.1 * (node.row + 0.5));
    let width = nodes.iter().map(|node| centre(node).0).fold(0.0, f64::max) + CELL.0 / 2.0;
    let height = nodes.iter().map(|node| centre(node).1).fold(0.0, f64::max) + CELL.1 / 2.0;

    let mut pen = Pen::new([width, height]);
    pen.title((width / 2.0, 18.0), title);
    for node in nodes {
        text_box(&mut pen, centre(node), node);
    }
    for &(from, to) in arrows {
        arrow(&mut pen, centre(&nodes[from]), centre(&nodes[to]));
    }
    pen
}

fn text_box(pen: &mut Pen, (x, y): Point, node: &Node) {
    let corner = |side: f64| (x + side * HALF_BOX.0, y + side * HALF_BOX.1);
    pen.outlined(corner(-1.0), corner(1.0), colour(node.colour), 0.12);
    let first = y - LINE_HEIGHT * (node.text.lines().count() as f64 - 1.0) / 2.0;
    for (index, line) in node.text.lines().enumerate() {
        let place = (x, first + LINE_HEIGHT * index as f64);
        match index {
            0 => pen.title(place, line),
            _ => pen.text(place, line, TextAnchor::Middle),
        }
    }
}

/// Draws an arrow between the edges of the boxes with these centres.
fn arrow(pen: &mut Pen, from: Point, to: Point) {
    let length = (to.0 - from.0).hypot(to.1 - from.1);
    let (dx, dy) = ((to.0 - from.0) / length, (to.1 - from.1) / length);
    let at = |along: f64, aside: f64| {
        (from.0 + dx * along - dy * aside, from.1 + dy * along + dx * aside)
    };
    let edge = (HALF_BOX.0 / dx.abs()).min(HALF_BOX.1 / dy.abs()) + 3.0;
    let (tip, neck) = (length - edge, length - edge - 9.0);
    pen.line(&[at(edge, 0.0), at(neck, 0.0)], INK, 1.4);
    pen.polygon(&[at(tip, 0.0), at(neck, 4.5), at(neck, -4.5)], INK, 1.0);
}
