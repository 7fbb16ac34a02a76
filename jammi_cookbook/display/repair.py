"""Figures for conformal prediction and repair."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike

from jammi_cookbook.display import style

__all__ = ["bands", "coverage_dots", "coverage_lines", "score_histograms"]

Bounds = tuple[ArrayLike, ArrayLike]


def bands(
    time: ArrayLike, outcome: ArrayLike, stated: Bounds, corrected: Bounds, ax: Axes | None = None
) -> Axes:
    """Draw outcomes over their stated and their corrected intervals."""
    ax = style.axes(ax)
    ax.fill_between(time, *corrected, color=style.SKY, alpha=0.45, linewidth=0, label="corrected")
    ax.plot(time, stated[0], color=style.VERMILLION, linewidth=1, label="stated")
    ax.plot(time, stated[1], color=style.VERMILLION, linewidth=1)
    ax.plot(time, outcome, ".", color=style.INK, markersize=2.5, label="outcome")
    _legend_above(ax)
    return ax


def coverage_lines(
    time: ArrayLike,
    coverage: Mapping[str, ArrayLike],
    level: float = 0.9,
    band: tuple[float, float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each method's coverage through time, with the ``band`` that chance allows."""
    ax = style.axes(ax)
    if band:
        ax.axhspan(*band, color=style.BAND, linewidth=0)
    ax.axhline(level, **style.REFERENCE)
    for label, values in coverage.items():
        ax.plot(time, values, label=label)
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_ylabel("Coverage")
    _legend_above(ax)
    return ax


def coverage_dots(
    rows: Sequence[str],
    coverage: Mapping[str, ArrayLike],
    level: ArrayLike = 0.9,
    band: Bounds | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a dot for each method in each named row, with the row's ``level`` and ``band``."""
    ax = style.axes(ax)
    ax.figure.set_figheight(1.1 + 0.25 * len(rows))  # type: ignore[union-attr]
    height = np.arange(len(rows))
    if band:
        ax.hlines(height, *band, color=style.BAND, linewidth=9)
    ax.vlines(np.broadcast_to(level, len(rows)), height - 0.5, height + 0.5, **style.REFERENCE)
    for marker, (label, values) in zip("oDs^", coverage.items(), strict=False):
        ax.plot(values, height, marker, label=label)
    ax.set_yticks(height, rows)
    ax.set(xlabel="Coverage", ylim=(len(rows) - 0.5, -0.5))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    _legend_above(ax)
    return ax


def score_histograms(
    calibration: ArrayLike, test: ArrayLike, threshold: float, ax: Axes | None = None
) -> Axes:
    """Draw the scores of calibration and test rows, and the conformal threshold."""
    ax = style.axes(ax)
    edges = np.histogram_bin_edges(np.concatenate([calibration, test]), 40).tolist()
    ax.hist(calibration, edges, density=True, color=style.SKY, alpha=0.6, label="calibration")
    ax.hist(test, edges, density=True, histtype="step", color=style.VERMILLION, label="test")
    ax.axvline(threshold, label="threshold", **style.REFERENCE)
    ax.set_ylabel("Density")
    ax.legend()
    return ax


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, columnspacing=1, borderaxespad=0.2)
