//! The files that a model names, in its command or in `files`. An edit to one makes a new model.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use super::tree::is_log_or_backup;
use super::{Guard, Hasher, Rules, Tree};
use crate::Result;

/// Programs that run a model without being part of it, so that updating one discards no runs.
const INTERPRETERS: [&str; 18] = [
    "python", "pypy", "uv", "conda", "sh", "bash", "zsh", "env", "awk", "perl", "node", "java",
    "julia", "Rscript", "matlab", "octave", "mpirun", "srun",
];

#[derive(Default)]
pub(crate) struct Named {
    /// The path of each as it is listed, with its digest.
    pub(crate) files: Vec<(String, String)>,
    /// Watches those outside the study's folder, of which a run has no copy.
    pub(crate) guard: Guard,
    /// What the command might have named, but is no file. It may be one that the model writes.
    pub(crate) absent: BTreeSet<PathBuf>,
}

impl Named {
    /// A listed folder is taken from the study's, if that has been `walked`.
    pub(crate) fn find(
        folder: &Path,
        command: &[String],
        listed: &[PathBuf],
        walked: Option<&Tree>,
        rules: &mut Rules<'_>,
        hasher: &mut Hasher<'_>,
    ) -> Result<Self> {
        let mut named = Self::default();
        let mut trees = Vec::new();
        for path in named_by(command, folder) {
            if !path.is_file() {
                named.absent.insert(path);
            } else if !path.ancestors().any(|path| rules.ignored.contains(path)) {
                trees.push(Tree::walk(&path, rules)?);
            }
        }
        let known = |path: &PathBuf| walked?.folder_at(&folder.join(path));
        let mut others = Vec::new();
        for path in listed {
            others.push(
                known(path).is_none().then(|| Tree::walk(&folder.join(path), rules)).transpose()?,
            );
        }
        let listed = listed
            .iter()
            .zip(&others)
            .filter_map(|(path, other)| other.as_ref().or_else(|| known(path)));
        let files = trees.iter().chain(listed);
        let mut seen = HashSet::new();
        for file in files.flat_map(Tree::tracked).filter(|file| seen.insert(&file.path)) {
            let Some((path, digest)) = hasher.add(file)? else { continue };
            if Path::new(&path).is_absolute() || path.starts_with("..") {
                named.guard.watch(file);
            }
            named.files.push((path, digest));
        }
        Ok(named)
    }
}

/// The paths that a command may name: its program, each argument, and each word in an argument.
fn named_by(command: &[String], folder: &Path) -> Vec<PathBuf> {
    let Some(program) = command.first() else { return Vec::new() };
    let mut paths = Vec::new();
    if !folder.join(program).is_file() {
        let search = std::env::var_os("PATH").unwrap_or_default();
        paths.extend(
            std::env::split_paths(&search).map(|at| at.join(program)).find(|at| at.is_file()),
        );
    }
    for argument in command {
        let words = argument.split(|c: char| c.is_whitespace() || "=,;|&<>()'\"`".contains(c));
        paths.extend([argument.as_str()].into_iter().chain(words).map(|word| folder.join(word)));
    }
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let unnumbered = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        !INTERPRETERS.contains(&unnumbered)
            && !is_log_or_backup(&name, |other| path.with_file_name(other).exists())
    });
    paths
}
