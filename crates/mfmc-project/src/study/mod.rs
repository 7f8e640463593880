//! Reads and checks a study file.

mod aim;
mod deck;
mod file;
mod input;
mod inputs;
mod model;
mod text;
mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mfmc::{Inputs, OnFailure, Planner, Sampling, Stream};
use sheet::Sheet;
use toml::Spanned;

use crate::Error;
use crate::error::ensure;
use crate::form::{Form, Shown};
use crate::simulator::Deck;
use crate::store::Records;
use crate::transform::Transform;
use aim::Aim;
use file::StudyFile;
pub(crate) use input::SEED_LIMIT;
use inputs::Declared;
pub(crate) use model::ModelSettings;
use text::{Result, Text};

const MAX_BYTES: u64 = 4 << 20;
const MAX_MODELS: usize = 32;

/// Slurm allows 1,001 tasks in an array unless it is set up otherwise.
const DEFAULT_MAX_TASKS: usize = 1000;

/// The inputs, the models and the goal that a study file gives.
#[derive(Debug, Clone)]
pub struct Study {
    pub(crate) title: Option<String>,
    /// The folder of the file, in which commands run.
    pub(crate) folder: PathBuf,
    pub(crate) file_name: Option<PathBuf>,
    pub(crate) seed: u64,
    pub(crate) input_names: Vec<String>,
    pub(crate) inputs: Inputs,
    /// What each input's values stand for.
    pub(crate) forms: Vec<Form>,
    /// The inputs that are drawn as normal scores.
    pub(crate) transforms: BTreeMap<usize, Arc<dyn Transform>>,
    /// The files of the empirical inputs.
    pub(crate) input_files: Vec<PathBuf>,
    /// The correlation matrix of the inputs, or nothing if they are independent.
    pub(crate) correlation: Vec<Vec<f64>>,
    /// The outputs to use, if not all of the high-fidelity model's.
    pub(crate) outputs: Option<Vec<String>>,
    pub(crate) models: Vec<ModelSettings>,
    pub(crate) aim: Aim,
    /// The file of runs that the user had already.
    pub(crate) earlier_runs: Option<PathBuf>,
    /// These two are the store's once it has runs, whatever the file says.
    pub(crate) sampling: Option<Sampling>,
    pub(crate) surrogate: Option<bool>,
    pub(crate) confidence: f64,
    /// The most tasks that are with Slurm at once.
    pub(crate) max_tasks: usize,
}

/// Whether a file is a study, with inputs and models, whatever mistakes it has.
pub(crate) fn is_study(path: &Path) -> bool {
    let table = || read(path).ok()?.parse::<toml::Table>().ok();
    path.extension().is_some_and(|it| it == "toml")
        && table().is_some_and(|it| {
            ["input", "model"].iter().all(|&key| it.get(key).is_some_and(toml::Value::is_array))
        })
}

fn read(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    ensure!(file.metadata()?.len() <= MAX_BYTES, "it is over {} MB", MAX_BYTES >> 20);
    let mut text = String::new();
    file.take(MAX_BYTES).read_to_string(&mut text)?;
    Ok(text)
}

impl Study {
    /// Reads a study file.
    ///
    /// # Errors
    /// [`Error::Study`], with the line of the mistake.
    pub fn open(path: impl AsRef<Path>) -> crate::Result<Self> {
        let path = path.as_ref();
        let study = read(path)
            .and_then(|text| Self::read(&text, &std::path::absolute(path)?.with_file_name("")));
        let study = study
            .map_err(|error| Error::Study { path: path.into(), problem: error.to_string() })?;
        Ok(Self { file_name: path.file_name().map(PathBuf::from), ..study })
    }

    /// Reads the text of a study file, as if that were in `folder`.
    ///
    /// # Errors
    /// [`Error::Study`], with the line of the mistake.
    pub fn parse(text: &str, folder: impl AsRef<Path>) -> crate::Result<Self> {
        let study = Self::read(text, folder.as_ref());
        study.map_err(|error| Error::Study {
            path: folder.as_ref().into(),
            problem: error.to_string(),
        })
    }

    fn read(text: &str, folder: &Path) -> Result<Self> {
        Self::check(text, toml::from_str(text)?, folder)
    }

    /// Every study comes through here, from a file or from a program's values.
    fn check(text: &str, file: StudyFile, folder: &Path) -> Result<Self> {
        let text = Text(text);
        let folder = folder.canonicalize()?;
        let declared = Declared::read(text, &file, &folder)?;
        let outputs = file.outputs.as_ref().map(|names| output_names(text, names)).transpose()?;

        let count = file.model.len();
        ensure!(
            (1..=MAX_MODELS).contains(&count),
            "a study needs 1 to {MAX_MODELS} [[model]] tables, and this has {count}"
        );
        text.names(file.model.iter().map(|model| &model.name))?;
        let read = |entry| {
            ModelSettings::read(text, &file, entry, (&declared, &folder), outputs.as_deref())
        };
        let models = file.model.iter().map(read).collect::<Result<Vec<_>>>()?;
        let read_names = |deck: &Deck| deck.readings.iter().map(|it| it.name.clone()).collect();
        let known_outputs = outputs.clone().or_else(|| models[0].deck().map(read_names));

        let confidence = match &file.confidence {
            Some(level) if *level.get_ref() > 0.0 && *level.get_ref() < 1.0 => *level.get_ref(),
            Some(level) => {
                return Err(text.error(level, "`confidence` must be between 0 and 1, such as 0.95"));
            }
            None => mfmc::Study::new(&declared.inputs).confidence,
        };
        if let (Some(path), Some(false)) = (&file.earlier_runs, file.surrogate) {
            let problem = "`earlier_runs` only train the surrogate; remove `surrogate = false`";
            return Err(text.error(path, problem));
        }
        let study = Self {
            sampling: file.sampling,
            surrogate: file.surrogate,
            confidence,
            aim: Aim::read(text, &file, &declared, known_outputs.as_deref())?,
            earlier_runs: file.earlier_runs.as_ref().map(|path| folder.join(path.get_ref())),
            title: file.title,
            folder,
            file_name: None,
            seed: file.seed,
            input_names: declared.names,
            inputs: declared.inputs,
            forms: declared.forms,
            transforms: BTreeMap::new(),
            input_files: declared.files,
            correlation: declared.correlation,
            outputs,
            models,
            max_tasks: file.max_tasks.map_or(DEFAULT_MAX_TASKS, usize::from),
        };
        if let Err(error) = study.job().draw(Stream::PILOT, 0..0) {
            return Err(match &file.statistics {
                Some(statistics) => text.error(statistics, error),
                None => error.into(),
            });
        }
        if study.models[0].noisy && !study.has_seed() && !study.aim.sobol_statistics().is_empty() {
            let problem = "the Sobol indices of a noisy model need its noise to be an input; add one \
                           with `distribution = \"seed\"`, and seed the model from it";
            return Err(text.error(&file.model[0].name, problem));
        }
        Ok(study)
    }

    /// The value of an input, which counts from 0, as the user and the simulators see it.
    ///
    /// # Panics
    /// If there is no such input, or it has labels and the value is not the place of one.
    pub fn shown(&self, input: usize, value: f64) -> Shown<'_> {
        self.forms[input].show(value)
    }

    /// Whether the simulators' noise is an input.
    pub(crate) fn has_seed(&self) -> bool {
        self.forms.contains(&Form::Seed)
    }

    pub(crate) fn decks(&self) -> impl Iterator<Item = &Deck> {
        self.models.iter().filter_map(ModelSettings::deck)
    }

    /// Opens a file of runs, whose cells may be the study's labels and its models' names.
    pub(crate) fn open_sheet(&self, path: &Path) -> sheet::Result<Sheet> {
        let labels = self.forms.iter().flat_map(Form::labels);
        let labels = labels.chain(self.models.iter().map(|model| &model.name));
        Sheet::open_labelled(path, &Vec::from_iter(labels.map(String::as_str)))
    }

    /// The files and folders that are no part of any model, by their whole paths.
    pub(crate) fn ignored(&self, records: &Records) -> BTreeSet<PathBuf> {
        // A cheap model may be built on the earlier runs, and is then another when they are.
        let is_free = |path: &&PathBuf| !self.models.iter().any(|model| model.mentions(path));
        let paths = records.general().ignored.iter().chain(&self.file_name);
        let paths = paths.chain(self.earlier_runs.iter().filter(is_free));
        let paths = paths.chain(self.models.iter().flat_map(|model| &model.writes));
        let paths = paths.chain(self.decks().flat_map(Deck::results));
        paths.map(|path| self.folder.join(path)).collect()
    }

    /// Notes for good that a file is no part of any model.
    pub(crate) fn ignore(&self, records: &mut Records, path: &Path) {
        let path = path.strip_prefix(&self.folder).unwrap_or(path);
        if path.to_str().is_some() {
            records.edit_general().ignored.insert(path.into());
        }
    }

    /// The library's form of the study.
    pub(crate) fn job(&self) -> mfmc::Study<'_> {
        let aim = &self.aim;
        mfmc::Study {
            seed: self.seed,
            statistics: aim.statistics.clone(),
            relative_error: aim.relative_error,
            outputs: aim.outputs.iter().map(|(_, goal)| goal.clone()).collect(),
            planner: Planner {
                method: aim.method,
                min_samples: aim.min_samples,
                ..Planner::default()
            },
            pilot_size: aim.pilot,
            // Each round is a person's export, and fixing the pilot asks for just one more.
            revise: aim.pilot.is_none() || self.models.iter().all(|model| model.backend.is_some()),
            reuse_pilot: aim.reuse_pilot,
            on_failure: if aim.continues { OnFailure::Continue } else { OnFailure::Stop },
            sampling: self.sampling.unwrap_or_default(),
            surrogate: self.surrogate,
            confidence: self.confidence,
            ..mfmc::Study::new(&self.inputs)
        }
    }
}

fn output_names(text: Text<'_>, names: &Spanned<Vec<Spanned<String>>>) -> Result<Vec<String>> {
    if names.get_ref().is_empty() {
        return Err(text.error(names, "name at least one output, or leave `outputs` out"));
    }
    text.names(names.get_ref())
}

#[cfg(test)]
mod tests {
    use mfmc::Statistic;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{config, damaged};

    const STUDY: &str = r#"budget = 200
statistics = ["mean", { quantile = 0.9 }]
[[input]]
name = "a"
distribution = "uniform"
lower = -1
upper = 1.5
[[input]]
name = "b"
distribution = "normal"
mean = 0
std_dev = 2
[[correlation]]
inputs = ["a", "b"]
value = 0.5
[[model]]
name = "fine"
command = ["./fine"]
timeout = 10
engine = "slurm"
slurm = { cpus_per_task = 4, exclusive = true }
[[model]]
name = "served"
umbridge = { url = "http://127.0.0.1:4242", config = { level = 1 } }
"#;

    fn parse(text: &str) -> Result<Study> {
        Study::read(text, Path::new("."))
    }

    #[test]
    fn a_study_is_read_as_windows_saves_it() {
        let study = parse(&format!("\u{feff}{}", STUDY.replace('\n', "\r\n"))).unwrap();
        assert_eq!(study.aim.statistics, [Statistic::Mean, Statistic::Quantile(0.9)]);
        assert_eq!(study.correlation, [[1.0, 0.5], [0.5, 1.0]]);
        assert_eq!(
            study.models[0].sbatch_options.as_ref().unwrap(),
            &["--cpus-per-task=4", "--exclusive"]
        );
        assert_eq!(study.models[1].sbatch_options, None);
    }

    #[test]
    fn a_mistake_gives_its_line_and_the_remedy() {
        for (right, wrong, line, remedy) in [
            ("budget", "budgt", 1, "`budget`, `rmse`"),
            ("200", "-1", 1, "positive"),
            ("\"mean\"", "\"median\"", 2, "`variance`"),
            ("\"mean\"", "\"sobol\"", 2, "correlated"),
            ("0.9", "90", 2, "between 0 and 1"),
            ("\"uniform\"", "\"flat\"", 5, "`uniform`"),
            ("lower", "low", 6, "`lower` or `upper`"),
            ("1.5", "\"1.5\"", 7, "invalid type"),
            ("1.5", "-2", 3, "input \"a\""),
            ("name = \"b\"", "name = \"a\"", 9, "used twice"),
            ("\"a\", \"b\"", "\"a\", \"c\"", 14, "not one of the inputs"),
            ("timeout", "time_out", 19, "`timeout`"),
            ("timeout = 10", "manual = true", 17, "exactly one of"),
            ("exclusive", "array", 21, "for itself"),
            ("exclusive", "cluster", 21, "for itself"),
            ("config", "options", 24, "`config`"),
        ] {
            let error = format!("{:#}", parse(&STUDY.replacen(right, wrong, 1)).unwrap_err());
            assert!(
                error.contains(&format!("line {line}")) && error.contains(remedy),
                "{wrong}: {error}"
            );
        }
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn a_damaged_study_gives_an_error_or_can_be_sampled(text in damaged(STUDY)) {
            if let Ok(study) = parse(&text) {
                let samples = study.job().draw(Stream::PILOT, 0..2).unwrap();
                prop_assert_eq!(samples.len(), 2 * study.input_names.len());
            }
        }
    }
}
