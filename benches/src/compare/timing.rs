//! The one rule for timing. `peers/harness.py` follows it too.

use std::hint::black_box;
use std::time::Instant;

/// The seconds of the fastest call of `work`, and its result.
///
/// After one call to warm up, it is called for a second and at least three times, or only once more
/// if a call takes over two seconds.
pub(crate) fn fastest<T>(mut work: impl FnMut() -> T) -> (f64, T) {
    let result = work();
    let (mut best, mut spent, mut calls) = (f64::INFINITY, 0.0, 0);
    while spent < 1.0 || (calls < 3 && best < 2.0) {
        let start = Instant::now();
        black_box(work());
        let seconds = start.elapsed().as_secs_f64();
        (best, spent, calls) = (best.min(seconds), spent + seconds, calls + 1);
    }
    (best, result)
}
