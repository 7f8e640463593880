//! The contents of files in short, read again only if the system says that they were touched.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::Tree;
use crate::study::is_study;
use crate::{Cancel, Result};

/// The digest of a study file, whose change is none.
const STUDY: &str = "";

/// Files by their paths, which are relative if they are in the study's folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Listing(BTreeMap<String, Entry>);

/// A file's stamp, and the BLAKE3 hash of its contents.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Entry(u64, String);

impl Listing {
    /// A hash of the paths and the contents.
    pub(crate) fn key(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for (path, Entry(_, digest)) in &self.0 {
            hasher.update(path.as_bytes()).update(b"\0").update(digest.as_bytes());
        }
        hasher.finalize().to_string()
    }

    /// The files that have changed or gone in a later listing, each with which of the two.
    pub(crate) fn changes<'a>(
        &'a self,
        now: &'a Self,
    ) -> impl Iterator<Item = (&'a str, &'static str)> {
        self.0.iter().filter_map(|(path, Entry(_, digest))| match now.0.get(path) {
            _ if digest == STUDY => None,
            Some(Entry(_, new)) => (new != digest).then_some((path.as_str(), "changed")),
            None => Some((path.as_str(), "gone")),
        })
    }
}

/// Makes a listing.
pub(crate) struct Hasher<'a> {
    folder: &'a Path,
    cancel: &'a Cancel,
    /// Earlier digests, by stamp.
    known: HashMap<u64, &'a str>,
    pub(crate) listing: Listing,
}

impl<'a> Hasher<'a> {
    pub(crate) fn new(
        folder: &'a Path,
        earlier: impl Iterator<Item = &'a Listing>,
        cancel: &'a Cancel,
    ) -> Self {
        let entries = earlier.flat_map(|listing| listing.0.values());
        let known = entries.map(|Entry(stamp, digest)| (*stamp, digest.as_str())).collect();
        Self { folder, cancel, known, listing: Listing::default() }
    }

    /// The bytes in a tree that have yet to be read.
    pub(crate) fn unread(&self, tree: &Tree) -> u64 {
        let unread = tree.tracked().filter(|it| !self.known.contains_key(&it.stamp));
        unread.map(|it| it.metadata.len()).sum()
    }

    pub(crate) fn add_tree(&mut self, tree: &Tree) -> Result<()> {
        let files = tree.tracked().map(|file| Ok((self.path(file), self.entry(file)?)));
        // Paths that come nearly in order make a map far sooner together than one by one.
        let mut files = files.collect::<Result<_>>()?;
        self.listing.0.append(&mut files);
        Ok(())
    }

    /// Lists a file, and returns its path as listed with its digest, unless it is a study file.
    pub(super) fn add(&mut self, file: &Tree) -> Result<Option<(String, String)>> {
        let path = self.path(file);
        let Entry(_, digest) = match self.listing.0.get(&path) {
            Some(entry) => entry,
            None => {
                let entry = self.entry(file)?;
                self.listing.0.entry(path.clone()).or_insert(entry)
            }
        };
        Ok((digest != STUDY).then(|| (path, digest.clone())))
    }

    fn path(&self, file: &Tree) -> String {
        file.path.strip_prefix(self.folder).unwrap_or(&file.path).to_string_lossy().into_owned()
    }

    fn entry(&self, file: &Tree) -> Result<Entry> {
        let digest = match self.known.get(&file.stamp) {
            Some(&digest) => digest.to_owned(),
            // A model cannot read such a file either.
            None => self.digest(file).unwrap_or_else(|error| error.kind().to_string()),
        };
        self.cancel.check().map(|()| Entry(file.stamp, digest))
    }

    fn digest(&self, file: &Tree) -> io::Result<String> {
        /// Ctrl-C is looked for after so many bytes.
        const PART: u64 = 1 << 26;
        if !file.metadata.is_file() {
            return Ok(fs::read_link(&file.path)?.to_string_lossy().into_owned());
        }
        wait_for_next_tick(&file.metadata);
        if is_study(&file.path) {
            return Ok(STUDY.into());
        }
        let (source, mut hasher) = (File::open(&file.path)?, blake3::Hasher::new());
        while !self.cancel.is_raised() {
            let before = hasher.count();
            if hasher.update_reader((&source).take(PART))?.count() < before + PART {
                break;
            }
        }
        Ok(hasher.finalize().to_string())
    }
}

/// A number that changes whenever a file does, even if its size and modification time are put back.
pub(super) fn stamp(metadata: &Metadata) -> u64 {
    let nanoseconds = |time: SystemTime| {
        time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_nanos() as u64
    };
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let inode = 0;
    let times = [metadata.modified().map_or(0, nanoseconds), nanoseconds(touched(metadata))];
    let parts = [inode, metadata.len(), times[0], times[1]].map(u64::to_le_bytes);
    u64::from_le_bytes(blake3::hash(parts.as_flattened()).as_bytes().as_chunks().0[0])
}

/// When the system last saw a file change.
fn touched(metadata: &Metadata) -> SystemTime {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        SystemTime::UNIX_EPOCH
            + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
    }
    #[cfg(not(unix))]
    metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH)
}

/// Waits until a further edit would get a later time. File times move in ticks: of at most 10 ms,
/// or of up to 2 s on the file systems that keep whole seconds.
fn wait_for_next_tick(metadata: &Metadata) {
    let touched = touched(metadata);
    let since_epoch = touched.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let tick = Duration::from_millis(if since_epoch.subsec_nanos() == 0 { 2000 } else { 10 });
    if let Ok(age) = touched.elapsed() {
        std::thread::sleep(tick.saturating_sub(age));
    }
}
