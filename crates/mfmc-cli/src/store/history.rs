//! Keeps what a rerun needs besides outputs: the models, their costs, and what was asked for.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use mfmc::{Paid, Plan, Request, Stream};
use rusqlite::OptionalExtension;

use super::{SeriesId, Store};
use crate::timing::Timing;

impl Store {
    /// Notes a model. Returns whether it is new, and another with runs had its name.
    pub(crate) fn note_model(&self, fingerprint: &str, name: &str) -> Result<bool> {
        let had_runs = self.connection.query_row(
            "SELECT EXISTS (SELECT 1 FROM models WHERE name = ? AND outputs NOT NULL)",
            [name],
            |row| row.get(0),
        )?;
        let sql = "INSERT OR IGNORE INTO models (fingerprint, name) VALUES (?, ?)";
        Ok(self.connection.execute(sql, [fingerprint, name])? == 1 && had_runs)
    }

    /// Notes a series, and how far it is asked for.
    pub(crate) fn note_request(
        &self,
        series: SeriesId,
        [model, design, layout]: [&str; 3],
        request: &Request,
    ) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO series VALUES (?, ?, ?, ?)";
        self.connection.prepare_cached(sql)?.execute((
            series,
            model,
            design,
            request.stream.id(),
        ))?;
        let sql = "INSERT INTO requests VALUES (?1, ?2, ?3, ?4)
                   ON CONFLICT DO UPDATE SET stop = ?4 WHERE stop < ?4";
        let row = (layout, series, request.model, request.indices.end);
        self.connection.prepare_cached(sql)?.execute(row)?;
        Ok(())
    }

    /// How far the model at this position got with each series that was asked for.
    pub(crate) fn progress(
        &self,
        layout: &str,
        position: usize,
        model: &str,
    ) -> Result<Vec<Request>> {
        let mut query = self.connection.prepare(
            "SELECT stream, min(requests.stop, max(evaluations.stop))
             FROM requests JOIN series ON id = requests.series JOIN evaluations USING (series)
             WHERE layout = ? AND position = ? AND model = ? GROUP BY id ORDER BY stream",
        )?;
        let requests = query.query_map((layout, position, model), |row| {
            Ok(Request {
                model: position,
                stream: Stream::from_id(row.get(0)?),
                indices: 0..row.get(1)?,
            })
        })?;
        Ok(requests.collect::<rusqlite::Result<_>>()?)
    }

    /// The fingerprint of a series' model.
    pub(crate) fn model_of(&self, series: SeriesId) -> Result<Option<String>> {
        let mut query = self.connection.prepare_cached("SELECT model FROM series WHERE id = ?")?;
        Ok(query.query_row([series], |row| row.get(0)).optional()?)
    }

    /// The names of a model's outputs, once it has given any.
    pub(crate) fn output_names(&self, model: &str) -> Result<Option<Vec<String>>> {
        self.json("SELECT outputs FROM models WHERE fingerprint = ?", model)
    }

    /// Notes the names of a model's outputs, which must never change.
    pub(crate) fn note_output_names(&self, model: &str, names: &[String]) -> Result<()> {
        if let Some(known) = self.output_names(model)? {
            ensure!(
                known == names,
                "a model gave the outputs {known:?} before, and now {names:?}; if it has \
                 changed, give it a new `version`"
            );
            return Ok(());
        }
        let sql = "UPDATE models SET outputs = ? WHERE fingerprint = ?";
        self.connection.execute(sql, (serde_json::to_string(names)?, model))?;
        Ok(())
    }

    pub(crate) fn timing(&self, model: &str) -> Result<Timing> {
        Ok(self.json("SELECT timing FROM models WHERE fingerprint = ?", model)?.unwrap_or_default())
    }

    pub(crate) fn note_batch(&self, model: &str, rows: u64, seconds: f64) -> Result<()> {
        let timing = serde_json::to_string(&self.timing(model)?.with(rows, seconds))?;
        let sql = "UPDATE models SET timing = ? WHERE fingerprint = ?";
        self.connection.prepare_cached(sql)?.execute((timing, model))?;
        Ok(())
    }

    /// The cost that was measured for this model and design, if it has been.
    pub(crate) fn settled_cost(&self, model: &str, design: &str) -> Result<Option<f64>> {
        let sql = "SELECT seconds FROM costs WHERE model = ? AND design = ?";
        Ok(self.connection.query_row(sql, [model, design], |row| row.get(0)).optional()?)
    }

    pub(crate) fn settle_cost(&self, model: &str, design: &str, seconds: f64) -> Result<()> {
        self.connection.execute("INSERT INTO costs VALUES (?, ?, ?)", (model, design, seconds))?;
        Ok(())
    }

    /// The samples that a study built on when it began.
    pub(crate) fn paid(&self, definition: &str) -> Result<Option<Paid>> {
        self.json("SELECT paid FROM studies WHERE definition = ?", definition)
    }

    /// The size of the pilot and the plan of a study that has ended.
    ///
    /// A later study may have enlarged the pilot. The next one noted its size as paid for.
    pub(crate) fn finished(&self, definition: &str, layout: &str) -> Result<Option<(usize, Plan)>> {
        let Some(plan) = self.json("SELECT plan FROM studies WHERE definition = ?", definition)?
        else {
            return Ok(None);
        };
        let next = "SELECT paid FROM studies
            WHERE rowid > (SELECT rowid FROM studies WHERE definition = ?) ORDER BY rowid";
        let pilot = match self.json::<Paid>(next, definition)?.filter(|paid| paid.pilot > 0) {
            Some(paid) => paid.pilot,
            None => self.connection.query_row(
                "SELECT max(stop) FROM requests JOIN series ON id = series
                 WHERE layout = ? AND stream = ?",
                (layout, Stream::PILOT.id()),
                |row| row.get(0),
            )?,
        };
        Ok(Some((pilot, plan)))
    }

    /// Notes a study's start. Unfinished ones are forgotten: taken up again, they build on this.
    pub(crate) fn note_start(&self, definition: &str, paid: &Paid) -> Result<()> {
        self.connection.execute("DELETE FROM studies WHERE plan IS NULL", [])?;
        let sql = "INSERT INTO studies (definition, paid) VALUES (?, ?)";
        self.connection.execute(sql, (definition, serde_json::to_string(paid)?))?;
        Ok(())
    }

    pub(crate) fn note_end(&self, definition: &str, plan: &Plan) -> Result<()> {
        let sql = "UPDATE studies SET plan = ? WHERE definition = ?";
        self.connection.execute(sql, (serde_json::to_string(plan)?, definition))?;
        Ok(())
    }

    /// The files that models are known to write.
    pub(crate) fn written(&self) -> Result<BTreeSet<PathBuf>> {
        let mut query = self.connection.prepare("SELECT path FROM written")?;
        let paths = query.query_map([], |row| row.get::<_, String>(0).map(PathBuf::from))?;
        Ok(paths.collect::<rusqlite::Result<_>>()?)
    }

    pub(crate) fn note_written(&self, path: &Path) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO written VALUES (?)";
        self.connection.prepare_cached(sql)?.execute([path.to_string_lossy()])?;
        Ok(())
    }

    fn json<T: serde::de::DeserializeOwned>(&self, sql: &str, key: &str) -> Result<Option<T>> {
        let mut query = self.connection.prepare_cached(sql)?;
        let text: Option<String> = query.query_row([key], |row| row.get(0)).optional()?.flatten();
        Ok(text.map(|text| serde_json::from_str(&text)).transpose()?)
    }
}
