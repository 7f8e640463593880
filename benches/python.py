"""Measures what going through Python adds to the same work in Rust.

Usage: python benches/python.py target/release/native

It needs the package installed. The two sides take turns, and each time is the least of several.
The time that a sample adds includes that of NumPy's own arithmetic.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import mfmc
import numpy as np

REPEATS = 7
SAMPLES = 2**23
MOST_NANOSECONDS = 50.0
MOST_RATIO = 1.2


def race(rust: subprocess.Popen[str], task: str, work: Callable[[], object]) -> tuple[float, float]:
    """The seconds that a task takes in Rust, and through Python."""
    assert rust.stdin and rust.stdout
    theirs, ours = [], []
    for _ in range(REPEATS):
        print(task, file=rust.stdin, flush=True)
        theirs.append(float(rust.stdout.readline()))
        start = time.perf_counter()
        work()
        ours.append(time.perf_counter() - start)
    return min(theirs), min(ours)


def studies(rust: subprocess.Popen[str]) -> bool:
    model = mfmc.Model(lambda z: z[:, 0] * z[:, 1] + z[:, 2], cost=1, vectorized=True)
    inputs, is_met = {"x": mfmc.Uniform(0, 1, count=3)}, True
    for sampling in ("sobol", "random"):
        study = partial(mfmc.estimate, [model], inputs, budget=SAMPLES, sampling=sampling)
        samples = study().models[0].evaluations
        theirs, ours = (1e9 * it / samples for it in race(rust, f"{sampling} {SAMPLES}", study))
        print(f"{sampling} points: {ours:.1f} ns a sample, {ours - theirs:.1f} more than Rust")
        is_met &= ours - theirs < MOST_NANOSECONDS
    return is_met


def reduced_models(rust: subprocess.Popen[str], folder: Path) -> bool:
    snapshots, initial, parameters, inputs = (
        np.load(folder / f"{name}.npy") for name in ("snapshots", "initial", "parameters", "inputs")
    )
    model, is_met = mfmc.rom.OperatorInference.load(folder / "model"), True
    predict = partial(model.predict, initial, parameters=parameters, inputs=inputs)
    for label, task, work in [
        ("POD, by columns", "pod 20", partial(mfmc.rom.Pod.fit, snapshots.copy("F"), 20)),
        ("POD, by rows", "pod-by-rows 20", partial(mfmc.rom.Pod.fit, snapshots.copy("C"), 20)),
        ("prediction, at the end", "predict 1", partial(predict, [0, 5])),
        ("prediction, at 201 times", "predict 200", partial(predict, 5 * np.arange(201) / 200)),
    ]:
        theirs, ours = race(rust, task, work)
        print(f"{label}: {1e3 * ours:.1f} ms, {ours / theirs:.2f} times Rust's")
        is_met &= ours <= MOST_RATIO * theirs
    return is_met


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pipe = subprocess.PIPE
        with subprocess.Popen([sys.argv[1], folder], stdin=pipe, stdout=pipe, text=True) as rust:
            assert rust.stdout and rust.stdout.readline() == "ready\n"
            verdicts = [studies(rust), reduced_models(rust, Path(folder))]
    if not all(verdicts):
        sys.exit(f"that is over {MOST_NANOSECONDS} ns or {MOST_RATIO} times")


if __name__ == "__main__":
    main()
