//! The SQLite file that keeps every finished evaluation. `schema.sql` describes its tables.

mod evaluations;
mod history;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rusqlite::{Connection, ErrorCode};

pub(crate) use evaluations::gaps;

const FILE_NAME: &str = "store.sqlite";

/// The version of the format, kept as SQLite's `user_version`.
const VERSION: u32 = 1;

/// Names one model on one stream of inputs. It is a hash, and so the same in every store.
pub(crate) type SeriesId = u64;

/// An open store. No other process can open it meanwhile.
pub(crate) struct Store {
    connection: Connection,
}

impl Store {
    /// Opens the store in a folder, and makes both if need be.
    pub(crate) fn open(folder: &Path) -> Result<Self> {
        std::fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the folder {}", folder.display()))?;
        let path = std::path::absolute(folder.join(FILE_NAME))?;
        let store = match Self::connect(&path) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => bail!(
                "{} is in use by another process; wait for it to end, or choose another --out",
                path.display()
            ),
            result => result.with_context(|| format!("cannot open {}", path.display()))?,
        };
        let version: u32 =
            store.connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
        if version == 0 {
            store.transaction(|| {
                store.connection.execute_batch(include_str!("schema.sql"))?;
                Ok(store.connection.pragma_update(None, "user_version", VERSION)?)
            })?;
        }
        ensure!(
            version == 0 || version == VERSION,
            "{} has format {version}, and this mfmc reads format {VERSION}; \
             use the mfmc that wrote it, or choose another --out",
            path.display()
        );
        Ok(store)
    }

    /// The lock is held until the process ends, however it ends. With it the write-ahead log needs
    /// no shared memory, which network file systems lack.
    fn connect(path: &Path) -> rusqlite::Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(std::time::Duration::from_millis(200))?;
        connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; BEGIN EXCLUSIVE; COMMIT;",
        )?;
        Ok(Self { connection })
    }

    /// Does all of the work or none of it.
    pub(crate) fn transaction<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let attempt = || {
            let transaction = self.connection.unchecked_transaction()?;
            let value = work()?;
            transaction.commit()?;
            Ok(value)
        };
        attempt().map_err(|error: anyhow::Error| match error.is::<rusqlite::Error>() {
            true => error.context(
                "cannot write to the store, which still has every earlier run; \
                 make room on its disk and run again",
            ),
            false => error,
        })
    }

    /// Chooses whether transactions wait for the disk. They outlive the process either way, but
    /// only those that wait are sure to outlive a power cut.
    pub(crate) fn wait_for_disk(&self, wait: bool) -> Result<()> {
        Ok(self.connection.pragma_update(
            None,
            "synchronous",
            if wait { "FULL" } else { "NORMAL" },
        )?)
    }
}

fn to_bytes(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn from_bytes(bytes: &[u8]) -> impl Iterator<Item = f64> {
    bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes))
}
