//! A program that reads a batch as CSV and prints its outputs as CSV.

use std::fs::File;
use std::io::{self, Read, Seek};

use sheet::Sheet;

use super::{Failure, Outputs, Simulator, process, quoting};

pub(super) fn evaluate(
    simulator: &Simulator,
    words: &[String],
    inputs: &[f64],
) -> Result<Outputs, Failure> {
    let input = input_file(&simulator.inputs, inputs)?;
    let mut output = tempfile::tempfile()?;
    let log = process::run(simulator, words, input.into(), Some(&output))?;

    let mut printed = Vec::new();
    output.rewind()?;
    (&output).take(sheet::MAX_BYTES as u64 + 1).read_to_end(&mut printed)?;
    match parse(&printed, inputs.len() / simulator.inputs.len()) {
        Ok(outputs) => Ok(Outputs { log, ..outputs }),
        Err(problem) => {
            let problem = format!("printed output that cannot be used: {problem}");
            let said = format!("{}\n{log}", process::tail(&output)?.trim_end());
            Err(Failure::Run(quoting(&problem, &said)))
        }
    }
}

fn input_file(names: &[String], inputs: &[f64]) -> io::Result<File> {
    let mut writer =
        csv::WriterBuilder::new().has_headers(false).from_writer(tempfile::tempfile()?);
    writer.write_record(names)?;
    for row in inputs.chunks(names.len()) {
        writer.serialize(row)?;
    }
    let mut file = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(file)
}

fn parse(printed: &[u8], rows: usize) -> anyhow::Result<Outputs> {
    let sheet = Sheet::parse(printed)?;
    let Some(header) = sheet.names() else {
        anyhow::bail!("there is no header; print the names of the outputs first");
    };
    let found = sheet.row_count();
    anyhow::ensure!(found == rows, "it has {found} rows for {rows} samples; print one for each");

    // A data frame prints its index as a column without a name.
    let columns: Vec<usize> = (0..header.len()).filter(|&i| !header[i].is_empty()).collect();
    let mut values = Vec::new();
    for row in 0..rows {
        for &column in &columns {
            values.push(sheet.number(row, column)?);
        }
    }
    anyhow::ensure!(!values.is_empty(), "its header names no output");
    let names = columns.iter().map(|&column| header[column].clone()).collect();
    Ok(Outputs { names, values, log: String::new() })
}
