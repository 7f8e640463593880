"""Models that are untidy, that fail, and that are stopped."""

import collections
import math
import os
import signal
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mfmc
import numpy as np
import pandas
import pytest
from conftest import Start

UNIT = {"x": mfmc.Uniform(0, 1), "w": mfmc.Uniform(0, 1)}


def study(function: Any, how: Any = None, **settings: Any) -> mfmc.Results:
    model = mfmc.Model(function, 1, name="m", **settings)
    return mfmc.estimate([model], UNIT, budget=128, **(how or {}))


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_model_may_change_and_keep_its_input_and_reuse_its_output(vectorized: bool) -> None:
    kept, buffer = [], np.empty((128, 2))

    def untidy(z: np.ndarray) -> np.ndarray:
        result = buffer[: len(z)] if vectorized else buffer[0]
        result[:] = z**2
        z *= -1
        kept.append((z, z.copy()))
        return result

    tidy = study(lambda z: z**2, vectorized=vectorized)
    assert list(study(untidy, vectorized=vectorized).outputs) == list(tidy.outputs)
    assert all((array == copy).all() for array, copy in kept)


@pytest.mark.parametrize(
    ("function", "vectorized", "means"),
    [
        (lambda z: z[0] < 0.25, False, {"y": 0.25}),
        (lambda z: int(4 * z[0]), False, {"y": 1.5}),
        (lambda z: (z[0], 2), False, {"y1": 0.5, "y2": 2}),
        (lambda z: {"a": z[0], "u": 2 * z}, False, {"a": 0.5, "u[0]": 1, "u[1]": 1}),
        (lambda z: {"a": z[:, 0], "u": 2 * z}, True, {"a": 0.5, "u[0]": 1, "u[1]": 1}),
        (lambda z: z[:, :1].astype(np.float32), True, {"y": 0.5}),
        (lambda z: np.array([z[:, 0], 4 * z[:, 1]]).T, True, {"y1": 0.5, "y2": 2}),
    ],
)
def test_outputs_of_any_real_type(function: Any, vectorized: bool, means: dict[str, float]) -> None:
    found = {it.name: it.mean.estimate for it in study(function, vectorized=vectorized).outputs}
    assert found == pytest.approx(means, abs=0.03)


@pytest.mark.parametrize(
    ("function", "vectorized", "words"),
    [
        (lambda z: None, False, "returned None"),
        (lambda z: "1.5", False, "returned '1.5'"),
        (lambda z: z[0] * 1j, False, "complex"),
        (lambda z: [], False, "no outputs"),
        (lambda z: [z, 1], False, "unequal"),
        (lambda z: z if z[0] < 0.5 else z[0], False, "changed its outputs"),
        (lambda z: {"a" if z[0] < 0.5 else "b": 1}, False, "changed its outputs"),
        (lambda z: math.nan if z[0] < 0.2 else 1, False, "NaN .* x = 0.[01]"),
        (lambda z: np.ma.masked_less(z, 0.2), True, "NaN"),
        (lambda z: z.sum(), True, "returned the shape"),
        (lambda z: z.T, True, "returned the shape"),
        (lambda z: z[0], True, "returned the shape"),
        (lambda z: (z[:, 0], z[:, 1]), True, "tuple"),
        (lambda z: np.random.random(), False, "is noisy"),
    ],
)
def test_what_cannot_be_used_is_refused(function: Any, vectorized: bool, words: str) -> None:
    with pytest.raises(mfmc.ModelError, match=f"model ['\"]m['\"].*{words}"):
        study(function, vectorized=vectorized)


def test_named_outputs_are_matched_by_name() -> None:
    def both(z: np.ndarray) -> dict[str, float]:
        return {"a": z[0], "b": 10 * z[1]} if z[0] < 0.5 else {"b": 10 * z[1], "a": z[0]}

    assert study(both, {"outputs": ["b"]}).mean.estimate == pytest.approx([5], abs=0.05)


@pytest.mark.parametrize("how", [{}, {"out": "out"}, {"processes": 2}])
def test_an_exception_arrives_with_its_traceback_and_its_input(how: dict[str, Any]) -> None:
    class MeshError(Exception):
        pass

    def deep_inside(x: float) -> float:
        if x > 0.9:
            raise MeshError("tangled")
        return x

    with pytest.raises(MeshError, match="tangled") as caught:
        study(lambda z: deep_inside(z[0]), how)
    shown = "".join(traceback.format_exception(caught.value))
    assert "in deep_inside" in shown and "Model 'm' had the input [0.9" in shown


def test_a_study_can_go_on_past_failures() -> None:
    def fragile(z: np.ndarray) -> np.ndarray:
        if z[0] < 0.75:
            raise np.linalg.LinAlgError
        return z

    with pytest.warns(mfmc.StudyWarning) as warned:
        results = study(fragile, {"on_failure": "continue"}, catch=np.linalg.LinAlgError)
    assert any("fails at some inputs" in str(it.message) for it in warned)
    assert results.failure_probability and results.failure_probability.covers(0.75)
    assert results.outputs[0].mean.covers(0.875)


def test_a_model_runs_on_the_calling_thread_and_may_use_the_package() -> None:
    threads, solver = set(), mfmc.Solver("burgers", nodes=9)

    def nested(z: np.ndarray) -> np.ndarray:
        threads.add(threading.get_ident())
        return z[:, 0] * solver.field()[0]

    model = mfmc.Model(nested, 1, vectorized=True)
    results = mfmc.estimate([model], UNIT, budget=100_000, sampling="random")
    assert threads == {threading.get_ident()}
    assert results.mean.estimate == pytest.approx([0.5], abs=0.005)


def test_processes_share_the_work_and_are_gone_afterwards() -> None:
    def slow(z: np.ndarray) -> float:
        Path(str(os.getpid())).touch()
        time.sleep(0.002)
        return z[0]

    study(slow, {"processes": 2})
    workers = [int(path.name) for path in Path().iterdir()]
    assert len(workers) == 2 and os.getpid() not in workers
    for worker in workers:
        with pytest.raises(ProcessLookupError):
            os.kill(worker, 0)


def test_a_process_that_dies_or_cannot_get_its_model_is_an_error() -> None:
    with pytest.raises(mfmc.ModelError, match="status 7"):
        study(lambda z: os._exit(7), {"processes": 1})
    lock = threading.Lock()
    with pytest.raises(mfmc.InvalidError, match="cannot be sent"):
        study(lambda z: lock.locked(), {"processes": 1})


def test_the_package_works_after_a_fork(script: Callable[..., str]) -> None:
    source = """
        import multiprocessing, mfmc, numpy as np

        def work(seed):
            mfmc.rom.Pod.fit(np.eye(300), 2)
            model = mfmc.Model(lambda z: z[:, 0], 1, vectorized=True)
            return mfmc.estimate([model], [mfmc.Uniform(0, 1)], budget=9000, seed=seed).outputs[0]

        first = work(1)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply_async(work, [1]).get(60) == first)
    """
    assert script(source) == "True\n"


HANGING = """
    import os, sys, time, mfmc

    def model(z):
        with open("runs.txt", "a+") as log:
            log.seek(0)
            # The key does not see a variable whose name is computed.
            if len(log.readlines()) >= 20 and os.getenv("hang".upper()):
                os.mkdir(f"waiting-{os.getpid()}")
                time.sleep(600)
            print(z[0], file=log)
        return z[0] ** 2

    inputs, processes = [mfmc.Uniform(0, 1)], int(sys.argv[1]) or None
    models = [mfmc.Model(model, 1)]
    results = mfmc.estimate(models, inputs, budget=64, processes=processes, out="out")
    print(results.outputs[0].mean)
"""


@pytest.mark.parametrize("processes", [0, 1])
def test_ctrl_c_stops_a_model_and_loses_no_run(
    processes: int, start: Start, script: Callable[..., str], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("HANG", "1")
    process = start(HANGING, str(processes))
    while not list(Path().glob("waiting-*")):
        assert process.poll() is None, process.communicate()
        time.sleep(0.02)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1].rstrip().endswith("KeyboardInterrupt")

    monkeypatch.delenv("HANG")
    resumed = script(HANGING, str(processes))
    runs = Path("runs.txt").read_text().splitlines()
    whole = mfmc.estimate([mfmc.Model(lambda z: z[0] ** 2, 1)], [mfmc.Uniform(0, 1)], budget=64)
    assert resumed == f"{whole.outputs[0].mean}\n"
    # One sample is repeated as a check after the first round, and one on resuming.
    assert len(set(runs)) == whole.cost > 20 and len(runs) <= whole.cost + 2


def test_ctrl_c_stops_a_study_in_which_no_python_runs() -> None:
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        inputs = {"viscosity": mfmc.Uniform(0.1, 1)}
        mfmc.estimate([mfmc.Solver("burgers", 1, nodes=17)], inputs, budget=1e10, sampling="random")


Pair = collections.namedtuple("Pair", ["sag", "slope"])


@pytest.mark.parametrize(
    ("function", "vectorized"),
    [
        (lambda z: pandas.Series({"sag": z[0], "slope": 4 * z[0]}), False),
        (lambda z: Pair(z[0], 4 * z[0]), False),
        (lambda z: pandas.DataFrame({"sag": z[:, 0], "slope": 4 * z[:, 0]}), True),
        (lambda z: Pair(z[:, 0], 4 * z[:, 0]), True),
    ],
)
def test_outputs_keep_their_labels(function: Any, vectorized: bool) -> None:
    model = mfmc.Model(function, 1, vectorized=vectorized)
    results = mfmc.estimate([model], [mfmc.Uniform(0, 1)], budget=32, outputs=["slope", "sag"])
    assert results.mean.estimate == pytest.approx([2, 0.5], abs=0.01)


def test_a_matrix_is_named_by_row_and_column_and_no_missing_file_is_mentioned() -> None:
    model = mfmc.Model(lambda z: {"u": z[0] * np.arange(20).reshape(4, 5)}, 1)
    results = mfmc.estimate([model], [mfmc.Uniform(0, 1)], budget=32)
    assert results.outputs["u[2,3]"].mean.estimate == pytest.approx(6.5, abs=0.01)
    assert "u[*,*]" in str(results) and "estimates.csv" not in results._repr_html_()


def test_processes_get_a_module_as_it_is_in_memory(script: Callable[..., str]) -> None:
    Path("beam.py").write_text("""
import functools
E = 1
@functools.cache
def power(n): return E * power(n - 1) if n else 1
def f(z): return power(1) * z[0]
""")
    printed = script("""
        import beam, mfmc
        beam.E = 3
        models = [mfmc.Model(beam.f, 1), mfmc.Model(lambda z: beam.f(z), 0.5)]
        print(*mfmc.estimate(models, [mfmc.Uniform(0, 1)], budget=64, processes=1).mean.estimate)
    """)
    assert float(printed) == pytest.approx(1.5, abs=0.01)


def test_a_simulator_s_own_words_are_not_respelled() -> None:
    command = ["sh", "-c", "echo unknown option --output --out >&2; exit 1"]
    model = {"name": "m", "command": command, "retries": 0, "cost": 1}
    with pytest.raises(mfmc.ModelError, match="option --output --out"):
        mfmc.estimate([model], [mfmc.Uniform(0, 1)], budget=32, out="out", jobs=1)
