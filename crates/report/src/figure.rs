//! What a figure shows, as plain data.

use kuva::RasterBackend;
use kuva::backend::svg::SvgBackend;
use kuva::render::render::Scene;

use crate::{Error, Result, draw};

/// Panels in rows. One panel converts into a figure with `from`.
#[derive(Debug, Clone)]
pub struct Figure {
    pub(crate) columns: usize,
    pub(crate) panels: Vec<Panel>,
}

impl Figure {
    /// A figure with so many panels in each row.
    pub fn new(columns: usize, panels: Vec<Panel>) -> Self {
        Self { columns: columns.max(1), panels }
    }

    /// The figure as SVG, which scales to the space that it is given.
    pub fn svg(&self) -> String {
        svg(&draw::figure(self))
    }

    /// The panels as one SVG each, which a narrow page can set below each other.
    pub(crate) fn html(&self) -> String {
        let panels: String = draw::panels(self).iter().map(svg).collect();
        let class = match self.columns {
            1 => "wide",
            2 => "halves",
            _ => "thirds",
        };
        format!("<div class=\"{class}\">{panels}</div>")
    }

    /// The figure as PNG, at twice the SVG's size.
    pub fn png(&self) -> Result<Vec<u8>> {
        RasterBackend::new().with_scale(2.0).render_scene(&draw::figure(self)).map_err(Error::Png)
    }
}

fn svg(scene: &Scene) -> String {
    let tag = format!("<svg viewBox=\"0 0 {} {}\" ", scene.width, scene.height);
    SvgBackend::new().render_scene(scene).replacen("<svg ", &tag, 1)
}

impl From<Panel> for Figure {
    fn from(panel: Panel) -> Self {
        Self::new(1, vec![panel])
    }
}

/// One plot. Values that its axes cannot show (NaN, or zero on a log axis) are left out.
#[derive(Debug, Clone)]
pub struct Panel {
    pub(crate) title: String,
    pub(crate) plot: Plot,
}

#[derive(Debug, Clone)]
pub(crate) enum Plot {
    Curves { x: Axis, y: Axis, series: Vec<Series> },
    Bars { categories: Vec<String>, y: Axis, sets: Vec<Bars> },
    Boxes { categories: Vec<String>, y: Axis, sets: Vec<Boxes>, references: Vec<f64> },
    HeatMap(HeatMap),
    Diagram { nodes: Vec<Node>, arrows: Vec<(usize, usize)> },
}

impl Panel {
    /// Lines, markers and clouds of points.
    pub fn curves(x: Axis, y: Axis, series: Vec<Series>) -> Self {
        Self::new(Plot::Curves { x, y, series })
    }

    /// In each category, one bar from each set.
    pub fn bars(categories: Vec<String>, y: Axis, sets: Vec<Bars>) -> Self {
        Self::new(Plot::Bars { categories, y, sets })
    }

    /// In each category, one box from each set, and a dashed line at its reference value if
    /// `references` has one.
    ///
    /// A box spans the quartiles, and its whiskers reach the last samples within 1.5 times that
    /// span. Samples beyond them are dots.
    pub fn boxes(categories: Vec<String>, y: Axis, sets: Vec<Boxes>, references: Vec<f64>) -> Self {
        Self::new(Plot::Boxes { categories, y, sets, references })
    }

    /// A field in colours, with a colour bar.
    pub fn heat_map(map: HeatMap) -> Self {
        Self::new(Plot::HeatMap(map))
    }

    /// Boxes on a grid, and arrows between them as pairs of indices into `nodes`.
    ///
    /// # Panics
    /// When drawn, if an arrow's index is out of range.
    pub fn diagram(nodes: Vec<Node>, arrows: Vec<(usize, usize)>) -> Self {
        Self::new(Plot::Diagram { nodes, arrows })
    }

    /// Puts a title above the panel.
    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    fn new(plot: Plot) -> Self {
        Self { title: String::new(), plot }
    }
}

/// A labelled axis that spans the data.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(crate) label: String,
    pub(crate) log: bool,
}

impl Axis {
    /// An axis with equal steps.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), log: false }
    }

    /// An axis in powers of ten.
    pub fn log(label: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(label) }
    }
}

/// Points (x, y) that belong together.
#[derive(Debug, Clone)]
pub struct Series {
    pub(crate) label: String,
    pub(crate) style: Style,
    pub(crate) points: Vec<[f64; 2]>,
    pub(crate) band: Vec<[f64; 2]>,
    pub(crate) error_bars: Vec<[f64; 2]>,
    pub(crate) colour: Option<usize>,
}

/// How a series is drawn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// A solid line.
    Line,
    /// A dashed line.
    Dashed,
    /// A marker at each point.
    Markers,
    /// A solid line with a marker at each point.
    LineAndMarkers,
    /// Small translucent dots, for many points.
    Scatter,
}

impl Series {
    /// A series. With an empty label, it is not in the legend.
    pub fn new(
        label: impl Into<String>,
        style: Style,
        points: impl IntoIterator<Item = [f64; 2]>,
    ) -> Self {
        let (label, points) = (label.into(), points.into_iter().collect());
        Self { label, style, points, band: Vec::new(), error_bars: Vec::new(), colour: None }
    }

    /// Shades the area between a low and a high y at each point.
    pub fn band(self, intervals: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { band: intervals.into_iter().collect(), ..self }
    }

    /// Draws a bar from a low to a high y at each point.
    pub fn error_bars(self, intervals: impl IntoIterator<Item = [f64; 2]>) -> Self {
        Self { error_bars: intervals.into_iter().collect(), ..self }
    }

    /// Takes this colour of the palette. Otherwise series i of a panel takes colour i.
    pub fn colour(self, index: usize) -> Self {
        Self { colour: Some(index), ..self }
    }
}

/// Bars of one colour.
#[derive(Debug, Clone, Default)]
pub struct Bars {
    /// The name in the legend, or nothing.
    pub label: String,
    /// A height for each category.
    pub values: Vec<f64>,
    /// A low and a high value for each category, or none at all.
    pub intervals: Vec<[f64; 2]>,
}

/// Boxes of one colour.
#[derive(Debug, Clone)]
pub struct Boxes {
    /// The name in the legend, or nothing.
    pub label: String,
    /// The samples of each category.
    pub samples: Vec<Vec<f64>>,
}

/// A field on an even grid.
#[derive(Debug, Clone)]
pub struct HeatMap {
    /// The label of the horizontal axis.
    pub x_label: String,
    /// The label of the vertical axis.
    pub y_label: String,
    /// The left and right edges.
    pub x_range: [f64; 2],
    /// The bottom and top edges.
    pub y_range: [f64; 2],
    /// The rows from the bottom up, each from left to right.
    pub rows: Vec<Vec<f64>>,
}

/// A box in a diagram.
#[derive(Debug, Clone)]
pub struct Node {
    /// A bold first line and up to three more, of at most 24 characters each.
    pub text: String,
    /// The column, from 0 at the left. Halves lie between columns.
    pub column: f64,
    /// The row, from 0 at the top. Halves lie between rows.
    pub row: f64,
    /// The index of a colour in the palette.
    pub colour: usize,
}
