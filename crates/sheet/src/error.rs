//! What can be wrong with a table.

use std::fmt;

use crate::{MAX_BYTES, MAX_COLUMNS};

/// The result of reading a table.
pub type Result<T> = std::result::Result<T, Error>;

/// Where a cell is in its file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    /// The line, counted from 1.
    pub line: usize,
    /// The column's name, or its number counted from 1 if it has none.
    pub column: String,
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}, column {}", self.line, self.column)
    }
}

/// Why a table cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file cannot be opened or read.
    #[error(transparent)]
    Io(#[from] std::io::Error),

    /// The text cannot be split into cells.
    #[error(transparent)]
    Csv(#[from] csv::Error),

    /// The file is over [`MAX_BYTES`].
    #[error("the table is larger than {} MB; split it into several files", MAX_BYTES >> 20)]
    TooLarge,

    /// A row is over [`MAX_COLUMNS`].
    #[error("line {line} has more than {MAX_COLUMNS} cells; put one sample on each line")]
    TooWide {
        /// The line.
        line: usize,
    },

    /// No row holds a number.
    #[error("there is no row of numbers; expected a table saved as CSV in UTF-8")]
    NoNumbers,

    /// A row has cells that the header does not name.
    #[error(
        "line {line} has {found} cells, but the header on line {header_line} has {expected}; \
         name every column, and write decimals with a point if commas separate the cells"
    )]
    Ragged {
        /// The row's line.
        line: usize,
        /// The cells in the row.
        found: usize,
        /// The header's line.
        header_line: usize,
        /// The cells in the header.
        expected: usize,
    },

    /// The last row sums up the others.
    #[error("line {line} is a summary ({label:?}), not a row of data; delete it")]
    Summary {
        /// The row's line.
        line: usize,
        /// The word that gives it away.
        label: String,
    },

    /// The first row may be a header of numbers, as in a data frame without column names.
    #[error("line {line} could be a header of numbers or data; put names above the columns")]
    NumberedHeader {
        /// The row's line.
        line: usize,
    },

    /// No column has the name asked for.
    #[error("no column is named {name:?}; {found}")]
    MissingColumn {
        /// The name asked for.
        name: String,
        /// What the header holds instead.
        found: String,
    },

    /// Several columns have the name asked for.
    #[error("more than one column is named {name:?}; delete or rename the others")]
    DuplicateColumn {
        /// The name asked for.
        name: String,
    },

    /// A table without a header has too many or too few columns.
    #[error("the table has {found} columns and no header; expected the columns {expected}")]
    ColumnCount {
        /// The columns in the table.
        found: usize,
        /// The names asked for.
        expected: String,
    },

    /// A cell that must hold a number is empty.
    #[error("{place} is empty; fill in a number or delete the row")]
    Empty {
        /// The cell.
        place: Place,
    },

    /// A cell holds something other than a finite number.
    #[error("{place}: {value:?} is not a finite number; write it like -12.5 or 1.25e-3")]
    NotANumber {
        /// The cell.
        place: Place,
        /// Its text.
        value: String,
    },

    /// A comma or point could mark decimals or thousands.
    #[error(
        "{place}: {value:?} could have a decimal mark or a thousands separator; \
         write all numbers with a decimal point and no separator"
    )]
    Ambiguous {
        /// The cell.
        place: Place,
        /// Its text.
        value: String,
    },
}

/// The start of a text, short enough for a message.
pub(crate) fn excerpt(text: &str) -> String {
    const LENGTH: usize = 120;
    match text.char_indices().nth(LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
