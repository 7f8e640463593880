"""Reduced models on NumPy arrays: POD, DEIM and operator inference.

Snapshots are columns. An array of `float64` or `complex128` that is contiguous by rows or by
columns is not copied. Fitted models never change, can be pickled, and save to the same files as
those of the Rust library.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from .errors import InvalidError

__all__ = ["Deim", "OperatorInference", "Pod", "Term", "Trajectory"]

Term = str | tuple[str, int]
"""One of "constant", "linear", "quadratic", "cubic", "input" and "bilinear", alone or with the
index of the parameter that multiplies it."""


def _matrix(values: ArrayLike, dtype: type = float, *, is_row: bool = False) -> NDArray[Any]:
    """A matrix that Rust can view. A 1-D array is a column, unless it `is_row`."""
    array = np.asarray(values)
    if array.dtype.kind == "c" and dtype is float:
        raise InvalidError("this model is real, and the values are complex")
    if array.ndim > 2:
        raise InvalidError(f"expected a vector or a matrix, and not the shape {array.shape}")
    if array.ndim < 2:
        array = array.reshape((1, -1) if is_row else (-1, 1))
    return np.require(array, dtype, ["F" if array.flags.f_contiguous else "C", "A"])


def _vector(values: ArrayLike) -> NDArray[np.float64]:
    matrix = _matrix(values)
    if matrix.shape[1] != 1:
        raise InvalidError(f"expected a vector, and not the shape {matrix.shape}")
    return matrix[:, 0]


class _Fitted:
    _classes: ClassVar[tuple[Any, ...]]
    """The native class for real data, and then that for complex."""

    def __init__(self, native: Any) -> None:
        if not isinstance(native, self._classes):
            raise TypeError(f"use {type(self).__name__}.fit or {type(self).__name__}.load")
        self._native = native

    @classmethod
    def _fit(cls, data: ArrayLike, *settings: Any) -> Self:
        array = np.asarray(data)
        if array.dtype.kind == "c":
            return cls(cls._classes[1].fit(_matrix(array, complex), *settings))
        return cls(cls._classes[0].fit(_matrix(array), *settings))

    def _apply(self, method: Callable[[Any], Any], columns: ArrayLike) -> NDArray[Any]:
        dtype = float if isinstance(self._native, self._classes[0]) else complex
        result = method(_matrix(columns, dtype))
        return result if np.ndim(columns) == 2 else result[:, 0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model. If that fails, an earlier file there stays whole."""
        self._native.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a model that was saved here or in Rust."""
        return cls._from_bytes(Path(path).read_bytes())

    @classmethod
    def _from_bytes(cls, data: bytes) -> Self:
        is_complex = b'"complex-' in data.partition(b"\n")[0]
        return cls(cls._classes[-1 if is_complex else 0].from_bytes(data))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_bytes, (self._native.to_bytes(),)


class Pod(_Fitted):
    """A proper orthogonal decomposition: the leading left singular vectors of some snapshots."""

    _classes = _native.RealPod, _native.ComplexPod

    @classmethod
    def fit(
        cls,
        snapshots: ArrayLike,
        rank: int | None = None,
        *,
        max_rank: int | None = None,
        energy: float | None = None,
        weights: ArrayLike | None = None,
        centre: bool = False,
        scaled_variables: int | None = None,
        method: Literal["auto", "svd", "randomized"] = "auto",
        tolerance: float = 1e-6,
        oversampling: int = 10,
        power_iterations: int = 2,
        seed: int = 0,
    ) -> Self:
        """Decomposes real or complex `snapshots`, one to a column.

        Args:
            rank: The number of modes. It is an error if the data hold fewer.
            max_rank: In its place: this many, or as many as the data hold.
            energy: In its place: the fewest whose squared singular values hold this fraction.
            weights: A weight for each row, such as a cell's volume, for the inner product.
            centre: Whether to take the mean snapshot from each one.
            scaled_variables: The number of variables stacked in a snapshot, to bring to one scale.
            method: "auto" takes the cheapest that meets the `tolerance`, an angle.
                "randomized" takes `oversampling`, `power_iterations` and `seed`.
        """
        settings = {
            "rank": rank,
            "max_rank": max_rank,
            "energy": energy,
            "weights": None if weights is None else _vector(weights).tolist(),
            "centre": centre,
            "scaled_variables": scaled_variables,
            "method": method,
            "tolerance": tolerance,
            "oversampling": oversampling,
            "power_iterations": power_iterations,
            "seed": seed,
        }
        return cls._fit(snapshots, settings)

    @property
    def basis(self) -> NDArray[Any]:
        """A copy of the modes, one to a column."""
        return self._native.basis()

    @property
    def singular_values(self) -> NDArray[np.float64]:
        """Those of the modes, largest first, and not divided by the number of snapshots."""
        return np.array(self._native.singular_values())

    @property
    def rank(self) -> int:
        """The number of modes."""
        return len(self._native.singular_values())

    @property
    def mean(self) -> NDArray[Any] | None:
        """The mean snapshot, if the snapshots were centred."""
        mean = self._native.mean()
        return None if mean is None else mean[:, 0]

    def truncated(self, rank: int) -> Self:
        """The POD of the first `rank` modes."""
        return type(self)(self._native.truncated(rank))

    def compress(self, states: ArrayLike) -> NDArray[Any]:
        """The reduced coordinates of a state, or of each column."""
        return self._apply(self._native.compress, states)

    def reconstruct(self, coordinates: ArrayLike) -> NDArray[Any]:
        """The state that has these reduced coordinates, or one for each column."""
        return self._apply(self._native.reconstruct, coordinates)

    def __repr__(self) -> str:
        return f"<Pod of rank {self.rank}>"


class Deim(_Fitted):
    """Discrete empirical interpolation: whole vectors from a few of their entries."""

    _classes = _native.RealDeim, _native.ComplexDeim

    @classmethod
    def fit(
        cls,
        basis: ArrayLike | Pod,
        method: Literal["pivoted", "greedy"] = "pivoted",
        *,
        points: int | None = None,
    ) -> Self:
        """Chooses a point for each column of `basis`, or as many `points` as are asked for."""
        if isinstance(basis, Pod) and basis.mean is not None:
            raise InvalidError("this POD is centred; fit its `basis`, and handle the mean yourself")
        return cls._fit(basis.basis if isinstance(basis, Pod) else basis, method, points)

    @property
    def points(self) -> NDArray[np.intp]:
        """The rows at which to sample, in the order of choice."""
        return np.array(self._native.points(), np.intp)

    @property
    def amplification(self) -> float:
        """For an orthonormal basis, the error is at most this times the best possible."""
        return self._native.amplification()

    def interpolate(self, samples: ArrayLike) -> NDArray[Any]:
        """The whole vector that has these values at the points, or one for each column."""
        return self._apply(self._native.interpolate, samples)

    def __repr__(self) -> str:
        return f"<Deim of {len(self.points)} points>"


@dataclass(frozen=True)
class Trajectory:
    """The reduced states of one solution, with all that drove it. Matrices have a column a time."""

    times: ArrayLike
    states: ArrayLike
    inputs: ArrayLike | None = None
    parameters: ArrayLike = ()
    derivatives: ArrayLike | None = None
    """The states' time derivatives, which are otherwise found by finite differences."""

    def _arrays(self) -> dict[str, Any]:
        rows = {"states": self.states, "inputs": self.inputs, "derivatives": self.derivatives}
        arrays = {key: it if it is None else _matrix(it, is_row=True) for key, it in rows.items()}
        return arrays | {"times": _vector(self.times), "parameters": [*_vector(self.parameters)]}


def _block(term: Term) -> tuple[str, int | None]:
    return (term, None) if isinstance(term, str) else term


class OperatorInference(_Fitted):
    """A model dq/dt = c + A q + H q² + G q³ + B u + N (u ⊗ q), learned from trajectories."""

    _classes = (_native.Inferred,)

    @classmethod
    def fit(
        cls,
        trajectories: Trajectory | Sequence[Trajectory],
        terms: Sequence[Term],
        *,
        discrete: bool = False,
        regularisation: ArrayLike | None = None,
        penalties: Mapping[str, float] | None = None,
        validation: Sequence[Trajectory] = (),
        stencil: Literal["nearest", "central", "backward", "forward"] = "nearest",
        order: int = 4,
        horizon: float = 1.0,
        interpolated: bool = False,
        bounded: float | None = None,
    ) -> Self:
        """Fits the operators of some `terms` to all the `trajectories`.

        Args:
            discrete: Whether to model the next state, on evenly spaced times.
            regularisation: The λ of the penalty, or values to search. By default it is searched
                for over twelve decades.
            penalties: The weight of the penalty on a kind of term. The default is 1.
            validation: Trajectories that judge the search, and are not fitted.
            stencil: The neighbours that give a derivative, to this `order`.
            horizon: For how many trajectories' lengths a searched model must stay stable.
            interpolated: Whether to fit each value of the one parameter, and join the fits.
            bounded: A rate of decay. The model then cannot blow up.
        """
        training = [trajectories] if isinstance(trajectories, Trajectory) else trajectories
        settings = {
            "terms": [_block(term) for term in terms],
            "discrete": discrete,
            "regularisation": np.asarray(regularisation).tolist(),
            "penalties": dict(penalties or {}),
            "stencil": stencil,
            "order": order,
            "horizon": horizon,
            "interpolated": interpolated,
            "bounded": bounded,
        }
        data = [[it._arrays() for it in group] for group in (training, validation)]
        return cls(_native.Inferred.fit(data[0], data[1], settings))

    @classmethod
    def from_operators(
        cls, operators: Mapping[Term, ArrayLike], ranges: Sequence[tuple[float, float]] = ()
    ) -> Self:
        """The continuous model with known operators. `ranges` bounds each parameter."""
        blocks = [(_block(term), _matrix(matrix)) for term, matrix in operators.items()]
        return cls(_native.Inferred.from_operators(blocks, ranges))

    @property
    def rank(self) -> int:
        """The length of a state."""
        return self._native.rank()

    @property
    def regularisation(self) -> float:
        """The λ of the fit, whether it was given or chosen."""
        return self._native.regularisation()

    def operator(self, term: str, parameters: ArrayLike = ()) -> NDArray[np.float64]:
        """The whole operator of a kind of term. Products are ordered q₁q₁, q₂q₁, q₂q₂, q₃q₁, …"""
        return self._native.operator(term, _vector(parameters).tolist())

    def predict(
        self,
        initial: ArrayLike,
        times: ArrayLike,
        *,
        parameters: ArrayLike | None = None,
        inputs: ArrayLike | Callable[[int, float], ArrayLike] | None = None,
        tolerance: float | None = None,
        absolute_tolerance: float | None = None,
        longest_step: float | None = None,
        breakpoints: ArrayLike = (),
        extrapolate: bool = False,
        strict: bool = True,
    ) -> NDArray[np.float64]:
        """The states at `times`, the first of which is that of the `initial` state.

        For one sample, give vectors, and the result is indexed by coordinate and time. For many,
        give matrices with a column for each, and it is indexed by sample, coordinate and time.
        A vector beside matrices serves every sample.

        Args:
            inputs: Constant in time, or a function of the sample's index and the time.
            tolerance: The relative error of a step: 1e-7 by default.
            absolute_tolerance: The error that a step may always make.
            longest_step: With an input function it is a fiftieth of the span by default.
            breakpoints: The times at which the inputs jump.
            extrapolate: Whether parameters may lie outside the training range.
            strict: Whether a sample that blows up raises `DivergedError`, or goes on as NaN.
        """
        function = inputs if callable(inputs) else None
        given: dict[str, Any] = {"initial": initial, "parameters": parameters}
        given |= {} if function else {"inputs": inputs}
        given = {key: np.asarray(it) for key, it in given.items() if it is not None}
        counts = [it.shape[1] for it in given.values() if it.ndim == 2]
        count = counts[0] if counts else 1
        samples: dict[str, Any] = {
            "parameters": None,
            "inputs": None,
            "input_function": function and (lambda *at: _vector(function(*at)).tolist()),
            "times": _vector(times).tolist(),
            "tolerance": tolerance,
            "absolute_tolerance": absolute_tolerance,
            "longest_step": longest_step,
            "breakpoints": _vector(breakpoints).tolist(),
            "extrapolate": extrapolate,
            "strict": strict,
        }
        for key, it in given.items():
            samples[key] = _matrix(it if it.ndim >= 2 else np.tile(_matrix(it), count))
        states = self._native.predict(samples).transpose(0, 2, 1)
        return states if counts else states[0]

    def __repr__(self) -> str:
        return f"<OperatorInference of rank {self.rank}>"
