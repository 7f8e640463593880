//! An input's value as people and simulators see it. The estimators know only doubles.

use std::fmt;

use report::spreadsheet_text;
use serde::{Deserialize, Serialize};

/// What the values of an input stand for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Form {
    Real,
    Whole,
    /// A whole number from which a simulator draws its noise.
    Seed,
    /// The value is a place in this list.
    Labels(Vec<String>),
}

/// An input's value as it is written for a simulator or a person.
///
/// A real is displayed with the fewest digits that read back exactly.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Shown<'a> {
    /// That of a continuous input.
    Real(f64),
    /// That of an integer or a seed, or one from a list of whole numbers.
    Whole(i64),
    /// A category's text.
    Label(&'a str),
}

impl Form {
    pub(crate) fn show(&self, value: f64) -> Shown<'_> {
        match self {
            Self::Real => Shown::Real(value),
            Self::Whole | Self::Seed => Shown::Whole(value as i64),
            Self::Labels(labels) => Shown::Label(&labels[value as usize]),
        }
    }

    pub(crate) fn labels(&self) -> &[String] {
        if let Self::Labels(labels) = self { labels } else { &[] }
    }

    /// The value of the label in a cell, as we wrote it or as a spreadsheet saves that again.
    pub(crate) fn value_of(&self, cell: &str) -> Option<f64> {
        let find = |is_same: &dyn Fn(&str) -> bool| {
            let mut places = (0..self.labels().len()).filter(|&it| is_same(&self.labels()[it]));
            places.next().filter(|_| places.next().is_none())
        };
        let number = cell.parse::<f64>().ok();
        let place = find(&|label| label == cell).or_else(|| {
            find(&|label| {
                spreadsheet_text(label).eq_ignore_ascii_case(cell)
                    || (number.is_some() && label.parse().ok() == number)
            })
        });
        place.map(|place| place as f64)
    }
}

/// One sample's values.
pub(crate) fn shown<'a>(forms: &'a [Form], row: &'a [f64]) -> impl Iterator<Item = Shown<'a>> {
    forms.iter().zip(row).map(|(form, &value)| form.show(value))
}

impl Shown<'_> {
    /// The text for a CSV file that a spreadsheet may open, in which no label is a formula.
    pub fn cell(self) -> String {
        match self {
            Self::Label(label) => spreadsheet_text(label).into_owned(),
            number => number.to_string(),
        }
    }
}

impl fmt::Display for Shown<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(value) => write!(formatter, "{value:?}"),
            Self::Whole(value) => write!(formatter, "{value}"),
            Self::Label(label) => formatter.write_str(label),
        }
    }
}
