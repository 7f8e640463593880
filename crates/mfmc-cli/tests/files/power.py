"""Prints x to a power, logs each sample, and misbehaves on request: power.py POWER [FAULT]."""

import os
import subprocess
import sys
import time

power, fault = sys.argv[1], "".join(sys.argv[2:])
samples = [float(line.split(",")[0]) for line in sys.stdin.readlines()[1:]]
with open("calls.log", "a") as log:
    log.write("".join(f"{power} {x!r}\n" for x in samples))

if fault == "slow":
    time.sleep(0.05)
if fault == "flaky" and not os.path.exists(f"flaked-{power}-{len(samples)}"):
    open(f"flaked-{power}-{len(samples)}", "w").close()
    sys.exit("the licence server is busy")
if fault == "hang":
    child = subprocess.Popen(["sleep", "60"])
    with open("children.log", "a") as log:
        log.write(f"{child.pid}\n")
    child.wait()

print("y,twice" if fault == "pair" else "y")
for x in samples:
    y = x ** float(power)
    if x > 0.8 and fault in ("crash", "nan", "short", "garbled"):
        print("the mesh is tangled", file=sys.stderr)
        if fault == "crash":
            sys.exit(3)
        print({"nan": "nan", "short": "", "garbled": "0.5 0x"}[fault])
    else:
        print(f"{y!r},{2 * y!r}" if fault == "pair" else repr(y))
