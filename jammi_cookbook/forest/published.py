"""The published calibration: one prior and one noise level for all points.

randomForestCI and forestci use it, after Efron's (2014) g-modelling. It is the baseline of
the benchmark, so it keeps the method's faults: it knows no upper bound, and its result depends on
which half of the trees was drawn.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, signal, special

Floats = NDArray[np.float64]

GRID_POINTS = 1000
SLAB = 0.1
DENSITY_FLOOR = 1e-7
RIDGE = 1e-4
"""The likelihood is nearly flat, and its exact maximum is often a spike that calibrates badly.
forestci's search stops short of it, at a point that rounding moves. This slight penalty stops
about as short, at a point that rounding hardly moves."""
TOLERANCE = 1e-6
ROWS_AT_ONCE = 2000


class PooledPrior(NamedTuple):
    """A prior's ``weights`` on a ``grid`` of variances, and the sd of the ``noise`` around them."""

    grid: Floats
    weights: Floats
    noise: float

    def posterior_mean(self, raw: Floats) -> Floats:
        means = np.empty(len(raw))
        log_weights = np.log(self.weights)
        for start in range(0, len(raw), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            distance = (raw[rows, None] - self.grid) / self.noise
            means[rows] = special.softmax(log_weights - distance**2 / 2, axis=1) @ self.grid
        return means


def random_half(n_trees: int, seed: int) -> NDArray[np.int_]:
    """The trees that forestci draws after ``numpy.random.seed(seed)``."""
    return np.random.RandomState(seed).permutation(n_trees)[: (n_trees + 1) // 2]


def pooled_noise(whole: Floats, half: Floats, fraction: float) -> float:
    """The sd of the noise, from how far the estimates of a ``fraction`` of the trees stray."""
    factor = (fraction**2 + (1 - fraction) ** 2) / (2 * (1 - fraction) ** 2)
    return float(np.sqrt(factor * np.mean((half - whole) ** 2)))


def calibrate(raw: Floats, noise: float) -> Floats:
    """Each raw variance's posterior mean; without any spread to fit, the clipped value."""
    if noise == 0 or np.ptp(raw) == 0:
        return np.maximum(raw, 0)
    return fit_prior(raw, noise).posterior_mean(raw)


def fit_prior(raw: Floats, noise: float) -> PooledPrior:
    """The log-quadratic prior, mixed with a uniform slab, under which ``raw`` is most likely."""
    spread = raw.std(ddof=1)
    grid = np.linspace(
        min(raw.min() - 2 * spread, 0), max(raw.max() + 2 * spread, spread), GRID_POINTS
    )
    allowed = grid >= 0
    powers = (grid[allowed, None] / grid[-1]) ** [1, 2]
    kernel = special.softmax(-(((grid - grid.mean()) / noise) ** 2) / 2)

    def weights(coefficients: Floats) -> Floats:
        return (1 - SLAB) * special.softmax(powers @ coefficients) + SLAB / len(powers)

    def surprise(coefficients: Floats) -> float:
        prior = np.zeros(GRID_POINTS)
        prior[allowed] = weights(coefficients)
        marginal = np.maximum(signal.fftconvolve(prior, kernel, mode="same"), DENSITY_FLOOR)
        penalty = RIDGE * coefficients @ coefficients
        return penalty - np.interp(raw, grid, np.log(marginal)).sum()

    flat = np.zeros(2)
    fit = optimize.minimize(surprise, flat, method="BFGS", jac="3-point", tol=TOLERANCE)
    if not fit.success:
        fallback = optimize.minimize(surprise, flat, method="Nelder-Mead", tol=TOLERANCE)
        fit = min(fit, fallback, key=lambda result: result.fun)
    return PooledPrior(grid[allowed], weights(fit.x), noise)
