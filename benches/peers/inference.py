"""Times opinf's fit of a linear and a quadratic operator, with its search for lambda."""

from typing import Any

import harness
import numpy as np
import opinf


def fit(times: Any, states: list[Any], candidates: list[float]) -> Any:
    """Fourth-order differences, one SVD for all candidates, and no refinement of the grid."""
    model = opinf.models.ContinuousModel("AH", solver=opinf.lstsq.L2Solver())
    differences = opinf.ddt.UniformFiniteDifferencer(times, "ord4")
    opinf.ROM(model, ddt_estimator=differences).fit_regselect_continuous(
        candidates,
        times,
        states,
        gridsearch_only=True,
        method="DOP853",
        rtol=1e-6,
        atol=1e-7,
    )
    return model


def main() -> None:
    """Answers with the time and the operators, column by column."""
    request = harness.request()
    times = np.array(request["times"])
    states = [np.array(columns).T for columns in request["states"]]
    seconds, model = harness.fastest(lambda: fit(times, states, request["candidates"]))
    harness.answer([seconds, model.A_.entries.T, model.H_.entries.T])


if __name__ == "__main__":
    main()
