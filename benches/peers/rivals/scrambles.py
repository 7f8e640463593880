"""The mean over scrambles of SciPy's Sobol' points, each with a power of two of them."""

import numpy as np
from scipy.stats import qmc
from study import Estimate, Study, over_replicates


def estimate(study: Study, scrambles: int) -> list[Estimate]:
    power = (study.budget // scrambles).bit_length() - 1
    generators = np.random.default_rng(study.seed).spawn(scrambles)
    points = [qmc.Sobol(study.dimension, bits=52, rng=it).random_base2(power) for it in generators]
    return [over_replicates(study.run(study.standard(np.array(points))).mean(axis=1))]
