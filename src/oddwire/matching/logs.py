"""What the tables offer to rules, for inputs that have no packets."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from oddwire.matching.kernels.dns import LOCAL_PORTS
from oddwire.matching.kernels.layout import EVENT, Buffer, Kind
from oddwire.matching.placing import Placed
from oddwire.packets.application.signatures import SERVICES
from oddwire.packets.layout import NO_TIME
from oddwire.packets.memory import Bytes, Records
from oddwire.records.networks import NUMBER, as_numbers
from oddwire.records.protocols import TCP, UDP

ENDS = ("src_ip", "src_port", "dst_ip", "dst_port")
IS_QUIC = pl.col("proto").eq_missing(UDP)


class View(NamedTuple):
    table: str
    kind: Kind
    to_server: bool
    fields: dict[Buffer, pl.Expr]
    rows: pl.Expr = pl.lit(True)

    def offers(self, placed: Placed, fields: Iterable[Buffer]) -> bool:
        buffers = {NORMAL_FORMS.get(named.buffer, named.buffer) for named in placed.rule.buffers}
        return self.kind in placed.kinds and self.to_server in placed.directions and buffers <= set(fields)


NORMAL_FORMS = {Buffer.RAW_URI: Buffer.URI, Buffer.RAW_HOST: Buffer.HOST}
_REQUEST = {
    Buffer.METHOD: pl.col("method"),
    Buffer.URI: pl.col("uri"),
    Buffer.HOST: pl.col("host"),
    Buffer.PROTOCOL: "HTTP/" + pl.col("version"),
    Buffer.USER_AGENT: pl.col("user_agent"),
    Buffer.REFERER: pl.col("referrer"),
}
_NAME = pl.col("server_name")
_HELLO = {
    Buffer.JA4: pl.col("ja4"),
    Buffer.SERVER_NAME: pl.when(~IS_QUIC).then(_NAME),
    Buffer.QUIC_NAME: pl.when(IS_QUIC).then(_NAME),
}
VIEWS = (
    View(
        "flows",
        Kind.OPENING,
        True,
        {},
        pl.col("final") & pl.col("src_packets").ne_missing(0) & pl.col("service").ne_missing("arp"),
    ),
    View(
        "flows",
        Kind.OPENING,
        False,
        {},
        pl.col("final") & (pl.coalesce("dst_packets", "dst_bytes") > 0) & pl.col("service").ne_missing("arp"),
    ),
    View("http", Kind.HTTP, True, _REQUEST),
    View("http", Kind.HTTP, False, {Buffer.STATUS: pl.col("status").cast(pl.String)}),
    View(
        "dns", Kind.DNS, True, {Buffer.QUERY: pl.col("query")}, ~pl.col("dst_port").is_in(LOCAL_PORTS).fill_null(False)
    ),
    View("tls", Kind.TLS, True, {Buffer.SERVER_NAME: _NAME}, ~IS_QUIC),
    View("tls", Kind.FINGERPRINT, True, _HELLO),
)


def origins_of(view: View, rows: pl.DataFrame) -> Records:
    """An address that the log lacks is `::`, and a port 0."""
    origins = np.zeros(len(rows), EVENT)
    for end, role in zip(("src", "dst"), ("src", "dst") if view.to_server else ("dst", "src"), strict=True):
        numbers, half = as_numbers(rows[f"{end}_ip"]).fill_null(0), pl.Series([2**64], dtype=NUMBER)
        for name, part in (("high", numbers // half), ("low", numbers % half)):
            origins[f"{role}_{name}"] = part.cast(pl.UInt64).reinterpret(signed=True)
        origins[f"{role}_port"] = rows[f"{end}_port"].fill_null(0)
    origins["time"] = rows["start" if view.table == "flows" else "time"].to_physical().fill_null(NO_TIME)
    origins["flow"] = rows.select(ENDS).hash_rows().reinterpret(signed=True)
    origins["summary"] = rows["proto"].fill_null(UDP if view.table == "dns" else TCP) & 0xFF
    origins["kind"], origins["to_server"], origins["established"] = view.kind, view.to_server, True
    if view.table != "flows":
        is_quic = (origins["summary"] == UDP) & (view.table == "tls")
        origins["service"] = np.where(is_quic, SERVICES.index("quic"), SERVICES.index(view.table))
    return origins


def fields_of(view: View, rows: pl.DataFrame) -> tuple[Records, Records, Bytes]:
    """Return the starts and sizes of each row's fields, and their text."""
    columns = [rows.select(field).to_series() for field in view.fields.values()]
    cells = pl.concat([pl.Series(dtype=pl.String), *columns])
    sizes = cells.str.len_bytes().cast(pl.Int64).fill_null(-1).to_numpy()
    starts = np.cumsum(sizes.clip(0)) - sizes.clip(0)
    text = np.frombuffer(bytearray(cells.str.join().item().encode()), np.uint8)
    starts, sizes = (values.reshape(len(columns), len(rows)).T.copy() for values in (starts, sizes))
    return starts, sizes, text
