"""Describes traffic and exports its tables."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Unpack

import polars as pl

from oddwire.api.reading import ReadOptions, analysed, home_of, reading_of, warn_of
from oddwire.engine import runs
from oddwire.errors import OddwireError, require_choice
from oddwire.outputs.files import whole_file
from oddwire.outputs.tables import write_csv, writer_for
from oddwire.readers.captures import CAPTURE
from oddwire.readers.inputs import PathLike, Paths, find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.inspection import Inspection
from oddwire.records.tables import TABLES

__all__ = ["flows", "inspect", "payloads", "write_flows"]

EXPORTED_TABLES = [name for name in TABLES if name != "payloads"]


def inspect(paths: Paths, *, home_net: str | Iterable[str] = (), **options: Unpack[ReadOptions]) -> Inspection:
    """Say what is in the input, what was skipped, and what cannot be seen from it."""
    reader = Reader(find_inputs(paths), reading_of(EXPORTED_TABLES, options))
    return analysed(reader, (), home_of(home_net)).inspection


def flows(
    paths: Paths,
    *,
    table: str = "flows",
    features: str | None = None,
    labels: bool = False,
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> pl.DataFrame:
    """Return the flows in the order that they were first seen, or another table in the order of time.

    `features="kdd"` gives KDD's columns for each flow. `labels` adds a column with the log's own verdicts.
    """
    reader = Reader(find_inputs(paths), reading_of([_exported(table)], options, labels))
    batches, _ = _export(reader, table, features, scheduler)
    # A cluster numbers the flows of captures share by share.
    rows = runs.whole_table(batches, by_start=bool(scheduler and reader.inputs_in(CAPTURE)))
    warn_of(reader.inspection())
    return rows


def payloads(paths: Paths, **options: Unpack[ReadOptions]) -> pl.DataFrame:
    """Return the first payload bytes of each direction of each flow. Join them to `flows` on `flow_id`."""
    reader = Reader(find_inputs(paths), reading_of(["payloads"], options))
    rows = runs.whole_table(runs.table_batches(reader, "payloads"))
    warn_of(reader.inspection())
    return rows


def write_flows(
    paths: Paths,
    output: PathLike | BinaryIO,
    *,
    table: str = "flows",
    features: str | None = None,
    labels: bool = False,
    scheduler: str | None = None,
    **options: Unpack[ReadOptions],
) -> int:
    """Stream a table to a file, in the format that its extension names, and return the number of rows.

    An open binary stream gets CSV.
    """
    inputs = find_inputs(paths)
    reader = Reader(inputs, reading_of([_exported(table)], options, labels))
    batches, schema = _export(reader, table, features, scheduler)
    if isinstance(output, str | os.PathLike):
        with whole_file(Path(output), [source.status for source in inputs]) as file:
            writer_for(Path(output))(batches, schema, file)
    else:
        write_csv(batches, schema, output)
    warn_of(read := reader.inspection())
    return read.tables.get(table, 0)


def _exported(table: str) -> str:
    require_choice(table, "table", EXPORTED_TABLES)
    return table


def _export(
    reader: Reader, table: str, features: str | None, scheduler: str | None
) -> tuple[Iterator[pl.DataFrame], pl.Schema]:
    batches, schema = runs.table_batches(reader, table, scheduler), reader.schema(table)
    if features is None:
        return batches, schema
    if features.lower() != "kdd" or table != "flows":
        raise OddwireError("the only set of features is kdd, and it is made from the table of flows")
    from oddwire.features.kdd import KDD_FLOWS, kdd_batches

    return kdd_batches(batches), pl.Schema({**KDD_FLOWS, **({"label": pl.String()} if "label" in schema else {})})
