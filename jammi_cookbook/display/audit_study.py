"""Figures for the chapters on forecast forms and on cohorts and time."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from jammi_cookbook.diagnostics.curves import sampling_band
from jammi_cookbook.display import style

_WIS_PARTS = {"dispersion": "width", "overprediction": "too high", "underprediction": "too low"}
_MARKERS = "osD^vP"


def wis_parts(means: Any, ax: Axes | None = None) -> Axes:
    """Stack the three parts of each model's mean WIS, from a data frame indexed by model."""
    ax = style.axes(ax)
    left = np.zeros(len(means))
    for part, label in _WIS_PARTS.items():
        ax.barh(means.index, means[part], left=left, label=label, height=0.6)
        left = left + means[part].to_numpy()
    ax.invert_yaxis()
    ax.set_xlabel("Mean WIS")
    ax.legend(loc="upper right")
    return ax


def alarm_rates(rates: Any, rows: str, series: str, alpha: float, ax: Axes | None = None) -> Axes:
    """Draw a data frame's ``alarms`` by two of its columns, against the rate that is allowed.

    The grey bars show where a test with exactly that rate would fall in as many ``runs``.
    """
    ax = style.axes(ax)
    runs = rates.groupby(rows, sort=False)["runs"].first()
    position = {name: row for row, name in enumerate(runs.index)}
    lower, upper = sampling_band(alpha, runs.to_numpy())
    ax.barh(range(len(runs)), upper - lower, 0.9, lower, color=style.BAND)
    ax.axvline(alpha, **style.REFERENCE)
    groups = rates.groupby(series, sort=False)
    offsets = np.linspace(-1, 1, len(groups)) * min(0.05 * len(groups), 0.3)
    for (name, each), offset, marker in zip(groups, offsets, _MARKERS, strict=False):
        heights = each[rows].map(position) + offset
        ax.plot(each["alarms"], heights, marker, label=name, markersize=4.5, clip_on=False)
    ax.set_yticks(range(len(runs)), runs.index)
    ax.xaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    ax.set(xlim=(0, None), ylim=(len(runs) - 0.5, -0.5), xlabel="False alarms")
    ax.legend(loc="best")
    return ax
