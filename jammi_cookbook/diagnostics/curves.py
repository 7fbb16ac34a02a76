"""The numbers behind the calibration plots."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrik

from jammi_cookbook.forecasts.pit import PitRange, sorted_pit

PIT_STEPS = 200


def sampling_band(share: ArrayLike, n: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Where an observed share of ``n`` independent trials falls 95% of the time."""
    trials = np.maximum(np.rint(n), 1)
    chance = np.clip(share, 1e-12, 1 - 1e-12)
    lower, upper = (np.nan_to_num(bdtrik(tail, trials, chance)) for tail in (0.025, 0.975))
    return np.ceil(lower - 1e-6) / trials, np.ceil(upper - 1e-6) / trials


@dataclass(frozen=True)
class PitCurve:
    """The share of PIT values below each nominal probability.

    Attributes
    ----------
    nominal, observed : ndarray
        Both run from 0 to 1, and are equal for a calibrated forecaster.
    n : float
        The number of independent rows that the data are worth, which sets the sampling bands.
    """

    nominal: np.ndarray
    observed: np.ndarray
    n: float

    @classmethod
    def of(cls, pit: ArrayLike | PitRange, n: float | None = None) -> Self:
        """The curve of some PIT values or ranges, taken as independent unless ``n`` is given."""
        if not isinstance(pit, PitRange):
            values = sorted_pit(pit)
            pit = PitRange(values, values)
        return cls(np.linspace(0, 1, PIT_STEPS + 1), pit.cdf(PIT_STEPS), n or len(pit.lower))

    def histogram(self, bins: int) -> tuple[np.ndarray, np.ndarray]:
        """Bin edges and each bin's share: even bins, or the curve's own if it has few points."""
        edges = np.linspace(0, 1, bins + 1) if len(self.nominal) > PIT_STEPS else self.nominal
        return edges, np.diff(np.interp(edges, self.nominal, self.observed))
