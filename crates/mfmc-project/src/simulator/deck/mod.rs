//! A simulator that is run once a sample on its own input files, in a folder of that run's own.

mod reading;
mod template;

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

pub(crate) use reading::{Reading, Take};
use serde::{Deserialize, Serialize};
pub(crate) use template::{Template, has_placeholder};

use super::process::{self, Process};
use super::{Call, Failure, Outputs, quoting};
use crate::form::{Shown, shown};

/// The most folders of failed runs that one process keeps for a model. A cheap model may fail at
/// millions of inputs.
const MAX_KEPT: u32 = 100;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Deck {
    pub(crate) command: Vec<String>,
    pub(crate) templates: Vec<Template>,
    /// One for each output.
    pub(crate) readings: Vec<Reading>,
}

impl Deck {
    /// The files that the outputs are read from.
    pub(crate) fn results(&self) -> impl Iterator<Item = &PathBuf> {
        self.readings.iter().filter_map(|reading| reading.file.as_ref())
    }

    pub(super) fn evaluate(&self, call: &Call<'_>, inputs: &[f64]) -> Result<Outputs, Failure> {
        let (simulator, workspace) = (call.simulator, call.workspace());
        let values = Vec::from_iter(shown(&simulator.forms, inputs));
        workspace.renew()?;
        self.prepare(&workspace.folder, &simulator.inputs, &values)?;

        let mut printed = tempfile::tempfile()?;
        let ended = Process::new(call, &self.command)?.run(Some(&printed), |it| it.success())?;
        let outputs = ended.failure.map_or_else(|| self.read(&workspace.folder, &printed), Err);
        let (problem, kind): (_, fn(String) -> Failure) = match outputs {
            Ok(values) => {
                let names = self.readings.iter().map(|it| it.name.clone()).collect();
                return Ok(Outputs { names, values, log: ended.log });
            }
            Err(Failure::Run(problem)) => (problem, Failure::Run),
            Err(Failure::Setup(problem)) => (problem, Failure::Setup),
            Err(other) => return Err(other),
        };
        // A crash has quoted its messages already.
        let log = if problem.contains('\n') { "" } else { &ended.log };
        let mut problem = quoting(&quoting(&problem, log), &process::tail(&printed)?);
        if simulator.failed_runs.fetch_add(1, Ordering::Relaxed) < MAX_KEPT {
            let kept = workspace.keep(&run_name(inputs)).and_then(|folder| {
                printed.rewind()?;
                io::copy(&mut printed, &mut File::create(vacated(&folder, "mfmc-stdout.txt")?)?)?;
                fs::write(vacated(&folder, "mfmc-stderr.txt")?, &ended.log).map(|()| folder)
            });
            problem += &match kept {
                Ok(folder) => format!("\n  Its folder is kept as {}", folder.display()),
                Err(error) => format!("\n  Its folder could not be kept: {error}"),
            };
        }
        Err(kind(problem))
    }

    /// Fills in the templates, and removes any results that the study's folder had.
    fn prepare(
        &self,
        folder: &Path,
        names: &[String],
        values: &[Shown<'_>],
    ) -> Result<(), Failure> {
        for template in &self.templates {
            let text = template.fill(folder, names, values).map_err(Failure::Setup)?;
            let permissions = fs::metadata(folder.join(&template.path))?.permissions();
            let path = vacated(folder, &template.path)?;
            fs::write(&path, text)?;
            fs::set_permissions(path, permissions)?;
        }
        Ok(self.results().try_for_each(|file| vacated(folder, file).map(drop))?)
    }

    fn read(&self, folder: &Path, mut printed: &File) -> Result<Vec<f64>, Failure> {
        let mut values = vec![0.0; self.readings.len()];
        let mut order = Vec::from_iter(self.readings.iter().zip(&mut values));
        order.sort_by_key(|(reading, _)| &reading.file);
        for readings in order.chunk_by_mut(|a, b| a.0.file == b.0.file) {
            let bytes = match &readings[0].0.file {
                None => printed.rewind().and_then(|()| contents(printed))?,
                Some(file) => {
                    File::open(folder.join(file)).and_then(contents).map_err(|error| {
                        Failure::Run(format!("left no {} to read: {error}", file.display()))
                    })?
                }
            };
            let text = String::from_utf8_lossy(&bytes);
            for (reading, value) in readings {
                **value = reading.value(&text)?;
            }
        }
        Ok(values)
    }
}

/// All of a file that is not too large.
fn contents(file: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match file.take(sheet::MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > sheet::MAX_BYTES {
        true => Err(io::Error::other(format!("it is over {} MB", sheet::MAX_BYTES >> 20))),
        false => Ok(bytes),
    }
}

/// Removes a file from a run's folder, and gives its path. A link to a file is removed like one. A
/// linked folder is not the run's own, and nothing in it is touched.
fn vacated(folder: &Path, file: impl AsRef<Path>) -> io::Result<PathBuf> {
    let file = file.as_ref();
    let mut above = file.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
    if let Some(link) = above.find(|it| folder.join(it).is_symlink()) {
        return Err(io::Error::other(format!(
            "all runs would share {}, since {} is a link; move it to a folder of the study's own",
            file.display(),
            link.display()
        )));
    }
    match fs::remove_file(folder.join(file)) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => Ok(folder.join(file)),
    }
}

/// What the attempts at one sample have in common, so that only the last one's folder stays.
fn run_name(inputs: &[f64]) -> String {
    let bytes = Vec::from_iter(inputs.iter().flat_map(|value| value.to_le_bytes()));
    blake3::hash(&bytes).to_hex()[..12].to_owned()
}
