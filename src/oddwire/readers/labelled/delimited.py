"""CSV and its kin, in pieces of bounded size. Every cell stays text: the model knows what each column should be."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import BinaryIO

import polars as pl

from oddwire.errors import OddwireError
from oddwire.readers.labelled.header import data_rows, find_header
from oddwire.readers.text.delimited import cells
from oddwire.readers.text.lines import count_byte, head_lines

PIECE_SIZE = 1 << 23
LONGEST_QUOTE = 1 << 12  # lines
QUOTE = b'"'
SEPARATORS = ",\t;|"
FIRST_LINES = 50
DECIMAL_COMMA = r"^\s*[-+]?\d+(\.\d{3})*,\d+([eE][-+]?\d+)?\s*$"


def _cells(lines: Sequence[str], separator: str) -> list[list[str]]:
    return [[] if line.startswith("# ") else cells(line, separator) for line in lines]


def _separator(lines: Sequence[str]) -> str:
    def regularity(separator: str) -> tuple[int, int]:
        """How many lines have the commonest width, and that width."""
        widths = Counter(len(row) for row in _cells(lines, separator) if len(row) > 1)
        return max(((count, width) for width, count in widths.items()), default=(0, 0))

    return max(SEPARATORS, key=regularity)


def columns_of(head: bytes) -> list[str]:
    """The columns of the table that starts like this. There are none if it is no text."""
    lines = head_lines(head)[:FIRST_LINES]
    rows = [] if b"\0" in head else _cells(lines, _separator(lines))
    return find_header(rows).names if any(cell.strip() for row in rows for cell in row) else []


def has_regular_columns(head: bytes) -> bool:
    lines = [line for line in head_lines(head)[:FIRST_LINES] if line.strip()]
    widths = Counter(map(len, _cells(lines, _separator(lines)))) if lines and b"\0" not in head else Counter()
    if widths.keys() == {1}:
        return all(re.fullmatch(r"[-+\d.e\s]+", line) for line in lines[1:]) and len(lines) > 1
    return any(width > 1 and 2 * count > len(lines) for width, count in widths.items())


def _pieces(file: BinaryIO, start: bytes) -> Iterator[bytes]:
    """Cut the text after whole lines, outside quotes."""
    while piece := start + file.read(PIECE_SIZE) + file.readline():
        parts, open_quote = [piece], QUOTE in piece and piece.count(QUOTE) % 2
        while open_quote and len(parts) < LONGEST_QUOTE and (line := file.readline()):
            parts.append(line)
            open_quote ^= line.count(QUOTE) % 2
        yield b"".join(parts)
        start = b""


def read_delimited(file: BinaryIO, name: str) -> Iterator[pl.DataFrame]:
    head = [*islice(file, FIRST_LINES)]
    if len(head) == 1:  # Excel for Mac ends lines with a carriage return alone
        head = [line + b"\n" for line in head[0].splitlines()]
    lines = head_lines(b"".join(head[:FIRST_LINES]) + b"\n")
    separator = _separator(lines)
    columns, first_row = find_header(_cells(lines, separator))
    line = first_row + 1
    for piece in _pieces(file, b"".join(head[first_row:])):
        rows = _parse(piece, columns, separator, name, line)
        line += count_byte(piece, b"\n")
        yield data_rows(_with_decimal_points(rows) if separator == ";" and b"," in piece else rows, columns)


def _parse(piece: bytes, columns: Sequence[str], separator: str, name: str, line: int) -> pl.DataFrame:
    schema = dict.fromkeys(columns, pl.String)
    if QUOTE not in piece:
        try:
            rows = pl.read_csv(piece, has_header=False, separator=separator, schema=schema, encoding="utf8-lossy")
            if count_byte(piece, separator.encode()) == len(rows) * (len(columns) - 1):
                return rows
        except pl.exceptions.PolarsError:
            pass  # the careful reading names the line
    return _parse_carefully(piece, columns, separator, name, line)


def _parse_carefully(piece: bytes, columns: Sequence[str], separator: str, name: str, line: int) -> pl.DataFrame:
    """Check each row's width, since Polars would fill a short row with nulls."""
    text = io.StringIO(piece.decode("utf-8-sig", "replace"), newline="")
    reader, rows = csv.reader(text, skipinitialspace=True, delimiter=separator), []
    try:
        for row in reader:
            if len(row) < len(columns) and not "".join(row).strip():
                continue
            if len(row) < len(columns) or "".join(row[len(columns) :]).strip():
                raise csv.Error(f"it has {len(row)} cells, and the table has {len(columns)} columns")
            rows.append(row[: len(columns)])
    except csv.Error as error:
        raise OddwireError(f"cannot read line {line + reader.line_num - 1:,} of {name}: {error}") from None
    return pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")


def _with_decimal_points(rows: pl.DataFrame) -> pl.DataFrame:
    """Spreadsheets separate by semicolons where the comma marks decimals."""
    pointed = pl.all().str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    return rows.select(pl.when(pl.all().str.contains(DECIMAL_COMMA)).then(pointed).otherwise(pl.all()))
