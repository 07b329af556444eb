"""Builds the tls table from the ClientHellos of TCP and QUIC."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from oddwire.packets.application.fields import fields_of, time_and_ends
from oddwire.packets.application.hello import MOST_VALUES, NAME, PARTS, PROTOCOLS, read_hellos
from oddwire.packets.application.ja4 import fingerprint
from oddwire.packets.application.messages import new_messages
from oddwire.packets.memory import Bytes, Records
from oddwire.records.protocols import UDP

if TYPE_CHECKING:
    from oddwire.packets.application.quic import Handshake

MOST_HANDSHAKES = 20_000  # of QUIC, remembered at once
WORST_GROWTH = 8  # a byte may be spelt out in four, and be read twice


class Hellos:
    def __init__(self) -> None:
        self._handshakes: dict[int, Handshake | None] = {}  # by flow, and None once it is read

    def table(self, records: Records, content: Bytes) -> pl.DataFrame | None:
        whole, opened = records["proto"] != UDP, bytearray()
        datagrams = np.flatnonzero(~whole)
        columns = (records[name][datagrams].tolist() for name in ("flow_id", "time", "start", "end"))
        for row, flow_id, time, start, end in zip(datagrams, *columns, strict=True):
            if found := self._quic_hello(flow_id, time, content[start:end].tobytes()):
                record, whole[row], at = records[row], True, len(content) + len(opened)
                record["time"], record["start"], record["end"] = found[0], at, at + len(found[1])
                opened += found[1]
        if not whole.any():
            return None
        return _tls(records.compress(whole), np.concatenate([content, np.frombuffer(opened, np.uint8)]))

    def _quic_hello(self, flow_id: int, time: int, datagram: bytes) -> tuple[int, bytes] | None:
        """Return when the hello began, and its bytes, once it is whole."""
        from oddwire.packets.application.quic import Handshake

        handshake = self._handshakes.setdefault(flow_id, Handshake(time))
        if len(self._handshakes) > MOST_HANDSHAKES:
            del self._handshakes[next(iter(self._handshakes))]
        if handshake and (hello := handshake.add(datagram)):
            self._handshakes[flow_id] = None
            return handshake.time, hello
        return None


def _tls(records: Records, hellos: Bytes) -> pl.DataFrame:
    out = new_messages(0, WORST_GROWTH * len(hellos))
    read_hellos(records, hellos, np.empty(MOST_VALUES, np.int64), out)
    fields = fields_of(records, np.arange(len(records)), out.content)
    parts = fields.column(PARTS, "binary")
    distinct = parts.drop_nulls().unique()
    fingerprints = pl.Series(map(fingerprint, distinct), dtype=pl.String)
    transports = pl.Series(["t", "q"]).gather((records["proto"] == UDP).astype(np.uint32))
    return pl.DataFrame(
        {
            **time_and_ends(records),
            "server_name": fields.column(NAME),
            "alpn": fields.lines(PROTOCOLS),
            "ja4": transports + parts.replace_strict(distinct, fingerprints, default=None, return_dtype=pl.String),
        }
    )
