"""Reads JSON objects, one to a line or pretty-printed, into columns."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice, pairwise
from typing import Any

import polars as pl

from oddwire.readers.contract import Ledger, Reading
from oddwire.readers.inputs import Input
from oddwire.readers.text.lines import LONGEST_LINE, Chunk, Origin, chunks, count_byte, head_lines
from oddwire.readers.text.rows import LINE, MALFORMED, TEXT, Rows

Keys = Mapping[str, Any]
"""From a key to its Polars type."""

# An array's bracket, or a brace, alone on the first line. The group is the indentation of the objects.
PRETTY = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s*+\[\s*\n([ \t]*+)\{|(?:\s*[\r\n])?([ \t]*+)\{[ \t\r]*\n)")
FIRST_OBJECTS = 20
PADDING = " \t\r\ufeff\0"  # a crash leaves NULs, and joined files have a byte order mark each


def first_objects(head: bytes, most: int | None = FIRST_OBJECTS) -> list[dict[str, Any]]:
    """Give the objects among the first so many lines of a file's head."""
    if b"{" not in head:
        return []
    if opening := _opening(head):
        head = _flattened(head.removeprefix(BOM_UTF8), opening)
    found = []
    for line in islice(filter(None, map(str.strip, head_lines(head))), most):
        with suppress(ValueError, RecursionError):
            found += [json.loads(line)] if line.startswith("{") else []
    return found


def json_chunks(source: Input, reading: Reading) -> Iterator[Chunk]:
    """Like `chunks`, but a pretty-printed object, also of an array, is drawn up into its first line."""
    parts = chunks(source, reading)
    for first in islice(parts, 1):
        opening = _opening(first.data)
        yield from _drawn_up(chain([first], parts), opening, source.name) if opening else chain([first], parts)


def _opening(data: bytes) -> bytes | None:
    return b"\n" + (found[1] or found[2] or b"") + b"{" if (found := PRETTY.match(data)) else None


def _drawn_up(parts: Iterable[Chunk], opening: bytes, name: str) -> Iterator[Chunk]:
    rest, line = b"", 1
    for part in chain(parts, [None]):
        data = rest + part.data if part else rest
        end = data.rfind(opening) + 1
        if part is None or len(data) - end > LONGEST_LINE:
            end = len(data)
        data, rest = _flattened(data[:end], opening), data[end:]
        if size := count_byte(data, b"\n"):
            yield Chunk(data, size, (Origin(0, name, line),))
            line += size


def _flattened(data: bytes, opening: bytes) -> bytes:
    starts = (found.start() + 1 for found in re.finditer(re.escape(opening), data))
    objects = (data[start:end] for start, end in pairwise((0, *starts, len(data))))
    return b"".join(text.translate(None, b"\r\n").strip(b"[], \t") + b"\n" * text.count(b"\n") for text in objects)


def read_objects(chunk: Chunk, ledger: Ledger, keys: Keys) -> Rows:
    """Read these keys, and count the records. If any number or truth value does not fit, they all come as text."""
    with suppress(pl.exceptions.PolarsError):
        frame = pl.read_ndjson(chunk.data, schema=keys)
        if len(frame) == chunk.size:
            ledger.records += chunk.size
            return Rows(frame.with_row_index(LINE), chunk, ledger)
    rows = Rows.of_lines(chunk, ledger)
    text = pl.col(TEXT).str.strip_chars(PADDING)
    rows.add(text)
    rows.reject(~text.str.starts_with("{") | text.str.json_path_match("$").is_null(), MALFORMED)
    return _parse(rows, keys)


def read_again(rows: Rows, keys: Keys) -> Rows:
    """Read other keys of rows that are counted already."""
    lines = rows.frame[LINE]
    text = rows.chunk.lines().gather(lines).str.strip_chars(PADDING)
    return _parse(rows.part(pl.DataFrame({LINE: lines, TEXT: text})), keys)


def _parse(rows: Rows, keys: Keys) -> Rows:
    schema = pl.Schema({key: _as_text(dtype) for key, dtype in keys.items()})
    parsed = pl.concat([pl.Schema({**schema, LINE: pl.UInt32()}).to_frame(), *_parsable(rows.frame, schema)])
    rows.reject(~pl.col(LINE).is_in(parsed[LINE].implode()), MALFORMED)
    return rows.part(parsed)


def _parsable(lines: pl.DataFrame, schema: pl.Schema) -> Iterator[pl.DataFrame]:
    """Halve the lines until those that Polars refuses stand alone."""
    if lines.is_empty():
        return
    try:
        data = lines[TEXT].str.join("\n").item().encode()
        yield pl.read_ndjson(data, schema=schema, ignore_errors=True).with_columns(lines[LINE])
    except pl.exceptions.PolarsError:
        for half in lines.iter_slices((len(lines) + 1) // 2) if len(lines) > 1 else ():
            yield from _parsable(half, schema)


def _as_text(dtype: Any) -> pl.DataType:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _as_text(field.dtype) for field in dtype.fields})
    return pl.List(_as_text(dtype.inner)) if isinstance(dtype, pl.List) else pl.String()
