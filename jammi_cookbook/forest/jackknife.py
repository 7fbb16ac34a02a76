"""The infinitesimal jackknife, without a matrix of training rows by test rows.

With centred counts N (trees × training rows) and centred tree predictions t at one point, the sum
over training rows of squared covariances is t′Gt / B², where G = NN′ is only trees × trees.
"""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

GRAM_ROWS_AT_ONCE = 4096
EXACT_IN_FLOAT32 = 2**24


class Jackknife:
    """Variance estimates from one ensemble's resamples.

    Parameters
    ----------
    counts
        How often each tree (row) drew each training row (column).
    inflation
        A factor on every estimate. By default, the correction for sampling without replacement
        if no row was ever drawn twice.

    Attributes
    ----------
    ceiling
        The estimate, over the trees' variance, if the counts explained every tree's prediction:
        1 for the ordinary bootstrap.
    noise
        The sd of ``unbiased``, over the trees' variance: about √(2n) / B for the bootstrap.
    unevenness
        1 if all rows were equally likely to be drawn, and more under sample weights.

    Notes
    -----
    Methods take ``centred``, the trees' predictions less their mean, as trees × test rows.
    """

    def __init__(self, counts: NDArray[Any], inflation: float | None = None) -> None:
        self.counts = counts
        self.n_trees, self.n_rows = counts.shape
        if inflation is None:
            inflation = float((1 - counts.mean()) ** -2) if counts.max() == 1 else 1.0
        self.inflation = inflation
        # Of the two ways to the same sum, take the one through the smaller matrix.
        self._gram = _centred_gram(counts) if self.n_rows > self.n_trees else None
        if self._gram is None:
            self._lengths = np.einsum("bi,bi->b", self.centred_counts, self.centred_counts)
            small = self.centred_counts.T @ self.centred_counts
        else:
            self._lengths, small = np.diag(self._gram), self._gram
        b, total = self.n_trees, self._lengths.sum()
        # The sum over training rows of their counts' variances, and of the squares of those.
        variances = total / (b - 1)
        pairs = np.vdot(small, small) - b / (b - 2) * self._lengths @ self._lengths
        squares = (pairs + total**2 / ((b - 1) * (b - 2))) / (b * (b - 3))
        self.ceiling = float(inflation * squares / variances)
        self.unevenness = float(self.n_rows * squares / variances**2)
        self.noise = float(inflation * np.sqrt(2 * squares / (b * (b - 3))))

    @cached_property
    def centred_counts(self) -> Floats:
        return self.counts - self.counts.mean(axis=0, dtype=np.float64)

    def unbiased(self, centred: Floats) -> Floats:
        """The U-statistic, whose mean over forests is the value for infinitely many trees."""
        b = self.n_trees
        own = b / (b - 2) * self._lengths - self._lengths.sum() / ((b - 1) * (b - 2))
        return self.inflation * (self._quadratic(centred) - own @ centred**2) / (b * (b - 3))

    def published(self, centred: Floats) -> Floats:
        """The estimate of Wager, Hastie and Efron, which is too high by about n·v / B²."""
        correction = self._lengths.mean() * np.einsum("bj,bj->j", centred, centred)
        return self.inflation * (self._quadratic(centred) - correction) / self.n_trees**2

    def _quadratic(self, centred: Floats) -> Floats:
        if self._gram is not None:
            return np.einsum("bj,bj->j", centred, self._gram @ centred)
        sums = self.centred_counts.T @ centred
        return np.einsum("ij,ij->j", sums, sums)


def centre(values: Floats) -> Floats:
    """The trees' predictions less their mean, and exactly 0 where the trees agree."""
    centred = values - values[0]
    centred -= centred.mean(axis=0)
    return centred


class Averaged(Jackknife):
    """The mean of the infinitesimal jackknife and the jackknife-after-bootstrap.

    Deep trees make the first too low and the second too high. The second sees only whether a row
    was left out: the mean of the trees that left it out differs from the forest's by the
    covariance of "left out" with the prediction, over the chance of being left out.
    """

    def __init__(self, counts: NDArray[Any]) -> None:
        super().__init__(counts)
        left_out = counts == 0
        self.after_bootstrap = Jackknife(left_out, inflation=float(left_out.mean() ** -2))
        self.ceiling = (self.ceiling + self.after_bootstrap.ceiling) / 2
        self.noise = (self.noise + self.after_bootstrap.noise) / 2

    def unbiased(self, centred: Floats) -> Floats:
        return (super().unbiased(centred) + self.after_bootstrap.unbiased(centred)) / 2


def _centred_gram(counts: NDArray[Any]) -> Floats:
    # Sums of products of small whole numbers are exact in single precision, which is faster.
    small = (
        counts.dtype.kind != "f" and int(counts.max()) ** 2 * GRAM_ROWS_AT_ONCE < EXACT_IN_FLOAT32
    )
    gram = np.zeros((len(counts), len(counts)))
    for start in range(0, counts.shape[1], GRAM_ROWS_AT_ONCE):
        part = counts[:, start : start + GRAM_ROWS_AT_ONCE].astype(np.float32 if small else float)
        gram += part @ part.T
    gram -= gram.mean(axis=0)
    gram -= gram.mean(axis=1, keepdims=True)
    return gram
