"""Prints the curve x * i, the field x * i + j, and x itself, each off by a bias: fields.py BIAS."""

import sys

bias = float(sys.argv[1])
cells = [(i, j) for i in range(6) for j in range(5)]
print(*(f"u[{i}]" for i in range(40)), *(f"T_{i}_{j}" for i, j in cells), "-lift", sep=",")
for line in sys.stdin.readlines()[1:]:
    x = float(line) + bias * float(line) ** 2
    print(*(x * i for i in range(40)), *(x * i + j for i, j in cells), x, sep=",")
