//! The command line, with a module for each command.

mod allocate;
mod by_hand;
mod init;
mod run;

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;
use mfmc_project::{Options, Project, Study};

use crate::{interrupt, progress, terminal};

/// Multi-fidelity Monte Carlo on your own simulators
#[derive(clap::Parser)]
#[command(name = "mfmc", version)]
pub(crate) enum Command {
    /// Write a commented study that runs as it is
    Init(init::Args),
    /// Run a study: pilot, plan, sample and report. Run it again to resume or extend it
    Run(run::Args),
    /// Show what is done, running and pending, and what it has cost. It runs nothing
    Status(run::ShowArgs),
    /// Write the results and the report from the stored runs. It runs nothing
    Report(run::ShowArgs),
    /// Print the inputs that models run by hand still need, as CSV
    Export(by_hand::ExportArgs),
    /// Take back the outputs of runs by hand
    Import(by_hand::ImportArgs),
    /// Plan the samples of each model, from a covariance or a pilot
    Allocate(allocate::Args),
    /// Reproduce the paper's tables and figures
    Reproduce(experiments::reproduce::Args),
    /// Print a script that makes a shell complete these commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Evaluate one task of a Slurm job array
    #[command(hide = true)]
    Task { folder: PathBuf, index: usize },
}

impl Command {
    pub(crate) fn run(self) -> Result<()> {
        match self {
            Self::Init(args) => init::run(&args),
            Self::Run(args) => run::run(&args),
            Self::Status(args) => run::status(&args),
            Self::Report(args) => run::report(&args),
            Self::Export(args) => by_hand::export(&args),
            Self::Import(args) => by_hand::import(&args),
            Self::Allocate(args) => allocate::run(&args),
            Self::Reproduce(args) => {
                Ok(experiments::reproduce::run(&args, &mut std::io::stdout())?)
            }
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "mfmc", &mut script);
                Ok(stdout().write_all(&script)?)
            }
            Self::Task { folder, index } => {
                Ok(mfmc_project::run_task(folder, index, &interrupt::catch()?)?)
            }
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct StudyArgs {
    /// The study file
    #[arg(value_name = "STUDY.toml")]
    study: PathBuf,
    /// The folder of the stored runs and the results [default: STUDY-results, beside the study]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

/// Answers to the questions that a study may raise.
#[derive(clap::Args)]
pub(crate) struct Answers {
    /// Put this model's stored runs aside and pay for new ones. It may be given for several models
    #[arg(long, value_name = "MODEL")]
    rerun: Vec<String>,
    /// Go on using the stored runs, whatever has changed
    #[arg(long)]
    keep_runs: bool,
    /// Let what went to unused and failed runs come on top of the budget
    #[arg(long)]
    overspend: bool,
}

impl StudyArgs {
    fn out(&self) -> PathBuf {
        self.out.clone().unwrap_or_else(|| Project::default_out(&self.study))
    }

    /// Does something with the study. A terminal is asked the questions that come up.
    fn with<T>(
        &self,
        mut options: Options,
        act: impl Fn(Project) -> mfmc_project::Result<T>,
    ) -> Result<T> {
        loop {
            match Project::open(Study::open(&self.study)?, self.out(), options.clone())
                .and_then(&act)
            {
                Err(error) if terminal::answer(&error, &mut options) => {}
                result => return Ok(result?),
            }
        }
    }
}

fn options() -> Options {
    Options {
        events: Some(progress::listener()),
        own_output: crate::own_output::files(),
        task_command: crate::PROGRAM.get().map(|words| [&words[..], &["task".into()]].concat()),
        ..Options::default()
    }
}

impl Answers {
    fn options(&self) -> Options {
        let Self { keep_runs, overspend, .. } = *self;
        Options { rerun: self.rerun.clone(), keep_runs, overspend, ..options() }
    }
}

/// Prints a result. Unlike `print!`, it does not panic if the reader has gone.
fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(stdout(), "{}", text.to_string().trim_end())?)
}
