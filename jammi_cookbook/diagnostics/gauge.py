"""What a form of forecast must offer to be tested, and the words shared by all forms."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

import numpy as np

if TYPE_CHECKING:
    from jammi_cookbook.diagnostics.curves import EventCurve, PitCurve


@dataclass(frozen=True)
class Signal:
    """A quantity per row whose mean is 0 when the forecasts are calibrated.

    Attributes
    ----------
    name : str
    weight : float
        Its share of the false alarms allowed.
    low, high : ndarray
        Ties can leave only bounds: ``low`` has a mean of 0 or less, and ``high`` of 0 or more.
        Without ties they are one array.
    null_variance : ndarray or float
        Its variance for a calibrated forecaster.
    local : bool
        Whether it is also tested in each cohort and period.
    context : mapping of ndarray
        Quantities whose means help to put a result into words.
    """

    name: str
    weight: float
    low: np.ndarray
    high: np.ndarray
    null_variance: np.ndarray | float
    local: bool = True
    context: Mapping[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class Reading:
    """A signal's mean in one set of rows, whose interval excludes 0 just if it ``failed``."""

    estimate: float
    lower: float
    upper: float
    failed: bool
    context: Mapping[str, float]

    @property
    def values(self) -> np.ndarray:
        return np.array([self.estimate, self.lower, self.upper])


@dataclass(frozen=True)
class Fault:
    """What is wrong, and by how much: ``size`` is an estimate and the ends of its interval."""

    kind: str
    measure: str
    size: np.ndarray
    text: str


@dataclass(frozen=True)
class BlindSpot:
    """The faults that the data leave open."""

    bounds: dict[str, tuple[float, float]]
    text: str

    @property
    def bounded(self) -> bool:
        """Whether the data rule out at least the grossest faults."""
        return bool(np.isfinite([*self.bounds.values()]).all())

    @property
    def clause(self) -> str:
        """What follows "No fault was found, but"."""
        return self.text if self.bounded else "even a gross one could have been missed"


@dataclass(frozen=True)
class Rate:
    """One plain share to follow across cohorts and time, and what it should be."""

    name: str
    observed: np.ndarray
    expected: np.ndarray | float


class Gauge(Protocol):
    """The tests of one form of forecast, and the reading of their results."""

    rate: Rate
    notes: list[str]

    def signals(self) -> Iterator[Signal]:
        """The signals, one at a time to spare memory. Their weights add up to 1 at most."""

    def explain(self, readings: Mapping[str, Reading]) -> list[Fault]:
        """One fault or more, from readings of which at least one has failed."""

    def blind_spot(self, readings: Mapping[str, Reading]) -> BlindSpot:
        """What could have been missed, from readings of which none has failed."""

    def curve(self, n: float) -> "PitCurve | EventCurve | None":
        """What a reliability plot shows, if the rows are worth ``n`` independent ones."""


def digits_for(size: np.ndarray, least: int) -> int:
    """Enough decimals to tell the ends of an interval apart."""
    width = abs(size[-1] - size[-2])
    return int(np.clip(np.ceil(-np.log10(width)), least, 4)) if 0 < width < np.inf else least


def with_interval(size: np.ndarray, unit: str = "") -> str:
    """An estimate and its interval, as in ``1.52 times (1.31 to 1.80)``."""
    digits = digits_for(size, 2)
    lower, upper = sorted(size[1:])
    estimate = f"{size[0]:.{digits}f}" if np.isfinite(size[0]) else "very many"
    ends = f"{lower:.{digits}f} " + (f"to {upper:.{digits}f}" if upper < np.inf else "or more")
    return f"{estimate}{unit} ({ends})"


def percent_with_interval(size: np.ndarray) -> str:
    """A share and its interval, as in ``72.4% (66.0% to 78.1%)``."""
    size = size.clip(0, 1)
    digits = digits_for(100 * size, 1)
    lower, upper = sorted(size[1:])
    return f"{size[0]:.{digits}%} ({lower:.{digits}%} to {upper:.{digits}%})"


def percent(share: float) -> str:
    """A share to three figures."""
    return f"{100 * share:.3g}%"


def number(value: float) -> str:
    """Four significant figures, without an exponent at ordinary sizes."""
    if not np.isfinite(value):
        return "undefined" if np.isnan(value) else f"{value}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:#.4g}" if value else "0"
