"""The tables that readers fill and detectors read. What a source lacks is null, never 0."""

from collections.abc import Mapping
from typing import TypeAlias

import polars as pl

from oddwire.records.states import State

TIME = pl.Datetime("us", "UTC")
STATE = pl.Enum([state.name for state in State])
SIDES = ("src", "dst")
TCP_FLAGS = ("syn", "fin", "rst", "psh", "ack", "urg")

Batch: TypeAlias = Mapping[str, pl.DataFrame]
"""Some rows of each table, by the table's name."""


def _per_side(dtype: type[pl.DataType], *names: str) -> dict[str, pl.DataType]:
    return {f"{side}_{name}": dtype() for name in names for side in SIDES}


FLOWS = pl.Schema(
    {
        "start": TIME,
        "end": TIME,
        "src_ip": pl.String(),
        "src_port": pl.Int32(),
        "dst_ip": pl.String(),
        "dst_port": pl.Int32(),
        "proto": pl.Int32(),
        **_per_side(pl.Int64, "packets", "bytes"),
        "state": STATE,
        "service": pl.String(),
        "community_id": pl.String(),
        **_per_side(pl.Int64, "payload_bytes"),
        **_per_side(pl.UInt32, *TCP_FLAGS),
        **_per_side(pl.Int32, "size_min", "size_max"),
        **_per_side(pl.Float32, "size_mean", "size_std", "gap_min", "gap_max", "gap_mean", "gap_std"),
        "first_sizes": pl.List(pl.Int32),
        "flow_id": pl.Int64(),
    }
)

# In a batch, a flow may come several times under its id: the highest revision holds, and is final.
FLOW_REVISIONS = pl.Schema({**FLOWS, "revision": pl.Int32(), "final": pl.Boolean()})

# Held in memory only.
PAYLOADS = pl.Schema({"flow_id": pl.Int64(), **_per_side(pl.Binary, "payload")})


def own_strings(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the text of rows that are kept for long. A picked string would keep all of its batch's text alive."""
    return rows.with_columns(pl.col(pl.String) + "")
