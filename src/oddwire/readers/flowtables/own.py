"""The flow files that Oddwire writes."""

from collections.abc import Iterable, Iterator

import polars as pl

from oddwire.readers.flowtables.fields import label
from oddwire.readers.flowtables.tables import Dialect, Source
from oddwire.readers.text import values
from oddwire.readers.text.delimited import plain_name
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock
from oddwire.records.tables import FLOWS, STATE

SIGNS = {"start", "srcip", "dstip", "proto", "service", "flowid", "srcpayloadbytes"}


def parse_facts(rows: Rows, names: Iterable[str]) -> None:
    """Parse columns of the flow table by their types."""
    for name in names:
        dtype = FLOWS[name]
        if dtype.is_integer():
            rows.parse(lambda column: values.counts(column).cast(FLOWS[column.name], strict=False), "bad_number", name)
        elif dtype.is_float():
            rows.parse(values.reals, "bad_number", name)
        elif dtype == pl.List:
            rows.parse(_sizes, "bad_number", name)
        elif dtype == STATE:
            rows.parse(lambda column: column.cast(pl.String).cast(STATE, strict=False), "unknown_state", name)


def _sizes(column: pl.Series) -> pl.Series:
    if column.dtype != pl.List:
        column = column.cast(pl.String).str.extract_all(r"-?[0-9]+")
    return column.cast(FLOWS["first_sizes"], strict=False)


def _convert(source: Source) -> Iterator[pl.DataFrame]:
    clock = Clock(source.input, source.reading.log_settings)
    for rows in source.rows():
        rows.times(clock, "start", "end", required=False)
        rows.addresses("src_ip", "dst_ip")
        rows.ports("src_port", "dst_port")
        rows.protocols("proto")
        rows.reject(pl.col("flow_id").is_null(), "bad_number")
        parse_facts(rows, names := [name for name in FLOWS if name in rows.frame])
        yield rows.frame.select(*names, label(rows, source.reading.labels))


OWN = Dialect("Oddwire flows", SIGNS.issubset, {name: plain_name(name) for name in (*FLOWS, "label")}, _convert)
