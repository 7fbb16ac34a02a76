"""Checks on the arrays that the repairs are given, and the warning that they share."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jammi_cookbook.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]


class ScarceDataWarning(UserWarning):
    """Too few rows had outcomes, so some rows got a cautious answer."""


def vector(name: str, values: ArrayLike, size: int | None = None, *, gaps: bool = False) -> Floats:
    """One finite number a row. With ``gaps``, NaN may stand for a value not yet known."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numbers.") from None
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1 or size not in (None, array.size):
        wanted = "one number a row" if size is None else f"{size:,} numbers, one a row"
        raise InputError(f"{name} must be {wanted}, not of shape {array.shape}.")
    require(~np.isinf(array) if gaps else np.isfinite(array), f"{name} must be finite")
    return array


def bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Floats, Floats]:
    """The ends of intervals, in order."""
    low = vector("lower", lower)
    high = vector("upper", upper, low.size)
    require(low <= high, "lower must not exceed upper")
    return low, high


def require(holds: Mask, rule: str) -> None:
    if not holds.all():
        raise InputError(f"{rule}; the first row that breaks this is at index {holds.argmin()}.")


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise InputError(f"The level is a share between 0 and 1, such as 0.9, not {level!r}.")


def encode(groups: ArrayLike | None, size: int) -> tuple[Indices, list]:
    """Each row's group as a number from 0, and the labels that the numbers stand for."""
    if groups is None:
        return np.zeros(size, dtype=np.intp), [None]
    labels = np.asarray(groups)
    if labels.shape != (size,):
        raise InputError(f"groups must be {size:,} labels, one a row, not of shape {labels.shape}.")
    codes, found = pd.factorize(labels)
    require(codes >= 0, "A group's label must not be missing")
    return codes, found.tolist()


def recode(groups: ArrayLike | None, size: int, labels: list) -> Indices:
    """Each row's position in ``labels``, or -1 for a group that is not there."""
    codes, found = encode(groups, size)
    position = {label: index for index, label in enumerate(labels)}
    return np.array([position.get(label, -1) for label in found], dtype=np.intp)[codes]


def probabilities(values: ArrayLike, classes: int | None = None) -> Floats:
    """Class probabilities, a column for each class. One number a row is the second of two."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise InputError("probabilities must be numbers, equally many in each row.") from None
    if array.ndim == 1:
        array = np.column_stack([1 - array, array])
    if array.ndim != 2 or array.shape[1] < 2 or classes not in (None, array.shape[1]):
        wanted = classes or "two or more"
        raise InputError(f"probabilities must have {wanted} columns, not shape {array.shape}.")
    if not array.min(initial=0) >= 0:
        require((array >= 0).all(axis=1), "probabilities must lie between 0 and 1")
    # Leaves room for probabilities that were rounded to a few digits when saved.
    require(np.abs(array @ np.ones(array.shape[1]) - 1) <= 0.02, "probabilities must sum to 1")
    return array


def class_labels(values: ArrayLike, size: int, classes: int) -> Indices:
    """Each row's class, as the position of its column of probabilities."""
    labels = vector("labels", values, size)
    in_range = (labels >= 0) & (labels < classes) & (labels == np.floor(labels))
    require(in_range, f"labels must be whole numbers from 0 to {classes - 1}")
    return labels.astype(np.intp)
