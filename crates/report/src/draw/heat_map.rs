//! A field in colours, with its colour bar.

use kuva::plot::ColorMap;
use kuva::render::render::TextAnchor;

use super::frame::{Blank, Frame};
use super::pen::{Pen, Point};
use super::scale::{Scale, extent};
use crate::HeatMap;

/// Few enough colours that neighbouring cells often share one, which keeps an SVG small.
const LEVELS: usize = 64;

/// Finer fields are sampled down to this many cells each way.
const MAX_CELLS: usize = 256;

pub(super) fn draw(blank: Blank<'_>, map: &HeatMap) -> Pen {
    let x = Scale::exactly(&map.x_label, map.x_range);
    let y = Scale::exactly(&map.y_label, map.y_range);
    let (frame, mut pen) = Frame::draw(Blank { right_margin: 84.0, ..blank }, x, y, &[]);
    let [left, right] = map.x_range.map(|edge| frame.x(edge));
    let [bottom, top] = map.y_range.map(|edge| frame.y(edge));

    let values = Scale::exactly("", extent(map.rows.iter().flatten().copied()));
    let (low, high) = values.range;
    let level = |&value: &f64| {
        let share = (values.position(value) - low) / (high - low);
        share.is_finite().then(|| ((share * LEVELS as f64) as usize).min(LEVELS - 1))
    };
    let levels = thinned(&map.rows).map(|row| thinned(row).map(level).collect());
    cells(&mut pen, &levels.collect::<Vec<_>>(), (left, bottom), (right, top));

    let ramp: Vec<_> = (0..LEVELS).map(|level| vec![Some(level)]).collect();
    cells(&mut pen, &ramp, (right + 12.0, bottom), (right + 26.0, top));
    for (position, label) in values.ticks() {
        let y = bottom + (top - bottom) * (position - low) / (high - low);
        pen.text((right + 31.0, y), &label, TextAnchor::Start);
    }
    pen
}

fn thinned<T>(items: &[T]) -> impl Iterator<Item = &T> {
    let count = items.len().min(MAX_CELLS);
    (0..count).map(move |index| &items[(2 * index + 1) * items.len() / (2 * count)])
}

/// Fills the area between a bottom left and a top right corner with rows of colour levels.
fn cells(pen: &mut Pen, rows: &[Vec<Option<usize>>], from: Point, to: Point) {
    // Cells overlap a little, or hairlines would show between them.
    const OVERLAP: f64 = 0.7;
    let height = (to.1 - from.1) / rows.len() as f64;
    for (index, row) in rows.iter().enumerate() {
        let width = (to.0 - from.0) / row.len() as f64;
        let (mut x, y) = (from.0, from.1 + height * index as f64);
        for run in row.chunk_by(|a, b| a == b) {
            let end = x + width * run.len() as f64;
            if let Some(level) = run[0] {
                let colour = ColorMap::Viridis.map(level as f64 / (LEVELS - 1) as f64);
                pen.rectangle((x, y), (end + OVERLAP, y + height - OVERLAP), &colour, 1.0);
            }
            x = end;
        }
    }
}
