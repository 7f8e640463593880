//! A table, and the ways to take numbers from it.

use std::path::Path;

use crate::blocks::Blocks;
use crate::error::excerpt;
use crate::grid::Grid;
use crate::header::{self, Header};
use crate::{Error, Place, Result, cell};

/// Words that mark a last row as a summary of the others.
const SUMMARIES: [&str; 6] = ["total", "totals", "grandtotal", "sum", "mean", "average"];

/// Names of a column that numbers the rows.
const INDEX_NAMES: [&str; 6] = ["id", "index", "sample", "sampleid", "run", "#"];

/// A table with at least one row of data. Rows and columns count from 0, below the header.
///
/// A cell is read when it is asked for, so columns that nobody asks for may hold anything.
#[derive(Debug)]
pub struct Sheet {
    grid: Grid,
    header: Option<Header>,
    first_row: usize,
    width: usize,
    decimal_comma: bool,
}

/// The numeric columns of a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Matrix {
    /// The name of each column, if the table has a header.
    pub names: Option<Vec<String>>,
    /// The columns, all of one length.
    pub columns: Vec<Vec<f64>>,
    /// The line of the file on which the last row starts.
    pub last_line: usize,
}

impl Matrix {
    /// What [`Sheet::select`] gives of a file, or without `names` what [`Sheet::matrix`] does, in
    /// little more memory than the numbers take.
    pub fn open(path: impl AsRef<Path>, names: Option<&[String]>) -> Result<Self> {
        let mut blocks = Blocks::open(path.as_ref())?;
        let first = Sheet::new(blocks.next_rows()?)?;
        if blocks.has_ended {
            first.refuse_summary(&first, &[])?;
        }
        let columns = first.columns(names)?;
        let (mut matrix, mut decimal_comma) = (first.gather(&columns)?, first.decimal_comma);
        while !blocks.has_ended {
            let mut block = Sheet::below(first.header.clone(), blocks.next_rows()?, 0)?;
            decimal_comma |= block.decimal_comma;
            block.decimal_comma = decimal_comma;
            if blocks.has_ended {
                block.refuse_summary(&first, &[])?;
            }
            // A column whose numbers begin this late lacks one in the first row.
            for late in block.data_columns().into_iter().filter(|_| names.is_none()) {
                first.finite(0, late)?;
            }
            let more = block.gather(&columns)?;
            matrix.columns.iter_mut().zip(more.columns).for_each(|(all, more)| all.extend(more));
            matrix.last_line = more.last_line;
        }
        Ok(matrix)
    }

    /// The same numbers, row by row.
    pub fn rows(&self) -> Vec<Vec<f64>> {
        let row = |row| self.columns.iter().map(|column: &Vec<f64>| column[row]).collect();
        (0..self.columns[0].len()).map(row).collect()
    }
}

impl Sheet {
    /// Reads a file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_labelled(path, &[])
    }

    /// Reads a file in which these labels are data, even `mean` or `total` in the last row.
    pub fn open_labelled(path: impl AsRef<Path>, labels: &[&str]) -> Result<Self> {
        Self::whole(Blocks::open(path.as_ref())?.all()?, labels)
    }

    /// Reads the contents of a file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        Self::whole(Blocks::new(bytes).all()?, &[])
    }

    fn whole(grid: Grid, labels: &[&str]) -> Result<Self> {
        let sheet = Self::new(grid)?;
        sheet.refuse_summary(&sheet, labels)?;
        Ok(sheet)
    }

    fn new(grid: Grid) -> Result<Self> {
        let (header, first_row) = header::find(&grid)?;
        Self::below(header, grid, first_row)
    }

    fn below(header: Option<Header>, grid: Grid, first_row: usize) -> Result<Self> {
        let data = first_row..grid.len();
        let width = data.clone().map(|row| grid.width(row)).max().unwrap_or(0);
        let decimal_comma = data.flat_map(|row| grid.row(row)).any(cell::has_decimal_comma);
        let sheet = Self { grid, header, first_row, width, decimal_comma };
        sheet.refuse_ragged_rows()?;
        Ok(sheet)
    }

    /// The names in the header, if there is one.
    pub fn names(&self) -> Option<&[String]> {
        self.header.as_ref().map(|header| header.names.as_slice())
    }

    /// The number of rows of data.
    pub fn row_count(&self) -> usize {
        self.grid.len() - self.first_row
    }

    /// The line of the file, counted from 1, on which a row starts.
    ///
    /// # Panics
    /// If there is no such row, as do the other methods that take one.
    pub fn line(&self, row: usize) -> usize {
        self.grid.line(self.first_row + row)
    }

    /// The column with this name, in any letter case and spacing unless one matches exactly.
    pub fn column(&self, name: &str) -> Result<usize> {
        let names = self.names().unwrap_or_default();
        let mut matches: Vec<usize> = (0..names.len()).filter(|&i| names[i] == name).collect();
        if matches.is_empty() {
            let loose = cell::loose_name(name);
            matches.extend((0..names.len()).filter(|&i| cell::loose_name(&names[i]) == loose));
        }
        match matches[..] {
            [column] => Ok(column),
            [] => Err(Error::MissingColumn { name: name.to_owned(), found: self.describe() }),
            _ => Err(Error::DuplicateColumn { name: name.to_owned() }),
        }
    }

    /// A cell's text, without the spaces around it.
    pub fn text(&self, row: usize, column: usize) -> &str {
        self.grid.cell(self.first_row + row, column)
    }

    /// A cell's number, which may be NaN or infinite.
    pub fn number(&self, row: usize, column: usize) -> Result<f64> {
        let text = self.text(row, column);
        if text.is_empty() {
            return Err(Error::Empty { place: self.place(row, column) });
        }
        let other_mark = if self.decimal_comma { '.' } else { ',' };
        if cell::may_group_thousands(text, other_mark) {
            return Err(Error::Ambiguous { place: self.place(row, column), value: excerpt(text) });
        }
        cell::number(text).ok_or_else(|| self.not_a_number(row, column))
    }

    /// A cell's number, or NaN if it is empty or says that there is none, as `NA` does.
    pub fn number_or_nan(&self, row: usize, column: usize) -> Result<f64> {
        self.number(row, column).or_else(|error| match self.text(row, column) {
            text if text.is_empty() || cell::is_missing(text) => Ok(f64::NAN),
            _ => Err(error),
        })
    }

    /// The unit in the last place of a cell's number as it is written, such as 0.01 for `1.50`.
    pub fn last_place(&self, row: usize, column: usize) -> f64 {
        cell::last_place(self.text(row, column))
    }

    /// A cell's number, which must be finite.
    pub fn finite(&self, row: usize, column: usize) -> Result<f64> {
        let value = self.number(row, column)?;
        if value.is_finite() { Ok(value) } else { Err(self.not_a_number(row, column)) }
    }

    /// The finite numbers in the named columns, row by row.
    ///
    /// A table without a header must have just these columns, in this order.
    pub fn rows<const N: usize>(&self, names: [&str; N]) -> Result<Vec<[f64; N]>> {
        if self.header.is_none() && self.width != N {
            return Err(Error::ColumnCount { found: self.width, expected: names.join(", ") });
        }
        let mut rows = vec![[0.0; N]; self.row_count()];
        for (index, name) in names.into_iter().enumerate() {
            let column = if self.header.is_some() { self.column(name)? } else { index };
            for (row, values) in rows.iter_mut().enumerate() {
                values[index] = self.finite(row, column)?;
            }
        }
        Ok(rows)
    }

    /// The finite numbers in every column, except those that label or number the rows.
    pub fn matrix(&self) -> Result<Matrix> {
        self.gather(&self.columns(None)?)
    }

    /// The finite numbers in the named columns, which must be in the header.
    pub fn select(&self, names: &[String]) -> Result<Matrix> {
        self.gather(&self.columns(Some(names))?)
    }

    /// The columns that [`select`](Self::select) reads, or without `names` those of
    /// [`matrix`](Self::matrix).
    pub fn columns(&self, names: Option<&[String]>) -> Result<Vec<usize>> {
        match names {
            Some(names) => names.iter().map(|name| self.column(name)).collect(),
            None if self.header.is_none()
                && header::may_be_numbered(&self.grid, self.first_row) =>
            {
                Err(Error::NumberedHeader { line: self.line(0) })
            }
            None => Ok(self.data_columns()),
        }
    }

    fn gather(&self, columns: &[usize]) -> Result<Matrix> {
        if columns.is_empty() {
            return Err(Error::NoNumbers);
        }
        let mut numbers =
            Vec::from_iter(columns.iter().map(|_| Vec::with_capacity(self.row_count())));
        for row in 0..self.row_count() {
            for (numbers, &column) in numbers.iter_mut().zip(columns) {
                numbers.push(self.finite(row, column)?);
            }
        }
        let names = self.names().map(|names| columns.iter().map(|&i| names[i].clone()).collect());
        Ok(Matrix { names, columns: numbers, last_line: self.line(self.row_count() - 1) })
    }

    /// The columns that hold numbers, except those that label or number the rows.
    pub fn data_columns(&self) -> Vec<usize> {
        let mut has_value = vec![false; self.width];
        for row in self.first_row..self.grid.len() {
            for (seen, text) in has_value.iter_mut().zip(self.grid.row(row)) {
                *seen = *seen || cell::is_value(text);
            }
        }
        let is_index = |column: usize| {
            self.names().is_some_and(|names| {
                let name = cell::loose_name(&names[column]);
                (column == 0 && name.is_empty()) || INDEX_NAMES.contains(&name.as_str())
            })
        };
        (0..self.width).filter(|&column| has_value[column] && !is_index(column)).collect()
    }

    fn refuse_ragged_rows(&self) -> Result<()> {
        let Some(header) = &self.header else { return Ok(()) };
        let expected = header.names.len();
        match (self.first_row..self.grid.len()).find(|&row| self.grid.width(row) > expected) {
            Some(row) => Err(Error::Ragged {
                line: self.grid.line(row),
                found: self.grid.width(row),
                header_line: header.line,
                expected,
            }),
            None => Ok(()),
        }
    }

    /// A word that is also in the `first` row of the file is a label like any other.
    fn refuse_summary(&self, first: &Self, labels: &[&str]) -> Result<()> {
        let last = self.row_count() - 1;
        for (column, text) in self.grid.row(self.first_row + last).enumerate() {
            let word = cell::loose_name(text.trim_end_matches(':'));
            if SUMMARIES.contains(&word.as_str())
                && text != first.text(0, column)
                && !labels.contains(&text)
            {
                return Err(Error::Summary { line: self.line(last), label: excerpt(text) });
            }
        }
        Ok(())
    }

    fn describe(&self) -> String {
        match &self.header {
            Some(Header { line, names }) => {
                let names = excerpt(&names.join(", "));
                format!("the header on line {line}, the last row above the numbers, has {names:?}")
            }
            None => "put a row of names above the numbers".to_owned(),
        }
    }

    fn place(&self, row: usize, column: usize) -> Place {
        let name = self.names().and_then(|names| names.get(column)).filter(|name| !name.is_empty());
        let column = match name {
            Some(name) => format!("{:?}", excerpt(name)),
            None => (column + 1).to_string(),
        };
        Place { line: self.line(row), column }
    }

    fn not_a_number(&self, row: usize, column: usize) -> Error {
        Error::NotANumber { place: self.place(row, column), value: excerpt(self.text(row, column)) }
    }
}
