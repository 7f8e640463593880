//! The files that make up a model, so that an edit to one of them is noticed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::Failure;

/// Programs that run a model without being part of it, so that updating one discards no runs.
const INTERPRETERS: [&str; 18] = [
    "python", "pypy", "uv", "conda", "sh", "bash", "zsh", "env", "awk", "perl", "node", "java",
    "julia", "Rscript", "matlab", "octave", "mpirun", "srun",
];

/// The most files in one model.
const MAX_FILES: usize = 10_000;

/// Larger files are not searched for the scripts that they use.
const MAX_SCRIPT_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sources {
    files: Vec<Source>,
    /// What the command might have named, but was no file. It may be one that the model writes.
    absent: BTreeSet<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Source {
    path: PathBuf,
    digest: String,
    stamp: (u64, SystemTime),
}

impl Sources {
    /// Finds the files that a command names, the scripts that those use, and the `listed` files
    /// and folders. Whatever is in or under `excluded` is left out.
    pub(crate) fn find(
        folder: &Path,
        command: &[String],
        listed: &[PathBuf],
        excluded: &BTreeSet<PathBuf>,
    ) -> anyhow::Result<Self> {
        let mut pending = named_by(command, folder);
        for path in listed {
            add_tree(&folder.join(path), &mut pending)
                .with_context(|| format!("cannot read {}, which `files` lists", path.display()))?;
        }
        pending.reverse();

        let mut sources = Self::default();
        let mut seen = BTreeSet::new();
        while let Some(path) = pending.pop() {
            if path.ancestors().any(|path| excluded.contains(path)) || !seen.insert(path.clone()) {
                continue;
            }
            if !path.is_file() {
                sources.absent.insert(path);
                continue;
            }
            ensure!(sources.files.len() < MAX_FILES, "a model can have {MAX_FILES} files at most");
            let source =
                Source::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            if source.stamp.0 <= MAX_SCRIPT_BYTES {
                pending.extend(used_by(&path, folder));
            }
            sources.files.push(source);
        }
        Ok(sources)
    }

    /// The contents of the files in short. It does not depend on where the study's folder is.
    pub(crate) fn digests(&self) -> Vec<&str> {
        self.files.iter().map(|source| source.digest.as_str()).collect()
    }

    /// The paths that the command might name, and that are no files yet.
    pub(super) fn absent(&self) -> Vec<PathBuf> {
        self.absent.iter().filter(|path| !path.is_file()).cloned().collect()
    }

    /// Fails if a file is not as it was found.
    pub(super) fn check(&self) -> Result<(), Failure> {
        match self.files.iter().find(|source| !source.is_unchanged()) {
            Some(source) => Err(Failure::Setup(format!(
                "changed during the run: {} is not as it was. If you edited it, run again. \
                 If the model writes it, add it to the model's `writes`",
                source.path.display()
            ))),
            None => Ok(()),
        }
    }
}

impl Source {
    fn read(path: &Path) -> io::Result<Self> {
        let stamp = stamp(path)?;
        let digest = blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string();
        Ok(Self { path: path.into(), digest, stamp })
    }

    fn is_unchanged(&self) -> bool {
        stamp(&self.path).is_ok_and(|stamp| stamp == self.stamp)
            || Self::read(&self.path).is_ok_and(|now| now.digest == self.digest)
    }
}

fn stamp(path: &Path) -> io::Result<(u64, SystemTime)> {
    let metadata = fs::metadata(path)?;
    Ok((metadata.len(), metadata.modified()?))
}

fn add_tree(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if !fs::metadata(path)?.is_dir() {
        files.push(path.into());
        return Ok(());
    }
    let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
    for entry in entries.collect::<io::Result<BTreeSet<_>>>()? {
        let name = entry.file_name().unwrap_or_default().to_string_lossy();
        let is_link_to_folder = entry.is_symlink() && entry.is_dir();
        if !name.starts_with('.') && name != "__pycache__" && !is_link_to_folder {
            add_tree(&entry, files)?;
        }
    }
    Ok(())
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
        paths.push(folder.join(argument));
        paths.extend(words(argument).map(|word| folder.join(word)));
    }
    for pair in command.windows(2).filter(|pair| pair[0] == "-m") {
        paths.extend(module_files(&pair[1], folder));
    }
    paths.retain(|path| !is_interpreter(path) && !has_extension(path, &["log"]));
    paths
}

/// The local modules that a Python script imports, or the scripts that a shell script calls.
fn used_by(script: &Path, folder: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(script).unwrap_or_default();
    let interpreter = text.lines().next().filter(|line| line.starts_with("#!")).unwrap_or_default();
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    let home = script.parent().unwrap_or(folder);
    if has_extension(script, &["py"]) || interpreter.contains("python") {
        let files =
            |module: String| [home, folder].map(|base| module_files(&module, base)).concat();
        lines.flat_map(imports).flat_map(files).collect()
    } else if has_extension(script, &["sh"]) || interpreter.contains("sh") {
        let is_code = |word: &&str| {
            let is_program = word.starts_with("./") && Path::new(word).extension().is_none();
            is_program || has_extension(Path::new(word), &["py", "sh", "jl", "m", "R", "exe"])
        };
        lines.flat_map(words).filter(is_code).map(|word| folder.join(word)).collect()
    } else {
        Vec::new()
    }
}

/// The modules that a line of Python may import.
fn imports(line: &str) -> Vec<String> {
    if let Some(names) = line.strip_prefix("import ") {
        return words(names).map(str::to_owned).collect();
    }
    let Some((package, names)) =
        line.strip_prefix("from ").and_then(|rest| rest.split_once(" import "))
    else {
        return Vec::new();
    };
    words(names).map(|name| format!("{package}.{name}")).chain([package.to_owned()]).collect()
}

/// The files under `home` that hold a Python module.
fn module_files(module: &str, home: &Path) -> Vec<PathBuf> {
    let path = home.join(module.trim_start_matches('.').replace('.', "/"));
    let files = [path.with_extension("py"), path.join("__init__.py"), path.join("__main__.py")];
    files.into_iter().filter(|file| file.is_file()).collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "=,;|&<>()'\"`".contains(c)).filter(|w| !w.is_empty())
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|&extension| found == extension))
}

fn is_interpreter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_is_its_scripts_and_what_they_use() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            ("run.sh", "# unlike other.py\npython3 main.py > scratch.txt"),
            ("main.py", "import math, mesh\nfrom physics import drag  # not other\n"),
            ("mesh.py", "import main"),
            ("physics.py", ""),
            ("other.py", ""),
            ("scratch.txt", ""),
            ("case 1.in", ""),
            ("calls.log", ""),
        ] {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let command = ["sh", "run.sh", "case 1.in", "--log=calls.log"].map(String::from);
        let sources = Sources::find(folder.path(), &command, &[], &BTreeSet::new()).unwrap();
        let names = sources.files.iter().map(|file| file.path.file_name().unwrap());
        assert_eq!(
            Vec::from_iter(names),
            ["run.sh", "main.py", "physics.py", "mesh.py", "case 1.in"]
        );

        assert!(sources.check().is_ok());
        fs::write(folder.path().join("mesh.py"), "nodes = 2").unwrap();
        assert!(sources.check().unwrap_err().to_string().contains("mesh.py"));
    }
}
