"""The Burgers equation with Numba and SciPy."""

from typing import TypeAlias

import harness

# isort: split
import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy import integrate

Floats: TypeAlias = NDArray[np.float64]
NODES = 129
SPACING = 1 / (NODES - 1)
FINAL_TIME = 0.5
kernel = njit(fastmath=True, error_model="numpy")

# ARS(4,4,3) of Ascher, Ruuth and Spiteri (1997). The implicit diagonal is 1/2.
EXPLICIT = np.array(
    [
        [1 / 2, 0, 0, 0],
        [11 / 18, 1 / 18, 0, 0],
        [5 / 6, -5 / 6, 1 / 2, 0],
        [1 / 4, 7 / 4, 3 / 4, -7 / 4],
    ]
)
IMPLICIT = np.array([[0, 0, 0], [1 / 6, 0, 0], [-1 / 2, 1 / 2, 0], [3 / 2, -3 / 2, 1 / 2]])


@kernel
def output(state: Floats) -> float:
    middle = NODES // 2
    return float(SPACING * (state[1:middle].sum() + 0.5 * (state[0] + state[middle])))


@kernel
def imex(rows: Floats, steps: int) -> Floats:
    """The baseline: graded steps, each with one factorisation and four Thomas solves."""
    outputs = np.empty(len(rows))
    state, stage, known = np.empty(NODES), np.empty(NODES), np.empty(NODES)
    convection, diffusion = np.zeros((4, NODES)), np.zeros((4, NODES))
    inverse, ratio = np.zeros(NODES), np.zeros(NODES)
    for sample in range(len(rows)):
        viscosity, left, right = rows[sample]
        state[:] = 0
        state[0], state[-1] = left, right
        stage[:] = state
        for step in range(steps):
            h = FINAL_TIME * (((step + 1) / steps) ** 1.5 - (step / steps) ** 1.5)
            coupling = 0.5 * h * viscosity / SPACING**2
            previous = 0.0
            for j in range(1, NODES - 1):
                inverse[j] = 1 / (1 + coupling * (2 - previous))
                previous = ratio[j] = coupling * inverse[j]
            for i in range(4):
                # Both kinds of slope are stored times h.
                for j in range(NODES - 2):
                    convection[i, j + 1] = (stage[j] ** 2 - stage[j + 2] ** 2) * (h / (4 * SPACING))
                for j in range(NODES):
                    known[j] = state[j] + EXPLICIT[i, i] * convection[i, j]
                for k in range(i):
                    a, b = EXPLICIT[i, k], IMPLICIT[i, k]
                    for j in range(NODES):
                        known[j] += a * convection[k, j] + b * diffusion[k, j]
                value = left
                for j in range(1, NODES - 1):
                    value = stage[j] = known[j] * inverse[j] + ratio[j] * value
                value = right
                for j in range(NODES - 2, 0, -1):
                    value = stage[j] = stage[j] + ratio[j] * value
                for j in range(NODES):
                    diffusion[i, j] = 2 * (stage[j] - known[j])
            for j in range(NODES):
                state[j] = stage[j]
        outputs[sample] = output(state)
    return outputs


def lower_triangle(rows: list[list[float]]) -> Floats:
    return np.array([row + [0.0] * (8 - len(row)) for row in [[], *rows]])


# Rodas5P of Steinebach (2023).
GAMMA = 0.21193756319429014
LATE = [-7.502846399306121, 2.561846144803919, -11.627539656261098]
LATE += [-0.18268767659942256, 0.030198172008377946]
POINT = lower_triangle(
    [
        [3.0],
        [2.849394379747939, 0.45842242204463923],
        [-6.954028509809101, 2.489845061869568, -10.358996098473584],
        [2.8029986275628964, 0.5072464736228206, -0.3988312541770524, -0.04721187230404641],
        LATE,
        [*LATE, 1.0],
        [*LATE, 1.0, 1.0],
    ]
)
COUPLING = lower_triangle(
    [
        [-14.155112264123755],
        [-17.97296035885952, -2.859693295451294],
        [147.12150275711716, -1.41221402718213, 71.68940251302358],
        [165.43517024871676, -0.4592823456491126, 42.90938336958603, -5.961986721573306],
        [24.854864614690072, -3.0009227002832186, 47.4931110020768, 5.5814197821558125]
        + [-0.6610691825249471],
        [30.91273214028599, -3.1208243349937974, 77.79954646070892, 34.28646028294783]
        + [-19.097331116725623, -28.087943162872662],
        [37.80277123390563, -3.2571969029072276, 112.26918849496327, 66.9347231244047]
        + [-40.06618937091002, -54.66780262877968, -9.48861652309627],
    ]
)


@kernel
def rosenbrock(rows: Floats, steps: int) -> Floats:
    """The method of `pde-solvers`, on fixed graded steps that suit this case."""
    outputs = np.empty(len(rows))
    state, point, stages = np.empty(NODES), np.empty(NODES), np.zeros((8, NODES))
    inverse, lower, upper = np.zeros(NODES), np.zeros(NODES), np.zeros(NODES)
    for sample in range(len(rows)):
        diffusion = rows[sample, 0] / SPACING**2
        state[:] = 0
        state[0], state[-1] = rows[sample, 1], rows[sample, 2]
        for step in range(steps):
            h = FINAL_TIME * (((step + 1) / steps) ** 2.5 - (step / steps) ** 2.5)
            previous = 0.0
            for j in range(1, NODES - 1):
                before = diffusion + state[j - 1] / (2 * SPACING)
                inverse[j] = 1 / (1 / (GAMMA * h) + 2 * diffusion - before * previous)
                lower[j] = before * inverse[j]
                previous = upper[j] = (diffusion - state[j + 1] / (2 * SPACING)) * inverse[j]
            for i in range(8):
                stage = stages[i]
                for j in range(NODES):
                    point[j], stage[j] = state[j], 0.0
                for k in range(i):
                    a, c = POINT[i, k], COUPLING[i, k] / h
                    for j in range(NODES):
                        point[j] += a * stages[k, j]
                        stage[j] += c * stages[k, j]
                for j in range(NODES - 2):
                    stage[j + 1] += diffusion * (point[j] - 2 * point[j + 1] + point[j + 2])
                    stage[j + 1] += (point[j] ** 2 - point[j + 2] ** 2) / (4 * SPACING)
                value = 0.0
                for j in range(1, NODES - 1):
                    value = stage[j] = stage[j] * inverse[j] + lower[j] * value
                value = 0.0
                for j in range(NODES - 2, 0, -1):
                    value = stage[j] = stage[j] + upper[j] * value
            for j in range(NODES):
                state[j] = point[j] + stages[7, j]
        outputs[sample] = output(state)
    return outputs


def lsoda(rows: Floats, tolerance: float) -> Floats:
    def rate(state: Floats, _time: float, viscosity: float) -> Floats:
        slope = np.zeros(NODES)
        slope[1:-1] = viscosity / SPACING**2 * (state[2:] - 2 * state[1:-1] + state[:-2])
        slope[1:-1] += (state[:-2] ** 2 - state[2:] ** 2) / (4 * SPACING)
        return slope

    def solve(viscosity: float, left: float, right: float) -> float:
        start = np.zeros(NODES)
        start[0], start[-1] = left, right
        options = {"ml": 1, "mu": 1, "rtol": tolerance, "atol": tolerance, "mxstep": 10_000}
        return output(integrate.odeint(rate, start, [0, FINAL_TIME], (viscosity,), **options)[1])

    return np.array([solve(*row) for row in rows])


def main() -> None:
    rows = np.array(harness.request()["rows"])
    runs = [
        harness.time_solver("Numba, IMEX", lambda rows: imex(rows, 100), rows),
        harness.time_solver("Numba, our method", lambda rows: rosenbrock(rows, 14), rows),
        harness.time_solver("SciPy LSODA", lambda rows: lsoda(rows, 1e-7), rows, stride=8),
    ]
    harness.answer({"converged": lsoda(rows, 1e-11), "runs": runs})


if __name__ == "__main__":
    main()
