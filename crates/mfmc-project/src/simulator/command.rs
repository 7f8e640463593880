//! A program that reads a batch as CSV and prints its outputs as CSV.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::sync::atomic::Ordering;

use super::process::{self, Process};
use super::table::{self, Samples};
use super::text_cells::TextCells;
use super::{Call, Failure, Outcome, Simulator, quoting};
use crate::form::shown;

/// The rows before a crash are believed if the last of them comes again when it is run alone. A
/// program might instead skip the samples that fail, and exit with an error at the end. One that
/// has been caught at it is never believed again, since equal outputs could hide a skip.
pub(super) fn evaluate(call: &Call<'_>, words: &[String], inputs: &[f64]) -> Outcome {
    let mut outcome = attempt(call, words, inputs).unwrap_or_else(Outcome::from);
    let (rows, is_refuted) = (outcome.outputs.row_count() as usize, &call.simulator.is_refuted);
    if rows == 0 || !matches!(outcome.failure, Some(Failure::Run(_))) {
        return outcome;
    }
    if !is_refuted.load(Ordering::Relaxed) {
        let dimension = call.simulator.inputs.len();
        let alone = attempt(call, words, &inputs[(rows - 1) * dimension..][..dimension]);
        let last = &outcome.outputs.values[(rows - 1) * outcome.outputs.names.len()..];
        // A vectorised program may round otherwise in a batch of one.
        let is_same =
            |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-9 * a.abs() || a.total_cmp(b).is_eq();
        let is_confirmed = alone.is_ok_and(|alone| {
            alone.outputs.values.len() == last.len()
                && last.iter().zip(&alone.outputs.values).all(is_same)
        });
        outcome.discarded += 1;
        is_refuted.fetch_or(!is_confirmed, Ordering::Relaxed);
    }
    if is_refuted.load(Ordering::Relaxed) {
        outcome.discarded += rows as u64;
        outcome.outputs.values.clear();
    }
    outcome
}

fn attempt(call: &Call<'_>, words: &[String], inputs: &[f64]) -> Result<Outcome, Failure> {
    let samples = Samples { names: &call.simulator.inputs, values: inputs };
    let mut output = tempfile::tempfile()?;
    let mut process = Process::new(call, words)?;
    process.command.stdin(input_file(call, &samples)?);
    let ended = process.run(Some(&output), |status| status.success())?;

    let mut printed = Vec::new();
    output.rewind()?;
    (&output).take(sheet::MAX_BYTES as u64 + 1).read_to_end(&mut printed)?;
    // A message that names an output looks like a header with unused columns, so those come second.
    let Simulator { inputs, forms, outputs, .. } = call.simulator;
    let [strict, lenient] =
        [None, outputs.as_deref()].map(|outputs| TextCells { inputs, forms, outputs });
    let mut outcome = Outcome { failure: ended.failure, ..Outcome::default() };
    if outcome.failure.is_some() {
        let read = |text: TextCells<'_>| table::read_start(&text.replace(&printed), &samples);
        let first = read(strict).or_else(|| read(lenient)).unwrap_or_default();
        // If every row is there, nothing says which of them the error is about.
        match first.row_count() == samples.count() as u64 {
            true => outcome.discarded = first.row_count() - 1,
            false => outcome.outputs = first,
        }
    } else {
        let read = |text: TextCells<'_>| table::read(&text.replace(&printed), &samples);
        match read(strict).or_else(|_| read(lenient)) {
            Ok(outputs) => outcome.outputs = outputs,
            Err(problem) => {
                let problem = format!("printed output that cannot be used: {problem}");
                let said = format!("{}\n{}", process::tail(&output)?.trim_end(), ended.log);
                outcome.failure = Some(Failure::Run(quoting(&problem, &said)));
                outcome.discarded = samples.count() as u64 - 1;
            }
        }
    }
    outcome.outputs.log = ended.log;
    Ok(outcome)
}

fn input_file(call: &Call<'_>, samples: &Samples<'_>) -> io::Result<File> {
    let mut builder = csv::WriterBuilder::new();
    let mut writer =
        builder.has_headers(false).buffer_capacity(1 << 16).from_writer(tempfile::tempfile()?);
    writer.write_record(samples.names)?;
    let mut cells = Vec::new();
    for row in samples.values.chunks(samples.names.len()) {
        cells.clear();
        cells.extend(shown(&call.simulator.forms, row));
        writer.serialize(&cells)?;
    }
    let mut file = writer.into_inner().map_err(csv::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok(file)
}
