"""Counts and histograms that describe the raw data, which is itself never cached."""

from typing import Any

import numpy as np
import pyarrow as pa

from jammi_cookbook import datasets
from jammi_cookbook.recipes.run import Run

BINS = 30


def summaries(run: Run) -> dict[str, Any]:
    for file in datasets.REGISTRY:
        run.raw(file)
    papers, citations = datasets.arxiv()
    census = papers.group_by(["year", "subject"]).aggregate([([], "count_all")])
    hub = datasets.read_rda("covid_hub/example_quantile.rda")
    weeks = hub.dropna(subset="model").drop_duplicates(
        ["location", "target_type", "target_end_date"]
    )
    outcomes = {
        "Auto MPG": datasets.auto_mpg()[1],
        "California": datasets.california()[1],
        "Innsbruck": datasets.read_rda("innsbruck/RainIbk.rda")["rain"].to_numpy(float),
        "Forecast Hub": weeks["observed"].to_numpy(float),
    }
    return {
        "data.arxiv_census": census.rename_columns({"count_all": "papers"}).sort_by(
            [("year", "ascending"), ("subject", "ascending")]
        ),
        "data.arxiv_citations": _citation_counts(papers, citations),
        "data.outcomes": pa.Table.from_pylist([_describe(*each) for each in outcomes.items()]),
    }


def _citation_counts(papers: pa.Table, citations: pa.Table) -> dict[str, int]:
    year = dict(zip(papers["paper_id"].to_pylist(), papers["year"].to_pylist(), strict=True))
    forward = sum(year[edge["dst"]] > year[edge["src"]] for edge in citations.to_pylist())
    return {"citations": citations.num_rows, "to_a_later_year": forward}


def _describe(name: str, outcome: np.ndarray) -> dict[str, Any]:
    counts, edges = np.histogram(outcome, BINS)
    return {
        "dataset": name,
        "rows": len(outcome),
        "zeros": int(np.sum(outcome == 0)),
        "negative": int(np.sum(outcome < 0)),
        "at_maximum": int(np.sum(outcome == outcome.max())),
        "counts": counts,
        "edges": edges,
    }
