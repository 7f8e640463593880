//! Walks a folder, and tells the files that may be part of a model from those that are not.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use super::listing::stamp;
use super::{SLURM, WORK};
use crate::output::Written;
use crate::store::FILE_NAME;
use crate::{Cancel, Error, Result};

/// The most files and folders under a study's folder.
const MAX_ENTRIES: usize = 1_000_000;

const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

/// Folders that tools fill by themselves.
const CACHES: [&str; 7] = [
    "__pycache__",
    ".ipynb_checkpoints",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".idea",
    ".vscode",
];

/// Which files are no change, besides those that their names give away.
pub(crate) struct Rules<'a> {
    /// Files and folders, by their whole paths.
    pub(crate) ignored: BTreeSet<PathBuf>,
    /// Files that this process prints to.
    pub(crate) own_output: &'a [Metadata],
    pub(crate) cancel: &'a Cancel,
}

/// A file, link or folder, with all that is in it.
pub(crate) struct Tree {
    pub(super) path: PathBuf,
    /// Of the file that a link leads to, if it leads to one.
    pub(super) metadata: Metadata,
    pub(super) stamp: u64,
    pub(super) is_link: bool,
    /// Whether a change to it counts.
    pub(super) is_tracked: bool,
    /// In the order of their names. There are none in a folder of version control.
    pub(super) children: Vec<Tree>,
}

/// What a walk has seen.
struct Walk {
    /// The real path of its start, and those of the folders that it has reached through links.
    root: PathBuf,
    linked: BTreeSet<PathBuf>,
    count: usize,
}

impl Walk {
    /// Whether a path through a link leads to a folder that the walk reaches in no other way.
    fn is_first_visit(&mut self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| {
            real.is_dir() && !real.starts_with(&self.root) && self.linked.insert(real)
        })
    }
}

impl Tree {
    /// Walks a file or folder, and adds the files that this process prints to to the `rules`.
    pub(crate) fn walk(path: &Path, rules: &mut Rules<'_>) -> Result<Self> {
        let metadata = fs::metadata(path).map_err(Error::io("read", path))?;
        let mut root = Self {
            path: path.into(),
            stamp: stamp(&metadata),
            metadata,
            is_link: false,
            is_tracked: true,
            children: Vec::new(),
        };
        let real = path.canonicalize().map_err(Error::io("read", path))?;
        let mut walk = Walk { root: real, linked: BTreeSet::new(), count: 0 };
        root.fill(rules, &mut walk, false).map_err(Error::io("read", path))?;
        rules.cancel.check()?;
        Ok(root)
    }

    fn fill(&mut self, rules: &mut Rules<'_>, walk: &mut Walk, is_linked: bool) -> io::Result<()> {
        let is_entered = match is_linked {
            true => self.is_tracked && !self.metadata.is_file() && walk.is_first_visit(&self.path),
            false => self.is_folder(),
        };
        if !is_entered || self.is_version_control() || rules.cancel.is_raised() {
            return Ok(());
        }
        // What cannot be read or has just gone is no part of a model either.
        let entries = fs::read_dir(&self.path).into_iter().flatten().flatten();
        let mut entries = Vec::from_iter(entries.map(|entry| (entry.file_name(), entry)));
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        walk.count += entries.len();
        if walk.count > MAX_ENTRIES {
            let problem =
                format!("it has over {MAX_ENTRIES} files; give the study a folder of its own");
            return Err(io::Error::other(problem));
        }
        let has =
            |name: &str| entries.binary_search_by(|it| it.0.as_os_str().cmp(name.as_ref())).is_ok();
        let has_store = has(FILE_NAME);
        let written = if has_store { Written::read(&self.path) } else { Written::default() };
        self.children.reserve_exact(entries.len());
        for (name, entry) in &entries {
            let (path, name) = (entry.path(), name.to_string_lossy());
            let is_array = name.starts_with("mfmc-")
                && self.path.ends_with(SLURM)
                && self.path.with_file_name(FILE_NAME).exists();
            if CACHES.contains(&&*name) || is_array || (has_store && is_result(&name)) {
                continue;
            }
            let Ok(own) = entry.metadata() else { continue };
            // A file of results that has been edited is no change either, but a model may read it.
            if written.fits(&name, own.len()) {
                continue;
            }
            let target = own.is_symlink().then(|| fs::metadata(&path).ok()).flatten();
            let is_link = own.is_symlink();
            let metadata = target.filter(Metadata::is_file).unwrap_or(own);
            if rules.own_output.iter().any(|output| is_same_file(output, &metadata)) {
                rules.ignored.insert(path.clone());
            }
            let is_tracked = self.is_tracked
                && !rules.ignored.contains(&path)
                && !written.has(&name)
                && (metadata.is_dir() || !is_log_or_backup(&name, has));
            let stamp = stamp(&metadata);
            let mut child =
                Self { path, metadata, stamp, is_link, is_tracked, children: Vec::new() };
            child.fill(rules, walk, is_linked || is_link)?;
            self.children.push(child);
        }
        Ok(())
    }

    /// The folder at a path within it, if the walk has seen all of it and no rule has hidden it.
    pub(super) fn folder_at(&self, path: &Path) -> Option<&Self> {
        let mut tree = self;
        for name in path.strip_prefix(&self.path).ok()? {
            tree = tree.children.iter().find(|child| child.path.file_name() == Some(name))?;
        }
        let has_links = || tree.all().any(|it| it.is_link && !it.metadata.is_file());
        (tree.is_folder() && tree.is_tracked && !tree.is_version_control() && !has_links())
            .then_some(tree)
    }

    pub(super) fn is_folder(&self) -> bool {
        self.metadata.is_dir()
    }

    pub(super) fn is_version_control(&self) -> bool {
        VERSION_CONTROL.iter().any(|name| self.path.ends_with(name))
    }

    /// Itself and all that is in it, parents first.
    pub(super) fn all(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            pending.pop().inspect(|tree| pending.extend(tree.children.iter().rev()))
        })
    }

    /// The files and links whose change counts.
    pub(super) fn tracked(&self) -> impl Iterator<Item = &Self> {
        self.all().filter(|it| it.is_tracked && (it.metadata.is_file() || it.is_link))
    }
}

/// Whether mfmc writes this beside a store. `.tmp` begins the drafts of those files.
fn is_result(name: &str) -> bool {
    const STORE: [&str; 7] = [
        FILE_NAME,
        Written::FILE_NAME,
        "store.lock",
        "store.status",
        "store.new.",
        "store.damaged.",
        "store.version-1.",
    ];
    ["results.json", "report.html", WORK].contains(&name)
        || STORE.iter().chain(&[".tmp"]).any(|start| name.starts_with(start))
}

/// Whether a file is a log, that of a batch system, or what an editor or a desktop leaves about.
/// `has` tells whether another file lies beside it.
pub(super) fn is_log_or_backup(name: &str, has: impl Fn(&str) -> bool) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_job_id = |text: &str| text.len() > 2 && text.bytes().all(|byte| byte.is_ascii_digit());
    match extension {
        "log" | "swp" | "DS_Store" => true,
        "out" | "err" => stem == "nohup" || stem.starts_with("slurm-"),
        _ if name.ends_with('~') => true,
        // PBS and Grid Engine write NAME.o1234, and perhaps NAME.e1234. Meshes have such names too.
        _ => match extension.split_at_checked(1) {
            Some(("o", id)) => is_job_id(id),
            Some(("e", id)) => is_job_id(id) && has(&format!("{stem}.o{id}")),
            _ => false,
        },
    }
}

#[cfg(unix)]
fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    a.is_file() && (a.dev(), a.ino()) == (b.dev(), b.ino())
}

#[cfg(not(unix))]
fn is_same_file(_: &Metadata, _: &Metadata) -> bool {
    false
}
