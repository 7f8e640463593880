"""The Schrödinger equation with JAX, diffrax and SciPy."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import harness

# isort: split
import diffrax
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import fft, integrate

jax.config.update("jax_enable_x64", True)

Floats: TypeAlias = NDArray[np.float64]
NODES = 512
SPACING = 40 / NODES
X = -20 + SPACING * np.arange(NODES)
FREQUENCY = 0.5 * (2 * np.pi * np.fft.fftfreq(NODES, SPACING)) ** 2


def mirrored(nonlinear: list[float], linear: list[float]) -> tuple[Floats, Floats]:
    """Completes a symmetric splitting whose parts each add up to 1."""

    def complete(half: list[float], has_middle: bool) -> Floats:
        rest = 1 - 2 * sum(half)
        return np.array(half + ([rest] if has_middle else [rest / 2] * 2) + half[::-1])

    nonlinear_middle = len(nonlinear) > len(linear)
    return complete(nonlinear, nonlinear_middle), complete(linear, not nonlinear_middle)


# Blanes and Moan (2002).
FOURTH = mirrored(
    [0.0829844064174052, 0.396309801498368, -0.0390563049223486],
    [0.245298957184271, 0.604872665711080],
)
SIXTH = mirrored(
    [0.0414649985182624, 0.198128671918067, -0.0400061921041533]
    + [0.0752539843015807, -0.0115113874206879],
    [0.123229775946271, 0.290553797799558, -0.127049212625417]
    + [-0.246331761062075, 0.357208872795928],
)


def initial(row: Array) -> Array:
    return (row[1] / jnp.cosh(X / row[2]) + row[0]).astype(complex)


def output(wave: Array) -> Array:
    return SPACING * jnp.abs(wave).sum()


def cis(angle: Array) -> Array:
    return jax.lax.complex(jnp.cos(angle), jnp.sin(angle))


def split_step(wave: Array, step: float | Array, method: tuple[Floats, Floats]) -> Array:
    def turn(u: Array, part: float) -> Array:
        return u * cis(part * step * (u.real**2 + u.imag**2))

    nonlinear, linear = method
    for kick, drift in zip(nonlinear, linear, strict=False):
        wave = jnp.fft.ifft(jnp.fft.fft(turn(wave, kick)) * cis(-drift * step * FREQUENCY))
    return turn(wave, nonlinear[-1])


def fourth_order(row: Array, steps: int) -> Array:
    """The baseline: equal steps, so the linear factors are constants."""
    wave = jax.lax.fori_loop(
        0, steps, lambda _, u: split_step(u, np.pi / steps, FOURTH), initial(row)
    )
    return output(wave)


def sixth_order(row: Array) -> Array:
    """The method and the steps of `pde-solvers`."""

    def advance(state: tuple[Array, Array]) -> tuple[Array, Array]:
        remaining, wave = state
        peak = jnp.abs(wave).max()
        rate = 0.5 * (peak**2 + jnp.abs(jnp.diff(wave, 2)).max() / (peak * SPACING**2))
        step = jnp.minimum(0.23 / (rate * jnp.maximum(rate / 8, 1) ** 0.25), remaining)
        return remaining - step, split_step(wave, step, SIXTH)

    start = (jnp.asarray(np.pi), initial(row))
    return output(jax.lax.while_loop(lambda state: state[0] > 0, advance, start)[1])


def dopri5(row: Array) -> Array:
    def rate(_time: Array, parts: Array, _args: None) -> Array:
        spectrum = jax.lax.complex(parts[0], parts[1])
        u = jnp.fft.ifft(spectrum)
        slope = 1j * (jnp.fft.fft((u.real**2 + u.imag**2) * u) - FREQUENCY * spectrum)
        return jnp.stack([slope.real, slope.imag])

    spectrum = jnp.fft.fft(initial(row))
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(rate),
        diffrax.Dopri5(),
        0.0,
        np.pi,
        None,
        jnp.stack([spectrum.real, spectrum.imag]),
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
        max_steps=100_000,
    )
    return output(jnp.fft.ifft(jax.lax.complex(*solution.ys[0])))


def rk45(rows: Floats) -> Floats:
    def rate(_time: float, spectrum: NDArray[np.complex128]) -> NDArray[np.complex128]:
        u = fft.ifft(spectrum)
        return 1j * (fft.fft((u.real**2 + u.imag**2) * u) - FREQUENCY * spectrum)

    def solve(offset: float, amplitude: float, width: float) -> float:
        start = fft.fft(amplitude / np.cosh(X / width) + offset)
        end = integrate.solve_ivp(rate, (0, np.pi), start, t_eval=[np.pi], rtol=1e-6, atol=1e-6)
        return float(SPACING * np.abs(fft.ifft(end.y[:, 0])).sum())

    return np.array([solve(*row) for row in rows])


def batched(solve: Callable[[Array], Array], size: int) -> Callable[[Floats], Floats]:
    compiled = jax.jit(jax.vmap(solve))
    return lambda rows: np.concatenate([compiled(batch) for batch in rows.reshape(-1, size, 3)])


def main() -> None:
    rows = np.array(harness.request()["rows"])
    baseline = batched(partial(fourth_order, steps=400), 16)
    runs = [
        harness.time_solver("JAX, fourth-order splitting", baseline, rows),
        harness.time_solver("JAX, our method", batched(sixth_order, 4), rows),
        harness.time_solver("diffrax Dopri5", batched(dopri5, 8), rows, stride=4),
        harness.time_solver("SciPy RK45", rk45, rows, stride=15),
    ]
    converged = batched(partial(fourth_order, steps=1600), 16)(rows)
    harness.answer({"converged": converged, "runs": runs})


if __name__ == "__main__":
    main()
