"""Forests of thousands of trees, grown in parts and kept only as counts and predictions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, BaggingRegressor

from jammi_cookbook.forest.jackknife import Jackknife, centre
from jammi_cookbook.forest.members import Members
from jammi_cookbook.forest.resamples import drawn_counts

TREES_PER_TASK = 250


class Grown(NamedTuple):
    """In-bag counts (trees × training rows) and predictions (targets × trees × test rows).

    Its variances are targets × test rows.
    """

    counts: NDArray[Any]
    values: NDArray[np.float64]

    def protocol(self) -> NDArray[np.float64]:
        """The published benchmark's reference: the published raw variance, clipped at 0."""
        jackknife = Jackknife(self.counts)
        return np.maximum([jackknife.published(centre(each)) for each in self.values], 0)

    def unbiased(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The unbiased variance and the sd of its Monte Carlo noise."""
        jackknife = Jackknife(self.counts)
        variance = np.array([jackknife.unbiased(centre(each)) for each in self.values])
        return variance, jackknife.noise * self.values.var(axis=1, ddof=1)


def grow(
    forest: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    *,
    trees: int,
    seed: int,
    classes: Sequence[int | None] = (None,),
) -> Grown:
    """What ``forest`` would hold if fitted with ``n_estimators=trees, random_state=seed``.

    The parts are joblib tasks, so any joblib backend can take them, and no task holds more than
    a few hundred trees in memory.
    """
    parts = Parallel(n_jobs=-1)(
        delayed(_part)(forest, X_train, y_train, X_test, range(first, trees), seed, classes)
        for first in range(0, trees, TREES_PER_TASK)
    )
    counts, values = zip(*parts, strict=True)
    return Grown(np.concatenate(counts), np.concatenate(values, axis=1))


def prefixes(forest: Any, X: Any, y: Any, sizes: Sequence[int], seed: int) -> Iterator[Any]:
    """One forest at each of several growing sizes. It is the same object each time."""
    # Under warm_start, bagging forgets which rows its earlier members drew.
    keeps_rows = not isinstance(forest, BaggingRegressor | BaggingClassifier)
    forest = clone(forest).set_params(random_state=seed, warm_start=keeps_rows)
    for size in sizes:
        yield forest.set_params(n_estimators=size).fit(X, y)


def _part(
    forest: Any,
    X_train: Any,
    y_train: Any,
    X_test: Any,
    remaining: range,
    seed: int,
    classes: Sequence[int | None],
) -> Grown:
    # An ensemble draws one seed per tree, so skipping the earlier trees' seeds continues it.
    seeds = np.random.RandomState(seed)
    seeds.randint(np.iinfo(np.int32).max, size=remaining.start)
    size = min(len(remaining), TREES_PER_TASK)
    part = clone(forest).set_params(n_estimators=size, random_state=seeds).fit(X_train, y_train)
    opened = [Members(part, class_index=index) for index in classes]
    values = [members.predict(members.prepare(X_test)).values[0] for members in opened]
    return Grown(drawn_counts(part, len(y_train)), np.array(values))
