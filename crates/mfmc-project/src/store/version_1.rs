//! Copies a store of release 0.1.0 into the present format.
//!
//! Its tables are `models`, `series`, `evaluations`, `requests`, `costs`, `studies`, `exports` and
//! `written`. Its keys are still in use, and its fingerprints become the keys of versions.

use mfmc::{Paid, Plan, Sampling, Stream};
use rusqlite::types::Type;
use rusqlite::{Connection, Result, Row};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::database::{Block, Database};
use super::records::{Attempt, Records};
use super::{EXPORTED, SeriesId};

/// The sums over a model's batches.
#[derive(Deserialize)]
struct Timing {
    batches: f64,
    rows: f64,
    seconds: f64,
    largest: u64,
}

pub(super) fn migrate(old: &Connection, new: &Database) -> Result<Records> {
    let mut records = Records::default();
    let general = records.edit_general();
    (general.sampling, general.surrogate) = (Sampling::Random, Some(false));
    each(old, "SELECT id, model, design, stream FROM series", |row| {
        let series = records.series.edit(&row.get(0)?);
        (series.version, series.design, series.stream) = (row.get(1)?, row.get(2)?, row.get(3)?);
        Ok(())
    })?;
    each(old, "SELECT series, layout, position, stop FROM requests", |row| {
        let series = records.series.edit(&row.get(0)?);
        series.asked.entry(row.get(1)?).or_default().insert(row.get(2)?, row.get(3)?);
        series.released_stops.insert(row.get(1)?, row.get(3)?);
        Ok(())
    })?;
    each(old, "SELECT path FROM written", |row| {
        records.edit_general().ignored.insert(row.get::<_, String>(0)?.into());
        Ok(())
    })?;
    models(old, &mut records)?;
    runs(old, new, &mut records)?;
    studies(old, &mut records)?;
    Ok(records)
}

fn models(old: &Connection, records: &mut Records) -> Result<()> {
    each(old, "SELECT model, design, seconds FROM costs", |row| {
        records.versions.edit(&row.get(0)?).released_costs.insert(row.get(1)?, row.get(2)?);
        Ok(())
    })?;
    each(old, "SELECT fingerprint, name, outputs, timing FROM models", |row| {
        let key: String = row.get(0)?;
        records.aliases.edit(&key).clone_from(&key);
        let version = records.versions.edit(&key);
        (version.name, version.outputs, version.is_unclaimed) = (row.get(1)?, json(row, 2)?, true);
        if let Some(Timing { batches, rows, seconds, largest }) = json(row, 3)? {
            version.work.samples.seconds = seconds;
            match version.released_costs.values().next() {
                Some(cost) => version.timing.add(largest, cost * largest as f64, false),
                None => version.timing.add((rows / batches).ceil() as u64, seconds / batches, true),
            }
        }
        Ok(())
    })
}

fn runs(old: &Connection, new: &Database, records: &mut Records) -> Result<()> {
    each(
        old,
        "SELECT series, start, stop, outputs, rowid FROM evaluations ORDER BY rowid",
        |row| {
            let block = block(row, 0)?;
            let series = records.series.edit(&block.series);
            let version = records.versions.edit(&series.version);
            let runs = block.samples.end - block.samples.start;
            let width = 8 * version.outputs.as_ref().map_or(0, Vec::len) as u64;
            // A block of another length is damaged, and is run again.
            if Some(block.bytes.len() as u64) == runs.checked_mul(width) {
                series.stored.insert(block.samples.clone());
                (version.recency, version.work.samples.runs) =
                    (row.get(4)?, version.work.samples.runs + runs);
                new.insert(&block)?;
            }
            Ok(())
        },
    )?;
    each(old, "SELECT series, sample, sample + 1, inputs FROM exports", |row| {
        let block = block(row, EXPORTED)?;
        records.series.edit(&row.get(0)?).exported.insert(block.samples.clone());
        new.insert(&block)
    })?;
    // Samples past those that were asked for were run to time the model.
    for series in records.series.values() {
        let asked = series.asked.values().flat_map(|stops| stops.values()).max().unwrap_or(&0);
        let work = &mut records.versions.edit(&series.version).work;
        work.samples.transfer(series.stored.end().saturating_sub(*asked), &mut work.timing);
    }
    Ok(())
}

/// Unfinished studies are left out: taken up again, they build on all that is stored.
fn studies(old: &Connection, records: &mut Records) -> Result<()> {
    let mut studies: Vec<(String, Paid, Option<Plan>)> = Vec::new();
    each(old, "SELECT definition, paid, plan FROM studies ORDER BY rowid", |row| {
        studies.push((row.get(0)?, json(row, 1)?.unwrap_or_default(), json(row, 2)?));
        Ok(())
    })?;
    for (index, (definition, _, plan)) in studies.iter().enumerate() {
        let Some(plan) = plan.clone() else { continue };
        // The pilot's size was not stored. A later study that built on this one noted it, before
        // it enlarged the pilot. Otherwise it is as far as the pilot's stream was asked for, which
        // 0 stands for.
        let builds_on_it = |paid: &&Paid| {
            plan.groups.iter().all(|group| {
                let own = paid.groups.iter().find(|(models, _)| *models == group.models);
                let own = own.map_or(0, |(_, samples)| *samples);
                [own, own + paid.pilot as u64].contains(&group.samples)
            })
        };
        let later = studies[index + 1..].iter().map(|(_, paid, _)| paid).find(builds_on_it);
        let released = Some((later.map_or(0, |paid| paid.pilot), plan));
        *records.studies.edit(definition) =
            Attempt { released, has_ended: true, ..Attempt::default() };
    }
    Ok(())
}

impl Records {
    /// How far a version was asked to run the pilot of release 0.1.0.
    pub(crate) fn released_pilot(&self, version: &str, layout: &str) -> usize {
        let own = self.series.values().filter(|it| it.version == version);
        let pilots = own.filter(|it| it.stream == Stream::PILOT.id());
        pilots.filter_map(|it| it.released_stops.get(layout)).max().map_or(0, |&stop| stop as usize)
    }
}

fn each(old: &Connection, sql: &str, mut visit: impl FnMut(&Row<'_>) -> Result<()>) -> Result<()> {
    let mut query = old.prepare(sql)?;
    let mut rows = query.query([])?;
    while let Some(row) = rows.next()? {
        visit(row)?;
    }
    Ok(())
}

fn block<'a>(row: &'a Row<'_>, flag: SeriesId) -> Result<Block<'a>> {
    let (series, start, stop): (SeriesId, u64, u64) = (row.get(0)?, row.get(1)?, row.get(2)?);
    let bytes = row.get_ref(3)?.as_blob()?;
    if start >= stop || bytes.is_empty() {
        return Err(rusqlite::Error::InvalidQuery);
    }
    Ok(Block { series: series | flag, samples: start..stop, bytes })
}

fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<Option<T>> {
    let text: Option<String> = row.get(column)?;
    let parsed = text.map(|text| serde_json::from_str(&text)).transpose();
    parsed.map_err(|error| {
        rusqlite::Error::FromSqlConversionFailure(column, Type::Text, error.into())
    })
}
