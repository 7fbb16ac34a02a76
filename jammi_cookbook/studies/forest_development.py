"""The simulated problems from which the prior's coefficients were learnt.

They share no data with the benchmark and no generator with the held-out cases.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

SMALL, PLAIN, WEIGHTED, ALL = 64, 120, 132, 144
"""Problems are numbered: small ones, larger ones, then weighted, then subsampled."""


class Problem(NamedTuple):
    forest: Any
    X_train: NDArray[Any]
    y_train: NDArray[Any]
    X_test: NDArray[Any]
    sample_weight: NDArray[Any] | None


def problem(number: int) -> Problem:
    """Odd numbers are classification problems, and even ones regression."""
    rng = np.random.default_rng(100 + number)
    n_train = int(
        np.exp(rng.uniform(np.log(80), np.log(2500 if SMALL <= number < PLAIN else 1500)))
    )
    n_test, columns = int(rng.choice([40, 100, 200])), int(rng.choice([3, 6, 10, 20]))
    forest = _forest(number, n_train, rng)
    rows, correlation = n_train + n_test, rng.choice([0, 0.3, 0.7])
    X = np.sqrt(1 - correlation) * rng.normal(size=(rows, columns))
    X += np.sqrt(correlation) * rng.normal(size=(rows, 1))
    X, y = (_classes if number % 2 else _numbers)(number, X, rng)
    X_train, X_test, y_train, _ = train_test_split(X, y, test_size=n_test, random_state=1)
    weights = None
    if PLAIN <= number < WEIGHTED:
        favoured = y_train > np.quantile(y_train, 0.85) if number % 2 == 0 else y_train == 1
        weights = np.where(favoured, rng.choice([2, 6]), 1) * rng.lognormal(
            0, rng.random(), n_train
        )
    return Problem(forest, X_train, y_train, X_test, weights)


def _forest(number: int, n_train: int, rng: np.random.Generator) -> Any:
    leaf = int(rng.choice([1, 1, 1, 1, 3, 5, 10, 20]))
    settings: dict[str, Any] = {"min_samples_leaf": leaf if leaf * 15 <= n_train else 1}
    if rng.random() < 0.4:
        settings["max_features"] = float(rng.choice([0.3, 0.5, 1.0]))
    if rng.random() < 0.12:
        settings["max_depth"] = int(rng.choice([3, 5, 7]))
    if number >= WEIGHTED:
        tree = (DecisionTreeRegressor, DecisionTreeClassifier)[number % 2](**settings)
        bagging = (ensemble.BaggingRegressor, ensemble.BaggingClassifier)[number % 2]
        return bagging(tree, bootstrap=False, max_samples=float(rng.choice([0.3, 0.5, 0.8])))
    if rng.random() < 0.1:
        settings["max_samples"] = 0.5
    if rng.random() < 0.15:
        kinds = ensemble.ExtraTreesRegressor, ensemble.ExtraTreesClassifier
    else:
        kinds = ensemble.RandomForestRegressor, ensemble.RandomForestClassifier
    return kinds[number % 2](bootstrap=True, **settings)


def _classes(number: int, X: NDArray[Any], rng: np.random.Generator) -> tuple[Any, Any]:
    rows, columns = X.shape
    kind = number // 2 % 3
    if kind == 0:
        return make_classification(
            rows,
            columns + 2,
            n_informative=max(3, columns // 2),
            n_classes=int(rng.choice([2, 3])),
            class_sep=rng.uniform(0.8, 2),
            flip_y=rng.choice([0, 0.01, 0.1]),
            random_state=number,
        )
    if kind == 1:
        y = rng.integers(0, rng.choice([2, 3]), rows)
        return X + rng.normal(size=(3, columns))[y] * rng.uniform(0.8, 1.8), y
    index = X @ rng.normal(size=columns)
    index = index / index.std() + 0.4 * X[:, 0] * X[:, 1]
    index += rng.choice([0.05, 0.2, 0.5]) * rng.logistic(size=rows)
    return X, (index > rng.uniform(0, 1)).astype(int)


def _numbers(number: int, X: NDArray[Any], rng: np.random.Generator) -> tuple[Any, Any]:
    rows, columns = X.shape
    index = X @ (rng.normal(size=columns) * rng.uniform(0.5, 1) ** np.arange(columns))
    index /= index.std()
    shapes = [
        index,
        np.exp(index / 2),
        np.sin(2 * index) + X[:, 0] * X[:, 1] / 2,
        np.abs(index) + (X[:, 2] > 0),
    ]
    signal = shapes[number // 2 % 4]
    noise = rng.choice([0.05, 0.3, 0.6, 1.0]) * rng.normal(size=rows)
    y = signal / signal.std() + noise * (np.exp(X[:, 0] / 3) if rng.random() < 0.4 else 1)
    return X, np.round(y * 4) / 4 if rng.random() < 0.3 else y
