//! The `mfmc` command: the arguments, prompts and progress bars in front of `mfmc-project`.

mod commands;
mod interrupt;
mod progress;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

/// What shells expect of a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

fn main() -> ExitCode {
    let Err(error) = commands::Command::parse().run() else { return ExitCode::SUCCESS };
    terminal::say(format!("error: {error:#}"));
    match error.downcast_ref() {
        Some(mfmc_project::Error::Interrupted) => INTERRUPTED.into(),
        _ => ExitCode::FAILURE,
    }
}
