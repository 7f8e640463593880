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
    use std::time::Duration;

    /// A shell starts `tee` just after this process. It is looked for so often, a pause apart.
    const LOOKS: usize = 20;
    const PAUSE: Duration = Duration::from_millis(2);

    pub(super) fn files(streams: &[Metadata]) -> Vec<Metadata> {
        let is_own = |other: Metadata| {
            streams.iter().any(|it| (it.dev(), it.ino()) == (other.dev(), other.ino()))
        };
        let parent = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
        let looks = if name(&parent).ends_with("sh\n") { LOOKS } else { 1 };
        for look in (0..looks).filter(|_| streams.iter().any(|it| it.file_type().is_fifo())) {
            if look > 0 {
                std::thread::sleep(PAUSE);
            }
            let is_tee = |process: &PathBuf| {
                fs::metadata(process.join("fd/0")).is_ok_and(is_own) && name(process) == "tee\n"
            };
            let open =
                entries(Path::new("/proc")).filter(is_tee).flat_map(|it| entries(&it.join("fd")));
            // Its own standard streams and libraries aside, it has only its copies open.
            let is_copy = |link: &PathBuf| {
                fs::symlink_metadata(link).is_ok_and(|it| it.mode() & 0o200 != 0)
                    && !link.ends_with("1")
                    && !link.ends_with("2")
            };
            let files = Vec::from_iter(open.filter(is_copy).filter_map(|it| fs::metadata(it).ok()));
            if !files.is_empty() {
                return files;
            }
        }
        Vec::new()
    }

    fn name(process: &Path) -> String {
        fs::read_to_string(process.join("comm")).unwrap_or_default()
    }

    fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
        folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
    }
}
