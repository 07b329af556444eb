"""Drives live sources of packets, and compares what they deliver."""

import struct
from collections import defaultdict
from itertools import islice

import polars as pl

FILE_HEADER, RECORD_HEADER = 24, 16
PATIENCE = 1200  # deliveries, of which some come each second


def records_of(capture):
    """A pcap file's header, and its records."""
    at, records = FILE_HEADER, []
    while at < len(capture):
        size = RECORD_HEADER + struct.unpack_from("<I", capture, at + 8)[0]
        records.append(capture[at : at + size])
        at += size
    return capture[:FILE_HEADER], records


def tables_of(batches):
    parts = defaultdict(list)
    for batch in batches:
        for name, rows in batch.items():
            parts[name].append(rows)
    return {name: pl.concat(frames) for name, frames in parts.items()}


def rows_of(batches, final=False):
    """In an order that does not depend on the batches."""
    tables = tables_of(batches)
    if final:
        tables["flows"] = tables["flows"].filter("final").drop("revision")
    return {name: sorted(map(repr, rows.rows())) for name, rows in tables.items()}


def until(deliveries, is_enough):
    """Take deliveries up to the first that is enough."""
    taken = []
    for delivery in islice(deliveries, PATIENCE):
        taken.append(delivery)
        if is_enough(delivery):
            return taken
    raise AssertionError("it was never delivered")
