//! Writes a file so that nobody ever sees a part of it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// Replaces a file in one step, and makes its folder if need be.
///
/// After an error or a crash, the file is either as it was or complete.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    let replace = || {
        let draft = Draft::beside(path)?;
        draft.file().write_all(contents.as_ref())?;
        draft.keep_as(path)
    };
    replace().map_err(|source| Error::Write { path: path.into(), source })
}

/// A file under a hidden name, which is removed unless it is kept.
#[derive(Debug)]
pub struct Draft(NamedTempFile);

impl Draft {
    /// An empty file in the folder of `path`, which is made if need be.
    pub fn beside(path: &Path) -> io::Result<Self> {
        let path = std::path::absolute(path)?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        // Made like any other file, so that it is not readable by its owner alone.
        tempfile::Builder::new().make_in(folder, |name| File::create_new(name)).map(Self)
    }

    /// The file, to write to.
    pub fn file(&self) -> &File {
        self.0.as_file()
    }

    /// Where it is for now.
    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Puts it in the place of `path`, in one step.
    pub fn keep_as(self, path: &Path) -> io::Result<()> {
        self.file().sync_all()?;
        self.0.persist(path)?;
        Ok(())
    }
}
