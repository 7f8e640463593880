//! A study together with the present state of its models' files, which decides the runs it may use.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use mfmc::Stream;

use crate::earlier::Earlier;
use crate::engine::{Cluster, Engine};
use crate::error::some_of;
use crate::folder::{Copies, Hasher, Named, Rules, Tree, Watch};
use crate::form::shown;
use crate::simulator::{Backend, Outputs, Simulator};
use crate::store::{Records, SeriesId};
use crate::study::{ModelSettings, Study};
use crate::{Change, Error, Event, Options, Result, keys};

/// Reading more bytes than this takes long enough to say so.
const MANY_BYTES: u64 = 2 << 30;

pub(crate) struct Session {
    pub(crate) study: Study,
    /// The output folder. Without one, no model is a program and nothing is written.
    pub(crate) out: Option<PathBuf>,
    pub(crate) options: Options,
    pub(crate) models: Vec<Model>,
    pub(crate) design: String,
    pub(crate) layout: String,
    /// The key of the listing of the models' files as they are now.
    pub(crate) listing: String,
    /// The runs that the user had already, with their key.
    pub(crate) earlier: Option<(String, Earlier)>,
    /// The study's folder, if any model runs in it.
    tree: Option<Tree>,
    prepared: Mutex<Prepared>,
}

/// What is made only when something has to run.
#[derive(Default)]
struct Prepared {
    simulators: HashMap<usize, Arc<Simulator>>,
    copies: Option<Copies>,
}

pub(crate) struct Model {
    pub(crate) settings: ModelSettings,
    pub(crate) fingerprint: String,
    pub(crate) named: Named,
    /// The files that a function may read, as they are listed.
    pub(crate) mentioned: Vec<String>,
    /// The key of the version whose runs it uses.
    pub(crate) version: String,
    /// Other versions from release 0.1.0 that it may turn out to be.
    pub(crate) candidates: Vec<String>,
    /// The change that put an earlier version's runs out of use, if this one has none yet.
    pub(crate) change: Option<Change>,
}

impl Session {
    /// Looks at the models' files. Their versions are yet to be chosen.
    pub(crate) fn new(
        mut study: Study,
        out: Option<PathBuf>,
        options: Options,
        records: &mut Records,
    ) -> Result<Self> {
        keep_first_settings(&mut study, records, &options);
        warn_of_unused_inputs(&study, &options);
        let design = keys::design(&study);
        let earlier = Earlier::load((&study, &design), out.as_deref(), records, &options)?;
        let earlier = earlier.map(|runs| (keys::earlier(&runs), runs));
        let (folder, ignored) = (&study.folder, study.ignored(records));
        let mut rules = Rules { ignored, own_output: &options.own_output, cancel: &options.cancel };
        let known = rules.ignored.clone();
        let mut hasher = Hasher::new(folder, records.listings.values(), &options.cancel);
        let mut tree = None;
        if study.models.iter().any(|model| model.command().is_some()) {
            let tree = tree.insert(Tree::walk(folder, &mut rules)?);
            let unread = hasher.unread(tree);
            if unread > MANY_BYTES {
                options.send(Event::Note(format!(
                    "Reading {} GB of new files in the study's folder.",
                    unread >> 30
                )));
            }
            hasher.add_tree(tree)?;
        }
        let mut models: Vec<Model> = Vec::new();
        for settings in &study.models {
            let command = settings.command().unwrap_or_default();
            let named = Named::find(
                folder,
                command,
                &settings.files,
                tree.as_ref(),
                &mut rules,
                &mut hasher,
            )?;
            let mut mentioned = Vec::new();
            if let Some(Backend::Function(function)) = &settings.backend {
                let found =
                    Named::find(folder, &[], function.mentions(), None, &mut rules, &mut hasher)?;
                mentioned.extend(found.files.into_iter().map(|(path, _)| path));
            }
            let digests = Vec::from_iter(named.files.iter().map(|(_, digest)| digest.as_str()));
            let mut fingerprint = keys::fingerprint(settings, &digests);
            while models.iter().any(|twin| twin.fingerprint == fingerprint) {
                fingerprint = keys::next(&fingerprint);
            }
            let (settings, version) = (settings.clone(), String::new());
            models.push(Model {
                settings,
                fingerprint,
                named,
                mentioned,
                version,
                candidates: Vec::new(),
                change: None,
            });
        }

        let (files, listing) = (hasher.listing.key(), hasher.listing);
        if records.listings.get(&files) != Some(&listing) {
            *records.listings.edit(&files) = listing;
        }
        for path in rules.ignored.difference(&known) {
            study.ignore(records, path);
        }
        let (layout, prepared) = (keys::layout(&study, &design), Mutex::default());
        Ok(Self {
            study,
            out,
            options,
            models,
            design,
            layout,
            listing: files,
            earlier,
            tree,
            prepared,
        })
    }

    /// The key of the study with its models' present versions.
    pub(crate) fn definition(&self) -> String {
        let versions = Vec::from_iter(self.models.iter().map(|model| model.version.as_str()));
        let earlier = self.earlier.as_ref().map(|(key, _)| key.as_str());
        keys::definition(&self.study, &self.layout, &versions, earlier)
    }

    /// The id of a model's runs on a stream.
    pub(crate) fn series(&self, model: usize, stream: Stream) -> Result<SeriesId> {
        Ok(keys::series(
            &self.models[model].version,
            &self.design,
            stream,
            &self.draw(stream, 0..1)?,
        ))
    }

    /// The same, once the store knows of it.
    pub(crate) fn register(
        &self,
        records: &mut Records,
        model: usize,
        stream: Stream,
    ) -> Result<SeriesId> {
        let id = self.series(model, stream)?;
        if !records.series.contains_key(&id) {
            let series = records.series.edit(&id);
            series.version.clone_from(&self.models[model].version);
            (series.design, series.stream) = (self.design.clone(), stream.id());
        }
        Ok(id)
    }

    /// A model's series whose samples can be drawn, and are still those that were run.
    pub(crate) fn current_series(
        &self,
        records: &Records,
        model: usize,
    ) -> Vec<(Stream, SeriesId)> {
        let is_own = |version: &str, design: &str| {
            version == self.models[model].version && design == self.design
        };
        let own = records.series.iter().filter(|(_, it)| is_own(&it.version, &it.design));
        let mut own = Vec::from_iter(own.map(|(&id, series)| (Stream::from_id(series.stream), id)));
        own.retain(|&(stream, id)| self.series(model, stream).is_ok_and(|now| now == id));
        own.sort();
        own
    }

    /// The inputs of some samples, row by row.
    pub(crate) fn draw(&self, stream: Stream, samples: Range<u64>) -> Result<Vec<f64>> {
        Ok(self.study.job().draw(stream, samples)?)
    }

    /// The inputs of a sample, for a message.
    pub(crate) fn describe(&self, stream: Stream, sample: u64) -> Result<String> {
        let row = self.study.values(self.draw(stream, sample..sample + 1)?);
        let inputs = self.study.input_names.iter().zip(shown(&self.study.forms, &row));
        Ok(Vec::from_iter(inputs.map(|(name, value)| format!("{name} = {value}"))).join(", "))
    }

    pub(crate) fn blame(&self, model: usize, problem: String) -> Error {
        Error::Model { name: self.models[model].settings.name.clone(), problem }
    }

    /// Whether the estimate can do without a model's outputs at some inputs.
    pub(crate) fn may_fail(&self, model: usize) -> bool {
        match model {
            0 => self.study.aim.continues,
            _ => self.models[model].settings.mean.is_none(),
        }
    }

    /// The batches to run at once. Most UM-Bridge servers answer one call at a time, and Dakota
    /// calls its drivers one at a time unless it is told otherwise.
    pub(crate) fn jobs(&self) -> usize {
        let is_serial = |model: &Model| {
            matches!(model.settings.backend, Some(Backend::UmBridge(_) | Backend::Dakota { .. }))
        };
        let default =
            if self.models.iter().any(is_serial) { 1 } else { rayon::current_num_threads() };
        self.options.jobs.map_or(default, usize::from)
    }

    /// What evaluates a model that is not run by hand. One run that `is_alone` needs no copy of a
    /// folder that would take long to copy.
    pub(crate) fn simulator(&self, index: usize, is_alone: bool) -> Result<Arc<Simulator>> {
        let Prepared { simulators, copies } = &mut *self.prepared.lock().expect("nothing panicked");
        let make = || {
            let model = &self.models[index];
            Arc::new(Simulator::new(&self.study, &model.settings, &model.named))
        };
        let simulator = Arc::clone(simulators.entry(index).or_insert_with(make));
        if let (Some(tree), Some(out), Some(_)) =
            (&self.tree, &self.out, self.models[index].settings.command())
        {
            let writes = self.study.models.iter().flat_map(|model| &model.writes);
            // A deck's runs write in the folders of its templates and results, which must be no links.
            let decks = self.study.decks();
            let files =
                decks.flat_map(|it| it.templates.iter().map(|it| &it.path).chain(it.results()));
            let writes = writes.map(PathBuf::as_path).chain(files.filter_map(|path| path.parent()));
            let writes = Vec::from_iter(writes.map(|path| self.study.folder.join(path)));
            let may_be_in_place = is_alone && self.models[index].settings.deck().is_none();
            if copies.is_none() && !(may_be_in_place && Copies::is_crowded(tree)) {
                *copies = Some(Copies::new(tree, out, &writes)?);
            }
            if let Some(copies) = copies {
                simulator.copies.get_or_init(|| copies.clone());
            }
        }
        Ok(simulator)
    }

    /// Which of the outputs that a model `gave` are the study's: those in its `outputs`, or else
    /// all that the high-fidelity model gave.
    pub(crate) fn columns(
        &self,
        model: usize,
        gave: &[String],
        high_fidelity: &[String],
    ) -> Result<Vec<usize>> {
        let wanted = self.study.outputs.as_deref().unwrap_or(high_fidelity);
        for spelling in [str::to_owned, sheet::loose_name] {
            let places: HashMap<String, usize> =
                gave.iter().map(|name| spelling(name)).zip(0..).collect();
            let columns: Option<Vec<_>> =
                wanted.iter().map(|name| places.get(&spelling(name)).copied()).collect();
            if let Some(columns) = columns.filter(|_| places.len() == gave.len()) {
                return Ok(columns);
            }
        }
        let backend = &self.models[model].settings.backend;
        let has_no_names = matches!(backend, Some(Backend::UmBridge(_) | Backend::Builtin(_)))
            || (matches!(backend, Some(Backend::Function(_)))
                && gave == Outputs::default_names(gave.len()));
        if gave.len() == wanted.len() && (has_no_names || self.study.outputs.is_none()) {
            return Ok((0..gave.len()).collect());
        }
        let [gave, wanted] = [gave, wanted].map(|names| format!("{names:?}"));
        let problem = format!(
            "gives the outputs {gave:.300}, but the study needs {wanted:.300}; list those that \
             every model gives in the study's `outputs`"
        );
        Err(self.blame(model, problem))
    }

    /// Watches what has changed in the study's folder since the session began.
    pub(crate) fn watch(&self) -> Result<Option<Watch>> {
        let mut rules =
            Rules { ignored: Default::default(), own_output: &[], cancel: &self.options.cancel };
        self.tree.as_ref().map(|tree| Watch::since(tree, &mut rules)).transpose()
    }

    /// Removes the copies of the study's folder, unless Slurm's tasks still need them.
    pub(crate) fn tidy(&self) {
        *self.prepared.lock().expect("nothing panicked") = Prepared::default();
        if let Some(out) = &self.out
            && Cluster::resume(Some(out), 0, &self.options).is_ok_and(|it| it.open().is_empty())
        {
            Copies::tidy(out);
        }
    }
}

/// A cheap model may well ignore an input. In the high-fidelity one that is more likely an oversight.
fn warn_of_unused_inputs(study: &Study, options: &Options) {
    let Some(deck) = study.models[0].deck() else { return };
    let used = HashSet::<&usize>::from_iter(deck.templates.iter().flat_map(|it| &it.inputs));
    let unused = study.input_names.iter().enumerate().filter(|(input, _)| !used.contains(input));
    let unused = some_of(unused.map(|(_, name)| name));
    if !unused.is_empty() {
        let name = &study.models[0].name;
        options.send(Event::Warning(format!("no template of model {name:?} uses {unused}")));
    }
}

/// A store keeps the sampling and the surrogate setting of its first runs.
fn keep_first_settings(study: &mut Study, records: &mut Records, options: &Options) {
    if records.series.values().all(|series| series.stored.is_empty() && series.exported.is_empty())
    {
        let general = records.edit_general();
        (general.sampling, general.surrogate) =
            (study.sampling.unwrap_or_default(), study.surrogate);
    }
    let (sampling, surrogate) = (records.general().sampling, records.general().surrogate);
    if study.sampling.is_some_and(|it| it != sampling)
        || study.surrogate.is_some_and(|it| Some(it) != surrogate)
    {
        let warning = "the store keeps the `sampling` and `surrogate` that it began with; to change them, choose another --out";
        options.send(Event::Warning(warning.into()));
    }
    (study.sampling, study.surrogate) = (Some(sampling), surrogate);
}

impl Model {
    pub(crate) fn is_manual(&self) -> bool {
        self.settings.backend.is_none()
    }
}
