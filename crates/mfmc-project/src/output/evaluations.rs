//! `evaluations.csv`: a row for each run.

use std::collections::HashSet;
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use mfmc::Stream;
use report::spreadsheet_text;
use sheet::loose_name;

use super::stored::Stored;
use crate::form::{Shown, shown};
use crate::store::{Records, SeriesId};
use crate::{Error, Event, Result};

pub(crate) const FILE_NAME: &str = "evaluations.csv";

/// The most rows of a model. Ten models then still fit the 1,048,576 rows of a spreadsheet.
const MOST_ROWS: u64 = 100_000;
/// The most numbers in the rows of the high-fidelity model, and of a cheap one. Each takes 20 bytes.
const MOST_NUMBERS: [u64; 2] = [10_000_000, 1_000_000];
/// The rows and the numbers that are in memory at a time.
const PART_ROWS: u64 = 4096;
const PART_NUMBERS: u64 = 1 << 20;

/// Why a model ran, in the order of the rows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Sample,
    Check,
    Shifted,
    Sobol,
}

impl Purpose {
    fn of(model: usize, stream: Stream) -> Self {
        match () {
            () if stream.is_shifted() => Self::Shifted,
            () if !stream.is_sampled_by(model) => Self::Check,
            () if stream.is_further_point() => Self::Sobol,
            () => Self::Sample,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Sample => "sample",
            Self::Check => "check",
            Self::Shifted => "shifted",
            Self::Sobol => "sobol",
        }
    }
}

pub(super) fn write(runs: &Stored, to: impl Write, out: &Path) -> Result<()> {
    let (session, records) = (runs.session, &runs.store.records);
    let failed = |error: csv::Error| Error::io("write", &out.join(FILE_NAME))(error.into());
    let (dimension, outputs) = (session.study.input_names.len(), runs.names.len());
    let scored = &session.study.transforms;
    let width = (dimension + outputs + scored.len()) as u64;
    let mut writer = csv::Writer::from_writer(to);
    let scores = scored.keys().map(|&input| session.study.score_name(input));
    let columns = Vec::from_iter(runs.names.iter().cloned().chain(scores));
    writer.write_record(header(&session.study.input_names, &columns)).map_err(failed)?;

    for (model, name) in session.models.iter().map(|it| &it.settings.name).enumerate() {
        let mut series = session.current_series(records, model);
        // The runs that pair with high-fidelity ones are the last to be left out.
        series.sort_by_key(|&(stream, _)| {
            (!stream.is_sampled_by(0) && model > 0, Purpose::of(model, stream))
        });
        let most = MOST_ROWS.min(MOST_NUMBERS[model.min(1)] / width);
        let label = spreadsheet_text(name);
        for (stream, id, part) in
            parts(records, &series, most, PART_ROWS.min(PART_NUMBERS.div_ceil(width)))
        {
            session.options.cancel.check()?;
            let (drawn, values) =
                (session.draw(stream, part.clone())?, runs.read(model, id, part)?);
            let inputs = session.study.values(drawn.clone());
            let rows = inputs.chunks(dimension).zip(values.chunks(outputs));
            for ((inputs, values), drawn) in rows.zip(drawn.chunks(dimension)) {
                let what = [&*label, Purpose::of(model, stream).name()].map(String::from);
                let inputs = shown(&session.study.forms, inputs).map(Shown::cell);
                let scores = scored.keys().map(|&input| &drawn[input]);
                let values = values.iter().chain(scores).map(|value| format!("{value:?}"));
                writer
                    .write_record(what.into_iter().chain(inputs).chain(values))
                    .map_err(failed)?;
            }
        }
        let all: u64 = series.iter().map(|(_, id)| records.series[id].stored.count()).sum();
        if all > most {
            let note = format!("{FILE_NAME} has {most} of the {all} runs of model {name:?}.");
            session.options.send(Event::Note(note));
        }
    }
    writer.flush().map_err(|error| failed(error.into()))
}

/// The first so many stored samples of some series, in parts of up to `size`.
fn parts(
    records: &Records,
    series: &[(Stream, SeriesId)],
    mut left: u64,
    size: u64,
) -> Vec<(Stream, SeriesId, Range<u64>)> {
    let mut parts = Vec::new();
    for &(stream, id) in series {
        for Range { start, end } in records.series[&id].stored.iter() {
            let end = end.min(start + left);
            left -= end - start;
            let starts = (start..end).step_by(size as usize);
            parts.extend(starts.map(|start| (stream, id, start..end.min(start + size))));
        }
    }
    parts
}

/// The names of the columns. An input keeps its name, and then an output, if two would share one.
fn header(inputs: &[String], outputs: &[String]) -> Vec<String> {
    let taken = HashSet::<_>::from_iter(inputs.iter().chain(outputs).map(|name| loose_name(name)));
    let free = |mut name: String, prefix: &str| {
        while taken.contains(&loose_name(&name)) {
            name.insert_str(0, prefix);
        }
        name
    };
    let own = ["model", "purpose"].map(|name| free(name.into(), "mfmc_"));
    let inputs_names = HashSet::<_>::from_iter(inputs);
    let outputs = outputs.iter().map(|name| match inputs_names.contains(name) {
        true => free(name.clone(), "output_"),
        false => name.clone(),
    });
    // A header with a number in it would be read back as a row of data.
    let as_text = |name: String| match name.parse::<f64>() {
        Ok(_) => format!("'{name}"),
        Err(_) => spreadsheet_text(&name).into_owned(),
    };
    own.into_iter().chain(inputs.iter().cloned()).chain(outputs).map(as_text).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_columns_share_a_name() {
        let [inputs, outputs] =
            [["Model", "x", "=a"], ["x", "purpose", "10"]].map(|it| it.map(String::from));
        let names =
            ["mfmc_model", "mfmc_purpose", "Model", "x", "'=a", "output_x", "purpose", "'10"];
        assert_eq!(header(&inputs, &outputs), names);
    }
}
