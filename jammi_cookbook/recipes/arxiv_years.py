"""Tier 04: the year predictor, its controls, and the experiments on leakage."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jammi_cookbook import engine, rails
from jammi_cookbook.forecasts import ks_distance
from jammi_cookbook.recipes import corpus
from jammi_cookbook.recipes.run import Run
from jammi_cookbook.studies import years

LEAKAGE_SIZES = {"train": 700, "test": 300}
YEAR_SHIFT = 50
DEFAULT_EPOCHS = 100
PUBLISHED = ["paper_id", "split", "pred_mean", "pred_std", "true_year"]


def predictor(run: Run) -> dict[str, Any]:
    sample = corpus.load(run).sample(years.SAMPLE_SIZES, run.seed("sample", 0))
    shuffled = sample.split_at_random(run.seed("random split", 1))
    seed = run.seed("training", 0)

    def predict(pipeline: Callable[..., pa.Table], papers: pa.Table) -> pa.Table:
        with engine.connect() as db:
            return pipeline(db, papers, sample.vectors, sample.citations, seed).select(PUBLISHED)

    designs = {
        "leaky default": (years.leaky, sample.papers),
        "time split": (years.leak_free, sample.papers),
        "random split": (years.leak_free, shuffled.papers),
        "later years changed": (
            years.leak_free,
            years.shift_held_out_years(sample.papers, YEAR_SHIFT),
        ),
    }
    leaky, sealed, random, shifted = run.steps(
        {name: partial(predict, *design) for name, design in designs.items()}
    ).values()
    rails.claim(
        years.largest_change(sealed, shifted) == 0,
        "changing later papers' years changes no prediction",
    )
    return {
        "arxiv.tier04_regression": sealed,
        "arxiv.tier04_random_split": random,
        "arxiv.tier04_leaky": leaky,
        "arxiv.tier04_shifted_years": shifted,
    }


def calibration_report(run: Run) -> dict[str, Any]:
    test = run.artifact("arxiv.tier04_regression").filter(pc.field("split") == "test")
    with engine.connect() as db:
        result = engine.eval_calibration(db, years.golden(test))
    pit = [record["pit"] for record in result["per_record"]]
    return {"arxiv.calibration_report": result["aggregate"] | {"pit_ks": ks_distance(pit)}}


def leakage(run: Run) -> dict[str, Any]:
    """Open each of the two leaks in turn, and see how far wrong test years move the predictions."""
    sample = corpus.load(run).sample(LEAKAGE_SIZES, run.seed("sample", 2))
    seed = run.seed("training", 0)
    versions = {
        "true": sample.papers,
        "shifted": years.shift_held_out_years(sample.papers, YEAR_SHIFT),
    }

    def experiment(trained_on: str, epochs: int, version: str) -> tuple[years.Predictor, pa.Table]:
        papers = versions[version]
        used = years.is_training(papers) | (trained_on == "all papers")
        contexts = {"earlier papers": years.predict_sealed, "all papers": years.predict_open}
        with engine.connect() as db:
            model = years.train(db, papers.filter(used), sample.vectors[used], epochs, seed)
            tables = {
                name: how(db, model, papers, sample.vectors) for name, how in contexts.items()
            }
        labels = {"trained_on": trained_on, "epochs": epochs, "years": version}
        return model, pa.Table.from_pylist(
            [
                labels | {"context_from": name} | row
                for name, table in tables.items()
                for row in table.drop_columns(["split", "context_size"]).to_pylist()
            ]
        )

    settings = [
        (trained_on, epochs, version)
        for trained_on in ("earlier papers", "all papers")
        for epochs, version in [
            (years.EPOCHS, "true"),
            (years.EPOCHS, "shifted"),
            (DEFAULT_EPOCHS, "true"),
        ]
    ]
    results = {each: run.step(str(each), partial(experiment, *each)) for each in settings}
    longest, _ = results["earlier papers", DEFAULT_EPOCHS, "true"]
    return {
        "arxiv.leakage": pa.concat_tables(table for _, table in results.values()),
        "arxiv.learning_curve": pa.table(
            {
                "epoch": np.arange(len(longest.train_scores)),
                "train_score": longest.train_scores,
                "held_out_score": longest.held_out_scores,
            }
        ),
    }
