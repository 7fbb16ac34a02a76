"""The engine's Gaussian scores against the fold's, on the cached year predictions."""

from dataclasses import replace

import pyarrow.compute as pc

from jammi_cookbook import contracts, engine, rails
from jammi_cookbook.forecasts import Gaussian, summarise
from jammi_cookbook.studies import years


def compare(db: engine.Session) -> list[rails.Agreement]:
    predictions = contracts.load_artifact("arxiv.tier04_regression")
    golden = years.golden(predictions.filter(pc.field("split") == "test"))
    forecast, outcome = Gaussian(golden["mean"], golden["sd"]), golden["outcome"]
    agreements = rails.engine_matches_fold(engine.eval_calibration(db, golden), forecast, outcome)
    rails.matches_record("arxiv.calibration_report", summarise(forecast, outcome))
    return [replace(each, label=f"Gaussian {each.label}") for each in agreements]
