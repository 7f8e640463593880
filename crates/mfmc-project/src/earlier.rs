//! The runs that the user had before the study, from the file that `earlier_runs` names.

use std::path::Path;

use mfmc::{Runs, Stream};
use report::spreadsheet_text;
use serde::{Deserialize, Serialize};
use sheet::{Sheet, loose_name};

use crate::error::{ensure, some_of};
use crate::form::Form;
use crate::output::{EVALUATIONS, Written};
use crate::store::Records;
use crate::study::Study;
use crate::{Error, Event, Options, Result};

/// What is wrong with a file.
type Problem = Box<dyn std::error::Error>;

/// The high-fidelity rows of a file. Which columns are outputs may not be known until a model has run.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Earlier {
    /// Row by row.
    inputs: Vec<f64>,
    /// By name.
    columns: Vec<(String, Column)>,
}

/// A column's numbers, with none for a failed run, or why it is of no use.
type Column = std::result::Result<Vec<Option<f64>>, String>;

impl Earlier {
    /// The study's earlier runs, if it has any.
    ///
    /// The study's own file changes with every run, and a rerun must plan as the first did. So the
    /// store keeps what it held when these inputs and this seed first met it.
    pub(crate) fn load(
        (study, design): (&Study, &str),
        out: Option<&Path>,
        records: &mut Records,
        options: &Options,
    ) -> Result<Option<Self>> {
        let Some(path) = &study.earlier_runs else { return Ok(None) };
        if !out.is_some_and(|out| is_own(path, out)) {
            return Self::read(study, path, options).map(Some).map_err(|it| refusal(path, it));
        }
        if !records.earlier.contains_key(design) {
            let found = path.exists().then(|| Self::read(study, path, options));
            let found = found.transpose().unwrap_or_else(|problem| {
                let warning = format!("{}. The study goes on without", refusal(path, problem));
                options.send(Event::Warning(warning));
                None
            });
            let found = found.filter(|it| !it.are_samples((study, design), records));
            *records.earlier.edit(&design.to_owned()) = found.unwrap_or_default();
        }
        Ok(Some(records.earlier[design].clone()).filter(|it| !it.inputs.is_empty()))
    }

    fn read(study: &Study, path: &Path, options: &Options) -> std::result::Result<Self, Problem> {
        let sheet = study.open_sheet(path)?;
        let columns = study.input_names.iter().map(|name| sheet.column(name));
        let columns = columns.collect::<sheet::Result<Vec<_>>>()?;
        let (mut rows, mut inputs, mut strangers) = (Vec::new(), Vec::new(), Vec::new());
        for row in high_fidelity_rows(study, &sheet, &columns)? {
            let value = |(&column, form): (&usize, &Form)| match form {
                Form::Labels(_) => Ok(form.value_of(sheet.text(row, column))),
                _ => sheet.finite(row, column).map(Some),
            };
            let values = columns.iter().zip(&study.forms).map(value);
            match values.collect::<sheet::Result<Option<Vec<f64>>>>()? {
                Some(values) => {
                    inputs.extend(values);
                    rows.push(row);
                }
                None => strangers.push(sheet.line(row)),
            }
        }
        if !strangers.is_empty() {
            let problem = format!("lines {} have labels that no input has", some_of(strangers));
            ensure!(!rows.is_empty(), "{problem}");
            options
                .send(Event::Warning(format!("{}: {problem}, and are left out", path.display())));
        }
        let inputs = study.scores(inputs, &sheet, &rows);
        let numbers = |column: usize| {
            let number =
                |&row| Ok(Some(sheet.number_or_nan(row, column)?).filter(|it| it.is_finite()));
            rows.iter().map(number).collect::<sheet::Result<_>>().map_err(|it| it.to_string())
        };
        let names = sheet.names().unwrap_or_default().iter().enumerate();
        Ok(Self { inputs, columns: names.map(|(it, name)| (name.clone(), numbers(it))).collect() })
    }

    /// Whether the rows are those of a study with these very samples, which would teach it nothing.
    fn are_samples(&self, (study, design): (&Study, &str), records: &Records) -> bool {
        let own = records.series.values().filter(|it| it.design == design && it.stored.contains(0));
        let mut firsts =
            own.filter_map(|it| study.job().draw(Stream::from_id(it.stream), 0..1).ok());
        firsts.any(|first| self.inputs.chunks(first.len()).any(|row| *row == first))
    }

    /// The runs with the outputs of these names.
    pub(crate) fn runs(&self, study: &Study, names: &[String]) -> Result<Runs> {
        let path = study.earlier_runs.as_deref().expect("the runs are from a file");
        // Our own file has a prefix for an output that shares its name with an input.
        let column = |name: &String| match study.input_names.contains(name) {
            true => self.column(&format!("output_{name}")).or_else(|_| self.column(name)),
            false => self.column(name),
        };
        let columns = names.iter().map(column);
        let columns: Vec<_> =
            columns.collect::<std::result::Result<_, _>>().map_err(|it| refusal(path, it))?;
        let row =
            |row: usize| columns.iter().map(move |it: &&[Option<f64>]| it[row].unwrap_or(f64::NAN));
        let outputs = (0..self.inputs.len() / study.forms.len()).flat_map(row).collect();
        Ok(Runs { inputs: self.inputs.clone(), outputs })
    }

    fn column(&self, name: &str) -> std::result::Result<&[Option<f64>], Problem> {
        for spelling in [str::to_owned, loose_name] {
            let name = spelling(name);
            match Vec::from_iter(self.columns.iter().filter(|it| spelling(&it.0) == name))[..] {
                [] => {}
                [(_, numbers)] => return Ok(numbers.as_deref().map_err(String::clone)?),
                _ => return Err(sheet::Error::DuplicateColumn { name }.into()),
            }
        }
        let names = some_of(self.columns.iter().map(|(name, _)| name));
        Err(format!("it has no column for the output {name:?}, only {names}").into())
    }
}

/// All rows, or those that have the first model's name in a column `model`. Our own file calls that
/// `mfmc_model` if an input or output has the name.
fn high_fidelity_rows(
    study: &Study,
    sheet: &Sheet,
    input_columns: &[usize],
) -> std::result::Result<Vec<usize>, Problem> {
    let all = 0..sheet.row_count();
    let column = match sheet.column("mfmc_model").or_else(|_| sheet.column("model")) {
        Ok(column) if !input_columns.contains(&column) => column,
        Ok(_) | Err(sheet::Error::MissingColumn { .. }) => return Ok(all.collect()),
        Err(error) => return Err(error.into()),
    };
    let name = &study.models[0].name;
    let is_first =
        |&row: &usize| [name, &*spreadsheet_text(name)].contains(&sheet.text(row, column));
    let rows = Vec::from_iter(all.filter(is_first));
    ensure!(
        !rows.is_empty(),
        "no row has the high-fidelity model's name {name:?} in the column `model`; line {} has {:.40}",
        sheet.line(0),
        sheet.text(0, column)
    );
    Ok(rows)
}

/// Whether a file in the output folder is one that a finished study rewrites, or is yet to write.
fn is_own(path: &Path, out: &Path) -> bool {
    let in_folder = || Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
    let real = path.canonicalize().ok().or_else(in_folder).unwrap_or_else(|| path.into());
    let Some(name) = real.strip_prefix(out).ok().and_then(Path::to_str) else { return false };
    real.metadata().map_or(name == EVALUATIONS, |it| Written::read(out).fits(name, it.len()))
}

fn refusal(path: &Path, problem: Problem) -> Error {
    Error::Invalid(format!("cannot use the `earlier_runs` in {}: {problem}", path.display()))
}
