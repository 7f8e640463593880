//! `mfmc run`: takes a study to its report, or shows what it would run next.

use std::num::NonZeroUsize;

use anyhow::{Result, bail};
use mfmc::Results;

use super::{StudyArgs, print};
use crate::engine::Round;
use crate::interrupt;
use crate::output::{self, Outlook, Summary};
use crate::replay::{self, Effort, Reached};
use crate::session::Session;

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
}

pub(super) fn run(args: &Args) -> Result<()> {
    let (session, mut store) = args.study.open()?;
    let effort = match args {
        Args { dry_run: true, .. } => Effort::DryRun,
        Args { pilot_only: true, .. } => Effort::Pilot,
        _ => Effort::All,
    };
    let declared = session.models.iter().filter(|model| model.settings.cost.is_some()).count();
    if declared > 0 && declared < session.models.len() {
        eprintln!(
            "warning: some costs are measured, so the budget and the other costs \
             are taken as seconds"
        );
    }
    interrupt::catch()?;
    let outlook = match replay::advance(&session, &mut store, effort, args.jobs.map(usize::from))? {
        Reached::Results(results, names) if effort == Effort::All => {
            return finish(&session, &results, &names, args.json);
        }
        Reached::Results(results, _) => {
            Outlook::new(&session, &store, &Round::new(), Some(results.plan))?
        }
        Reached::Round(round, plan) => Outlook::new(&session, &store, &round, plan)?,
    };
    if effort == Effort::All {
        bail!(
            "the study waits for {} runs by hand; `mfmc export` lists them, and `mfmc import` \
             takes their outputs",
            outlook.runs()
        );
    }
    if args.json { print(serde_json::to_string_pretty(&outlook)?) } else { print(outlook) }
}

fn finish(session: &Session, results: &Results, names: &[String], as_json: bool) -> Result<()> {
    let summary = Summary::new(&session.study, results, names);
    let json = serde_json::to_string_pretty(&summary)? + "\n";
    let page = session.out.join("report.html");
    report::write_file(session.out.join("results.json"), &json)?;
    report::write_file(&page, output::page(&session.study, &summary, &results.pilot).html())?;
    if as_json { print(json) } else { print(&summary) }?;
    for warning in &summary.warnings {
        eprintln!("warning: {warning}");
    }
    eprintln!("The report is {}", page.display());
    Ok(())
}
