"""Runs the two stages over files."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import polars as pl

from oddwire.detectors.contract import Detector
from oddwire.engine.analysis import Analysis
from oddwire.readers.ahead import ahead
from oddwire.readers.captures import CaptureReader
from oddwire.records.incidents import Scan
from oddwire.records.networks import Networks

BATCHES_AHEAD = 2


def analyse(reader: CaptureReader, detectors: Sequence[Detector], home: Networks | None) -> Scan:
    analysis = Analysis(detectors, home)
    with closing(ahead(reader.batches(), BATCHES_AHEAD)) as batches:
        for batch in batches:
            analysis.add(batch)
    return analysis.conclude(reader.inspection())


def tables(reader: CaptureReader, name: str, schema: pl.Schema) -> Iterator[pl.DataFrame]:
    with closing(ahead(reader.batches(), BATCHES_AHEAD)) as batches:
        for batch in batches:
            yield batch[name].select(schema.names())


def whole_table(reader: CaptureReader, name: str, schema: pl.Schema) -> pl.DataFrame:
    table = pl.concat(tables(reader, name, schema))
    order = table["flow_id"].arg_sort()
    # One column at a time, so that the table is never in memory twice.
    return pl.DataFrame([table.drop_in_place(column).rechunk().gather(order) for column in schema])
