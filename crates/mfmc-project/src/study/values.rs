//! A study that a program describes. It passes the same checks as a study file, by becoming one.

use std::path::Path;
use std::sync::Arc;

use super::Study;
use super::file::StudyFile;
use super::text::Result;
use crate::error::ensure;
use crate::{Error, Function};

impl Study {
    /// The study whose file in `folder` would hold `keys`. Each model that has one of the
    /// `functions`, which are in the models' order, is evaluated by that.
    ///
    /// # Errors
    /// [`Error::Invalid`], with the setting that is at fault.
    pub fn from_values(
        keys: &toml::Table,
        functions: &[Option<Arc<dyn Function>>],
        folder: impl AsRef<Path>,
    ) -> crate::Result<Self> {
        let text = keys.to_string();
        read(&text, functions, folder.as_ref())
            .map_err(|error| Error::Invalid(without_line(&text, &error.to_string())))
    }
}

fn read(text: &str, functions: &[Option<Arc<dyn Function>>], folder: &Path) -> Result<Study> {
    let mut file: StudyFile = toml::from_str(text).map_err(|error| {
        let start = error.span().map_or(0, |span| span.start);
        format!("line {}: {}", text[..start].matches('\n').count() + 1, error.message())
    })?;
    for (entry, function) in file.model.iter_mut().zip(functions) {
        entry.function.clone_from(function);
    }
    let study = Study::check(text, file, folder)?;
    for (model, _) in study.models.iter().zip(functions).filter(|(_, it)| it.is_some()) {
        ensure!(
            model.sbatch_options.is_none() && model.timeout.is_none(),
            "model {:?} is a function, which takes neither Slurm nor a `timeout`",
            model.name
        );
    }
    Ok(study)
}

/// Nobody has seen the text, so a problem quotes the line that it would have given the number of.
fn without_line(text: &str, problem: &str) -> String {
    let quoted = || {
        let (number, problem) = problem.strip_prefix("line ")?.split_once(": ")?;
        let index = number.parse::<usize>().ok()?.checked_sub(1)?;
        let line = text.lines().nth(index).filter(|line| !line.starts_with('['));
        Some(line.map_or(problem.into(), |line| format!("{problem} (at {line:.80})")))
    };
    quoted().unwrap_or_else(|| problem.into())
}
