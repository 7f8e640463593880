//! Reads the `[[input]]` and `[[correlation]]` tables.

use std::ops::Range;
use std::path::{Path, PathBuf};

use mfmc::Inputs;
use toml::{Spanned, Value};

use super::file::{CorrelationEntry, StudyFile, Table};
use super::input::Source;
use super::text::{Result, Text};
use crate::error::ensure;
use crate::form::Form;

/// The most inputs in a study, which keeps their correlation matrix small.
const MAX_INPUTS: usize = 2000;

/// All the inputs of a study file, with each `count` written out.
pub(super) struct Declared {
    pub(super) names: Vec<String>,
    pub(super) forms: Vec<Form>,
    pub(super) inputs: Inputs,
    /// Their correlation matrix, if they have one.
    pub(super) correlation: Vec<Vec<f64>>,
    /// The files that values are from.
    pub(super) files: Vec<PathBuf>,
    /// The name of each table with a `count`, and its inputs.
    alike: Vec<(String, Range<usize>)>,
}

impl Declared {
    pub(super) fn read(text: Text<'_>, file: &StudyFile, folder: &Path) -> Result<Self> {
        let counts = file.input.iter().map(|it| count(text, it)).collect::<Result<Vec<_>>>()?;
        let total: usize = counts.iter().map(|count| count.unwrap_or(1)).sum();
        ensure!(
            (1..=MAX_INPUTS).contains(&total),
            "a study needs 1 to {MAX_INPUTS} inputs in [[input]] tables, and this has {total}"
        );
        let (mut names, mut forms, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut files, mut alike) = (Vec::new(), Vec::new());
        for (table, count) in file.input.iter().zip(counts) {
            let (source, name) = (Source::read(text, table, folder)?, name(text, table)?);
            if let Some(count) = count {
                alike.push((name.get_ref().clone(), names.len()..names.len() + count));
                let numbered = |number| format!("{}{number}", name.get_ref());
                names.extend((1..=count).map(|it| Spanned::new(name.span(), numbered(it))));
            } else {
                names.push(name);
            }
            forms.resize(names.len(), source.form);
            inputs.resize(names.len(), (source.input, table));
            files.extend(source.file);
        }
        let names = text.names(&names)?;

        let located = |error| match error {
            mfmc::Error::Distribution { input, reason } => {
                text.error(inputs[input].1, format!("input {:?}: {reason}", names[input]))
            }
            other => other.into(),
        };
        let mut inputs = Inputs::new(inputs.iter().map(|it| &it.0)).map_err(located)?;
        let mut correlation = Vec::new();
        if !file.correlation.is_empty() {
            correlation = correlation_matrix(text, &file.correlation, &names)?;
            inputs = inputs.correlated(&correlation).map_err(|error| {
                format!("the [[correlation]] tables do not fit together: {error}")
            })?;
        }
        Ok(Self { names, forms, inputs, correlation, files, alike })
    }

    /// The inputs that some names stand for. That of a table with a `count` stands for all of its.
    pub(super) fn group(&self, text: Text<'_>, names: &[Spanned<String>]) -> Result<Vec<usize>> {
        let mut group = Vec::new();
        for name in names {
            let alike = self.alike.iter().find(|(own, _)| own == name.get_ref());
            match (text.input(name, &self.names), alike) {
                (Err(_), Some((_, inputs))) => group.extend(inputs.clone()),
                (input, _) => group.push(input?),
            }
        }
        Ok(group)
    }
}

fn count(text: Text<'_>, table: &Spanned<Table>) -> Result<Option<usize>> {
    match table.get_ref().get_key_value("count") {
        None => Ok(None),
        Some((_, &Value::Integer(count))) if (1..=MAX_INPUTS as i64).contains(&count) => {
            Ok(Some(count as usize))
        }
        Some((key, _)) => {
            Err(text.error(key, format!("`count` must be a whole number from 1 to {MAX_INPUTS}")))
        }
    }
}

fn name(text: Text<'_>, table: &Spanned<Table>) -> Result<Spanned<String>> {
    match table.get_ref().get_key_value("name") {
        Some((key, Value::String(name))) => Ok(Spanned::new(key.span(), name.clone())),
        _ => Err(text.error(table, "this input needs a `name`, in quotes")),
    }
}

fn correlation_matrix(
    text: Text<'_>,
    entries: &[CorrelationEntry],
    names: &[String],
) -> Result<Vec<Vec<f64>>> {
    let mut matrix = vec![vec![0.0; names.len()]; names.len()];
    for (index, row) in matrix.iter_mut().enumerate() {
        row[index] = 1.0;
    }
    for entry in entries {
        let [first, second] = &entry.inputs.get_ref()[..] else {
            return Err(text.error(&entry.inputs, "a correlation is between two `inputs`"));
        };
        let (i, j) = (text.input(first, names)?, text.input(second, names)?);
        if matrix[i][j] != 0.0 {
            return Err(text.error(&entry.inputs, "this pair has a correlation already"));
        }
        (matrix[i][j], matrix[j][i]) = (entry.value, entry.value);
    }
    Ok(matrix)
}
