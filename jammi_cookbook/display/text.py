"""Tables for chapters and notebooks."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

__all__ = ["table"]


@dataclass(frozen=True, repr=False)
class Markdown:
    """Text that a notebook, and so Quarto, shows as Markdown."""

    source: str

    def _repr_markdown_(self) -> str:
        return self.source

    def __repr__(self) -> str:
        return self.source


def table(
    data: Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Any]],
    formats: Mapping[str, str] | None = None,
) -> Markdown:
    """A table, with numbers aligned right and text kept as text.

    Parameters
    ----------
    data
        A dict of columns, or a list of rows as dicts.
    formats
        A format specification by column, such as ``{"coverage": ".1%"}``. Without one, whole
        numbers get thousands separators and other numbers three decimals.
    """
    if isinstance(data, Mapping):
        columns = {name: list(values) for name, values in data.items()}
    else:
        columns = {name: [row[name] for row in data] for name in data[0]}
    rendered = [_column(name, cells, (formats or {}).get(name)) for name, cells in columns.items()]
    return Markdown("\n".join(f"| {' | '.join(row)} |" for row in zip(*rendered, strict=True)))


def _column(name: str, values: list[Any], spec: str | None) -> list[str]:
    cells = [_cell(value, spec) for value in values]
    # Pandoc shares a wide table's width among its columns in proportion to these rules.
    longest_word = max(map(len, name.split()), default=0)
    rule = "-" * min(40, 3 + max([longest_word, *map(len, cells)]))
    is_numeric = any(isinstance(value, Real) for value in values)
    return [_cell(name, None), f"{rule}:" if is_numeric else f":{rule}", *cells]


def _cell(value: Any, spec: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, Real):
        return format(value, spec or ("," if isinstance(value, Integral) else ".3f"))
    return re.sub(r"([\\`*_\[\]<>|$@&~^{}])", r"\\\1", " ".join(str(value).split()))
