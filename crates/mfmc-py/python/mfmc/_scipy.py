"""SciPy's distributions as inputs. SciPy is imported only once the user has done so."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log, sqrt
from typing import Any

import numpy as np

from . import _inputs as ours
from ._evaluator import Array
from .errors import InvalidError

# A discrete distribution with more values than this is not listed.
MOST_VALUES = 10_000

# No uniform double is nearer than this to 1, so no sample lies in a smaller tail.
TAIL = 2.0**-53

# These take `loc`, `scale` and the shapes.
ANYWHERE: dict[str, Callable[..., ours.Distribution]] = {
    "norm": ours.Normal,
    "uniform": lambda at, by: ours.Uniform(at, at + by),
    "truncnorm": lambda at, by, a, b: ours.Normal(at, by, lower=at + a * by, upper=at + b * by),
    "halfnorm": lambda at, by: ours.Normal(at, by, lower=at),
    "triang": lambda at, by, c: ours.Triangular(at, at + c * by, at + by),
    "beta": lambda at, by, a, b: ours.Beta(a, b, at, at + by),
    "gumbel_r": ours.Gumbel,
    "randint": lambda at, _, low, high: ours.Integer(int(at + low), int(at + high) - 1),
}

# These take `scale` and the shapes, and need a `loc` of 0.
AT_ZERO: dict[str, Callable[..., ours.Distribution]] = {
    "lognorm": lambda by, s: ours.LogNormal(log_mean=log(by), log_std_dev=s),
    "loguniform": lambda by, a, b: ours.LogUniform(a * by, b * by),
    "reciprocal": lambda by, a, b: ours.LogUniform(a * by, b * by),
    "gamma": lambda by, a: ours.Gamma(a, by),
    "erlang": lambda by, a: ours.Gamma(a, by),
    "expon": lambda by: ours.Gamma(1, by),
    "chi2": lambda by, df: ours.Gamma(df / 2, 2 * by),
    "weibull_min": lambda by, c: ours.Weibull(c, by),
    "rayleigh": lambda by: ours.Weibull(2, sqrt(2) * by),
}


@dataclass(frozen=True)
class FromScores:
    """Any other distribution, as a function of a standard normal score. Each tail is exact."""

    distribution: Any

    def __str__(self) -> str:
        """The distribution as it was written, for the report."""
        it = self.distribution
        if not _is_standard(getattr(it, "dist", None)):
            family = type(getattr(it, "dist", it))
            return f"SciPy: {family.__name__ if hasattr(it, 'ppf') else it}"
        given = [*map(str, it.args), *(f"{key}={value}" for key, value in it.kwds.items())]
        return f"SciPy: {it.dist.name}({', '.join(given)})"

    def __call__(self, scores: Array) -> Array:
        from scipy.special import ndtr

        it, tails, is_low = self.distribution, ndtr(-abs(scores)), scores <= 0
        below, above = (it.ppf, it.isf) if hasattr(it, "ppf") else (it.icdf, it.iccdf)
        values = np.empty_like(tails)
        values[is_low], values[~is_low] = below(tails[is_low]), above(tails[~is_low])
        return values

    def scores(self, values: Array) -> Array:
        from scipy.special import ndtri

        it = self.distribution
        below, above = it.cdf(values), (it.sf if hasattr(it, "sf") else it.ccdf)(values)
        return np.where(below < above, ndtri(below), -ndtri(above))


def convert(name: str, given: Any) -> ours.Distribution | FromScores:
    """The distribution of our own that is the same, or else a way to get the input from one."""
    if not (hasattr(given, "support") and (hasattr(given, "ppf") or hasattr(given, "icdf"))):
        raise TypeError(
            f"input {name!r} must be a number, a distribution of mfmc, or a frozen one of "
            f"scipy.stats for one variable, and not {given!r:.80}"
        )
    from scipy import stats

    family = getattr(given, "dist", given)
    is_standard = _is_standard(family)
    if is_standard and family is given:
        raise TypeError(f"input {name!r} needs its parameters, as in scipy.stats.norm(10, 2)")
    support = np.asarray(given.support(), float)
    if support.shape != (2,):
        raise InvalidError(f"input {name!r} has arrays as parameters; give each input its own")
    if np.isnan(support).any():
        raise InvalidError(f"input {name!r} has parameters that SciPy does not allow")

    if is_standard:
        shapes = (family.shapes or "").replace(",", " ").split()
        placed = dict(zip([*shapes, "loc", "scale"], given.args, strict=False))
        values = {"loc": 0, "scale": 1, **placed, **given.kwds}
        at, by, *rest = (values[key] for key in ["loc", "scale", *shapes])
        if family.name in ANYWHERE and (family.name != "randint" or at == int(at)):
            return ANYWHERE[family.name](*map(float, (at, by, *rest)))
        if family.name in AT_ZERO and at == 0:
            return AT_ZERO[family.name](*map(float, (by, *rest)))
    if isinstance(family, stats.rv_discrete):
        return _listed(given, family, support) or FromScores(given)
    return FromScores(given)


def _is_standard(family: Any) -> bool:
    """Only a class of SciPy's own is sure to be what its name says."""
    from scipy import stats

    own = getattr(stats, str(getattr(family, "name", "")), None)
    return own is not None and type(own) is type(family)


def _listed(given: Any, family: Any, support: Array) -> ours.Categorical | None:
    """A discrete distribution by its values, if they are few."""
    if hasattr(family, "xk"):
        values, weights = family.xk + (support[0] - family.xk[0]), family.pk
    else:
        middle = given.median()
        first, last = np.clip(middle + np.array([-0.5, 0.5]) * MOST_VALUES, *support)
        if given.cdf(first - 1) + given.sf(last) > TAIL:
            return None
        values = first + np.arange(last - first + 1)
        weights = given.pmf(values)
    kept = weights > TAIL / MOST_VALUES
    return ours.Categorical(values[kept], weights[kept]) if kept.sum() <= MOST_VALUES else None
