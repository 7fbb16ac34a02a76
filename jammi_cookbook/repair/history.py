"""What was known when: discounted sums over each group's earlier outcomes, without a loop."""

import contextlib
import re
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.linalg.blas import dtbsv

from jammi_cookbook.errors import InputError
from jammi_cookbook.forecasts.validation import InvalidValue
from jammi_cookbook.repair.inputs import Floats, Indices, Mask


@dataclass(frozen=True)
class Calendar:
    """Each row's date, numbered from 0, and how many dates' outcomes are in by then."""

    date: Indices
    dates_known: Indices

    @classmethod
    def of(cls, time: ArrayLike, size: int, delay: Any = 0) -> "Calendar":
        """An outcome dated ``t`` is known to the rows dated after ``t + delay``."""
        times = np.asarray(time)
        if times.shape != (size,) or times.dtype.kind not in "iufM":
            raise InputError(f"time must be {size:,} numbers or datetime64 values, one a row")
        if times.dtype in (np.dtype("M8[Y]"), np.dtype("M8[M]")):
            times = times.astype("M8[D]")
        if not (dated := np.isfinite(times)).all():
            raise InvalidValue("time", int(dated.argmin()), "the time is missing")
        date, dates = pd.factorize(
            times.view(np.int64) if times.dtype.kind == "M" else times, sort=True
        )
        dates = dates.astype(np.int64) if dates.dtype.kind in "iu" else dates
        lag = _lag(delay, times.dtype)
        # The margin keeps 0.3 - 0.1 from counting as later than 0.2.
        margin = 4 * np.spacing(np.abs(dates)) if dates.dtype.kind == "f" and lag else 0
        return cls(date, np.searchsorted(dates + lag + margin, dates)[date])


def _lag(delay: Any, dtype: np.dtype) -> int | float:
    """The delay in the units that the times are counted in."""
    dated = dtype.kind == "M"
    try:
        amount = (
            _duration(delay) / np.ones(1, dtype.str.replace("M", "m", 1))[0]
            if dated
            else float(delay)
        )
    except (TypeError, ValueError, OverflowError):
        amount = np.nan
    if not 0 <= amount < 2**62:
        wanted = "days or a duration such as '36h'" if dated else "the time's units"
        raise InputError(f"delay must be zero or more, in {wanted}, not {delay!r}")
    return float(amount) if dtype.kind == "f" else int(amount)


def _duration(delay: Any) -> np.timedelta64:
    if not isinstance(delay, np.timedelta64):
        with contextlib.suppress(TypeError, ValueError):
            return pd.Timedelta(days=float(delay)).to_timedelta64()
    if isinstance(delay, str):
        delay = re.sub(r"(?i)weeks?", "W", delay)
    # pandas warns of spellings such as "7d" that it still reads correctly.
    with warnings.catch_warnings(action="ignore"):
        return pd.Timedelta(delay).to_timedelta64()


class History:
    """The rows with outcomes, pooled into one cell for each group and date.

    Cells are ordered by group and then by date, so a running estimate is one array with a value
    for each cell: the estimate once that cell's outcomes are in.
    """

    def __init__(self, calendar: Calendar, codes: Indices, known: Mask, large: int = 1) -> None:
        origin = codes * (calendar.date.max(initial=0) + 1)
        keys, self.cell = np.unique((origin + calendar.date)[known], return_inverse=True)
        self.size = keys.size
        owner = np.empty(self.size, dtype=np.intp)
        owner[self.cell] = codes[known]
        self.first = np.diff(owner, prepend=-1) != 0
        self.rows = np.bincount(self.cell)

        blind = calendar.dates_known <= calendar.date.min()
        self.caution = np.sqrt((calendar.date - calendar.dates_known)[blind].max() + 1)
        """What to divide evidence by: forecasts made many dates ahead have overlapping errors."""

        self.latest = np.searchsorted(keys, origin + calendar.dates_known) - 1
        """For every row, the last cell of its group that is known to it, or -1."""
        self.latest[owner[self.latest] != codes] = -1

        self.source = np.empty(self.size, dtype=np.intp)
        """For every cell, the cell whose estimate its errors are measured against, or -1."""
        self.source[self.cell] = self.latest[known]
        # Errors made before anything was known say nothing of the errors left after a repair,
        # so such a cell is measured against its own estimate, which is known when it is. That
        # flatters a cell of a few rows, so it must be ``large``.
        unaided = np.flatnonzero((self.source < 0) & (self.rows >= large))
        self.source[unaided] = unaided

    def total(self, values: Floats) -> Floats:
        """The sum in each cell of values given for the rows with outcomes."""
        return np.bincount(self.cell, values, self.size)

    def running(self, totals: Floats, half_life: float) -> Floats:
        """Each group's sum so far, halving a cell's weight every ``half_life`` cells."""
        # s[i] - decay * s[i - 1] = total[i] is a bidiagonal system. Unlike differences of one
        # long cumulative sum, it lets no rounding error pass from one group to the next.
        band = np.zeros((2, self.size), order="F")
        band[0] = np.where(self.first, 0.0, -(0.5 ** (1 / half_life)))
        return dtbsv(1, band, totals, trans=1, diag=1)
