"""Finds the header of a table of text, and reads its lines into columns."""

import csv
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.text.lines import Chunk, chunks, count_byte, head_lines
from oddwire.readers.text.rows import LINE, TEXT, Rows

SPACES = " "
"""As a separator, any run of blanks."""
SEPARATORS = (",", "\t", ";", "|", SPACES)
MOST_TITLE_LINES = 20

Columns = Mapping[str, type[pl.DataType]]


@dataclass(frozen=True)
class Layout:
    separator: str
    names: tuple[str, ...]
    """Of all the columns. Where a name repeats, the first counts."""
    header_lines: int = 0
    """The header, and the lines above it."""
    header: str | None = None
    """The header as written. It is passed over where it comes again."""
    quoted: bool = True
    nulls: tuple[str, ...] = ("-",)


def plain_name(name: str) -> str:
    """Drop what varies between spellings of a column's name: " Src IP" and "src_ip" are both "srcip"."""
    return re.sub(r"[\W_]+", "", name.lower())


def cells(line: str, separator: str) -> list[str]:
    with suppress(csv.Error):
        return line.split() if separator == SPACES else next(csv.reader([line], delimiter=separator), [])
    return []


def find_layout(head: bytes, is_header: Callable[[tuple[str, ...]], bool]) -> Layout | None:
    """Find the first line and the separator that give plain names which `is_header` accepts."""
    for number, line in enumerate(head_lines(head)[: MOST_TITLE_LINES + 1], 1):
        for separator in SEPARATORS:
            names = tuple(map(plain_name, cells(line, separator)))
            if len(names) > 1 and is_header(names):
                return Layout(separator, names, number, line, quoted=separator != SPACES)
    return None


def read_table(source: Input, reading: Reading, layout: Layout, columns: Columns | None = None) -> Iterator[Rows]:
    for chunk in chunks(source, reading, layout.header_lines):
        yield read_rows(chunk, layout, reading.ledger, columns)


def read_rows(chunk: Chunk, layout: Layout, ledger: Ledger, columns: Columns | None = None) -> Rows:
    """Read those of `columns` that the layout has, or else all, and count the records.

    A type is a hint that saves time: if any value does not fit, the chunk's columns come as text.
    Text is stripped of blanks, unless the layout is neither quoted nor has a header, as a machine's log.
    """
    wanted = {name: (columns or {}).get(name, pl.String) for name in columns or layout.names if name in layout.names}
    if _is_regular(chunk, layout):
        frame = _parse(chunk.data, layout, layout.separator, wanted).with_row_index(LINE)
        if not all(frame[name].has_nulls() for name in wanted):  # else a row may be all separators
            ledger.records += chunk.size
            return Rows(frame, chunk, ledger)
    return _read_with_care(chunk, layout, ledger, wanted)


def _is_regular(chunk: Chunk, layout: Layout) -> bool:
    data, separator, gaps = chunk.data, layout.separator.encode(), len(layout.names) - 1
    return (
        layout.separator != SPACES
        and not (layout.quoted and b'"' in data)
        and not (layout.header and layout.header.encode() in data)
        and data.count(separator, 0, data.index(b"\n")) == gaps
        and count_byte(data, separator) == gaps * chunk.size
    )


def _read_with_care(chunk: Chunk, layout: Layout, ledger: Ledger, wanted: Columns) -> Rows:
    """Check each line's shape first, since one stray quote would swallow the lines after it."""
    separator = "\t" if layout.separator == SPACES else layout.separator
    gap, text = rf"\x{ord(separator):02x}", pl.col(TEXT)
    header = f"|^\ufeff?{pl.escape_regex(layout.header)}$" if layout.header else ""
    rows = Rows.of_lines(chunk, ledger, blank=rf'^[\s{gap}"]*${header}')
    if layout.separator == SPACES:
        rows.add(text.str.strip_chars().str.replace_all(r"[ \t]+", separator))
    if layout.quoted:
        rows.add(shape=text.str.replace_all(rf'(^|{gap})"(?:[^"]|"")*"', "${1}\n"))  # as no line has it
        rows.reject(pl.col("shape").str.contains(rf'"|\n[^{gap}]'), "stray_quote")
    shape = pl.col("shape" if layout.quoted else TEXT)
    fewest, most = (
        line.str.count_matches(separator, literal=True) + 1 for line in (shape.str.strip_chars_end(separator), shape)
    )
    rows.reject((fewest > len(layout.names)) | (most < len(layout.names)), "wrong_number_of_fields")
    data = rows.frame[TEXT].str.join("\n").item().encode()
    return rows.part(_parse(data, layout, separator, wanted).with_columns(rows.frame[LINE]))


def _parse(data: bytes, layout: Layout, separator: str, wanted: Columns) -> pl.DataFrame:
    if not data:
        return pl.DataFrame(schema=wanted)
    names = {layout.names.index(name): name for name in wanted}
    schema = {
        names.get(index, f"_{index}"): wanted.get(names.get(index, "_"), pl.String)
        for index in range(len(layout.names))
    }
    table = pl.scan_csv(
        data,
        has_header=False,
        separator=separator,
        quote_char='"' if layout.quoted else None,
        schema=schema,
        null_values=list(layout.nulls),
        encoding="utf8" if data.isascii() else "utf8-lossy",
        truncate_ragged_lines=True,
        extra_columns="ignore",
    ).select(pl.nth(list(names)))
    if layout.quoted or layout.header:
        text = pl.col(pl.String).str.strip_chars()
        table = table.with_columns(pl.when(~text.is_in(["", *layout.nulls])).then(text))
    try:
        return table.collect()
    except pl.exceptions.ComputeError:
        if set(wanted.values()) == {pl.String}:
            raise
        return _parse(data, layout, separator, dict.fromkeys(wanted, pl.String))
