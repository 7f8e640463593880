"""The manual's examples run, and the example study agrees with plain Monte Carlo."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/python-reference.md"])
def test_a_page_runs_from_top_to_bottom(page: str, script: Callable[..., str]) -> None:
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S)
    assert "mean" in script(
        "\n".join(["import mfmc, numpy as np"] * ("reference" in page) + blocks)
    )


def test_the_flow_agrees_with_plain_monte_carlo(script: Callable[..., str]) -> None:
    script((ROOT / "examples/flow.py").read_text())
    [flow] = json.loads(Path("flow-results/results.json").read_text())["outputs"]
    # examples/README.md says where these come from.
    for found, reference, error in [
        (flow["mean"], 1.1408, 0.0062),
        (flow["exceedances"][0]["probability"], 0.0860, 0.0028),
    ]:
        assert abs(found["estimate"] - reference) < 3 * math.hypot(found["std_error"], error)
        assert found["std_error"] < 0.02
