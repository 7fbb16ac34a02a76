"""Plots of calibration. Grey bands show where 95% of calibrated results fall, point by point."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from jammi_cookbook.diagnostics.curves import PitCurve, sampling_band
from jammi_cookbook.display import style

__all__ = ["pit_histogram", "reliability_curve"]


def pit_histogram(pit: ArrayLike | PitCurve, ax: Axes | None = None, bins: int = 10) -> Axes:
    """Draw the PIT's histogram, which is flat for a calibrated forecaster.

    Parameters
    ----------
    pit : array_like or PitCurve
        PIT values, whose band assumes independent rows, or a curve from an audit.
    ax : matplotlib.axes.Axes, optional
    bins : int
    """
    ax = style.axes(ax)
    curve = _curve(pit)
    edges, shares = curve.histogram(bins)
    widths = np.diff(edges)
    lower, upper = sampling_band(widths, curve.n)
    ax.stairs(upper / widths, edges, baseline=lower / widths, fill=True, color=style.BAND)
    ax.bar(edges[:-1], shares / widths, widths, align="edge", color=style.BLUE, alpha=0.6,
           edgecolor="white", linewidth=0.6, zorder=2)  # fmt: skip
    ax.axhline(1, zorder=3, **style.REFERENCE)
    ax.set(xlim=(0, 1), ylim=(0, None), xlabel="PIT", ylabel="Density")
    return ax


def reliability_curve(
    pit: ArrayLike | PitCurve, ax: Axes | None = None, label: str | None = None
) -> Axes:
    """Draw how often outcomes fall below each forecast quantile, against how often they should.

    Call it again on the same axes to add a curve; the band is that of the first.

    Parameters
    ----------
    pit : array_like or PitCurve
        PIT values, whose band assumes independent rows, or a curve from an audit.
    ax : matplotlib.axes.Axes, optional
    label : str, optional
        The curve's name in the legend.
    """
    ax = style.axes(ax)
    curve = _curve(pit)
    if not ax.lines:
        nominal = np.linspace(0, 1, 101)
        ax.fill_between(nominal, *sampling_band(nominal, curve.n), color=style.BAND, linewidth=0)
        ax.plot([0, 1], [0, 1], **style.REFERENCE)
    ax.plot(curve.nominal, curve.observed, label=label, clip_on=False)
    ax.set(xlim=(0, 1), ylim=(0, 1), xlabel="Quantile level", ylabel="Share of outcomes below")
    if label is not None:
        ax.legend()
    return ax


def _curve(pit: ArrayLike | PitCurve) -> PitCurve:
    return pit if isinstance(pit, PitCurve) else PitCurve.of(pit)
