import numpy as np
import pyarrow as pa
import pytest
from numpy.linalg import norm
from scipy.linalg import fractional_matrix_power

from jammi_cookbook import engine
from jammi_cookbook.studies.papers import edge_rows

KEYS = [f"p{row}" for row in range(12)]
VECTORS = np.random.default_rng(0).normal(size=(12, 5))


@pytest.mark.formula("eq-cosine")
def test_similarity(db):
    papers = pa.table({"paper_id": KEYS})
    source, table = engine.import_vectors(db, papers, VECTORS)
    name = db.build_neighbor_graph(source, k=3, exact=True, embedding_table=table)
    graph = engine.read_table(db, name)
    src, dst = edge_rows(papers, graph)
    printed = [a @ b / (norm(a) * norm(b)) for a, b in zip(VECTORS[src], VECTORS[dst], strict=True)]
    assert graph["similarity"].to_pylist() == pytest.approx(printed, abs=1e-6)


@pytest.mark.formula("eq-propagate")
def test_propagation(db):
    one_way = np.triu(np.random.default_rng(1).random((12, 12)) < 0.3, 1)
    src, dst = (pa.array(KEYS).take(rows) for rows in np.nonzero(one_way))
    X, A, alpha = VECTORS / norm(VECTORS, axis=1, keepdims=True), one_way + one_way.T, 0.2
    root = fractional_matrix_power(np.diag((A + np.eye(12)).sum(axis=1)), -1 / 2)
    W = root @ (A + np.eye(12)) @ root
    H = X
    for _ in range(3):
        H = (1 - alpha) * W @ H + alpha * X
    edges = pa.table({"src": src, "dst": dst})
    mixed = engine.propagate(db, KEYS, X, edges, direction="undirected", hops=3, alpha=alpha)
    np.testing.assert_allclose(mixed, H, atol=1e-6)
