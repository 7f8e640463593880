//! Reads a model's `templates` and `read`.

use std::path::{Component, Path, PathBuf};

use sheet::loose_name;
use toml::Spanned;

use super::file::ModelEntry;
use super::text::{Result, Text};
use crate::simulator::{Deck, Reading, Template, has_placeholder};

/// The deck of a model with this command.
pub(super) fn read(
    text: Text<'_>,
    entry: &ModelEntry,
    command: Vec<String>,
    (inputs, folder): (&[String], &Path),
    outputs: Option<&[String]>,
) -> Result<Deck> {
    if entry.templates.is_empty() || entry.read.is_empty() {
        let problem =
            "a deck needs both `templates`, the files to fill in, and `read`, the outputs";
        return Err(text.error(&entry.name, problem));
    }
    if let Some(word) = command.iter().find(|word| has_placeholder(word, inputs)) {
        let problem = format!("values go into the `templates` alone, and not into {word:?}");
        return Err(text.error(&entry.name, problem));
    }
    let mut templates: Vec<Template> = Vec::new();
    for given in &entry.templates {
        let path = within_folder(text, given)?;
        if templates.iter().any(|it| it.path == path) {
            return Err(text.error(given, format!("{} is listed twice", path.display())));
        }
        templates.push(Template::open(folder, path, inputs).map_err(|it| text.error(given, it))?);
    }

    let mut entries = Vec::from_iter(&entry.read);
    entries.sort_by_key(|(name, _)| name.span().start);
    text.names(entries.iter().map(|(name, _)| *name))?;
    let mut readings = Vec::new();
    for (name, entry) in entries {
        let file = entry.file.as_ref().map(|file| within_folder(text, file)).transpose()?;
        if templates.iter().any(|it| Some(&it.path) == file.as_ref()) {
            return Err(text.error(name, "an output cannot be read from a template"));
        }
        let reading = Reading::new(name.get_ref().clone(), file, entry.pattern.clone(), entry.take);
        readings.push(reading.map_err(|problem| text.error(name, problem))?);
    }
    let is_read = |name: &str| readings.iter().any(|it| loose_name(&it.name) == loose_name(name));
    if let Some(name) = outputs.into_iter().flatten().find(|name| !is_read(name)) {
        return Err(text.error(&entry.name, format!("its `read` lacks the output {name:?}")));
    }
    Ok(Deck { command, templates, readings })
}

/// A path of which each run has a copy of its own, in its plainest spelling.
fn within_folder(text: Text<'_>, path: &Spanned<PathBuf>) -> Result<PathBuf> {
    let parts = || path.get_ref().components().filter(|part| *part != Component::CurDir);
    if parts().count() == 0 || !parts().all(|part| matches!(part, Component::Normal(_))) {
        let problem =
            "a deck's files must be in the study's folder, by paths from there without `..`";
        return Err(text.error(path, problem));
    }
    Ok(parts().collect())
}
