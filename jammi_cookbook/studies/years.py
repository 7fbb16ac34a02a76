"""Predict a paper's year with the engine's Gaussian context predictor, with or without leakage.

``papers`` is a table of ``paper_id, subject, year, split``, where ``split`` is ``"train"``,
``"calibration"`` or ``"test"``. ``vectors`` has one row for each paper.
"""

import json
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jammi_cookbook import engine, rails

LAST_TRAINING_YEAR = 2017
CALIBRATION_YEAR = 2018
# The engine's training time grows with the square of the papers, which sets these sizes.
SAMPLE_SIZES = {"train": 2_200, "calibration": 800, "test": 1_100}
CONTEXT_SIZE = 16
EPOCHS = 5

Vectors = NDArray[np.floating]


@dataclass(frozen=True)
class Predictor:
    """A trained model's id, and its CRPS after each epoch, in the engine's standardised units."""

    model_id: str
    train_scores: list[float]
    held_out_scores: list[float]


def split_by_year(years: NDArray[np.integer]) -> NDArray[np.str_]:
    """Train up to 2017, calibrate on 2018, test on what came later."""
    later = np.where(years == CALIBRATION_YEAR, "calibration", "test")
    return np.where(years <= LAST_TRAINING_YEAR, "train", later)


def is_training(papers: pa.Table) -> NDArray[np.bool_]:
    return pc.equal(papers["split"], "train").to_numpy()


def shift_held_out_years(papers: pa.Table, by: int) -> pa.Table:
    """The same papers in the same splits, with a wrong year on each that is not for training."""
    years = papers["year"].to_numpy() + by * ~is_training(papers)
    return papers.drop_columns("year").append_column("year", pa.array(years))


def train(
    db: engine.Session, papers: pa.Table, vectors: Vectors, epochs: int = EPOCHS, seed: int = 0
) -> Predictor:
    """Train on every one of ``papers``: the engine has no option to leave rows out."""
    source, table = engine.import_vectors(db, papers, vectors)
    result = db.train_context_predictor(
        source,
        embedding_table=table,
        key_column="paper_id",
        task_column="subject",
        value_column="year",
        output="gaussian",
        context_k=CONTEXT_SIZE,
        epochs=epochs,
        seed=seed,
        # Reusing an id would replace the earlier model without a word.
        model_id=f"years-{source}",
    ).wait()
    metrics = json.loads(result["metrics"])
    return Predictor(result["model_id"], metrics["train_scores"], metrics["held_out_scores"])


def predict_sealed(
    db: engine.Session, predictor: Predictor, papers: pa.Table, vectors: Vectors
) -> pa.Table:
    """Predict the held-out papers, each from its nearest training papers alone."""
    training = is_training(papers)
    # With no year to read, a held-out paper that reached a context would raise an error.
    hidden = pa.array(papers["year"].to_numpy(), mask=~training)
    served = papers.drop_columns("year").append_column("year", hidden)
    source, table = engine.import_vectors(db, served, vectors)
    in_training = "split = 'train'"
    targets = papers["paper_id"].filter(~training).to_pylist()

    # `split=` filters after the search and so shrinks the context. Edges keep it whole.
    search = {"k": CONTEXT_SIZE, "filter": in_training, "exact": True, "embedding_table": table}
    nearest = {
        key: db.search(source, row_key=key, **search)["paper_id"].to_pylist() for key in targets
    }
    edges = pa.Table.from_pylist([{"src": a, "dst": b} for a in targets for b in nearest[a]])
    context = engine.edge_options(db, edges) | {"edge_direction": "out", "edge_hops": 1}
    predictions = _predict(db, predictor, papers, source, table, split=in_training, **context)
    rails.claim(
        (predictions["context_size"].to_numpy() == CONTEXT_SIZE)
        & (predictions["context_held_out"].to_numpy() == 0),
        "every context is whole and holds only training papers",
    )
    return predictions


def predict_open(
    db: engine.Session, predictor: Predictor, papers: pa.Table, vectors: Vectors
) -> pa.Table:
    """Predict the held-out papers as the engine does by default, from neighbours of any split."""
    return _predict(db, predictor, papers, *engine.import_vectors(db, papers, vectors))


def leak_free(
    db: engine.Session, papers: pa.Table, vectors: Vectors, citations: pa.Table, seed: int = 0
) -> pa.Table:
    """Propagate, train and predict, so that a held-out paper affects no row but its own."""
    training = is_training(papers)
    backward = citations.filter(pc.is_in(citations["dst"], papers["paper_id"].filter(training)))
    keys = papers["paper_id"].to_pylist()
    smooth = engine.propagate(db, keys, vectors, backward, direction="out")
    predictor = train(db, papers.filter(training), smooth[training], seed=seed)
    return predict_sealed(db, predictor, papers, smooth)


def leaky(
    db: engine.Session, papers: pa.Table, vectors: Vectors, citations: pa.Table, seed: int = 0
) -> pa.Table:
    """The same steps on one source that holds every paper, as the engine's defaults invite."""
    keys = papers["paper_id"].to_pylist()
    smooth = engine.propagate(db, keys, vectors, citations, direction="out")
    return predict_open(db, train(db, papers, smooth, seed=seed), papers, smooth)


def largest_change(before: pa.Table, after: pa.Table) -> float:
    """The most that any predicted mean or sd differs between two runs, in years."""
    rails.claim(before["paper_id"].equals(after["paper_id"]), "both runs predict the same papers")
    changes = [
        before[name].to_numpy() - after[name].to_numpy() for name in ("pred_mean", "pred_std")
    ]
    return float(np.abs(changes).max())


def golden(predictions: pa.Table) -> pa.Table:
    """Predictions under the column names that the engine scores."""
    names = {"paper_id": "record_id", "pred_mean": "mean", "pred_std": "sd", "true_year": "outcome"}
    return predictions.select(list(names)).rename_columns(names)


def _predict(
    db: engine.Session,
    predictor: Predictor,
    papers: pa.Table,
    source: str,
    table: str,
    **options: object,
) -> pa.Table:
    held_out = papers.filter(~is_training(papers))
    keys = held_out["paper_id"].to_pylist()
    answers = [
        db.predict_with_context_predictor(
            predictor.model_id, source=source, target_key=key, embedding_table=table, **options
        )
        for key in keys
    ]
    unseen = set(keys)
    return pa.table(
        {
            "paper_id": keys,
            "split": held_out["split"],
            "pred_mean": [answer["mean"] for answer in answers],
            "pred_std": [answer["std"] for answer in answers],
            "true_year": held_out["year"],
            "context_size": [len(answer["context_ref"]) for answer in answers],
            "context_held_out": [len(unseen.intersection(a["context_ref"])) for a in answers],
        }
    )
