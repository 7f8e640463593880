"""Prints two outputs of the inputs, more crudely at a higher level: model.py LEVEL."""

import sys

level = int(sys.argv[1])
print("y,z")
for line in sys.stdin.readlines()[1:]:
    x = [float(cell) for cell in line.split(",")]
    y = sum(value / place for place, value in enumerate(x, 1)) + x[0] * x[-1]
    print(f"{y + 0.2 * level * x[0] ** 2!r},{y * y + level * x[-1]!r}")
