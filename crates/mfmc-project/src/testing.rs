//! What the property tests of the readers share.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

pub(crate) fn config() -> Config {
    Config {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// The text with a few bytes changed, and perhaps cut short.
pub(crate) fn damaged(text: &'static str) -> impl Strategy<Value = String> {
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"0129e-.,\"[]= \n"[..])];
    let edits = prop::collection::vec((any::<Index>(), byte), 1..4);
    (edits, 0..4 * text.len()).prop_map(|(edits, length)| {
        let mut bytes = text.as_bytes().to_vec();
        for (position, byte) in edits {
            *position.get_mut(&mut bytes) = byte;
        }
        bytes.truncate(length);
        String::from_utf8_lossy(&bytes).into_owned()
    })
}
