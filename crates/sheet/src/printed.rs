//! Finds the table among the lines that a program prints.
//!
//! A line of data holds values and nothing else. The header is the last line of text above the
//! first of them. Earlier lines, and text below the last of them, are messages.

use crate::{Result, Sheet, cell};

impl Sheet {
    /// Reads what a program printed, which should have so many `rows`.
    ///
    /// A row of empty cells is a row of NaN where the count needs it. An empty line is one only
    /// between other rows or in place of the only row, since it could as well be a margin.
    pub fn printed(bytes: &[u8], rows: usize) -> Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let lines = || text.split_inclusive('\n');
        let offset = |line: &str| line.as_ptr().addr() - text.as_ptr().addr();
        let first = lines().find(|line| is_data(line)).map_or(text.len(), offset);
        let header = text[..first].split_inclusive('\n').rfind(|line| is_text(line));
        let Some(header) =
            header.filter(|it| first < text.len() || (rows == 1 && !text.ends_with(it)))
        else {
            return Self::parse(bytes);
        };
        let start = offset(header) + header.len();
        let end = text[start..]
            .split_inclusive('\n')
            .rev()
            .find(|line| !is_text(line) && !line.trim().is_empty());
        let end = end
            .map_or(start + usize::from(text[start..].starts_with(['\n', '\r'])), |line| {
                offset(line) + line.len()
            });
        // Empty lines stand for the messages, so that an error gives the right line.
        let top = "\n".repeat(text[..offset(header)].matches('\n').count()) + header;
        let body = &text[start..end];
        let sheet = Self::parse((top.clone() + body).as_bytes());
        let is_short = sheet.as_ref().map_or(first == text.len(), |sheet| sheet.row_count() < rows);
        if !is_short || body.lines().count() != rows || (rows > 1 && body.starts_with(['\n', '\r']))
        {
            return sheet;
        }
        let filled = body.lines().map(|line| match cells(line).next() {
            Some(_) => format!("{line}\n"),
            None => format!("nan{}\n", line.replace('"', "")),
        });
        Self::parse((top + &filled.collect::<String>()).as_bytes())
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || ",;\"".contains(c)).filter(|text| !text.is_empty())
}

fn is_text(line: &str) -> bool {
    !cells(line).all(cell::is_value)
}

fn is_data(line: &str) -> bool {
    cells(line).next().is_some() && !is_text(line)
}
