//! A curve as bands, and a field as maps.

use report::{Axis, Figure, HeatMap, Panel, Series, Style};

use super::{Captioned, interval};
use crate::output::fields::{Field, Item, Shape};
use crate::output::findings::{Finding, Quantity};
use crate::output::summary::Summary;

/// The most points of a curve, cells along a side of a map, and maps. They keep the page small.
const MOST_POINTS: usize = 400;
const MOST_CELLS: usize = 48;
const MOST_MAPS: usize = 4;

pub(super) fn figure(summary: &Summary, item: &Item, field: &Field) -> Captioned {
    let mut quantities = summary.shown_along(item);
    quantities.retain(|&it| it != Quantity::Variance);
    let (panels, mut caption, shown) = match &field.shape {
        Shape::Map(axes) => maps(summary, field, &quantities, axes),
        Shape::Curve(places) => {
            curves(summary, field, &quantities, (places, format!("The number in {}", field.name)))
        }
        Shape::List => {
            let places = Vec::from_iter((1..=field.members.len()).map(|place| place as f64));
            curves(summary, field, &quantities, (&places, "Output, in order".into()))
        }
    };
    if shown < field.members.len() {
        let all = field.members.len();
        caption += &format!(" Of {all} values {shown} are drawn, so a narrow peak may not show.");
    }
    (Figure::new(2, panels), caption)
}

/// Up to `most` evenly spaced indices below `count`, with the first and the last.
fn spaced(count: usize, most: usize) -> Vec<usize> {
    let kept = count.min(most);
    (0..kept).map(|index| index * (count - 1) / (kept - 1).max(1)).collect()
}

fn value(finding: &Option<Finding>) -> f64 {
    finding.map_or(f64::NAN, |it| it.estimate.estimate)
}

/// The panels, their caption, and the number of values in each.
type Drawn = (Vec<Panel>, String, usize);

fn curves(summary: &Summary, field: &Field, quantities: &[Quantity], x: (&[f64], String)) -> Drawn {
    let ((places, label), kept) = (x, spaced(field.members.len(), MOST_POINTS));
    let curve = |quantity: Quantity, label: String| {
        let all = summary.along(field, quantity);
        let ends = |&at: &usize| all[at].map_or([f64::NAN; 2], |it| interval(&it.estimate));
        let points = kept.iter().map(|&at| [places[at], value(&all[at])]);
        Series::new(label, Style::Line, points).band(kept.iter().map(ends))
    };
    let panel = |y: &str, series| Panel::curves(Axis::linear(&label), Axis::linear(y), series);

    let outputs = || kept.iter().map(|&at| (places[at], &summary.outputs[field.members[at]]));
    let means = outputs().map(|(place, it)| [place, it.mean.estimate]);
    let spread = outputs()
        .map(|(_, it)| [-1.0, 1.0].map(|side| it.mean.estimate + side * it.std_dev.estimate));
    let mut levels =
        vec![Series::new("mean ± standard deviation", Style::Line, means).band(spread)];
    let (mut indices, mut others) = (Vec::new(), Vec::new());
    for &quantity in quantities {
        match quantity {
            Quantity::Mean => {}
            Quantity::Quantile(_) | Quantity::Cvar(_) => {
                levels.push(curve(quantity, quantity.to_string()))
            }
            Quantity::Total(input) => indices.push(curve(quantity, input.into())),
            _ => others.push(panel(&quantity.to_string(), vec![curve(quantity, String::new())])),
        }
    }
    levels.push(curve(Quantity::Mean, String::new()).colour(0));
    let mut panels = vec![panel(&field.name, levels)];
    panels.extend(others);
    panels.extend((!indices.is_empty()).then(|| panel("total Sobol index", indices)));
    let caption = format!(
        "The wide band is the spread of the output. Around each line is its {} interval at each \
         point by itself, which may be too thin to see.",
        summary.level()
    );
    (panels, caption, kept.len())
}

fn maps(summary: &Summary, field: &Field, quantities: &[Quantity], axes: &[Vec<f64>; 2]) -> Drawn {
    let [across, up] = axes.each_ref().map(|axis| spaced(axis.len(), MOST_CELLS));
    let ((x_label, x_range), (y_label, y_range)) =
        (edges("First", &axes[0]), edges("Second", &axes[1]));
    let map = |&quantity: &Quantity| {
        let all = summary.along(field, quantity);
        let row = |&y: &usize| across.iter().map(|x| value(&all[x * axes[1].len() + y])).collect();
        let (x_label, y_label, rows) =
            (x_label.clone(), y_label.clone(), up.iter().map(row).collect());
        Panel::heat_map(HeatMap { x_label, y_label, x_range, y_range, rows })
            .titled(quantity.to_string())
    };
    let caption = format!("Estimates at each pair of the numbers in {}.", field.name);
    (quantities.iter().take(MOST_MAPS).map(map).collect(), caption, across.len() * up.len())
}

/// The label and the outer edges of an axis of cells. It counts them if they are unevenly spaced.
fn edges(which: &str, places: &[f64]) -> (String, [f64; 2]) {
    let (count, first, last) = (places.len() as f64, places[0], places[places.len() - 1]);
    let step = (last - first) / (count - 1.0);
    let is_in_cell =
        |(index, place): (usize, &f64)| (place - first - step * index as f64).abs() < step / 2.0;
    match places.iter().enumerate().all(is_in_cell) {
        true => (format!("{which} number"), [first - step / 2.0, last + step / 2.0]),
        false => (format!("{which} number, by rank"), [0.5, count + 0.5]),
    }
}
