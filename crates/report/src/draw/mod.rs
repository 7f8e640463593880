//! Turns a figure into a kuva scene.
//!
//! kuva draws the axes and renders the scene. The marks are its primitives, because its own plots
//! clamp log axes at 1e-10, omit outliers and do not group boxes.

mod categories;
mod curves;
mod diagram;
mod frame;
mod heat_map;
mod pen;
mod scale;

use kuva::render::render::{Primitive, Scene};

use crate::figure::{Figure, Panel, Plot};

/// The scene of a whole figure, whose panels all take the room of the largest.
pub(crate) fn figure(figure: &Figure) -> Scene {
    let columns = figure.columns.min(figure.panels.len()).max(1);
    let size = match columns {
        1 => [720.0, 420.0],
        2 => [510.0, 390.0],
        _ => [380.0, 340.0],
    };
    let panels: Vec<Scene> = figure.panels.iter().map(|each| panel(each, size)).collect();
    let width = panels.iter().map(|panel| panel.width).fold(1.0, f64::max);
    let height = panels.iter().map(|panel| panel.height).fold(1.0, f64::max);
    let rows = panels.len().div_ceil(columns).max(1);

    let mut scene = inked(Scene::new(width * columns as f64, height * rows as f64));
    for (index, panel) in panels.into_iter().enumerate() {
        let left = width * (index % columns) as f64;
        let top = height * (index / columns) as f64;
        let transform = Some(format!("translate({left},{top})"));
        scene.add(Primitive::GroupStart { transform, title: None, extra_attrs: None });
        scene.elements.extend(panel.elements);
        scene.add(Primitive::GroupEnd);
    }
    scene
}

/// A scene for each panel. Those that share a row are small enough to read on a phone.
pub(crate) fn panels(figure: &Figure) -> Vec<Scene> {
    let size = match figure.columns {
        1 => [720.0, 420.0],
        2 => [430.0, 320.0],
        _ => [330.0, 280.0],
    };
    figure.panels.iter().map(|each| inked(panel(each, size))).collect()
}

fn inked(mut scene: Scene) -> Scene {
    scene.font_family = Some("DejaVu Sans, Verdana, sans-serif".into());
    scene.text_color = Some(pen::INK.into());
    scene
}

fn panel(panel: &Panel, size: [f64; 2]) -> Scene {
    let blank = frame::Blank { title: &panel.title, size, right_margin: 22.0 };
    let pen = match &panel.plot {
        Plot::Curves { x, y, series } => curves::draw(blank, x, y, series),
        Plot::Bars { categories, y, sets } => categories::bars(blank, categories, y, sets),
        Plot::Boxes { categories, y, sets, references } => {
            categories::boxes(blank, categories, y, sets, references)
        }
        Plot::HeatMap(map) => heat_map::draw(blank, map),
        Plot::Diagram { nodes, arrows } => diagram::draw(&panel.title, nodes, arrows),
    };
    pen.scene
}
