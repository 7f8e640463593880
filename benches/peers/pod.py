"""Times the fastest call of pyMOR, opinf or scikit-learn that finds the leading modes.

The snapshots are in `snapshots.npy`, or are made and left there if the request has singular values.
The exact modes go to `exact.npy`. Each library's settings are searched for the fastest.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import opinf
from harness import answer, fastest, request
from pymor.algorithms.svd_va import method_of_snapshots, scipy_svd
from pymor.core.logger import set_log_levels
from pymor.vectorarrays.numpy import NumpyVectorSpace
from sklearn.utils.extmath import randomized_svd

Array: TypeAlias = np.ndarray[Any, Any]
Call = tuple[str, Callable[[], Array]]


def with_spectrum(shape: list[int], values: Array) -> tuple[Array, Array]:
    """A matrix with these singular values and random singular vectors, and its left ones."""
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(side, len(values))))[0] for side in shape)
    return ((right * values) @ left.T).T, left


def pymor_modes(method: Any, snapshots: Array, rank: int) -> Array:
    """Gives pyMOR the transpose of wide snapshots, so that its Gram matrix is the small one."""
    wide = snapshots.shape[0] < snapshots.shape[1]
    vectors = NumpyVectorSpace.from_numpy(snapshots.T if wide else snapshots)
    left, _, right = method(vectors, modes=rank, rtol=0.0)
    modes: Array = right.T if wide else left.to_numpy()
    return modes


def opinf_modes(snapshots: Array, rank: int) -> Array:
    """The method of snapshots. opinf's other solvers are those of scikit-learn and SciPy."""
    basis = opinf.basis.PODBasis(num_vectors=rank, svdsolver="eigh")
    try:
        modes: Array = basis.fit(snapshots).entries
    except AttributeError:
        # opinf 0.6 raises this when round-off leaves its modes short of orthonormal.
        return snapshots[:, :0]
    return modes


def sklearn_modes(snapshots: Array, rank: int, spare: int, iterations: int) -> Array:
    settings = {"n_oversamples": spare, "n_iter": iterations, "power_iteration_normalizer": "LU"}
    modes: Array = randomized_svd(snapshots, rank, random_state=0, **settings)[0]
    return modes


def families(snapshots: Array, rank: int) -> Iterator[list[Call]]:
    """Lists of calls, each from its cheapest to its most accurate."""
    call = partial(pymor_modes, method_of_snapshots, snapshots, rank)
    yield [("pyMOR, method of snapshots", call)]
    # Only pyMOR takes complex data.
    if np.isrealobj(snapshots):
        for iterations in (0, 1, 2):
            yield [
                (
                    f"scikit-learn, {spare} spare vectors, {iterations} iterations",
                    partial(sklearn_modes, snapshots, rank, spare, iterations),
                )
                for spare in (4, 8, 16, 24, 28, 32, 48)
            ]
        if snapshots.shape[0] > snapshots.shape[1]:
            yield [("opinf, method of snapshots", partial(opinf_modes, snapshots, rank))]
    # A dense SVD of the larger shapes takes many times as long as any call above.
    if snapshots.size < 10**7:
        yield [("pyMOR, SVD", partial(pymor_modes, scipy_svd, snapshots, rank))]


def subspace_error(modes: Array, exact: Array) -> float:
    if modes.shape != exact.shape:
        return np.inf
    return float(np.linalg.norm(modes - exact @ (exact.conj().T @ modes)))


def quickest_accurate(snapshots: Array, exact: Array, tolerance: float) -> dict[str, Any]:
    """Times the first accurate call of each family, unless it is plainly slower than another."""
    best: dict[str, Any] = {"seconds": np.inf}
    for family in families(snapshots, exact.shape[1]):
        for peer, call in family:
            start = time.perf_counter()
            modes = call()
            if time.perf_counter() - start > 0.1 + 1.5 * best["seconds"]:
                break
            error = subspace_error(modes, exact)
            if error <= tolerance:
                run = {"peer": peer, "seconds": fastest(call)[0], "error": error}
                best = min(best, run, key=lambda run: float(run["seconds"]))
                break
    return best


def main() -> None:
    set_log_levels({"pymor": "ERROR"})
    warnings.simplefilter("ignore", opinf.errors.OpInfWarning)
    job = request()
    if job["values"]:
        snapshots, exact = with_spectrum(job["shape"], np.array(job["values"]))
        np.save("snapshots.npy", snapshots)
    else:
        snapshots = np.load("snapshots.npy")
        exact = np.linalg.svd(snapshots, full_matrices=False)[0]
    exact = exact[:, : job["rank"]]
    np.save("exact.npy", exact)
    answer(quickest_accurate(snapshots, exact, job["tolerance"]))


if __name__ == "__main__":
    main()
