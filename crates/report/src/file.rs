//! Writes a file so that nobody ever sees a part of it.

use std::io::{self, Write};
use std::path::Path;

use crate::{Error, Result};

/// Replaces a file in one step, and makes its folder if need be.
///
/// After an error or a crash, the file is either as it was or complete.
pub fn write_file(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let path = path.as_ref();
    replace(path, contents.as_ref()).map_err(|source| Error::Write { path: path.into(), source })
}

fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    std::fs::create_dir_all(folder)?;
    // Made like any other file, so that it is not readable by its owner alone.
    let mut file =
        tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    file.persist(&path)?;
    Ok(())
}
