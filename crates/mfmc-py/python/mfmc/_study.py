"""Turns arguments into the keys of a study file, and hands those over to be checked and run."""

import contextlib
import csv
import functools
import logging
import numbers
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from . import _native
from ._evaluator import Array, Evaluator
from ._inputs import Constant, Distribution, Normal
from ._key import Key
from ._models import Model, Path, Solver
from ._pool import Pool, pack
from ._results import Results
from ._scipy import FromScores, convert
from .errors import InvalidError, StudyWarning

# With -P, no file in the working folder can pass for this package.
COMMAND = [sys.executable, "-P", "-m", "mfmc"]

Statistic = str | Mapping[str, Any]
"""As in a study file: "mean", "sobol", {"quantile": 0.95}, {"exceedance": 250} and so on."""

logger = logging.getLogger("mfmc")


@dataclass(frozen=True, kw_only=True)
class Goal:
    """What is wanted of one output. The study's own settings stand in for those left out."""

    statistics: Sequence[Statistic] | None = None
    rmse: float | None = None
    """The standard error to reach, for the first statistic."""
    relative_error: float | None = None
    """The same, as a part of the estimate."""


@dataclass
class Controls:
    """All about a run that changes no estimate."""

    out: Path | None
    jobs: int | None
    rerun: list[str]
    keep_runs: bool
    overspend: bool
    interrupt: Callable[[], None] = lambda: None

    def __post_init__(self) -> None:
        self.task_command = [*COMMAND, "task"]
        self.warnings: list[str] = []

    def tell(self, kind: str, text: str) -> None:
        if kind == "warning":
            self.warnings.append(text)
        else:
            logger.log(logging.INFO if kind == "progress" else logging.WARNING, text)

    def warn(self) -> None:
        for text in self.warnings:
            warnings.warn(text, StudyWarning, stacklevel=3)


def estimate(
    models: Sequence[Model | Solver | Callable[[Array], Any] | Mapping[str, Any]],
    inputs: Mapping[str, Any] | Sequence[Any],
    *,
    budget: float | None = None,
    rmse: float | None = None,
    relative_error: float | None = None,
    statistics: Sequence[Statistic] | None = None,
    outputs: Sequence[str] | None = None,
    goals: Mapping[str, Goal] | None = None,
    correlations: Mapping[tuple[str, str], float] | None = None,
    earlier_runs: Path | Any | None = None,
    seed: int = 0,
    confidence: float | None = None,
    on_failure: Literal["stop", "continue"] = "stop",
    processes: int | None = None,
    jobs: int | None = None,
    out: Path | None = None,
    rerun: Iterable[str] = (),
    keep_runs: bool = False,
    overspend: bool = False,
    **settings: Any,
) -> Results:
    """Estimates statistics of the first model, with the help of the cheaper ones that follow it.

    Args:
        models: Each is a `Model`, a `Solver`, a plain function, or a dict with the keys of a
            study file's `[[model]]`.
        inputs: The distribution of each input, by name or in a list. Each is one of this package,
            a frozen one of `scipy.stats`, a number, or a dict with the keys of an `[[input]]`.
        budget: The most to spend, in the units of the models' costs.
        rmse: The standard error to reach, for the first statistic of every output.
        relative_error: The same, as a part of the estimate.
        statistics: What to plan for: the mean by default.
        outputs: Names for the outputs or, where the models name them, those to use.
        goals: The statistics and targets of single outputs, by name.
        correlations: Those of a Gaussian copula, by pairs of inputs' names.
        earlier_runs: High-fidelity runs that exist already: a CSV file, a data frame or a dict of
            columns. They train the surrogate, and are never samples.
        seed: With the same seed and costs, a study gives the same numbers.
        confidence: The level of the intervals: 0.95 by default.
        on_failure: With "continue", a NaN from the first model does not stop the study.
        processes: The number of other processes in which plain functions run.
        jobs: The batches to run at once: by default `processes`, or one for each core.
        out: The folder for the runs, the results and the report. The same call again resumes or
            extends the study. Without it, nothing is written.
        rerun: The models whose stored runs no longer hold. They are paid for again.
        keep_runs: Whether the other models' stored runs hold, whatever has changed.
        overspend: Whether unused and failed runs may come on top of the budget.
        settings: Any other keys of a study file, such as `title`, `method` and `sampling`.

    Raises:
        InvalidError: A setting is out of range, or the budget is too small.
        ModelError: A model gave what cannot be used. Its own exceptions arrive as they are.
        ChangedError, OverBudgetError: Questions, which the last three arguments answer.
    """
    for key, count in [("processes", processes), ("jobs", jobs)]:
        if count is not None and not (isinstance(count, numbers.Integral) and count > 0):
            raise InvalidError(f"`{key}` must be a whole number from 1, not {count!r}")
    if tables := sorted(settings.keys() & {"input", "model", "output", "correlation"}):
        raise TypeError(f"estimate() got an unexpected keyword argument {tables[0]!r}")
    drawn = _Inputs(inputs)
    keys = {
        "budget": budget,
        "rmse": rmse,
        "relative_error": relative_error,
        "statistics": _listed(statistics),
        "outputs": outputs,
        "seed": seed,
        "confidence": confidence,
        "on_failure": on_failure,
        "input": drawn.tables,
        "correlation": [
            {"inputs": pair, "value": value} for pair, value in (correlations or {}).items()
        ],
        "output": [
            {"name": name, **vars(goal), "statistics": _listed(goal.statistics)}
            for name, goal in (goals or {}).items()
        ]
        or None,
        **settings,
    }
    with contextlib.ExitStack() as stack:
        pool = stack.enter_context(contextlib.closing(Pool(processes))) if processes else None
        described = _Models(models, drawn, pool, out, stack)
        keys["model"] = described.tables
        keys["earlier_runs"] = earlier_runs
        if not isinstance(earlier_runs, str | os.PathLike | None):
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            keys["earlier_runs"] = _save(earlier_runs, os.path.join(folder, "runs.csv"))
        # Functions on this thread take turns anyway.
        jobs = jobs or processes or (1 if all(described.functions) else None)
        controls = Controls(out, jobs, _names(rerun), keep_runs, overspend)
        controls.interrupt = pool.interrupt if pool else controls.interrupt
        transforms = [(column, (it, str(it))) for column, it in drawn.transforms.items()]
        try:
            results = Results(_native.estimate(keys, described.functions, transforms, controls))
            controls.warnings += results.warnings
        finally:
            controls.warn()
    return results


def run(
    study: Path,
    *,
    out: Path | None = None,
    jobs: int | None = None,
    rerun: Iterable[str] = (),
    keep_runs: bool = False,
    overspend: bool = False,
) -> Results:
    """Runs a study file, as `mfmc run` does. It never prompts.

    Args:
        out: The folder of the stored runs and the results: by default `STUDY-results`.
        jobs: The batches to run at once: by default one for each core.
        rerun, keep_runs, overspend: As for `estimate`.
    """
    controls = Controls(out, jobs, _names(rerun), keep_runs, overspend)
    try:
        results = Results(_native.run(study, controls))
        controls.warnings += results.warnings
    finally:
        controls.warn()
    return results


def _names(names: Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _listed(statistics: Sequence[Statistic] | None) -> Sequence[Statistic] | None:
    return [statistics] if isinstance(statistics, str | Mapping) else statistics


def _save(runs: Any, path: str) -> str:
    """Writes columns of runs as a CSV file, which the study then reads as any other."""
    if not hasattr(runs, "items"):
        raise TypeError("`earlier_runs` is a path, a data frame or a dict of columns")
    columns = {name: np.asarray(column) for name, column in runs.items()}
    shapes = {it.shape for it in columns.values()}
    if [len(shape) for shape in shapes] != [1]:
        raise InvalidError("the columns of `earlier_runs` must be vectors of one length")
    with open(path, "w", encoding="utf-8", newline="") as file:
        rows = zip(*(it.tolist() for it in columns.values()), strict=True)
        csv.writer(file).writerows([columns, *rows])
    return path


class _Inputs:
    """The `[[input]]` tables, and what turns normal scores into the inputs that need them."""

    def __init__(self, inputs: Mapping[str, Any] | Sequence[Any]) -> None:
        self.tables: list[dict[str, Any]] = []
        self.scored: list[str] = []
        self.transforms: dict[int, FromScores] = {}
        if not isinstance(inputs, Iterable):
            raise TypeError(f"`inputs` is a dict or a list of distributions, not {inputs!r:.80}")
        if not isinstance(inputs, Mapping):
            inputs = {f"x{number}": given for number, given in enumerate(inputs, 1)}
        column = 0
        for name, given in inputs.items():
            if isinstance(given, numbers.Real):
                given = Constant(float(given))
            elif not isinstance(given, Distribution | Mapping):
                given = convert(name, given)
            if isinstance(given, FromScores):
                self.scored.append(name)
                self.transforms[column], given = given, Normal(0, 1)
            table = {**(given._keys() if isinstance(given, Distribution) else given), "name": name}
            self.tables.append(table)
            count = table.get("count")
            column += int(count) if isinstance(count, numbers.Integral) else 1


class _Models:
    """The `[[model]]` tables, and the function of each model that has one."""

    def __init__(
        self,
        models: Any,
        inputs: _Inputs,
        pool: Pool | None,
        out: Path | None,
        stack: contextlib.ExitStack,
    ) -> None:
        self.inputs, self.pool, self.out, self.stack = inputs, pool, out, stack
        self.tables: list[dict[str, Any]] = []
        self.functions: list[tuple[str, Any, str, list[str], bool] | None] = []
        for model in models if isinstance(models, Sequence) else [models]:
            if not isinstance(model, Solver | Mapping):
                self.add_function(model if isinstance(model, Model) else Model(model))
                continue
            if inputs.scored:
                raise InvalidError(
                    f"only a function can take the inputs {inputs.scored}, which SciPy computes"
                )
            if isinstance(model, Solver):
                name = model.name or self.free(f"{model.equation} {model.nodes or ''}".strip())
                model = dict(name=name, builtin=model.equation, nodes=model.nodes, cost=model.cost)
            self.tables.append(dict(model))
            self.functions.append(None)

    def free(self, name: str) -> str:
        """A default name that no earlier model has."""
        is_taken = any(table.get("name") == name for table in self.tables)
        return f"{name} {len(self.tables) + 1}" if is_taken else name

    def add_function(self, model: Model) -> None:
        inner = model.function
        while isinstance(inner, functools.partial):
            inner = inner.func
        own = getattr(inner, "__name__", type(inner).__name__)
        name = model.name or self.free("model" if own == "<lambda>" else own)
        mean = [model.mean] if isinstance(model.mean, numbers.Real) else model.mean
        table: dict[str, Any] = dict(name=name, cost=model.cost, mean=mean, noisy=model.noisy)
        # Its only failure that does not stop the study is NaN, which it would give again.
        table["retries"] = 0
        catch = model.catch if isinstance(model.catch, tuple) else (model.catch,)
        parts = model.function, model.vectorized, catch, self.inputs.transforms

        key, mentions = "", []
        if self.out is not None:
            found = Key(name, parts, model.version is not None)
            self.stack.callback(found.settle)
            known = [os.path.realpath(path) for path in (self.out, *model.files, *model.writes)]
            key, mentions = found.text, [it for it in found.files if not _is_within(it, known)]
            table |= dict(version=model.version, files=[*model.files], writes=[*model.writes])

        evaluator: Any = Evaluator(name, *parts)
        is_pooled = self.pool is not None and not model.vectorized
        if self.pool is not None and is_pooled:
            evaluator = functools.partial(self.pool.evaluate, name, pack(evaluator))
        self.tables.append(table)
        self.functions.append((name, evaluator, key, mentions, is_pooled))


def _is_within(path: str, places: list[str]) -> bool:
    whole = os.path.realpath(path)
    return any(os.path.commonpath([whole, place]) == place for place in places)
