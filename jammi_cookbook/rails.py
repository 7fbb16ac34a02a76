"""What a chapter asserts with. Each rail raises ``CheckFailed``, which stops the build."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from jammi_cookbook import contracts
from jammi_cookbook.errors import CheckFailed
from jammi_cookbook.forecasts import Forecast, summarise

__all__ = [
    "ENGINE_TOLERANCE",
    "FLOAT32_TOLERANCE",
    "RECORD_TOLERANCE",
    "Agreement",
    "agree",
    "claim",
    "engine_matches_fold",
    "matches_record",
]

ENGINE_TOLERANCE = 1e-8
"""For scores. The engine's normal CDF is off by up to 2.5e-11, which moves a CRPS by about
3.5e-11 times the sd. This leaves room for an sd of 100, and none for a wrong formula."""

FLOAT32_TOLERANCE = 1e-5
"""For embeddings and similarities, which the engine keeps in single precision: a sum of 384
products of numbers below 1, each rounded by up to 6e-8."""

RECORD_TOLERANCE = 1e-9
"""For a figure recomputed by the same code from the same rows: only the order of floating-point
sums, which varies with the processor, may differ."""


@dataclass(frozen=True)
class Agreement:
    """Two computations of ``count`` values differed by ``gap`` at most, within ``tolerance``."""

    label: str
    count: int
    gap: float
    tolerance: float


def claim(condition: object, sentence: str) -> None:
    """Fail, quoting ``sentence``, unless ``condition`` is true (of every element, if an array)."""
    truth = np.asarray(condition)
    if truth.dtype != np.bool_ or not truth.size:
        # A number, a string or an empty array would pass whatever the data said.
        raise CheckFailed(f"The claim {sentence!r} needs a comparison, not {condition!r}.")
    if not truth.all():
        raise CheckFailed(f"This claim does not hold: {sentence}")


def agree(
    label: str, engine: ArrayLike, fold: ArrayLike, tolerance: float = ENGINE_TOLERANCE
) -> Agreement:
    """Fail unless two computations agree, value by value, to an absolute ``tolerance``.

    Shapes must be equal, so nothing is broadcast. NaN agrees with nothing, and an infinity only
    with itself.
    """
    first, second = np.asarray(engine, dtype=float), np.asarray(fold, dtype=float)
    if first.shape != second.shape or not first.size:
        raise CheckFailed(f"{label}: cannot compare shapes {first.shape} and {second.shape}.")
    first, second = first.ravel(), second.ravel()
    gaps = np.abs(np.subtract(first, second, out=np.zeros(first.size), where=first != second))
    worst = int(gaps.argmax())
    if not gaps[worst] <= tolerance:
        where = f" at position {worst}" if first.size > 1 else ""
        raise CheckFailed(
            f"{label}: {first[worst]:.12g} against {second[worst]:.12g}{where}, "
            f"a gap of {gaps[worst]:.2g} where {tolerance:g} is allowed."
        )
    return Agreement(label, first.size, float(gaps[worst]), tolerance)


def engine_matches_fold(
    result: Mapping[str, Any], forecast: Forecast, outcome: ArrayLike
) -> list[Agreement]:
    """Fail unless the fold reproduces every figure of an ``eval_calibration`` result.

    The result's records must be in the order of ``forecast``.
    """
    records, totals = forecast.evaluate(outcome), summarise(forecast, outcome)
    per_record = [
        agree(f"{key}, per record", [row[key] for row in result["per_record"]], records[key])
        for key in result["per_record"][0]
        if key not in ("record_id", "cohorts")
    ]
    return per_record + [
        agree(key, value, totals[key]) for key, value in result["aggregate"].items()
    ]


def matches_record(name: str, figures: Mapping[str, float]) -> list[Agreement]:
    """Fail unless ``figures`` reproduces every figure of the cached record called ``name``."""
    return [
        agree(f"{name}: {key}", figures.get(key, np.nan), recorded, RECORD_TOLERANCE)
        for key, recorded in contracts.load_artifact(name).items()
    ]
