"""Finds export datagrams among packets, and tells a capture of exports from traffic that merely has some."""

import io
from collections.abc import Iterator
from functools import cache
from threading import Lock
from typing import NamedTuple, TypeAlias

import numpy as np

from oddwire.errors import OddwireError
from oddwire.packets.framer import Framer
from oddwire.packets.meter import Decoder, Packets
from oddwire.readers.inputs import HEAD_SIZE
from oddwire.readers.netflow.messages import is_sflow, plausible_header
from oddwire.records.protocols import ICMP, ICMPV6, UDP

Address: TypeAlias = tuple[int, int]

LEAST_SHARE = 0.9  # of the first packets
_PEEKING = Lock()


class Datagram(NamedTuple):
    row: int
    source: Address
    port: int
    target: Address
    payload: bytes


def datagrams(batch: Packets) -> Iterator[Datagram]:
    rows = np.flatnonzero((batch.packets["proto"] == UDP) & ~batch.packets["later_fragment"])
    fields = ["src_high", "src_low", "src_port", "dst_high", "dst_low", "at", "captured_end", "rebuilt"]
    for row, packet in zip(rows.tolist(), batch.packets[rows][fields].tolist(), strict=True):
        at, end, rebuilt = packet[5:]
        yield Datagram(
            row, packet[:2], packet[2], packet[3:5], (batch.arena if rebuilt else batch.data)[at:end].tobytes()
        )


def is_export(payload: bytes) -> bool:
    return plausible_header(payload) is not None or is_sflow(payload)


@cache
def _peekers() -> tuple[Framer, Decoder]:
    return Framer(chunk_size=HEAD_SIZE), Decoder()


def collectors_in(head: bytes) -> set[Address]:
    """Where a capture's exports go. None, unless nearly all that it starts with are exports."""
    collectors: set[Address] = set()
    exports = others = 0
    with _PEEKING:
        framer, decoder = _peekers()
        try:
            for batch in decoder.packets(framer.chunks(io.BytesIO(head), "")):  # type: ignore[arg-type]
                targets = [datagram.target for datagram in datagrams(batch) if is_export(datagram.payload)]
                collectors.update(targets)
                exports += len(targets)
                others += int((~batch.packets["later_fragment"]).sum()) - len(targets) - _complaints(batch, collectors)
        except OddwireError:  # the reader of captures says what is wrong
            _peekers.cache_clear()
            return set()
    return collectors if exports >= LEAST_SHARE * (exports + others) else set()


def _complaints(batch: Packets, collectors: set[Address]) -> int:
    """Count the ICMP errors of collectors on which nothing listens."""
    if not collectors:
        return 0
    errors = batch.packets[batch.packets["one_way"] & np.isin(batch.packets["proto"], [ICMP, ICMPV6])]
    return sum(source in collectors for source in errors[["src_high", "src_low"]].tolist())
