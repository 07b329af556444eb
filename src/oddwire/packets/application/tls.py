"""Builds the tls table from the ClientHellos of TCP and QUIC."""

from collections.abc import Iterator
from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from oddwire.packets.application.exchanges import ENDS, as_rows, or_null, texts
from oddwire.packets.application.hello import MOST_VALUES, read_hellos
from oddwire.packets.application.ja4 import fingerprint
from oddwire.packets.application.messages import MOST_BYTES, new_messages, take
from oddwire.packets.memory import Records
from oddwire.records.protocols import UDP

if TYPE_CHECKING:
    from oddwire.packets.application.quic import Handshake

MOST_HANDSHAKES = 20_000  # of QUIC, remembered at once
WORST_GROWTH = 4  # a byte that is spelt out


class Hellos:
    def __init__(self) -> None:
        self._scratch = new_messages()
        self._handshakes: dict[int, Handshake | None] = {}  # by flow, and None once it is read

    def table(self, records: Records, content: bytes) -> pl.DataFrame | None:
        found = dict(self._whole_hellos(records, content))
        return self._tls(records[list(found)], list(found.values())) if found else None

    def _whole_hellos(self, records: Records, content: bytes) -> Iterator[tuple[int, bytes]]:
        ends = records["end"].tolist()
        for row, (start, end, proto) in enumerate(zip([0, *ends], ends, records["proto"].tolist(), strict=False)):
            if proto != UDP:
                yield row, content[start : end - 1]
            elif hello := self._quic_hello(records, row, content[start : end - 1]):
                yield row, hello

    def _quic_hello(self, records: Records, row: int, datagram: bytes) -> bytes | None:
        from oddwire.packets.application.quic import Handshake

        flow_id = int(records["flow_id"][row])
        handshake = self._handshakes.setdefault(flow_id, Handshake(int(records["time"][row])))
        hello = handshake.add(datagram) if handshake else None
        if handshake and hello:
            self._handshakes[flow_id], records["time"][row] = None, handshake.time
        if len(self._handshakes) > MOST_HANDSHAKES:
            del self._handshakes[next(iter(self._handshakes))]
        return hello

    def _tls(self, records: Records, hellos: list[bytes]) -> pl.DataFrame:
        data = np.frombuffer(bytearray().join(hellos), np.uint8)
        offsets = np.array([0, *accumulate(map(len, hellos))])
        parts, first, cursor = [], 0, self._scratch.cursor[0]
        while first < len(hellos):
            stop = int(np.searchsorted(offsets, offsets[first] + MOST_BYTES // (2 * WORST_GROWTH)))
            read_hellos(data, offsets[first : stop + 1], np.empty(MOST_VALUES, np.int64), self._scratch)
            cursor["start"], first = cursor["at"], stop
            parts.append(texts(take(self._scratch)[1]))
        lines = pl.col("text").str.split_exact("\n", 2).struct.rename_fields(["server_name", "alpn", "parts"])
        rows = as_rows(records).with_columns(pl.concat(parts)).with_columns(lines.struct.unnest())
        fingerprints = {text: fingerprint(text) for text in rows["parts"].unique() if text}
        return rows.select(
            "time",
            *ENDS,
            server_name=or_null(pl.col("server_name")),
            alpn=or_null(pl.col("alpn")).str.strip_suffix("\t").str.split("\t"),
            ja4=pl.when(pl.col("proto") == UDP).then(pl.lit("q")).otherwise(pl.lit("t"))
            + pl.col("parts").replace_strict(fingerprints, default=None, return_dtype=pl.String),
        )
