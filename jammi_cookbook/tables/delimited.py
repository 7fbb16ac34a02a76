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
from jammi_cookbook.tables.frame import Frame, key
from jammi_cookbook.tables.layouts import ALIASES

DELIMITERS = (",", ";", "\t", "|")
HEAD_ROWS = 60
# Enough for the header and some rows of the widest table allowed.
HEAD_BYTES = 1 << 22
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
    cells = [[str(cell).strip() for cell in row] for row in rows]
    filled = [0 if row and row[0].startswith("# ") else sum(map(bool, row)) for row in cells]
    widths = Counter(n for n in filled if n)
    usual = max(widths, key=lambda width: (widths[width], width), default=0)
    # A header may leave the name of a leading index column empty.
    full = [
        i for i, n in enumerate(filled) if n >= usual or (n == usual - 1 > 1 and not cells[i][0])
    ]
    # A title with commas can be as full, but then a row of words that names the outcome follows.
    for i in full[1:3]:
        if any(map(_names_outcome, cells[i])) and not any(cell[:1].isdigit() for cell in cells[i]):
            return full[0] if any(map(_names_outcome, cells[full[0]])) else i
    # A header can also be shorter than its rows, and then they are not mistaken for it.
    if full and full[0] and any(cell[:1].isdigit() for cell in cells[full[0]]):
        above = cells[full[0] - 1]
        if any(map(_names_outcome, above)) and not any(map(_names_outcome, cells[full[0]])):
            return full[0] - 1
    return full[0] if full else 0


def _names_outcome(header: str) -> bool:
    return key(header) in map(key, ALIASES["outcome"])


def read_delimited(contents: bytes) -> Frame:
    """Read UTF-8 text, finding its delimiter and its header."""
    delimiter, names, skipped = _dialect(contents)
    if len(contents[:HEAD_BYTES].splitlines()) <= skipped:
        raise InputError("The table has no rows.")
    table = _read(contents, delimiter, len(names), skipped)
    # Some programs leave off a row's last, empty cells. If the outcome is among them, the row is
    # not scored. Any other short row may have lost a cell from its middle.
    last = next((name for name in reversed(names) if name), "")
    if not isinstance(table, pa.Table) and _names_outcome(last) and table.text.count('"') % 2 == 0:
        table = _read(_padded(contents, delimiter, len(names)), delimiter, len(names), skipped)
    if not isinstance(table, pa.Table):
        raise InputError(
            f"Line {table.number} has {table.actual_columns} cells between {delimiter!r} marks, "
            f"where the header has {len(names)}: {table.text[:80]!r}."
        )
    return without_blanks(table.rename_columns(names), first_line=skipped + 1)


def _read(
    contents: bytes, delimiter: str, width: int, skipped: int
) -> pa.Table | pyarrow.csv.InvalidRow:
    """The rows below the header, or else the first that has the wrong number of cells."""
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(f' \t"{delimiter}') and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        return "skip"

    columns = [str(position) for position in range(width)]
    try:
        return pyarrow.csv.read_csv(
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
        return ragged[0]


def _padded(contents: bytes, delimiter: str, width: int) -> bytes:
    """With empty cells added to short rows."""
    sink = io.StringIO()
    rows = csv.reader(io.StringIO(contents.decode(), newline=""), delimiter=delimiter)
    with contextlib.suppress(csv.Error):
        csv.writer(sink, delimiter=delimiter).writerows(
            row + [""] * (width - len(row)) for row in rows
        )
        return sink.getvalue().encode()
    return contents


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


def _fitted(names: list[str], rows: list[list[str]]) -> list[str]:
    """Mend a header one cell short, if rows start with their number (as in R) or end empty."""
    if len(rows) < 2 or any(len(row) != len(names) + 1 for row in rows[:-1]):
        return names
    if not any(row[-1].strip() for row in rows[:-1]):
        return [*names, ""]
    numbered = [row[0] for row in rows] in (
        [str(i + start) for i in range(len(rows))] for start in (0, 1)
    )
    return ["", *names] if numbered else names


def _dialect(contents: bytes) -> tuple[str, list[str], int]:
    """The delimiter, the column names, and the number of lines up to the first row of data."""
    head = contents[:HEAD_BYTES].decode(errors="ignore")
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
        if not any(rows):
            continue
        header = header_row(rows)
        names = _fitted(
            [name.strip() for name in rows[header]], [*filter(None, rows[header + 1 :])]
        )
        alike = sum(len(row) == len(names) for row in rows[header:])
        # Decimal commas can split every row evenly too, but then the "header" is numbers.
        worded = sum(bool(re.search(r"[^\W\d]", name)) for name in names)
        candidates.append(
            (
                (any(map(_names_outcome, names)), worded > 1, alike, len(names)),
                delimiter,
                names,
                ends[header],
            )
        )
    if not candidates:
        raise InputError("The file is empty.")
    return max(candidates, key=lambda candidate: candidate[0])[1:]
