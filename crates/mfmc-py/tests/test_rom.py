"""Reduced models against NumPy's SVD and against closed forms."""

import pickle
from typing import Any

import mfmc
import numpy as np
import pytest
from mfmc.rom import Deim, OperatorInference, Pod, Trajectory
from numpy.testing import assert_allclose

TIMES = np.linspace(0, 2, 101)


def waves(unit: complex) -> np.ndarray:
    return np.exp(np.outer(np.linspace(0, 1, 60), np.linspace(1, 4, 25)) * (unit - 2))


@pytest.mark.parametrize("unit", [0, 3j])
@pytest.mark.parametrize(
    "layout", [np.array, np.asfortranarray, lambda a: a[::-1, ::2], np.ndarray.tolist]
)
def test_pod_and_deim_on_any_layout(unit: complex, layout: Any) -> None:
    snapshots = layout(waves(unit))
    pod = Pod.fit(snapshots, energy=1 - 1e-14)
    exact = np.linalg.svd(snapshots, compute_uv=False)
    assert_allclose(pod.singular_values, exact[: pod.rank], atol=1e-9)
    assert_allclose(pod.reconstruct(pod.compress(snapshots)), snapshots, atol=1e-5)
    column = np.asarray(snapshots)[:, 3]
    for deim in Deim.fit(pod), Deim.fit(pod.basis, "greedy"), Deim.fit(pod, points=20):
        assert_allclose(deim.interpolate(column[deim.points]), column, atol=1e-4)
    pod.save("pod")
    for copy in Pod.load("pod"), pickle.loads(pickle.dumps(pod)):
        assert (copy.basis == pod.basis).all()


def test_pod_with_weights_and_centring() -> None:
    weights = np.linspace(1, 2, 60)
    pod = Pod.fit(waves(0), 4, weights=weights, centre=True, method="svd").truncated(3)
    assert_allclose(pod.basis.T * weights @ pod.basis, np.eye(3), atol=1e-12)
    assert_allclose(pod.mean, waves(0).mean(axis=1))
    assert Pod.fit(np.ones((4, 3), int), max_rank=2).rank == 1


def test_bad_data_are_refused() -> None:
    for attempt, words in [
        (lambda: Pod.fit(waves(0)), "exactly one"),
        (lambda: Pod.fit(np.ones((4, 3)), 2), "2"),
        (lambda: Pod.fit([[1, np.nan]], 1), "finite|NaN"),
        (lambda: Pod.fit(np.ones((2, 2, 2)), 1), "shape"),
        (lambda: Pod.fit(waves(0), 2).compress(waves(1j)), "complex"),
        (lambda: Pod.fit(waves(0), 2).compress(np.ones(3)), "length of a state"),
        (lambda: Deim.fit(np.ones((5, 2))), "dependent"),
        (lambda: Pod.load(__file__), "cannot"),
    ]:
        with pytest.raises(mfmc.InvalidError, match=words):
            attempt()


def logistic(start: Any, rate: Any) -> np.ndarray:
    """The solution of dq/dt = rate q - q²."""
    return rate / (1 + (rate / start - 1) * np.exp(-rate * TIMES))


def test_operator_inference_recovers_a_parametric_model() -> None:
    data = [Trajectory(TIMES, logistic(0.1, rate), parameters=rate) for rate in (1, 2, 3)]
    model = OperatorInference.fit(data, [("linear", 0), "quadratic"], regularisation=0, order=6)
    assert_allclose(model.operator("quadratic", 2), [[-1]], rtol=1e-6)
    assert_allclose(model.predict([0.2], TIMES, parameters=1.5), [logistic(0.2, 1.5)], rtol=1e-5)
    many = pickle.loads(pickle.dumps(model)).predict([0.2], TIMES, parameters=[[1.5, 2.5]])
    assert_allclose(many, [[logistic(0.2, 1.5)], [logistic(0.2, 2.5)]], rtol=1e-5)
    with pytest.raises(mfmc.InvalidError, match="range"):
        model.predict([0.2], TIMES, parameters=4)
    outside = model.predict([0.2], TIMES, parameters=4, extrapolate=True)
    assert_allclose(outside, [logistic(0.2, 4)], rtol=1e-5)


def test_predictions_with_inputs_and_blow_ups() -> None:
    model = OperatorInference.from_operators({"linear": [[0, 1], [0, 0]], "input": [0, 1]})
    constant = model.predict([0, 0], TIMES, inputs=2)
    assert_allclose(constant, [TIMES**2, 2 * TIMES], atol=1e-6)
    varying = model.predict(np.zeros((2, 2)), TIMES, inputs=lambda sample, t: 6 * sample * t)
    assert_allclose(varying[:, 0], [0 * TIMES, TIMES**3], atol=1e-5)
    with pytest.raises(ZeroDivisionError):
        model.predict([0, 0], TIMES, inputs=lambda sample, t: 1 / sample)

    square = OperatorInference.from_operators({"quadratic": [[1]]})
    with pytest.raises(mfmc.DivergedError):
        square.predict([1], TIMES)
    assert_allclose(
        square.predict([[1, -1]], TIMES, strict=False)[:, 0, -1], [np.nan, -1 / 3], 1e-5
    )
