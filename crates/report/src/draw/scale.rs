//! Puts values on an axis whose ticks are at the whole numbers, whatever their size.

use kuva::render::render_utils::compute_tick_step;

use crate::Axis;

/// The number of ticks to aim for.
const TICKS: usize = 5;

#[derive(Debug, Clone)]
pub(super) struct Scale {
    pub(super) label: String,
    /// The ends of the axis, in ticks.
    pub(super) range: (f64, f64),
    /// The distance between ticks, in the values or their logarithms.
    step: f64,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Linear,
    Log,
    Categories(Vec<String>),
}

impl Scale {
    /// A scale that spans the values with a little room at each end.
    pub(super) fn around(axis: &Axis, values: impl Iterator<Item = f64>) -> Self {
        let [low, high] = extent(values.map(|value| if axis.log { value.log10() } else { value }));
        let room = 0.04 * (high - low);
        if !axis.log {
            let bottom = if low == 0.0 { low } else { low - room };
            return Self::exactly(&axis.label, [bottom, high + room]);
        }
        let (mut low, mut high) = (low - room, high + room);
        if high.floor() - low.ceil() < 1.0 {
            (low, high) = (low.floor(), high.ceil());
        }
        let step = ((high - low) / 8.0).ceil();
        Self { label: axis.label.clone(), range: (low / step, high / step), step, kind: Kind::Log }
    }

    /// A linear scale between these ends.
    pub(super) fn exactly(label: &str, ends: [f64; 2]) -> Self {
        let [low, high] = extent(ends.into_iter());
        let step = compute_tick_step(low, high, TICKS);
        Self { label: label.into(), range: (low / step, high / step), step, kind: Kind::Linear }
    }

    /// A scale with category i at the value i.
    pub(super) fn categories(names: &[String]) -> Self {
        let range = (-0.5, names.len().max(1) as f64 - 0.5);
        Self { label: String::new(), range, step: 1.0, kind: Kind::Categories(names.to_vec()) }
    }

    /// Where a value is, in ticks, or NaN if it has no place.
    pub(super) fn position(&self, value: f64) -> f64 {
        let value = if matches!(self.kind, Kind::Log) { value.log10() } else { value };
        if value.is_finite() { value / self.step } else { f64::NAN }
    }

    /// The position and the label of each tick.
    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let ticks = self.range.0.ceil() as i64..=self.range.1.floor() as i64;
        ticks.map(|tick| (tick as f64, self.tick_label(tick as f64)))
    }

    pub(super) fn tick_label(&self, position: f64) -> String {
        let value = position.round() * self.step + 0.0;
        match &self.kind {
            Kind::Categories(names) => {
                names.get(value as usize).map_or_else(String::new, |name| shorten(name, 28))
            }
            Kind::Log => format!("10{}", superscript(value as i32)),
            Kind::Linear => self.linear_label(value).replace('-', "−"),
        }
    }

    fn linear_label(&self, value: f64) -> String {
        // Thirteen digits drop the round-off of a multiple of the step.
        let rounded: f64 = format!("{value:.12e}").parse().unwrap_or(value);
        let largest = self.range.0.abs().max(self.range.1.abs()) * self.step;
        if rounded == 0.0 || (1e-3..1e6).contains(&largest) {
            rounded.to_string()
        } else {
            format!("{rounded:e}")
        }
    }
}

/// The least and the greatest finite value, moved apart if they are too close to draw.
pub(super) fn extent(values: impl Iterator<Item = f64>) -> [f64; 2] {
    const LIMIT: f64 = 1e300;
    let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
    for value in values.filter(|value| value.is_finite()) {
        (low, high) = (low.min(value), high.max(value));
    }
    if low > high {
        return [0.0, 1.0];
    }
    let (low, high) = (low.clamp(-LIMIT, LIMIT), high.clamp(-LIMIT, LIMIT));
    let size = low.abs().max(high.abs());
    if size < 1.0 / LIMIT {
        [-1.0, 1.0]
    } else if high - low <= 1e-11 * size {
        [low - 0.1 * size, high + 0.1 * size]
    } else {
        [low, high]
    }
}

pub(super) fn shorten(name: &str, characters: usize) -> String {
    match name.char_indices().nth(characters) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.to_owned(),
    }
}

fn superscript(exponent: i32) -> String {
    const DIGITS: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raise = |c: char| c.to_digit(10).map_or('⁻', |digit| DIGITS[digit as usize]);
    exponent.to_string().chars().map(raise).collect()
}
