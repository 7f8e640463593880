//! Reads the `[[input]]` and `[[correlation]]` tables.

use mfmc::{Distribution, Inputs};
use toml::{Spanned, Value};

use super::file::{CorrelationEntry, StudyFile, Table};
use super::text::{Result, Text};
use crate::error::ensure;

/// The most inputs in a study, which keeps their correlation matrix small.
const MAX_INPUTS: usize = 2000;

/// Seeds are below this, so that they fit the signed 32-bit integers of C and Fortran.
const SEED_LIMIT: f64 = i32::MAX as f64;

/// The inputs of the kind `seed`.
pub(super) fn seeds(file: &StudyFile) -> Vec<usize> {
    (0..file.input.len()).filter(|&input| is_seed(&file.input[input])).collect()
}

fn is_seed(table: &Spanned<Table>) -> bool {
    table.get_ref().get("distribution").and_then(Value::as_str) == Some("seed")
}

/// The inputs' names, their joint distribution, and their correlation matrix if they have one.
pub(super) fn read(
    text: Text<'_>,
    file: &StudyFile,
) -> Result<(Vec<String>, Inputs, Vec<Vec<f64>>)> {
    let count = file.input.len();
    ensure!(
        (1..=MAX_INPUTS).contains(&count),
        "a study needs 1 to {MAX_INPUTS} [[input]] tables, and this has {count}"
    );
    let distributions = file.input.iter().map(|table| distribution(text, table));
    let distributions = distributions.collect::<Result<Vec<_>>>()?;
    let names = file.input.iter().map(|table| name(text, table)).collect::<Result<Vec<_>>>()?;
    let names = text.names(&names)?;

    let mut inputs = Inputs::new(distributions).map_err(|error| match error {
        mfmc::Error::Distribution { input, reason } => {
            text.error(&file.input[input], format!("input {:?}: {reason}", names[input]))
        }
        other => other.into(),
    })?;
    let mut matrix = Vec::new();
    if !file.correlation.is_empty() {
        matrix = correlation_matrix(text, &file.correlation, &names)?;
        inputs = inputs
            .correlated(&matrix)
            .map_err(|error| format!("the [[correlation]] tables do not fit together: {error}"))?;
    }
    Ok((names, inputs, matrix))
}

fn name(text: Text<'_>, table: &Spanned<Table>) -> Result<Spanned<String>> {
    match table.get_ref().get_key_value("name") {
        Some((key, Value::String(name))) => Ok(Spanned::new(key.span(), name.clone())),
        _ => Err(text.error(table, "this input needs a `name`, in quotes")),
    }
}

/// The library says which keys a distribution has, and this finds the line that it objects to.
fn distribution(text: Text<'_>, table: &Spanned<Table>) -> Result<Distribution> {
    if is_seed(table) {
        return match table.get_ref().len() {
            ..=2 => Ok(Distribution::Uniform { lower: 1.0, upper: SEED_LIMIT }),
            _ => Err(text.error(table, "a `seed` input has no keys but `name` and `distribution`")),
        };
    }
    let entries = || table.get_ref().iter().filter(|(key, _)| key.get_ref() != "name");
    let parameters: toml::Table =
        entries().map(|(key, value)| (key.get_ref().clone(), value.clone())).collect();
    let message = match parameters.try_into() {
        Ok(distribution) => return Ok(distribution),
        Err(error) => error.message().to_owned(),
    };
    let is_at_fault = |key: &str, value: &Value| match value {
        _ if message.starts_with("unknown field") => message.contains(&format!("field `{key}`")),
        Value::String(word) if key == "distribution" => {
            message.contains(&format!("variant `{word}`"))
        }
        _ => message.starts_with("invalid type") && !value.is_integer() && !value.is_float(),
    };
    Err(match entries().find(|(key, value)| is_at_fault(key.get_ref(), value)) {
        Some((key, _)) if message.starts_with("unknown field") => {
            text.error(key, format!("{message}, besides `name` and `distribution`"))
        }
        Some((key, _)) if message.starts_with("unknown variant") => {
            text.error(key, format!("{message}, `seed`"))
        }
        Some((key, _)) => text.error(key, &message),
        None => {
            let keys = Vec::from_iter(table.get_ref().keys().map(|key| key.get_ref().as_str()));
            text.error(table, format!("{message} in this input, whose keys are {keys:?}"))
        }
    })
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
