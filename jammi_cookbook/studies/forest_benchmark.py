"""The empirical-Bayes benchmark: small forests' variances against a large forest's."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from jammi_cookbook.forest import random_forest_error
from jammi_cookbook.studies.forest_cases import SEED, Case
from jammi_cookbook.studies.forest_reference import grow, prefixes

SIZES = (50, 100, 200)
REFERENCE_TREES = 2000
KEY = ["dataset", "trees"]

TOLERANCES = {
    # Where the trees all but agree, rounding decides the sign of a raw variance.
    "neg_rate": {"rtol": 0.0, "atol": 0.002},
    # The same arithmetic, but for the order of sums.
    "rmse_uncalibrated": {"rtol": 1e-6, "atol": 0.0},
    "rmse_calibrated": {"rtol": 1e-6, "atol": 0.0},
    # The result of a numerical search, which rounding moves by up to about 1e-7.
    "rmse_published": {"rtol": 1e-4, "atol": 0.0},
}


def rmse(estimate: ArrayLike, reference: ArrayLike) -> float:
    return float(np.sqrt(np.mean(np.subtract(estimate, reference) ** 2)))


def estimates(case: Case, reference_trees: int = REFERENCE_TREES) -> pd.DataFrame:
    """Every estimate at every test row of one data set, under the published protocol."""
    X_train, X_test, y_train, _ = case.split()
    large = grow(
        case.forest,
        X_train,
        y_train,
        X_test,
        trees=reference_trees,
        seed=SEED,
        classes=case.classes,
    )
    references, frames = large.protocol(), []
    for forest in prefixes(case.forest, X_train, y_train, SIZES, SEED):
        for class_index, reference in zip(case.classes, references, strict=True):
            error = partial(
                random_forest_error, forest, X_train.shape, X_test, class_index=class_index
            )
            columns = {
                "dataset": case.label(class_index),
                "trees": forest.n_estimators,
                "raw": error(method="published", calibrate=False),
                "published": error(method="published", random_state=SEED),
                "calibrated": error(),
                "reference": reference,
            }
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def summarise(points: pd.DataFrame) -> pd.DataFrame:
    """The benchmark's table, from the results of ``estimates``."""
    return pd.DataFrame(
        {
            "dataset": dataset,
            "trees": trees,
            "neg_rate": (rows.raw < 0).mean(),
            "rmse_uncalibrated": rmse(rows.raw.clip(lower=0), rows.reference),
            "rmse_published": rmse(rows.published, rows.reference),
            "rmse_calibrated": rmse(rows.calibrated, rows.reference),
        }
        for (dataset, trees), rows in points.groupby(KEY, sort=False)
    )


def drift(fresh: Iterable[Mapping[str, Any]], cached: Iterable[Mapping[str, Any]]) -> list[str]:
    """One line for each figure of ``fresh`` that the cache does not reproduce."""
    recorded = {(row["dataset"], row["trees"]): row for row in cached}
    lines = []
    for row in fresh:
        name, old = (
            f"{row['dataset']}, {row['trees']} trees",
            recorded.get((row["dataset"], row["trees"])),
        )
        if old is None:
            lines.append(f"{name}: not in the cache")
            continue
        lines += [
            f"{name}: {column} is {row[column]:.8g}, cached {old[column]:.8g}"
            for column, allowed in TOLERANCES.items()
            if not np.isclose(row[column], old[column], allowed["rtol"], allowed["atol"])
        ]
    return lines
