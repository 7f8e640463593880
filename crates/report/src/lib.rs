#![doc = include_str!("../README.md")]

mod draw;
mod figure;
mod file;
mod page;
mod table;
mod text;

use std::path::PathBuf;

pub use figure::{Axis, Bars, Boxes, Figure, HeatMap, Node, Panel, Series, Style};
pub use file::{Draft, write_file};
pub use page::Page;
pub use table::{Cell, Table, Tone};
pub use text::{number, printable, spreadsheet_text};

/// Why a report cannot be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file cannot be written. What was there before is unchanged.
    #[error("cannot write {}", path.display())]
    Write {
        /// The file.
        path: PathBuf,
        /// The cause.
        source: std::io::Error,
    },

    /// A figure cannot be turned into pixels.
    #[error("cannot draw the figure as PNG: {0}")]
    Png(String),
}

/// The result of writing a report.
pub type Result<T> = std::result::Result<T, Error>;
