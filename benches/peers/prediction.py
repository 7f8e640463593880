"""Times opinf and JAX on batches of dq/dt = mu A q + H q^2 + B u, each tuned to the accuracy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import harness
import jax
import jax.numpy as jnp
import numpy as np
import opinf
from scipy.integrate import DOP853, RK45

jax.config.update("jax_enable_x64", True)

# IMEX ARS(4,4,3): for each stage, the weights of the earlier explicit and implicit slopes.
EXPLICIT = [[1 / 2], [11 / 18, 1 / 18], [5 / 6, -5 / 6, 1 / 2], [1 / 4, 7 / 4, 3 / 4, -7 / 4]]
IMPLICIT = [[], [1 / 6], [-1 / 2, 1 / 2], [3 / 2, -3 / 2, 1 / 2]]
# A stiff solution is stepped at t = T (j / n)^p, with the better of these p.
GRADINGS = (2.0, 3.0)
# opinf predicts one sample at a time, so a few show its speed.
OPINF_SAMPLES = 8

Step = Callable[[Any, Callable[[Any], Any], Any, Any], Any]


class Problem:
    """A model, its samples in columns, and their converged final states."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.stiff, self.span, self.accuracy = (fields[k] for k in ("stiff", "span", "accuracy"))
        self.linear, self.quadratic, self.input, self.initial, self.final = (
            np.array(fields[k]).T for k in ("linear", "quadratic", "input", "initial", "final")
        )
        self.mu, self.u = (np.ravel(fields[k]) for k in ("parameters", "inputs"))

    def error(self, states: Any) -> float:
        """The largest relative error of the first samples' final states."""
        exact = self.final[:, : states.shape[1]]
        return float(np.max(np.linalg.norm(states - exact, axis=0) / np.linalg.norm(exact, axis=0)))

    def least_effort(self, solve: Callable[[Any], Any], efforts: Any) -> Any:
        """The first of the rising `efforts` at which `solve` reaches the accuracy."""
        low, high = 0, len(efforts) - 1
        while low < high:
            middle = (low + high) // 2
            if self.error(solve(efforts[middle])) <= self.accuracy:
                high = middle
            else:
                low = middle + 1
        return efforts[high]

    def time(self, peer: str, solve: Callable[[], Any]) -> Any:
        """The seconds for each sample, and the error."""
        seconds, states = harness.fastest(solve)
        return {"peer": peer, "seconds": seconds / states.shape[1], "error": self.error(states)}


def time_opinf(problem: Problem) -> Any:
    """The models are built outside the timing, and use the fastest of SciPy's integrators."""
    method = "LSODA" if problem.stiff else "DOP853"
    times = np.array([0.0, problem.span])
    kinds = opinf.operators
    shared = [kinds.QuadraticOperator(problem.quadratic), kinds.InputOperator(problem.input)]
    models = [
        opinf.models.ContinuousModel([kinds.LinearOperator(mu * problem.linear), *shared])
        for mu in problem.mu[:OPINF_SAMPLES]
    ]

    def predict(k: int, tolerance: float) -> Any:
        inputs = problem.u[k : k + 1]
        options = {"method": method, "rtol": tolerance, "atol": tolerance / 10}
        return models[k].predict(problem.initial[:, k], times, lambda _: inputs, **options)[:, -1]

    def solve(tolerance: float) -> Any:
        return np.column_stack([predict(k, tolerance) for k in range(OPINF_SAMPLES)])

    tolerance = problem.least_effort(solve, np.geomspace(1e-4, 1e-10, 32))
    return problem.time(f"opinf, {method}", lambda: solve(tolerance))


def combine(weights: Any, slopes: list[Any]) -> Any:
    """The weighted sum of the slopes, without its zero terms."""
    return sum(
        weight * slope
        for weight, slope in zip(weights[: len(slopes)], slopes, strict=True)
        if weight
    )


def runge_kutta(tableau: Any, _rates: Any, rest: Callable[[Any], Any], q: Any, h: Any) -> Any:
    """One explicit step, for a model whose linear term is part of the rest."""
    slopes: list[Any] = []
    for weights in tableau.A:
        slopes.append(rest(q + h * combine(weights, slopes)))
    return q + h * combine(tableau.B, slopes)


def imex(rates: Any, rest: Callable[[Any], Any], q: Any, h: Any) -> Any:
    """One step of ARS(4,4,3), for a diagonal linear term."""
    inverse, point = 1 / (1 - h / 2 * rates), q
    explicit: list[Any] = []
    implicit: list[Any] = []
    for explicit_weights, implicit_weights in zip(EXPLICIT, IMPLICIT, strict=True):
        explicit.append(rest(point))
        slope = combine(explicit_weights, explicit) + combine(implicit_weights, implicit)
        point = inverse * (q + h * slope)
        implicit.append(rates * point)
    return point


def phi(z: Any) -> tuple[Any, Any, Any, Any]:
    """The exponential and the first three phi functions."""
    exponential = jnp.exp(z)
    series = 1 / 6 + z * (1 / 24 + z * (1 / 120 + z / 720))
    third = jnp.where(z > -0.02, series, (exponential - 1 - z - z * z / 2) / z**3)
    second = 1 / 2 + z * third
    return exponential, 1 + z * second, second, third


def exponential_runge_kutta(rates: Any, rest: Callable[[Any], Any], q: Any, h: Any) -> Any:
    """One step of Krogstad's fourth-order method, for a diagonal linear term."""
    whole, half = phi(h * rates), phi(h / 2 * rates)
    first = rest(q)
    middle = half[0] * q + h / 2 * half[1] * first
    second = rest(middle) - first
    third = rest(middle + h * half[2] * second) - first
    euler = whole[0] * q + h * whole[1] * first
    fourth = rest(euler + 2 * h * whole[2] * third) - first
    inner, outer = 2 * whole[2] - 4 * whole[3], 4 * whole[3] - whole[2]
    return euler + h * (inner * (second + third) + outer * fourth)


def diagonalise(problem: Problem) -> tuple[Any, Any, Any]:
    """The eigenvalues and eigenvectors of the symmetric A, and H in their coordinates."""
    rates, modes = np.linalg.eigh(problem.linear)
    left, right = np.tril_indices(len(rates))
    cube = np.zeros((len(rates),) * 3)
    cube[:, left, right] = problem.quadratic
    cube = np.einsum("ijk,ia,jb,kc->abc", cube, modes, modes, modes, optimize=True)
    return rates, modes, cube[:, left, right] + (left != right) * cube[:, right, left]


def time_jax(problem: Problem, peer: str, step: Step) -> Any:
    """Fixed steps, as few as will do. A stiff model is diagonalised outside the timing."""
    rank, samples = problem.initial.shape
    rates, modes, quadratic = np.zeros(rank), np.eye(rank), problem.quadratic
    if problem.stiff:
        rates, modes, quadratic = diagonalise(problem)
    initial = modes.T @ problem.initial
    # One gather from (q, mu, u, 1) and one matrix product are much faster than a sum of terms.
    factors = [*np.transpose(np.tril_indices(rank)), (rank + 1, rank + 2)]
    operators = np.hstack([quadratic, modes.T @ problem.input])
    if not problem.stiff:
        factors += [(i, rank) for i in range(rank)]
        operators = np.hstack([operators, problem.linear])
    left, right = np.array(factors).T

    def final_state(q: Any, mu: Any, u: Any, power: Any, steps: Any) -> Any:
        def rest(q: Any) -> Any:
            variables = jnp.concatenate([q, jnp.array([mu, u, 1.0])])
            return operators @ (variables[left] * variables[right])

        def advance(j: Any, q: Any) -> Any:
            h = problem.span * (((j + 1) / steps) ** power - (j / steps) ** power)
            return step(mu * rates, rest, q, h)

        return modes @ jax.lax.fori_loop(0, steps, advance, q)

    # Samples along the last axis, in batches that keep the products in cache, are the fastest.
    batched = jax.jit(jax.vmap(final_state, in_axes=(1, 0, 0, None, None), out_axes=1))
    size = 512 if rank <= 10 else 64
    batches = [
        [jnp.asarray(array[..., k : k + size]) for array in (initial, problem.mu, problem.u)]
        for k in range(0, samples, size)
    ]

    def solve(power: float, steps: int) -> Any:
        return np.hstack([batched(*batch, power, steps) for batch in batches])

    counts = np.unique(np.geomspace(4, 600, 80).astype(int))
    powers = GRADINGS if problem.stiff else (1.0,)
    steps, power = min((problem.least_effort(partial(solve, p), counts), p) for p in powers)
    return problem.time(peer, lambda: solve(power, steps))


def time_peers(problem: Problem) -> list[Any]:
    """opinf, the JAX baseline, and JAX with a method of the kind that we use."""
    methods: dict[str, Step] = (
        {"JAX, IMEX": imex, "JAX, exponential": exponential_runge_kutta}
        if problem.stiff
        else {
            "JAX, order 5": partial(runge_kutta, RK45),
            "JAX, order 8": partial(runge_kutta, DOP853),
        }
    )
    return [time_opinf(problem), *(time_jax(problem, *method) for method in methods.items())]


if __name__ == "__main__":
    harness.answer([time_peers(Problem(fields)) for fields in harness.request()])
