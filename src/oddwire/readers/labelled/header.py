"""Finds where a table starts among its first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from oddwire.readers.labelled.published import key, names_for

NUMBER = re.compile(r"[-+]?(?:\d*+[.,])?\d++(e[-+]?\d+)?", re.IGNORECASE)


class Header(NamedTuple):
    names: list[str]
    first_row: int
    """The position of the first row of data."""


def find_header(rows: Sequence[Sequence[str]]) -> Header:
    """Pass over titles and empty rows, which fill far fewer cells than the table's own."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    start = next(number for number, cells in enumerate(filled) if cells > max(filled) / 2)
    row = [cell.strip() for cell in rows[start]]
    if names := names_for(row):
        return Header([*names], start)
    numbers = [{at for at, cell in enumerate(cells) if NUMBER.fullmatch(cell.strip())} for cells in rows]
    like_the_next = numbers[start] and numbers[start] in numbers[start + 1 : start + 2]
    if len(numbers[start]) < len(row) / 2 and not like_the_next:
        return Header(distinct_names(row), start + 1)
    if row[:3] == ["0", "1", "2"] and start + 1 < len(rows):  # pandas numbers the columns that have no names
        return Header([*(names_for(rows[start + 1]) or distinct_names(row))], start + 1)
    while start and numbers[start - 1] and len(rows[start - 1]) == len(row):  # no title, but a row with many gaps
        start -= 1
    return Header(distinct_names([""] * len(row)), start)


def distinct_names(cells: Sequence[str]) -> list[str]:
    """Number the nameless columns, and mark a repeated name as pandas does."""
    seen: Counter[str] = Counter()
    names = []
    for position, cell in enumerate(cells, start=1):
        name = " ".join(cell.split()) or f"unnamed_{position}"
        names.append(f"{name}.{seen[key(name)]}" if seen[key(name)] else name)
        seen[key(name)] += 1
    return names


def data_rows(rows: pl.DataFrame, header: Sequence[str]) -> pl.DataFrame:
    """Drop the header where joined files repeat it."""
    named = [(at, name) for at, name in enumerate(header) if not name.startswith("unnamed_")][:3]
    is_header = pl.all_horizontal(bool(named), *(_text(pl.nth(at)) == name for at, name in named))
    return rows.filter(~is_header) if rows.select(is_header.any()).item() else rows


def is_filled(rows: pl.DataFrame) -> pl.Series:
    filled = [
        _text(pl.nth(at)) != "" if kind == pl.String else pl.nth(at).is_not_null()
        for at, kind in enumerate(rows.dtypes)
    ]
    if not filled or rows.select(filled[0].all()).item():
        return pl.repeat(True, len(rows), eager=True)
    return rows.select(pl.any_horizontal(filled).fill_null(False)).to_series()


def _text(cell: pl.Expr) -> pl.Expr:
    return cell.str.strip_chars(" \t\ufeff").fill_null("")
