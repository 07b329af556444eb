"""Runs the two stages over files."""

from collections.abc import Iterable, Iterator
from contextlib import closing

import polars as pl

from oddwire.engine.analysis import Analysis
from oddwire.readers.ahead import ahead
from oddwire.readers.reader import Reader
from oddwire.records.incidents import Scan
from oddwire.records.tables import Batch

BATCHES_AHEAD = 1


def analyse(reader: Reader, batches: Iterable[Batch], analysis: Analysis) -> Scan:
    """`batches` are the reader's, with whatever a later stage has added."""
    with closing(ahead(batches, BATCHES_AHEAD)) as ready:
        for batch in ready:
            analysis.add(batch)
    return analysis.conclude(reader.inspection())


def table_batches(reader: Reader, table: str) -> Iterator[pl.DataFrame]:
    """Yield at least one batch, so that even an empty table has its columns."""
    schema = reader.schema(table)
    with closing(ahead(reader.batches(), BATCHES_AHEAD)) as batches:
        for batch in batches:
            if table in batch:
                yield batch[table].select(schema.names())
    yield schema.to_frame()


def whole_table(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    rows = pl.concat(batches)
    order = rows.select(pl.arg_sort_by("flow_id" if "flow_id" in rows else "time", maintain_order=True)).to_series()
    # One column at a time, so that the table is never in memory twice.
    return pl.DataFrame([rows.drop_in_place(column).rechunk().gather(order) for column in rows.columns])
