//! Tells the titles, the header and the data apart.

use crate::grid::Grid;
use crate::{Error, Result, cell};

/// The names of the columns.
#[derive(Debug, Clone)]
pub(crate) struct Header {
    pub(crate) line: usize,
    pub(crate) names: Vec<String>,
}

/// The header, if there is one, and the first row of data.
///
/// The header is the last row without numbers above the data, so no row below it is ever skipped.
pub(crate) fn find(grid: &Grid) -> Result<(Option<Header>, usize)> {
    let numeric = || (0..grid.len()).filter(|&row| has_numbers(grid, row));
    let data = numeric().find(|&row| !is_detail(grid, row)).or_else(|| numeric().next());
    let data = data.ok_or(Error::NoNumbers)?;
    let Some(row) = (0..data).rfind(|&row| !has_numbers(grid, row)) else {
        return Ok((None, 0));
    };
    let header = Header { line: grid.line(row), names: names(grid, row) };
    Ok(((!is_title(grid, row, &header.names)).then_some(header), row + 1))
}

/// Whether a first row may be a header of numbers: 0, 1, 2 and so on, or whole numbers such as
/// sizes of grids above several rows that have none.
pub(crate) fn may_be_numbered(grid: &Grid, row: usize) -> bool {
    let mut below = row + 1..grid.len();
    let is_odd = below.len() > grid.width(row).max(2)
        && grid.row(row).all(cell::is_digits)
        && !below.any(|row| grid.row(row).any(cell::is_digits));
    is_odd || counts_columns(grid, row, 0)
}

/// Whether the cells of a row, from `start` on, are 0, 1, 2 and so on.
fn counts_columns(grid: &Grid, row: usize, start: usize) -> bool {
    let mut cells = grid.row(row).skip(start).enumerate();
    grid.width(row) > start + 1 && cells.all(|(index, text)| text == index.to_string())
}

fn has_numbers(grid: &Grid, row: usize) -> bool {
    let is_data_frame_header = grid.cell(row, 0).is_empty() && counts_columns(grid, row, 1);
    let is_comment = grid.cell(row, 0) == "#";
    !is_data_frame_header && !is_comment && grid.row(row).any(cell::is_value)
}

/// Whether a row is a label and a value, such as `Rows,25`.
fn is_detail(grid: &Grid, row: usize) -> bool {
    grid.width(row) == 2 && !cell::is_value(grid.cell(row, 0))
}

/// Whether the row just above the data is a title or a comment, and the table has no header.
fn is_title(grid: &Grid, row: usize, names: &[String]) -> bool {
    let width = grid.width(row + 1);
    let is_set_apart = grid.line(row + 1) > grid.line(row) + 1;
    if is_set_apart && names.len() < width {
        return true;
    }
    // One name above `1,5` may head a column of decimal commas, and that must not pass as two.
    let may_be_one_number = width == 2 && cell::is_digits(grid.cell(row + 1, 1));
    names.len() == 1 && width > 1 && !may_be_one_number
}

/// The cells of a header, without the `#` that NumPy puts before it.
fn names(grid: &Grid, row: usize) -> Vec<String> {
    let mut names: Vec<String> = grid.row(row).map(str::to_owned).collect();
    if names[0] == "#" && names.len() > grid.width(row + 1) {
        names.remove(0);
    } else if let Some(name) = names[0].strip_prefix("# ") {
        names[0] = name.to_owned();
    }
    names
}
