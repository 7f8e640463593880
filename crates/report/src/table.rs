//! A table, as CSV, HTML or terminal text.

use std::fmt;

use crate::text::{number, printable, prose, spreadsheet_text};

/// The significant digits that people see. CSV keeps them all.
const DIGITS: usize = 4;

/// The length from which a text needs a wide column, even on a narrow page.
const SENTENCE: usize = 70;

/// Rows of cells under a header. It displays as aligned text for a terminal.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    header: Vec<Cell>,
    rows: Vec<Vec<Cell>>,
}

/// One value in a table. Strings, floats, counts and options of them convert with `into`.
#[derive(Debug, Clone, PartialEq)]
pub enum Cell {
    /// Words.
    Text(String),
    /// A number, shown to four significant digits.
    Number(f64),
    /// A number and the significant digits to show.
    Rounded(f64, usize),
    /// A whole number, shown in full.
    Count(u64),
    /// A word or two that stand out in HTML.
    Verdict(Tone, String),
    /// Nothing.
    Empty,
}

/// The colour of a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    /// Green.
    Good,
    /// Amber.
    Mixed,
    /// Red.
    Bad,
}

impl Table {
    /// A table with these column names and no rows.
    pub fn new(header: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let header = header.into_iter().map(|name| Cell::Text(name.into())).collect();
        Self { header, rows: Vec::new() }
    }

    /// Adds a row. Cells that it lacks are empty.
    ///
    /// # Panics
    /// If it has more cells than the header.
    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) -> &mut Self {
        let mut cells: Vec<Cell> = cells.into_iter().collect();
        assert!(cells.len() <= self.header.len(), "a row is wider than its table");
        cells.resize(self.header.len(), Cell::Empty);
        self.rows.push(cells);
        self
    }

    /// Whether it has no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// The table as CSV, with numbers in full and no text that a spreadsheet would run.
    pub fn csv(&self) -> Vec<u8> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        for row in self.lines() {
            writer.write_record(row.iter().map(Cell::csv)).expect("the rows have one width");
        }
        writer.into_inner().expect("writing to memory cannot fail")
    }

    pub(crate) fn html(&self) -> String {
        let numeric = self.numeric_columns();
        // A blank column would take room that a phone lacks.
        let is_used = |column: usize| self.lines().any(|row| !row[column].shown().is_empty());
        let used = Vec::from_iter((0..self.header.len()).map(is_used));
        let line = |tag: &str, cells: &[Cell]| {
            let cells = cells.iter().zip(&numeric).zip(&used).filter(|(_, is_used)| **is_used);
            let cells = cells.map(|((cell, &is_numeric), _)| {
                let class = match cell {
                    Cell::Text(text) if text.len() > SENTENCE => " class=\"sentence\"",
                    _ if is_numeric => " class=\"number\"",
                    _ => "",
                };
                format!("<{tag}{class}>{}</{tag}>", cell.html())
            });
            format!("<tr>{}</tr>\n", cells.collect::<String>())
        };
        let head = line("th", &self.header);
        let body: String = self.rows.iter().map(|row| line("td", row)).collect();
        format!("<table>\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>")
    }

    fn lines(&self) -> impl Iterator<Item = &Vec<Cell>> {
        std::iter::once(&self.header).chain(&self.rows)
    }

    fn numeric_columns(&self) -> Vec<bool> {
        let is_numeric = |column: usize| self.rows.iter().any(|row| row[column].is_numeric());
        (0..self.header.len()).map(is_numeric).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numeric = self.numeric_columns();
        let mut widths = vec![0; self.header.len()];
        for row in self.lines() {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.shown().chars().count().max(*width);
            }
        }
        for row in self.lines() {
            let mut line = String::new();
            for ((cell, &width), &is_numeric) in row.iter().zip(&widths).zip(&numeric) {
                let text = cell.shown();
                let padding = " ".repeat(width - text.chars().count());
                line += &if is_numeric { padding + &text } else { text + &padding };
                line += "  ";
            }
            writeln!(formatter, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl Cell {
    fn is_numeric(&self) -> bool {
        matches!(self, Self::Number(_) | Self::Rounded(..) | Self::Count(_))
    }

    fn shown(&self) -> String {
        match self {
            Self::Text(text) | Self::Verdict(_, text) => printable(text),
            Self::Number(value) => number(*value, DIGITS),
            Self::Rounded(value, digits) => number(*value, *digits),
            Self::Count(count) => count.to_string(),
            Self::Empty => String::new(),
        }
    }

    fn csv(&self) -> String {
        match self {
            Self::Text(text) | Self::Verdict(_, text) => spreadsheet_text(text).into_owned(),
            Self::Number(value) | Self::Rounded(value, _) => format!("{value:?}"),
            Self::Count(_) | Self::Empty => self.shown(),
        }
    }

    fn html(&self) -> String {
        let text = if self.is_numeric() { self.shown() } else { prose(&self.shown()) };
        let Self::Verdict(tone, _) = self else { return text };
        let class = match tone {
            Tone::Good => "good",
            Tone::Mixed => "mixed",
            Tone::Bad => "bad",
        };
        format!("<span class=\"verdict {class}\">{text}</span>")
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        Self::Number(value)
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<usize> for Cell {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}
