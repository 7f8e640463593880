//! Splits text into rows of cells, with the separator that yields the most numbers.

use std::ops::Range;

use csv::StringRecord;

use crate::{Error, MAX_COLUMNS, Result, cell};

/// The comma comes last and so loses a tie: it may be the decimal mark.
const SEPARATORS: [u8; 4] = *b"\t; ,";

/// How much of the text decides the separator.
const SAMPLE_ROWS: usize = 50;

/// The rows that are not empty, with each cell trimmed and without the empty cells at a row's end.
#[derive(Debug, Default)]
pub(crate) struct Grid {
    cells: StringRecord,
    rows: Vec<Row>,
}

#[derive(Debug)]
struct Row {
    line: usize,
    cells: Range<usize>,
}

impl Grid {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (mut separator, mut most) = (SEPARATORS[0], 0);
        for candidate in SEPARATORS {
            let sample = Self::split(text, candidate, SAMPLE_ROWS)?;
            let numbers = sample.cells.iter().filter_map(cell::number).count();
            if numbers > most {
                (separator, most) = (candidate, numbers);
            }
        }
        Self::split(text, separator, usize::MAX)
    }

    fn split(text: &str, separator: u8, max_rows: usize) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes());
        let mut lines = LineCounter { text: text.as_bytes(), offset: 0, line: 1 };
        let mut grid = Self::default();
        let mut record = StringRecord::new();
        while grid.len() < max_rows && reader.read_record(&mut record)? {
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            let line = lines.first_text_from(offset);
            // Spaces align columns, so several in a row are one separator.
            grid.push(line, record.iter().filter(|text| separator != b' ' || !text.is_empty()))?;
        }
        Ok(grid)
    }

    fn push<'a>(&mut self, line: usize, cells: impl Iterator<Item = &'a str>) -> Result<()> {
        let start = self.cells.len();
        let mut end = start;
        for text in cells {
            // The CSV reader leaves the quotes on a cell that starts with a space.
            let text = text.trim();
            let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            self.cells.push_field(unquoted.unwrap_or(text));
            if !text.is_empty() {
                end = self.cells.len();
            }
            if end - start > MAX_COLUMNS {
                return Err(Error::TooWide { line });
            }
        }
        self.cells.truncate(end);
        if end > start {
            self.rows.push(Row { line, cells: start..end });
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn line(&self, row: usize) -> usize {
        self.rows[row].line
    }

    pub(crate) fn width(&self, row: usize) -> usize {
        self.rows[row].cells.len()
    }

    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        self.rows[row].cells.clone().map(|index| &self.cells[index])
    }

    /// A cell's text, which is empty past the end of its row.
    pub(crate) fn cell(&self, row: usize, column: usize) -> &str {
        self.rows[row].cells.clone().nth(column).map_or("", |index| &self.cells[index])
    }
}

/// Counts lines as an editor does. The CSV reader's own count misses empty lines before a record,
/// and lines that end in a carriage return alone.
struct LineCounter<'a> {
    text: &'a [u8],
    offset: usize,
    line: usize,
}

impl LineCounter<'_> {
    /// The line of the first character at or after `offset` that is not a line end.
    fn first_text_from(&mut self, offset: usize) -> usize {
        while let Some(&byte) = self.text.get(self.offset) {
            match byte {
                b'\r' if self.text.get(self.offset + 1) == Some(&b'\n') => {}
                b'\r' | b'\n' => self.line += 1,
                _ if self.offset >= offset => break,
                _ => {}
            }
            self.offset += 1;
        }
        self.line
    }
}
