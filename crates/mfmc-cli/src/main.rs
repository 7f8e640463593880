//! The `mfmc` command: multi-fidelity studies on the user's own simulators.
//!
//! The statistics are all in the `mfmc` library. `replay` runs its study against the `store`;
//! where runs are missing, the `engine` has each `simulator` make them, here or on Slurm.

mod commands;
mod engine;
mod interrupt;
mod keys;
mod output;
mod replay;
mod session;
mod simulator;
mod store;
mod study;
#[cfg(test)]
mod testing;
mod timing;

use std::process::ExitCode;

use clap::Parser;

/// What shells expect of a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let Err(error) = commands::Command::parse().run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    if error.is::<engine::Interrupted>() { INTERRUPTED.into() } else { ExitCode::FAILURE }
}
