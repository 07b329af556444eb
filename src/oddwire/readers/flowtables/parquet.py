"""Parquet files, read a batch at a time."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import polars.selectors as cs

from oddwire.errors import printable
from oddwire.readers.contract import Reading
from oddwire.readers.flowtables.tables import Names, Table, UnusableError
from oddwire.readers.inputs import Input
from oddwire.readers.text.delimited import plain_name
from oddwire.readers.text.lines import Chunk, Origin
from oddwire.readers.text.rows import LINE, Rows

MAGIC = b"PAR1"
BATCH_ROWS = 1 << 17
FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


@contextmanager
def parquet_table(source: Input, reading: Reading) -> Iterator[Table]:
    with ExitStack() as stack:
        path = source.path
        if not (path and source.size is not None and _is_plain(path)):  # Parquet is read from its end
            path = Path(stack.enter_context(TemporaryDirectory()), "table")
            with _reported(), reading.open(source) as stream, path.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        with _reported():
            table = pl.scan_parquet(stack.enter_context(path.open("rb")))
            while nested := [name for name, dtype in table.collect_schema().items() if dtype == pl.Struct]:
                table = table.unnest(nested, separator=".")
            schema = table.collect_schema()
        usable = [name for name, dtype in schema.items() if not dtype.is_nested() or dtype == pl.List(pl.Int32)]
        places = {plain_name(name): schema.names().index(name) for name in reversed(usable)}

        def read(names: Names) -> Iterator[Rows]:
            columns = table.select(pl.nth(places[name]).alias(name) for name in names)
            columns = columns.with_columns(cs.duration().dt.total_microseconds() / 1e6)
            others = ~(cs.numeric() | cs.datetime() | cs.date() | cs.nested())
            done = 0
            with _reported():
                for frame in columns.with_columns(others.cast(pl.String, strict=False)).collect_batches(
                    chunk_size=BATCH_ROWS
                ):
                    reading.ledger.records += len(frame)
                    yield Rows(
                        frame.with_row_index(LINE),
                        Chunk(b"", len(frame), (Origin(0, source.name, done + 1),)),
                        reading.ledger,
                    )
                    done += len(frame)

        yield Table(tuple(places), read)


def _is_plain(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


@contextmanager
def _reported() -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        cause = printable(str(error).partition("\n")[0][:120])
        raise UnusableError(f"is a Parquet file that cannot be read: {cause}") from None
