//! Keeps a second process out of a store, even where the file system's locks end at each node.
//!
//! The lock is a file that names its holder, and is made in one step that fails if it exists. A
//! process on the holder's machine sees whether the holder lives. One elsewhere goes by the file's
//! time, which the holder renews.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::FILE_NAME;
use crate::{Error, Result};

const RENEWAL: Duration = Duration::from_secs(5);

/// How long a lock from another machine outlives its last renewal. NFS may show a file's old time
/// for a minute.
const LEASE: Duration = Duration::from_secs(120);

/// How long to wait for a holder that runs nothing.
const PATIENCE: Duration = Duration::from_secs(60);

pub(super) struct Lock {
    path: PathBuf,
    text: String,
    /// Dropping it ends the renewals.
    _renewing: Sender<()>,
}

#[derive(Serialize, Deserialize)]
struct Holder {
    host: String,
    /// What else two processes must share, to mean the same by a process id.
    process_space: String,
    process: u32,
    started: Option<String>,
    /// Whether it only looks at the store.
    is_brief: bool,
}

impl Lock {
    pub(super) fn take(folder: &Path, is_brief: bool) -> Result<Self> {
        let path = folder.join("store.lock");
        let text = serde_json::to_string(&Holder::this(is_brief)).expect("it is plain data");
        let start = Instant::now();
        loop {
            let holder = match Self::try_take(&path, &text).map_err(Error::io("write", &path))? {
                Ok(lock) => return Ok(lock),
                Err(holder) => holder,
            };
            if !holder.is_brief || start.elapsed() > PATIENCE {
                let mut place = format!(" ({} on {})", holder.process, holder.host);
                if !holder.is_here() {
                    place += &format!(", or was until {} minutes ago", LEASE.as_secs() / 60);
                }
                return Err(Error::InUse { path: folder.join(FILE_NAME), holder: place });
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    fn try_take(path: &Path, text: &str) -> io::Result<std::result::Result<Self, Holder>> {
        loop {
            let mut draft = tempfile::Builder::new()
                .prefix("store.lock.")
                .make_in(path.with_file_name(""), |name| File::create_new(name))?;
            draft.as_file_mut().write_all(text.as_bytes())?;
            // The file server's clock, which also set the lock's time.
            let now = draft.as_file().metadata()?.modified()?;
            match draft.persist_noclobber(path) {
                Ok(file) => return Self::hold(file, path, text).map(Ok),
                Err(refusal) if refusal.error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(refusal) => return Err(refusal.error),
            }
            let (found, renewed) = match read(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                result => result?,
            };
            let is_renewed = now.duration_since(renewed).unwrap_or_default() < LEASE;
            match serde_json::from_slice::<Holder>(&found) {
                Ok(holder) if holder.lives().unwrap_or(is_renewed) => return Ok(Err(holder)),
                // If two take over at once, `check` stops one of them before it writes.
                _ => fs::remove_file(path).or_else(|error| match error.kind() {
                    io::ErrorKind::NotFound => Ok(()),
                    _ => Err(error),
                })?,
            }
        }
    }

    fn hold(mut file: File, path: &Path, text: &str) -> io::Result<Self> {
        let (renewing, ended) = channel();
        let bytes = text.as_bytes().to_vec();
        std::thread::Builder::new().spawn(move || {
            while ended.recv_timeout(RENEWAL) == Err(RecvTimeoutError::Timeout) {
                // A renewal that fails is tried again, and `check` finds a lock that has lapsed.
                let written = io::Seek::rewind(&mut file).and_then(|()| file.write_all(&bytes));
                let _ = written.and_then(|()| file.sync_all());
            }
        })?;
        Ok(Self { path: path.into(), text: text.into(), _renewing: renewing })
    }

    /// Fails if another process has taken over, as it may while this one is suspended.
    pub(super) fn check(&self) -> Result<()> {
        if fs::read(&self.path).is_ok_and(|found| found == self.text.as_bytes()) {
            return Ok(());
        }
        let holder = ", which has taken it over".into();
        Err(Error::InUse { path: self.path.with_file_name(FILE_NAME), holder })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if self.check().is_ok() {
            // One that is left behind lapses.
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn read(path: &Path) -> io::Result<(Vec<u8>, std::time::SystemTime)> {
    Ok((fs::read(path)?, fs::metadata(path)?.modified()?))
}

impl Holder {
    fn this(is_brief: bool) -> Self {
        #[cfg(unix)]
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        #[cfg(not(unix))]
        let host = std::env::var("COMPUTERNAME").unwrap_or_default();
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let namespace = fs::read_link("/proc/self/ns/pid").unwrap_or_default();
        let (process_space, process) =
            (format!("{boot}{}", namespace.display()), std::process::id());
        Self { host, process_space, process, started: start_time(process), is_brief }
    }

    fn is_here(&self) -> bool {
        let this = Self::this(false);
        self.host == this.host && self.process_space == this.process_space
    }

    /// Whether the process lives, if that can be seen from here.
    fn lives(&self) -> Option<bool> {
        if !self.is_here() {
            return None;
        }
        #[cfg(unix)]
        {
            use rustix::process::{Pid, test_kill_process};
            match test_kill_process(Pid::from_raw(self.process.try_into().ok()?)?) {
                Ok(()) => Some(start_time(self.process) == self.started),
                Err(rustix::io::Errno::SRCH) => Some(false),
                Err(_) => None,
            }
        }
        #[cfg(not(unix))]
        None
    }
}

/// When a process on Linux began, unless it has ended. It tells it from a later one with its id.
fn start_time(process: u32) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let mut fields = status.rsplit_once(')')?.1.split_whitespace();
    fields.next().filter(|&state| state != "Z")?;
    fields.nth(18).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;

    #[test]
    fn a_lock_from_another_node_holds_until_it_lapses() {
        let folder = tempfile::tempdir().unwrap();
        let (path, first) = (folder.path().join("store.lock"), Lock::take(folder.path(), false));
        assert!(matches!(Lock::take(folder.path(), false), Err(Error::InUse { .. })));

        let elsewhere = Holder { host: "node17".into(), ..Holder::this(false) };
        fs::write(&path, serde_json::to_string(&elsewhere).unwrap()).unwrap();
        assert!(first.unwrap().check().is_err());
        assert!(Lock::take(folder.path(), false).err().unwrap().to_string().contains("node17"));

        File::open(&path).unwrap().set_modified(SystemTime::now() - 2 * LEASE).unwrap();
        Lock::take(folder.path(), false).unwrap().check().unwrap();
        assert!(!path.exists());
    }
}
