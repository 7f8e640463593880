"""Statistics against closed forms, and the forms that results take."""

import html
import json
import math
import pickle
import re
from pathlib import Path
from typing import Any

import mfmc
import numpy as np
import pandas
import pytest

UNIT = {"x": mfmc.Uniform(0, 1)}
ANGLES = {name: mfmc.Uniform(-math.pi, math.pi) for name in "abc"}


def agrees(found: mfmc.Estimate, exact: float, within: float) -> bool:
    return abs(found.estimate - exact) <= 4 * found.std_error + 1e-12 and found.std_error < within


def ishigami(z: np.ndarray, a: float = 7, b: float = 0.1) -> Any:
    x1, x2, x3 = z.T
    return np.sin(x1) + a * np.sin(x2) ** 2 + b * x3**4 * np.sin(x1)


def pair(vectorized: bool) -> list[mfmc.Model]:
    return [
        mfmc.Model(ishigami, cost=1, vectorized=vectorized),
        mfmc.Model(lambda z: ishigami(z, 6.5, 0.09), cost=0.05, vectorized=vectorized),
    ]


def test_sobol_indices_match_their_closed_forms_and_nothing_is_written(folder: Path) -> None:
    results = mfmc.estimate(pair(True), ANGLES, budget=2000, statistics=["mean", "sobol"])
    assert agrees(results.outputs[0].mean, 3.5, 0.02)
    variance = 49 / 8 + 0.1 * math.pi**4 / 5 + 0.01 * math.pi**8 / 18 + 1 / 2
    assert agrees(results.outputs["y"].sobol["b"].main, 49 / 8 / variance, 0.02)
    np.testing.assert_allclose(results.sobol_total.estimate, [[0.5576, 0.4424, 0.2437]], atol=0.02)
    assert results.sobol_main.interval.shape == (1, 3, 2)
    assert [model.name for model in results.models] == ["ishigami", "model"]
    assert results.cost <= 2000
    assert list(folder.iterdir()) == []


def test_every_way_to_run_a_function_gives_the_same_numbers() -> None:
    def mean(vectorized: bool, **how: Any) -> float:
        return mfmc.estimate(pair(vectorized), ANGLES, budget=60, seed=3, **how).mean.estimate[0]

    means = [mean(True), mean(False), mean(True, out="out"), mean(False, processes=2)]
    assert means == pytest.approx([means[0]] * 4, rel=1e-12)


def test_runs_that_are_too_many_to_keep_count_as_stored_ones_do() -> None:
    runs = []

    def square(z: np.ndarray) -> np.ndarray:
        runs.append(len(z))
        return z[:, 0] ** 2

    study: Any = dict(inputs=UNIT, budget=200_000, sampling="random")
    passing = mfmc.estimate([mfmc.Model(square, 1, vectorized=True)], **study)
    assert sum(runs) == passing.spent == passing.cost + 1
    stored = mfmc.estimate([mfmc.Model(square, 1, vectorized=True)], **study, out="out")
    assert passing.outputs[0] == stored.outputs[0]
    assert agrees(passing.outputs[0].mean, 1 / 3, 1e-3)


def test_every_statistic_of_an_exponential_variable() -> None:
    model = mfmc.Model(lambda z: {"x": z[:, 0], "twice": 2 * z[:, 0]}, cost=1, vectorized=True)
    tails = [{"quantile": 0.9}, {"cvar": 0.9}, {"exceedance": 2}, {"below": 1}]
    statistics: Any = ["mean", "variance", "std_dev", "skewness", "kurtosis", "covariance", *tails]
    results = mfmc.estimate([model], [mfmc.Gamma(1, 1)], budget=20_000, statistics=statistics)
    x = results.outputs["x"]
    assert agrees(x.variance, 1, 0.05) and agrees(x.std_dev, 1, 0.05)
    assert x.skewness and agrees(x.skewness, 2, 0.3)
    assert x.kurtosis and agrees(x.kurtosis, 9, 3)
    assert agrees(x.quantiles[0.9], math.log(10), 0.05)
    assert agrees(x.cvars[0.9], 1 + math.log(10), 0.05)
    assert agrees(x.exceedances[2], math.exp(-2), 0.01)
    assert agrees(x.below[1], 1 - math.exp(-1), 0.01)
    np.testing.assert_allclose(results.covariance.estimate, [[1, 2], [2, 4]], rtol=0.03)


def test_each_output_meets_its_own_goal() -> None:
    model = mfmc.Model(lambda z: [1e6 * math.exp(z[0]), z[0]], cost=1)
    goals = {
        "stress": mfmc.Goal(relative_error=1e-3),
        "gap": mfmc.Goal(statistics=[{"below": 0.3}], rmse=0.01),
    }
    results = mfmc.estimate([model], UNIT, outputs=["stress", "gap"], goals=goals)
    stress, gap = results.outputs
    assert results.target_met and not stress.below
    assert agrees(stress.mean, 1e6 * (math.e - 1), 1.72e3)
    assert agrees(gap.below[0.3], 0.3, 0.01)


def test_correlations_a_known_mean_and_measured_costs() -> None:
    inputs = {"a": mfmc.Normal(0, 1), "b": mfmc.Normal(0, 1)}
    models = [
        mfmc.Model(lambda z: z[0] * z[1] + z[0]),
        mfmc.Model(lambda z: z[:, 0], vectorized=True, mean=0),
    ]
    results = mfmc.estimate(models, inputs, rmse=0.01, correlations={("a", "b"): 0.6})
    assert results.target_met and abs(results.outputs[0].mean.estimate - 0.6) < 0.05
    assert all(model.cost and model.cost > 0 for model in results.models)


def test_earlier_runs_are_the_same_from_a_frame_and_from_a_file() -> None:
    points = np.random.default_rng(0).uniform(-math.pi, math.pi, (400, 3))
    frame = pandas.DataFrame(points, columns=[*ANGLES]).assign(y=ishigami(points))
    frame.to_csv("runs.csv", index=False)
    alone, *helped = (
        mfmc.estimate(pair(True)[:1], ANGLES, budget=64, earlier_runs=runs).outputs[0].mean
        for runs in (None, frame, "runs.csv")
    )
    assert helped[0] == helped[1]
    assert agrees(helped[0], 3.5, alone.std_error / 3)


def test_results_as_a_table_a_page_and_a_pickle() -> None:
    name = '<script>alert("x")</script>'
    results = mfmc.estimate(pair(True), ANGLES, budget=100, outputs=[name], out="out")
    table = results.to_pandas()
    assert list(table.statistic) == ["mean", "variance", "std_dev"]
    written = pandas.read_csv("out/estimates.csv")
    assert list(table.columns) == list(written.columns)
    assert list(table.estimate) == pytest.approx(list(written.estimate), rel=1e-14)
    assert results.data == json.loads(Path("out/results.json").read_text())
    assert name in repr(results)

    [page] = re.findall(r'srcdoc="([^"]*)"></iframe>$', results._repr_html_())
    assert html.unescape(page) == Path("out/report.html").read_text() and name not in page
    unstored = mfmc.estimate(pair(True), ANGLES, budget=100, outputs=[name])
    assert unstored._repr_html_() == results._repr_html_()
    copy = pickle.loads(pickle.dumps(unstored))
    assert copy.outputs[0] == results.outputs[0] and copy.table() == results.table()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (dict(budget=None), "give a `budget`"),
        (dict(budget=-1), "must be positive"),
        (dict(budget=math.nan), "must be positive"),
        (dict(budget="9"), "invalid type"),
        (dict(budget=0.5), "too small"),
        (dict(budgt=9), "unknown field `budgt`"),
        (dict(statistics=["median"]), "unknown variant `median`"),
        (dict(statistics=[{"quantile": 90}]), "between 0 and 1"),
        (dict(seed=-1), "seed = -1"),
        (dict(inputs={"x": mfmc.Uniform(1, 0)}), 'input "x"'),
        (dict(inputs={}), "input"),
        (dict(correlations={("x", "w"): 0.5}), "not one of the inputs"),
        (dict(goals={"z": mfmc.Goal(rmse=1)}), '"z"'),
        (dict(engine="slurm"), "is a function"),
        (dict(processes=0), "`processes`"),
        (dict(models=[{"name": "m", "command": ["true"]}]), "give `out`"),
    ],
)
def test_a_mistake_names_its_cause(settings: dict[str, Any], words: str) -> None:
    study = dict(models=[mfmc.Model(np.sum, cost=1)], inputs=UNIT, budget=50) | settings
    with pytest.raises(mfmc.InvalidError, match=re.escape(words)) as caught:
        mfmc.estimate(**study)
    assert not re.search(r"line \d", str(caught.value))


def test_a_solver_is_a_model_and_a_function() -> None:
    fine, coarse = mfmc.Solver("burgers", 1, nodes=33), mfmc.Solver("burgers", 0.2, nodes=17)
    results = mfmc.estimate([fine, coarse], {"viscosity": mfmc.Uniform(0.1, 1)}, budget=40)
    nodes, weights = np.polynomial.legendre.leggauss(12)
    exact = fine.solve(viscosity=0.55 + 0.45 * nodes) @ weights / 2
    assert agrees(results.outputs[0].mean, exact, 1e-3)
    field = fine.field(viscosity=[[0.2], [0.5]], left=[1, 2, 3])
    assert field.shape == (2, 3, 33) and list(field[0, :, 0]) == [1, 2, 3]
    with pytest.raises(mfmc.InvalidError, match="no \\['speed'\\]"):
        fine.solve(speed=1)
    with pytest.raises(mfmc.InvalidError, match="nodes"):
        mfmc.Solver("burgers", nodes=1).field()
