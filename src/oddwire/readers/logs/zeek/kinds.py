"""The Zeek logs that are read: how each is known, and how its fields become a table."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

import polars as pl

from oddwire.readers.logs.services import services
from oddwire.readers.text.delimited import plain_name
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.values import reals, seconds
from oddwire.records.protocols import ICMP, ICMPV6, PROTOCOL_NAMES, TCP, UDP
from oddwire.records.tables import STATE

Fields = Mapping[str, tuple[str, type[pl.DataType] | pl.List]]
"""From Zeek's name to our column and its type."""

TEXT, COUNT, SET = pl.String, pl.Int64, pl.List(pl.String)

COMMON: Fields = {
    "ts": ("time", pl.Float64),
    "id.orig_h": ("src_ip", TEXT),
    "id.orig_p": ("src_port", pl.Int32),
    "id.resp_h": ("dst_ip", TEXT),
    "id.resp_p": ("dst_port", pl.Int32),
}
# What sites rename those fields to, in plain names. Zeek's own come first, since notices have both.
RENAMED = {
    "ts": ("timestamp", "time", "starttime"),
    "id.orig_h": ("origh", "src", "srcip", "srcaddr", "sourceip", "sourceaddress"),
    "id.orig_p": ("origp", "srcport", "sport", "sourceport"),
    "id.resp_h": ("resph", "dst", "dest", "dstip", "destip", "dstaddr", "destinationip", "destinationaddress"),
    "id.resp_p": ("respp", "dstport", "destport", "dport", "destinationport"),
}
SIP_MARKS = ("call_id", "request_path")  # its log has those of HTTP too


@dataclass(frozen=True, eq=False)
class Kind:
    table: str
    marks: tuple[str, ...]
    """Fields that no other log has together. Zeek always sets the first one."""
    fields: Fields
    finish: Callable[[Rows], None]


def spellings(written: Iterable[str], fields: Iterable[str]) -> dict[str, str]:
    """Find how a log writes each of Zeek's fields that it has."""
    by_plain = {plain_name(name): name for name in reversed([*written])}
    found = {field: [by_plain.get(name) for name in (plain_name(field), *RENAMED.get(field, ()))] for field in fields}
    return {field: name for field, names in found.items() if (name := next(filter(None, names), None))}


@lru_cache(maxsize=256)
def kind_of(written: tuple[str, ...]) -> Kind | None:
    found = spellings(written, _TELLING)
    if found.keys() & set(SIP_MARKS) or not {"ts", "id.orig_h", "id.resp_h"} <= found.keys():
        return None
    return next((kind for kind in KINDS if found.keys() >= set(kind.marks)), None)


def _conn(rows: Rows) -> None:
    rows.parse(lambda states: states.cast(STATE, strict=False), "unknown_state", "state")
    rows.counts(*(column for column, dtype in CONN.fields.values() if dtype is COUNT))
    # Packets out of order give a negative duration.
    rows.parse(lambda durations: seconds(reals(durations).clip(0)), "bad_duration", "duration")
    proto, start = pl.col("proto"), pl.col("time")
    rows.reject(proto.is_null(), "unknown_protocol")
    # Zeek leaves out a duration of zero.
    end = start + pl.col("duration").fill_null(timedelta(0)) if "duration" in rows.frame else pl.lit(None)
    rows.add(start=start, end=end)
    if "service" in rows.frame:
        rows.add(services(rows.frame["service"]))
    if "history" in rows.frame:  # it does not count flags, but it tells a connection joined midstream
        no_syn = (proto == TCP) & ~pl.col("history").str.contains("S", literal=True)
        rows.add(src_syn=pl.when(no_syn).then(pl.lit(0, pl.UInt32)))
    present = set(rows.frame["proto"].unique())
    if ICMP in present:
        is_icmpv6 = (proto == ICMP) & pl.col("src_ip").str.contains(":", literal=True)
        rows.add(proto=pl.when(is_icmpv6).then(pl.lit(ICMPV6, pl.Int32)).otherwise(proto))
    if not present <= PROTOCOL_NAMES.keys():
        rows.add(pl.when(proto.is_in(list(PROTOCOL_NAMES))).then(pl.col("^(src|dst)_port$")))


def _dns(rows: Rows) -> None:
    if "qtype" in rows.frame:
        rows.add(pl.col("qtype").replace("*", "ANY"))


def _http(rows: Rows) -> None:
    rows.counts("request_bytes", "response_bytes")
    rows.ports("status")
    rows.add(pl.col("^content_type$").list.first(), proto=pl.lit(TCP))


def _hello(proto: int) -> Callable[[Rows], None]:
    alpn = pl.col("^alpn$")
    return lambda rows: rows.add(pl.when(alpn.is_not_null()).then(alpn.repeat_by(1)), proto=pl.lit(proto))


def _ssh(rows: Rows) -> None:
    rows.ports("attempts")
    success = pl.col("^success$").str.to_lowercase().str.head(1).replace_strict({"t": True, "f": False}, default=None)
    rows.add(success, service=pl.lit("ssh"), proto=pl.lit(TCP))


def _same(*names: str) -> Fields:
    return {name: (name, TEXT) for name in names}


CONN = Kind(
    "flows",
    ("conn_state", "proto"),
    {
        **_same("proto", "service", "community_id", "history"),
        "ip_proto": ("ip_proto", pl.Int32),
        "duration": ("duration", pl.Float64),
        "conn_state": ("state", TEXT),
        **{
            f"{theirs}_{field}": (f"{ours}_{column}", COUNT)
            for theirs, ours in (("orig", "src"), ("resp", "dst"))
            for field, column in (("pkts", "packets"), ("ip_bytes", "bytes"), ("bytes", "payload_bytes"))
        },
    },
    _conn,
)
_DNS: Fields = {
    **_same("proto", "query"),
    "qtype_name": ("qtype", TEXT),
    "rcode_name": ("rcode", TEXT),
    "answers": ("answers", SET),
}
_HTTP: Fields = {
    **_same("method", "host", "uri", "version", "user_agent", "referrer"),
    "status_code": ("status", pl.Int32),
    "resp_mime_types": ("content_type", SET),
    "request_body_len": ("request_bytes", COUNT),
    "response_body_len": ("response_bytes", COUNT),
}
_SSL: Fields = {**_same("server_name", "ja4"), "next_protocol": ("alpn", TEXT)}
_QUIC: Fields = {**_same("server_name", "ja4"), "client_protocol": ("alpn", TEXT)}
_SSH: Fields = {**_same("client", "server"), "auth_success": ("success", TEXT), "auth_attempts": ("attempts", pl.Int32)}

KINDS = (
    CONN,
    Kind("dns", ("rejected", "trans_id"), _DNS, _dns),
    Kind("dns", ("query", "qtype_name"), _DNS, _dns),  # with fewer fields than Zeek's own
    Kind("http", ("request_body_len", "trans_depth"), _HTTP, _http),
    Kind("http", ("uri", "method", "host"), _HTTP, _http),
    Kind("tls", ("established", "resumed"), _SSL, _hello(TCP)),
    Kind("tls", ("client_initial_dcid",), _QUIC, _hello(UDP)),
    Kind("logins", ("auth_attempts",), _SSH, _ssh),
    Kind("logins", ("host_key_alg",), _SSH, _ssh),  # before Zeek counted attempts
)
_TELLING = {*SIP_MARKS, *COMMON, *(mark for kind in KINDS for mark in kind.marks)}
