"""Recognises a table by its content, and yields its rows in order."""

import io
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, Any, BinaryIO

import polars as pl

from oddwire.errors import OddwireError, OddwireWarning
from oddwire.readers.contract import Reading
from oddwire.readers.formats import formats
from oddwire.readers.inputs import HEAD_SIZE, Input, Stream, head_of, open_input
from oddwire.readers.labelled.arff import is_arff, read_arff
from oddwire.readers.labelled.delimited import columns_of, has_regular_columns, read_delimited
from oddwire.readers.labelled.header import distinct_names
from oddwire.readers.labelled.published import key
from oddwire.readers.labelled.workbooks import WORKBOOKS, read_workbook
from oddwire.readers.reader import Reader
from oddwire.readers.text.jsonlines import first_objects
from oddwire.records.wording import counted

ROWS_AT_ONCE = 1 << 16
LONGEST_LINE = 16 << 20
PARQUET = b"PAR1"
ARGUS_COLUMNS = {"starttime", "srcaddr", "dstaddr"}


def read_table(source: Input) -> Iterator[pl.DataFrame]:
    """A capture or a sensor's log gives its flows. Any other table keeps its own columns, even if it holds flows."""
    head = head_of(source)
    if head.startswith((PARQUET, *WORKBOOKS)) or is_arff(head) or not _is_traffic(head):
        yield from _own_columns(source, head)
        return
    reader = Reader([source], Reading(tables=frozenset(["flows"]), labels=True))
    for batch in reader.batches():
        if "flows" in batch:
            yield batch["flows"].filter("final").select(reader.schema("flows").names())
    read = reader.inspection()
    skipped = [f"skipped {counted(count, 'record')} of {source.name}: {why}" for why, count in read.skipped.items()]
    for message in (*read.warnings, *skipped):
        warnings.warn(message, OddwireWarning, stacklevel=2)


def is_table(source: Input) -> bool:
    """Whether it surely is one, or a log of flows. Any text would pass for a table of one column."""
    try:
        head = head_of(source)
    except OddwireError:
        return False
    if head.startswith((PARQUET, *WORKBOOKS)) or is_arff(head) or first_objects(head, 1) or _is_traffic(head):
        return True
    return has_regular_columns(head)


def _is_traffic(head: bytes) -> bool:
    """Argus is the one sensor whose log is a plain table."""
    if not (first_objects(head, 1) or head.lstrip().startswith((b"#separator", b"#fields"))):
        columns = columns_of(head)
        if len(columns) > 1:
            return set(map(key, columns)) >= ARGUS_COLUMNS
    from oddwire.readers.flowtables.dialects import DIALECTS

    kind = next((kind for kind in formats() if kind.recognises(head)), None)
    return kind is not None and kind.name not in (dialect.name for dialect in DIALECTS)


def _own_columns(source: Input, head: bytes) -> Iterator[pl.DataFrame]:
    is_binary = head.startswith((PARQUET, *WORKBOOKS))
    with open_input(source) as stream:
        file = io.BufferedReader(stream if is_binary else _ShortLines(stream, source.name), HEAD_SIZE)
        try:
            if head.startswith(PARQUET):
                yield from _parquet(source, file)
            elif head.startswith(WORKBOOKS):
                yield read_workbook(file, source.name)
            elif is_arff(head):
                yield from read_arff(file, source.name)
            elif first_objects(head, 1):
                yield from _json_lines(file)
            elif columns_of(head):
                yield from read_delimited(file, source.name)
            else:
                problem = "is not a table in UTF-8 text, ARFF, Parquet or a workbook, nor a flow log"
                raise OddwireError(f"{source.name} {problem if head.strip() else 'is empty'}")
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise OddwireError(f"cannot read {source.name}: {str(error).splitlines()[0]}") from None
        if stream.cut_off:
            raise OddwireError(f"{source.name} is cut off")


def _parquet(source: Input, content: BinaryIO) -> Iterator[pl.DataFrame]:
    with ExitStack() as stack:
        file: IO[bytes] | None = stack.enter_context(source.path.open("rb")) if source.path and source.size else None
        if not file or file.read(len(PARQUET)) != PARQUET:  # Parquet needs to seek, which a pipe or gzip cannot
            copyfileobj(content, file := stack.enter_context(TemporaryFile()))
        file.seek(0)
        table = pl.scan_parquet(file)
        names = distinct_names(table.collect_schema().names())
        for rows in table.collect_batches(chunk_size=ROWS_AT_ONCE):
            yield rows.rename(dict(zip(rows.columns, names, strict=True)))


def _json_lines(file: BinaryIO) -> Iterator[pl.DataFrame]:
    """The first rows settle the columns."""
    columns: list[str] = []
    while lines := [*islice(file, ROWS_AT_ONCE)]:
        rows = pl.read_ndjson(b"".join(lines).removeprefix(BOM_UTF8), infer_schema_length=None)
        columns = columns or rows.columns
        yield pl.DataFrame([rows[name] if name in rows else pl.Series(name, [None] * len(rows)) for name in columns])


class _ShortLines(io.RawIOBase):
    """Refuses an endless line before it fills the memory."""

    def __init__(self, stream: Stream, name: str) -> None:
        self._stream, self._name, self._unended = stream, name, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._stream.read(min(len(buffer), LONGEST_LINE // 16))
        end = max(data.rfind(b"\n"), data.rfind(b"\r", -HEAD_SIZE))
        self._unended = self._unended + len(data) if end < 0 else len(data) - end
        if self._unended > LONGEST_LINE:
            raise OddwireError(f"{self._name} has a line of over {LONGEST_LINE >> 20} MiB")
        buffer[: len(data)] = data
        return len(data)
