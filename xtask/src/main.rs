//! The commands behind `cargo xtask`.

use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use experiments::{audit, estimate, reproduce, solve};

/// Reproduce the paper, run its solvers, and check and time this workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Reproduce(reproduce::Args),
    Solve(solve::Args),
    Estimate(estimate::Args),
    Gains(estimate::gains::Args),
    Audit(audit::Args),
    /// Run the criterion benchmarks.
    Bench {
        /// Arguments for criterion, such as a part of a benchmark's name.
        #[arg(allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Time mfmc beside its peers.
    #[command(disable_help_flag = true)]
    Compare {
        /// The groups to run and the options; see --help.
        #[arg(allow_hyphen_values = true)]
        args: Vec<String>,
    },
    /// Check the format, the lints and the docs, and run the tests.
    Ci,
}

fn main() -> ExitCode {
    let Err(error) = run(Task::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn run(task: Task) -> Result<()> {
    let out = &mut std::io::stdout();
    match task {
        Task::Reproduce(args) => Ok(reproduce::run(&args, out)?),
        Task::Solve(args) => Ok(solve::run(&args, out)?),
        Task::Estimate(args) => Ok(estimate::run(&args, out)?),
        Task::Gains(args) => Ok(estimate::gains::run(&args, out)?),
        Task::Audit(args) => audit::run(&args, out)?.then_some(()).context("the audit failed"),
        Task::Bench { args } => cargo("bench --package mfmc-benches --bench suite --", &args),
        Task::Compare { args } => cargo("run --release --quiet --bin compare --", &args),
        Task::Ci => [
            "fmt --all --check",
            "clippy --workspace --all-targets -- --deny warnings",
            "doc --workspace --no-deps",
            "test --workspace",
        ]
        .into_iter()
        .try_for_each(|words| cargo(words, &[])),
    }
}

/// Runs cargo with these fixed words, then the user's arguments.
fn cargo(words: &str, args: &[String]) -> Result<()> {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args(words.split(' ')).args(args).env("RUSTDOCFLAGS", "--deny warnings");
    let status = command.status().context("cannot start cargo")?;
    ensure!(status.success(), "`cargo {words}` failed");
    Ok(())
}
