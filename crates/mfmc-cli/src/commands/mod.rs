//! The command line, with a module for each command.

mod allocate;
mod by_hand;
mod init;
mod run;

use std::io::{Write, stdout};
use std::path::PathBuf;

use anyhow::Result;
use clap::CommandFactory;

use crate::session::Session;
use crate::store::Store;
use crate::study::Study;
use crate::{engine, interrupt};

/// Multi-fidelity Monte Carlo on your own simulators
#[derive(clap::Parser)]
#[command(name = "mfmc", version)]
pub(crate) enum Command {
    /// Write a commented study that runs as it is
    Init(init::Args),
    /// Run a study: pilot, plan, sample and report. Run it again to resume or extend it
    Run(run::Args),
    /// Print the inputs that models run by hand still need, as CSV
    Export(StudyArgs),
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
                interrupt::catch()?;
                engine::slurm::run_task(folder, index)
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

impl StudyArgs {
    fn open(&self) -> Result<(Session, Store)> {
        let study = Study::open(&self.study)?;
        let out = self.out.clone().unwrap_or_else(|| {
            let mut name = self.study.file_stem().unwrap_or_default().to_owned();
            name.push("-results");
            self.study.with_file_name(name)
        });
        let store = Store::open(&out)?;
        Ok((Session::new(study, out, &store)?, store))
    }
}

/// Prints a result. Unlike `print!`, it does not panic if the reader has gone.
fn print(text: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(stdout(), "{}", text.to_string().trim_end())?)
}
