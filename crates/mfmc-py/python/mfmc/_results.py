"""What a study has found. All of it is read from the text of `results.json`."""

import html
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from . import _models, _native
from ._evaluator import Array

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Estimate:
    """An estimate of one number."""

    estimate: float
    std_error: float
    interval: tuple[float, float]
    """At the study's level of confidence. It is NaN if the samples are too few."""

    def covers(self, value: float) -> bool:
        """Whether the interval holds this value."""
        return self.interval[0] <= value <= self.interval[1]

    def __float__(self) -> float:
        return self.estimate


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates of an array of numbers."""

    estimate: Array
    std_error: Array
    interval: Array
    """The lower and the upper bound lie along the last axis."""


@dataclass(frozen=True)
class Sobol:
    """The Sobol indices of an input, or of a group of inputs."""

    input: str
    main: Estimate
    """The share of the variance that it explains alone."""
    total: Estimate
    """The share that it takes any part in."""
    noisy: bool
    """Whether the samples are too few for these to mean much."""


@dataclass(frozen=True)
class Output:
    """The statistics of one output. Those that were not asked for are empty or `None`."""

    name: str
    mean: Estimate
    variance: Estimate
    std_dev: Estimate
    skewness: Estimate | None
    kurtosis: Estimate | None
    quantiles: dict[float, Estimate]
    """By probability."""
    cvars: dict[float, Estimate]
    """The mean above a quantile, by that quantile's probability."""
    exceedances: dict[float, Estimate]
    """The probability of being above a threshold, by threshold."""
    below: dict[float, Estimate]
    """The probability of being below a threshold, by threshold."""
    sobol: dict[str, Sobol]
    """By an input's name, or those of a group joined by " + "."""
    covariances: list[Estimate]
    """That with each output."""
    no_variance: bool
    """Whether the output is constant up to rounding."""
    gain: float | None
    """Plain Monte Carlo's predicted cost for the same error in the mean, over the study's."""


@dataclass(frozen=True)
class ModelResults:
    """One model's part in a study."""

    name: str
    evaluations: int
    failures: int
    """The runs that diverged."""
    cost: float | None
    """That of one run."""
    correlation: float | None
    """With the high-fidelity model, for the first output."""
    left_out: str | None
    """Why the plan does not use it."""


class Outputs(Sequence[Output]):
    """The outputs, by position or by name."""

    def __init__(self, outputs: list[Output]) -> None:
        self._all, self._named = outputs, {output.name: output for output in outputs}

    @overload
    def __getitem__(self, key: int | str) -> Output: ...
    @overload
    def __getitem__(self, key: slice) -> list[Output]: ...
    def __getitem__(self, key: int | str | slice) -> Output | list[Output]:
        return self._named[key] if isinstance(key, str) else self._all[key]

    def __iter__(self) -> Iterator[Output]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def __contains__(self, item: object) -> bool:
        return item in (self._named if isinstance(item, str) else self._all)

    def __repr__(self) -> str:
        return repr(self._all)


class Results:
    """A study's results. They print as the command's tables, and a notebook shows the report."""

    outputs: Outputs
    """The statistics of each output."""
    models: list[ModelResults]
    """The work of each model."""
    cost: float
    """That of the runs that the estimates rest on."""
    spent: float
    """That of every run that was paid for: checks, failures and earlier versions too."""
    target_met: bool | None
    """Whether the target errors were reached, if the study has any."""
    failure_probability: Estimate | None
    """That of the high-fidelity model, with `on_failure="continue"`."""
    warnings: list[str]
    """Reasons for doubt."""
    data: dict[str, Any]
    """All that `results.json` holds."""

    def __init__(self, finished: "_native.Finished | _Copy") -> None:
        self._finished = finished
        self.data = data = json.loads(finished.json())
        self.outputs = Outputs([_output(output) for output in data["outputs"]])
        keys = ModelResults.__dataclass_fields__
        self.models = [ModelResults(*(model[key] for key in keys)) for model in data["models"]]
        self.cost, self.spent, self.warnings = data["cost"], data["spent"], data["warnings"]
        self.target_met = data["target_met"]
        self.failure_probability = data["failure"] and _estimate(data["failure"]["probability"])

    @property
    def mean(self) -> Estimates:
        """The mean of each output."""
        return _gather([output.mean for output in self.outputs])

    @property
    def variance(self) -> Estimates:
        """The variance of each output."""
        return _gather([output.variance for output in self.outputs])

    @property
    def std_dev(self) -> Estimates:
        """The standard deviation of each output."""
        return _gather([output.std_dev for output in self.outputs])

    @property
    def covariance(self) -> Estimates:
        """The covariance matrix of the outputs."""
        return _matrix("covariance", [output.covariances for output in self.outputs])

    @property
    def sobol_main(self) -> Estimates:
        """The main indices, by output and input."""
        return _matrix("sobol", [[it.main for it in y.sobol.values()] for y in self.outputs])

    @property
    def sobol_total(self) -> Estimates:
        """The total indices, by output and input."""
        return _matrix("sobol", [[it.total for it in y.sobol.values()] for y in self.outputs])

    def table(self) -> dict[str, list[Any]]:
        """The columns of `estimates.csv`, with a row for each estimate. Data frames take it."""
        rows = json.loads(self._finished.rows())
        return {column: [row[column] for row in rows] for column in rows[0]}

    def to_pandas(self) -> "pandas.DataFrame":
        """The table as a data frame."""
        import pandas

        return pandas.DataFrame(self.table())

    def save_report(self, path: _models.Path) -> None:
        """Writes the report, which is one page of HTML."""
        Path(path).write_text(self._finished.html(), encoding="utf-8")

    def __repr__(self) -> str:
        return self._finished.text().rstrip()

    def _repr_html_(self) -> str:
        # The frame keeps the page's style and the notebook's apart.
        page, style = html.escape(self._finished.html()), "width:100%;height:40em;border:0"
        return f'<iframe sandbox title="Report" style="{style}" srcdoc="{page}"></iframe>'

    def __reduce__(self) -> tuple[Any, ...]:
        it = self._finished
        return Results, (_Copy(it.json(), it.text(), it.html(), it.rows()),)


class _Copy:
    """Finished results that have been pickled."""

    def __init__(self, *forms: str) -> None:
        self.forms = forms

    def json(self) -> str:
        return self.forms[0]

    def text(self) -> str:
        return self.forms[1]

    def html(self) -> str:
        return self.forms[2]

    def rows(self) -> str:
        return self.forms[3]


def _estimate(data: dict[str, Any]) -> Estimate:
    """JSON has `null` for what is not finite."""
    numbers = data["estimate"], data["std_error"], *(data["interval"] or (None, None))
    estimate, std_error, lower, upper = (math.nan if it is None else it for it in numbers)
    return Estimate(estimate, std_error, (lower, upper))


def _output(data: dict[str, Any]) -> Output:
    def by(statistic: str, key: str, value: str) -> dict[float, Estimate]:
        return {it[key]: _estimate(it[value]) for it in data[statistic]}

    return Output(
        name=data["name"],
        mean=_estimate(data["mean"]),
        variance=_estimate(data["variance"]),
        std_dev=_estimate(data["std_dev"]),
        skewness=data["skewness"] and _estimate(data["skewness"]),
        kurtosis=data["kurtosis"] and _estimate(data["kurtosis"]),
        quantiles=by("quantiles", "probability", "value"),
        cvars=by("cvars", "probability", "value"),
        exceedances=by("exceedances", "threshold", "probability"),
        below=by("below", "threshold", "probability"),
        sobol={
            it["input"]: Sobol(
                it["input"], _estimate(it["main"]), _estimate(it["total"]), it["noisy"]
            )
            for it in data["sobol"]
        },
        covariances=[_estimate(it) for it in data["covariances"]],
        no_variance=data["no_variance"],
        gain=data["gain"],
    )


def _gather(estimates: Sequence[Estimate], shape: tuple[int, ...] = (-1,)) -> Estimates:
    values = np.array([(it.estimate, it.std_error, *it.interval) for it in estimates])
    values = values.reshape(*shape, 4)
    return Estimates(values[..., 0], values[..., 1], values[..., 2:])


def _matrix(statistic: str, rows: list[list[Estimate]]) -> Estimates:
    """An output without the statistic gets a row of NaN."""
    width = max(map(len, rows))
    if width == 0 or any(len(row) not in (0, width) for row in rows):
        raise AttributeError(f"this needs the statistic {statistic!r}, and outputs that vary")
    missing = [Estimate(math.nan, math.nan, (math.nan, math.nan))] * width
    return _gather([it for row in rows for it in row or missing], (len(rows), width))
