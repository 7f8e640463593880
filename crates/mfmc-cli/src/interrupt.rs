//! Turns Ctrl-C into a flag that long loops look at.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::consts::{SIGINT, SIGTERM};

static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// From now on, Ctrl-C and SIGTERM raise the flag in place of ending the process.
pub(crate) fn catch() -> std::io::Result<()> {
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&FLAG))?;
    }
    Ok(())
}

pub(crate) fn is_raised() -> bool {
    FLAG.load(Ordering::Relaxed)
}
