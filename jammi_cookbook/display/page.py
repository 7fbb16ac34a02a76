"""What a report says, apart from whether a terminal or a browser shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from jammi_cookbook.diagnostics.gauge import percent

FORMS = {
    "gaussian": "Gaussian forecasts",
    "sample": "ensemble forecasts",
    "quantile": "quantile forecasts",
    "interval": "intervals",
    "probability": "probability forecasts",
}
LABELS = {
    "crps": "CRPS",
    "crps_fair": "Fair CRPS",
    "wis": "WIS",
    "dispersion": "WIS from spread",
    "overprediction": "WIS from being too high",
    "underprediction": "WIS from being too low",
    "interval_score": "Interval score",
    "brier": "Brier score",
    "nll": "Log score",
    "sharpness": "Mean interval width",
    "ece": "ECE",
    "ece_noise_floor": "ECE from noise alone",
    "miscalibration": "Miscalibration",
    "discrimination": "Discrimination",
    "uncertainty": "Uncertainty",
}
LEFT_OUT = {"no_outcome": "without an outcome", "no_forecast": "without a forecast"}


@dataclass(frozen=True)
class Scope:
    """What was read, and what was left out or assumed."""

    source: str | None
    shape: str
    score: str
    n: int
    left_out: dict[str, int]
    time: str | None
    alpha: float
    notes: list[str]
    level: float | None = None
    level_assumed: bool = False

    @property
    def sentence(self) -> str:
        text = f"{self.n:,} {FORMS[self.shape]}"
        if self.level:
            which = "an assumed" if self.level_assumed else "a"
            text += f" at {which} level of {percent(self.level)}"
        text += f", dated by {self.time!r}." if self.time else ", taken as independent."
        gaps = [f"{count:,} {LEFT_OUT[why]}" for why, count in self.left_out.items() if count]
        return f"{text} Left out: {' and '.join(gaps)}." if gaps else text


@dataclass(frozen=True)
class Table:
    """Rows of text, of ``total`` in all.

    The first ``text_columns`` are aligned left, and ``marked`` rows stand out. A ``minor`` table
    is left out of a terminal.
    """

    title: str
    headers: list[str]
    rows: list[list[str]]
    marked: Sequence[bool] = ()
    text_columns: int = 1
    total: int = 0
    minor: bool = False


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only if it is shown, since matplotlib is slow to import.

    ``function`` names the function in ``display.calibration`` that draws ``data``.
    """

    title: str
    caption: str
    function: str
    data: Any
    wide: bool = False


@dataclass(frozen=True)
class Section:
    """The details for one model."""

    title: str = ""
    plots: list[Plot] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)


@dataclass(frozen=True)
class Page:
    """A verdict, the statements behind it, and then the details."""

    title: str
    verdict: str
    headline: str
    scope: str
    statements: list[str]
    sections: list[Section]
    notes: list[str]


def p_text(p_value: float | None) -> str:
    """A p-value, or why there is none."""
    if p_value is None:
        return "too few"
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
