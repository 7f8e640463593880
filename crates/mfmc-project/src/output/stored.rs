//! Takes the results of a study on disk from its store to its files.

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use mfmc::Results;

use super::evaluations;
use super::files::{Folder, Yields};
use super::sample::{self, Sample, SampleGroup};
use super::summary::Summary;
use crate::session::Session;
use crate::store::{SeriesId, Store};
use crate::{Error, Project, Result, Spending};

/// The stored runs of a finished study's models, as those now are.
pub(crate) struct Stored<'a> {
    pub(crate) session: &'a Session,
    pub(crate) store: &'a Store,
    /// Those of the study's outputs.
    pub(crate) names: &'a [String],
}

impl Stored<'_> {
    /// The results, with all that the store has paid for.
    pub(crate) fn summary(&self, results: &Results) -> Summary {
        let (session, records) = (self.session, &self.store.records);
        let mut summary = Summary::new(&session.study, results, self.names);
        summary.spending = Spending::new(session, records);
        summary.spent = summary.spending.total();
        summary.has_files = session.out.is_some();
        summary.warnings.extend(crate::account::shortfall(session, records));
        if session.models.iter().any(|model| records.versions[&model.version].is_unclaimed) {
            let doubt = "These runs are from release 0.1.0, and may be of an earlier version of a \
                         model. `mfmc run` checks them.";
            summary.warnings.push(doubt.into());
        }
        summary
    }

    /// Writes every file in the folder `out`, and returns the path of the `page`.
    pub(crate) fn publish(&self, out: &Path, summary: &Summary, page: &str) -> Result<PathBuf> {
        let mut folder = Folder::open(self.session, out);
        for (name, yields, bytes) in [
            ("results.json", Yields::Theirs, summary.json().as_bytes()),
            (Project::REPORT, Yields::Theirs, page.as_bytes()),
            ("estimates.csv", Yields::Ours, &summary.csv()[..]),
        ] {
            folder.write(name, yields, |mut file| {
                file.write_all(bytes).map_err(Error::io("write", &out.join(name)))
            })?;
        }
        let runs = |file: &File| evaluations::write(self, file, out);
        folder.write(evaluations::FILE_NAME, Yields::Ours, runs)?;
        Ok(out.join(Project::REPORT))
    }

    /// The study's outputs at some samples of a model's series, row by row.
    pub(super) fn read(&self, model: usize, id: SeriesId, samples: Range<u64>) -> Result<Vec<f64>> {
        let versions = &self.store.records.versions;
        let gave = |model: usize| {
            versions[&self.session.models[model].version].outputs.as_deref().unwrap_or_default()
        };
        let columns = self.session.columns(model, gave(model), gave(0))?;
        let rows = self.store.read(id, samples)?;
        let rows = rows.chunks(gave(model).len());
        Ok(rows.flat_map(|row| columns.iter().map(|&column| row[column])).collect())
    }

    /// The runs that the report shows.
    pub(crate) fn sample(&self) -> Result<Sample> {
        let (session, records) = (self.session, &self.store.records);
        let models = session.models.len();
        let most = sample::capacity(session.study.input_names.len(), self.names.len(), models);
        // Runs after a gap are left out: they may be there because they were the quicker ones.
        let unbroken = |id: SeriesId| {
            let first = records.series.get(&id).and_then(|series| series.stored.iter().next());
            first.filter(|range| range.start == 0).map_or(0, |range| range.end.min(most))
        };
        let mut groups = Vec::new();
        for (stream, id) in session.current_series(records, 0) {
            let count = if sample::is_plain(stream) { unbroken(id) } else { continue };
            let outputs = (0..models).map(|model| {
                let id = session.series(model, stream)?;
                match unbroken(id).min(count) {
                    0 => Ok(Vec::new()),
                    count => self.read(model, id, 0..count),
                }
            });
            let outputs = outputs.collect::<Result<_>>()?;
            let inputs = session.study.values(session.draw(stream, 0..count)?);
            groups.push(SampleGroup { inputs, outputs });
        }
        Ok(Sample { groups })
    }
}
