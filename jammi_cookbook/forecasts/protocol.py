"""What every form of forecast offers."""

from typing import ClassVar, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

# The engine's sharpness and coverage always refer to the central 90% interval.
ENGINE_LEVEL = 0.9


class Forecast(Protocol):
    """A batch of forecasts of one form, validated when it is built.

    Attributes
    ----------
    shape : str
        The form: ``gaussian``, ``sample``, ``quantile``, ``interval`` or ``probability``.
    score_name : str
        The proper score that ranks forecasts of this form. Lower is better.
    """

    shape: ClassVar[str]
    score_name: ClassVar[str]

    def __len__(self) -> int: ...

    def take(self, rows: np.ndarray | slice) -> Self:
        """The forecasts at these positions, or under this mask."""

    def score(self, outcome: ArrayLike) -> np.ndarray:
        """Each forecast's value of the score named by ``score_name``."""

    def evaluate(self, outcome: ArrayLike) -> dict[str, np.ndarray]:
        """Every per-record figure of this form, from one pass over the data."""
