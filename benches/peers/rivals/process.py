"""The mean of scikit-learn's Gaussian process, with its posterior interval.

The kernel is squared-exponential with a length for each input, plus noise, by maximum likelihood.
Its integrals over the inputs have closed forms (O'Hagan 1991), so they add no error.
"""

import warnings

import numpy as np
from scipy import linalg, special
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from study import Estimate, Floats, Study

# The likelihood is maximised on this many of the runs, since each step costs their cube.
TUNING_RUNS = 256

# An idle input's length and an exact model's noise end at their bounds, as they should.
warnings.simplefilter("ignore", ConvergenceWarning)


def integrals(x: Floats, length: float, is_normal: bool) -> tuple[Floats, float]:
    """The mean of one input's kernel over its second argument at `x`, and over both arguments."""
    if is_normal:
        spread = 1 + length**2
        return length * np.exp(-(x**2) / (2 * spread)) / spread**0.5, length / (1 + spread) ** 0.5
    width = length * 2**0.5
    area = width * np.pi**0.5
    once = area / 2 * (special.erf(x / width) + special.erf((1 - x) / width))
    return once, area * special.erf(1 / width) + width**2 * np.expm1(-(width**-2))


def estimate(study: Study) -> list[Estimate]:
    x = study.design()
    y = study.run(x)
    centre, scale = y.mean(), y.std()
    y = (y - centre) / scale
    # A start at which typical points are correlated, whatever their dimension.
    lengths = np.where(study.is_normal, 1, 12**-0.5) * study.dimension**0.5
    kernel = ConstantKernel(1, (1e-2, 1e4)) * RBF(lengths, (1e-2, 1e3))
    kernel += WhiteKernel(1e-3, (1e-10, 1))
    tuned = GaussianProcessRegressor(kernel).fit(x[:TUNING_RUNS], y[:TUNING_RUNS]).kernel_
    variance, lengths = tuned.k1.k1.constant_value, np.atleast_1d(tuned.k1.k2.length_scale)
    # Rounding in the kernel matrix grows with its size, and must not make it indefinite.
    jitter = np.finfo(float).eps * len(x) * variance
    fit = GaussianProcessRegressor(tuned, alpha=jitter, optimizer=None).fit(x, y)

    once, twice = zip(*map(integrals, x.T, lengths, study.is_normal), strict=True)
    covariances = variance * np.prod(once, axis=0)
    explained = linalg.solve_triangular(fit.L_, covariances, lower=True)
    posterior = max(variance * np.prod(twice) - explained @ explained, 0)
    return [(centre + scale * covariances @ fit.alpha_, 1.96 * scale * posterior**0.5)]
