"""Flows for people to read."""

import polars as pl
from rich.table import Table
from rich.text import Text

from oddwire.errors import printable
from oddwire.outputs.terminal import print_parts
from oddwire.records.activity import HAS_PORTS
from oddwire.records.protocols import PROTOCOL_NAMES


def _end(side: str) -> pl.Expr:
    address = pl.col(f"{side}_ip")
    bracketed = pl.when(address.str.contains(":")).then(pl.format("[{}]", address)).otherwise(address)
    return pl.coalesce(pl.when(HAS_PORTS).then(pl.format("{}:{}", bracketed, f"{side}_port")), address)


COLUMNS = {
    "Start (UTC)": pl.col("start").dt.to_string("%Y-%m-%d %H:%M:%S"),
    "Client": _end("src"),
    "Server": _end("dst"),
    "Service": pl.coalesce(
        "service", pl.col("proto").replace_strict(PROTOCOL_NAMES, default=pl.col("proto").cast(str))
    ),
    "State": pl.when("open").then(pl.lit("open")).otherwise(pl.col("state").cast(str)),
    "Sent": pl.col("src_bytes"),
    "Received": pl.col("dst_bytes"),
    "Name": pl.col("dst_name"),
}


def print_flows(flows: pl.DataFrame) -> None:
    table, rows = Table(box=None, pad_edge=False, header_style="dim"), flows.select(**COLUMNS)
    for heading, kind in rows.schema.items():
        table.add_column(heading, justify="right" if kind.is_numeric() else "left", overflow="fold")
    for row in rows.cast(pl.String).fill_null("").iter_rows():
        table.add_row(*(Text(printable(cell)) for cell in row))
    print_parts(table)
