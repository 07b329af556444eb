"""JSON objects as a table. A nested key is named by its path, as in source.ip."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any, NamedTuple

import polars as pl

from oddwire.readers.contract import Reading
from oddwire.readers.flowtables import nfdump
from oddwire.readers.flowtables.tables import Names
from oddwire.readers.inputs import Input
from oddwire.readers.text.delimited import plain_name
from oddwire.readers.text.jsonlines import first_objects, json_chunks, read_objects
from oddwire.readers.text.rows import LINE, Rows

DEEPEST = 3


class Key(NamedTuple):
    path: tuple[str, ...]
    is_list: bool = False


def keys_in(head: bytes) -> dict[str, Key]:
    """By plain name."""
    keys: dict[str, Key] = {}
    for found in first_objects(head, most=None) if first_objects(head) else ():
        for key in _keys(found, ()):
            keys.setdefault(plain_name("".join(key.path)), key)
    if keys and nfdump.NFDUMP.matches(frozenset(keys)):
        keys = {plain_name(name): Key((name,)) for name in nfdump.OPTIONAL_KEYS} | keys
    return keys


def _keys(found: Mapping[str, Any], path: tuple[str, ...]) -> Iterator[Key]:
    for name, value in found.items():
        if not name.isprintable():
            continue
        if not isinstance(value, dict):
            yield Key((*path, name), name == "first_sizes")
        elif len(path) < DEEPEST:
            yield from _keys(value, (*path, name))


def read(source: Input, reading: Reading, keys: Mapping[str, Key], names: Names) -> Iterator[Rows]:
    wanted = {name: keys[name] for name in names}
    schema = _schema([*wanted.values()])
    for chunk in json_chunks(source, reading):
        rows = read_objects(chunk, reading.ledger, schema)
        columns = (_column(rows.frame, key).alias(name) for name, key in wanted.items())
        yield rows.part(pl.DataFrame([rows.frame[LINE], *columns]))


def _schema(keys: list[Key]) -> dict[str, pl.DataType]:
    schema: dict[str, pl.DataType] = {}
    for key in keys:
        inner = [
            other._replace(path=other.path[1:]) for other in keys if other.path[0] == key.path[0] and other.path[1:]
        ]
        schema[key.path[0]] = pl.Struct(_schema(inner)) if inner else pl.List(pl.Int64) if key.is_list else pl.String()
    return schema


def _column(frame: pl.DataFrame, key: Key) -> pl.Series:
    column = reduce(lambda outer, name: outer.struct.unnest()[name], key.path[1:], frame[key.path[0]])
    return pl.repeat(None, len(column), dtype=pl.String, eager=True) if column.dtype == pl.Struct else column
