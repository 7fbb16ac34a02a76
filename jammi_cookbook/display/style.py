"""The one look of every figure. The colours are Okabe and Ito's, safe for colour-blind readers."""

from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.axes import Axes

__all__ = ["axes", "use"]

BLUE = "#0072B2"
ORANGE = "#E69F00"
GREEN = "#009E73"
VERMILLION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
INK = "#222222"
GREY = "#777777"
BAND = "#DDDDDD"
COLOURS = (BLUE, VERMILLION, GREEN, ORANGE, PURPLE, SKY, INK)

REFERENCE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 1}
"""Keyword arguments for a line that shows what should happen."""

RC: dict[Any, Any] = {
    "figure.figsize": (6.5, 3.4),
    "figure.constrained_layout.use": True,
    "savefig.dpi": 150,
    "font.size": 10,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.linewidth": 1.7,
    "lines.markersize": 5,
    "image.cmap": "cividis",
    # Without a fixed salt, the ids inside an SVG change with every build.
    "svg.hashsalt": "jammi-cookbook",
}


def use() -> None:
    """Apply the book's style to every later figure."""
    mpl.rcParams.update(RC)


def axes(ax: Axes | None = None) -> Axes:
    """``ax`` itself or, given None, the axes of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots()[1]
