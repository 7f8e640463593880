"""Measures what `mfmc run` itself spends on each run of a cheap command. It needs Linux.

Usage: python3 benches/overhead.py target/release/mfmc [RUNS ...]

The model is `cut`, which prints the first of three inputs. With one batch at a time, all the wall
time that is not `cut`'s CPU time counts as ours, waiting for the disk included.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

STUDY = """budget = {runs}
input = [
    {{ name = "a", distribution = "uniform", lower = 0, upper = 1 }},
    {{ name = "b", distribution = "normal", mean = 0, std_dev = 1 }},
    {{ name = "c", distribution = "uniform", lower = 0, upper = 1 }},
]
model = [{{ name = "first", command = ["cut", "-d,", "-f1"], cost = 1 }}]
"""
MOST_MICROSECONDS = 1.0
MOST_MEGABYTES = 50.0


def measure(mfmc: Path, runs: int, folder: Path) -> tuple[float, float]:
    """Our microseconds for each run, and the peak memory in megabytes."""
    (folder / "study.toml").write_text(STUDY.format(runs=runs))
    start = time.perf_counter()
    command = [str(mfmc), "run", "study.toml", "--jobs", "1"]
    run = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
    seconds = time.perf_counter() - start

    # Until the process is reaped, its children's times can be read apart from its own.
    fields = Path(f"/proc/{run.pid}/stat").read_text().rpartition(")")[2].split()
    model_seconds = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    _, status, usage = os.wait4(run.pid, 0)
    if status != 0:
        sys.exit(run.communicate()[1].decode())
    return 1e6 * (seconds - model_seconds) / runs, usage.ru_maxrss * 1024 / 1e6


def main() -> None:
    mfmc = Path(sys.argv[1]).resolve()
    for runs in [int(float(text)) for text in sys.argv[2:] or ["1e7"]]:
        with tempfile.TemporaryDirectory() as folder:
            microseconds, megabytes = measure(mfmc, runs, Path(folder))
        print(f"{runs:>11,} runs: {microseconds:.2f} µs each, {megabytes:.0f} MB")
        if microseconds > MOST_MICROSECONDS or megabytes > MOST_MEGABYTES:
            sys.exit(f"that is over {MOST_MICROSECONDS} µs or {MOST_MEGABYTES} MB")


if __name__ == "__main__":
    main()
