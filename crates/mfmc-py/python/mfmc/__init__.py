"""Multi-fidelity Monte Carlo: a few runs of an expensive model and many of cheap ones give unbiased
statistics with error bars.

`estimate` runs a study of functions, and `run` a study file. `rom` has reduced models.
"""

from . import rom
from ._inputs import (
    Beta,
    Categorical,
    Constant,
    Distribution,
    Empirical,
    Gamma,
    Gumbel,
    Integer,
    LogNormal,
    LogUniform,
    Normal,
    Seed,
    Triangular,
    Uniform,
    Weibull,
)
from ._models import Model, Solver
from ._native import __version__
from ._results import Estimate, Estimates, ModelResults, Output, Results, Sobol
from ._study import Goal, estimate, run
from .errors import (
    ChangedError,
    DivergedError,
    Error,
    InvalidError,
    ModelError,
    OverBudgetError,
    StudyWarning,
)

__all__ = [
    "Beta",
    "Categorical",
    "ChangedError",
    "Constant",
    "Distribution",
    "DivergedError",
    "Empirical",
    "Error",
    "Estimate",
    "Estimates",
    "Gamma",
    "Goal",
    "Gumbel",
    "Integer",
    "InvalidError",
    "LogNormal",
    "LogUniform",
    "Model",
    "ModelError",
    "ModelResults",
    "Normal",
    "Output",
    "OverBudgetError",
    "Results",
    "Seed",
    "Sobol",
    "Solver",
    "StudyWarning",
    "Triangular",
    "Uniform",
    "Weibull",
    "__version__",
    "estimate",
    "rom",
    "run",
]
