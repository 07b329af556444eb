"""Reads logs for the tests of their readers."""

import polars as pl

from oddwire.readers.contract import Reading
from oddwire.readers.inputs import find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.settings import LogSettings


def read(paths, table, *columns, reading=None, **settings):
    """Return some columns of a table, and the account of the reading."""
    reader = Reader(find_inputs(paths), reading or Reading(log_settings=LogSettings(**settings)))
    parts = [batch[table] for batch in reader.batches() if table in batch]
    rows = pl.concat(parts) if parts else reader.schema(table).to_frame()
    return rows.select(columns).rows() if columns else rows, reader.inspection()


def first_lines(inspection):
    return {reason: int(where.rpartition(":")[2]) for reason, where in inspection.first_skipped.items()}
