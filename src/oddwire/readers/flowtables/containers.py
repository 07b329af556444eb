"""Finds the table in a file: Parquet, JSON, ARFF or delimited text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from itertools import groupby

import polars as pl

from oddwire.readers.contract import Reading
from oddwire.readers.flowtables import arff, aws, nfdump, objects, parquet
from oddwire.readers.flowtables.argus import ARGUS
from oddwire.readers.flowtables.argus_text import read_spaced
from oddwire.readers.flowtables.dialects import dialect_of
from oddwire.readers.flowtables.tables import Names, Table, resolve
from oddwire.readers.flowtables.usual import USUAL
from oddwire.readers.inputs import Input, head_of
from oddwire.readers.text.delimited import SEPARATORS, SPACES, Layout, cells, find_layout, plain_name, read_rows
from oddwire.readers.text.lines import Chunk, chunks, gathered, head_lines
from oddwire.readers.text.rows import Rows

FEWEST_COLUMNS = 3
FEWEST_KNOWN = 4  # a sentence may have the words "source" and "destination" too
MOST_COLUMNS = 4096
LINES_JUDGED = 8


@lru_cache(maxsize=1)  # each kind of table asks about the same head in turn
def names_in(head: bytes) -> Names | None:
    """The columns, if the head shows them. Parquet's are at the file's end."""
    if head.startswith(parquet.MAGIC):
        return ()
    if keys := objects.keys_in(head):
        return tuple(keys)
    layout = _layout(head, {})
    return layout.names if layout else None


def alike(inputs: Sequence[Input]) -> Iterator[list[Input]]:
    """Group the runs of files that can be read as one. AWS and nfcapd start a new one every five minutes."""

    def kind(source: Input) -> object:
        head = head_of(source)
        layout = None if head.startswith(parquet.MAGIC) or objects.keys_in(head) else _layout(head, {})
        return layout if layout and dialect_of(layout.names) in (aws.AWS, nfdump.NFDUMP, USUAL) else source

    return (list(group) for _, group in groupby(inputs, kind))


@contextmanager
def open_table(group: Sequence[Input], reading: Reading) -> Iterator[Table]:
    head = head_of(source := group[0])
    if head.startswith(parquet.MAGIC):
        with parquet.parquet_table(source, reading) as table:
            yield table
    elif keys := objects.keys_in(head):
        yield Table(tuple(keys), partial(objects.read, source, reading, keys))
    elif layout := _layout(head, reading.log_settings.columns):
        dialect = dialect_of(layout.names)
        if dialect is ARGUS and layout.separator == SPACES:
            yield Table(layout.names, partial(read_spaced, source, reading, layout))
        else:
            prepare = nfdump.without_footer if dialect is nfdump.NFDUMP else None
            prepare = arff.as_csv if arff.arff_layout(head_lines(head)) else prepare
            yield Table(layout.names, partial(_read_text, group, reading, layout, prepare))
    else:
        yield Table((), lambda names: iter(()))


def _read_text(
    group: Sequence[Input], reading: Reading, layout: Layout, prepare: Callable[[Chunk], Chunk] | None, names: Names
) -> Iterator[Rows]:
    parts = ((None, chunk) for source in group for chunk in chunks(source, reading, layout.header_lines))
    for _, chunk in gathered(parts):
        yield read_rows(prepare(chunk) if prepare else chunk, layout, reading.ledger, dict.fromkeys(names, pl.String))


def _layout(head: bytes, mapping: Mapping[str, str]) -> Layout | None:
    lines = head_lines(head)
    if "\0" in lines[0] or "\r" in lines[0]:
        return None
    mapped = set(map(plain_name, mapping.values()))

    def names_flows(names: Names) -> bool:
        found = resolve(dialect_of(names).aliases, names).keys()
        is_usual = {"src_ip", "dst_ip"} <= found and len(found) >= FEWEST_KNOWN
        return is_usual or (len(mapped) > 1 and mapped <= set(names))

    layout = (
        aws.default_layout(lines[:1])
        or arff.arff_layout(lines)
        or find_layout(head, names_flows)
        or aws.default_layout(lines[:LINES_JUDGED])
        or _any_table(lines)
    )
    return layout if layout and len(layout.names) <= MOST_COLUMNS else None


def _any_table(lines: list[str]) -> Layout | None:
    """Accept rows of one width, since a mapping may name their columns, and a refusal should say what they lack."""
    rows = [line for line in lines[: 4 * LINES_JUDGED] if line.strip()][-LINES_JUDGED:]
    for separator in SEPARATORS[:-1]:
        widths = [len(cells(line, separator)) for line in rows]
        width = max(widths, key=widths.count, default=0)
        if width >= FEWEST_COLUMNS and widths.count(width) >= max(2, len(widths) // 2 + 1):
            number, header = next(
                (at, line) for at, line in enumerate(lines, 1) if len(cells(line, separator)) == width
            )
            return Layout(separator, tuple(map(plain_name, cells(header, separator))), number, header)
    return None
