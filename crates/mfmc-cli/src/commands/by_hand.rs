//! `mfmc export` and `mfmc import`: inputs out and outputs back, for models that are run by hand.

use std::io::stdout;
use std::path::PathBuf;

use anyhow::Result;
use mfmc_project::{Imported, Project, Study};

use super::{Answers, StudyArgs, options, print};
use crate::terminal::say;

#[derive(clap::Args)]
pub(crate) struct ExportArgs {
    #[command(flatten)]
    study: StudyArgs,
    #[command(flatten)]
    answers: Answers,
}

#[derive(clap::Args)]
pub(crate) struct ImportArgs {
    #[command(flatten)]
    study: StudyArgs,
    /// A CSV file with the column `id` from `mfmc export`, and a column for each output
    file: PathBuf,
    /// Correct outputs that were imported before
    #[arg(long)]
    replace: bool,
}

pub(super) fn export(args: &ExportArgs) -> Result<()> {
    match args.study.with(args.answers.options(), |project| project.export(stdout().lock()))? {
        None => say("No more runs are needed; `mfmc run` writes the report."),
        Some(0) => say("No runs by hand are needed now; `mfmc run` takes the next step."),
        Some(count) => say(format!(
            "Exported {count} runs. Add their outputs, `mfmc import` the file, and export again."
        )),
    }
    Ok(())
}

pub(super) fn import(args: &ImportArgs) -> Result<()> {
    let project = Project::reopen(Study::open(&args.study.study)?, args.study.out(), options())?;
    let Imported { new, known, blank } = project.import(&args.file, args.replace)?;
    print(format!(
        "Imported {new} runs; {known} were in the store already, and {blank} have no outputs yet."
    ))
}
