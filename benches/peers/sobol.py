"""Sobol indices with intervals by SALib, of the Ishigami function or Sobol's g function."""

from typing import TypeAlias

import harness

# isort: split
from typing import Any

import numpy as np
from numpy.typing import NDArray
from SALib.analyze import sobol as analysis
from SALib.sample import sobol as sampling

Floats: TypeAlias = NDArray[np.float64]


def ishigami(z: Floats) -> Floats:
    return np.asarray(np.sin(z[:, 0]) * (1 + 0.1 * z[:, 2] ** 4) + 5 * np.sin(z[:, 1]) ** 2)


def g_function(z: Floats) -> Floats:
    a = np.arange(z.shape[1])
    return np.asarray(np.prod((np.abs(4 * z - 2) + a) / (1 + a), axis=1))


def main() -> None:
    request = harness.request()
    inputs = request["inputs"]
    model = ishigami if request["model"] == "Ishigami" else g_function
    problem = {
        "num_vars": inputs,
        "names": [f"z{i}" for i in range(inputs)],
        "bounds": [request["bounds"]] * inputs,
    }

    def indices(seed: int, resamples: int) -> Any:
        points = sampling.sample(problem, request["samples"], calc_second_order=False, seed=seed)
        result = analysis.analyze(
            problem, model(points), calc_second_order=False, num_resamples=resamples, seed=seed
        )
        return np.column_stack([result["S1"], result["ST"]])

    seconds, _ = harness.fastest(lambda: indices(1, 100))
    # The resamples give only the intervals, which the error does not need.
    runs = [indices(1 + seed, 2) for seed in range(request["seeds"])]
    harness.answer({"seconds": seconds, "indices": runs})


if __name__ == "__main__":
    main()
