#![doc = include_str!("../README.md")]

mod blocks;
mod cell;
mod error;
mod grid;
mod header;
mod printed;
mod sheet;

pub use cell::{is_value, loose_name, number};
pub use error::{Error, Place, Result};
pub use sheet::{Matrix, Sheet};

/// The largest file that is read, in bytes.
pub const MAX_BYTES: usize = 256 << 20;

/// The most cells in one row.
pub const MAX_COLUMNS: usize = 100_000;
