"""Prints x to a power, logs each sample, and misbehaves on request: power.py POWER [FAULT]."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

power, fault = sys.argv[1], "".join(sys.argv[2:])
rows = [line.strip().split(",") for line in sys.stdin.readlines()[1:]]
logs = Path(os.environ["LOGS"])


def log(name: str, line: object) -> None:
    with open(logs / f"{name}.log", "a") as file:
        file.write(f"{line}\n")


log("calls", "start")
if fault == "flaky" and not (logs / f"flaked-{power}.log").exists():
    log(f"flaked-{power}", "")
    sys.exit("the licence server is busy")
if fault == "hang":
    child = subprocess.Popen(["sleep", "60"])
    log("children", child.pid)
    child.wait()
if fault == "flood":
    for _ in range(300):
        sys.stderr.write("step\n" * 10_000)
    sys.exit(f"the last words, after {os.fstat(2).st_size} stored bytes")

lines = ["y,twice" if fault == "pair" else "y"]
for number, (x, *seed) in enumerate(rows):
    log("calls", f"{power} {x}")
    y = float(x) ** float(power)
    if fault == "noisy":
        y += random.Random(int(seed[0]) if seed else None).gauss(0, 0.25)
    if fault == "fifty" and number == 50 and not (logs / "crashed.log").exists():
        log("crashed", "")
        print(*lines, sep="\n")
        sys.exit(3)
    if fault == "silent" and 0.49 < float(x) < 0.51:
        os._exit(4)
    if float(x) > 0.8 and fault in ("crash", "nan", "short", "skip", "garbled"):
        print("the mesh is tangled", file=sys.stderr)
        if fault == "crash":
            print(*lines, sep="\n")
            sys.exit(3)
        lines += {"nan": ["nan"], "garbled": ["0.5 0x"]}.get(fault, [])
    else:
        lines.append(f"{y!r},{2 * y!r}" if fault == "pair" else repr(y))
if fault == "slow":
    time.sleep(0.05)
print(*lines, sep="\n")
sys.exit(fault == "skip" and len(lines) <= len(rows))
