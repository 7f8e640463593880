//! The threads that work for Python. Rayon's global pool is never used: it has no threads in a
//! child that `multiprocessing` forks.

use std::sync::{Arc, Mutex, PoisonError};

use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// A pool for one study. Its threads wait for models, so it cannot be the one that a model's own
/// calls of this package need.
pub(crate) fn new_pool() -> PyResult<ThreadPool> {
    ThreadPoolBuilder::new().build().map_err(|error| PyOSError::new_err(error.to_string()))
}

/// Does numerical work on this process's shared pool, while other Python threads go on.
pub(crate) fn compute<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> PyResult<T> {
    static SHARED: Mutex<Option<(u32, Arc<ThreadPool>)>> = Mutex::new(None);
    let mut shared = SHARED.lock().unwrap_or_else(PoisonError::into_inner);
    let pool = match &*shared {
        Some((process, pool)) if *process == std::process::id() => Arc::clone(pool),
        _ => {
            let pool = Arc::new(new_pool()?);
            // Dropping a parent's pool would wait on locks that its threads may have held.
            std::mem::forget(shared.replace((std::process::id(), Arc::clone(&pool))));
            pool
        }
    };
    drop(shared);
    Ok(py.detach(|| pool.install(work)))
}
