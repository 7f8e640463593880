//! Keeps and finds the outputs of runs.

use std::ops::Range;

use anyhow::{Result, ensure};
use rusqlite::{OptionalExtension, params};

use super::{SeriesId, Store, from_bytes, to_bytes};

/// The most samples in one row of the table, so that reading a few does not load many.
const BLOCK: u64 = 1024;

/// The blocks of series ?1 that may overlap the samples from ?2 up to ?3, in order.
const OVERLAPPING: &str = "FROM evaluations
    WHERE series = ?1 AND start < ?3 AND stop > ?2
    AND start >= (SELECT coalesce(max(start), 0) FROM evaluations WHERE series = ?1 AND start <= ?2)
    ORDER BY start";

impl Store {
    /// The parts of `samples` that have no outputs yet.
    pub(crate) fn missing(&self, series: SeriesId, samples: Range<u64>) -> Result<Vec<Range<u64>>> {
        let mut query =
            self.connection.prepare_cached(&format!("SELECT start, stop {OVERLAPPING}"))?;
        let key = (series, samples.start, samples.end);
        let blocks = query.query_map(key, |row| Ok(row.get(0)?..row.get(1)?))?;
        Ok(gaps(samples, blocks.collect::<rusqlite::Result<_>>()?))
    }

    pub(crate) fn count_missing(&self, series: SeriesId, samples: Range<u64>) -> Result<u64> {
        Ok(self.missing(series, samples)?.iter().map(|gap| gap.end - gap.start).sum())
    }

    /// Adds a row of `values` for each sample, except those that have one already.
    pub(crate) fn insert(
        &self,
        series: SeriesId,
        samples: Range<u64>,
        values: &[f64],
    ) -> Result<()> {
        let width = values.len() / (samples.end - samples.start) as usize;
        let offset = |sample: u64| (sample - samples.start) as usize * width;
        let mut insert =
            self.connection.prepare_cached("INSERT INTO evaluations VALUES (?, ?, ?, ?)")?;
        for gap in self.missing(series, samples.clone())? {
            for start in gap.clone().step_by(BLOCK as usize) {
                let stop = gap.end.min(start + BLOCK);
                insert.execute((
                    series,
                    start,
                    stop,
                    to_bytes(&values[offset(start)..offset(stop)]),
                ))?;
            }
        }
        Ok(())
    }

    /// The outputs of samples that all have them, in rows of `width`.
    pub(crate) fn read(
        &self,
        series: SeriesId,
        samples: Range<u64>,
        width: usize,
    ) -> Result<Vec<f64>> {
        const DAMAGED: &str =
            "the store is damaged; restore it from a copy, or choose another --out";
        let sql = format!("SELECT start, stop, outputs {OVERLAPPING}");
        let mut query = self.connection.prepare_cached(&sql)?;
        let mut blocks = query.query((series, samples.start, samples.end))?;
        let mut values = Vec::new();
        while let Some(block) = blocks.next()? {
            let (start, stop): (u64, u64) = (block.get(0)?, block.get(1)?);
            let offset = |sample: u64| (sample.clamp(start, stop) - start) as usize * width * 8;
            let bytes = block.get_ref(2)?.as_blob()?;
            ensure!(start < stop && bytes.len() == offset(stop), DAMAGED);
            values.extend(from_bytes(&bytes[offset(samples.start)..offset(samples.end)]));
        }
        ensure!(values.len() == (samples.end - samples.start) as usize * width, DAMAGED);
        Ok(values)
    }

    /// Forgets the outputs of one run by hand.
    pub(crate) fn remove(&self, series: SeriesId, sample: u64) -> Result<()> {
        let sql = "DELETE FROM evaluations WHERE series = ?1 AND start = ?2 AND stop = ?2 + 1";
        self.connection.execute(sql, (series, sample))?;
        Ok(())
    }

    /// Notes that a sample's inputs were handed out.
    pub(crate) fn note_export(&self, series: SeriesId, sample: u64, inputs: &[f64]) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO exports VALUES (?, ?, ?)";
        self.connection.prepare_cached(sql)?.execute(params![series, sample, to_bytes(inputs)])?;
        Ok(())
    }

    /// The model's fingerprint and the inputs of a sample that was handed out for this design.
    pub(crate) fn exported(
        &self,
        design: &str,
        series: SeriesId,
        sample: u64,
    ) -> Result<Option<(String, Vec<f64>)>> {
        let mut query = self.connection.prepare_cached(
            "SELECT model, inputs FROM exports JOIN series ON id = series
             WHERE design = ? AND series = ? AND sample = ?",
        )?;
        let found = query.query_row((design, series, sample), |row| {
            Ok((row.get(0)?, from_bytes(&row.get::<_, Vec<u8>>(1)?).collect()))
        });
        Ok(found.optional()?)
    }
}

/// The parts of `whole` that none of the `covered` ranges reaches.
pub(crate) fn gaps(whole: Range<u64>, mut covered: Vec<Range<u64>>) -> Vec<Range<u64>> {
    covered.sort_by_key(|range| range.start);
    let mut gaps = Vec::new();
    let mut next = whole.start;
    for range in covered {
        gaps.push(next..range.start.min(whole.end));
        next = next.max(range.end);
    }
    gaps.push(next..whole.end);
    gaps.retain(|gap| !gap.is_empty());
    gaps
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_part_of_what_was_inserted_comes_back() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let rows = |samples: Range<u64>| Vec::from_iter(samples.flat_map(|i| [i as f64, -0.5]));
        for samples in [10..3000, 3500..3501, 2990..3100] {
            store.insert(7, samples.clone(), &rows(samples)).unwrap();
        }
        assert_eq!(store.missing(7, 0..4000).unwrap(), [0..10, 3100..3500, 3501..4000]);
        assert_eq!(store.read(7, 1000..3050, 2).unwrap(), rows(1000..3050));
        assert!(store.read(7, 3050..3501, 2).is_err());
        assert!(store.read(8, 10..11, 2).is_err());
    }
}
