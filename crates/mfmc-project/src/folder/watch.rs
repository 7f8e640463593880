//! Finds the files that a model writes in the study's own folder, by a fixed whole path.
//!
//! Such a file changes while the first round runs, and again while one sample is repeated. The
//! user's own edits seldom do both.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::listing::stamp;
use super::{Rules, Tree};
use crate::Result;

/// How much of a file's start shows whether it was only added to.
const HEAD: u64 = 4096;

/// The files that have changed once, each with its stamp, its size and its start.
pub(crate) struct Watch(Vec<(PathBuf, u64, u64, Vec<u8>)>);

impl Watch {
    /// Watches what is new or has changed since a folder was walked.
    pub(crate) fn since(earlier: &Tree, rules: &mut Rules<'_>) -> Result<Self> {
        let known: HashSet<u64> = earlier.all().map(|it| it.stamp).collect();
        let now = Tree::walk(&earlier.path, rules)?;
        let changed = now.all().filter(|it| it.metadata.is_file() && !known.contains(&it.stamp));
        let entry = |it: &Tree| (it.path.clone(), it.stamp, it.metadata.len(), head(&it.path));
        Ok(Self(changed.map(entry).collect()))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those that have changed again, each with whether it was rewritten and not just added to.
    pub(crate) fn written(&self) -> impl Iterator<Item = (&Path, bool)> {
        self.0.iter().filter_map(|(path, earlier, size, start)| {
            let now = fs::metadata(path).ok().filter(|now| stamp(now) != *earlier)?;
            Some((
                path.as_path(),
                now.len() > 0 && (now.len() <= *size || !head(path).starts_with(start)),
            ))
        })
    }
}

fn head(path: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    // One that cannot be read has no start to compare.
    let _ = File::open(path).and_then(|file| file.take(HEAD).read_to_end(&mut bytes));
    bytes
}
