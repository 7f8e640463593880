"""What a model is given, against SciPy's own distribution functions."""

from typing import Any

import mfmc
import numpy as np
import pandas
import pytest
from scipy import stats


def drawn(inputs: Any) -> np.ndarray:
    batches = []

    def record(z: np.ndarray) -> np.ndarray:
        batches.append(z)
        return z.sum(axis=1)

    mfmc.estimate([mfmc.Model(record, 1, vectorized=True)], inputs, budget=2048, surrogate=False)
    return np.vstack(batches)


class Impostor(stats.rv_continuous):
    def _cdf(self, x: np.ndarray) -> np.ndarray:
        return x**2

    def _ppf(self, p: np.ndarray) -> np.ndarray:
        return np.sqrt(p)


SCIPY = [
    stats.norm(10, 2),
    stats.norm(scale=3),
    stats.uniform(2, 3),
    stats.truncnorm(-1, 2, loc=5, scale=2),
    stats.truncnorm(a=1, b=np.inf),
    stats.halfnorm(1, 2),
    stats.triang(0.2, 1, 5),
    stats.beta(2, 5, 1, scale=3),
    stats.gumbel_r(3, 2),
    stats.lognorm(0.5, scale=3),
    stats.lognorm(0.5, loc=2),
    stats.loguniform(1, 100, scale=2),
    stats.gamma(3, scale=2),
    stats.gamma(3, 2),
    stats.erlang(3),
    stats.expon(scale=2),
    stats.chi2(5, scale=3),
    stats.weibull_min(1.5, scale=2),
    stats.rayleigh(scale=2),
    stats.t(5, 1, 2),
    stats.gumbel_l(),
    stats.randint(2, 7, loc=10),
    stats.bernoulli(0.3),
    stats.binom(20, 0.3, loc=-4),
    stats.poisson(4),
    stats.poisson(1e8),
    stats.dlaplace(0.5),
    stats.rv_discrete(values=([0.5, 2, 7], [0.2, 0.5, 0.3])),
    stats.rv_discrete(values=([1, 2, 7], [0.2, 0.5, 0.3]))(loc=3),
    stats.rv_histogram(([1, 3], [0, 1, 2]), density=False),
    stats.Normal(mu=1, sigma=2),
    Impostor(a=0, b=1, name="norm")(),
]
OURS = [
    (mfmc.LogUniform(1, 9), stats.loguniform(1, 9)),
    (mfmc.Normal(0, 2, lower=-2), stats.truncnorm(-1, np.inf, scale=2)),
    (mfmc.LogNormal(mean=np.exp(0.5), std_dev=np.sqrt(np.e**2 - np.e)), stats.lognorm(1)),
    (mfmc.Gamma(1, 1, upper=2), stats.truncexpon(2)),
    (mfmc.Integer(1, 6), stats.randint(1, 7)),
    (mfmc.Categorical(["oak", "ash"], [7, 3]), stats.bernoulli(0.3)),
    (mfmc.Empirical(np.array([0, 1, 1, 2])), stats.binom(2, 0.5)),
    ({"distribution": "uniform", "lower": 0, "upper": 2, "bounds": [0, 1]}, stats.uniform()),
]


@pytest.mark.parametrize(("given", "exact"), [(it, it) for it in SCIPY] + OURS)
def test_samples_follow_the_distribution(given: Any, exact: Any) -> None:
    values = np.sort(drawn([given])[:, 0])
    below = np.searchsorted(values, values, side="right") / len(values)
    # Scrambled points leave at most one point's worth of error in each scramble.
    assert abs(below - exact.cdf(values)).max() < 0.01


def test_columns_are_in_order_with_counts_constants_and_seeds() -> None:
    inputs = {"u": mfmc.Uniform(0, 1, count=2), "g": 9.81, "t": stats.t(9, 50), "s": mfmc.Seed()}
    first, second, constant, shifted, seed = drawn(inputs).T
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.05 and set(constant) == {9.81}
    assert shifted.mean() == pytest.approx(50, abs=0.05)
    assert (seed == seed.round()).all() and seed.min() >= 1


def test_an_input_that_scipy_computes_takes_part_in_groups() -> None:
    inputs = {"a": stats.logistic(), "b": stats.norm(0, np.pi / np.sqrt(3))}
    model = mfmc.Model(lambda z: z.sum(axis=1), 1, vectorized=True)
    results = mfmc.estimate([model], inputs, budget=3000, statistics=[{"sobol_groups": [["a"]]}])
    main = results.outputs[0].sobol["a"].main
    assert main.estimate == pytest.approx(0.5, abs=0.02)


def test_an_input_that_scipy_computes_is_shown_and_read_by_its_value() -> None:
    inputs = {"a": stats.t(9, loc=5000), "n": stats.geom(1e-4)}

    def study(**settings: Any) -> mfmc.Results:
        model = mfmc.Model(lambda z: np.sin(z[:, 0]) + z[:, 1], 1, vectorized=True)
        return mfmc.estimate([model], inputs, budget=40, **settings)

    results = study(out="out")
    assert results.data["inputs"][0] == {"name": "a", "distribution": "SciPy: t(9, loc=5000)"}
    assert ">5000<" in results._repr_html_().replace("&gt;", ">").replace("&lt;", "<")
    runs = pandas.read_csv("out/evaluations.csv")
    assert np.allclose(runs.y, np.sin(runs.a) + runs.n, rtol=1e-12) and runs.a.min() > 4900

    # The study knows its own samples. With another seed they teach, with or without their scores.
    assert study(earlier_runs="out/evaluations.csv").data["earlier_runs"] == 0
    runs.loc[0, "n"] = -1
    runs[["a", "n", "y"]].to_csv("plain.csv", index=False)
    for given in (runs, "plain.csv"):
        assert study(earlier_runs=given, seed=1).data["earlier_runs"] == len(runs) - 1

    def fragile(z: np.ndarray) -> float:
        return z[0] if z[0] < 5001 else np.nan

    with pytest.raises(mfmc.ModelError, match=r"a = 500\d\."):
        mfmc.estimate([mfmc.Model(fragile, 1)], inputs, budget=40)
    with pytest.warns(mfmc.StudyWarning, match="fails at some inputs"):
        results = mfmc.estimate([mfmc.Model(fragile, 1)], inputs, budget=40, on_failure="continue")
    assert min(a for a, _ in results.data["failure"]["inputs"]) >= 5001


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (stats.norm, "needs its parameters"),
        (stats.norm([0, 1]), "arrays"),
        (stats.norm(0, -1), "does not allow"),
        (stats.multivariate_normal([0, 0]), "one variable"),
        ((0, 1), "must be a number"),
    ],
)
def test_what_is_no_distribution_is_refused(given: Any, words: str) -> None:
    with pytest.raises((TypeError, ValueError), match=f"'load'.*{words}"):
        drawn({"load": given})
