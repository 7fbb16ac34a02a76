"""``eval_calibration`` without its silent misreadings or its row limit."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jammi_cookbook.engine.session import Session, add_table
from jammi_cookbook.errors import InputError

ROW_LIMIT = 6_553
"""The most rows that one call takes: the engine binds 5 SQLite variables a row, of 32,766."""

# A call's time grows with the square of its rows, so long tables go in small pieces.
_CHUNK_ROWS = 500
_COLUMNS = {
    "gaussian": ("record_id", "mean", "sd", "outcome"),
    "sample": ("record_id", "draws", "outcome"),
}
_MEAN_OF = {"crps": "crps", "nll": "nll", "sharpness": "interval_width", "coverage": "covered"}


def add_golden_source(db: Session, table: Any, shape: str = "gaussian") -> str:
    """Validate forecasts, register them, and return the name to pass as ``golden_source``.

    The engine scores a null as a neighbouring row's value, so nulls are refused here.

    Parameters
    ----------
    table
        An Arrow table, data frame or dict with ``record_id, mean, sd, outcome``, or, for
        ``shape="sample"``, ``record_id, draws, outcome`` with a list of numbers in ``draws``.
    """
    golden = _validated(table, shape)
    if golden.num_rows > ROW_LIMIT:
        raise InputError(
            f"One engine call takes {ROW_LIMIT:,} rows at most, not {golden.num_rows:,}. "
            "`engine.eval_calibration` scores longer tables in pieces."
        )
    return _register(db, golden)


def eval_calibration(
    db: Session,
    table: Any,
    shape: str = "gaussian",
    cohorts: dict[str, dict[str, str]] | None = None,
) -> dict[str, Any]:
    """Score a table of any length with the engine.

    Returns
    -------
    dict
        The engine's ``aggregate``, ``per_cohort`` and ``per_record``, the last in the table's
        order. Past ``ROW_LIMIT`` the engine scores the records and they are pooled here, so
        ``adaptive_ece`` is then the fold's, from the engine's PITs, and cohorts are refused.
    """
    golden = _validated(table, shape)
    ids = golden["record_id"].to_pylist()
    if unknown := set(cohorts or ()) - set(ids):
        raise InputError(f"`cohorts` names the record {min(unknown)!r}, which is not in the table.")
    if len(ids) <= ROW_LIMIT:
        return _score(db, golden, shape, cohorts)
    if cohorts:
        raise InputError(
            f"The engine reports cohorts for {ROW_LIMIT:,} rows at most. Use `audit(by=...)`."
        )
    from jammi_cookbook.forecasts import adaptive_ece

    records = [
        record
        for start in range(0, len(ids), _CHUNK_ROWS)
        for record in _score(db, golden.slice(start, _CHUNK_ROWS), shape, None)["per_record"]
    ]
    aggregate = {name: float(np.mean([r[key] for r in records])) for name, key in _MEAN_OF.items()}
    aggregate |= {"n": len(ids), "adaptive_ece": adaptive_ece([r["pit"] for r in records])}
    return {"aggregate": aggregate, "per_cohort": [], "per_record": records}


def _register(db: Session, golden: pa.Table) -> str:
    source = add_table(db, golden)
    return f"{source}.public.{source}"


def _score(
    db: Session, golden: pa.Table, shape: str, cohorts: dict[str, dict[str, str]] | None
) -> dict[str, Any]:
    result = db.eval_calibration(
        source="forecasts", golden_source=_register(db, golden), shape=shape, cohorts=cohorts
    )
    by_id = {record["record_id"]: record for record in result["per_record"]}
    records = [by_id[record_id] for record_id in golden["record_id"].to_pylist()]
    for record in records:
        # An overflow comes back as None in-process and as NaN from a server.
        if record["nll"] is None or not np.isfinite(record["nll"]):
            raise InputError(f"Record {record['record_id']!r} is too narrow for a finite NLL.")
    return {key: result[key] for key in ("aggregate", "per_cohort")} | {"per_record": records}


def _validated(table: Any, shape: str) -> pa.Table:
    if shape not in _COLUMNS:
        raise InputError(f"shape is 'gaussian' or 'sample', not {shape!r}.")
    table = pa.table(table)
    if missing := [name for name in _COLUMNS[shape] if name not in table.column_names]:
        raise InputError(f"A {shape} golden source needs the column {', '.join(missing)}.")
    if not table.num_rows:
        raise InputError("The golden source has no rows.")
    golden = {}
    for name in _COLUMNS[shape]:
        _refuse(name, table[name].is_null(), "is empty")
        if name == "record_id":
            golden[name] = _ids(table[name])
        elif name == "draws":
            golden[name] = _draws_as_json(table[name])
        else:
            golden[name] = _numbers(name, table[name])
    if shape == "gaussian":
        _refuse("sd", golden["sd"] <= 0, "is not positive")
    return pa.table(golden)


def _ids(column: pa.ChunkedArray) -> pa.ChunkedArray:
    ids = column.cast(pa.string())
    first_seen = pc.index_in(ids, value_set=ids).to_numpy()
    _refuse("record_id", first_seen != np.arange(len(ids)), "repeats an earlier id")
    return ids


def _numbers(name: str, column: pa.ChunkedArray) -> np.ndarray:
    if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
        raise InputError(f"Column {name} holds {column.type}, not numbers.")
    values = column.to_numpy().astype(float)
    _refuse(name, ~np.isfinite(values), "is not a finite number")
    return values


def _draws_as_json(column: pa.ChunkedArray) -> list[str]:
    try:
        rows = column.cast(pa.large_list(pa.float64())).to_pylist()
    except pa.ArrowException:
        raise InputError(f"Column draws holds {column.type}, not lists of numbers.") from None
    finite = [np.isfinite(np.array(row, dtype=float)).all() for row in rows]
    _refuse("draws", ~np.array(finite), "holds an empty or infinite draw")
    _refuse("draws", [len(set(row)) < 2 for row in rows], "has fewer than two distinct draws")
    return [json.dumps(row) for row in rows]


def _refuse(column: str, is_faulty: Any, fault: str) -> None:
    rows = np.flatnonzero(np.asarray(is_faulty))
    if rows.size:
        others = f", and in {rows.size - 1:,} more" if rows.size > 1 else ""
        raise InputError(f"Column {column} {fault} in row {rows[0] + 1}{others}.")
