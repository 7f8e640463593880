//! Reads what one `[[input]]` table draws from.

use std::path::{Path, PathBuf};

use mfmc::{Distribution, Input};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use sheet::Sheet;
use toml::{Spanned, Value};

use super::file::Table;
use super::text::{Result, Text};
use crate::error::ensure;
use crate::form::Form;

/// Seeds are below this, so that they fit the signed 32-bit integers of C and Fortran.
pub(crate) const SEED_LIMIT: i64 = i32::MAX as i64;

/// Whole numbers are below this in size, so that a double holds them.
const WHOLE_LIMIT: f64 = 1e15;

/// The most labels of an input.
const MAX_LABELS: usize = 1000;

/// The keys of any input, which are not its distribution's.
const COMMON: [&str; 3] = ["name", "count", "bounds"];

/// The names of the [`Discrete`] kinds.
const DISCRETE: [&str; 5] = ["constant", "integer", "categorical", "empirical", "seed"];

/// The kinds to which `lower` and `upper` are bounds, since they have no such parameters.
const OPEN_ENDED: [&str; 6] = ["normal", "log-normal", "gamma", "weibull", "gumbel", "empirical"];

#[derive(Deserialize)]
#[serde(tag = "distribution", rename_all = "kebab-case", deny_unknown_fields)]
enum Discrete {
    Constant {
        value: Value,
    },
    Integer {
        lower: i64,
        upper: i64,
    },
    Categorical {
        values: Vec<Value>,
        weights: Option<Vec<f64>>,
    },
    Empirical {
        file: Option<PathBuf>,
        column: Option<String>,
        values: Option<Vec<Value>>,
        weights: Option<Vec<f64>>,
    },
    Seed {},
}

/// A log-normal distribution by the moments of the input itself.
#[derive(Deserialize)]
#[serde(tag = "distribution", rename_all = "kebab-case", deny_unknown_fields)]
enum Moments {
    LogNormal { mean: f64, std_dev: f64 },
}

/// What a table says, but for its name and its count.
pub(super) struct Source {
    pub(super) input: Input,
    pub(super) form: Form,
    /// The file that its values are from.
    pub(super) file: Option<PathBuf>,
}

impl Source {
    pub(super) fn read(text: Text<'_>, table: &Spanned<Table>, folder: &Path) -> Result<Self> {
        let has = |key: &str| table.get_ref().contains_key(key);
        let at_table = |problem| text.error(table, problem);
        let source = if DISCRETE.contains(&kind(table)) {
            Self::discrete(parameters(text, table)?, folder).map_err(at_table)?
        } else if kind(table) == "log-normal" && !has("log_mean") && !has("log_std_dev") {
            let Moments::LogNormal { mean, std_dev } = parameters(text, table)?;
            for (key, value) in [("mean", mean), ("std_dev", std_dev)] {
                text.positive(key, &Spanned::new(table.span(), value))?;
            }
            Self::new(Distribution::log_normal(mean, std_dev).into(), Form::Real)
        } else {
            Self::new(parameters::<Distribution>(text, table)?.into(), Form::Real)
        };
        match bounds(text, table)? {
            Some(bounds) => source.within(bounds).map_err(at_table),
            None => Ok(source),
        }
    }

    fn new(input: Input, form: Form) -> Self {
        Self { input, form, file: None }
    }

    fn discrete(entry: Discrete, folder: &Path) -> Result<Self> {
        let (values, weights) = match entry {
            Discrete::Seed {} => {
                return Ok(Self::new(
                    Input::Integer { lower: 1, upper: SEED_LIMIT - 1 },
                    Form::Seed,
                ));
            }
            Discrete::Integer { lower, upper } => {
                return Ok(Self::new(Input::Integer { lower, upper }, Form::Whole));
            }
            Discrete::Constant { value } => {
                let (values, form) = listed(&[value])?;
                return Ok(Self::new(Input::Constant { value: values[0] }, form));
            }
            Discrete::Empirical { file: Some(file), column, values: None, weights: None } => {
                let path = folder.join(&file);
                let (values, form) = measured(&path, column)
                    .map_err(|problem| format!("cannot use {}: {problem}", file.display()))?;
                return Ok(Self { input: Input::empirical(&values), form, file: Some(path) });
            }
            Discrete::Empirical { file: None, column: None, values: Some(values), weights }
            | Discrete::Categorical { values, weights } => (values, weights),
            Discrete::Empirical { .. } => {
                return Err("an `empirical` input has either a `file` and its `column`, or \
                            `values` and any `weights`"
                    .into());
            }
        };
        let (values, form) = listed(&values)?;
        let weights = weights.unwrap_or_else(|| vec![1.0; values.len()]);
        Ok(Self::new(Input::Discrete { values: values.into(), weights: weights.into() }, form))
    }

    /// The same, given that its value lies between two bounds.
    fn within(self, [lower, upper]: [f64; 2]) -> Result<Self> {
        let input = match (self.input, &self.form) {
            (Input::Continuous(distribution), _) => distribution.between(lower, upper),
            (Input::Discrete { values, weights }, Form::Real | Form::Whole) => {
                let is_inside = |value: &f64| (lower..=upper).contains(value);
                ensure!(values.len() == weights.len(), "give one weight for each value");
                ensure!(values.iter().any(is_inside), "none of its values is within its bounds");
                let pairs = values.iter().zip(&*weights).filter(|(value, _)| is_inside(value));
                let (values, weights): (Vec<f64>, Vec<f64>) = pairs.unzip();
                Input::Discrete { values: values.into(), weights: weights.into() }
            }
            (Input::Integer { lower: least, upper: most }, Form::Whole) => Input::Integer {
                lower: least.max(lower.ceil() as i64),
                upper: most.min(upper.floor() as i64),
            },
            _ => return Err("a constant, a seed and labels take no bounds".into()),
        };
        Ok(Self { input, ..self })
    }
}

fn kind(table: &Spanned<Table>) -> &str {
    table.get_ref().get("distribution").and_then(Value::as_str).unwrap_or_default()
}

fn is_bound(table: &Spanned<Table>, key: &str) -> bool {
    OPEN_ENDED.contains(&kind(table)) && ["lower", "upper"].contains(&key)
}

fn bounds(text: Text<'_>, table: &Spanned<Table>) -> Result<Option<[f64; 2]>> {
    let mut bounds = None;
    // The keys are in alphabetical order, so `bounds` comes first.
    for (key, value) in table.get_ref() {
        if key.get_ref() == "bounds" {
            let pair = value.clone().try_into::<Vec<f64>>().ok();
            let pair = pair.and_then(|pair| <[f64; 2]>::try_from(pair).ok());
            let problem = "`bounds` must be a lower and a higher number, such as [0, inf]";
            bounds = Some(pair.filter(|[a, b]| a < b).ok_or_else(|| text.error(key, problem))?);
        } else if is_bound(table, key.get_ref()) {
            if table.get_ref().contains_key("bounds") {
                return Err(text.error(key, "give `lower` and `upper`, or `bounds`, but not both"));
            }
            let side = usize::from(key.get_ref() == "upper");
            bounds.get_or_insert([f64::NEG_INFINITY, f64::INFINITY])[side] =
                value.clone().try_into().map_err(|error| text.error(key, error.message()))?;
        }
    }
    Ok(bounds)
}

/// The type says which keys a distribution has, and this finds the line that it objects to.
fn parameters<T: DeserializeOwned>(text: Text<'_>, table: &Spanned<Table>) -> Result<T> {
    let is_own = |key: &str| !COMMON.contains(&key) && !is_bound(table, key);
    let entries = || table.get_ref().iter().filter(|(key, _)| is_own(key.get_ref()));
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
        Value::String(word) => message.contains(&format!("string {word:?}")),
        Value::Array(_) => message.starts_with("invalid type: sequence"),
        _ => message.contains(&format!("`{value}`")),
    };
    Err(match entries().find(|(key, value)| is_at_fault(key.get_ref(), value)) {
        Some((key, _)) if message.starts_with("unknown field") => {
            let besides = "besides `name`, `distribution`, `count` and `bounds`";
            text.error(key, format!("{message}, {besides}"))
        }
        Some((key, _)) if message.starts_with("unknown variant") => {
            text.error(key, format!("{message}, `{}`", DISCRETE.join("`, `")))
        }
        Some((key, _)) => text.error(key, &message),
        None => {
            let keys = Vec::from_iter(table.get_ref().keys().map(|key| key.get_ref().as_str()));
            text.error(table, format!("{message} in this input, whose keys are {keys:?}"))
        }
    })
}

/// Values that are all numbers or all labels.
fn listed(values: &[Value]) -> Result<(Vec<f64>, Form)> {
    let number = |value: &Value| value.as_float().or(value.as_integer().map(|it| it as f64));
    if let Some(numbers) = values.iter().map(number).collect::<Option<Vec<_>>>() {
        let form = form_of(&numbers, values.iter().all(Value::is_integer));
        return Ok((numbers, form));
    }
    let labels = values.iter().map(|it| it.as_str().map(String::from)).collect::<Option<Vec<_>>>();
    let labels = labels.ok_or("its values must all be numbers, or all be labels in quotes")?;
    ensure!(labels.len() <= MAX_LABELS, "an input may have {MAX_LABELS} labels");
    for (place, label) in labels.iter().enumerate() {
        ensure!(
            !label.is_empty() && label.trim() == label && !label.contains(char::is_control),
            "the label {label:?} must not be empty, have spaces at its ends, or hold control characters"
        );
        ensure!(!labels[..place].contains(label), "the label {label:?} comes twice; use `weights`");
    }
    Ok(((0..labels.len()).map(|place| place as f64).collect(), Form::Labels(labels)))
}

/// The numbers in a column of a file, which may end above the other columns.
fn measured(path: &Path, column: Option<String>) -> Result<(Vec<f64>, Form)> {
    let sheet = Sheet::open(path)?;
    let [column] = sheet.columns(column.as_ref().map(std::slice::from_ref))?[..] else {
        let names = sheet.names().unwrap_or_default().join(", ");
        return Err(format!("name one of its columns with `column`: {names:.300}").into());
    };
    let last = (0..sheet.row_count()).rfind(|&row| !sheet.text(row, column).is_empty());
    let rows = 0..=last.unwrap_or(0);
    let values = rows.clone().map(|row| sheet.finite(row, column));
    let values = values.collect::<sheet::Result<Vec<_>>>()?;
    let is_integer = |row| sheet.text(row, column).parse::<i64>().is_ok();
    let form = form_of(&values, rows.into_iter().all(is_integer));
    Ok((values, form))
}

/// Numbers reach a simulator as whole ones if they are all written so.
fn form_of(values: &[f64], are_integers: bool) -> Form {
    match are_integers && values.iter().all(|value| value.abs() < WHOLE_LIMIT) {
        true => Form::Whole,
        false => Form::Real,
    }
}

#[cfg(test)]
mod tests {
    use mfmc::{Statistic, Stream};

    use super::*;
    use crate::{Study, keys};

    fn study(keys: &str) -> crate::Result<Study> {
        let folder = tempfile::tempdir().unwrap();
        let data = "\u{feff}Run,cars,Wind speed,gaps\r\n1,3,2.5,1\r\n2,5,4.5,\r\n3,4,,2\r\n";
        std::fs::write(folder.path().join("data.csv"), data).unwrap();
        std::fs::write(folder.path().join("bare.txt"), "0.5\n1.5\n").unwrap();
        std::fs::write(folder.path().join("series.csv"), "0\n7.5\n8.0\n6.5\n").unwrap();
        let text = format!(
            "budget = 9\nmodel = [{{ name = 'm', command = ['m'] }}]\n[[input]]\nname = 'x'\n{}",
            keys.replace("; ", "\n")
        );
        Study::parse(&text, folder.path())
    }

    #[test]
    fn each_kind_gives_its_values_as_they_were_written() {
        for (keys, expected) in [
            ("'constant'; value = 3", "3"),
            ("'constant'; value = 3.0", "3.0"),
            ("'constant'; value = 'oak'", "oak"),
            ("'integer'; lower = -1; upper = 1", "-1 0 1"),
            ("'integer'; lower = 0; upper = 9; bounds = [7.5, inf]", "8 9"),
            ("'categorical'; values = ['b', 'a', 'c']; weights = [1, 1, 0]", "a b"),
            ("'categorical'; values = [4.7, 10]", "10.0 4.7"),
            ("'empirical'; values = [1, 2, 2, 7]; upper = 5", "1 2"),
            ("'empirical'; file = 'data.csv'; column = 'cars'", "3 4 5"),
            ("'empirical'; file = 'data.csv'; column = 'wind_speed'", "2.5 4.5"),
            ("'empirical'; file = 'bare.txt'", "0.5 1.5"),
        ] {
            let study = study(&format!("distribution = {keys}")).unwrap();
            let values = study.job().draw(Stream::PILOT, 0..64).unwrap();
            let shown = values.into_iter().map(|value| study.shown(0, value).to_string());
            let shown = Vec::from_iter(std::collections::BTreeSet::from_iter(shown));
            assert_eq!(shown.join(" "), expected, "{keys}");
        }
    }

    #[test]
    fn any_continuous_distribution_takes_bounds() {
        let beta = Distribution::Beta { alpha: 2.0, beta: 3.0, lower: 0.0, upper: 8.0 };
        for (keys, expected) in [
            ("'beta'; alpha = 2; beta = 3; upper = 8; bounds = [1, 2]", beta.between(1.0, 2.0)),
            (
                "'log-normal'; mean = 5; std_dev = 1; upper = 7",
                Distribution::log_normal(5.0, 1.0).between(f64::NEG_INFINITY, 7.0),
            ),
        ] {
            let study = study(&format!("distribution = {keys}")).unwrap();
            assert_eq!(study.inputs.distributions(), [expected]);
        }
    }

    #[test]
    fn a_count_numbers_its_inputs_and_names_their_group() {
        let keys = "distribution = 'integer'; lower = 0; upper = 1; count = 3; [[output]]; \
                    name = 'y'; statistics = [{ sobol_groups = [['x'], ['x2']] }]";
        let study = study(keys).unwrap();
        assert_eq!(study.input_names, ["x1", "x2", "x3"]);
        assert_eq!(
            study.aim.sobol_statistics(),
            [&Statistic::SobolGroups(vec![vec![0, 1, 2], vec![1]])]
        );
    }

    #[test]
    fn the_key_follows_all_that_a_simulator_sees() {
        let key = |keys| keys::design(&study(&format!("distribution = {keys}")).unwrap());
        let all = [
            "'constant'; value = 1",
            "'constant'; value = 1.0",
            "'constant'; value = '1'",
            "'categorical'; values = ['a', 'b']",
            "'categorical'; values = ['b', 'a']",
            "'categorical'; values = ['a', 'b']; weights = [1, 2]",
            "'empirical'; values = [3, 4, 5]",
            "'empirical'; values = [3, 4, 5, 5]",
            "'gamma'; shape = 1; scale = 1",
            "'gamma'; shape = 1; scale = 1; lower = 2",
            "'gamma'; shape = 1; scale = 1; upper = 2",
        ];
        assert_eq!(std::collections::HashSet::from(all.map(key)).len(), all.len());
        assert_eq!(key("'empirical'; file = 'data.csv'; column = 'cars'"), key(all[6]));
        assert_eq!(key("'seed'"), key("'uniform'; lower = 1; upper = 2147483647"));
    }

    #[test]
    fn a_mistake_gives_its_line_and_its_cause() {
        for (keys, line, cause) in [
            ("'discrete'", 5, "`categorical`"),
            ("'integer'; lower = 0; upper = 2.5", 7, "invalid type"),
            ("'integer'; lower = 3; upper = 2", 3, "lower must not be above upper"),
            ("'seed'; lower = 3", 6, "unknown field"),
            ("'categorical'; values = ['a', 1]", 3, "all be labels"),
            ("'categorical'; values = ['a', 'a']", 3, "twice"),
            ("'categorical'; values = [\"a\\nb\"]", 3, "control characters"),
            ("'categorical'; values = ['a']; weights = [1, 2]", 3, "one weight for each"),
            ("'categorical'; values = []", 3, "at least one value"),
            ("'empirical'; file = 'lost.csv'", 3, "cannot use lost.csv"),
            ("'empirical'; file = 'data.csv'", 3, "Wind speed"),
            ("'empirical'; file = 'data.csv'; column = 'gaps'", 3, "line 3"),
            ("'empirical'; file = 'series.csv'", 3, "could be a header"),
            ("'empirical'; values = [1]; lower = 2", 3, "within its bounds"),
            ("'log-normal'; mean = -1; std_dev = 1", 3, "`mean` must be positive"),
            ("'log-normal'; mean = 1; log_std_dev = 1", 6, "`log_mean`"),
            ("'gamma'; shape = 1; scale = 1; upper = -1", 3, "values between them"),
            ("'gamma'; shape = 1; scale = 1; bounds = [2, 1]", 8, "a lower and a higher"),
            ("'gamma'; shape = 1; scale = 1; bounds = [1, 2]; lower = 1", 9, "not both"),
            ("'seed'; count = 0", 6, "`count`"),
            ("'seed'; [[output]]; name = 'y'; relative_error = 5", 8, "0.05 for 5%"),
            ("'seed'; [[output]]; name = 'y'; statistics = [{ cvar = 95 }]", 8, "between 0 and 1"),
        ] {
            let error = study(&format!("distribution = {keys}")).unwrap_err().to_string();
            let is_right = error.contains(&format!(": line {line}: ")) && error.contains(cause);
            assert!(is_right, "{keys}: {error}");
        }
    }
}
