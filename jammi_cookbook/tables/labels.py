"""Columns that sort rows into groups."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jammi_cookbook.errors import InputError
from jammi_cookbook.tables.frame import Frame, is_text, plain
from jammi_cookbook.tables.options import within_limit

NO_LABEL = "(missing)"


@dataclass(frozen=True)
class Groups:
    """A division of rows into groups.

    Attributes
    ----------
    codes : ndarray
        Each row's group, from 0.
    labels : list of dict
        Each group's value in each of the columns that define it, as text: ``{"region": "d"}``.
    """

    codes: np.ndarray
    labels: list[dict[str, str]]

    def take(self, rows: np.ndarray | slice) -> Self:
        """These rows, with only the groups that occur among them."""
        codes, present = renumber(self.codes[rows], len(self.labels))
        return type(self)(codes, [self.labels[code] for code in present])


def renumber(codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Codes below ``count`` with the gaps closed, in the same order, and what each used to be."""
    if count > 4 * len(codes):
        present, codes = np.unique(codes, return_inverse=True)
        return codes, present
    used = np.zeros(count, dtype=bool)
    used[codes] = True
    if used.all():
        return codes, np.arange(count)
    return (np.cumsum(used, dtype=np.int32) - 1)[codes], np.flatnonzero(used)


def combine(columns: Sequence[np.ndarray], size: int) -> tuple[np.ndarray, int]:
    """One code for each distinct combination of several codes, and the number of them."""
    codes, count = np.zeros(size, dtype=np.int32), min(size, 1)
    for column in columns:
        width = int(column.max(initial=0)) + 1
        if count < size and width > 1:
            codes, present = renumber(codes.astype(np.int64) * width + column, count * width)
            count = len(present)
    return codes, count


def first_rows(codes: np.ndarray, count: int) -> np.ndarray:
    """The first row that holds each code."""
    first = np.full(count, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def first_repeat(codes: np.ndarray, count: int) -> tuple[int, int] | None:
    """The first row whose code has occurred before, and the row where it did."""
    if count == len(codes):
        return None
    earliest = first_rows(codes, count)[codes]
    row = int(np.argmax(earliest != np.arange(len(codes))))
    return row, int(earliest[row])


def cross(groups: Sequence[Groups], size: int) -> Groups:
    """Every combination of several groupings that occurs. With none, all rows form one group."""
    if len(groups) == 1:
        return groups[0]
    codes, count = combine([each.codes for each in groups], size)
    columns = " × ".join(repr(name) for each in groups for name in each.labels[0])
    within_limit("cohorts", count, f"Grouping by {columns}")
    labels = [
        {name: value for each in groups for name, value in each.labels[each.codes[row]].items()}
        for row in first_rows(codes, count)
    ]
    return Groups(codes, labels)


def encode(frame: Frame, name: str) -> tuple[np.ndarray, pa.Array]:
    """Each row's position among the column's distinct values, and those values."""
    column = plain(frame.column(name))
    if is_text(column.type):
        column = pc.utf8_trim_whitespace(column)
    try:
        encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    except pa.ArrowException:
        raise InputError(f"Column {name!r} holds {column.type}, which cannot label rows.") from None
    return encoded.indices.to_numpy(), encoded.dictionary


def label_text(value: object) -> str:
    """A value as a label, the same whether a file held it as text or as a number."""
    if value is None or value == "" or value != value:
        return NO_LABEL
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return unicodedata.normalize("NFC", str(value)).removesuffix(" 00:00:00")


def read_groups(frame: Frame, name: str, kind: str = "cohorts") -> Groups:
    """The groups of one column, in natural order: h2 comes before h10."""
    codes, values = encode(frame, name)
    within_limit(kind, len(values), f"Column {name!r}")
    texts = [label_text(value) for value in values.to_pylist()]
    ordered = sorted(set(texts), key=_natural)
    position = {text: i for i, text in enumerate(ordered)}
    recode = np.array([position[text] for text in texts], dtype=np.int32)
    return Groups(recode[codes], [{name: text} for text in ordered])


def _natural(text: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), text.casefold()), text
