"""Open and close an engine session. This is the only module that imports ``jammi``."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from jammi_cookbook.errors import CookbookError, InputError

Session = Any
"""A session of the ``jammi`` package, in-process or remote."""

_folders: dict[int, Path] = {}


class EngineUnavailable(CookbookError):
    """The engine is not installed, or its server does not answer."""


@contextmanager
def connect(target: str | None = None) -> Iterator[Session]:
    """Open a Jammi session whose files are removed when the block ends.

    Parameters
    ----------
    target
        ``grpc://host:port`` of a server that can read this machine's temporary folder. The
        default is ``JAMMI_COOKBOOK_ENGINE`` or, without that, the in-process engine.
    """
    target = target or os.environ.get("JAMMI_COOKBOOK_ENGINE")
    if target and not target.startswith(("grpc://", "grpcs://")):
        raise InputError(f"An engine target looks like grpc://127.0.0.1:8081, not {target!r}.")
    # One of the engine's warnings can put hundreds of kilobytes of SQL on stderr.
    os.environ.setdefault("RUST_LOG", "error")
    try:
        import jammi
    except ModuleNotFoundError:
        raise EngineUnavailable(
            "The Jammi engine is not installed. It has builds for Linux and macOS; on Windows, "
            "use WSL. `audit`, `compare`, `recalibrate` and `forest` work without it."
        ) from None

    with tempfile.TemporaryDirectory(prefix="jammi-cookbook-") as temporary:
        folder = Path(temporary).resolve()
        # An empty configuration keeps a stray jammi.toml from changing the results.
        config = folder / "jammi.toml"
        config.touch()
        options = {} if target else {"config": str(config)}
        with jammi.connect(target or f"file://{folder / 'engine'}", **options) as db:
            try:
                db.list_sources()
            except jammi.errors.JammiError as error:
                raise EngineUnavailable(f"No engine answers at {target}: {error}") from None
            _folders[id(db)] = folder
            try:
                yield db
            finally:
                del _folders[id(db)]


def write_parquet(db: Session, table: pa.Table) -> Path:
    """Write a table where the engine can read it until the session ends."""
    if id(db) not in _folders:
        raise InputError("This needs an open session from `with engine.connect() as db:`.")
    path = _folders[id(db)] / f"table_{uuid.uuid4().hex}.parquet"
    pq.write_table(table, path)
    return path


def add_table(db: Session, table: pa.Table) -> str:
    """Register a table as a source, and return the source's name.

    Each name is new, because a server keeps names for good and refuses to reuse one.
    """
    path = write_parquet(db, table)
    db.add_source(path.stem, url=str(path), format="parquet")
    return path.stem
