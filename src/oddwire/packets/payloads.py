"""Keeps the first payload bytes of each direction of a flow, for TCP in sequence order."""

from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.connection import SEQUENCE_MASK
from oddwire.packets.layers import left
from oddwire.packets.memory import Bytes, Record, Records, copy_bytes, record_type
from oddwire.records.protocols import SYN, TCP

PAYLOAD_BYTES = 256

# `size` bytes are in place. One more stretch may wait beyond a gap.
EXTENT = record_type(size="i2", ahead_start="i2", ahead_end="i2")


class Payloads(NamedTuple):
    """Two rows for each flow. With no rows, nothing is kept."""

    extents: Records
    content: Bytes


def new_payloads(flows: int) -> Payloads:
    return Payloads(np.zeros(2 * flows, EXTENT), np.zeros((2 * flows, PAYLOAD_BYTES), np.uint8))


@inline
def keep(payloads: Payloads, row: int, data: Bytes, packet: Record, sender: Record) -> None:
    extent = payloads.extents[row]
    start = int(extent.size)
    if packet.proto == TCP:
        start = (packet.seq + (packet.flags & SYN != 0) - sender.base_seq) & SEQUENCE_MASK
    end = min(start + left(packet), PAYLOAD_BYTES)
    first_new = max(start, extent.size)
    if first_new >= end:
        return
    copy_bytes(payloads.content, row * PAYLOAD_BYTES + first_new, data, packet.at + first_new - start, end - first_new)
    if start <= extent.size:
        extent.size = max(end, extent.ahead_end) if extent.ahead_start <= end else end
    elif extent.ahead_end <= extent.size:
        extent.ahead_start, extent.ahead_end = start, end
    elif start <= extent.ahead_end and extent.ahead_start <= end:
        extent.ahead_start, extent.ahead_end = (min(start, extent.ahead_start), max(end, extent.ahead_end))


@inline
def copy_row(target: Payloads, target_row: int, source: Payloads, row: int) -> None:
    target.extents[target_row] = source.extents[row]
    size = source.extents[row].size
    copy_bytes(target.content, target_row * PAYLOAD_BYTES, source.content, row * PAYLOAD_BYTES, size)
