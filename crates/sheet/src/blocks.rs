//! Reads a file a block of rows at a time, so that its text is never in memory whole.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use crate::grid::Grid;
use crate::{Error, MAX_BYTES, Result};

/// About the bytes in a block. It holds the titles, the header and many rows of any table.
const BLOCK: usize = 4 << 20;

pub(crate) struct Blocks<R> {
    reader: R,
    /// The bytes read so far.
    size: usize,
    separator: Option<u8>,
    /// The text from the last row on, which may go on in the next block, and its first line.
    rest: String,
    line: usize,
    pub(crate) has_ended: bool,
}

impl Blocks<BufReader<File>> {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        if file.metadata()?.len() > MAX_BYTES as u64 {
            return Err(Error::TooLarge);
        }
        Ok(Self::new(BufReader::new(file)))
    }
}

impl<R: BufRead> Blocks<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { reader, size: 0, separator: None, rest: String::new(), line: 1, has_ended: false }
    }

    pub(crate) fn all(mut self) -> Result<Grid> {
        let mut grid = Grid::default();
        while !self.has_ended {
            self.add_to(&mut grid)?;
        }
        Ok(grid)
    }

    /// Some rows, unless the file has none.
    pub(crate) fn next_rows(&mut self) -> Result<Grid> {
        let mut grid = Grid::default();
        while !self.has_ended && grid.len() == 0 {
            self.add_to(&mut grid)?;
        }
        Ok(grid)
    }

    fn add_to(&mut self, grid: &mut Grid) -> Result<()> {
        // Blocks double while one row goes on, so that no text is split more than a few times.
        let (mut bytes, most) = (Vec::new(), BLOCK.max(self.rest.len()));
        self.has_ended = (&mut self.reader).take(most as u64).read_to_end(&mut bytes)? < most;
        (&mut self.reader).take(MAX_BYTES as u64).read_until(b'\n', &mut bytes)?;
        self.size += bytes.len();
        if self.size > MAX_BYTES {
            return Err(Error::TooLarge);
        }
        self.rest.push_str(&String::from_utf8_lossy(&bytes));
        let separator = self.separator.map_or_else(|| Grid::separator(&self.rest), Ok)?;
        self.separator = Some(separator);
        let last = grid.extend(&self.rest, self.line, separator, usize::MAX)?;
        if let Some(offset) = last.filter(|_| !self.has_ended) {
            self.line = grid.pop();
            self.rest.drain(..offset);
        }
        Ok(())
    }
}
