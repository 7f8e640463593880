"""The mean by QMCPy's multilevel quasi-Monte Carlo, on the first few models."""

from typing import Any

import numpy as np
import qmcpy
from study import Estimate, Floats, Study, over_replicates

REPLICATIONS = 8


class Level(qmcpy.integrand.AbstractIntegrand):
    """The coarse and the fine model of a level. Level 0 has the cheapest model alone, and the
    integrand with no level spawns the others."""

    def __init__(self, sampler: Any, study: Study, models: int, level: int | None = None) -> None:
        self.sampler, self.true_measure = sampler, qmcpy.Uniform(sampler)
        self.study, self.models, self.multilevel = study, models, True
        self.fine = models - 1 - int(level or 0)
        self.cost = sum(study.costs[:models][self.fine : self.fine + 2])
        shape = () if level is None else (2,)
        super().__init__(dimension_indv=shape, dimension_comb=shape, parallel=False)

    def g(self, points: Floats) -> Floats:
        inputs = self.study.standard(points)
        fine = self.study.run(inputs, self.fine)
        is_first = self.fine + 1 == self.models
        return np.array([0 * fine if is_first else self.study.run(inputs, self.fine + 1), fine])

    def _spawn(self, level: int, sampler: Any) -> "Level":
        return Level(sampler, self.study, self.models, level)


class WithinBudget(qmcpy.CubMLQMC):
    """QMCPy stops at a tolerance. This doubles the level with the most variance for the cost of
    doubling it, until the budget pays for none."""

    def update_data(self, data: Any) -> None:
        super().update_data(data)
        is_affordable = data.cost_level <= self.integrand.study.budget - data.cost_level.sum()
        data.var_cost_ratio_level = np.where(is_affordable, data.var_level / data.cost_level, -1)
        self.rmse_tol = 0 if is_affordable.any() else np.inf

    def _update_bias_estimate(self, data: Any) -> None:
        """The finest level is the truth."""
        data.bias_estimate = 0


def estimate(study: Study, models: int, order: int) -> list[Estimate]:
    net = qmcpy.DigitalNetB2(study.dimension, REPLICATIONS, seed=study.seed, alpha=order)
    # With one point to a replication, the variances that steer the doubling are of no use.
    method = WithinBudget(Level(net, study, models), n_init=2, levels_min=models - 1)
    _, data = method.integrate()
    return [over_replicates(data.mean_level_reps.sum(axis=0))]
