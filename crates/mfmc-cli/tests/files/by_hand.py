"""Adds the Ishigami outputs to an export, and prints its rows in another order."""

import csv
import sys

from ishigami import ishigami

print("id,z1,result")
with open(sys.argv[1], newline="") as export:
    for row in reversed(list(csv.DictReader(export))):
        z1, z2, z3 = float(row["z1"]), float(row["z2"]), float(row["z3"])
        print(f"{row['id']},{z1:.3f},{ishigami(row['model'], z1, z2, z3)!r}")
