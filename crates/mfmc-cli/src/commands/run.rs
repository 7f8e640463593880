//! `mfmc run`, which takes a study to its report, and `status` and `report`, which run nothing.

use std::fmt::Display;
use std::num::NonZeroUsize;

use anyhow::Result;
use mfmc_project::{Options, Project, Study, Summary};
use serde::Serialize;

use super::{Answers, StudyArgs, options, print};
use crate::interrupt;
use crate::terminal::say;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    study: StudyArgs,
    /// The batches to run at once [default: one for each core, or 1 with Dakota or UM-Bridge
    /// models]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Run nothing, and show the runs that come next and their cost
    #[arg(long, conflicts_with = "pilot_only")]
    dry_run: bool,
    /// Run the pilot alone, and show the plan and its cost
    #[arg(long)]
    pilot_only: bool,
    #[command(flatten)]
    answers: Answers,
}

#[derive(clap::Args)]
pub(crate) struct ShowArgs {
    #[command(flatten)]
    study: StudyArgs,
    /// Print it as JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(args: &Args) -> Result<()> {
    let options =
        Options { jobs: args.jobs, cancel: interrupt::catch()?, ..args.answers.options() };
    match args {
        Args { dry_run: true, .. } => show(&args.study.with(options, Project::outlook)?, args.json),
        Args { pilot_only: true, .. } => {
            show(&args.study.with(options, Project::pilot)?, args.json)
        }
        _ => finish(&args.study, &args.study.with(options, Project::run)?, args.json),
    }
}

pub(super) fn report(ShowArgs { study, json }: &ShowArgs) -> Result<()> {
    let project = Project::reopen(Study::open(&study.study)?, study.out(), options())?;
    finish(study, &project.report()?, *json)
}

pub(super) fn status(ShowArgs { study, json }: &ShowArgs) -> Result<()> {
    show(&Project::status(Study::open(&study.study)?, study.out(), options())?, *json)
}

fn finish(study: &StudyArgs, summary: &Summary, as_json: bool) -> Result<()> {
    show(summary, as_json)?;
    for warning in &summary.warnings {
        say(format!("warning: {warning}"));
    }
    say(format!("The report is {}", study.out().join(Project::REPORT).display()));
    Ok(())
}

fn show(value: &(impl Serialize + Display), as_json: bool) -> Result<()> {
    if as_json { print(serde_json::to_string_pretty(value)?) } else { print(value) }
}
