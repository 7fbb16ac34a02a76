"""Files, data frames and arrays, each opened as a `Frame`."""

import datetime
import functools
import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from jammi_cookbook.errors import InputError
from jammi_cookbook.tables.delimited import (
    HEAD_ROWS,
    decode,
    header_row,
    read_delimited,
    without_blanks,
)
from jammi_cookbook.tables.frame import Frame, listed
from jammi_cookbook.tables.options import Options

WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
COMPRESSED = {".gz", ".bz2", ".zst"}
JSON = {".jsonl", ".ndjson", ".json"}
PARQUET = {".parquet", ".pq"}


def open_frame(data: Any, options: Options) -> Frame:
    """Open a path, a data frame, a mapping of columns or a list of records."""
    if isinstance(data, str | os.PathLike):
        path = Path(data).expanduser()
        try:
            return _open_file(path, options)
        except (OSError, pa.ArrowException) as error:
            reason = getattr(error, "strerror", None) or str(error).splitlines()[0]
            raise InputError(f"Cannot read {path}: {reason}") from None
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        # A named or dated index is data; a plain row number is not.
        index = data.index.to_frame(index=False)
        levels = [
            (level if isinstance(level, str) else "date", values)
            for level, values in index.items()
            if level not in data.columns and (isinstance(level, str) or values.dtype.kind == "M")
        ]
        return _from_columns([*levels, *data.items()])
    if isinstance(data, Mapping):
        _refuse_reordered(data)
        return _from_columns(list(data.items()))
    if isinstance(data, np.ndarray) and data.dtype.names:
        return _from_columns([(name, data[name]) for name in data.dtype.names])
    if isinstance(data, list) and all(isinstance(record, Mapping) for record in data):
        return _from_records(data)
    if type(data).__name__ == "LazyFrame":
        data = data.collect()
    if hasattr(data, "__arrow_c_stream__"):
        return Frame.of(pa.table(data))
    raise InputError(
        f"Expected a path, a data frame or a dict of columns, not {type(data).__name__}."
    )


def _refuse_reordered(columns: Mapping[str, Any]) -> None:
    """pandas would pair such columns by label and numpy by position, so either could be meant."""
    indexed = [(name, each.index) for name, each in columns.items() if hasattr(each, "iloc")]
    for name, index in indexed[1:]:
        first_name, first = indexed[0]
        if (
            len(index) == len(first)
            and not index.equals(first)
            and index.isin(first).all()
            and first.isin(index).all()
        ):
            raise InputError(
                f"{first_name} and {name} have the same index in different orders. Put them in one "
                "data frame to pair them by label, or use .to_numpy() to pair them by position."
            )


def _open_file(path: Path, options: Options) -> Frame:
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    suffix = path.suffix.lower()
    if path.is_dir() or suffix in PARQUET:
        return _open_parquet(path)
    if suffix in WORKBOOKS:
        return _read_workbook(path, options.sheet)
    contents = path.read_bytes()
    if suffix in COMPRESSED:
        codec = pa.Codec.detect(path.name.lower()).name
        contents = pa.input_stream(pa.py_buffer(contents), compression=codec).read()
        suffix = Path(path.stem).suffix.lower()
    contents = decode(contents, options.encoding)
    return _read_json(contents) if suffix in JSON else read_delimited(contents)


def _open_parquet(path: Path) -> Frame:
    import pyarrow.dataset as ds

    files = [path]
    if path.is_dir():
        found = (file for file in path.rglob("*") if file.suffix.lower() in PARQUET)
        files = sorted(
            file
            for file in found
            if file.is_file() and not any(p[0] in "._" for p in file.relative_to(path).parts)
        )
        if not files:
            raise InputError(f"The folder {path} holds no Parquet files.")
    source = {"source": [str(file) for file in files], "format": "parquet"}
    # Files may differ in their columns, and folder names such as store=007 must stay text.
    schemas = [part.physical_schema for part in ds.dataset(**source).get_fragments()]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    folders = files[0].relative_to(path).parts[:-1]
    keys = [folder.partition("=")[0] for folder in folders if "=" in folder]
    keyed = pa.schema([(name, pa.string()) for name in keys if name not in schema.names])
    dataset = ds.dataset(
        **source,
        schema=pa.unify_schemas([schema, keyed]),
        partitioning=ds.partitioning(keyed, flavor="hive"),
        partition_base_dir=str(path),
    )
    names = dataset.schema.names

    def read(position: int, rows: int | None = None) -> pa.ChunkedArray:
        try:
            if rows:
                return dataset.head(rows, columns=[names[position]], batch_size=rows).column(0)
            return dataset.to_table(columns=[names[position]], batch_size=1 << 20).column(0)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"Cannot read {names[position]!r} from {path}: {error}") from None

    return Frame(names, dataset.count_rows(), read, peek=functools.partial(read, rows=1_000))


def _read_json(contents: bytes) -> Frame:
    import pyarrow.json

    try:
        table = pyarrow.json.read_json(pa.BufferReader(contents))
    except pa.ArrowInvalid:
        # Arrow takes neither one array of records nor a column of mixed types.
        return _from_records(_json_records(contents))
    if table.num_rows == 1 and all(pa.types.is_nested(field.type) for field in table.schema):
        raise InputError(
            "The JSON holds one entry for each column, not for each row. "
            'With pandas, write it with orient="records".'
        )
    return Frame.of(table)


def _json_records(contents: bytes) -> list[dict[str, Any]]:
    whole = contents.lstrip().startswith(b"[")
    records = []
    for number, line in enumerate([contents] if whole else contents.splitlines(), 1):
        try:
            parsed = json.loads(line) if line.strip() else []
        except (json.JSONDecodeError, RecursionError) as error:
            place = getattr(error, "lineno", 1) if whole else number
            raise InputError(
                f"Line {place} is not valid JSON: {getattr(error, 'msg', error)}."
            ) from None
        records += parsed if isinstance(parsed, list) else [parsed]
    if not all(isinstance(record, dict) for record in records):
        raise InputError("A JSON file must hold one object for each row.")
    return records


def _read_workbook(path: Path, sheet: str | None) -> Frame:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            if sheet is not None and sheet not in book.sheet_names:
                raise InputError(f"There is no sheet {sheet!r}, only {listed(book.sheet_names)}.")
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
                for name in ([sheet] if sheet else book.sheet_names)
            }
    except CalamineError as error:
        raise InputError(f"Cannot read {path} as a workbook: {error}") from None
    tables = [name for name, rows in sheets.items() if any(map(_has_numbers, rows))] or [*sheets][
        :1
    ]
    if len(tables) > 1:
        raise InputError(f"The sheets {listed(tables)} all hold data. Choose one with --sheet.")
    rows = sheets[tables[0]]
    if not rows:
        raise InputError("The workbook is empty.")
    header = header_row(rows[:HEAD_ROWS])
    columns = [_from_cells(cells[1:]) for cells in zip(*rows[header:], strict=True)]
    names = [_cell_text(cell).strip() for cell in rows[header]]
    return without_blanks(pa.table(columns, names), first_line=header + 2)


def _has_numbers(row: Sequence[object]) -> bool:
    return sum(isinstance(cell, int | float) for cell in row) > 1


def _from_cells(cells: Sequence[Any]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    kinds = {type(value) for value in values}
    # A sheet holds every number as a float, and midnight as a date without a time.
    if kinds <= {float, type(None)} and all(
        not v or (v.is_integer() and abs(v) < 2**53) for v in values
    ):
        return pa.array(values, pa.float64()).cast(pa.int64())
    if {datetime.date, datetime.datetime} <= kinds:
        return pa.array([None if v is None else str(v) for v in values])
    return _to_arrow(values)


def _cell_text(cell: object) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _from_records(records: Sequence[Mapping[str, Any]]) -> Frame:
    names = dict.fromkeys(name for record in records for name in record)
    return _from_columns([(name, [record.get(name) for record in records]) for name in names])


def _from_columns(columns: Sequence[tuple[Any, Any]]) -> Frame:
    sizes = {str(name): len(values) for name, values in columns if not _is_scalar(values)}
    if len(set(sizes.values())) > 1:
        lengths = ", ".join(f"{name} has {size:,}" for name, size in sizes.items())
        raise InputError(f"The columns differ in length: {lengths}.")
    size = max(sizes.values(), default=0)

    @functools.cache
    def read(position: int) -> pa.ChunkedArray:
        values = columns[position][1]
        array = _to_arrow(np.full(size, values) if _is_scalar(values) else values)
        return array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])

    return Frame([str(name) for name, _ in columns], size, read)


def _is_scalar(values: object) -> bool:
    return isinstance(values, str) or not hasattr(values, "__len__")


def _to_arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    if getattr(values, "ndim", 1) > 2:
        raise InputError(f"A column is a vector or a matrix, not an array of shape {values.shape}.")
    if getattr(values, "ndim", 1) == 2:
        flat, width = _to_arrow(np.asanyarray(values).ravel()), values.shape[1]
        return flat if width == 1 else pa.FixedSizeListArray.from_arrays(flat, width)
    if hasattr(values, "to_arrow"):
        return values.to_arrow()
    dtype = getattr(values, "dtype", None)
    if str(dtype).startswith("period"):
        values = values.dt.to_timestamp()
    elif str(getattr(getattr(dtype, "categories", dtype), "dtype", dtype)).startswith("interval"):
        # Bins from pandas.cut, which are only ever labels.
        values = values.astype("string")
    elif isinstance(dtype, np.dtype) and dtype in (
        np.dtype("M8[Y]"),
        np.dtype("M8[M]"),
        np.dtype("M8[h]"),
        np.dtype("M8[m]"),
    ):
        values = values.astype("M8[s]")
    try:
        # Looking for NaN among plain floats is slow, and readers treat it as missing anyway.
        return pa.array(values, from_pandas=dtype != np.float64)
    except (pa.ArrowException, OverflowError):
        # As text, the cell that does not fit can be named when the column is used.
        return pa.array([None if value is None else _cell_text(value) for value in values])
