"""The models of a study."""

import os
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._evaluator import Array
from .errors import InvalidError

Path = str | os.PathLike[str]


@dataclass(frozen=True)
class Model:
    """A function as a model. It may change or keep the array that it is given.

    A plain function takes one sample as a 1-D array, in the order of the inputs. It returns a
    number, an array, or a dict of either, whose keys name the outputs. Where it diverges it
    returns NaN. An exception stops the study.
    """

    function: Callable[[Array], Any]
    cost: float | None = None
    """The cost of one run, in the units of the budget. Without one it is measured, in seconds."""
    _: KW_ONLY
    vectorized: bool = False
    """Whether it takes a row for each of many samples, and returns a value or a row for each."""
    name: str | None = None
    """The name in the results. By default it is the function's."""
    mean: ArrayLike | None = None
    """A cheap model's exact mean, for each output."""
    catch: type[Exception] | tuple[type[Exception], ...] = ()
    """The exceptions of a plain function that mean that it diverged, as NaN does."""
    noisy: bool = False
    """Whether the same input may give other outputs."""
    version: str | int | None = None
    """Runs that were stored under another version are not used."""
    files: Sequence[Path] = ()
    """Files or folders that it reads. Runs that were stored before an edit are not used."""
    writes: Sequence[Path] = ()
    """Files that it writes, which are no part of it."""

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"a model is a function, and not {self.function!r:.80}")
        if self.vectorized and self.catch:
            raise InvalidError("a vectorized model has no `catch`; return NaN where it fails")
        if any(isinstance(it, str | os.PathLike) for it in (self.files, self.writes)):
            raise TypeError("`files` and `writes` are lists of paths")


@dataclass(frozen=True)
class Solver:
    """A built-in solver as a model: "nls", "burgers" or "burgers-2d".

    A study's inputs set its parameters by name, and its output is the equation's integral.
    """

    equation: str
    cost: float | None = None
    """The cost of one run, in the units of the budget. Without one it is measured, in seconds."""
    _: KW_ONLY
    nodes: int | None = None
    """The nodes along each axis of the grid. Fewer make a cheaper model."""
    name: str | None = None
    """The name in the results. By default it is the equation's, with the nodes."""

    @property
    def parameters(self) -> dict[str, float]:
        """Each parameter, with the value that it has unless it is given."""
        return dict(_native.parameters(self.equation))

    def solve(self, **parameters: ArrayLike) -> Array:
        """The output for parameters that are broadcast together. It is NaN where that fails."""
        return self._solve(parameters, field=False)[..., 0]

    def field(self, **parameters: ArrayLike) -> Array:
        """The final state for such parameters, with the nodes along the last axis."""
        return self._solve(parameters, field=True)

    def _solve(self, given: dict[str, ArrayLike], field: bool) -> Array:
        known = self.parameters
        if unknown := [name for name in given if name not in known]:
            raise InvalidError(f"{self.equation} has the parameters {[*known]}, and no {unknown}")
        values = np.stack(np.broadcast_arrays(*{**known, **given}.values()), axis=-1, dtype=float)
        rows = np.ascontiguousarray(values.reshape(-1, len(known)))
        outputs = _native.solve(rows, self.equation, self.nodes, field)
        return outputs.reshape(*values.shape[:-1], outputs.shape[1])
