//! The file that keeps every finished run, and finds and mends damage to itself.
//!
//! Changes are made in memory and in an open transaction, and last once they are committed.

mod database;
mod lock;
mod records;
mod version_1;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rusqlite::ErrorCode;

use crate::error::some_of;
use crate::ranges::Ranges;
use crate::{Error, Result};
use database::{Block, Database, VERSION};
use lock::Lock;
pub(crate) use records::{Attempt, Ledger, Patience, Records, Tally, Version, Witness};

pub(crate) const FILE_NAME: &str = "store.sqlite";

/// Names one version of a model on one stream of inputs. It is a hash of 48 bits.
pub(crate) type SeriesId = u64;

/// Marks the blocks of a series that hold the inputs which were exported.
const EXPORTED: SeriesId = 1 << 48;

/// An open store. No other process can open it meanwhile.
pub(crate) struct Store {
    pub(crate) records: Records,
    /// What was found damaged and mended on opening, as a sentence.
    pub(crate) damage: Option<String>,
    path: PathBuf,
    database: Database,
    /// It comes last, so that it is released last. A store in memory has none.
    lock: Option<Lock>,
}

impl Store {
    /// Opens the store in a folder, and makes both if need be. Others wait for a holder that
    /// `is_brief`, and are refused by any other.
    pub(crate) fn open(folder: &Path, is_brief: bool) -> Result<Self> {
        fs::create_dir_all(folder).map_err(Error::io("make the folder", folder))?;
        let (lock, path) = (Lock::take(folder, is_brief)?, folder.join(FILE_NAME));
        let explain = |error| explain(&path, error);
        let has_ended_before = path.exists() && folder.join("results.json").exists();
        let mut database = Database::open(&path).map_err(explain)?;
        match database.version().map_err(explain)? {
            Some(VERSION) => {}
            None if has_ended_before => {
                return Err(beyond_repair(&path, "it is empty, though results lie beside it"));
            }
            None => database = replace(&path, database, |_, _| Ok(Records::default()))?,
            Some(1) if database.is_sound() => {
                let kept = path.with_file_name("store.version-1.sqlite");
                fs::copy(&path, &kept).map_err(Error::io("write", &kept))?;
                database = replace(&path, database, |old, new| version_1::migrate(&old.0, new))?;
            }
            Some(1) => return Err(beyond_repair(&path, "its pages do not fit together")),
            Some(version) => {
                return Err(Error::Invalid(format!(
                    "{} has format {version}, so it is damaged or from a later release; use the \
                     mfmc that wrote it, or choose another --out",
                    path.display()
                )));
            }
        }
        let mut store = Self::verify(path, database, Some(lock))?;
        store.note_killed_batches();
        Ok(store)
    }

    pub(crate) fn is_in(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    /// A store that is in no file.
    pub(crate) fn in_memory() -> Result<Self> {
        let path = PathBuf::from(":memory:");
        let database = Database::create(&path).map_err(|error| explain(&path, error))?;
        Ok(Self { records: Records::default(), damage: None, path, database, lock: None })
    }

    /// Checks every row. After damage, all that is sound is copied to a new file.
    fn verify(path: PathBuf, mut database: Database, lock: Option<Lock>) -> Result<Self> {
        let (stored, has_both_copies) = database.records();
        let (mut records, is_complete) = Records::load(&stored);
        let mut found: HashMap<SeriesId, Ranges> = HashMap::new();
        let has_all_blocks =
            database.blocks(|block| found.entry(block.series).or_default().insert(block.samples));
        let lost = forget_lost(&mut records, &found);
        let is_whole = has_both_copies && is_complete && has_all_blocks && lost.is_empty();
        if is_whole && database.is_sound() && database.has_its_schema() {
            return Ok(Self { records, damage: None, path, database, lock });
        }

        // Where there are no hard links, only the sound rows are kept.
        let kept = path.with_file_name("store.damaged.sqlite");
        let _ = fs::remove_file(&kept);
        let _ = fs::hard_link(&path, &kept);
        database = replace(&path, database, |old, new| {
            stored.iter().try_for_each(|(key, json)| new.put(key, Some(json)))?;
            let (mut copied, mut result) = (HashMap::<SeriesId, Ranges>::new(), Ok(()));
            old.blocks(|block| {
                let (copied, start) =
                    (copied.entry(block.series).or_default(), block.samples.start);
                let is_known = records.series.contains_key(&(block.series & !EXPORTED));
                if result.is_ok() && is_known && !copied.contains(start) {
                    copied.insert(block.samples.clone());
                    result = new.insert(&block);
                }
            });
            result.map(|()| records)
        })?;
        let (records, _) = Records::load(&database.records().0);
        let runs = match lost.is_empty() {
            true if !is_complete => "The runs that those describe are lost with them".to_owned(),
            true => "No run was lost".to_owned(),
            false => format!("These batches are lost, and are run again: {}", some_of(&lost)),
        };
        if !is_complete {
            let problem = format!(
                "some of its records of models and plans are lost. {runs}. All else has been \
                 saved; restore the store from a copy, or run again to go on with what is left"
            );
            return Err(Error::Damaged { path, problem });
        }
        let damage = Some(format!("{} was damaged, and is mended. {runs}.", path.display()));
        Ok(Self { records, damage, path, database, lock })
    }

    /// Each batch that was running when its process was killed had begun at least one run.
    fn note_killed_batches(&mut self) {
        let killed = self.records.versions.iter().filter(|(_, it)| it.work.running > 0);
        for key in Vec::from_iter(killed.map(|(key, _)| key.clone())) {
            let work = &mut self.records.versions.edit(&key).work;
            work.interrupted.add(std::mem::take(&mut work.running), 0.0);
        }
    }

    /// Makes all changes so far last, through a power cut too.
    pub(crate) fn commit(&mut self) -> Result<()> {
        self.lock.iter().try_for_each(Lock::check)?;
        write(&self.database, &mut self.records).map_err(|error| explain(&self.path, error))
    }

    /// Adds a row of `values` for each sample that has none, and returns the number of those.
    pub(crate) fn insert(
        &mut self,
        series: SeriesId,
        samples: Range<u64>,
        values: &[f64],
    ) -> Result<u64> {
        let stored = &mut self.records.series.edit(&series).stored;
        insert(&self.database, series, stored, samples, values)
            .map_err(|error| explain(&self.path, error))
    }

    /// Replaces the outputs of a run by hand.
    pub(crate) fn correct(&mut self, series: SeriesId, sample: u64, values: &[f64]) -> Result<()> {
        let database = &self.database;
        let removed = database.remove(series, sample);
        removed
            .and_then(|()| {
                insert(database, series, &mut Ranges::default(), sample..sample + 1, values)
            })
            .map(drop)
            .map_err(|error| explain(&self.path, error))
    }

    /// The outputs of samples that all have them, row by row.
    pub(crate) fn read(&self, series: SeriesId, samples: Range<u64>) -> Result<Vec<f64>> {
        let values = self.database.read(series, samples.clone());
        values.map_err(|error| explain(&self.path, error))?.ok_or_else(|| Error::Damaged {
            path: self.path.clone(),
            problem: format!(
                "samples {samples:?} of a series went bad just now; run again to mend it"
            ),
        })
    }

    /// Notes the inputs of samples that are handed out to be run by hand.
    pub(crate) fn note_export(
        &mut self,
        series: SeriesId,
        samples: Range<u64>,
        inputs: &[f64],
    ) -> Result<()> {
        let exported = &mut self.records.series.edit(&series).exported;
        insert(&self.database, series | EXPORTED, exported, samples, inputs)
            .map(drop)
            .map_err(|error| explain(&self.path, error))
    }

    /// The inputs of a sample that was handed out.
    pub(crate) fn exported(&self, series: SeriesId, sample: u64) -> Result<Vec<f64>> {
        self.read(series | EXPORTED, sample..sample + 1)
    }
}

fn insert(
    database: &Database,
    series: SeriesId,
    present: &mut Ranges,
    samples: Range<u64>,
    values: &[f64],
) -> rusqlite::Result<u64> {
    let width = values.len() / (samples.end - samples.start) as usize;
    let offset = |sample: u64| (sample - samples.start) as usize * width;
    let mut count = 0;
    for gap in present.gaps(samples.clone()) {
        let values = &values[offset(gap.start)..offset(gap.end)];
        let bytes = Vec::from_iter(values.iter().map(|value| value.to_le_bytes()));
        database.insert(&Block { series, samples: gap.clone(), bytes: bytes.as_flattened() })?;
        count += gap.end - gap.start;
        present.insert(gap);
    }
    Ok(count)
}

fn write(database: &Database, records: &mut Records) -> rusqlite::Result<()> {
    for (key, json) in records.take_edits() {
        database.put(&key, json.as_deref())?;
    }
    database.commit()
}

/// Makes each series hold just the blocks that were `found`, and names the others.
fn forget_lost(records: &mut Records, found: &HashMap<SeriesId, Ranges>) -> Vec<String> {
    let mut names = Vec::new();
    for id in Vec::from_iter(records.series.keys().copied()) {
        let [stored, exported] =
            [id, id | EXPORTED].map(|id| found.get(&id).cloned().unwrap_or_default());
        if !records.versions.contains_key(&records.series[&id].version) {
            records.series.retain(|&other, _| other != id);
        } else if (&records.series[&id].stored, &records.series[&id].exported)
            != (&stored, &exported)
        {
            let series = records.series.edit(&id);
            let version = records.versions.edit(&series.version);
            let (lost, unsent) =
                (series.stored.without(&stored), series.exported.without(&exported));
            version.work.samples.transfer(lost.count(), &mut version.work.lost);
            let name = |kind: &str, Range { start, end }| {
                format!(
                    "{kind} {start} to {} of model {:?} in series {id:012x}",
                    end - 1,
                    version.name
                )
            };
            names.extend(lost.iter().map(|samples| name("samples", samples)));
            names.extend(unsent.iter().map(|samples| name("exported rows", samples)));
            (series.stored, series.exported) = (stored, exported);
        }
    }
    for key in Vec::from_iter(records.studies.keys().filter(|_| !names.is_empty()).cloned()) {
        records.studies.edit(&key).has_lost_runs = true;
    }
    names
}

/// Puts a new file in the place of the store in one step, once `fill` has filled it from the old.
fn replace(
    path: &Path,
    old: Database,
    fill: impl FnOnce(&Database, &Database) -> rusqlite::Result<Records>,
) -> Result<Database> {
    let draft = path.with_file_name("store.new.sqlite");
    // They are there only if an earlier attempt was cut short.
    let _ = fs::remove_file(&draft);
    let _ = fs::remove_file(path.with_file_name("store.new.sqlite-journal"));
    let filled = Database::create(&draft).and_then(|new| write(&new, &mut fill(&old, &new)?));
    if let Err(error) = filled {
        let _ = fs::remove_file(&draft);
        return Err(explain(path, error));
    }
    drop(old);
    fs::rename(&draft, path).map_err(Error::io("write", path))?;
    // Not every system can sync a folder.
    let _ = File::open(path.with_file_name("")).and_then(|folder| folder.sync_all());
    Database::open(path).map_err(|error| explain(path, error))
}

/// Tells the machine's faults from the file's.
fn explain(path: &Path, error: rusqlite::Error) -> Error {
    use ErrorCode::*;
    let kind = match error.sqlite_error_code() {
        Some(DatabaseBusy) => return Error::InUse { path: path.into(), holder: String::new() },
        Some(DiskFull) => io::ErrorKind::StorageFull,
        Some(SystemIoFailure | CannotOpen | PermissionDenied | ReadOnly) => io::ErrorKind::Other,
        _ => return beyond_repair(path, &error.to_string()),
    };
    Error::io("use", path)(io::Error::new(kind, error))
}

fn beyond_repair(path: &Path, cause: &str) -> Error {
    let problem = format!("{cause}; restore it from a copy, or choose another --out");
    Error::Damaged { path: path.into(), problem }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_of_what_was_inserted_comes_back() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(folder.path(), false).unwrap();
        let rows = |samples: Range<u64>| Vec::from_iter(samples.flat_map(|i| [i as f64, -0.5]));
        store.records.versions.edit(&String::new());
        for (samples, new) in [(10..3000, 2990), (3500..3501, 1), (2990..3100, 100)] {
            assert_eq!(store.insert(7, samples.clone(), &rows(samples)).unwrap(), new);
        }
        store.commit().unwrap();
        drop(store);
        let store = Store::open(folder.path(), false).unwrap();
        assert_eq!(store.damage, None);
        assert_eq!(store.records.series[&7].stored.gaps(0..4000), [0..10, 3100..3500, 3501..4000]);
        assert_eq!(store.read(7, 1000..3050).unwrap(), rows(1000..3050));
        assert!(store.read(7, 3050..3501).is_err());
        assert!(store.read(8, 10..11).is_err());
    }
}
