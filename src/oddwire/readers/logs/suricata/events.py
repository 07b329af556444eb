"""What each type of EVE event holds, and how it becomes rows of a table."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from oddwire.readers.text.jsonlines import Keys
from oddwire.readers.text.rows import Rows
from oddwire.readers.text.times import Clock

TEXT, NUMBER, TEXTS = pl.String, pl.Int64, pl.List(pl.String)
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port")


@dataclass(frozen=True)
class Event:
    table: str
    keys: Keys
    """Beside those that all events have."""
    convert: Callable[[Rows, Clock], pl.DataFrame]


def texts(*names: str, **others: pl.DataType | type[pl.DataType]) -> pl.Struct:
    return pl.Struct({**dict.fromkeys(names, TEXT), **others})


def turn_round(rows: pl.DataFrame, backwards: pl.Expr) -> pl.DataFrame:
    opposites = zip(ENDS, (*ENDS[2:], *ENDS[:2]), strict=True)
    return rows.with_columns(pl.when(backwards).then(other).otherwise(end).alias(end) for end, other in opposites)


def _http(rows: Rows, clock: Clock) -> pl.DataFrame:
    http = pl.col("http").struct
    rows.add(status=http["status"], response_bytes=http["length"])
    rows.ports("status")
    rows.counts("response_bytes")
    return rows.frame.with_columns(
        method=http["http_method"],
        host=http["hostname"],
        uri=http["url"],
        version=pl.coalesce(http["protocol"].str.strip_prefix("HTTP/"), http["version"]),
        user_agent=http["http_user_agent"],
        referrer=http["http_refer"],
        content_type=http["http_content_type"],
    )


def _tls(rows: Rows, clock: Clock) -> pl.DataFrame:
    tls = pl.col("tls").struct
    return rows.frame.with_columns(server_name=tls["sni"], alpn=tls["client_alpns"], ja4=tls["ja4"])


def _quic(rows: Rows, clock: Clock) -> pl.DataFrame:
    quic, extension = pl.col("quic").struct, pl.element().struct
    is_hello = pl.coalesce(quic["sni"], quic["ja4"], quic["ja3"].struct["hash"]).is_not_null()
    rows.ignore(~is_hello, "quic_without_client_hello")
    alpn = quic["extensions"].list.filter(extension["name"] == "alpn").list.first().struct["values"]
    return rows.frame.with_columns(server_name=quic["sni"], alpn=alpn, ja4=quic["ja4"])


def _ssh(rows: Rows, clock: Clock) -> pl.DataFrame:
    sides = {side: pl.col("ssh").struct[side].struct for side in ("client", "server")}
    banners = {side: pl.format("SSH-{}-{}", it["proto_version"], it["software_version"]) for side, it in sides.items()}
    return rows.frame.with_columns(service=pl.lit("ssh"), **banners)


def _alert(rows: Rows, clock: Clock) -> pl.DataFrame:
    alert = pl.col("alert").struct
    rows.add(alert["signature_id"], alert["signature"], alert["category"].replace("", None), priority=alert["severity"])
    rows.counts("signature_id")
    rows.ports("priority")
    # The event names the ends of the packet that matched.
    return turn_round(rows.frame, pl.col("direction") == "to_client")


_HTTP_TEXTS = ("hostname", "url", "http_method", "protocol", "version", "http_user_agent", "http_refer")
_BANNER = texts("proto_version", "software_version")

HTTP = Event("http", {"http": texts(*_HTTP_TEXTS, "http_content_type", status=NUMBER, length=NUMBER)}, _http)
TLS = Event("tls", {"tls": texts("sni", "ja4", client_alpns=TEXTS)}, _tls)
QUIC = Event(
    "tls", {"quic": texts("sni", "ja4", ja3=texts("hash"), extensions=pl.List(texts("name", values=TEXTS)))}, _quic
)
SSH = Event("logins", {"ssh": texts(client=_BANNER, server=_BANNER)}, _ssh)
ALERT = Event(
    "alerts", {"alert": texts("signature", "category", signature_id=NUMBER, severity=NUMBER), "direction": TEXT}, _alert
)
