"""Keeps the first payload bytes of each direction of a flow, for TCP in sequence order."""

from oddwire.packets.compiler import inline
from oddwire.packets.connection import distance, stream_position
from oddwire.packets.layers import left
from oddwire.packets.memory import Bytes, Record, copy_bytes
from oddwire.packets.windows import Windows, fill, new_windows
from oddwire.records.protocols import TCP


def new_payloads(flows: int, width: int) -> Windows:
    """Two windows for each flow. With no width, nothing is kept."""
    return new_windows(2 * flows if width else 0, width)


@inline
def keep(payloads: Windows, row: int, data: Bytes, packet: Record, sender: Record) -> None:
    offset = distance(0, stream_position(packet, sender)) if packet.proto == TCP else payloads.extents[row].size
    fill(payloads, row, offset, data, packet.at, left(packet))


@inline
def copy_row(target: Windows, target_row: int, source: Windows, row: int) -> None:
    size = target.extents[target_row].size = source.extents[row].size
    copy_bytes(target.content, target_row * target.width, source.content, row * source.width, size)
