//! A study with its output folder, and all that can be done with the two.

use std::io::Write;
use std::path::{Path, PathBuf};

use mfmc::Results;

use crate::by_hand::{self, Imported};
use crate::engine::{Batch, Cluster, Engine};
use crate::output::{Outlook, Sample, Status, Stored, Summary};
use crate::replay::{self, Effort, Reached};
use crate::schedule::{self, Round};
use crate::session::Session;
use crate::simulator::Backend;
use crate::store::Store;
use crate::study::ModelSettings;
use crate::{Change, Error, Event, Options, Result, Study, repeat, versions};

/// A study whose store is open. No other process can open that meanwhile.
///
/// Each method takes it whole, because the files may have changed by the time of the next.
pub struct Project {
    session: Session,
    store: Store,
    /// The change of a file that the user has yet to rule on.
    doubt: Option<Change>,
}

/// A finished study's results, with the runs that [`Summary::page`] draws.
#[derive(Debug)]
pub struct Findings {
    /// The results.
    pub summary: Summary,
    /// The runs.
    pub sample: Sample,
}

impl Study {
    /// Runs a study of functions and built-in solvers without an output folder. It writes nothing.
    ///
    /// # Errors
    /// [`Error::Invalid`] for any other kind of model, and those of [`Project::run`].
    pub fn run(self, options: Options) -> Result<Findings> {
        let needs_folder = |model: &&ModelSettings| {
            !matches!(model.backend, Some(Backend::Function(_) | Backend::Builtin(_)))
                || model.sbatch_options.is_some()
        };
        if let Some(ModelSettings { name, .. }) = self.models.iter().find(needs_folder) {
            return Err(Error::Invalid(format!("model {name:?} runs elsewhere, so give --out")));
        }
        Project::with_store(self, Store::in_memory()?, None, options)?.findings()
    }
}

impl Project {
    /// The name of the report in the output folder.
    pub const REPORT: &str = "report.html";

    /// The usual output folder of a study file: `NAME-results`, beside it.
    pub fn default_out(study: &Path) -> PathBuf {
        let mut name = study.file_stem().unwrap_or_default().to_owned();
        name.push("-results");
        study.with_file_name(name)
    }

    /// Opens the store in the folder `out`, or makes it, and looks at the models' files.
    ///
    /// # Errors
    /// [`Error::InUse`], [`Error::Damaged`], and those of reading and writing files.
    pub fn open(study: Study, out: impl AsRef<Path>, options: Options) -> Result<Self> {
        Self::open_for(study, out.as_ref(), options, false)
    }

    /// The same, but it makes no store.
    ///
    /// # Errors
    /// [`Error::Invalid`] if there is none, and those of [`open`](Self::open).
    pub fn reopen(study: Study, out: impl AsRef<Path>, options: Options) -> Result<Self> {
        if !Store::is_in(out.as_ref()) {
            let out = out.as_ref().display();
            return Err(Error::Invalid(format!(
                "{out} has no store; check --out, or begin with `mfmc run` or `mfmc export`"
            )));
        }
        Self::open(study, out, options)
    }

    fn open_for(study: Study, out: &Path, options: Options, is_brief: bool) -> Result<Self> {
        let store =
            Store::open(&std::path::absolute(out).map_err(Error::io("find", out))?, is_brief)?;
        let out = out.canonicalize().map_err(Error::io("find", out))?;
        let project = Self::with_store(study, store, Some(out), options)?;
        let (session, none) = (&project.session, vec![0; project.session.models.len()]);
        Status::new(session, &project.store.records, &none, &none).publish(session.out.as_deref());
        Ok(project)
    }

    fn with_store(
        study: Study,
        mut store: Store,
        out: Option<PathBuf>,
        options: Options,
    ) -> Result<Self> {
        if let Some(damage) = store.damage.take() {
            options.send(Event::Warning(damage));
        }
        let mut session = Session::new(study, out, options, &mut store.records)?;
        store.commit()?;
        let doubt = versions::choose(&mut session, &mut store.records)?;
        Ok(Self { session, store, doubt })
    }

    /// Runs all that the study lacks, and writes the results and the report.
    ///
    /// # Errors
    /// The questions [`Error::Changed`] and [`Error::OverBudget`], which come before the runs that
    /// they are about; [`Error::Waiting`] for runs by hand; and any failure.
    pub fn run(self) -> Result<Summary> {
        Ok(self.findings()?.summary)
    }

    /// The same, for a front end that shows the report itself.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn findings(mut self) -> Result<Findings> {
        match self.work(Effort::All)? {
            Reached::Results(results, names) => {
                let records = &mut self.store.records;
                for model in &self.session.models {
                    records.versions.edit(&model.version).is_rerun = false;
                }
                self.store.commit()?;
                self.write(&results, &names)
            }
            Reached::Round(round, _) => {
                Err(Error::Waiting { runs: self.missing(&round).iter().sum() })
            }
        }
    }

    /// Runs the pilot alone, and tells what would come next.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn pilot(mut self) -> Result<Outlook> {
        let reached = self.work(Effort::Pilot)?;
        Ok(Outlook::new(&self.session, &self.store.records, reached))
    }

    /// Tells what a run would do next. It runs nothing, and leaves no mark on later plans.
    ///
    /// # Errors
    /// The questions of [`run`](Self::run).
    pub fn outlook(mut self) -> Result<Outlook> {
        let reached = self.look()?;
        Ok(Outlook::new(&self.session, &self.store.records, reached))
    }

    /// Writes the results and the report from the store. It runs nothing.
    ///
    /// # Errors
    /// [`Error::Unfinished`], and the questions of [`run`](Self::run).
    pub fn report(mut self) -> Result<Summary> {
        match self.look()? {
            Reached::Results(results, names) => Ok(self.write(&results, &names)?.summary),
            Reached::Round(round, _) => {
                Err(Error::Unfinished { runs: self.missing(&round).iter().sum() })
            }
        }
    }

    /// What is done, running and pending. It runs nothing, makes no store, and works while another
    /// process has that open.
    ///
    /// # Errors
    /// Those of [`open`](Self::open), but for a store that is in use.
    pub fn status(study: Study, out: impl AsRef<Path>, options: Options) -> Result<Status> {
        let (out, has_begun) = (out.as_ref(), Store::is_in(out.as_ref()));
        let project = if has_begun {
            Self::open_for(study, out, options, true)
        } else {
            let out = std::path::absolute(out).map_err(Error::io("find", out))?;
            Self::with_store(study, Store::in_memory()?, Some(out), options)
        };
        let mut project = match project {
            Err(error @ Error::InUse { .. }) => return Status::published(out).ok_or(error),
            result => result?,
        };
        let (state, round) = match project.look() {
            Ok(Reached::Results(..)) => ("finished".into(), Round::new()),
            Ok(Reached::Round(round, _)) if has_begun => ("unfinished".into(), round),
            Ok(Reached::Round(round, _)) => {
                (format!("not begun: {} has no store", out.display()), round)
            }
            Err(question @ (Error::Changed(_) | Error::OverBudget { .. })) => {
                (format!("stopped: {question}"), Round::new())
            }
            Err(error) => return Err(error),
        };
        let (session, records) = (&project.session, &project.store.records);
        let cluster = Cluster::resume(session.out.as_deref(), 0, &session.options)?;
        let with_slurm = |version: &String| {
            let is_own = |it: &&Batch| {
                records.series.get(&it.parts[0].series).is_some_and(|it| it.version == *version)
            };
            cluster.open().into_iter().filter(is_own).map(Batch::size).sum()
        };
        let running = Vec::from_iter(session.models.iter().map(|model| with_slurm(&model.version)));
        Ok(Status { state, ..Status::new(session, records, &running, &project.missing(&round)) })
    }

    /// Writes the inputs that models run by hand still need, as CSV. It runs nothing. Returns the
    /// number of rows, or nothing if the study is finished.
    ///
    /// # Errors
    /// The questions of [`run`](Self::run), and [`Error::Invalid`] if no model is run by hand.
    pub fn export(mut self, to: impl Write) -> Result<Option<u64>> {
        by_hand::check(&self.session)?;
        let (round, is_finished) = match self.look()? {
            Reached::Round(round, _) => (round, false),
            Reached::Results(..) => (Round::new(), true),
        };
        let rows = by_hand::export(&self.session, &mut self.store, &round, to)?;
        Ok((!is_finished).then_some(rows))
    }

    /// Takes back the outputs of runs by hand. With `replace`, they correct earlier ones.
    ///
    /// # Errors
    /// [`Error::Import`], after which nothing of the file is in the store.
    pub fn import(mut self, path: impl AsRef<Path>, replace: bool) -> Result<Imported> {
        by_hand::check(&self.session)?;
        by_hand::import(&self.session, &mut self.store, path.as_ref(), replace)
    }

    fn look(&mut self) -> Result<Reached> {
        match self.doubt.clone().or_else(|| repeat::dispute(&self.session, &self.store)) {
            Some(change) => Err(Error::Changed(change)),
            None => replay::advance(&self.session, &mut self.store, Effort::None),
        }
    }

    fn work(&mut self, effort: Effort) -> Result<Reached> {
        if let Some(change) = self.doubt.clone() {
            return Err(Error::Changed(change));
        }
        let declared = self.session.models.iter().filter(|it| it.settings.cost.is_some()).count();
        if declared > 0 && declared < self.session.models.len() {
            let warning =
                "some costs are measured, so the budget and the other costs are taken as seconds";
            self.session.options.send(Event::Warning(warning.into()));
        }
        let reached = self
            .check_stored_runs()
            .and_then(|()| replay::advance(&self.session, &mut self.store, effort));
        self.session.tidy();
        let reached = reached?;
        self.store.commit()?;
        Ok(reached)
    }

    /// Repeats a sample of each model that has stored runs.
    fn check_stored_runs(&mut self) -> Result<()> {
        let (session, store) = (&mut self.session, &mut self.store);
        let mut pending = Vec::from_iter(0..session.models.len());
        while !pending.is_empty() {
            for (index, sign) in
                repeat::check(session, store, &std::mem::take(&mut pending), false)?
            {
                let model = &mut session.models[index];
                if sign.is_none() {
                    versions::claim(model, &mut store.records);
                } else if let Some(candidate) = model.candidates.pop() {
                    model.version = candidate;
                    store.records.versions.edit(&model.version).listing =
                        Some(session.listing.clone());
                    pending.push(index);
                }
            }
        }
        repeat::dispute(session, store).map_or(Ok(()), |change| Err(Error::Changed(change)))
    }

    fn missing(&self, round: &Round) -> Vec<u64> {
        schedule::missing(&self.session, &self.store.records, round)
    }

    fn write(&self, results: &Results, names: &[String]) -> Result<Findings> {
        let stored = Stored { session: &self.session, store: &self.store, names };
        let (mut summary, sample) = (stored.summary(results), stored.sample()?);
        if let Some(out) = &self.session.out {
            summary.report = Some(stored.publish(out, &summary, &summary.page(&sample))?);
        }
        Ok(Findings { summary, sample })
    }
}
