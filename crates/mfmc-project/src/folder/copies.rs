//! Private copies of the study's folder, so that simulators that run at once share no scratch file.
//!
//! A run first makes a master copy, which no later edit reaches, and each worker copies that. What
//! is too large to copy is linked, and watched for writes through the link. The folders above are
//! there too, as links to all that they hold, so that `../mesh.dat` means what it did.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::listing::stamp;
use super::{Tree, WORK};
use crate::{Error, Result};

/// About the most entries and bytes in a copy, so that making one takes a small part of a second.
const MAX_ENTRIES: usize = 1000;
const MAX_BYTES: u64 = 32 << 20;

/// Files up to this size are copied even past that limit: scripts find their folder by their path.
const SMALL: u64 = 64 << 10;

const MASTER: &str = "master";

/// The folder, beside those of the runs of `mfmc`, in which failed runs of decks are kept.
const FAILED: &str = "failed";

/// The master copy, and the way to make more.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Copies {
    /// The study's own folder.
    original: PathBuf,
    /// The folder of all this run's copies.
    root: PathBuf,
    /// Where the study's folder is within a copy.
    inner: PathBuf,
    /// Watches what is linked.
    pub(crate) guard: Guard,
}

/// Where one worker runs one model.
#[derive(Debug)]
pub(crate) struct Workspace {
    /// What stands for the study's folder.
    pub(crate) folder: PathBuf,
    /// Its `TMPDIR`.
    pub(crate) temporary: TempDir,
    /// The master copy and this one.
    copy: Option<[PathBuf; 2]>,
}

/// The sizes and times of files and folders that must not change while a model runs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Guard(Vec<(String, u64, Option<SystemTime>)>);

impl Copies {
    /// Makes the master copy in an output folder. The `writes` are never linked.
    pub(crate) fn new(tree: &Tree, out: &Path, writes: &[PathBuf]) -> Result<Self> {
        let work = out.join(WORK);
        let make = || {
            fs::create_dir_all(&work)?;
            let root = (1..).map(|run| work.join(format!("run-{run}"))).find(|it| !it.exists());
            let root = root.expect("some number is free");
            let inner = link_ancestors(&tree.path, &root.join(MASTER))?;
            let mut copies =
                Self { original: tree.path.clone(), root, inner, guard: Guard::default() };
            copies.fill_master(tree, writes).map(|()| copies)
        };
        make().map_err(Error::io("copy the study's folder to", &work))
    }

    /// Whether even the folder's own entries are too many to copy quickly.
    pub(crate) fn is_crowded(tree: &Tree) -> bool {
        tree.children.len() > MAX_ENTRIES
    }

    /// Goes level by level, so that what is left over to be linked is deep and large.
    fn fill_master(&mut self, tree: &Tree, writes: &[PathBuf]) -> io::Result<()> {
        let master = self.root.join(MASTER).join(&self.inner);
        let (mut entries, mut bytes) = (tree.children.len(), 0);
        let mut folders = VecDeque::from([tree]);
        while let Some(folder) = folders.pop_front() {
            let mut children = Vec::from_iter(&folder.children);
            children.sort_by_key(|child| (child.children.len(), child.metadata.len()));
            for child in children {
                let place = master.join(child.path.strip_prefix(&tree.path).unwrap_or(&child.path));
                let (size, count) = (child.metadata.len(), child.children.len());
                let is_written = writes.iter().any(|path| path.starts_with(&child.path));
                if child.is_link {
                    symlink(self.link_target(&child.path)?, place)?;
                } else if child.is_version_control()
                    || !(child.is_folder() || child.metadata.is_file())
                {
                    symlink(&child.path, place)?;
                } else if child.is_folder()
                    && (count == 0
                        || entries + count <= MAX_ENTRIES
                        || (is_written && child.is_tracked))
                {
                    fs::create_dir(place)?;
                    entries += count;
                    folders.push_back(child);
                } else if child.is_folder() && !child.is_tracked {
                    fs::create_dir(place)?;
                } else if !child.is_folder()
                    && (size <= SMALL || bytes + size <= MAX_BYTES || is_written)
                    && File::open(&child.path).is_ok()
                {
                    bytes += size;
                    copy_file(&child.path, &child.metadata, &place)?;
                    if child.is_tracked && stamp(&fs::metadata(&child.path)?) != child.stamp {
                        let path = child.path.display();
                        return Err(io::Error::other(format!(
                            "{path} has just changed; run again"
                        )));
                    }
                } else if child.is_tracked {
                    symlink(&child.path, place)?;
                    child.all().filter(|it| it.is_tracked).for_each(|it| self.guard.watch(it));
                }
            }
        }
        Ok(())
    }

    /// Where a link's copy should lead: within the copy, if the link stays in the study's folder.
    fn link_target(&self, link: &Path) -> io::Result<PathBuf> {
        let target = fs::read_link(link)?;
        let (Ok(inside), Ok(own)) =
            (target.strip_prefix(&self.original), link.strip_prefix(&self.original))
        else {
            return Ok(target);
        };
        Ok(own.iter().skip(1).map(|_| "..").collect::<PathBuf>().join(".").join(inside))
    }

    /// Makes a copy for a worker, named after its model.
    pub(crate) fn workspace(&self, model: &str) -> io::Result<Workspace> {
        let name = String::from_iter(model.chars().filter(char::is_ascii_alphanumeric).take(20));
        let mut builder = tempfile::Builder::new();
        let copy = builder.prefix(&format!("{name}-")).tempdir_in(&self.root)?.keep();
        let master = self.root.join(MASTER);
        copy_tree(&master, &copy)?;
        let folder = copy.join(&self.inner);
        Ok(Workspace { folder, temporary: tempfile::tempdir()?, copy: Some([master, copy]) })
    }

    /// Removes the copies of runs that are over, but for what the models wrote in them.
    pub(crate) fn tidy(out: &Path) {
        let work = out.join(WORK);
        for run in work.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
            let master = run.join(MASTER);
            if master.exists() {
                let copies =
                    run.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
                copies.filter(|copy| *copy != master).for_each(|copy| prune(&master, &copy));
                // What cannot be removed now is tried again after the next run.
                let _ = fs::remove_dir_all(master).and_then(|()| fs::remove_dir(run));
            }
        }
        let _ = fs::remove_dir(work);
    }
}

impl Workspace {
    /// The study's own folder, for a simulator that runs alone.
    pub(crate) fn in_place(folder: &Path) -> io::Result<Self> {
        Ok(Self { folder: folder.into(), temporary: tempfile::tempdir()?, copy: None })
    }

    /// Makes the folder again as the master copy has it, with nothing left of an earlier run.
    pub(crate) fn renew(&self) -> io::Result<()> {
        let [master, copy] = self.copy.as_ref().expect("a deck never runs in place");
        remove_folder(&self.folder)?;
        fs::create_dir(&self.folder)?;
        let inner = self.folder.strip_prefix(copy).expect("the folder is in the copy");
        copy_tree(&master.join(inner), &self.folder)
    }

    /// Moves the folder, whole, to where nothing tidies it. It replaces one of the same `run`.
    pub(crate) fn keep(&self, run: &str) -> io::Result<PathBuf> {
        let [_, copy] = self.copy.as_ref().expect("a deck never runs in place");
        let failed = copy.parent().unwrap_or(copy).with_file_name(FAILED);
        let name = copy.file_name().unwrap_or_default().to_string_lossy();
        let kept = failed.join(format!("{}-{run}", name.split('-').next().unwrap_or_default()));
        fs::create_dir_all(failed)?;
        remove_folder(&kept)?;
        fs::rename(&self.folder, &kept).map(|()| kept)
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if let Some([master, copy]) = &self.copy {
            prune(master, copy);
        }
    }
}

impl Guard {
    pub(super) fn watch(&mut self, tree: &Tree) {
        if let Some(path) = tree.path.to_str().filter(|_| !tree.metadata.is_symlink()) {
            self.0.push((path.into(), tree.metadata.len(), tree.metadata.modified().ok()));
        }
    }

    /// The first that is not as it was. Python's caches may appear in a folder.
    pub(crate) fn changed(&self) -> Option<&str> {
        let mut changed = self.0.iter().filter(|(path, size, time)| {
            !fs::metadata(path).is_ok_and(|now| (now.len(), now.modified().ok()) == (*size, *time))
                && !Path::new(path).join("__pycache__").exists()
        });
        changed.next().map(|(path, ..)| path.as_str())
    }
}

/// Makes the folders above the study's, as far up as they are few, and returns the way down.
fn link_ancestors(folder: &Path, master: &Path) -> io::Result<PathBuf> {
    let (mut levels, mut count) = (Vec::new(), 0);
    for above in folder.ancestors().skip(1) {
        let Ok(entries) = above.read_dir() else { break };
        let entries = Vec::from_iter(entries.flatten().map(|entry| entry.path()));
        count += entries.len();
        if count > MAX_ENTRIES && !levels.is_empty() {
            break;
        }
        levels.push((above, entries));
    }
    let top = levels.last().map_or(folder, |(above, _)| above);
    let below = |path: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
    fs::create_dir_all(master.join(below(folder)))?;
    for entry in levels.iter().flat_map(|(_, entries)| entries) {
        if !folder.starts_with(entry) {
            symlink(entry, master.join(below(entry)))?;
        }
    }
    Ok(below(folder))
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (metadata, place) = (entry.metadata()?, to.join(entry.file_name()));
        if metadata.is_symlink() {
            symlink(fs::read_link(entry.path())?, place)?;
        } else if metadata.is_dir() {
            fs::create_dir(&place)?;
            copy_tree(&entry.path(), &place)?;
        } else {
            copy_file(&entry.path(), &metadata, &place)?;
        }
    }
    Ok(())
}

/// Copies a file with its time, which `make` goes by. The system shares the blocks where it can.
fn copy_file(from: &Path, metadata: &Metadata, to: &Path) -> io::Result<()> {
    fs::copy(from, to)?;
    File::open(to)?.set_modified(metadata.modified()?)
}

/// Removes from a copy all that is as in the master. It follows no link.
fn prune(master: &Path, copy: &Path) {
    let (Ok(old), Ok(new)) = (fs::symlink_metadata(master), fs::symlink_metadata(copy)) else {
        return;
    };
    // What cannot be removed does no harm, and a folder that is not empty is meant to stay.
    if new.is_dir() {
        for entry in copy.read_dir().into_iter().flatten().flatten() {
            match entry.file_name() {
                name if name == "__pycache__" => drop(fs::remove_dir_all(entry.path())),
                name => prune(&master.join(name), &entry.path()),
            }
        }
        let _ = fs::remove_dir(copy);
    } else if new.is_symlink()
        || (old.len(), old.modified().ok()) == (new.len(), new.modified().ok())
    {
        let _ = fs::remove_file(copy);
    }
}

#[cfg(windows)]
fn symlink(target: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if target.as_ref().is_dir() { symlink_dir(target, link) } else { symlink_file(target, link) }
}
