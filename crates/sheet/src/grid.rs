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
    /// All the cells, one after another.
    text: String,
    /// Where each cell ends in the text. A file's size keeps these within 32 bits.
    ends: Vec<u32>,
    rows: Vec<Row>,
}

#[derive(Debug)]
struct Row {
    line: u32,
    /// The number of cells up to its end.
    end: u32,
}

impl Grid {
    /// Between tabs or semicolons formatted numbers count too, so that `1.234,5;2.345,6` is refused
    /// for what it is, and not cut at its commas.
    pub(crate) fn separator(text: &str) -> Result<u8> {
        let (mut separator, mut most) = (SEPARATORS[0], 0);
        for candidate in SEPARATORS {
            let mut sample = Self::default();
            sample.extend(text, 1, candidate, SAMPLE_ROWS)?;
            let numbers_in = |row| {
                let is_cut = b"\t;".contains(&candidate) && sample.width(row) > 1;
                let is_number =
                    |text: &&str| cell::number(text).is_some() || (is_cut && cell::is_value(text));
                sample.row(row).filter(is_number).count()
            };
            let numbers = (0..sample.len()).map(numbers_in).sum();
            if numbers > most {
                (separator, most) = (candidate, numbers);
            }
        }
        Ok(separator)
    }

    /// Adds the rows of a text that starts on a `line`. Returns where in it the last one starts.
    pub(crate) fn extend(
        &mut self,
        text: &str,
        line: usize,
        separator: u8,
        max_rows: usize,
    ) -> Result<Option<usize>> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator)
            .from_reader(text.as_bytes());
        let mut lines = LineCounter { text: text.as_bytes(), offset: 0, line };
        let (mut record, mut last) = (StringRecord::new(), None);
        while self.len() < max_rows && reader.read_record(&mut record)? {
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            let (line, before) = (lines.first_text_from(offset), self.len());
            // Spaces align columns, so several in a row are one separator.
            self.push(line, record.iter().filter(|text| separator != b' ' || !text.is_empty()))?;
            if self.len() > before {
                last = Some(lines.offset);
            }
        }
        Ok(last)
    }

    /// Removes the last row, and returns its line.
    pub(crate) fn pop(&mut self) -> usize {
        let line = self.line(self.len() - 1);
        self.rows.pop();
        self.ends.truncate(self.rows.last().map_or(0, |row| row.end as usize));
        self.text.truncate(self.ends.last().map_or(0, |&end| end as usize));
        line
    }

    fn push<'a>(&mut self, line: usize, cells: impl Iterator<Item = &'a str>) -> Result<()> {
        let start = self.ends.len();
        let mut end = start;
        for text in cells {
            // The CSV reader leaves the quotes on a cell that starts with a space.
            let text = text.trim();
            let unquoted = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
            self.text.push_str(unquoted.unwrap_or(text));
            self.ends.push(self.text.len() as u32);
            if !text.is_empty() {
                end = self.ends.len();
            }
            if end - start > MAX_COLUMNS {
                return Err(Error::TooWide { line });
            }
        }
        self.ends.truncate(end);
        if end > start {
            self.rows.push(Row { line: line as u32, end: end as u32 });
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(crate) fn line(&self, row: usize) -> usize {
        self.rows[row].line as usize
    }

    pub(crate) fn width(&self, row: usize) -> usize {
        self.cells(row).len()
    }

    pub(crate) fn row(&self, row: usize) -> impl Iterator<Item = &str> {
        self.cells(row).map(|index| self.text(index))
    }

    /// A cell's text, which is empty past the end of its row.
    pub(crate) fn cell(&self, row: usize, column: usize) -> &str {
        self.cells(row).nth(column).map_or("", |index| self.text(index))
    }

    fn cells(&self, row: usize) -> Range<usize> {
        row.checked_sub(1).map_or(0, |above| self.rows[above].end as usize)
            ..self.rows[row].end as usize
    }

    fn text(&self, cell: usize) -> &str {
        &self.text[cell.checked_sub(1).map_or(0, |before| self.ends[before] as usize)
            ..self.ends[cell] as usize]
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
