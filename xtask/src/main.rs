//! The commands behind `cargo xtask`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use experiments::{coverage, estimate, reproduce, solve};

/// Reproduce the paper, run its solvers, and check and time this workspace.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    Reproduce(reproduce::Args),
    Solve(solve::Args),
    Estimate(estimate::Args),
    Gains(estimate::gains::Args),
    Coverage(coverage::Args),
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

fn main() -> Result<()> {
    match Task::parse() {
        Task::Reproduce(args) => Ok(reproduce::run(&args)?),
        Task::Solve(args) => Ok(solve::run(&args, &mut std::io::stdout())?),
        Task::Estimate(args) => Ok(estimate::run(&args, &mut std::io::stdout())?),
        Task::Gains(args) => Ok(estimate::gains::run(&args, &mut std::io::stdout())?),
        Task::Coverage(args) => Ok(coverage::run(&args, &mut std::io::stdout())?),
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
