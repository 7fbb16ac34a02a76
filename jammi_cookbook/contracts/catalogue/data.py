"""Summaries of the raw data."""

import pyarrow as pa

from jammi_cookbook.contracts.artifact import Artifact

ARTIFACTS = [
    Artifact(
        "data.arxiv_census",
        "How many papers there are of each year and subject.",
        "data:summaries",
        {"year": pa.int64(), "subject": pa.string(), "papers": pa.int64()},
    ),
    Artifact(
        "data.arxiv_citations",
        "How many citations there are, and how many point to a later year.",
        "data:summaries",
        keys=["citations", "to_a_later_year"],
    ),
    Artifact(
        "data.outcomes",
        "A histogram of each other data set's outcome, and its point masses.",
        "data:summaries",
        {"dataset": pa.string()}
        | dict.fromkeys(["rows", "zeros", "negative", "at_maximum"], pa.int64())
        | {"counts": pa.list_(pa.int64()), "edges": pa.list_(pa.float64())},
    ),
]
