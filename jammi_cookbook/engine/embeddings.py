"""Move vectors into and out of the engine's embedding tables, in the caller's row order."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jammi_cookbook.engine.session import Session, add_table, write_parquet
from jammi_cookbook.errors import InputError


def embed(
    db: Session, keys: Sequence[str], texts: Sequence[str], model: Path | str
) -> NDArray[np.float32]:
    """The vectors of ``texts``, from a model's folder or the id of a fine-tuned model."""
    if len(set(keys)) != len(keys):
        raise InputError("The keys repeat, and the engine would keep a vector for each repeat.")
    source = add_table(db, pa.table({"key": keys, "text": texts}))
    name = f"local:{model}" if isinstance(model, Path) else model
    table = db.generate_embeddings(source=source, model=name, columns=["text"], key="key")
    return read_vectors(db, table, keys)


def import_vectors(db: Session, rows: pa.Table, vectors: NDArray[np.floating]) -> tuple[str, str]:
    """Register ``rows``, keyed by their first column, with one vector each.

    The engine scales each vector to unit length.

    Returns
    -------
    source, embedding_table : str
        Pass both to every later call: without the table, the engine takes the source's newest.
    """
    width = vectors.shape[1]
    column = pa.FixedSizeListArray.from_arrays(vectors.astype(np.float32).ravel(), width)
    path = write_parquet(db, pa.table({"_row_id": rows.column(0), "vector": column}))
    source = add_table(db, rows)
    return source, db.import_embeddings(
        source=source,
        model="imported",
        vectors_url=f"file://{path}",
        key=rows.column_names[0],
        dimensions=width,
    )


def read_table(db: Session, table: str) -> pa.Table:
    """A table that the engine made, such as a neighbour graph."""
    quoted = table.replace('"', '""')
    return db.sql(f'SELECT * FROM "jammi.{quoted}"')


def read_vectors(db: Session, table: str, keys: Sequence[str]) -> NDArray[np.float32]:
    """The vectors of an embedding table as a matrix, one row for each of ``keys``."""
    stored = read_table(db, table)
    rows = pc.index_in(pa.array(keys, pa.string()), stored["_row_id"].cast(pa.string()))
    if rows.null_count:
        key = keys[rows.to_pylist().index(None)]
        raise InputError(f"There is no vector for {key!r}. The engine drops empty texts.")
    return pc.list_flatten(stored["vector"].take(rows)).to_numpy().reshape(len(keys), -1)


def propagate(
    db: Session,
    keys: Sequence[str],
    vectors: NDArray[np.floating],
    edges: pa.Table,
    *,
    direction: str,
    hops: int = 2,
    alpha: float = 0.1,
) -> NDArray[np.float32]:
    """Mix each unit vector with those it is linked to. The results are not of unit length.

    Parameters
    ----------
    edges
        Columns ``src`` and ``dst``, holding keys.
    direction
        ``"out"``: a row draws on the rows it points to. ``"undirected"``: on both kinds.
    """
    source, table = import_vectors(db, pa.table({"key": keys}), vectors)
    mixed = db.propagate_embeddings(
        source,
        embedding_table=table,
        **edge_options(db, edges),
        direction=direction,
        hops=hops,
        alpha=alpha,
    )
    return read_vectors(db, mixed, keys)


def edge_options(db: Session, edges: pa.Table) -> dict[str, str]:
    """Register ``src, dst`` edges, and give the arguments by which an engine call names them."""
    source = add_table(db, edges.select(["src", "dst"]))
    return {"edge_source": source, "edge_src_column": "src", "edge_dst_column": "dst"}
