"""The distributions of inputs. Each is checked as the `[[input]]` table of a study file."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, ClassVar

from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Distribution:
    """The base of all distributions."""

    _kind: ClassVar[str]
    _: KW_ONLY
    count: int | None = None
    """Makes this many independent inputs alike, which are numbered from 1."""

    def _keys(self) -> dict[str, Any]:
        given = {it.name: getattr(self, it.name) for it in fields(self)}
        return {"distribution": self._kind, **given}


@dataclass(frozen=True, kw_only=True)
class _Boundable(Distribution):
    lower: float | None = None
    """The distribution is cut off below this."""
    upper: float | None = None
    """The distribution is cut off above this."""


@dataclass(frozen=True)
class Uniform(Distribution):
    """All values between two bounds are as likely."""

    _kind = "uniform"
    lower: float
    upper: float


@dataclass(frozen=True)
class LogUniform(Distribution):
    """The logarithm is uniform. The bounds are those of the value."""

    _kind = "log-uniform"
    lower: float
    upper: float


@dataclass(frozen=True)
class Normal(_Boundable):
    """The normal distribution. With bounds, the parameters are those from before the cut."""

    _kind = "normal"
    mean: float
    std_dev: float


@dataclass(frozen=True, kw_only=True)
class LogNormal(_Boundable):
    """The logarithm is normal. Give the value's `mean` and `std_dev`, or the logarithm's."""

    _kind = "log-normal"
    mean: float | None = None
    std_dev: float | None = None
    log_mean: float | None = None
    log_std_dev: float | None = None


@dataclass(frozen=True)
class Triangular(Distribution):
    """The density rises in a line to the `mode`, and then falls."""

    _kind = "triangular"
    lower: float
    mode: float
    upper: float


@dataclass(frozen=True)
class Beta(Distribution):
    """The beta distribution, stretched over an interval."""

    _kind = "beta"
    alpha: float
    beta: float
    lower: float = 0.0
    upper: float = 1.0


@dataclass(frozen=True)
class Gamma(_Boundable):
    """The gamma distribution, whose mean is `shape * scale`."""

    _kind = "gamma"
    shape: float
    scale: float


@dataclass(frozen=True)
class Weibull(_Boundable):
    """The probability of being above x is `exp(-(x / scale) ** shape)`."""

    _kind = "weibull"
    shape: float
    scale: float


@dataclass(frozen=True)
class Gumbel(_Boundable):
    """The distribution of a maximum."""

    _kind = "gumbel"
    location: float
    scale: float


@dataclass(frozen=True)
class Constant(Distribution):
    """Always the same. A plain number among the inputs means this."""

    _kind = "constant"
    value: float


@dataclass(frozen=True)
class Integer(Distribution):
    """Whole numbers that are all as likely, with both bounds among them."""

    _kind = "integer"
    lower: int
    upper: int


@dataclass(frozen=True)
class Categorical(Distribution):
    """One of some numbers or words. For a word, a function gets its index among the `values`."""

    _kind = "categorical"
    values: Sequence[str] | ArrayLike
    weights: ArrayLike | None = None
    """What the probabilities are proportional to. By default they are equal."""


@dataclass(frozen=True)
class Empirical(Distribution):
    """One of some measured values, all as likely. Nothing is drawn between or beyond them."""

    _kind = "empirical"
    values: ArrayLike


@dataclass(frozen=True)
class Seed(Distribution):
    """A whole number from 1 to 2**31 - 2, with which a noisy model seeds its generator."""

    _kind = "seed"
