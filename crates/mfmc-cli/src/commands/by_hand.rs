//! `mfmc export` and `mfmc import`: inputs out and outputs back, for models that are run by hand.

use std::collections::HashSet;
use std::io::stdout;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use report::spreadsheet_text;
use sheet::Sheet;

use super::{StudyArgs, print};
use crate::engine::Round;
use crate::replay::{self, Effort, Reached};
use crate::session::{Model, Session};
use crate::simulator::Outputs;
use crate::store::{SeriesId, Store};

/// The most runs in one export, which is about what a spreadsheet holds.
const MAX_ROWS: usize = 1_000_000;

#[derive(clap::Args)]
pub(crate) struct ImportArgs {
    #[command(flatten)]
    study: StudyArgs,
    /// A CSV file with the column `id` from `mfmc export`, and a column for each output
    file: PathBuf,
    /// Correct outputs that were imported before
    #[arg(long)]
    replace: bool,
}

pub(crate) fn export(args: &StudyArgs) -> Result<()> {
    let (session, mut store) = open(args)?;
    let (round, advice) = match replay::advance(&session, &mut store, Effort::Export, None)? {
        Reached::Round(round, _) => {
            (round, "No runs by hand are needed now; `mfmc run` takes the next step.")
        }
        Reached::Results(..) => {
            (Round::new(), "No more runs are needed; `mfmc run` writes the report.")
        }
    };
    let samples = needed(&session, &store, &round)?;
    let inputs = |series, sample| session.draw(round[&series].stream, sample..sample + 1);
    store.transaction(|| {
        samples.iter().try_for_each(|&(series, sample)| {
            store.note_export(series, sample, &inputs(series, sample))
        })
    })?;

    let study = &session.study;
    let outputs = study.outputs.as_deref().unwrap_or_default();
    let names =
        study.input_names.iter().chain(outputs).map(|name| spreadsheet_text(name).into_owned());
    let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(stdout().lock());
    writer.write_record(["id".into(), "model".into()].into_iter().chain(names))?;
    for &(series, sample) in &samples {
        let model = spreadsheet_text(&study.models[round[&series].model].name);
        let id = format!("s{series:012x}-{sample}");
        writer.serialize((id, model, inputs(series, sample), vec![""; outputs.len()]))?;
    }
    writer.flush()?;
    match samples.len() {
        0 => eprintln!("{advice}"),
        count => eprintln!(
            "Exported {count} runs. Add their outputs, `mfmc import` the file, and export again."
        ),
    }
    Ok(())
}

/// The runs by hand that a round lacks, model by model.
fn needed(session: &Session, store: &Store, round: &Round) -> Result<Vec<(SeriesId, u64)>> {
    let mut requests = Vec::from_iter(round);
    requests.retain(|(_, request)| session.models[request.model].simulator.is_none());
    requests.sort_by_key(|(_, request)| (request.model, request.stream));
    let mut samples = Vec::new();
    for (&series, request) in requests {
        let missing = store.missing(series, request.indices.clone())?.into_iter().flatten();
        samples.extend(missing.take(MAX_ROWS - samples.len()).map(|sample| (series, sample)));
    }
    Ok(samples)
}

pub(crate) fn import(args: &ImportArgs) -> Result<()> {
    let (session, store) = open(&args.study)?;
    let tally = store.transaction(|| {
        let sheet = Sheet::open(&args.file)?;
        let import = Import::new(&session, &store, &sheet, args.replace)?;
        (0..sheet.row_count()).map(|row| import.row(row)).collect::<Result<Vec<Row>>>()
    });
    let tally =
        tally.with_context(|| format!("nothing was imported from {}", args.file.display()))?;
    let count = |kind| tally.iter().filter(|&&row| row == kind).count();
    ensure!(
        count(Row::Blank) < tally.len(),
        "{} has no outputs; fill them in",
        args.file.display()
    );
    print(format!(
        "Imported {} runs; {} were in the store already, and {} have no outputs yet.",
        count(Row::New),
        count(Row::Known),
        count(Row::Blank)
    ))
}

fn open(args: &StudyArgs) -> Result<(Session, Store)> {
    let (session, store) = args.open()?;
    ensure!(
        session.models.iter().any(|model| model.simulator.is_none()),
        "no model is run by hand; give one `manual = true`, or use `mfmc run`"
    );
    let study = &session.study;
    let mut columns = HashSet::from(["id", "model"]);
    if let Some(name) = study
        .input_names
        .iter()
        .chain(study.outputs.iter().flatten())
        .find(|name| !columns.insert(name))
    {
        bail!(
            "the exported file would have two columns named {name:?}; rename the input or output"
        );
    }
    Ok((session, store))
}

#[derive(Clone, Copy, PartialEq)]
enum Row {
    New,
    Known,
    Blank,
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
}

impl<'a> Import<'a> {
    fn new(
        session: &'a Session,
        store: &'a Store,
        sheet: &'a Sheet,
        replace: bool,
    ) -> Result<Self> {
        let id_column = sheet.column("id")?;
        let input_columns =
            Vec::from_iter(session.study.input_names.iter().map(|name| sheet.column(name).ok()));
        let (output_names, output_columns) = match &session.study.outputs {
            Some(names) => (
                names.clone(),
                names.iter().map(|name| sheet.column(name)).collect::<Result<_, _>>()?,
            ),
            None => (Outputs::default_names(1), vec![only_output(sheet, &input_columns)?]),
        };
        Ok(Self {
            session,
            store,
            sheet,
            replace,
            id_column,
            input_columns,
            output_names,
            output_columns,
        })
    }

    fn row(&self, row: usize) -> Result<Row> {
        let (sheet, store, line) = (self.sheet, self.store, self.sheet.line(row));
        let (model, series, sample) = self.identify(row)?;
        if self.output_columns.iter().all(|&column| sheet.text(row, column).is_empty()) {
            return Ok(Row::Blank);
        }

        // A cheap model may diverge, and the high-fidelity one may not.
        let is_high_fidelity = model.fingerprint == self.session.models[0].fingerprint;
        let read = if is_high_fidelity { Sheet::finite } else { Sheet::number };
        let values = self.output_columns.iter().map(|&column| read(sheet, row, column));
        let values = values
            .collect::<Result<Vec<f64>, _>>()
            .with_context(|| format!("model {:?}", model.settings.name))?;

        store.note_output_names(&model.fingerprint, &self.output_names)?;
        let samples = sample..sample + 1;
        if store.missing(series, samples.clone())?.is_empty() {
            let known = store.read(series, samples.clone(), values.len())?;
            // A spreadsheet saves fifteen digits.
            let agree = |(a, b): (&f64, &f64)| {
                (a - b).abs() <= 1e-14 * a.abs() || !(a.is_finite() || b.is_finite())
            };
            if values.iter().zip(&known).all(agree) {
                return Ok(Row::Known);
            }
            ensure!(
                self.replace,
                "line {line} has {values:?} for a run that was given as {known:?} before; to \
                 correct it, use --replace"
            );
            store.remove(series, sample)?;
        }
        store.insert(series, samples, &values)?;
        Ok(Row::New)
    }

    /// The run that a row's id names, which must have the inputs that the row shows.
    fn identify(&self, row: usize) -> Result<(&Model, SeriesId, u64)> {
        let (id, line) = (self.sheet.text(row, self.id_column), self.sheet.line(row));
        let unknown = || {
            format!(
                "line {line}: the id `{id:.40}` was not exported for this study as it now stands; \
                 check --out, and that the seed, the inputs and the model have not changed"
            )
        };
        let (series, sample) = parse_id(id).with_context(unknown)?;
        let (fingerprint, inputs) =
            self.store.exported(&self.session.design, series, sample)?.with_context(unknown)?;
        let model = self
            .session
            .models
            .iter()
            .find(|model| model.fingerprint == fingerprint)
            .with_context(unknown)?;

        for ((name, exported), column) in
            self.session.study.input_names.iter().zip(inputs).zip(&self.input_columns)
        {
            let Some(column) = column.filter(|&column| !self.sheet.text(row, column).is_empty())
            else {
                continue;
            };
            let text = self.sheet.text(row, column);
            ensure!(
                (self.sheet.finite(row, column)? - exported).abs()
                    <= rounding(text).max(0.01 * exported.abs()),
                "line {line}: {id} was exported with {name} = {exported}, not {text}; keep each \
                 row together when sorting"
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

/// The unit in the last place of a number that is written without an exponent.
fn rounding(text: &str) -> f64 {
    if text.contains(['e', 'E']) {
        return 0.0;
    }
    let decimals = text.split_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
    0.1_f64.powi(decimals as i32)
}

/// The one column of numbers that the export did not have.
fn only_output(sheet: &Sheet, input_columns: &[Option<usize>]) -> Result<usize> {
    let names = sheet.names().unwrap_or_default();
    let is_output = |&column: &usize| {
        let is_exported =
            input_columns.contains(&Some(column)) || sheet.column("model").ok() == Some(column);
        let has_numbers = (0..sheet.row_count()).any(|row| sheet.number(row, column).is_ok());
        !is_exported && !names[column].is_empty() && has_numbers
    };
    match Vec::from_iter((0..names.len()).filter(is_output))[..] {
        [column] => Ok(column),
        [] => bail!("there is no column of outputs; add one, with a name and numbers"),
        ref columns => {
            let names = Vec::from_iter(columns.iter().map(|&column| &names[column]));
            bail!(
                "any of the columns {names:?} could be the output; name those that are in the \
                 study's `outputs`"
            )
        }
    }
}
