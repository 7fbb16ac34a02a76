"""Plots of forests' variance estimates and intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from jammi_cookbook.display import style

__all__ = ["against_reference", "dots_by_row"]

_MARKERS = "os^Dv"


def against_reference(
    reference: ArrayLike, estimate: ArrayLike, ax: Axes | None = None, **scatter: Any
) -> Axes:
    """A scatter of ``estimate`` on ``reference``, with the line on which they are equal.

    Further keywords go to ``Axes.scatter``.
    """
    ax = style.axes(ax)
    defaults: dict[str, Any] = {"s": 9, "alpha": 0.6, "linewidths": 0, "rasterized": True}
    ax.scatter(reference, estimate, **defaults | scatter)
    ax.axline((0, 0), slope=1, **style.REFERENCE)
    return ax


def dots_by_row(
    names: Sequence[str],
    series: Mapping[str, Sequence[ArrayLike]],
    ax: Axes | None = None,
    *,
    reference: float | None = None,
    log: bool = False,
) -> Axes:
    """One line of the plot per name, and on it the repeated values of each series.

    Parameters
    ----------
    names
        The labels of the lines, from the top.
    series
        By legend label, one value or several for each name.
    reference
        Where to draw a vertical line.
    log
        Whether the values are ratios, to be drawn on a logarithmic axis.
    """
    ax = style.axes(ax)
    for number, (label, values) in enumerate(series.items()):
        offset = 0.6 * ((number + 0.5) / len(series) - 0.5)
        lines = np.repeat(np.arange(len(names)), [np.size(each) for each in values])
        marker = _MARKERS[number % len(_MARKERS)]
        ax.plot(np.hstack(values), lines + offset, marker, ms=4, alpha=0.75, mew=0, label=label)
    ax.set_yticks(range(len(names)), names)
    ax.set_yticks(np.arange(len(names) - 1) + 0.5, minor=True)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", which="both", length=0)
    ax.grid(axis="y", which="minor", color=style.BAND, linewidth=0.6)
    if reference is not None:
        ax.axvline(reference, **style.REFERENCE)
    if log:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(series), borderaxespad=0)
    return ax
