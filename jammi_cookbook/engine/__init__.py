"""The real Jammi engine, behind guards for the input that it would get wrong in silence."""

from jammi_cookbook.engine.calibration import ROW_LIMIT, add_golden_source, eval_calibration
from jammi_cookbook.engine.embeddings import (
    edge_options,
    embed,
    import_vectors,
    propagate,
    read_table,
    read_vectors,
)
from jammi_cookbook.engine.session import EngineUnavailable, Session, add_table, connect

__all__ = [
    "ROW_LIMIT",
    "EngineUnavailable",
    "Session",
    "add_golden_source",
    "add_table",
    "connect",
    "edge_options",
    "embed",
    "eval_calibration",
    "import_vectors",
    "propagate",
    "read_table",
    "read_vectors",
]
