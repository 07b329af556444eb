"""A table in a file, whatever holds it, and what a kind of flow table is."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import polars as pl

from oddwire.readers.contract import Reading
from oddwire.readers.inputs import Input
from oddwire.readers.text.rows import LINE, Rows

Names: TypeAlias = tuple[str, ...]
"""Of a file's columns, as `plain_name` spells them."""

Aliases: TypeAlias = Mapping[str, str]
"""For each of our columns, its names in files, best first, between spaces."""


class UnusableError(Exception):
    """Why a file gives no flows, in words that follow its name."""


class Table(NamedTuple):
    names: Names
    read: Callable[[Names], Iterator[Rows]]
    """Reads these of the columns."""


@dataclass(frozen=True)
class Source:
    input: Input
    reading: Reading
    columns: Mapping[str, str]
    """From our names to the file's."""
    table: Table

    def rows(self) -> Iterator[Rows]:
        """Give the columns our names."""
        for rows in self.table.read(tuple(dict.fromkeys(self.columns.values()))):
            yield rows.part(rows.frame.select(LINE, **self.columns))


class Records(NamedTuple):
    """Rows that are still to be paired into flows."""

    frame: pl.DataFrame


@dataclass(frozen=True)
class Dialect:
    name: str
    matches: Callable[[frozenset[str]], bool]
    aliases: Aliases
    convert: Callable[[Source], Iterable[Records | pl.DataFrame]]
    """Gives records, or finished flows."""


def resolve(aliases: Aliases, names: Iterable[str]) -> dict[str, str]:
    present = set(names)
    found = {ours: next(filter(present.__contains__, theirs.split()), None) for ours, theirs in aliases.items()}
    return {ours: theirs for ours, theirs in found.items() if theirs}
