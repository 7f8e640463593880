//! The `mfmc` command: the arguments, prompts and progress bars in front of `mfmc-project`.
//!
//! It is a library so that the Python package can install the same command.

mod commands;
mod interrupt;
mod own_output;
mod progress;
mod terminal;

use std::ffi::OsString;
use std::sync::OnceLock;

use clap::Parser;

pub use own_output::files as own_output;

/// What shells expect of a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

/// The words that start this command, where the running program is not the command itself.
static PROGRAM: OnceLock<Vec<OsString>> = OnceLock::new();

/// Runs the command, and returns its exit status. The first argument is the command's name.
///
/// It takes over the process's signals, and exits at once for help or a wrong argument.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Err(error) = commands::Command::parse_from(arguments).run() else { return 0 };
    terminal::say(format!("error: {error:#}"));
    match error.downcast_ref() {
        Some(mfmc_project::Error::Interrupted) => INTERRUPTED,
        _ => 1,
    }
}

/// The same inside an interpreter, where `program` is what starts the command on Slurm's nodes.
pub fn main_within(program: Vec<OsString>, arguments: impl IntoIterator<Item = OsString>) -> u8 {
    PROGRAM.get_or_init(|| program);
    main(arguments)
}
