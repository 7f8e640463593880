//! Inputs out and outputs back, for models that are run by hand.

use std::collections::{BTreeMap, HashSet};
use std::io::Write;
use std::path::Path;

use mfmc::Stream;
use report::spreadsheet_text;
use sheet::Sheet;

use crate::error::ensure;
use crate::form::{Form, Shown, shown};
use crate::schedule::Round;
use crate::session::Session;
use crate::simulator::Outputs;
use crate::store::{SeriesId, Store};
use crate::{Error, Result};

/// The most runs in one export, which is about what a spreadsheet holds.
const MAX_ROWS: u64 = 1_000_000;

/// What is wrong with a file.
type Problem = Box<dyn std::error::Error>;

/// The rows of an imported file.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Imported {
    /// Those that were stored.
    pub new: u64,
    /// Those that the store had already.
    pub known: u64,
    /// Those without outputs, which are left for later.
    pub blank: u64,
}

/// Fails unless the study has runs by hand, and a file of them could be read back.
pub(crate) fn check(session: &Session) -> Result<()> {
    let study = &session.study;
    let mut columns = HashSet::from(["id", "model"]);
    let mut names = study.input_names.iter().chain(study.outputs.iter().flatten());
    let problem = if !session.models.iter().any(|model| model.is_manual()) {
        "no model is run by hand; give one `manual = true`, or use `mfmc run`".into()
    } else if let Some(name) = names.find(|name| !columns.insert(name)) {
        format!(
            "the exported file would have two columns named {name:?}; rename the input or output"
        )
    } else {
        return Ok(());
    };
    Err(Error::Invalid(problem))
}

/// Writes the runs by hand that a round lacks, model by model, and returns their number.
pub(crate) fn export(
    session: &Session,
    store: &mut Store,
    round: &Round,
    to: impl Write,
) -> Result<u64> {
    let mut series =
        Vec::from_iter(round.iter().filter(|(_, it)| session.models[it.model].is_manual()));
    series.sort_by_key(|(_, wanted)| (wanted.model, wanted.stream));
    // In parts, so that memory does not grow with the number of rows.
    let (mut parts, mut rows) = (Vec::new(), 0);
    for (&id, wanted) in series {
        for range in wanted.samples.without(&store.records.series[&id].stored).iter() {
            for start in range.clone().step_by(1024) {
                let end = range.end.min(start + 1024.min(MAX_ROWS - rows));
                if end == start {
                    break;
                }
                store.note_export(id, start..end, &session.draw(wanted.stream, start..end)?)?;
                parts.push((id, wanted, start..end));
                rows += end - start;
            }
        }
    }
    store.commit()?;

    let study = &session.study;
    let outputs = study.outputs.as_deref().unwrap_or_default();
    let names =
        study.input_names.iter().chain(outputs).map(|name| spreadsheet_text(name).into_owned());
    let unwritten = |error: csv::Error| Error::io("write", Path::new("the export"))(error.into());
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(to);
    writer
        .write_record(["id".into(), "model".into()].into_iter().chain(names))
        .map_err(unwritten)?;
    for (series, wanted, samples) in parts {
        let model = spreadsheet_text(&study.models[wanted.model].name);
        let inputs = session.draw(wanted.stream, samples.clone())?;
        for (sample, row) in samples.zip(inputs.chunks(study.input_names.len())) {
            let (id, row) = (
                format!("s{series:012x}-{sample}"),
                Vec::from_iter(shown(&study.forms, row).map(Shown::cell)),
            );
            writer.serialize((id, &model, row, vec![""; outputs.len()])).map_err(unwritten)?;
        }
    }
    writer.flush().map_err(|error| unwritten(error.into()))?;
    Ok(rows)
}

pub(crate) fn import(
    session: &Session,
    store: &mut Store,
    path: &Path,
    replace: bool,
) -> Result<Imported> {
    let refuse =
        |problem: Problem| Error::Import { path: path.into(), problem: problem.to_string() };
    let sheet = session.study.open_sheet(path).map_err(|error| refuse(error.into()))?;
    let mut import = Import::new(session, store, &sheet, replace).map_err(refuse)?;
    (0..sheet.row_count()).try_for_each(|row| import.row(row)).map_err(refuse)?;
    let Import { tally, runs, output_names, .. } = import;
    if tally.new + tally.known == 0 {
        return Err(refuse("it has no outputs; fill them in".into()));
    }
    for ((series, sample), values) in runs {
        let is_new = store.insert(series, sample..sample + 1, &values)? == 1;
        if !is_new {
            store.correct(series, sample, &values)?;
        }
        let version = store.records.versions.edit(&store.records.series[&series].version);
        version.outputs.get_or_insert_with(|| output_names.clone());
        version.work.samples.add(u64::from(is_new), 0.0);
    }
    session.study.ignore(&mut store.records, &path.canonicalize().unwrap_or_else(|_| path.into()));
    store.commit()?;
    Ok(tally)
}

struct Import<'a> {
    session: &'a Session,
    store: &'a Store,
    sheet: &'a Sheet,
    replace: bool,
    id_column: usize,
    /// The column of each input that the file still has.
    input_columns: Vec<Option<usize>>,
    output_names: Vec<String>,
    output_columns: Vec<usize>,
    /// The outputs to store, once every row has passed.
    runs: BTreeMap<(SeriesId, u64), Vec<f64>>,
    tally: Imported,
}

impl<'a> Import<'a> {
    fn new(
        session: &'a Session,
        store: &'a Store,
        sheet: &'a Sheet,
        replace: bool,
    ) -> std::result::Result<Self, Problem> {
        let id_column = sheet.column("id")?;
        let input_columns =
            Vec::from_iter(session.study.input_names.iter().map(|name| sheet.column(name).ok()));
        let (output_names, output_columns) = match &session.study.outputs {
            Some(names) => (
                names.clone(),
                names.iter().map(|name| sheet.column(name)).collect::<sheet::Result<_>>()?,
            ),
            None => (Outputs::default_names(1), vec![only_output(sheet, &input_columns)?]),
        };
        let (runs, tally) = Default::default();
        Ok(Self {
            session,
            store,
            sheet,
            replace,
            id_column,
            input_columns,
            output_names,
            output_columns,
            runs,
            tally,
        })
    }

    fn row(&mut self, row: usize) -> std::result::Result<(), Problem> {
        let (sheet, store, line) = (self.sheet, self.store, self.sheet.line(row));
        let (index, series, sample) = self.identify(row)?;
        if self.output_columns.iter().all(|&column| sheet.text(row, column).is_empty()) {
            self.tally.blank += 1;
            return Ok(());
        }
        let model = &self.session.models[index];
        let may_fail = self.session.may_fail(index)
            || Stream::from_id(store.records.series[&series].stream).is_shifted();
        // A cell that is empty beside filled ones was more likely forgotten than meant.
        let read = |&column: &usize| match may_fail && !sheet.text(row, column).is_empty() {
            true => sheet.number_or_nan(row, column),
            false => sheet.finite(row, column),
        };
        let values = self.output_columns.iter().map(read).collect::<sheet::Result<Vec<f64>>>();
        let values = values.map_err(|error| format!("model {:?}: {error}", model.settings.name))?;
        if let Some(known) = &store.records.versions[&model.version].outputs {
            ensure!(
                *known == self.output_names,
                "model {:?} gave the outputs {known:?} before, and now {:?}; if it has changed, \
                 give it a new `version`",
                model.settings.name,
                self.output_names
            );
        }

        let is_stored = store.records.series[&series].stored.contains(sample);
        let stored = is_stored.then(|| store.read(series, sample..sample + 1)).transpose()?;
        if let Some(known) = self.runs.get(&(series, sample)).or(stored.as_ref()) {
            // A spreadsheet saves fifteen digits.
            let agree = |(a, b): (&f64, &f64)| {
                (a - b).abs() <= 1e-14 * a.abs() || !(a.is_finite() || b.is_finite())
            };
            if values.iter().zip(known).all(agree) {
                self.tally.known += 1;
                return Ok(());
            }
            ensure!(
                self.replace,
                "line {line} has {values:?} for a run that was given as {known:?} before; to \
                 correct it, use --replace"
            );
        }
        self.runs.insert((series, sample), values);
        self.tally.new += 1;
        Ok(())
    }

    /// The run that a row's id names, which must have the inputs that the row shows.
    fn identify(&self, row: usize) -> std::result::Result<(usize, SeriesId, u64), Problem> {
        let (id, line) = (self.sheet.text(row, self.id_column), self.sheet.line(row));
        let unknown = || {
            format!(
                "line {line}: the id `{id:.40}` was not exported for this study as it now stands; \
                 check --out, and that the seed, the inputs and the model have not changed"
            )
        };
        let (series, sample) = parse_id(id).ok_or_else(unknown)?;
        let record = self.store.records.series.get(&series);
        let record =
            record.filter(|it| it.design == self.session.design && it.exported.contains(sample));
        let model = record.and_then(|it| {
            self.session.models.iter().position(|model| model.version == it.version)
        });
        let (model, inputs) = (model.ok_or_else(unknown)?, self.store.exported(series, sample)?);

        let (sheet, study) = (self.sheet, &self.session.study);
        for (input, (value, column)) in inputs.into_iter().zip(&self.input_columns).enumerate() {
            let Some(column) = column.filter(|&column| !sheet.text(row, column).is_empty()) else {
                continue;
            };
            let (text, last_place) = (sheet.text(row, column), sheet.last_place(row, column));
            let distance = || sheet.finite(row, column).map(|number| (number - value).abs());
            let agrees = match &study.forms[input] {
                form @ Form::Labels(_) => form.value_of(text) == Some(value),
                Form::Whole | Form::Seed => distance()? <= 0.5 * last_place,
                Form::Real => distance()? <= last_place.max(0.01 * value.abs()),
            };
            ensure!(
                agrees,
                "line {line}: {id} was exported with {} = {}, not {text}; keep each row together \
                 when sorting",
                study.input_names[input],
                study.shown(input, value)
            );
        }
        Ok((model, series, sample))
    }
}

fn parse_id(id: &str) -> Option<(SeriesId, u64)> {
    let (series, sample) = id.strip_prefix(['s', 'S'])?.split_once('-')?;
    Some((SeriesId::from_str_radix(series, 16).ok()?, sample.parse().ok()?))
        .filter(|_| id.len() < 30)
}

/// The one column of numbers that the export did not have.
fn only_output(
    sheet: &Sheet,
    input_columns: &[Option<usize>],
) -> std::result::Result<usize, Problem> {
    let names = sheet.names().unwrap_or_default();
    let is_output = |&column: &usize| {
        let is_exported =
            input_columns.contains(&Some(column)) || sheet.column("model").ok() == Some(column);
        let has_numbers = (0..sheet.row_count()).any(|row| sheet.number(row, column).is_ok());
        !is_exported && !names[column].is_empty() && has_numbers
    };
    match Vec::from_iter((0..names.len()).filter(is_output))[..] {
        [column] => Ok(column),
        [] => Err("there is no column of outputs; add one, with a name and numbers".into()),
        ref columns => {
            let names = Vec::from_iter(columns.iter().map(|&column| &names[column]));
            Err(format!(
                "any of the columns {names:?} could be the output; name those that are in the \
                 study's `outputs`"
            )
            .into())
        }
    }
}
