//! Writes the files of results, and replaces none but our own, as we left them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use report::Draft;
use serde::{Deserialize, Serialize};

use crate::session::Session;
use crate::{Error, Event, Project, Result};

/// The version of the record's format.
const FORMAT: u32 = 1;

/// The record of the files that we have written in a folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Written {
    format: u32,
    /// What each name was given last, and what that replaced: a crash may have come in between.
    files: BTreeMap<String, Vec<Contents>>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Contents {
    bytes: u64,
    blake3: String,
}

impl Written {
    pub(crate) const FILE_NAME: &str = "store.written";

    /// A folder's record. Without a sound one, no file there is known to be ours.
    pub(crate) fn read(folder: &Path) -> Self {
        let bytes = fs::read(folder.join(Self::FILE_NAME)).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Whether we have written a file of this name, which may have been edited since.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// Whether it also has the size that we gave it.
    pub(crate) fn fits(&self, name: &str, bytes: u64) -> bool {
        self.files.get(name).is_some_and(|all| all.iter().any(|it| it.bytes == bytes))
    }
}

impl Contents {
    fn of(path: &Path) -> io::Result<Self> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(File::open(path)?)?;
        Ok(Self { bytes: hasher.count(), blake3: hasher.finalize().to_string() })
    }
}

/// A study's output folder, while the results are written.
pub(super) struct Folder<'a> {
    session: &'a Session,
    out: &'a Path,
    written: Written,
}

impl<'a> Folder<'a> {
    pub(super) fn open(session: &'a Session, out: &'a Path) -> Result<Self> {
        let written = Written::read(out);
        if written.files.is_empty() {
            set_released_results_aside(session, out)?;
        }
        Ok(Self { session, out, written: Written { format: FORMAT, ..written } })
    }

    /// Writes what `fill` gives under a name, or under the next that is free if somebody else's file
    /// has it. Returns the path.
    pub(super) fn write(
        &mut self,
        name: &str,
        fill: impl FnOnce(&File) -> Result<()>,
    ) -> Result<PathBuf> {
        let out = self.out;
        let wanted = out.join(name);
        let draft = Draft::beside(&wanted).map_err(Error::io("write", &wanted))?;
        fill(draft.file())?;
        let new = Contents::of(draft.path()).map_err(Error::io("write", &wanted))?;

        let (stem, extension) = name.rsplit_once('.').expect("our files have extensions");
        let others = (2..=u32::MAX).map(|number| format!("{stem}-{number}.{extension}"));
        let mut names = std::iter::once(name.to_owned()).chain(others);
        let (free, versions) = names
            .find_map(|name| self.claim(&name, &new).map(|versions| (name, versions)))
            .expect("a folder has fewer files than that");
        let path = out.join(&free);
        if free != name {
            self.session.options.send(Event::Warning(format!(
                "{} is not as mfmc wrote it, so it is left alone, and the new one is {free}",
                wanted.display()
            )));
        }
        if self.written.files.insert(free, versions.clone()) != Some(versions) {
            let json = serde_json::to_vec(&self.written).expect("plain data has a JSON form");
            report::write_file(out.join(Written::FILE_NAME), json)?;
        }
        draft.keep_as(&path).map_err(Error::io("write", &path))?;
        Ok(path)
    }

    /// What to record if a name may be given these contents.
    fn claim(&self, name: &str, new: &Contents) -> Option<Vec<Contents>> {
        let path = self.out.join(name);
        let Ok(metadata) = fs::symlink_metadata(&path) else { return Some(vec![new.clone()]) };
        let known = self.written.files.get(name).filter(|_| metadata.is_file())?;
        let old = Contents::of(&path).ok().filter(|old| known.contains(old))?;
        Some(vec![new.clone(), old])
    }
}

/// Release 0.1.0 kept no record, so nothing tells whether its results have been edited. They move
/// to names beside that of its store.
fn set_released_results_aside(session: &Session, out: &Path) -> Result<()> {
    let results = fs::read(out.join("results.json")).unwrap_or_default();
    let results: serde_json::Value = serde_json::from_slice(&results).unwrap_or_default();
    for name in [Project::REPORT, "results.json"] {
        let (path, kept) = (out.join(name), out.join(format!("store.version-1.{name}")));
        if results["pilot_samples"].is_u64() && path.is_file() && !kept.exists() {
            fs::rename(path, &kept).map_err(Error::io("write", &kept))?;
            let note = format!("The earlier {name} is kept as {}.", kept.display());
            session.options.send(Event::Note(note));
        }
    }
    Ok(())
}
