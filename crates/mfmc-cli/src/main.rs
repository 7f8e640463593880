//! The mfmc command: multi-fidelity studies on your own simulators.

fn main() {}
