//! Times mfmc beside its peers, on the same inputs and at equal accuracy: `cargo xtask compare`.

mod bases;
mod estimators;
mod inference;
mod peers;
mod row;
mod sobol;
mod solvers;
mod timing;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use clap::builder::PossibleValuesParser;

use peers::Peers;
use row::Row;

/// Measures the rows of one group.
type Measure = fn(&Peers) -> Result<Vec<Row>>;

/// Every group of rows, by the name that selects it.
const GROUPS: &[(&str, Measure)] = &[
    // The solvers.
    ("nls", solvers::nls),
    ("burgers", solvers::burgers),
    ("burgers-2d", solvers::burgers_2d),
    // The estimators.
    ("sobol", sobol::rows),
    // Operator inference.
    ("prediction", inference::prediction),
    ("fit", inference::fit),
    // The bases of reduced models.
    ("pod", bases::pod),
    ("deim", bases::deim),
];

/// Time mfmc beside its peers, on one thread and at equal accuracy.
#[derive(Parser)]
#[command(bin_name = "cargo xtask compare", args_conflicts_with_subcommands = true)]
struct Args {
    #[command(subcommand)]
    accuracy: Option<estimators::Command>,
    /// The groups to run. By default, all.
    #[arg(value_parser = PossibleValuesParser::new(GROUPS.iter().map(|group| group.0)))]
    groups: Vec<String>,
    /// The folder for compare.csv, compare.svg and compare.png.
    #[arg(long, default_value = "results/compare")]
    out: PathBuf,
    /// A Python that has the peers. By default they are installed under target/peers.
    #[arg(long)]
    python: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Args::parse()) {
        Ok(0) => return ExitCode::SUCCESS,
        Ok(failed) => eprintln!("{failed} of the rows missed their accuracy or their target"),
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}

/// Measures and writes the rows, and returns how many of them fail.
fn run(args: Args) -> Result<usize> {
    if let Some(estimators::Command::Estimators(args)) = &args.accuracy {
        return estimators::run(args);
    }
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let peers = Peers::new(args.python)?;

    let mut rows = Vec::new();
    for (name, measure) in GROUPS {
        if args.groups.is_empty() || args.groups.iter().any(|group| group == name) {
            eprintln!("timing {name}");
            rows.extend(measure(&peers)?);
        }
    }

    let (table, figure) = (row::table(&rows), row::figure(&rows));
    print!("{table}");
    std::fs::create_dir_all(&args.out)?;
    report::write_file(args.out.join("compare.csv"), table.csv())?;
    report::write_file(args.out.join("compare.svg"), figure.svg())?;
    report::write_file(args.out.join("compare.png"), figure.png()?)?;

    Ok(rows.iter().filter(|row| !row.passes()).count())
}
