"""Stored runs are used again exactly when the function is still the same."""

import importlib
import os
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mfmc
import numpy as np
import pytest
from mfmc._key import Key, _is_installed

UNIT = [mfmc.Uniform(0, 1)]
IMPORTS = """
import abc, dataclasses, enum, functools, logging, re, threading
import numpy as np, pandas, scipy.interpolate, scipy.sparse, scipy.stats, mfmc
"""

# Each defines `f`, which depends on the number that stands for `K`.
FUNCTIONS = [
    "f = lambda z: K",
    "f = lambda z, k=K: k",
    "def f(z, *, k=K): return k",
    "k = K\ndef f(z): return [k for _ in z]",
    "f = (lambda k: lambda z: k)(K)",
    "def g(n): return g(n - 1) if n else K\nf = lambda z: g(2)",
    "a = np.zeros(10**5)[::2]; a[7777] = K\nf = lambda z: a",
    "a = scipy.sparse.csr_array(np.eye(3) * K)\nf = lambda z: a @ z",
    "a = pandas.DataFrame({'k': [K], 'name': ['a']})\nf = lambda z: a.k[0]",
    "a = {'b': [{'x', 'y', (K, 'z')}]}\nf = lambda z: a",
    "a = scipy.stats.norm(K)\nf = lambda z: a.cdf(z)",
    "f = scipy.interpolate.CubicSpline([0, 1], [0, K])",
    "f = functools.partial(np.multiply, K)",
    "f = functools.partial(lambda z, k: k, k=K)",
    "def g(z, k): return k\nf = functools.update_wrapper(functools.partial(g, k=K), g)",
    "f = np.vectorize(lambda z: z, otypes='..df'[K])",
    "import os; os.environ['SHIFT'] = 'K'\nf = lambda z: os.environ['SHIFT']",
    "import os; os.environ['SHIFT'] = 'K'\nfrom os import getenv\nf = lambda z: getenv('SHIFT')",
    "import sys; sys.argv[1:] = ['K']\nf = lambda z: sys.argv[1]",
    "@functools.lru_cache\ndef g(): return K\nf = lambda z: g()",
    "f = np.vectorize(lambda z: K)",
    "@functools.singledispatch\ndef f(z): return K",
    "def f(z): return f.k\nf.k = K",
    "class C:\n def __init__(s): s.k = K\n def __call__(s, z): return s.k\nf = C()",
    "class C:\n __slots__ = ['k']\n def g(s, z): return s.k\nc = C(); c.k = K; f = c.g",
    "class C:\n def __getstate__(s): return 0\n def g(s, z): return s.k\nc = C(); c.k = K; f = c.g",
    "class B(abc.ABC):\n k = K\nclass C(B):\n def __call__(s, z): return s.k\nf = C()",
    "class C:\n @property\n def k(s): return K\nf = lambda z: C().k",
    "class C:\n @staticmethod\n def g(): return K\nf = lambda z: C.g()",
    "@dataclasses.dataclass\nclass C:\n k: int = K\nf = lambda z: C().k",
    "class E(enum.Enum):\n A = K\nf = lambda z: E.A.value",
    "p = mfmc.rom.Pod.fit([[1], [K]], 1)\nf = lambda z: p.compress(z)",
    "a = [K, logging.getLogger(), threading.Lock(), re.compile('a')]\nf = lambda z: a[0]",
    "import helper\nf = lambda z: helper.g()",
    "import helper\nf = lambda z: getattr(helper, 'g')()",
    "from helper import g as f",
    "def f(z):\n from helper import g\n return g()",
]


def test_a_key_follows_all_that_a_function_uses_and_is_the_same_in_every_process(
    script: Callable[..., str], monkeypatch: pytest.MonkeyPatch
) -> None:
    source = IMPORTS + textwrap.dedent(f"""
        import sys
        for k, padding in [("2", ""), ("2", "# A comment\\n\\nunused = 1\\n"), ("3", "")]:
            with open("helper.py", "w") as file:
                file.write(f"k = {{k}}\\ndef g(): return k")
            sys.modules.pop("helper", None)
            for text in {FUNCTIONS!r}:
                scope = {{"__name__": "__main__"}}
                exec({IMPORTS!r} + padding + text.replace("K", k), scope)
                print(mfmc._key.Key(text, scope["f"], False).text)
    """)
    printed = []
    for seed in "12":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed.append(np.reshape(script(source).split(), (3, -1)))
    (first, moved, edited), (again, _, _) = printed
    functions = np.array(FUNCTIONS)
    assert list(functions[first == edited]) == []
    assert list(functions[(first != moved) | (first != again)]) == []


def test_a_docstring_is_no_change_unless_it_is_also_a_value() -> None:
    def key(text: str) -> str:
        scope: dict[str, Any] = {}
        exec(f"def f(z):\n {text}", scope)
        return Key("m", scope["f"], False).text

    assert key("'a'; return z") == key("'b'; return z") == key("return z")
    assert key("'a'; return z['a']") != key("'b'; return z['b']")


def study(function: Any, how: Any = None, **settings: Any) -> mfmc.Results:
    model = mfmc.Model(function, 1, name="m", **settings)
    return mfmc.estimate([model], UNIT, **{"budget": 64, "out": "out", **(how or {})})


def test_runs_are_reused_and_extended_though_the_model_counts_them() -> None:
    calls = []

    def model(z: np.ndarray) -> float:
        calls.append(z[0])
        return abs(z[0] - 0.3)

    first, before = study(model), len(calls)
    assert study(model).outputs[0] == first.outputs[0]
    assert len(calls) == before + 1
    assert study(model, {"budget": 128}).cost > 100
    assert len(set(calls)) <= 128 and len(calls) - len(set(calls)) == 3


def test_an_edit_that_no_repeated_sample_would_show_is_a_new_model() -> None:
    table = np.zeros(8)

    def model(z: np.ndarray) -> float:
        return z[0] + table[int(8 * z[0])]

    study(model)
    table[3] = 0.8
    with pytest.raises(mfmc.OverBudgetError, match=r"has changed\. rerun=\[MODEL\]") as caught:
        study(model)
    assert caught.value.models == ["m"]
    assert study(model, {"rerun": ["m"]}).outputs[0].mean.estimate == pytest.approx(0.6, abs=0.02)
    table[3] = 0
    assert study(model, {"overspend": True}).outputs[0].mean.covers(0.5)


def test_a_version_and_a_file_that_is_named_are_part_of_a_model() -> None:
    def model(z: np.ndarray) -> float:
        Path("scratch.txt").write_text(str(z))
        return z[0] + np.loadtxt("shift.txt") * (0.4 < z[0] < 0.6)

    Path("shift.txt").write_text("0")
    first = study(model)
    assert [study(model).spent - first.spent for _ in range(2)] == [1, 2]
    with pytest.raises(mfmc.OverBudgetError):
        study(model, version=2)
    Path("shift.txt").write_text("0.1")
    with pytest.raises(mfmc.ChangedError, match="^shift.txt has changed"):
        study(model)

    listed: Any = dict(files=["shift.txt"], writes=["scratch.txt"])
    first = study(model, {"out": "other"}, **listed)
    assert study(model, {"out": "other"}, **listed).spent == first.spent + 1
    Path("shift.txt").write_text("0.2")
    with pytest.raises(mfmc.OverBudgetError, match="shift.txt has changed"):
        study(model, {"out": "other"}, **listed)


@pytest.mark.parametrize(
    "path",
    [
        "os.path.join('data', 'shift.txt')",
        "FOLDER / 'shift.txt'",
        "f'{FOLDER}/shift.txt'",
        "Path(__file__).parent / 'deep' / 'shift.txt'",
        "f'cat data/shift.txt {z}'.split()[1]",
    ],
)
def test_a_file_is_watched_though_its_path_is_put_together(path: str) -> None:
    scope = dict(os=os, np=np, Path=Path, FOLDER=Path("data"), __file__="code/script.py")
    model = eval(f"lambda z: z[0] + np.loadtxt({path}) * (0.4 < z[0] < 0.6)", scope)
    shift = eval(f"Path({path})", scope, {"z": 0})
    shift.parent.mkdir(parents=True)
    shift.write_text("0")
    study(model)
    shift.write_text("0.1")
    with pytest.raises(mfmc.ChangedError, match="shift.txt has changed"):
        study(model)


@pytest.mark.parametrize(("installer", "is_library"), [("pip", False), ("conda", True)])
def test_conda_s_packages_are_libraries_though_they_were_built_from_a_folder(
    installer: str, is_library: bool, folder: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    Path("a-1.dist-info").mkdir()
    for name, text in [("direct_url.json", ""), ("RECORD", "a/b.py"), ("INSTALLER", installer)]:
        Path("a-1.dist-info", name).write_text(text)
    monkeypatch.setattr("site.getsitepackages", lambda: [str(folder)])
    assert _is_installed(str(folder / "a/b.py"), "a") == is_library


def test_a_repeated_sample_shows_a_change_that_no_key_can(monkeypatch: pytest.MonkeyPatch) -> None:
    def model(z: np.ndarray) -> float:
        return z[0] + float(os.getenv("shift".upper(), "0"))

    first = study(model)
    monkeypatch.setenv("SHIFT", "1")
    with pytest.raises(mfmc.ChangedError, match="now gives"):
        study(model)
    assert study(model, {"keep_runs": True}).outputs[0] == first.outputs[0]


def test_what_cannot_be_compared_needs_a_version() -> None:
    from scipy.sparse import csc_array, linalg

    factors = linalg.splu(csc_array([[2.0]]))
    with pytest.raises(mfmc.InvalidError, match="`factors`.*SuperLU.*`version`"):
        study(lambda z: factors.solve(z))
    with pytest.raises(mfmc.InvalidError, match="`eval`"):
        study(lambda z: eval("z"))
    with pytest.raises(mfmc.InvalidError, match="`import_module`"):
        study(lambda z: importlib.import_module("helper").g(z))
    with pytest.raises(mfmc.InvalidError, match="`sys.modules`"):
        study(lambda z: sys.modules["helper"].g(z))
    assert study(lambda z: factors.solve(z), version=1).outputs[0].mean.covers(0.25)


def test_a_study_file_gives_the_same_through_run_and_through_the_command(
    script: Callable[..., str],
) -> None:
    command = "import sys; from mfmc.__main__ import main; sys.exit(main())"
    Path("study.toml").write_text(f"""
        budget = 20
        input = [{{ name = "x", distribution = "uniform", lower = 0, upper = 1 }}]
        model = [{{ name = "m", cost = 1, command = ["{sys.executable}", "-c", '''
import sys
print("y", *(float(row) ** 2 for row in [*sys.stdin][1:]), sep="\\n")'''] }}]
    """)
    printed = script(command, "run", "study.toml", "--out", "by-command")
    results = mfmc.run("study.toml")
    assert printed == f"{results}\n" and Path("study-results/report.html").exists()
    function = mfmc.estimate([mfmc.Model(lambda z: z[0] ** 2, 1)], UNIT, budget=20)
    assert function.outputs[0].mean == results.outputs[0].mean
    with pytest.raises(mfmc.InvalidError, match="missing.toml"):
        mfmc.run("missing.toml")
