//! Turns the signals that ask a program to end into a token that a run watches.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use mfmc_project::Cancel;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// While it is set, nothing is running and a signal ends the process at once.
pub(crate) static IS_PROMPTING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on Ctrl-C, SIGTERM and a hang-up raise the token in place of ending the process.
pub(crate) fn catch() -> std::io::Result<Cancel> {
    let raised = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM].into_iter().chain(hang_up()) {
        flag::register_conditional_shutdown(
            signal,
            crate::INTERRUPTED.into(),
            Arc::clone(&IS_PROMPTING),
        )?;
        flag::register(signal, Arc::clone(&raised))?;
    }
    Ok(raised.into())
}

/// SIGHUP, unless `nohup` has had it ignored. Linux tells; elsewhere `nohup` shows by leaving no
/// terminal on standard error.
#[cfg(unix)]
fn hang_up() -> Option<i32> {
    use std::io::IsTerminal;

    use signal_hook::consts::SIGHUP;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status
        .lines()
        .find_map(|line| u128::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    let is_ignored =
        mask.map_or(!std::io::stderr().is_terminal(), |mask| mask >> (SIGHUP - 1) & 1 == 1);
    (!is_ignored).then_some(SIGHUP)
}

#[cfg(not(unix))]
fn hang_up() -> Option<i32> {
    None
}
