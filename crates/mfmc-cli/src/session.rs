//! A study together with the present state of its models' files, which decides the runs it may use.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use mfmc::Stream;

use crate::keys;
use crate::simulator::{Backend, Simulator, Sources};
use crate::store::{SeriesId, Store};
use crate::study::{ModelSettings, Study};

pub(crate) struct Session {
    pub(crate) study: Study,
    /// The output folder.
    pub(crate) out: PathBuf,
    pub(crate) models: Vec<Model>,
    /// A hash of the seed and the inputs.
    pub(crate) design: String,
}

pub(crate) struct Model {
    pub(crate) settings: ModelSettings,
    /// A hash of all that the outputs depend on, besides the inputs.
    pub(crate) fingerprint: String,
    /// Nothing if the model is run by hand.
    pub(crate) simulator: Option<Arc<Simulator>>,
}

impl Session {
    pub(crate) fn new(study: Study, out: PathBuf, store: &Store) -> Result<Self> {
        let mut excluded = store.written()?;
        excluded.extend([out.canonicalize()?, study.folder.join(&study.file_name)]);
        let mut models: Vec<Model> = Vec::new();
        for settings in &study.models {
            let mut model = Model::new(&study, settings, excluded.clone())
                .with_context(|| format!("model {:?}", settings.name))?;
            while models.iter().any(|twin| twin.fingerprint == model.fingerprint) {
                model.fingerprint = keys::next(&model.fingerprint);
            }
            if store.transaction(|| store.note_model(&model.fingerprint, &settings.name))? {
                eprintln!(
                    "Model {:?} has changed. Its earlier runs are kept, but not used.",
                    settings.name
                );
            }
            models.push(model);
        }
        let design = keys::design(&study);
        Ok(Self { study, out, models, design })
    }

    /// The id of a model's runs on a stream. It depends on the first sample too, so that it
    /// changes with anything that changes the samples.
    pub(crate) fn series(&self, model: usize, stream: Stream) -> SeriesId {
        let first = self.draw(stream, 0..1);
        keys::series(&self.models[model].fingerprint, &self.design, stream, &first)
    }

    /// The inputs of some samples, row by row.
    pub(crate) fn draw(&self, stream: Stream, samples: Range<u64>) -> Vec<f64> {
        self.study.job().draw(stream, samples).expect("the study was checked")
    }

    /// The batches to run at once. Dakota drivers often share scratch files, and most UM-Bridge
    /// servers answer one call at a time.
    pub(crate) fn default_jobs(&self) -> usize {
        let is_serial =
            |model: &Model| model.simulator.as_ref().is_some_and(|it| !it.takes_batches());
        match self.models.iter().any(is_serial) {
            true => 1,
            false => rayon::current_num_threads(),
        }
    }

    /// Which of the outputs that a model `gave` are the study's: those in its `outputs`, or else
    /// all that the high-fidelity model gave.
    pub(crate) fn columns(
        &self,
        model: &Model,
        gave: &[String],
        high_fidelity: &[String],
    ) -> Result<Vec<usize>> {
        let wanted = self.study.outputs.as_deref().unwrap_or(high_fidelity);
        let places: HashMap<&String, usize> = gave.iter().zip(0..).collect();
        if let Some(columns) = wanted.iter().map(|name| places.get(name).copied()).collect() {
            return Ok(columns);
        }
        let has_no_names =
            matches!(model.settings.backend, Some(Backend::UmBridge(_) | Backend::Builtin(_)));
        if gave.len() == wanted.len() && (has_no_names || self.study.outputs.is_none()) {
            return Ok((0..gave.len()).collect());
        }
        bail!(
            "model {:?} gives the outputs {:.300}, but the study needs {:.300}; \
             list those that every model gives in the study's `outputs`",
            model.settings.name,
            format!("{gave:?}"),
            format!("{wanted:?}"),
        )
    }
}

impl Model {
    fn new(
        study: &Study,
        settings: &ModelSettings,
        mut excluded: BTreeSet<PathBuf>,
    ) -> Result<Self> {
        for path in &settings.files {
            excluded.remove(&study.folder.join(path));
        }
        excluded.extend(settings.writes.iter().map(|path| study.folder.join(path)));
        let command = match &settings.backend {
            Some(Backend::Command(words) | Backend::Dakota { driver: words, .. }) => &words[..],
            _ => &[],
        };
        let sources = Sources::find(&study.folder, command, &settings.files, &excluded)?;
        let fingerprint = keys::fingerprint(settings, &sources.digests());
        let simulator = settings.backend.clone().map(|backend| {
            let (folder, inputs) = (study.folder.clone(), study.input_names.clone());
            let ModelSettings { timeout, fail_is_nan, .. } = *settings;
            Arc::new(Simulator { backend, folder, inputs, timeout, fail_is_nan, sources })
        });
        Ok(Self { settings: settings.clone(), fingerprint, simulator })
    }
}
