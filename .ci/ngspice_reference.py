"""Plain Monte Carlo for examples/filter, with nothing of mfmc: ngspice_reference.py RUNS.

Python's own generator draws the parts, and ngspice alters the circuit for each draw.
"""

import math
import random
import re
import statistics
import subprocess
import sys
from pathlib import Path

RUNS_PER_PROCESS = 500
GAIN_BANDWIDTHS = {"standard": 1e6, "micropower": 2e5}

deck = (Path(__file__).parent.parent / "examples/filter/filter.cir").read_text()
circuit, control = re.sub(r"\{\{ \w+ \}\}", "1", deck).split(".control\n")
analysis = control.split("quit")[0]


def resistance() -> float:
    while abs((value := random.gauss(11300, 100)) - 11300) > 226:
        pass
    return value


def run() -> str:
    amplifier = "standard" if random.random() < 0.75 else "micropower"
    parts = {
        "r1": resistance(),
        "r2": resistance(),
        "c1": random.uniform(1.9e-9, 2.1e-9),
        "c2": random.uniform(0.95e-9, 1.05e-9),
        "c.x1.c1": 1e-3 / (2 * math.pi * GAIN_BANDWIDTHS[amplifier]),
    }
    changes = "".join(f"alter {part} = {value!r}\n" for part, value in parts.items())
    return f"{changes}{analysis}destroy all\n"


random.seed(0)
outputs: dict[str, list[float]] = {"passband": [], "margin": []}
for _ in range(int(sys.argv[1]) // RUNS_PER_PROCESS):
    runs = "".join(run() for _ in range(RUNS_PER_PROCESS))
    script = f"{circuit}.control\n{runs}quit\n.endc\n.end\n"
    ended = subprocess.run(
        ["ngspice", "-b"], input=script, capture_output=True, text=True, check=True
    )
    for name, value in re.findall(r"^(passband|margin) = (\S+)", ended.stdout, re.MULTILINE):
        outputs[name].append(float(value))
outputs["yield"] = [float(margin > 0) for margin in outputs["margin"]]
for name, values in outputs.items():
    error = statistics.stdev(values) / math.sqrt(len(values))
    print(f"{name}: {statistics.fmean(values):.5f} ± {error:.5f} from {len(values)} runs")
