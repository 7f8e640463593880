"""A rival's study of one problem, whose models run in the comparison at the other end of a pipe."""

import json
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import special, stats

Floats: TypeAlias = NDArray[np.float64]
# A value, and the half-width of its 95% interval if there is one.
Estimate: TypeAlias = tuple[float, float | None]


def send(message: Any, payload: bytes = b"") -> None:
    sys.stdout.buffer.write(json.dumps(message, allow_nan=False).encode() + b"\n" + payload)
    sys.stdout.buffer.flush()


@dataclass
class Study:
    """Rivals work on standard inputs: uniform on [0, 1], or standard normal."""

    inputs: list[dict[str, Any]]
    costs: list[float]
    threshold: float
    budget: int
    seed: int

    @property
    def dimension(self) -> int:
        return len(self.inputs)

    @property
    def is_normal(self) -> list[bool]:
        return [{"uniform": False, "normal": True}[it["distribution"]] for it in self.inputs]

    def standard(self, points: Floats) -> Floats:
        """The standard inputs at points of the unit cube."""
        return np.where(self.is_normal, special.ndtri(points), points)

    def design(self) -> Floats:
        """As many scrambled Sobol' points as the budget buys, as standard inputs."""
        engine = stats.qmc.Sobol(self.dimension, bits=52, rng=self.seed)
        return self.standard(engine.random_base2(self.budget.bit_length())[: self.budget])

    def run(self, standard: Floats, model: int = 0) -> Floats:
        """A model's outputs, with the inputs along the last axis. Each run is charged."""
        shifts, scales = np.transpose(
            [
                (it["mean"], it["std_dev"]) if normal else (it["lower"], it["upper"] - it["lower"])
                for it, normal in zip(self.inputs, self.is_normal, strict=True)
            ]
        )
        runs = standard.size // self.dimension
        send({"run": {"model": model, "runs": runs}}, (shifts + scales * standard).tobytes())
        return np.frombuffer(sys.stdin.buffer.read(8 * runs)).reshape(standard.shape[:-1]).copy()


def over_replicates(means: Floats) -> Estimate:
    """The mean of independent estimates, with Student's interval if there are several."""
    count = len(means)
    if count == 1:
        return means[0], None
    return means.mean(), special.stdtrit(count - 1, 0.975) * means.std(ddof=1) / count**0.5
