"""What a caller can say about a table, and the limits on its size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from jammi_cookbook.errors import InputError

LIMITS = {
    "cohorts": 100_000,
    "models": 200,
    "classes": 5_000,
    "members": 100_000,
    "quantile levels": 1_000,
}

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `load`, which docs/input.md describes. None means "find it"."""

    outcome: str | None = None
    mean: str | None = None
    sd: str | None = None
    draws: Names = None
    quantile_level: str | None = None
    predicted: str | None = None
    lower: str | None = None
    upper: str | None = None
    probability: Names = None
    positive: Any = None
    shape: str | None = None
    level: float | None = None
    by: Names = None
    time: str | bool | None = None
    model: str | bool | None = None
    id: Names = None
    where: Mapping[str, Any] | None = None
    date_format: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in fields(cls)]
        if unknown := [name for name in given if name not in known]:
            raise InputError(f"There is no option {unknown[0]!r}. There are: {', '.join(known)}.")
        for name in ("by", "time", "model", "id", "draws", "probability"):
            if not isinstance(given.get(name), str | bool | list | tuple | None):
                raise InputError(f"With a table, {name} names columns. Add its values as a column.")
        if given.get("decimal") not in (None, ".", ","):
            raise InputError(f"decimal is '.' or ',', not {given['decimal']!r}.")
        return cls(**given)


def as_list(names: Names) -> list[str]:
    """One name or several, as a list without repeats."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def within_limit(kind: str, count: int, origin: str) -> None:
    """Refuse more of something than is supported."""
    if count > LIMITS[kind]:
        raise InputError(f"{origin} gives {count:,} {kind}, and the limit is {LIMITS[kind]:,}.")
