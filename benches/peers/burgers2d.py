"""The Burgers equations in two dimensions with Numba."""

from typing import TypeAlias

import harness

# isort: split
import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
SIDE = 256
FINAL_TIME = 0.25
WAVES = [(1, 0), (0, 1), (1, 1), (1, -1), (2, 0), (0, 2)]
# The damping of second-order Runge-Kutta-Chebyshev (Sommeijer, Shampine and Verwer, 1998).
DAMPING = 2 / 13
kernel = njit(fastmath=True, error_model="numpy")


def gradients() -> Floats:
    """What each of a1, b1, ..., b6 adds to the flow, with a rim of periodic copies."""
    y, x = np.mgrid[-1 : SIDE + 1, -1 : SIDE + 1] * (2 * np.pi / SIDE)
    return np.array(
        [
            [along * slope / (kx * kx + ky * ky) for along in (kx, ky)]
            for kx, ky in WAVES
            for slope in (-np.sin(kx * x + ky * y), np.cos(kx * x + ky * y))
        ]
    )


GRADIENTS = gradients()


def initial(row: Floats) -> Floats:
    coefficients = 0.1 * row[1:]
    coefficients[[0, 2]] += [1.0, 0.5]
    return np.tensordot(coefficients, GRADIENTS, 1)


@kernel
def stage(
    viscosity: float,
    weights: tuple[float, float, float, float, float],
    start: Floats,
    slope: Floats,
    older: Floats,
    last: Floats,
    out: Floats,
) -> None:
    """One pass for a weighted sum of four arrays and the rate at the last, and then its rim."""
    of_start, of_slope, of_older, of_last, of_rate = weights
    diffusion, convection = of_rate * viscosity * SIDE**2, of_rate * SIDE / 2
    for i in range(1, SIDE + 1):
        u, v = last[0, i], last[1, i]
        for field in range(2):
            south, row, north = last[field, i - 1], last[field, i], last[field, i + 1]
            first, second, third = start[field, i], slope[field, i], older[field, i]
            target = out[field, i]
            for j in range(SIDE):
                west, here, east = row[j], row[j + 1], row[j + 2]
                below, above = south[j + 1], north[j + 1]
                target[j + 1] = (
                    of_start * first[j + 1]
                    + of_slope * second[j + 1]
                    + of_older * third[j + 1]
                    + (of_last - 4 * diffusion) * here
                    + diffusion * (west + east + below + above)
                    + convection * (u[j + 1] * (west - east) + v[j + 1] * (below - above))
                )
            target[0], target[-1] = target[-2], target[1]
    for field in range(2):
        for j in range(SIDE + 2):
            out[field, 0, j], out[field, -1, j] = out[field, -2, j], out[field, 1, j]


@kernel
def chebyshev(flow: Floats, viscosity: float, steps: int) -> Floats:
    """Equal steps, each with the fewest stages that are stable."""
    h = FINAL_TIME / steps
    stages = max(2, 1 + int(np.sqrt(1 + 1.54 * h * 8 * viscosity * SIDE**2)))
    w0 = 1 + DAMPING / stages**2
    value, rise, bend = np.zeros((3, stages + 1))
    value[0], value[1], rise[1] = 1, w0, 1
    for j in range(2, stages + 1):
        value[j] = 2 * w0 * value[j - 1] - value[j - 2]
        rise[j] = 2 * w0 * rise[j - 1] - rise[j - 2] + 2 * value[j - 1]
        bend[j] = 2 * w0 * bend[j - 1] - bend[j - 2] + 4 * rise[j - 1]
    w1 = rise[stages] / bend[stages]
    b = bend / rise**2
    b[:2] = b[2]

    # The first stage stands in for the slope at the start, which saves a pass.
    start, first = flow.copy(), np.zeros_like(flow)
    spare = [np.zeros_like(flow) for _ in range(3)]
    for _ in range(steps):
        stage(viscosity, (0.0, 0.0, 0.0, 1.0, h * b[1] * w1), start, start, start, start, first)
        older, last = start, first
        for j in range(2, stages + 1):
            mu, nu, gain = 2 * w0 * b[j] / b[j - 1], -b[j] / b[j - 2], 2 * w1 * b[j] / b[j - 1]
            lag = -(1 - b[j - 1] * value[j - 1]) * gain / (b[1] * w1)
            weights = (1 - mu - nu - lag, lag, nu, mu, h * gain)
            stage(viscosity, weights, start, first, older, last, spare[j % 3])
            older, last = last, spare[j % 3]
        start, spare[stages % 3] = last, start
    return start


def extrapolated(rows: Floats, counts: list[int], weights: list[float]) -> Floats:
    def solve(row: Floats) -> float:
        flow = initial(row)
        runs = [w * chebyshev(flow, row[0], n) for n, w in zip(counts, weights, strict=True)]
        return float(np.sum(np.asarray(sum(runs))[:, 1:-1, 1:-1] ** 2) / (2 * SIDE**2))

    return np.array([solve(row) for row in rows])


def main() -> None:
    rows = np.array(harness.request()["rows"])
    weights = [-1 / 3, 4 / 3]
    baseline = harness.time_solver(
        "Numba, extrapolated RKC", lambda rows: extrapolated(rows, [40, 80], weights), rows
    )
    harness.answer({"converged": extrapolated(rows, [400, 800], weights), "runs": [baseline]})


if __name__ == "__main__":
    main()
