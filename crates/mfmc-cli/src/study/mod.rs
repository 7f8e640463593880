//! Reads and checks a study file.

mod file;
mod inputs;
mod model;
mod text;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use mfmc::{Goal, Inputs, Method, Planner, Statistic, Stream};
use toml::Spanned;

use file::{StatisticEntry, StudyFile};
pub(crate) use model::ModelSettings;
use text::Text;

const MAX_BYTES: u64 = 4 << 20;
const MAX_MODELS: usize = 32;
const MAX_PILOT: usize = 1_000_000;

/// Slurm allows 1,001 tasks in an array unless it is set up otherwise.
const DEFAULT_MAX_TASKS: usize = 1000;

#[derive(Debug)]
pub(crate) struct Study {
    pub(crate) title: Option<String>,
    /// The folder of the file, in which commands run.
    pub(crate) folder: PathBuf,
    pub(crate) file_name: PathBuf,
    pub(crate) seed: u64,
    pub(crate) input_names: Vec<String>,
    pub(crate) inputs: Inputs,
    /// The correlation matrix of the inputs, or nothing if they are independent.
    pub(crate) correlation: Vec<Vec<f64>>,
    /// The outputs to use, if not all of the high-fidelity model's.
    pub(crate) outputs: Option<Vec<String>>,
    pub(crate) models: Vec<ModelSettings>,
    pub(crate) aim: Aim,
    /// The most tasks that are with Slurm at once.
    pub(crate) max_tasks: usize,
}

/// What to estimate and how. A change here makes a new plan, which builds on the runs so far.
#[derive(Debug)]
pub(crate) struct Aim {
    pub(crate) goal: Goal,
    pub(crate) statistics: Vec<Statistic>,
    pub(crate) method: Method,
    pub(crate) min_samples: u64,
    pub(crate) pilot: Option<usize>,
    pub(crate) reuse_pilot: bool,
}

impl Study {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        let read = || {
            let file = File::open(path)?;
            ensure!(file.metadata()?.len() <= MAX_BYTES, "it is over {} MB", MAX_BYTES >> 20);
            let mut text = String::new();
            file.take(MAX_BYTES).read_to_string(&mut text)?;
            let folder = std::path::absolute(path)?.with_file_name("").canonicalize()?;
            Self::parse(&text, folder, path.file_name().unwrap_or_default().into())
        };
        read().with_context(|| format!("cannot use the study {}", path.display()))
    }

    fn parse(text: &str, folder: PathBuf, file_name: PathBuf) -> Result<Self> {
        let file: StudyFile = toml::from_str(text)?;
        let text = Text(text);
        let (input_names, inputs, correlation) = inputs::read(text, &file)?;
        let outputs = file.outputs.as_ref().map(|names| output_names(text, names)).transpose()?;

        let count = file.model.len();
        ensure!(
            (1..=MAX_MODELS).contains(&count),
            "a study needs 1 to {MAX_MODELS} [[model]] tables, and this has {count}"
        );
        text.names(file.model.iter().map(|model| &model.name))?;
        let read =
            |entry| ModelSettings::read(text, &file, entry, &input_names, outputs.as_deref());
        let models = file.model.iter().map(read).collect::<Result<_>>()?;

        let study = Self {
            aim: Aim::read(text, &file, &input_names)?,
            title: file.title,
            folder,
            file_name,
            seed: file.seed,
            input_names,
            inputs,
            correlation,
            outputs,
            models,
            max_tasks: file.max_tasks.map_or(DEFAULT_MAX_TASKS, usize::from),
        };
        if let (Err(error), Some(statistics)) =
            (study.job().draw(Stream::PILOT, 0..0), &file.statistics)
        {
            return Err(text.error(statistics, error));
        }
        Ok(study)
    }

    /// The library's form of the study.
    pub(crate) fn job(&self) -> mfmc::Study<'_> {
        let aim = &self.aim;
        mfmc::Study {
            seed: self.seed,
            statistics: aim.statistics.clone(),
            planner: Planner {
                method: aim.method,
                min_samples: aim.min_samples,
                ..Planner::default()
            },
            pilot_size: aim.pilot,
            reuse_pilot: aim.reuse_pilot,
            ..mfmc::Study::new(&self.inputs)
        }
    }
}

impl Aim {
    fn read(text: Text<'_>, file: &StudyFile, inputs: &[String]) -> Result<Self> {
        let goal = match (&file.budget, &file.rmse) {
            (Some(budget), None) => Goal::Budget(text.positive("budget", budget)?),
            (None, Some(rmse)) => Goal::Rmse(text.positive("rmse", rmse)?),
            (Some(_), Some(rmse)) => {
                return Err(text.error(rmse, "give `budget` or `rmse`, not both"));
            }
            (None, None) => bail!("give a `budget`, or an `rmse` to reach, above the first table"),
        };
        let statistics = match &file.statistics {
            Some(entries) => entries
                .get_ref()
                .iter()
                .map(|entry| statistic(text, entry, inputs))
                .collect::<Result<_>>()?,
            None => vec![Statistic::Mean],
        };
        ensure!(
            file.pilot.is_none_or(|size| (2..=MAX_PILOT).contains(&size)),
            "`pilot` must be from 2 to {MAX_PILOT}"
        );
        Ok(Self {
            goal,
            statistics,
            method: file.method,
            min_samples: file.min_samples.map_or(Planner::default().min_samples, u64::from),
            pilot: file.pilot,
            reuse_pilot: file.reuse_pilot,
        })
    }

    /// The statistics that add points to a sample.
    pub(crate) fn sobol_statistics(&self) -> Vec<&Statistic> {
        let is_sobol = |it: &&Statistic| matches!(it, Statistic::Sobol | Statistic::SobolGroups(_));
        self.statistics.iter().filter(is_sobol).collect()
    }
}

fn statistic(text: Text<'_>, entry: &StatisticEntry, inputs: &[String]) -> Result<Statistic> {
    Ok(match entry {
        StatisticEntry::Mean => Statistic::Mean,
        StatisticEntry::Variance => Statistic::Variance,
        StatisticEntry::StdDev => Statistic::StdDev,
        StatisticEntry::Sobol => Statistic::Sobol,
        StatisticEntry::SobolGroups(groups) => {
            let indices =
                |group: &Vec<_>| group.iter().map(|name| text.input(name, inputs)).collect();
            Statistic::SobolGroups(groups.iter().map(indices).collect::<Result<_>>()?)
        }
        StatisticEntry::Exceedance(threshold) => Statistic::Exceedance(*threshold),
        StatisticEntry::Quantile(probability) => Statistic::Quantile(*probability),
    })
}

fn output_names(text: Text<'_>, names: &Spanned<Vec<Spanned<String>>>) -> Result<Vec<String>> {
    if names.get_ref().is_empty() {
        return Err(text.error(names, "name at least one output, or leave `outputs` out"));
    }
    text.names(names.get_ref())
}

#[cfg(test)]
mod tests {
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
        Study::parse(text, PathBuf::new(), PathBuf::new())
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
