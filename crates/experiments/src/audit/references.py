"""Writes references.json: the true statistics of the audit's problems, without any use of mfmc.

Run it with NumPy and SciPy; it takes a minute. Each value has its error, and the variance
that one run of plain Monte Carlo gives it, which is that of its influence function.

Moments and Sobol indices come from a product of Gauss rules, split at every jump and kink, and
their error is the change from a rule with one node fewer on each piece. Tails, and the moments of
problems with too many inputs, come from eight scrambles of SciPy's Sobol' points, and their error
is the standard error. A problem that depends on one combination of its inputs is written in that.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt
from numpy.polynomial import hermite_e, legendre
from numpy.typing import NDArray
from scipy import integrate, special, stats

Array: TypeAlias = NDArray[np.float64]
Rule = tuple[Array, Array]
# For each statistic, its components as rows of the value and plain Monte Carlo's variance.
Statistics = dict[str, list[tuple[float, float]]]

SCRAMBLES = 8
POINTS = 2**19
# The relative error that rounding leaves in a long sum.
ROUNDING = 2e-15


@dataclass
class Axis:
    """An input's inverse CDF, and its Gauss rule with some extra nodes."""

    quantile: Callable[[Array], Array]
    rule: Callable[[int], Rule]


def pieces(edges: Sequence[float], nodes: int) -> Rule:
    x, w = legendre.leggauss(nodes)
    halves = np.diff(edges)[:, None] / 2
    return (np.array(edges[:-1])[:, None] + halves * (x + 1)).ravel(), (halves * w).ravel()


def uniform(nodes: int, *edges: float) -> Axis:
    """Uniform from the first edge to the last."""
    return Axis(lambda p: edges[0] + (edges[-1] - edges[0]) * p, lambda k: pieces(edges, nodes + k))


def graded(nodes: int, power: int) -> Axis:
    """Uniform on (0, 1), with the nodes crowded at a singularity at 0."""

    def rule(extra: int) -> Rule:
        x, w = pieces([0, 1], nodes + extra)
        return x**power, w * x ** (power - 1)

    return Axis(lambda p: p, rule)


def normal(nodes: int, mean: float = 0, std_dev: float = 1) -> Axis:
    def rule(extra: int) -> Rule:
        x, w = hermite_e.hermegauss(nodes + extra)
        return mean + std_dev * x, w

    return Axis(lambda p: mean + std_dev * special.ndtri(p), rule)


def weighted(distribution: Any, *edges: float) -> Axis:
    """Any distribution, all of whose mass lies between the edges."""

    def rule(extra: int) -> Rule:
        x, w = pieces(edges, 60 + extra)
        return x, w * distribution.pdf(x)

    return Axis(distribution.ppf, rule)


@dataclass
class Problem:
    """The high-fidelity model, as a function of one array for each input."""

    axes: list[Axis]
    model: Callable[..., Any]
    # The probability of the quantile and the CVaR, near which the threshold is put too.
    level: float | None = 0.9
    has_rule: bool = True
    has_indices: bool = False
    has_kurtosis: bool = True

    def outputs(self, inputs: Sequence[Array]) -> list[Array]:
        values = self.model(*inputs)
        return [np.asarray(y, float) for y in (values if isinstance(values, tuple) else [values])]

    def on_grid(self, extra: int) -> tuple[list[Array], list[Array]]:
        nodes, weights = zip(*(axis.rule(extra) for axis in self.axes), strict=True)
        return self.outputs(np.ix_(*nodes)), [w / w.sum() for w in weights]

    def at(self, points: Array) -> list[Array]:
        def part(rows: Array) -> list[Array]:
            return self.outputs([a.quantile(p) for a, p in zip(self.axes, rows.T, strict=True)])

        return list(np.hstack([part(rows) for rows in np.split(points, len(points) // 2**12)]))


def moments(outputs: list[Array], output: int, weights: Array | float) -> Statistics:
    def mean(values: Array) -> float:
        return float(np.sum(weights * values))

    def entry(value: float, influence: Array) -> tuple[float, float]:
        return value, mean((influence - mean(influence)) ** 2)

    centred = [y - mean(y) for y in outputs]
    y = centred[output]
    z = y / sqrt(mean(y * y))
    skewness, kurtosis = mean(z * z * z), mean((z * z) ** 2)
    return {
        "mean": [entry(mean(outputs[output]), y)],
        "variance": [entry(mean(y * y), y * y)],
        "skewness": [entry(skewness, z * (z * z - 3 - 1.5 * skewness * z))],
        "kurtosis": [entry(kurtosis, z * (z * z * z - 4 * skewness - 2 * kurtosis * z))],
        "covariance": [entry(mean(y * other), y * other) for other in centred],
    }


def tails(y: Array, level: float, threshold: float) -> Statistics:
    before, quantile, after = np.quantile(y, [level - 0.002, level, level + 0.002], method="hazen")
    p, excess = float(np.mean(y > threshold)), np.maximum(y - quantile, 0) / (1 - level)
    return {
        "exceedance": [(p, p * (1 - p))],
        "below": [(1 - p, p * (1 - p))],
        "quantile": [(quantile, level * (1 - level) * ((after - before) / 0.004) ** 2)],
        "cvar": [(quantile + excess.mean(), excess.var())],
    }


def indices(problem: Problem, y: Array, weights: list[Array]) -> Statistics:
    """Main and total indices by conditional means, beside Saltelli's and Jansen's estimators."""
    count, joint = len(weights), reduce(np.multiply, np.ix_(*weights))
    mean = np.sum(joint * y)
    variance = np.sum(joint * (y - mean) ** 2)
    points = np.random.default_rng(0).random((2, 2**16, count))
    a, b = (problem.at(rows)[0] - mean for rows in points)
    components = []
    for i, w in enumerate(np.ix_(*weights)):
        given = np.sum(joint * (y - mean), axis=tuple(set(range(count)) - {i})) / weights[i]
        main = np.sum(weights[i] * given**2) / variance
        total = np.sum(joint * (y - np.sum(w * y, axis=i, keepdims=True)) ** 2) / variance
        x = problem.at(np.where(np.arange(count) == i, points[1], points[0]))[0] - mean
        for index, term in [(main, b * (x - a)), (total, (x - a) ** 2 / 2)]:
            influence = (term - index * (a * a + b * b) / 2) / variance
            components.append((index, (count + 2) * influence.var()))
    return {"sobol": components}


def record(method: str, values: Array, errors: Array, argument: float = 0) -> dict[str, Any]:
    truths = [
        {
            "value": value,
            "error": float(f"{max(error, ROUNDING * abs(value)):.2g}"),
            "plain_variance": float(f"{plain:.5g}"),
        }
        for (value, plain), error in zip(values, errors, strict=True)
    ]
    return {"argument": argument, "method": method, "truths": truths}


def by_rule(problem: Problem, output: int) -> dict[str, Any]:
    def statistics(extra: int) -> Statistics:
        outputs, weights = problem.on_grid(extra)
        found = moments(outputs, output, reduce(np.multiply, np.ix_(*weights)))
        return found | (indices(problem, outputs[output], weights) if problem.has_indices else {})

    coarse, fine = ({name: np.array(it) for name, it in statistics(k).items()} for k in (0, 1))
    return {name: record("Gauss", it, abs(it - coarse[name])[:, 0]) for name, it in fine.items()}


def by_points(problem: Problem, output: int) -> dict[str, Any]:
    runs: list[Statistics] = []
    arguments: dict[str, float] = {}
    for seed in range(SCRAMBLES if problem.level or not problem.has_rule else 0):
        outputs = problem.at(stats.qmc.Sobol(len(problem.axes), bits=52, seed=seed).random(POINTS))
        runs.append({} if problem.has_rule else moments(outputs, output, 1 / POINTS))
        if level := problem.level:
            near = float(f"{np.quantile(outputs[output], level):.3g}")
            threshold = arguments.get("below", near)
            arguments = {
                "exceedance": threshold,
                "below": threshold,
                "quantile": level,
                "cvar": level,
            }
            runs[-1] |= tails(outputs[output], level, threshold)
    found = {}
    for name in runs[0] if runs else []:
        values = np.array([run[name] for run in runs])
        # Counts can agree in all the scrambles, and are then still uncertain by a point.
        least = 1 / POINTS if name in ("exceedance", "below") else 0
        errors = np.maximum(stats.sem(values[..., 0]), least)
        found[name] = record("Sobol' points", values.mean(axis=0), errors, arguments.get(name, 0))
    return found


def solve(problem: Problem) -> list[dict[str, Any]]:
    """The references of each output."""
    count = len(problem.at(np.full((2**12, len(problem.axes)), 0.5)))
    unwanted = ["covariance"] * (count == 1)
    unwanted += [] if problem.has_kurtosis else ["variance", "skewness", "kurtosis"]
    outputs = [
        (by_rule(problem, k) if problem.has_rule else {}) | by_points(problem, k)
        for k in range(count)
    ]
    return [{name: it for name, it in found.items() if name not in unwanted} for found in outputs]


def event(method: str, threshold: float, p: float, error: float = 0) -> list[dict[str, Any]]:
    values = np.array([[p, p * (1 - p)]])
    return [{"exceedance": record(method, values, np.array([error]), threshold)}]


def four_branch() -> list[dict[str, Any]]:
    """Along the diagonals u and v, the event is |v| > 3.5 or |u| > 3 + v² / 5."""
    inner, error = integrate.quad(
        lambda v: 2 * special.ndtr(-3 - v * v / 5) * stats.norm.pdf(v), -3.5, 3.5, epsabs=1e-15
    )
    return event("adaptive quadrature", 0, inner + 2 * special.ndtr(-3.5), error)


def brownian(*scores: Array) -> Array:
    """A path from its principal components, on which Sobol' points converge fastest."""
    times = np.arange(1, len(scores) + 1) / len(scores)
    variances, modes = np.linalg.eigh(np.minimum.outer(times, times))
    return np.asarray((modes * sqrt(variances))[:, ::-1] @ np.array(scores))


def asian(*scores: Array) -> Any:
    prices = 100 * exp(0.03 * np.arange(1, 33)[:, None] / 32 + 0.2 * brownian(*scores))
    return exp(-0.05) * np.maximum(prices.mean(axis=0) - 100, 0)


def digital(*scores: Array) -> Any:
    return np.prod(1 + 0.05 / 16 + 0.2 * np.diff(brownian(*scores), axis=0, prepend=0), axis=0) > 1


def darcy(*scores: Array) -> Any:
    x, j = (np.arange(256) + 0.5) / 256, np.arange(1, 17)
    resistance = exp(-sin(pi * np.outer(x, j)) / (j * sqrt(2)) @ np.array(scores)) / 256
    left = resistance[:128]
    return x @ resistance * left.sum(axis=0) / resistance.sum(axis=0) - x[:128] @ left


def borehole(*z: Array) -> Any:
    rw, r, tu, hu, tl, hl, length, k = z
    ln = log(r / rw)
    return 2 * pi * tu * (hu - hl) / (ln * (1 + 2 * length * tu / (ln * rw**2 * k) + tu / tl))


def sobol_g(*z: Array) -> Any:
    weights = [0, 1, 4.5, 9, 99, 99, 99, 99]
    return reduce(
        np.multiply, [(abs(4 * x - 2) + a) / (1 + a) for x, a in zip(z, weights, strict=True)]
    )


def otl_circuit(*z: Array) -> Any:
    b1, b2, f, c1, c2, beta = z
    g = beta * (c2 + 9)
    return ((12 * b2 / (b1 + b2) + 0.74) * g + 11.35 * f + 0.74 * f * g / c1) / (g + f)


def piston(*z: Array) -> Any:
    m, s, v0, k, p0, ta, t0 = z
    a, gas = p0 * s + 19.62 * m - k * v0 / s, p0 * v0 * ta / t0
    v = s / (2 * k) * (sqrt(a * a + 4 * k * gas) - a)
    return 2 * pi * sqrt(m / (k + s * s * gas / v**2))


def wing_weight(*z: Array) -> Any:
    area, fuel, aspect, sweep, q, taper, thickness, load, gross, paint = z
    c = cos(np.radians(sweep))
    shape = (aspect / c**2) ** 0.6 * taper**0.04 * (100 * thickness / c) ** -0.3
    return (
        0.036 * area**0.758 * fuel**0.0035 * q**0.006 * shape * (load * gross) ** 0.49
        + area * paint
    )


def currin(x: Array, y: Array) -> Any:
    ratio = np.polyval([2300, 1900, 2092, 60], x) / np.polyval([100, 500, 4, 20], x)
    return (1 - exp(-0.5 / y)) * ratio


def park(a: Array, b: Array, c: Array, d: Array) -> Any:
    return (sqrt(a * a + (b + c * c) * d) - a) / 2 + (a + 3 * d) * exp(1 + sin(c))


def cantilever(e: Array, x: Array, y: Array) -> Any:
    return 37.5 * y + 18.75 * x + 0 * e, 5e5 / e * np.hypot(y / 4, x / 16)


def short_column(b: Array, h: Array, force: Array, moment: Array, ln_yield: Array) -> Any:
    strength = b * h * exp(ln_yield)
    return 1 - 4 * moment / (h * strength) - (force / strength) ** 2


def friedman(a: Array, b: Array, c: Array, d: Array, e: Array) -> Any:
    return 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def box(nodes: Sequence[int], *edges: Sequence[float]) -> list[Axis]:
    return [uniform(count, *it) for count, it in zip(nodes, edges, strict=True)]


def unit(*breaks: float) -> Axis:
    return uniform(16, 0, *breaks, 1)


def score(*breaks: float) -> Axis:
    return weighted(stats.norm, -14, *breaks, 14)


sampled = partial(Problem, has_rule=False)
with_indices = partial(Problem, has_indices=True)

# fmt: off
PROBLEMS = {
    "ishigami": with_indices(
        [uniform(48, -pi, pi)] * 3, lambda x, y, z: sin(x) * (1 + 0.1 * z**4) + 5 * sin(y) ** 2),
    "borehole": with_indices(box(
        [9, 7, 4, 2, 5, 2, 7, 4], (0.05, 0.15), (100, 300, 1000, 3500, 13_000, 50_000),
        (63_070, 115_600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12_045)),
        borehole),
    "sobol-g": with_indices([uniform(3, 0, 0.5, 1)] * 4 + [uniform(2, 0, 0.5, 1)] * 4, sobol_g),
    "darcy": sampled([normal(0)] * 16, darcy),
    "asian": sampled([normal(0)] * 32, asian),
    "forrester": Problem([unit(0.25, 0.5, 0.75)], lambda z: (6 * z - 2) ** 2 * sin(12 * z - 4)),
    "monomials": Problem([unit()], lambda z: z**5),
    "otl-circuit": Problem(box(
        [12, 12, 6, 12, 5, 16], (50, 150), (25, 70), (0.5, 3), (1.2, 2.5), (0.25, 1.2), (50, 300)),
        otl_circuit),
    "piston": Problem(box(
        [8, 24, 16, 13, 5, 3, 3], (30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000),
        (9e4, 11e4), (290, 296), (340, 360)), piston),
    "wing-weight": Problem(box(
        [4, 3, 5, 4, 5, 4, 7, 6, 4, 2], (150, 200), (220, 300), (6, 10), (-10, 10), (16, 45),
        (0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500), (0.025, 0.08)), wing_weight),
    "currin": Problem([unit(0.1, 0.2, 0.3, 0.6), unit(0.02, 0.05, 0.1, 0.3)], currin),
    "park": Problem([graded(36, 3)] * 4, park),
    "keister": Problem([weighted(stats.chi(6), 0, 14)], lambda r: pi**3 * cos(r / sqrt(2))),
    "step": Problem([unit(0.47)], lambda z: z > 0.47, level=None),
    "moved-step": Problem([unit(), unit(0.47)], lambda x, y: x + (y > 0.47)),
    "digital": sampled([normal(0)] * 16, digital, level=None),
    "oblique-step": Problem([score(0.3)], lambda s: s + 2 * (s > 0.3)),
    "small-step": Problem([unit(), unit(0.63)], lambda x, y: exp(x + y) + 0.1 * (y > 0.63)),
    "genz-step": Problem(
        [unit(0.37), unit(0.71), unit()],
        lambda x, y, z: exp(x + 0.8 * y + 0.6 * z) * (x < 0.37) * (y < 0.71)),
    "genz-kink": Problem(
        [unit(0.3), unit(0.55), unit(0.8)],
        lambda x, y, z: exp(-4 * abs(x - 0.3) - 3 * abs(y - 0.55) - 2 * abs(z - 0.8))),
    "spike": Problem([unit(), unit(0.998)], lambda x, y: x + 1e5 * (y > 0.998)),
    "ramp": Problem([score(1.5)], lambda z: np.maximum(z - 1.5, 0), level=0.95),
    "log-normal": Problem([normal(80)], lambda w: exp(w - 0.5)),
    "pareto": Problem([graded(30, 10)], lambda z: z**-0.3, has_kurtosis=False),
    "short-column": Problem(
        [*box([16, 10], (5, 15), (15, 25)), normal(9, 500, 100), normal(5, 2000, 400),
         normal(40, 5, 0.5)], short_column),
    "diverging": Problem(
        [weighted(stats.norm(1, 1.5), -20, -2, 0, 2, 22)], lambda y: y / sqrt(1 + 2 * y * y)),
    "useless": Problem([unit()] * 5, friedman),
    "misleading": Problem([normal(9)] * 2, lambda x, y: x + 0.3 * y * y),
    "cantilever": Problem(
        [normal(16, 2.9e7, 1.45e6), normal(24, 500, 100), normal(24, 1000, 100)], cantilever),
}
# fmt: on


def main() -> None:
    references = {name: solve(problem) for name, problem in PROBLEMS.items()}
    hinge = np.array([[0.05**2 / 2, 0.05**3 / 3 - 0.05**4 / 4]])
    references |= {
        "hinge": [{"mean": record("closed form", hinge, np.zeros(1))}],
        "edge": event("closed form", 0.999, 0.001),
        "plane": event("closed form", 4, special.ndtr(-4)),
        "four-branch": four_branch(),
        "two-branch": four_branch(),
    }
    lines = [
        json.dumps({"problem": problem, "output": output, "statistic": statistic} | reference)
        for problem, outputs in references.items()
        for output, statistics in enumerate(outputs)
        for statistic, reference in statistics.items()
    ]
    Path(__file__).with_suffix(".json").write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    main()
