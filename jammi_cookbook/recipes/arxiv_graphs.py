"""Tiers 01 and 02: what neighbours and citations say about a paper's subject."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from jammi_cookbook import engine
from jammi_cookbook.recipes import corpus
from jammi_cookbook.recipes.corpus import Corpus
from jammi_cookbook.recipes.run import Run
from jammi_cookbook.studies.papers import edge_rows

SAMPLE_SIZES = {"train": 400, "calibration": 80, "test": 120}
NEIGHBOURS = 10
HOPS = (1, 2, 3)
# Unit vectors have small coordinates, so scikit-learn's default penalty would underfit them.
INVERSE_PENALTY = 10


# The logistic regressions multiply small matrices, where threads only wait for each other.
@threadpool_limits.wrap(1)
def graphs(run: Run) -> dict[str, Any]:
    papers = corpus.load(run)
    neighbours = run.step("neighbour graph", partial(_neighbour_graph, papers))
    edges = {
        "citations": papers.citations,
        "nearest neighbours": neighbours,
        "rewired citations": papers.rewired(run.seed("rewiring", 0)),
    }

    def smooth(graph: str, hops: int) -> NDArray[np.floating]:
        with engine.connect() as db:
            mixed = engine.propagate(
                db, papers.keys, papers.vectors, edges[graph], direction="undirected", hops=hops
            )
        return normalize(mixed)

    features = {("none", 0): papers.vectors} | {
        (graph, hops): run.step(f"{hops} hops over {graph}", partial(smooth, graph, hops))
        for graph in edges
        for hops in HOPS
    }
    designs = {"time": papers, "random": papers.split_at_random(run.seed("random split", 1))}
    sample = papers.sample(SAMPLE_SIZES, run.seed("sample", 3))
    return {
        "arxiv.sample_embeddings": sample.papers.drop_columns("title").append_column(
            "vector", _as_lists(sample.vectors)
        ),
        "arxiv.neighbour_agreement": _agreement(papers, neighbours),
        "arxiv.propagation": run.step("classify", partial(_compare, papers, features, edges)),
        "arxiv.subject_probabilities": pa.concat_tables(
            _probabilities(design, split, features["citations", 2])
            for design, split in designs.items()
        ),
        "arxiv.era_weights": _era_weights(papers, features["citations", 2], run.seed("folds", 0)),
    }


def _neighbour_graph(papers: Corpus) -> pa.Table:
    with engine.connect() as db:
        source, table = engine.import_vectors(db, papers.papers, papers.vectors)
        graph = db.build_neighbor_graph(source, k=NEIGHBOURS, exact=True, embedding_table=table)
        return engine.read_table(db, graph).select(["src", "dst", "rank", "similarity"])


def _labels(papers: Corpus) -> NDArray[np.intp]:
    return np.unique(papers.papers["subject"].to_pylist(), return_inverse=True)[1]


def _agreement(papers: Corpus, neighbours: pa.Table) -> pa.Table:
    """How often a paper and its k-th neighbour share a subject, or a citation."""
    count, labels = len(papers.keys), _labels(papers)

    def pairs(edges: pa.Table) -> NDArray[np.int64]:
        ends = edge_rows(papers.papers, edges)
        return np.minimum(*ends) * count + np.maximum(*ends)

    cited, near = np.unique(pairs(papers.citations)), pairs(neighbours)
    ranks, sizes = neighbours["rank"].to_numpy(), np.bincount(labels)
    rows = [
        {
            "rank": rank,
            "pairs": count,
            "similarity": neighbours["similarity"].to_numpy()[ranks == rank].mean(),
            "same_subject": np.mean(labels[chosen // count] == labels[chosen % count]),
            "cited": np.isin(chosen, cited).mean(),
            "chance_same_subject": sizes @ (sizes - 1) / (count * (count - 1)),
            "chance_cited": 2 * len(cited) / (count * (count - 1)),
        }
        for rank in np.unique(ranks)
        for chosen in [near[ranks == rank]]
    ]
    return pa.Table.from_pylist(rows)


def _classify(papers: Corpus, vectors: NDArray[np.floating]) -> NDArray[np.float64]:
    """Every paper's subject probabilities, from a model fitted to the training papers."""
    labels, training = _labels(papers), papers.rows("train")
    model = LogisticRegression(C=INVERSE_PENALTY, max_iter=1_000)
    model.fit(vectors[training].astype(float), labels[training])
    probabilities = np.zeros((len(labels), labels.max() + 1))
    probabilities[:, model.classes_] = model.predict_proba(vectors.astype(float))
    return probabilities


def _compare(
    papers: Corpus,
    features: dict[tuple[str, int], Any],
    edges: dict[str, pa.Table],
) -> pa.Table:
    labels, test = _labels(papers), papers.rows("test")
    right = {
        key: (_classify(papers, vectors).argmax(axis=1) == labels)[test].astype(float)
        for key, vectors in features.items()
    }
    within_subject = {
        graph: np.mean(labels[src] == labels[dst])
        for graph, links in edges.items()
        for src, dst in [edge_rows(papers.papers, links)]
    }
    return pa.Table.from_pylist(
        [
            {
                "graph": graph,
                "hops": hops,
                "edges": edges[graph].num_rows if hops else 0,
                "within_subject": within_subject.get(graph),
                "papers": len(test),
                "accuracy": hits.mean(),
                "gain_se": np.std(hits - right["none", 0], ddof=1) / np.sqrt(len(test)),
            }
            for (graph, hops), hits in right.items()
        ]
    )


def _held_out(papers: Corpus) -> NDArray[np.intp]:
    return np.concatenate([papers.rows("calibration"), papers.rows("test")])


def _probabilities(design: str, papers: Corpus, vectors: NDArray[np.floating]) -> pa.Table:
    rows = _held_out(papers)
    table = papers.papers.select(["paper_id", "split", "subject", "year"]).take(rows)
    return (
        table.append_column("design", pa.array([design] * len(rows)))
        .append_column("label", pa.array(_labels(papers)[rows]))
        .append_column("probabilities", _as_lists(_classify(papers, vectors)[rows]))
    )


def _era_weights(papers: Corpus, vectors: NDArray[np.floating], seed: int) -> pa.Table:
    """How much likelier each paper's vector is among test papers than among calibration papers."""
    rows = _held_out(papers)
    is_test = np.isin(rows, papers.rows("test"))
    folds = StratifiedKFold(5, shuffle=True, random_state=seed)
    log_odds = cross_val_predict(
        LogisticRegression(), vectors[rows], is_test, cv=folds, method="decision_function"
    )
    weights = np.exp(log_odds) * (~is_test).sum() / is_test.sum()
    table = papers.papers.select(["paper_id", "split"]).take(rows)
    return table.append_column("weight", pa.array(weights))


def _as_lists(matrix: NDArray[np.floating]) -> pa.Array:
    return pa.array(list(matrix.astype(np.float32)))
