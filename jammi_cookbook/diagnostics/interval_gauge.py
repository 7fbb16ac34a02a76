"""The test of intervals, which promise their coverage and nothing else."""

from collections.abc import Iterator, Mapping

import numpy as np

from jammi_cookbook.diagnostics.distributions import recording_notes
from jammi_cookbook.diagnostics.gauge import (
    BlindSpot,
    Fault,
    Rate,
    Reading,
    Signal,
    digits_for,
    percent,
    percent_with_interval,
)
from jammi_cookbook.forecasts import Intervals, Recording

ONE_SIDED_SHARE = 0.85


class IntervalGauge:
    """Tests coverage. An outcome on a bound may count as inside or outside."""

    def __init__(self, forecast: Intervals, outcome: np.ndarray) -> None:
        self._forecast, self._outcome, self._recording = forecast, outcome, Recording.of(outcome)
        self._level = forecast.level
        self.notes = recording_notes(self._recording)
        self.rate = Rate(f"{percent(self._level)} coverage", forecast.covered(outcome), self._level)

    def signals(self) -> Iterator[Signal]:
        forecast, level = self._forecast, self._level
        lower, upper, y = map(
            self._recording.apply, (forecast.lower, forecast.upper, self._outcome)
        )
        low, high = ((lower < y) & (y < upper)) - level, ((lower <= y) & (y <= upper)) - level
        sides = {"above": self._outcome > forecast.upper, "below": self._outcome < forecast.lower}
        high = low if np.array_equal(low, high) else high
        yield Signal("coverage", 1, low, high, level * (1 - level), context=sides)

    def explain(self, readings: Mapping[str, Reading]) -> list[Fault]:
        reading = readings["coverage"]
        above, below = reading.context["above"], reading.context["below"]
        size = np.array([1 - above - below, *(reading.values[1:] + self._level).clip(0, 1)])
        text = (
            f"the {percent(self._level)} intervals hold {percent_with_interval(size)} of outcomes"
        )
        if reading.estimate > 0:
            return [Fault("too_wide", "coverage", size, f"too wide: {text}")]
        text += f", with {above:.1%} above and {below:.1%} below"
        if max(above, below) > ONE_SIDED_SHARE * (above + below):
            side = "low" if above > below else "high"
            return [Fault("biased", "coverage", size, f"biased {side}: {text}")]
        return [Fault("too_narrow", "coverage", size, f"too narrow: {text}")]

    def blind_spot(self, readings: Mapping[str, Reading]) -> BlindSpot:
        reading = readings["coverage"]
        ends = (reading.values[1:] + self._level).clip(0, 1)
        digits = digits_for(100 * ends, 1)
        text = f"the true coverage could be from {ends[0]:.{digits}%} to {ends[1]:.{digits}%}"
        return BlindSpot({"coverage": tuple(ends)}, text)

    def curve(self, n: float) -> None:
        return None
