//! Reads a `[[model]]` table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use mfmc::ModelInfo;
use toml::{Spanned, Value};

use super::deck;
use super::file::{Engine, ModelEntry, StudyFile, Table};
use super::inputs::Declared;
use super::text::{Result, Text};
use crate::simulator::{Backend, Builtin, Deck, Outputs};

const DEFAULT_RETRIES: u32 = 2;

/// The options of `sbatch` on which collecting the tasks depends. It takes any start of their
/// names too, such as `cluster`.
const RESERVED_OPTIONS: [&str; 7] =
    ["array", "chdir", "clusters", "job-name", "output", "wait", "wrap"];

/// What a study says about one model.
#[derive(Debug, Clone)]
pub(crate) struct ModelSettings {
    pub(crate) name: String,
    pub(crate) cost: Option<f64>,
    pub(crate) mean: Option<Vec<f64>>,
    /// Nothing if the model is run by hand.
    pub(crate) backend: Option<Backend>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) fail_is_nan: bool,
    pub(crate) aprepro: bool,
    /// Whether the same input may give other outputs.
    pub(crate) noisy: bool,
    pub(crate) retries: u32,
    pub(crate) batch: Option<u64>,
    pub(crate) version: Option<String>,
    pub(crate) files: Vec<PathBuf>,
    pub(crate) writes: Vec<PathBuf>,
    /// Nothing if the model runs on this machine.
    pub(crate) sbatch_options: Option<Vec<String>>,
}

impl ModelSettings {
    pub(super) fn read(
        text: Text<'_>,
        file: &StudyFile,
        entry: &ModelEntry,
        (inputs, folder): (&Declared, &Path),
        outputs: Option<&[String]>,
    ) -> Result<Self> {
        let timeout = entry.timeout.as_ref().map(|seconds| text.positive("timeout", seconds));
        let options = sbatch_options(text, &file.slurm, &entry.slurm)?;
        let backend = backend(text, entry, (inputs, folder), outputs)?;
        let mut files = entry.files.clone();
        if let Some(Backend::Deck(deck)) = &backend {
            files.extend(deck.templates.iter().map(|template| template.path.clone()));
        }
        Ok(Self {
            name: entry.name.get_ref().clone(),
            cost: entry.cost.as_ref().map(|cost| text.positive("cost", cost)).transpose()?,
            mean: entry.mean.clone(),
            backend,
            timeout: timeout
                .transpose()?
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
            fail_is_nan: entry.fail_is_nan,
            aprepro: entry.aprepro,
            noisy: entry.noisy,
            retries: entry.retries.unwrap_or(DEFAULT_RETRIES),
            batch: entry.batch.map(u64::from),
            version: entry.version.as_ref().map(Value::to_string),
            files,
            writes: entry.writes.clone(),
            sbatch_options: (entry.engine.unwrap_or(file.engine) == Engine::Slurm)
                .then_some(options),
        })
    }

    /// The words of its program, if it runs in the study's folder.
    pub(crate) fn command(&self) -> Option<&[String]> {
        self.backend.as_ref()?.command()
    }

    pub(crate) fn deck(&self) -> Option<&Deck> {
        if let Some(Backend::Deck(deck)) = &self.backend { Some(deck) } else { None }
    }

    /// Whether its command or its `files` have a file's name in them.
    pub(crate) fn mentions(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default();
        self.files.iter().any(|file| file.file_name() == Some(name))
            || self.command().into_iter().flatten().any(|it| it.contains(&*name.to_string_lossy()))
    }

    pub(crate) fn info(&self) -> ModelInfo {
        ModelInfo { name: Some(self.name.clone()), cost: self.cost, mean: self.mean.clone() }
    }
}

fn backend(
    text: Text<'_>,
    entry: &ModelEntry,
    (inputs, folder): (&Declared, &Path),
    outputs: Option<&[String]>,
) -> Result<Option<Backend>> {
    if entry.nodes.is_some() && entry.builtin.is_none() {
        return Err(text.error(&entry.name, "only a `builtin` model has `nodes`"));
    }
    if (entry.fail_is_nan || entry.aprepro) && entry.dakota.is_none() {
        return Err(
            text.error(&entry.name, "only a `dakota` model has `fail_is_nan` and `aprepro`")
        );
    }
    let is_deck = !entry.templates.is_empty() || !entry.read.is_empty();
    if is_deck && entry.command.is_none() {
        return Err(text.error(&entry.name, "only a `command` has `templates` and `read`"));
    }
    if let Some(function) = &entry.function {
        return Ok(Some(Backend::Function(function.clone())));
    }
    let program = |words: &Spanned<Vec<String>>| match words.get_ref().first() {
        Some(program) if !program.is_empty() => Ok(words.get_ref().clone()),
        _ => Err(text.error(words, "name a program, as in [\"python3\", \"model.py\"]")),
    };
    match (&entry.command, &entry.dakota, &entry.umbridge, &entry.builtin, entry.manual) {
        (Some(words), None, None, None, false) if is_deck => {
            let deck = deck::read(text, entry, program(words)?, (&inputs.names, folder), outputs)?;
            Ok(Some(Backend::Deck(deck)))
        }
        (Some(words), None, None, None, false) => Ok(Some(Backend::Command(program(words)?))),
        (None, Some(words), None, None, false) => Ok(Some(Backend::Dakota {
            driver: program(words)?,
            outputs: outputs.map_or_else(|| Outputs::default_names(1), <[String]>::to_vec),
        })),
        (None, None, Some(server), None, false) => {
            if !server.get_ref().url.starts_with("http://") {
                return Err(text.error(server, "the `url` must start with http://"));
            }
            Ok(Some(Backend::UmBridge(server.get_ref().clone())))
        }
        (None, None, None, Some(name), false) => {
            if inputs.forms.iter().any(|form| !form.labels().is_empty()) {
                return Err(text.error(name, "a built-in solver takes numbers, and no labels"));
            }
            match Builtin::new(name.get_ref(), entry.nodes, &inputs.names) {
                Ok(model) => Ok(Some(Backend::Builtin(model))),
                Err(problem) => Err(text.error(name, problem)),
            }
        }
        (None, None, None, None, true) => match entry.cost {
            Some(_) => Ok(None),
            None => Err(text.error(&entry.name, "a model that is run by hand needs a `cost`")),
        },
        _ => Err(text.error(
            &entry.name,
            "a model needs exactly one of `command`, `dakota`, `umbridge`, `builtin` \
             and `manual = true`",
        )),
    }
}

/// The study's options for `sbatch`, with the model's own in place of any of the same name.
fn sbatch_options(text: Text<'_>, study: &Table, model: &Table) -> Result<Vec<String>> {
    let mut options = BTreeMap::new();
    for (key, value) in study.iter().chain(model) {
        let name = key.get_ref().replace('_', "-");
        if RESERVED_OPTIONS.iter().any(|option| option.starts_with(&name)) {
            return Err(
                text.error(key, format!("mfmc needs sbatch's --{name} for itself; remove it"))
            );
        }
        let option = match value {
            Value::Boolean(is_set) => is_set.then(|| format!("--{name}")),
            Value::String(value) => Some(format!("--{name}={value}")),
            Value::Integer(value) => Some(format!("--{name}={value}")),
            _ => {
                return Err(text.error(key, "a Slurm option is a string, a whole number or `true`"));
            }
        };
        options.insert(name, option);
    }
    Ok(options.into_values().flatten().collect())
}
