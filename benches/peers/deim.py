"""Times pyMOR's DEIM and Q-DEIM on an orthonormal basis, which it leaves in `basis.npy`."""

from functools import partial

import numpy as np
from harness import answer, fastest, request
from pymor.algorithms.ei import deim, qdeim
from pymor.core.logger import set_log_levels
from pymor.vectorarrays.numpy import NumpyVectorSpace


def main() -> None:
    set_log_levels({"pymor": "ERROR"})
    job = request()
    rows, rank = job["shape"]
    random = np.random.default_rng(0)
    if job["smooth"]:
        centres = (np.arange(rank) + random.uniform(size=rank)) / rank
        vectors = 1 / np.cosh(rank * (np.linspace(0, 1, rows)[:, None] - centres))
    else:
        vectors = random.normal(size=(rows, rank))
    basis = np.asfortranarray(np.linalg.svd(vectors, full_matrices=False)[0])
    np.save("basis.npy", basis)

    runs = []
    for method in (deim, qdeim):
        seconds, result = fastest(partial(method, NumpyVectorSpace.from_numpy(basis), pod=False))
        runs.append({"seconds": seconds, "points": result[0]})
    answer(runs)


if __name__ == "__main__":
    main()
