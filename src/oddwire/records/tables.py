"""The tables that readers fill and detectors read. What a source lacks is null, never 0."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import TypeAlias

import polars as pl

from oddwire.records.states import State

TIME = pl.Datetime("us", "UTC")
EPOCH = datetime.fromtimestamp(0, UTC)
STATE = pl.Enum([state.name for state in State])
SIDES = ("src", "dst")
TCP_FLAGS = ("syn", "fin", "rst", "psh", "ack", "urg")

Batch: TypeAlias = Mapping[str, pl.DataFrame]
"""Some rows of some tables, by the table's name."""


def _per_side(dtype: type[pl.DataType], *names: str) -> dict[str, pl.DataType]:
    return {f"{side}_{name}": dtype() for name in names for side in SIDES}


def _each(dtype: type[pl.DataType], *names: str) -> dict[str, pl.DataType]:
    return {name: dtype() for name in names}


# `src` is the side that opened the connection. IPv6 is written as in RFC 5952.
_ENDS: dict[str, pl.DataType] = {
    "src_ip": pl.String(),
    "src_port": pl.Int32(),
    "dst_ip": pl.String(),
    "dst_port": pl.Int32(),
    "proto": pl.Int32(),
}

FLOWS = pl.Schema(
    {
        "start": TIME,
        "end": TIME,
        **_ENDS,
        **_per_side(pl.Int64, "packets", "bytes"),
        "state": STATE,
        **_each(pl.String, "service", "community_id", "dst_name"),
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

# Types and response codes go by name, such as AAAA and NXDOMAIN. An unanswered query has no code.
DNS = pl.Schema({"time": TIME, **_ENDS, **_each(pl.String, "query", "qtype", "rcode"), "answers": pl.List(pl.String)})

HTTP = pl.Schema(
    {
        "time": TIME,
        **_ENDS,
        **_each(pl.String, "method", "host", "uri", "version", "user_agent", "referrer"),
        "status": pl.Int32(),
        "content_type": pl.String(),
        **_each(pl.Int64, "request_bytes", "response_bytes"),  # of the bodies
    }
)

TLS = pl.Schema({"time": TIME, **_ENDS, "server_name": pl.String(), "alpn": pl.List(pl.String), "ja4": pl.String()})

LOGINS = pl.Schema(
    {
        "time": TIME,
        **_ENDS,
        **_each(pl.String, "service", "user"),
        "success": pl.Boolean(),
        "attempts": pl.Int32(),
        **_each(pl.String, "client", "server"),  # their software, as it names itself
    }
)

# Another sensor's signature hits. Priority 1 is the most urgent.
ALERTS = pl.Schema(
    {
        "time": TIME,
        **_ENDS,
        "signature_id": pl.Int64(),
        **_each(pl.String, "signature", "category"),
        "priority": pl.Int32(),
    }
)

# With rules or indicators of our own, alerts say more. `worlds` has the bit 2 × client + server set if the hit holds
# where those ends are at home (1) or not (0), which is inferred only later. An indicator's category is its list.
OWN_ALERTS = pl.Schema({**ALERTS, **_each(pl.String, "technique", "indicator"), "worlds": pl.UInt8()})

# What a protocol's state machine does not allow, once for each flow. `by_src` says which side sent it.
VIOLATIONS = pl.Schema({"time": TIME, **_ENDS, **_each(pl.String, "protocol", "violation"), "by_src": pl.Boolean()})

# A MAC is said to have the address `src_ip`, and `dst_ip` is told so. ARP has no `proto`.
CLAIM_KINDS = ("request", "reply", "unasked_reply", "announcement", "lease")
CLAIMS = pl.Schema(
    {"time": TIME, **_each(pl.String, "src_ip", "dst_ip"), "proto": pl.Int32(), **_each(pl.String, "mac", "kind")}
)

# The seconds between the packets that one side of a flow sent, from `since` to `time`.
GAPS_IN_BLOCK = 240
GAPS = pl.Schema({"time": TIME, **_ENDS, "by_src": pl.Boolean(), "since": TIME, "gaps": pl.List(pl.Float32)})

# What a visitor did on a honeypot. The text of its commands is a payload, and is not here.
VISIT_EVENTS = ("connection", "failed_login", "login", "command", "file")
HONEYPOT = pl.Schema({"time": TIME, **_ENDS, **_each(pl.String, "service", "session", "event")})

# Held in memory only.
PAYLOADS = pl.Schema({"flow_id": pl.Int64(), **_per_side(pl.Binary, "payload")})

TABLES = {
    "flows": FLOWS,
    "dns": DNS,
    "http": HTTP,
    "tls": TLS,
    "logins": LOGINS,
    "alerts": ALERTS,
    "violations": VIOLATIONS,
    "claims": CLAIMS,
    "gaps": GAPS,
    "honeypot": HONEYPOT,
    "payloads": PAYLOADS,
}


def joined(batches: Iterable[Batch]) -> Batch:
    parts = defaultdict(list)
    for batch in batches:
        for name, rows in batch.items():
            parts[name].append(rows)
    return {name: pl.concat(frames) for name, frames in parts.items()}


def times_of(rows: pl.DataFrame) -> pl.Series:
    """Say when each row of any table was over."""
    return rows["time"] if "time" in rows else rows.select(pl.coalesce("end", "start")).to_series()


def own_strings(rows: pl.DataFrame) -> pl.DataFrame:
    """Copy the text of rows that are kept for long. A picked string would keep all of its batch's text alive."""
    return rows.with_columns(pl.col(pl.String) + "")
