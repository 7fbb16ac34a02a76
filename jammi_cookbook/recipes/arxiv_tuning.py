"""Tier 03: fine-tune the encoder on citations, beside a control with the citations rewired."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.preprocessing import normalize

from jammi_cookbook import datasets, engine
from jammi_cookbook.recipes import corpus
from jammi_cookbook.recipes.corpus import Corpus
from jammi_cookbook.recipes.run import Run
from jammi_cookbook.studies.papers import edge_rows

TRAINING_PAPERS = 2_000
ATTENTION = ["query", "value"]


def fine_tuning(run: Run) -> dict[str, Any]:
    papers = corpus.load(run)
    training = papers.sample({"train": TRAINING_PAPERS}, run.seed("sample", 4))
    pools = {"training": training, "test": papers.take(papers.rows("test"))}
    seed = run.seed("training", 0)
    arms = {
        "head on citations": (training.citations, None),
        "attention on citations": (training.citations, ATTENTION),
        "attention on rewired": (training.rewired(run.seed("rewiring", 0)), ATTENTION),
    }

    def tune(edges: pa.Table, modules: list[str] | None) -> dict[str, NDArray[np.float32]]:
        with engine.connect() as db:
            model = db.fine_tune_graph(
                node_source=engine.add_table(db, training.papers.select(["paper_id", "title"])),
                id_column="paper_id",
                text_column="title",
                base_model=f"local:{datasets.encoder()}",
                **engine.edge_options(db, edges),
                edge_provenance="declared",
                target_modules=modules,
                walks_per_node=1,
                walk_length=2,
                graph_hard_negatives=0,
                epochs=1,
                batch_size=16,
                warmup_steps=0,
                sample_seed=seed,
                seed=seed,
            ).wait()["model_id"]
            return {
                name: engine.embed(db, pool.keys, pool.papers["title"].to_pylist(), model)
                for name, pool in pools.items()
            }

    vectors = {"untuned": {name: pool.vectors for name, pool in pools.items()}}
    vectors |= run.steps({arm: partial(tune, *settings) for arm, settings in arms.items()})
    rows = [
        {"model": model, "pool": name} | row
        for model, by_pool in vectors.items()
        for name, pool in pools.items()
        for row in _retrieval(pool, normalize(by_pool[name]))
    ]
    return {"arxiv.fine_tuning": pa.Table.from_pylist(rows)}


def _retrieval(pool: Corpus, vectors: NDArray[np.floating]) -> list[dict[str, Any]]:
    """For each citing paper: how near the papers that it cites are ranked, among the whole pool."""
    similarity = vectors @ vectors.T
    np.fill_diagonal(similarity, -np.inf)
    src, dst = edge_rows(pool.papers, pool.citations)
    ranks = 1 + (similarity[src] > similarity[src, dst][:, None]).sum(axis=1)
    keys = pool.keys
    return [
        {
            "paper_id": keys[paper],
            "candidates": len(keys) - 1,
            "recall_at_10": np.mean(ranks[src == paper] <= 10),
            "log_rank": np.log(ranks[src == paper]).mean(),
            "cosine_to_untuned": float(vectors[paper] @ pool.vectors[paper]),
        }
        for paper in np.unique(src)
    ]
