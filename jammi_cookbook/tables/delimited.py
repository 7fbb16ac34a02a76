"""CSV and its relatives. Every cell is read as text, so ids keep their leading zeros."""

import contextlib
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Sequence

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from jammi_cookbook.errors import InputError
from jammi_cookbook.tables.frame import Frame

DELIMITERS = (",", ";", "\t", "|")
HEAD_ROWS = 60
ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(contents: bytes, encoding: str | None) -> bytes:
    """A text file's contents as UTF-8."""
    match = charset_normalizer.from_bytes(
        contents, cp_isolation=[encoding] if encoding else ENCODINGS, threshold=1
    ).best()
    if match is None:
        expected = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"The file is not {expected} text. Name its encoding with --encoding.")
    return str(match).encode()


def header_row(rows: Sequence[Sequence[object]]) -> int:
    """The first row that is about as full as the data: titles and notes above it are sparser."""
    filled = [sum(bool(str(cell).strip()) for cell in row) for row in rows]
    filled = [
        0 if row and str(row[0]).startswith("# ") else n
        for row, n in zip(rows, filled, strict=True)
    ]
    widths = Counter(n for n in filled if n)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    # A header may leave the name of a leading index column empty.
    return next(
        (
            i
            for i, n in enumerate(filled)
            if n >= usual or (n == usual - 1 > 1 and not str(rows[i][0]).strip())
        ),
        0,
    )


def read_delimited(contents: bytes) -> Frame:
    """Read UTF-8 text, finding its delimiter and its header."""
    delimiter, names, skipped = _dialect(contents)
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{delimiter}') and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        return "skip"

    columns = [str(position) for position in range(len(names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(contents),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=1 << 24, skip_rows=skipped, column_names=columns
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(columns, pa.string())),
        )
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise InputError(
            f"Line {ragged[0].number} has {ragged[0].actual_columns} cells between {delimiter!r} "
            f"marks, where the header has {len(names)}: {ragged[0].text[:80]!r}."
        ) from None
    return without_blanks(table.rename_columns(names), first_line=skipped + 1)


def without_blanks(table: pa.Table, first_line: int) -> Frame:
    """Drop what only pads a sheet: empty rows, repeats of the header, and empty unnamed columns."""

    def all_equal(texts: Sequence[str]) -> np.ndarray:
        rows = np.ones(table.num_rows, dtype=bool)
        for column, text in zip(table.columns, texts, strict=True):
            if rows.any():
                rows &= _equals(column, text)
        return rows

    names = table.column_names
    padding = all_equal([""] * len(names)) | all_equal(names)
    used = [i for i, name in enumerate(names) if name or not _equals(table[i], "").all()]
    return Frame.of(table.select(used), first_line).keep(~padding)


def _equals(column: pa.ChunkedArray, text: str) -> np.ndarray:
    if column.type != pa.string():
        return column.is_null().to_numpy() & (text == "")
    return pc.equal(pc.utf8_trim_whitespace(column), text).fill_null(text == "").to_numpy()


def _dialect(contents: bytes) -> tuple[str, list[str], int]:
    """The delimiter, the column names, and the number of lines up to the first row of data."""
    # Long enough for the header and some rows of the widest table allowed.
    head = contents[: 1 << 22].decode(errors="ignore")
    # Excel reads, and some programs therefore write, a first line that names the delimiter.
    declared = re.match(r'"?sep=(.)"?\s*[\r\n]', head)
    candidates = []
    for delimiter in [declared[1]] if declared else DELIMITERS:
        reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter)
        rows, ends = [], []
        with contextlib.suppress(csv.Error):
            for row in itertools.islice(reader, HEAD_ROWS):
                rows.append(row)
                ends.append(reader.line_num)
        if not rows:
            continue
        header = header_row(rows)
        names = [name.strip() for name in rows[header]]
        alike = sum(len(row) == len(names) for row in rows[header:])
        # Decimal commas can split every row evenly too, but then the "header" is numbers.
        worded = sum(bool(re.search(r"[^\W\d]", name)) for name in names)
        candidates.append(((worded > 1, alike, len(names)), delimiter, names, ends[header]))
    if not candidates:
        raise InputError("The file is empty.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]
