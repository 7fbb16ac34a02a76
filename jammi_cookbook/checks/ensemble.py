"""The engine's scores for draws against the fold's, on ensembles of unequal size with ties."""

from dataclasses import replace

import numpy as np

from jammi_cookbook import engine, rails
from jammi_cookbook.forecasts import Ensemble

FORECASTS = 400


def compare(db: engine.Session) -> list[rails.Agreement]:
    rng = np.random.default_rng(15)
    # Half are counts, whose ties test each "up to" and "ends included". All are too narrow, so
    # that the calibration error is not 0.
    counts = [[3, 6, *rng.poisson(4, m)] for m in rng.integers(0, 40, FORECASTS // 2)]
    reals = [rng.normal(4, 1, m) for m in rng.integers(2, 40, FORECASTS // 2)]
    draws = [[float(draw) for draw in row] for row in (*counts, *reals)]
    outcome = np.concatenate([rng.poisson(7, len(counts)), rng.normal(5, 2, len(reals))])
    golden = {"record_id": np.arange(FORECASTS), "draws": draws, "outcome": outcome}
    result = engine.eval_calibration(db, golden, shape="sample")
    agreements = rails.engine_matches_fold(result, Ensemble(draws), outcome)
    return [replace(each, label=f"Ensemble {each.label}") for each in agreements]
