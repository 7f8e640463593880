//! The `solve` command: the full model's output for each row of a file.

use std::io::Write;
use std::path::PathBuf;

use sheet::Sheet;

use crate::case::PARAMETERS_2D;
use crate::{Equation, Error, Result};

/// Solve the full model for each row of a CSV file, and print one output a line.
#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// The equation to solve.
    pub equation: Equation,
    /// A CSV file with the columns offset,amplitude,width or viscosity,left,right or
    /// viscosity,a1,b1,…,a6,b6.
    pub file: PathBuf,
}

/// Runs the command. It prints nothing unless every row is solved.
///
/// # Errors
/// If the file cannot be read, or a row cannot be solved.
pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let sheet = Sheet::open(&args.file).map_err(Error::at(&args.file))?;
    let rows = match *args.equation.parameter_names() {
        [first, second, third] => sheet.rows([first, second, third]).map(Vec::into_flattened),
        _ => sheet.rows(PARAMETERS_2D).map(Vec::into_flattened),
    };
    let rows = rows.map_err(Error::at(&args.file))?;
    let mut text = String::new();
    for (row, output) in args.equation.solve(&rows)?.into_iter().enumerate() {
        let located = |error| Error::at(&args.file)(format!("line {}: {error}", sheet.line(row)));
        text += &format!("{:?}\n", output.map_err(located)?);
    }
    out.write_all(text.as_bytes()).map_err(Error::Print)
}
