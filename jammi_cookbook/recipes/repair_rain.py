"""Repairs of the Innsbruck rain ensemble, on the protocol of Jordan, Krüger and Lerch (2019)."""

from typing import Any

import numpy as np
import pyarrow as pa

from jammi_cookbook import repair
from jammi_cookbook.forecasts import Ensemble, Intervals, Quantiles
from jammi_cookbook.recipes.archives import FIRST_JUDGED, RAIN, innsbruck
from jammi_cookbook.recipes.run import Run

LAST_FITTED = np.datetime64("2004-11-30")
LEVELS = np.arange(1, 20) / 20


def rain(run: Run) -> dict[str, pa.Table]:
    run.raw(RAIN)
    dates, ensemble, outcome = innsbruck()
    lower, upper = ensemble.interval()

    early, late = dates <= LAST_FITTED, dates >= FIRST_JUDGED
    moved = repair.ShiftScale.fit(ensemble.take(early), outcome[early])
    mapped = repair.QuantileMap.fit(_quantiles(ensemble.take(early)), outcome[early])
    raw = ensemble.take(late)
    shifted, remapped = moved.apply(raw), mapped.apply(_quantiles(raw))
    # Neither repair knows that rain cannot be negative.
    rows = [
        _scores("none", raw, outcome[late]),
        _scores("shift and scale", Ensemble(shifted.values.clip(0), shifted.sizes), outcome[late])
        | {"saved": repair.to_json(moved)},
        _scores("quantile map", Quantiles(LEVELS, remapped.values.clip(0)), outcome[late])
        | {"saved": repair.to_json(mapped)},
    ]
    return {
        "repair.rain_intervals": pa.table(
            {"date": dates, "lower": lower, "upper": upper, "outcome": outcome}
        ),
        "repair.rain_scores": pa.Table.from_pylist(rows),
    }


def _quantiles(ensemble: Ensemble) -> Quantiles:
    return Quantiles(LEVELS, np.column_stack([ensemble.quantile(level) for level in LEVELS]))


def _scores(name: str, forecast: Ensemble | Quantiles, outcome: np.ndarray) -> dict[str, Any]:
    intervals = Intervals(*forecast.interval())
    quantiles = forecast if isinstance(forecast, Quantiles) else _quantiles(forecast)
    return {
        "repair": name,
        "days": len(outcome),
        "crps": forecast.crps(outcome).mean() if isinstance(forecast, Ensemble) else None,
        "wis": quantiles.wis(outcome).mean(),
        "coverage": intervals.covered(outcome).mean(),
        "width": intervals.width.mean(),
        "interval_score": intervals.score(outcome).mean(),
        "saved": None,
    }
