//! Finds the files that this process prints to, which are no part of any model.

use std::fs::Metadata;

/// The files behind standard output and standard error, and those that a `tee` copies them to.
#[cfg(unix)]
pub fn files() -> Vec<Metadata> {
    use std::io::{stderr, stdout};
    use std::os::fd::AsFd;
    let streams = [stdout().as_fd().try_clone_to_owned(), stderr().as_fd().try_clone_to_owned()];
    let streams = streams.into_iter().flatten().map(std::fs::File::from);
    let mut files = Vec::from_iter(streams.filter_map(|stream| stream.metadata().ok()));
    files.extend(tee::files(&files));
    files
}

/// None are known here.
#[cfg(not(unix))]
pub fn files() -> Vec<Metadata> {
    Vec::new()
}

/// It goes by Linux's `/proc`, and finds nothing elsewhere.
#[cfg(unix)]
mod tee {
    use std::fs::{self, Metadata};
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    use std::path::{Path, PathBuf};
    use std::time::{Duration, Instant};

    const PAUSE: Duration = Duration::from_millis(2);
    /// A shell that holds the pipe and computes for this long is not about to start `tee`.
    const PATIENCE: Duration = Duration::from_secs(10);

    /// A shell or a `tee` that has the other end of one of our pipes.
    #[derive(PartialEq)]
    struct Reader {
        process: PathBuf,
        is_tee: bool,
        is_busy: bool,
    }

    pub(super) fn files(streams: &[Metadata]) -> Vec<Metadata> {
        let pipes = Vec::from_iter(streams.iter().filter(|it| it.file_type().is_fifo()));
        if pipes.is_empty() {
            return Vec::new();
        }
        let tees = settled_readers(&pipes).into_iter().filter(|it| it.is_tee);
        let open = tees.flat_map(|it| entries(&it.process.join("fd")));
        // Its own standard streams and libraries aside, it has only its copies open.
        let is_copy =
            |link: &PathBuf| allows(link, 0o200) && !link.ends_with("1") && !link.ends_with("2");
        open.filter(is_copy).filter_map(|it| fs::metadata(it).ok()).collect()
    }

    /// A shell starts `tee` just after this process. From the shell's fork until `tee` has opened
    /// its files and waits for input, some reader is busy. One look could miss the pipe as it changes
    /// hands, so two must agree.
    fn settled_readers(pipes: &[&Metadata]) -> Vec<Reader> {
        let look =
            || Vec::from_iter(entries(Path::new("/proc")).filter_map(|it| reader(it, pipes)));
        let (start, mut earlier) = (Instant::now(), look());
        loop {
            let now = look();
            if (now == earlier && now.iter().all(|it| !it.is_busy)) || start.elapsed() > PATIENCE {
                return now;
            }
            std::thread::sleep(PAUSE);
            earlier = now;
        }
    }

    fn reader(process: PathBuf, pipes: &[&Metadata]) -> Option<Reader> {
        // A shell that runs a script has the script's name.
        let program = fs::read_link(process.join("exe")).ok()?;
        let status = fs::read_to_string(process.join("status")).ok()?;
        let is_tee = program.ends_with("tee") || status.starts_with("Name:\ttee\n");
        let is_ours = |link: PathBuf| {
            let is_pipe = |it: Metadata| {
                pipes.iter().any(|own| (own.dev(), own.ino()) == (it.dev(), it.ino()))
            };
            allows(&link, 0o400) && fs::metadata(link).is_ok_and(is_pipe)
        };
        let is_reader = (is_tee || program.to_string_lossy().ends_with("sh"))
            && entries(&process.join("fd")).any(is_ours);
        let is_busy = ["\nState:\tR", "\nState:\tD"].iter().any(|it| status.contains(it));
        is_reader.then_some(Reader { process, is_tee, is_busy })
    }

    /// The mode of a descriptor's link says whether it is open for reading or for writing.
    fn allows(link: &Path, mode: u32) -> bool {
        fs::symlink_metadata(link).is_ok_and(|it| it.mode() & mode != 0)
    }

    fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }
}
