"""Writes a table, batch by batch, as Parquet, CSV, JSON Lines or ARFF."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Full, Queue
from typing import BinaryIO, TypeAlias

import polars as pl
import polars.selectors as cs
from polars.io.plugins import register_io_source

from oddwire.errors import OddwireError

Writer: TypeAlias = Callable[[Iterable[pl.DataFrame], pl.Schema, BinaryIO], None]

RFC_3339 = "%Y-%m-%dT%H:%M:%S%.6fZ"
ROW_GROUP = 1 << 16
LISTS_AS_TEXT = cs.list().cast(pl.List(pl.String)).list.join(" ")


def write_parquet(batches: Iterable[pl.DataFrame], schema: pl.Schema, file: BinaryIO) -> None:
    """Polars pulls its batches and cannot be interrupted meanwhile, so it gets a thread and a queue."""
    queue: Queue[pl.DataFrame | None] = Queue(1)

    def source(*_pushdowns: object) -> Iterator[pl.DataFrame]:
        while (batch := queue.get()) is not None:
            yield batch

    def hand_over(batch: pl.DataFrame | None) -> bool:
        while not writing.done():
            with suppress(Full):
                queue.put(batch, timeout=0.1)
                return True
        return False

    with ThreadPoolExecutor(1) as pool:
        table = register_io_source(source, schema=schema)
        writing = pool.submit(table.sink_parquet, file, compression="lz4", row_group_size=ROW_GROUP)
        try:
            all(map(hand_over, batches))
        finally:
            hand_over(None)
    try:
        writing.result()
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from error


def _inert(text: pl.Expr) -> pl.Expr:
    """Keep a stranger's text from running as a spreadsheet's formula or steering a terminal."""
    return text.str.replace_all(r"[\p{Cc}\p{Bidi_Control}]", "\ufffd").str.replace(r"^\s*[=+@-]", "'$0")


def write_csv(batches: Iterable[pl.DataFrame], schema: pl.Schema, file: BinaryIO) -> None:
    for number, batch in enumerate(batches):
        texts = batch.select(cs.string() | cs.list(cs.string())).columns
        rows = batch.with_columns(LISTS_AS_TEXT).with_columns(_inert(pl.col(texts)))
        text = rows.write_csv(include_header=number == 0, datetime_format=RFC_3339)
        file.write(text.encode())


def write_json_lines(batches: Iterable[pl.DataFrame], schema: pl.Schema, file: BinaryIO) -> None:
    for batch in batches:
        file.write(batch.with_columns(cs.datetime().dt.to_string(RFC_3339)).write_ndjson().encode())


def _arff_type(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.Enum):
        return f"{{{','.join(dtype.categories)}}}"
    if isinstance(dtype, pl.Datetime):
        return "date \"yyyy-MM-dd'T'HH:mm:ss.SSSX\""
    return "numeric" if dtype.is_numeric() else "string"


def write_arff(batches: Iterable[pl.DataFrame], schema: pl.Schema, file: BinaryIO) -> None:
    """WEKA's format. Its dates end at milliseconds."""
    attributes = "".join(f"@attribute {name} {_arff_type(dtype)}\n" for name, dtype in schema.items())
    file.write(f"@relation oddwire\n\n{attributes}\n@data\n".encode())
    escaped = cs.string().str.replace_many(["\\", "'", "\n", "\r"], ["\\\\", "\\'", "\\n", "\\r"])
    for batch in batches:
        rows = batch.with_columns(LISTS_AS_TEXT).with_columns(("'" + escaped + "'").name.keep())
        text = rows.write_csv(
            include_header=False, null_value="?", quote_style="never", datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ"
        )
        file.write(text.encode())


WRITERS: dict[str, Writer] = {
    ".parquet": write_parquet,
    ".csv": write_csv,
    ".jsonl": write_json_lines,
    ".ndjson": write_json_lines,
    ".json": write_json_lines,
    ".arff": write_arff,
}


def writer_for(path: Path) -> Writer:
    if path.suffix.lower() not in WRITERS:
        raise OddwireError(f"cannot tell what format {path} should have; end its name in {', '.join(WRITERS)}")
    return WRITERS[path.suffix.lower()]
