"""Recognises a table by its content, and yields its rows in order."""

import io
import warnings
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import polars as pl

from oddwire.errors import OddwireError, OddwireWarning
from oddwire.readers.contract import Reading
from oddwire.readers.formats import formats
from oddwire.readers.inputs import HEAD_SIZE, Input, head_of, open_input
from oddwire.readers.labelled.arff import is_arff, read_arff
from oddwire.readers.labelled.delimited import FIRST_LINES, columns_of, has_regular_columns, read_delimited
from oddwire.readers.labelled.header import data_rows, distinct_names, find_header
from oddwire.readers.labelled.published import key
from oddwire.readers.reader import Reader
from oddwire.readers.text.jsonlines import first_objects
from oddwire.records.wording import counted

ROWS_AT_ONCE = 1 << 16
PARQUET, WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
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
    with open_input(source) as stream:
        file = io.BufferedReader(stream, HEAD_SIZE)
        try:
            if head.startswith(PARQUET):
                yield from _parquet(source, file)
            elif head.startswith(WORKBOOKS):
                yield _workbook(file.read(), source.name)
            elif is_arff(head):
                yield from read_arff(file, source.name)
            elif first_objects(head, 1):
                yield from _json_lines(file)
            elif columns_of(head):
                yield from read_delimited(file, source.name)
            else:
                problem = "is not a table in UTF-8 text, ARFF, Parquet or a workbook, nor a flow log"
                raise OddwireError(f"{source.name} {problem if head.strip() else 'is empty'}")
        except pl.exceptions.PolarsError as error:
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


def _workbook(content: bytes, name: str) -> pl.DataFrame:
    """Read the largest sheet: the others tend to be notes."""
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        sheets = [book.load_sheet(sheet, header_row=None, dtypes="string") for sheet in book.sheet_names]
        sheet = max(sheets, key=lambda sheet: sheet.height * sheet.width)
    except fastexcel.FastExcelError:
        raise OddwireError(f"cannot read {name} as a workbook; if it is an archive, unpack it") from None
    if not sheet.height:
        raise OddwireError(f"{name} is empty")
    if sum(other.height > 1 for other in sheets) > 1:
        warnings.warn(f"read only the largest sheet of {name}, {sheet.name}", OddwireWarning, stacklevel=2)
    cells = pl.DataFrame(sheet)
    names, first_row = find_header(cells.head(FIRST_LINES).fill_null("").rows())
    return data_rows(cells[first_row:].rename(dict(zip(cells.columns, names, strict=True))), names)
