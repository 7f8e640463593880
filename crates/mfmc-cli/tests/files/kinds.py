"""A model of a whole number, a label and a real, which echoes them: kinds.py ERROR."""

import csv
import os
import sys

FACTORS = {"oak, dry": 1.0, "=steel": 3.0, "average": -2.0}

rows = csv.DictReader(sys.stdin)
writer = csv.writer(sys.stdout)
writer.writerow(["material", "y", "z"])
with open(os.environ["LOGS"] + "/calls.log", "a") as log:
    for row in rows:
        y = int(row["bolts"]) * FACTORS[row["material"]] + float(row["load"])
        writer.writerow([row["material"], y + float(sys.argv[1]) * y * y, 1000 * y])
        print(sys.argv[1], file=log)
