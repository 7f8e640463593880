//! The `reproduce` command: the paper's tables and figures, and a verdict on each of its claims.

mod burgers;
mod claim;
mod convergence;
mod costs;
mod defaults;
mod document;
mod ensemble;
mod flow;
mod framework;
mod nls;
mod paper;
mod pictures;
mod sensitivity;
mod session;
mod tables;

use std::io::Write;
use std::path::PathBuf;

pub use claim::{Claim, Verdict};
use document::Document;
use session::Session;

use crate::estimate::section::Section;
use crate::{Equation, Error, Result};

/// Reproduce the paper: its tables and figures, and a report that judges each claim.
#[derive(Debug, Clone, clap::Args)]
pub struct Args {
    /// Only the part on this equation.
    pub equation: Option<Equation>,
    /// A short run with few replicates, to see that everything works.
    #[arg(long)]
    pub quick: bool,
    /// The seed of all samples.
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// The replicates of every figure, in place of the paper's 20 and 100.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(2..=100_000))]
    pub replicates: Option<u32>,
    /// An earlier run's costs.json, to use in place of measured costs.
    #[arg(long, value_name = "FILE")]
    pub costs: Option<PathBuf>,
    /// The folder for the results.
    #[arg(long, value_name = "DIR", default_value = "results")]
    pub out: PathBuf,
}

/// Runs the command, and prints the claims. No earlier result is touched until all the work is done.
///
/// # Errors
/// If a file cannot be read or written, or a model fails.
pub fn run(args: &Args, out: &mut impl Write) -> Result<()> {
    let mut session = Session::new(args)?;
    let mut document = Document::new(&args.out)?;

    framework::describe(&mut document)?;
    let wanted = |equation| args.equation.is_none_or(|only| only == equation);
    let mut cases = Vec::new();
    if wanted(Equation::Nls) {
        cases.push(nls::reproduce(&mut session, &mut document)?);
    }
    if wanted(Equation::Burgers) {
        cases.push(burgers::reproduce(&mut session, &mut document)?);
    }
    defaults::describe(&mut document, &cases)?;
    if wanted(Equation::Burgers2d) {
        flow::describe(&session, &mut document)?;
    }
    let beyond = Section::measure(args.equation, args.quick, session.seed_for("estimate"))?;
    beyond.write(&mut document.page);
    document.record("timings", &beyond);

    let summary = claim::summary(document.claims());
    document.publish(&session)?;
    write!(out, "{summary}").map_err(Error::Print)?;
    eprintln!("The report is {}", args.out.join("report.html").display());
    Ok(())
}
