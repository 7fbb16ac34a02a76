"""The small cached sample of embedded papers, on which the engine's steps run live."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jammi_cookbook import contracts


def sample() -> tuple[pa.Table, NDArray[np.float32]]:
    """Papers (``paper_id, split, subject, year``) and the unit vector of each one's title."""
    table = contracts.load_artifact("arxiv.sample_embeddings")
    vectors = pc.list_flatten(table["vector"]).to_numpy().reshape(table.num_rows, -1)
    return table.drop_columns("vector"), vectors


def edge_rows(papers: pa.Table, edges: pa.Table) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The row in ``papers`` of each edge's ``src``, and of its ``dst``."""
    src, dst = (
        pc.index_in(edges[end].cast(pa.string()), papers["paper_id"]).to_numpy().astype(np.int64)
        for end in ("src", "dst")
    )
    return src, dst
