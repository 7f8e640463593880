//! Writes the files of results, and destroys none but our own, as we left them.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use report::Draft;
use serde::{Deserialize, Serialize};

use crate::session::Session;
use crate::{Error, Event, Result};

/// The version of the record's format.
const FORMAT: u32 = 1;

/// The record of the files that we have written in a folder.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Written {
    format: u32,
    /// What each name was given last, and what that replaced: a crash may have come in between.
    /// A file that we only moved to its name has neither.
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

    /// Whether we have put a file under this name, which may have been edited since.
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

/// Which file takes another name if the one in our place is not as we wrote it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Yields {
    Ours,
    /// For a name under which scripts must never find the numbers of an earlier run.
    Theirs,
}

/// A study's output folder, while the results are written.
pub(super) struct Folder<'a> {
    session: &'a Session,
    out: &'a Path,
    written: Written,
}

impl<'a> Folder<'a> {
    pub(super) fn open(session: &'a Session, out: &'a Path) -> Self {
        Self { session, out, written: Written { format: FORMAT, ..Written::read(out) } }
    }

    /// Writes what `fill` gives.
    pub(super) fn write(
        &mut self,
        name: &str,
        yields: Yields,
        fill: impl FnOnce(&File) -> Result<()>,
    ) -> Result<()> {
        let wanted = self.out.join(name);
        let draft = Draft::beside(&wanted).map_err(Error::io("write", &wanted))?;
        fill(draft.file())?;
        let new = Contents::of(draft.path()).map_err(Error::io("write", &wanted))?;

        if yields == Yields::Theirs && self.claim(name, &new).is_none() {
            let kept = numbered(name, ".kept")
                .find(|it| self.out.join(it).symlink_metadata().is_err())
                .expect("a folder has fewer files than that");
            self.record(&kept, Vec::new())?;
            fs::rename(&wanted, self.out.join(&kept)).map_err(Error::io("move", &wanted))?;
            let path = wanted.display();
            let note = format!("{path} may have held your own work, so it is kept as {kept}.");
            self.session.options.send(Event::Note(note));
        }
        let (free, versions) = numbered(name, "")
            .find_map(|name| self.claim(&name, &new).map(|versions| (name, versions)))
            .expect("a folder has fewer files than that");
        if free != name {
            self.session.options.send(Event::Warning(format!(
                "{} is not as mfmc wrote it, so it is left alone, and the new one is {free}",
                wanted.display()
            )));
        }
        self.record(&free, versions)?;
        let path = self.out.join(free);
        draft.keep_as(&path).map_err(Error::io("write", &path))
    }

    /// What to record if a name may be given these contents.
    fn claim(&self, name: &str, new: &Contents) -> Option<Vec<Contents>> {
        let path = self.out.join(name);
        let Ok(metadata) = fs::symlink_metadata(&path) else { return Some(vec![new.clone()]) };
        let known = self.written.files.get(name).filter(|_| metadata.is_file())?;
        let old = Contents::of(&path).ok().filter(|old| known.contains(old))?;
        Some(vec![new.clone(), old])
    }

    fn record(&mut self, name: &str, versions: Vec<Contents>) -> Result<()> {
        if self.written.files.insert(name.into(), versions.clone()) != Some(versions) {
            let json = serde_json::to_vec(&self.written).expect("plain data has a JSON form");
            report::write_file(self.out.join(Written::FILE_NAME), json)?;
        }
        Ok(())
    }
}

/// A name with a `mark` before its extension, and then the same with `-2`, `-3` and so on.
fn numbered<'a>(name: &'a str, mark: &'a str) -> impl Iterator<Item = String> + 'a {
    let (stem, extension) = name.rsplit_once('.').expect("our files have extensions");
    (1..=u32::MAX).map(move |number| match number {
        1 => format!("{stem}{mark}.{extension}"),
        _ => format!("{stem}{mark}-{number}.{extension}"),
    })
}
