//! A study's inputs, in words.

use mfmc::{Distribution, Input};
use report::number;
use serde::Serialize;

use crate::Study;
use crate::form::Form;

/// The most values of a discrete input that are listed.
const LISTED: usize = 8;

/// One input of a study.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct InputSummary {
    /// Its name.
    pub name: String,
    /// Its distribution, in words.
    pub distribution: String,
    /// Its categories, if they are text. A [`Sample`](crate::Sample) has places in this list.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
}

impl InputSummary {
    pub(super) fn all(study: &Study) -> Vec<Self> {
        let each = study.input_names.iter().zip(study.inputs.distributions()).zip(&study.forms);
        let summary = |((name, input), form): ((&String, &Input), &Form)| Self {
            name: name.clone(),
            distribution: describe(input, form),
            labels: form.labels().into(),
        };
        let mut all = Vec::from_iter(each.map(summary));
        for (&input, transform) in &study.transforms {
            all[input].distribution = transform.description().into();
        }
        all
    }
}

fn describe(input: &Input, form: &Form) -> String {
    match input {
        _ if *form == Form::Seed => "seed".into(),
        Input::Continuous(distribution) => keys(distribution),
        Input::Bounded { distribution, lower, upper } => {
            format!("{}, kept between {lower:?} and {upper:?}", keys(distribution))
        }
        Input::Constant { value } => format!("constant: {}", form.show(*value)),
        Input::Integer { lower, upper } => format!("integer: {lower} to {upper}"),
        Input::Discrete { values, weights } => discrete(values, weights, form),
    }
}

/// The distinct values with their probabilities, or their range if they are many.
fn discrete(values: &[f64], weights: &[f64], form: &Form) -> String {
    let mut pairs = Vec::from_iter(values.iter().copied().zip(weights));
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (distinct, total) = (pairs.chunk_by(|a, b| a.0 == b.0), weights.iter().sum::<f64>());
    let chance = |same: &[(f64, &f64)]| {
        let share = same.iter().map(|pair| pair.1).sum::<f64>() / total;
        format!("{} ({}%)", form.show(same[0].0), number(100.0 * share, 3))
    };
    match distinct.clone().count() {
        ..=LISTED => format!("one of {}", Vec::from_iter(distinct.map(chance)).join(", ")),
        count if !form.labels().is_empty() => format!("one of {count} labels"),
        count => {
            let [least, greatest] = [0, pairs.len() - 1].map(|at| form.show(pairs[at].0));
            format!("one of {count} values from {least} to {greatest}")
        }
    }
}

/// A distribution's name and keys, as a study file has them.
fn keys(distribution: &Distribution) -> String {
    let text = toml::to_string(distribution).unwrap_or_default();
    let mut lines = text.lines();
    let name = lines.next().and_then(|line| line.split('"').nth(1)).unwrap_or_default();
    format!("{name}: {}", Vec::from_iter(lines).join(", "))
}
