//! The SQLite file, in which every row has a checksum. `schema.sql` describes its tables.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, Result, Row};

use super::SeriesId;

/// The version of the format, kept as SQLite's `user_version`.
pub(super) const VERSION: u32 = 2;

/// The most samples in one row of the table, so that reading a few does not load many.
const BLOCK: u64 = 1024;

const RECORD_TABLES: [&str; 2] = ["records", "spare_records"];

/// The most rows that one damaged page can hide: those under an interior page of the lowest level.
const ROWS_UNDER_A_PAGE: u32 = 50_000;

pub(super) struct Database(pub(super) Connection);

/// Consecutive rows of a series.
pub(super) struct Block<'a> {
    pub(super) series: SeriesId,
    pub(super) samples: Range<u64>,
    pub(super) bytes: &'a [u8],
}

impl Database {
    /// Opens a file with a rollback journal that is synced in full, which is what SQLite asks for
    /// on a network file system. The store's own lock keeps other processes out.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.busy_timeout(Duration::from_millis(200))?;
        // With `writable_schema`, SQLite reads what there is of a file that was cut short.
        connection
            .execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA writable_schema = ON;")?;
        Ok(Self(connection))
    }

    pub(super) fn create(path: &Path) -> Result<Self> {
        let database = Self::open(path)?;
        database.begin()?;
        database.0.execute_batch(include_str!("schema.sql"))?;
        database.0.pragma_update(None, "user_version", VERSION)?;
        Ok(database)
    }

    /// The version of the format, or nothing if the file has no tables yet.
    pub(super) fn version(&self) -> Result<Option<u32>> {
        let version = self.0.pragma_query_value(None, "user_version", |row| row.get(0))?;
        Ok((version > 0 || !self.schema()?.is_empty()).then_some(version))
    }

    fn schema(&self) -> Result<Vec<String>> {
        let mut query = self.0.prepare("SELECT sql FROM sqlite_schema WHERE sql NOT NULL")?;
        query.query_map([], |row| row.get(0))?.collect()
    }

    /// Whether SQLite finds its own structures sound.
    pub(super) fn is_sound(&self) -> bool {
        let verdict = self.0.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0));
        verdict.is_ok_and(|verdict: String| verdict == "ok")
    }

    /// Whether the tables are as they were made, and can be written to.
    pub(super) fn has_its_schema(&self) -> bool {
        let is_ours = |sql: &String| include_str!("schema.sql").contains(&format!("{sql};"));
        self.schema().is_ok_and(|tables| tables.len() == 3 && tables.iter().all(is_ours))
            && self
                .0
                .execute_batch("PRAGMA writable_schema = RESET; BEGIN EXCLUSIVE; COMMIT")
                .is_ok()
    }

    fn begin(&self) -> Result<()> {
        if self.0.is_autocommit() { self.0.execute_batch("BEGIN") } else { Ok(()) }
    }

    pub(super) fn commit(&self) -> Result<()> {
        if self.0.is_autocommit() { Ok(()) } else { self.0.execute_batch("COMMIT") }
    }

    /// Adds a row of `bytes` for each of some samples that have none.
    pub(super) fn insert(&self, Block { series, samples, bytes }: &Block<'_>) -> Result<()> {
        self.begin()?;
        let width = bytes.len() / (samples.end - samples.start) as usize;
        let mut insert = self.0.prepare_cached("INSERT INTO evaluations VALUES (?, ?, ?, ?, ?)")?;
        let starts = samples.clone().step_by(BLOCK as usize);
        for (start, bytes) in starts.zip(bytes.chunks(BLOCK as usize * width)) {
            let stop = samples.end.min(start + BLOCK);
            let checksum = Block { series: *series, samples: start..stop, bytes }.checksum();
            insert.execute((series, start, stop, bytes, checksum))?;
        }
        Ok(())
    }

    /// Removes a block of one sample.
    pub(super) fn remove(&self, series: SeriesId, sample: u64) -> Result<()> {
        self.begin()?;
        let sql = "DELETE FROM evaluations WHERE series = ?1 AND start = ?2 AND stop = ?2 + 1";
        self.0.execute(sql, (series, sample)).map(drop)
    }

    /// The rows of some samples, unless one is missing or damaged.
    pub(super) fn read(&self, series: SeriesId, samples: Range<u64>) -> Result<Option<Vec<f64>>> {
        let mut query = self.0.prepare_cached(
            "SELECT rowid, * FROM evaluations WHERE series = ?1 AND start < ?3 AND start >=
             (SELECT max(start) FROM evaluations WHERE series = ?1 AND start <= ?2) ORDER BY start",
        )?;
        let mut rows = query.query((series, samples.start, samples.end))?;
        let (mut values, mut next) = (Vec::new(), samples.start);
        while let Some(row) = rows.next()? {
            let Some(block) = Block::of(row).filter(|it| it.samples.contains(&next)) else { break };
            let Range { start, end } = block.samples;
            let (width, stop) = (block.bytes.len() / (end - start) as usize, end.min(samples.end));
            let bytes =
                &block.bytes[(next - start) as usize * width..(stop - start) as usize * width];
            values.extend(bytes.as_chunks().0.iter().map(|&bytes| f64::from_le_bytes(bytes)));
            next = stop;
        }
        Ok((next == samples.end).then_some(values))
    }

    /// Writes a record, or removes it.
    pub(super) fn put(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.begin()?;
        for table in RECORD_TABLES {
            self.0.prepare_cached(&format!("DELETE FROM {table} WHERE key = ?"))?.execute([key])?;
            if let Some(value) = value {
                let sql = format!("INSERT INTO {table} VALUES (?, ?, ?)");
                self.0.prepare_cached(&sql)?.execute((key, value, record_checksum(key, value)))?;
            }
        }
        Ok(())
    }

    /// Every record that has an undamaged copy, and whether all have two.
    pub(super) fn records(&self) -> (BTreeMap<String, String>, bool) {
        let (mut records, mut copies, mut is_whole) = (BTreeMap::new(), 0, true);
        for table in RECORD_TABLES {
            is_whole &= self.scan(table, |row| {
                let text = |column| row.get_ref(column).ok()?.as_str().ok();
                let (key, value) = (text(1)?, text(2)?);
                (row.get(3) == Ok(record_checksum(key, value))).then(|| {
                    records.entry(key.to_owned()).or_insert_with(|| value.to_owned());
                    copies += 1;
                })
            });
        }
        let is_whole = is_whole && copies == RECORD_TABLES.len() * records.len();
        (records, is_whole)
    }

    /// Shows every undamaged block, and returns whether those are all.
    pub(super) fn blocks(&self, mut visit: impl FnMut(Block<'_>)) -> bool {
        self.scan("evaluations", |row| Block::of(row).map(&mut visit))
    }

    /// Shows every row that can be reached, going round damaged pages. Returns whether `visit`
    /// saw and accepted them all.
    fn scan(&self, table: &str, mut visit: impl FnMut(&Row<'_>) -> Option<()>) -> bool {
        let sql = format!("SELECT rowid, * FROM {table} WHERE rowid >= ? ORDER BY rowid");
        let Ok(mut query) = self.0.prepare(&sql) else { return false };
        let (mut next, mut misses, mut is_whole) = (0_i64, 0, true);
        while misses < ROWS_UNDER_A_PAGE {
            let mut read_on = || -> Result<()> {
                let mut rows = query.query([next])?;
                while let Some(row) = rows.next()? {
                    is_whole &= visit(row).is_some();
                    let id: i64 = row.get(0)?;
                    if id >= next {
                        (next, misses) = (id.saturating_add(1), 0);
                    }
                }
                Ok(())
            };
            if read_on().is_ok() {
                return is_whole;
            }
            (next, misses, is_whole) = (next.saturating_add(1), misses + 1, false);
        }
        false
    }
}

impl<'a> Block<'a> {
    /// The block in a row, if it agrees with its checksum.
    fn of(row: &'a Row<'_>) -> Option<Self> {
        let (series, start, stop) = (row.get(1).ok()?, row.get(2).ok()?, row.get(3).ok()?);
        let block =
            Self { series, samples: start..stop, bytes: row.get_ref(4).ok()?.as_blob().ok()? };
        (row.get(5) == Ok(block.checksum())).then_some(block)
    }

    fn checksum(&self) -> i64 {
        let key = [self.series, self.samples.start, self.samples.end].map(u64::to_le_bytes);
        checksum(&[key.as_flattened(), self.bytes])
    }
}

fn record_checksum(key: &str, value: &str) -> i64 {
    checksum(&[key.as_bytes(), b"\n", value.as_bytes()])
}

fn checksum(parts: &[&[u8]]) -> i64 {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(part);
    }
    i64::from_le_bytes(hasher.finalize().as_bytes().as_chunks().0[0])
}
