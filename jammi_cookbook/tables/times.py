"""The column that says when each outcome fell."""

import contextlib
import re
import warnings
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jammi_cookbook.diagnostics.groups import Time
from jammi_cookbook.errors import InputError
from jammi_cookbook.tables.frame import Frame, is_text, key, listed, plain
from jammi_cookbook.tables.labels import encode
from jammi_cookbook.tables.numbers import blank_to_null
from jammi_cookbook.tables.options import Options

# Among several date columns, these say when the outcome fell, which is when errors move together.
OUTCOME_DATES = ("target_end_date", "target_date", "valid_time", "date", "ds")
COUNTERS = ("date", "time", "timestamp", "day", "week", "period", "t")

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(r"\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)([T ,].*)?$")
_WEEK = re.compile(r"\d{4}-?W\d{2}$")
_DATE = re.compile(
    rf"(1[6-9]|2[01])\d\d([-/.]\d\d?[-/.]\d\d?([T ].*)?|-(0\d|1[0-2])|-?W\d\d|[- ]?Q[1-4])$"
    rf"|{_YEAR_LAST.pattern}"
    rf"|(\w+,? )?(\d\d?\w{{0,2}}[-. ]*)?{_MONTH}[-, ]*(\d\d?\w{{0,2}}[-, ]+)?\d{{2,4}}\b",
    re.IGNORECASE,
)


def find_time(frame: Frame, names: list[str]) -> str | None:
    """The only date column among ``names``, or the one that convention prefers."""
    heads = {name: _head(frame, name) for name in names}
    dated = [name for name, head in heads.items() if _holds_dates(head)]
    if len(dated) > 1:
        for preferred in OUTCOME_DATES:
            if match := [name for name in dated if key(name) == key(preferred)]:
                return match[0]
        dated = [name for name in dated if len(encode(frame, name)[1]) > 1] or dated[:1]
    if len(dated) > 1:
        raise InputError(
            f"The columns {listed(dated)} all hold dates. Name the one that says when each "
            "outcome fell with --time, or pass --no-time if the rows are independent."
        )
    counters = (
        name
        for counter in COUNTERS
        for name, head in heads.items()
        if key(name) == counter
        and head
        and (counter == "date" or all(re.fullmatch(r"-?\d+(\.0*)?", str(v)) for v in head))
    )
    return dated[0] if dated else next(counters, None)


def read_time(frame: Frame, name: str, rows: np.ndarray | slice, options: Options) -> Time:
    """Read the time of these rows. Only the distinct values are parsed."""
    codes, distinct = encode(frame, name)
    if is_text(distinct.type):
        values = _parse(frame, name, codes, blank_to_null(distinct), options.date_format)
    elif pa.types.is_date(distinct.type) or pa.types.is_timestamp(distinct.type):
        values = distinct.to_numpy(zero_copy_only=False).astype("M8[us]")
    elif pa.types.is_integer(distinct.type) or pa.types.is_floating(distinct.type):
        values = _counted(distinct.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))
    else:
        raise InputError(f"Column {name!r} holds {distinct.type}, not dates or numbers.")
    unknown = np.isnan(values)
    if unknown.any() and unknown[codes[rows]].any():
        row = np.arange(frame.size)[rows][unknown[codes[rows]].argmax()]
        written = distinct[codes[row]].as_py()
        problem = f"{str(written)[:40]!r} is not a date" if written else "the time is missing"
        raise frame.error(name, row, problem)
    steps, rank = np.unique(values, return_inverse=True)
    return Time(name, rank.astype(np.int32)[codes], steps).take(rows)


def _head(frame: Frame, name: str) -> list:
    column = frame.column(name)
    first = pc.index(column.is_valid(), True).as_py() if column.null_count else 0
    values = plain(column.slice(max(first, 0), 200)).drop_null()
    if is_text(values.type):
        return blank_to_null(values).drop_null().to_pylist()
    if pa.types.is_date(values.type) or pa.types.is_timestamp(values.type):
        return list(values.to_numpy().astype("M8[s]").astype(str))
    return values.to_pylist() if pa.types.is_primitive(values.type) else []


def _holds_dates(head: list) -> bool:
    return sum(bool(_DATE.match(str(value))) for value in head) > 0.8 * len(head)


def _counted(numbers: np.ndarray) -> np.ndarray:
    """Numbers as they are, unless all of them spell dates, as 20240131 does."""
    known = numbers[~np.isnan(numbers)]
    if len(known) and known.min() > 1900_00_00 and known.max() < 2200_00_00:
        dates = _to_datetime([f"{number:.10g}" for number in numbers], format="%Y%m%d")
        if np.array_equal(np.isnan(dates), np.isnan(numbers)):
            return dates
    return numbers


def _parse(
    frame: Frame, name: str, codes: np.ndarray, text: pa.Array, date_format: str | None
) -> np.ndarray:
    if date_format is None:
        with contextlib.suppress(pa.ArrowInvalid):
            return _counted(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
        with contextlib.suppress(pa.ArrowInvalid):
            return text.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    written = np.array(text.fill_null("").to_pylist(), dtype=object)
    if date_format is not None:
        return _to_datetime(written, format=date_format)
    dates = np.full(len(written), np.datetime64("NaT", "us"))
    dated, year_last, weekly = (
        np.array([bool(pattern.match(value)) for value in written])
        for pattern in (_DATE, _YEAR_LAST, _WEEK)
    )
    mondays = [f"{value[:4]}-{value[-2:]}-1" for value in written[weekly]]
    dates[weekly] = _to_datetime(mondays, format="%G-%V-%u")
    others = dated & ~year_last & ~weekly
    dates[others] = _to_datetime(written[others], format="ISO8601")
    others &= np.isnan(dates)
    dates[others] = _to_datetime(written[others], format="mixed")
    if year_last.any():
        values = written[year_last]
        fields = np.array([re.findall(r"\d+", value)[:2] for value in values], dtype=int)
        day_first, month_first = fields.max(axis=0) > 12
        day_first |= not month_first and all("." in value[:3] for value in values)
        unclear = fields.min(axis=1) > 0 if day_first else fields[:, 0] != fields[:, 1]
        if day_first == month_first and unclear.any():
            example = np.flatnonzero(year_last)[unclear.argmax()]
            raise frame.error(
                name,
                int(np.argmax(codes == example)),
                f"{written[example]!r} could have the day or the month first, and the other rows "
                "do not settle it. Give --date-format, such as '%d/%m/%Y' or '%m/%d/%Y'",
            )
        dates[year_last] = _to_datetime(values, format="mixed", dayfirst=bool(day_first))
    return dates


def _to_datetime(values: Any, **how: Any) -> np.ndarray:
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        try:
            parsed = pd.to_datetime(
                pd.Index(values, dtype=object), errors="coerce", utc=True, **how
            )
        except ValueError as error:
            raise InputError(f"The date format cannot be used: {error}") from None
    return parsed.tz_localize(None).to_numpy("M8[us]")
