"""Predictions for the formats that hold only flat text."""

import polars as pl

from oddwire.errors import printable
from oddwire.outputs.tables import Writer, write_arff, write_csv

FORMULA_STARTS = ("=", "+", "-", "@")


def spelt_for(write: Writer, rows: pl.DataFrame) -> pl.DataFrame:
    """Join lists by a bar, since names of classes may hold spaces."""
    if write not in (write_csv, write_arff):
        return rows
    rows = rows.with_columns(pl.col(pl.List(pl.String)).list.join("|"))
    return rows.with_columns(map(_inert, rows.select(pl.col(pl.String)))) if write is write_csv else rows


def _inert(column: pl.Series) -> pl.Series:
    """A table's labels must stay text in a terminal and in a spreadsheet."""
    texts = column.unique().drop_nulls()
    inert = {text: "'" * text.startswith(FORMULA_STARTS) + printable(text) for text in texts}
    return column.replace({text: safe for text, safe in inert.items() if safe != text})
