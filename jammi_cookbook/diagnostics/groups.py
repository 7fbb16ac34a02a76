"""Where and when each forecast belongs."""

import itertools
from dataclasses import dataclass
from typing import Self

import numpy as np

from jammi_cookbook.diagnostics.codes import renumber


@dataclass(frozen=True)
class Groups:
    """A division of rows into groups.

    Attributes
    ----------
    codes : ndarray
        Each row's group, from 0.
    labels : list of dict
        Each group's value in each of the columns that define it, as text: ``{"region": "d"}``.
    """

    codes: np.ndarray
    labels: list[dict[str, str]]

    def take(self, rows: np.ndarray | slice) -> Self:
        """These rows, with only the groups that occur among them."""
        codes, present = renumber(self.codes[rows], len(self.labels))
        return type(self)(codes, [self.labels[code] for code in present])

    def members(self) -> list[np.ndarray]:
        """Each group's rows."""
        return np.split(
            np.argsort(self.codes, kind="stable"), np.bincount(self.codes).cumsum()[:-1]
        )


@dataclass(frozen=True)
class Time:
    """When each row's outcome fell.

    Attributes
    ----------
    name : str
        The column.
    codes : ndarray
        Each row's position in ``steps``.
    steps : ndarray
        The distinct times in order, as ``datetime64`` or as numbers.
    """

    name: str
    codes: np.ndarray
    steps: np.ndarray

    @property
    def values(self) -> np.ndarray:
        """Each row's time."""
        return self.steps[self.codes]

    def take(self, rows: np.ndarray | slice) -> Self:
        """These rows, with only the times that occur among them."""
        codes, present = renumber(self.codes[rows], len(self.steps))
        return type(self)(self.name, codes, self.steps[present])

    def label(self, step: int) -> str:
        """One of the times as text."""
        value = self.steps[step]
        if isinstance(value, np.datetime64):
            return str(value.astype("M8[s]")).replace("T", " ").removesuffix(" 00:00:00")
        return f"{value:.15g}"

    def periods(self, count: int) -> Groups:
        """The rows in ``count`` consecutive periods, each with about as many times as the next."""
        steps = len(self.steps)
        period = (np.arange(steps) * count // steps).astype(np.int32)
        edges = np.searchsorted(period, np.arange(count + 1))
        labels = [
            {self.name: f"{self.label(first)} to {self.label(after - 1)}"}
            for first, after in itertools.pairwise(edges)
        ]
        return Groups(period[self.codes], labels)


def name_of(where: dict[str, str]) -> str:
    """A group's label in running text: ``region d, horizon 2``."""
    return ", ".join(f"{column} {value}" for column, value in where.items())
