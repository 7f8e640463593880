"""Computes the examples' reference values by plain Monte Carlo, without mfmc.

Usage: python examples/plain_monte_carlo.py flow|projectile SAMPLES
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np


def flow(random: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    """Runs the example's own finest solver."""
    source = Path(__file__).with_name("flow.py").read_text(encoding="utf-8")
    scope: dict[str, Any] = {}
    exec(source.partition("# The costs")[0].replace("import mfmc", ""), scope)
    solve = scope["solver"](64)
    flows = np.array([solve(random.standard_normal(len(scope["WAVES"]))) for _ in range(count)])
    return {"mean": flows, "probability above 2": flows > 2}


def projectile(random: np.random.Generator, count: int) -> dict[str, np.ndarray]:
    """Takes the example's fine steps, on all samples at once."""
    speed, wind = random.normal(35, 2, count), random.normal(0, 3, count)
    angle, step = np.radians(random.uniform(30, 45, count)), 0.005

    def rate(state: np.ndarray) -> np.ndarray:
        u, v = state[2:]
        drag = 0.006 * np.sqrt((u - wind) ** 2 + v**2)
        return np.array([u, v, -drag * (u - wind), -drag * v - 9.81])

    state = np.array([0 * speed, 0 * speed + 2, speed * np.cos(angle), speed * np.sin(angle)])
    ranges = np.full(count, np.nan)
    while np.isnan(ranges).any():
        after = state + step * rate(state + step / 2 * rate(state))
        lands = np.isnan(ranges) & (after[1] < 0)
        (x, y), (next_x, next_y) = state[:2, lands], after[:2, lands]
        ranges[lands] = x + (next_x - x) * y / (y - next_y)
        state = after
    return {"mean": ranges}


if __name__ == "__main__":
    study = {"flow": flow, "projectile": projectile}[sys.argv[1]]
    random, total, size = np.random.default_rng(1), int(sys.argv[2]), 2000
    parts = [study(random, min(size, total - start)) for start in range(0, total, size)]
    for name in parts[0]:
        values = np.concatenate([part[name] for part in parts])
        print(f"{name}: {values.mean():.5f} ± {values.std(ddof=1) / np.sqrt(total):.5f}")
