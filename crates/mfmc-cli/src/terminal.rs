//! Messages and questions on standard error.

use std::fmt::Display;
use std::io::{IsTerminal, Write, stderr, stdin};
use std::sync::atomic::Ordering;

use mfmc_project::{Error, Options};

use crate::interrupt::IS_PROMPTING;

/// Prints a message. Unlike `eprintln!`, it does not panic if the reader has gone.
pub(crate) fn say(text: impl Display) {
    let _ = writeln!(stderr(), "{text}");
}

/// Puts the question that an error stands for to a terminal. Returns whether `options` now answer it.
pub(crate) fn answer(error: &Error, options: &mut Options) -> bool {
    if !(stdin().is_terminal() && stderr().is_terminal()) {
        return false;
    }
    let change = match error {
        Error::Changed(change) | Error::OverBudget { change: Some(change), .. } => change,
        Error::OverBudget { .. } => {
            say(error);
            options.overspend = ask("Go past the budget? [y/n]") == Some(true);
            return options.overspend;
        }
        _ => return false,
    };
    say(format!("{change}."));
    let mut rerun = Vec::new();
    for model in &change.models {
        match ask(&format!("Run {model:?} again, on top of the budget (y), or keep its runs (n)?"))
        {
            Some(true) => rerun.push(model.clone()),
            Some(false) => {}
            None => return false,
        }
    }
    options.keep_runs |= rerun.len() < change.models.len();
    options.rerun.extend(rerun);
    true
}

/// Yes or no. Any other reply stops the run.
fn ask(question: &str) -> Option<bool> {
    let mut reply = String::new();
    IS_PROMPTING.store(true, Ordering::Relaxed);
    let read = write!(stderr(), "{question} ").and_then(|()| stdin().read_line(&mut reply));
    IS_PROMPTING.store(false, Ordering::Relaxed);
    match read.map(|_| reply.trim().to_lowercase()).ok()?.as_str() {
        "y" | "yes" => Some(true),
        "n" | "no" => Some(false),
        _ => None,
    }
}
