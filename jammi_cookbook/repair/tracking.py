"""Intervals that follow each group's bias and spread through time.

An error is modelled as ``shared shift + group shift + shared scale × group scale × noise``. Each
of the four is a blend of running means with short and long memories, weighted by how well each
has lately predicted the next errors. The interval's ends are quantiles of the noise so far.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jammi_cookbook.errors import InputError
from jammi_cookbook.forecasts import Intervals
from jammi_cookbook.forecasts.validation import check_level
from jammi_cookbook.repair import inputs, shape
from jammi_cookbook.repair.history import Calendar, History
from jammi_cookbook.repair.inputs import Floats


@dataclass(frozen=True)
class _Quantity:
    """How one of the four running estimates is made. Half-lives count dates with outcomes."""

    neutral: float
    loss: Callable[[Floats, Floats, Floats], Floats]
    half_lives: Sequence[float]
    # How much less loss a running mean needs before it outweighs leaving the forecast alone.
    head_start: float | None
    # A running mean starts from this many imagined rows that bear the forecast out.
    prior_rows: float = 20


def _shift_loss(guess: Floats, total: Floats, weight: Floats) -> Floats:
    # A quarter of the normal log likelihood: errors that are correlated in time or between
    # groups are less evidence of a lasting bias than their number suggests.
    return (weight * guess / 2 - total) * guess / 4


def _scale_loss(guess: Floats, total: Floats, weight: Floats) -> Floats:
    # The Laplace log likelihood, which the mean absolute error minimises.
    guess = np.maximum(guess, shape.LEAST_SCALE)
    return weight * np.log(guess) + total / guess


_SHARED_SHIFT = _Quantity(0.0, _shift_loss, (16, 64, 256, np.inf), head_start=3.0)
_GROUP_SHIFT = _Quantity(0.0, _shift_loss, (32, np.inf), head_start=3.0)
_SHARED_SCALE = _Quantity(1.0, _scale_loss, (4, 16, 64, 256, np.inf), head_start=2.0)
# Group scales are relative to their average, so 1 has no claim to be right.
_GROUP_SCALE = _Quantity(1.0, _scale_loss, (12, 64, np.inf), head_start=None, prior_rows=4)

_LOSS_HALF_LIFE = 200
_TYPICAL_HALF_LIFE = 16


def track_intervals(
    stated: Intervals,
    outcome: ArrayLike,
    time: ArrayLike,
    *,
    groups: ArrayLike | None = None,
    level: float | None = None,
    delay: Any = 0,
) -> Intervals:
    """Correct each interval from the outcomes that were known before it.

    Parameters
    ----------
    stated
        The forecaster's intervals, in any order of rows.
    outcome
        NaN where it is not known.
    time
        Numbers or ``datetime64`` values.
    groups
        A label for each row. A group with no history yet gets the correction that all share.
    level
        The coverage wanted; by default the stated one.
    delay
        An outcome dated ``t`` is used only for rows dated after ``t + delay``. In the units of a
        numeric time; for dates, days or a duration such as ``"36h"``.

    Returns
    -------
    Intervals
        Finite and of positive width. Rows before the first known outcome are not corrected.
    """
    level = stated.level if level is None else check_level(level)
    observed, known = inputs.outcomes_so_far(outcome, len(stated))
    if not known.any():
        raise InputError("no row has an outcome to learn from")
    codes, labels = inputs.encode(groups, len(stated))
    calendar = Calendar.of(time, len(stated), delay)
    shared = History(calendar, np.zeros_like(codes), known)
    own = History(calendar, codes, known) if len(labels) > 1 else shared
    units = shape.Units.of(stated)

    shift, scale, noise = _shift_and_scale(units.errors(observed)[known], shared, own)
    offset, reach = np.zeros(len(stated)), np.full(len(stated), shape.normal_reach(level))
    _blend_quantiles(offset, reach, noise, shared, level, fewest=1, prior_rows=200, growth=1.1)
    if own is not shared:
        _blend_quantiles(offset, reach, noise, own, level, fewest=250, prior_rows=750, growth=1.5)
    return units.intervals(shift + scale * offset, scale * reach, level)


def _shift_and_scale(errors: Floats, shared: History, own: History) -> tuple[Floats, ...]:
    """Every row's shift and scale, and the noise that they left in the rows with outcomes."""
    terms, counted = (
        own.running(own.total(x), _TYPICAL_HALF_LIFE) for x in shape.log_sizes(errors)
    )
    typical = np.exp(terms / (counted + 1))[own.cell]
    clipped = errors.clip(-shape.CLIP * typical, shape.CLIP * typical)

    precision = typical**-2
    past_shift, shift = _estimate(_SHARED_SHIFT, shared, clipped, precision)
    if own is not shared:
        past, ahead = _estimate(_GROUP_SHIFT, own, clipped - past_shift, precision)
        past_shift, shift = past_shift + past, shift + ahead

    sizes = np.maximum(np.abs(clipped - past_shift) / shape.MEAN_ABSOLUTE_NORMAL, shape.LEAST_SCALE)
    past_scale, scale = _estimate(_SHARED_SCALE, shared, sizes)
    if own is not shared:
        # Once the groups are on one footing, the widest no longer drowns the others out.
        past, _ = _estimate(_GROUP_SCALE, own, sizes / past_scale)
        past_scale, scale = _estimate(_SHARED_SCALE, shared, sizes / past)
        past, ahead = _estimate(_GROUP_SCALE, own, sizes / past_scale)
        past_scale, scale = past_scale * past, scale * ahead
    return shift, scale, (errors - past_shift) / past_scale


def _estimate(
    quantity: _Quantity, history: History, values: Floats, weights: Floats | None = None
) -> tuple[Floats, Floats]:
    """The blended running mean: as it stood for each row with an outcome, and for every row."""
    weight = history.rows.astype(float) if weights is None else history.total(weights)
    total = history.total(values if weights is None else values * weights)
    prior = history.first * (quantity.prior_rows * history.caution * weight / history.rows)
    numerator, denominator = total + prior * quantity.neutral, weight + prior
    means = [
        history.running(numerator, half_life) / history.running(denominator, half_life)
        for half_life in quantity.half_lives
    ]
    if quantity.head_start is not None:
        means.append(np.full(history.size, quantity.neutral))
    # Under a delay, several cells are measured against estimates that include them. Counting
    # them all would reward the means that merely follow the noise.
    fair = (history.first | (history.source != np.arange(history.size))) / history.caution
    total, weight = total * fair, weight * fair
    losses = np.array(
        [
            history.running(quantity.loss(mean[history.source], total, weight), _LOSS_HALF_LIFE)
            for mean in means
        ]
    )
    losses[-1] -= quantity.head_start or 0
    trust = np.exp(losses.min(axis=0) - losses)
    blend = sum(share * mean for share, mean in zip(trust, means, strict=True)) / trust.sum(axis=0)
    return blend[history.source][history.cell], np.append(blend, quantity.neutral)[history.latest]


def _blend_quantiles(
    offset: Floats,
    reach: Floats,
    noise: Floats,
    history: History,
    level: float,
    *,
    fewest: int,
    prior_rows: int,
    growth: float,
) -> None:
    """Move each row's offset and reach, in place, towards those of the noise known to it.

    Quantiles are taken afresh only when the rows have grown by ``growth``, which keeps the work
    linear in their number.
    """
    noise = noise[np.argsort(history.cell, kind="stable")]
    ends = history.rows.cumsum()
    starts = np.maximum.accumulate(np.where(history.first, ends - history.rows, 0))
    seen = ends - starts
    stage = np.where(seen >= fewest, np.log(seen / fewest) // np.log(growth), -1)
    fresh = history.first | (np.diff(stage, prepend=-1) != 0)

    # One more column, of zeros, serves the rows that know nothing.
    found = np.zeros((3, np.count_nonzero(fresh) + 1))
    cells = np.flatnonzero(fresh)
    for column in np.flatnonzero(stage[cells] >= 0):
        cell = cells[column]
        middle, half = shape.offset_and_reach(noise[starts[cell] : ends[cell]], level)
        if half < np.inf:
            share = seen[cell] / (seen[cell] + prior_rows * history.caution)
            found[:, column] = share, middle, half
    trust, middles, halves = found[:, np.append(fresh.cumsum() - 1, -1)[history.latest]]
    offset += trust * (middles - offset)
    reach += trust * (halves - reach)
