"""Measures `mfmc` on an unchanged folder of 100,000 files, and on a CSV file at the limit of size.

Usage: python3 benches/sizes.py target/release/mfmc
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

STUDY = """budget = 20
input = [{ name = "a", distribution = "uniform", lower = 0, upper = 1 }]
model = [{ name = "same", command = ["cat"], cost = 1 }]
"""
MOST_SECONDS = 2.0
MOST_BYTES_PER_NUMBER = 3 * 8


def measure(folder: Path, *command: str) -> tuple[float, int]:
    """The CPU seconds and the peak bytes of a command."""
    run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        sys.exit(run.communicate()[1].decode())
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024


def large_folder(mfmc: str, folder: Path) -> bool:
    (folder / "study.toml").write_text(STUDY)
    for index in range(100_000):
        path = folder / "data" / str(index // 500) / f"{index}.dat"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(str(index))
    measure(folder, mfmc, "run", "study.toml")
    seconds, _ = measure(folder, mfmc, "run", "study.toml")
    print(f"100,000 unchanged files: {seconds:.2f} s of CPU time")
    return seconds <= MOST_SECONDS


def large_table(mfmc: str, folder: Path) -> bool:
    draw = random.Random(0).random
    rows = "".join(f"{x},{x + draw() / 9},{x + draw()}\n" for x in (draw() for _ in range(10_000)))
    repeats = 255_000_000 // len(rows)
    with open(folder / "pilot.csv", "w") as file:
        file.writelines(["fine,medium,coarse\n", *[rows] * repeats])
    options = ["--pilot", "pilot.csv", "--costs", "1,0.1,0.01", "--budget", "1000"]
    _, peak = measure(folder, mfmc, "allocate", *options)
    numbers = 3 * 10_000 * repeats
    print(f"A CSV file of 255 MB: {peak / 1e6:.0f} MB, for {8 * numbers / 1e6:.0f} MB of numbers")
    return peak <= MOST_BYTES_PER_NUMBER * numbers


def main() -> None:
    mfmc = str(Path(sys.argv[1]).resolve())
    for case in (large_folder, large_table):
        with tempfile.TemporaryDirectory() as folder:
            if not case(mfmc, Path(folder)):
                sys.exit("that is over the limit")


if __name__ == "__main__":
    main()
