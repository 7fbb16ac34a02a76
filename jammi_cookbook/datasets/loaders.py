"""Raw files as arrays and tables."""

import warnings
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from jammi_cookbook.datasets.download import fetch
from jammi_cookbook.datasets.registry import REGISTRY

ARXIV_FILES = [file for file in REGISTRY if file.startswith("arxiv/")]
"""The raw files that ``arxiv`` reads."""


def auto_mpg() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Auto MPG as ``(X, y)``, without the cars whose horsepower is unknown."""
    cars = np.genfromtxt(fetch("auto_mpg/auto_mpg.csv"), delimiter=",", skip_header=1)
    cars = cars[~np.isnan(cars).any(axis=1)]
    return cars[:, :-1], cars[:, -1]


def california() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """California housing as ``(X, y)``, with the columns and units that scikit-learn gives it."""
    raw = np.loadtxt(fetch("california/cal_housing.data"), delimiter=",")
    longitude, latitude, age, rooms, bedrooms, people, homes, income, value = raw.T
    features = [income, age, rooms / homes, bedrooms / homes, people, people / homes]
    return np.column_stack([*features, latitude, longitude]), value / 100_000


def read_rda(file: str) -> Any:
    """The one data frame in a raw R data file, as a pandas frame."""
    import rdata

    with warnings.catch_warnings():
        # rdata warns of each R class it has no converter for, and returns the plain values.
        warnings.simplefilter("ignore", UserWarning)
        (frame,) = rdata.read_rda(fetch(file)).values()
    return frame


def arxiv() -> tuple[pa.Table, pa.Table]:
    """The ogbn-arxiv papers whose titles are published, and the citations among them.

    Returns
    -------
    papers : pyarrow.Table
        ``paper_id`` (Microsoft Academic Graph), ``title``, ``subject``, ``year``.
    citations : pyarrow.Table
        ``src`` cites ``dst``. No paper cites itself.
    """
    as_text = csv.ConvertOptions(column_types={"ids": pa.string()})
    ids = csv.read_csv(fetch("arxiv/ids.csv.gz"), convert_options=as_text)["ids"].to_pylist()
    # An id that is a plain integer is the paper's OGB node; the others are not in ogbn-arxiv.
    rows = np.flatnonzero([text.isdigit() for text in ids])
    nodes = np.array([int(ids[row]) for row in rows])
    paper_ids = _read("nodeidx2paperid")["paper id"].take(nodes).cast(pa.string())
    papers = pa.table(
        {
            "paper_id": paper_ids,
            "title": _read("titles")["titles"].take(rows),
            "subject": _read("labels")["labels"].take(rows),
            "year": np.loadtxt(fetch("arxiv/node_year.csv.gz"), dtype=np.int64)[nodes],
        }
    )
    position = np.full(len(ids), -1)
    position[rows] = np.arange(len(rows))
    src, dst = (position[column.to_numpy()] for column in _read("edges").columns)
    kept = (src >= 0) & (dst >= 0) & (src != dst)
    return papers, pa.table({"src": paper_ids.take(src[kept]), "dst": paper_ids.take(dst[kept])})


def _read(stem: str) -> pa.Table:
    return csv.read_csv(fetch(f"arxiv/{stem}.csv.gz"))
