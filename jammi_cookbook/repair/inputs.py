"""Group labels as numbers, and the types and the warning that the repairs share."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from jammi_cookbook.errors import InputError
from jammi_cookbook.forecasts.validation import InvalidValue, as_floats, vector

Floats = np.ndarray
Indices = NDArray[np.intp]
Mask = np.ndarray


class ScarceDataWarning(UserWarning):
    """Too few rows had outcomes, so some rows got a cautious answer."""


def outcomes_so_far(outcome: ArrayLike, size: int) -> tuple[Floats, Mask]:
    """The outcomes, with 0 in place of each NaN, and which of them are known."""
    values = as_floats(outcome, "outcome")
    awaited = np.isnan(values)
    return vector(np.where(awaited, 0.0, values), "outcome", size), ~np.resize(awaited, size)


def encode(groups: ArrayLike | None, size: int) -> tuple[Indices, list]:
    """Each row's group as a number from 0, and the labels that the numbers stand for."""
    if groups is None:
        return np.zeros(size, dtype=np.intp), [None]
    labels = np.asarray(groups)
    if labels.shape != (size,):
        raise InputError(f"groups must be {size:,} labels, one a row, not of shape {labels.shape}")
    codes, found = pd.factorize(labels)
    if codes.min(initial=0) < 0:
        raise InvalidValue("groups", int(codes.argmin()), "the label is missing")
    return codes, found.tolist()


def recode(groups: ArrayLike | None, size: int, labels: list) -> Indices:
    """Each row's position in ``labels``, or -1 for a group that is not there."""
    codes, found = encode(groups, size)
    position = {label: index for index, label in enumerate(labels)}
    return np.array([position.get(label, -1) for label in found], dtype=np.intp)[codes]


def by_group(codes: Indices) -> Indices:
    """The order that puts rows together by group, each group's in their own order."""
    # numpy sorts 16-bit numbers by radix, several times faster than wider ones.
    return np.argsort(codes.astype(np.min_scalar_type(codes.max(initial=0))), kind="stable")


def rows_by_group(codes: Indices, count: int) -> list[Indices]:
    """The positions of the rows of each of ``count`` groups."""
    return np.split(by_group(codes), np.bincount(codes, minlength=count).cumsum()[:-1])
