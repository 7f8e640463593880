"""Calls a user's function on a batch, and checks what it returns."""

import functools
import math
from collections.abc import Callable, Mapping
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import ModelError

Array = NDArray[np.float64]


class Reply(NamedTuple):
    """The outputs of the samples that were finished, and what stopped the others."""

    rows: Array
    names: list[str] | None
    seconds: float
    error: BaseException | None


class Evaluator:
    """A model's function, for the length of one study."""

    def __init__(
        self,
        name: str,
        function: Callable[[Array], Any],
        vectorized: bool,
        catch: tuple[type[Exception], ...],
        transforms: Mapping[int, Callable[[Array], Array]],
    ) -> None:
        self.name, self.function, self.vectorized = name, function, vectorized
        self.catch, self.transforms = catch, transforms
        # These are those of the first outputs. All later ones must agree, in any order.
        self.keys: list[str] = []
        self.width = 0
        self.names: list[str] | None = None

    def __call__(self, inputs: Array) -> Reply:
        start, error = perf_counter(), None
        rows: Any = []
        try:
            for column, transform in self.transforms.items():
                inputs[:, column] = transform(inputs[:, column])
            if self.vectorized:
                rows = self.batch(inputs)
            else:
                self.each(inputs, rows)
        except BaseException as raised:
            # The rows so far are worth keeping, even after Ctrl-C.
            error = raised
        return Reply(self.stack(rows), self.names, perf_counter() - start, error)

    def batch(self, inputs: Array) -> Array:
        try:
            result = self.function(inputs)
        except Exception as error:
            error.add_note(f"Model {self.name!r} raised this for a batch of {len(inputs)} samples.")
            raise
        count, names, result = len(inputs), None, self.labelled(result)
        if isinstance(result, Mapping):
            names, parts = self.split(result, axis=1)
            if any(part.ndim != 2 or len(part) != count for part in parts):
                raise self.fault(f"must return a value or a row for each of {count} samples")
            values = np.hstack(parts)
        elif isinstance(result, tuple):
            # Rows and columns could not be told apart in a batch as long as the tuple.
            raise self.fault("returned a tuple; return a dict, or np.column_stack of it")
        else:
            values = self.numbers(result)
            if values.ndim == 0 and count == 1:
                values = values.reshape(1)
            if values.ndim == 0 or len(values) != count:
                raise self.fault(
                    f"returned the shape {values.shape} for {count} samples. A vectorized model "
                    "takes a row for each sample, and returns a value or a row for each"
                )
        values = values.reshape(count, -1)
        self.agree(values.shape[1], names)
        return values

    def each(self, inputs: Array, rows: list[Any]) -> None:
        # The function may change its sample, and a message must show the true one.
        function, originals = self.function, inputs.copy()
        try:
            for sample in inputs:
                try:
                    result = function(sample)
                except self.catch:
                    result = math.nan
                is_simple = isinstance(result, float) and self.width == 1 and not self.names
                rows.append(result if is_simple else self.row(result))
        except Exception as error:
            given = originals[len(rows)].tolist()
            error.add_note(f"Model {self.name!r} had the input {given}, as one NumPy array.")
            raise

    def row(self, result: Any) -> Any:
        """One sample's outputs. They are a copy, since a model may use its array again."""
        if isinstance(result, float) and math.isnan(result):
            return result
        names, result = None, self.labelled(result)
        if isinstance(result, Mapping):
            names, parts = self.split(result, axis=0)
            values = np.concatenate([part.ravel() for part in parts])
        else:
            values = self.numbers(result).flatten()
        self.agree(len(values), names)
        return values[0] if len(values) == 1 else values

    def labelled(self, result: Any) -> Any:
        """A named tuple, or a series or a data frame with text as its labels, is a dict."""
        if isinstance(result, np.ndarray | dict):
            return result
        if hasattr(result, "_asdict"):
            return result._asdict()
        pairs = list(result.items()) if hasattr(result, "items") else []
        if not pairs or not all(isinstance(label, str) for label, _ in pairs):
            return result
        if len(dict(pairs)) < len(pairs):
            raise self.fault("returned two outputs under one name")
        return dict(pairs)

    def split(self, result: Mapping[Any, Any], axis: int) -> tuple[list[str], list[Array]]:
        """The names and the values in a dict. Arrays give names like `u[0]` and `u[0,1]`."""
        if not result or not all(isinstance(key, str) and key for key in result):
            raise self.fault(f"must name its outputs with text, and returned {list(result)}")
        self.keys = self.keys or list(result)
        names, parts = [], []
        for key in self.keys if result.keys() == set(self.keys) else result:
            part = self.numbers(result[key])
            if part.ndim > axis:
                own = _element_names(key, part.shape[axis:])
                names += own
                parts.append(part.reshape(*part.shape[:axis], len(own)))
            else:
                names.append(key)
                parts.append(part[..., np.newaxis])
        return names, parts

    def numbers(self, result: Any) -> Array:
        try:
            values = np.asarray(result)
        except ValueError as error:
            raise self.fault("returned values of unequal lengths; use a dict for them") from error
        if values.dtype.kind not in "fiub":
            what = "complex numbers" if values.dtype.kind == "c" else f"{result!r:.80}"
            raise self.fault(f"returned {what}, and must return real numbers")
        values = values.astype(np.float64, copy=False)
        if type(result) is not np.ndarray and hasattr(result, "filled"):
            return np.where(result.mask, np.nan, values)
        return values

    def agree(self, width: int, names: list[str] | None) -> None:
        if width == 0:
            raise self.fault("returned no outputs")
        if self.width == 0:
            self.names, self.width = names, width
        elif (width, names) != (self.width, self.names):
            then, now = self.names or self.width, names or width
            raise self.fault(f"changed its outputs from {then!r:.200} to {now!r:.200}")

    def stack(self, rows: Any) -> Array:
        if self.width == 1 or isinstance(rows, np.ndarray):
            return np.require(rows, np.float64, ["C", "A"]).reshape(len(rows), self.width)
        values = np.empty((len(rows), self.width))
        for index, row in enumerate(rows):
            # A lone NaN stands for all the outputs.
            values[index] = row
        return values

    def fault(self, problem: str) -> ModelError:
        return ModelError(f"model {self.name!r} {problem}")


@functools.lru_cache
def _element_names(name: str, shape: tuple[int, ...]) -> list[str]:
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(shape)]
