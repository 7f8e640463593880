"""The Ishigami models as a Dakota driver: driver.py MODEL PARAMS RESULTS."""

import sys
from pathlib import Path

from ishigami import ishigami

model, parameters, results = sys.argv[1:]
lines = [line.split() for line in Path(parameters).read_text().splitlines()]
values = {tag: float(value) for value, tag in lines[1 : 1 + int(lines[0][0])]}
Path(results).write_text(f"{ishigami(model, **values)!r} response_fn_1\n")
