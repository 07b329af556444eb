"""What a sensor needs to carry on after a kill: its summaries, and the place in the input that they reach."""

import io
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import msgspec
import polars as pl

from oddwire.errors import OddwireError
from oddwire.site.documents import DAMAGE
from oddwire.site.folder import Site

Mark = TypeVar("Mark", bound=msgspec.Struct)

FILE = "sensor.db"
ROWS_IN_A_PIECE = 500_000
TABLES = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS mark (document BLOB);
    CREATE TABLE IF NOT EXISTS pieces (name TEXT, content BLOB);
    COMMIT;
"""


class Journal:
    """Holding it open is also the lock that gives a site one sensor."""

    def __init__(self, site: Site) -> None:
        self._path = site.folder / FILE
        with self._explained():
            self._path.touch(0o600)
            self._database = sqlite3.connect(self._path, timeout=1, check_same_thread=False)
            self._database.executescript(TABLES)

    def close(self) -> None:
        self._database.close()

    def mark(self, kind: type[Mark]) -> Mark:
        with self._explained():
            row = self._database.execute("SELECT document FROM mark").fetchone()
            return msgspec.msgpack.decode(row[0], type=kind, ext_hook=_table) if row else kind()

    def pieces(self) -> Iterator[tuple[str, pl.DataFrame]]:
        with self._explained():
            for name, content in self._database.execute("SELECT name, content FROM pieces"):
                yield name, pl.read_ipc(content)

    def write(self, mark: msgspec.Struct, pieces: Iterable[tuple[str, pl.DataFrame]], *, afresh: bool) -> None:
        """All of it or none. The pieces add to those that are there, unless `afresh`."""
        rows = ((name, _packed(part)) for name, whole in pieces for part in whole.iter_slices(ROWS_IN_A_PIECE))
        with self._explained(), self._database as database:
            database.execute("DELETE FROM mark")
            database.execute("INSERT INTO mark VALUES (?)", [msgspec.msgpack.encode(mark, enc_hook=_extension)])
            database.execute("DELETE FROM pieces WHERE ?", [afresh])
            database.executemany("INSERT INTO pieces VALUES (?, ?)", rows)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, *DAMAGE) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise OddwireError(f"another sensor is running on {self._path.parent}") from None
            is_damage = not isinstance(error, sqlite3.OperationalError | OSError)
            advice = "; delete it, and the sensor will read its files again" if is_damage else ""
            raise OddwireError(f"cannot use {self._path}: {error}{advice}") from None


def _extension(rows: pl.DataFrame) -> msgspec.msgpack.Ext:
    return msgspec.msgpack.Ext(0, _packed(rows))


def _table(code: int, content: memoryview) -> pl.DataFrame:
    return pl.read_ipc(bytes(content))


def _packed(rows: pl.DataFrame) -> bytes:
    rows.write_ipc(buffer := io.BytesIO(), compression="lz4")
    return buffer.getvalue()
