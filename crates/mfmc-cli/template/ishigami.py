"""Three versions of the Ishigami function, which stand in for your simulators."""

import csv
import sys
from math import sin

MODELS = {"fine": (5.0, 0.1, 4), "medium": (4.75, 0.1, 4), "coarse": (3.0, 0.9, 2)}


def ishigami(model: str, z1: float, z2: float, z3: float) -> float:
    a, b, power = MODELS[model]
    return sin(z1) + a * sin(z2) ** 2 + b * z3**power * sin(z1)


if __name__ == "__main__":
    # The samples arrive as CSV. Print the names of the outputs, then a row for each sample.
    print("y")
    for row in csv.DictReader(sys.stdin):
        z1, z2, z3 = float(row["z1"]), float(row["z2"]), float(row["z3"])
        print(ishigami(sys.argv[1], z1, z2, z3))
