"""Writes frames as pcap, or as pcapng, which alone can mix link types (IETF drafts opsawg-pcap and opsawg-pcapng)."""

import struct
from typing import BinaryIO

import numpy as np

from oddwire.packets.containers import (
    BYTE_ORDER_MAGIC,
    ENHANCED_PACKET_BLOCK,
    INTERFACE_BLOCK,
    PCAP_MICROSECONDS,
    PCAP_NANOSECONDS,
    SECTION_BLOCK,
    TIME_RESOLUTION_OPTION,
)
from oddwire.packets.framer import Chunk
from oddwire.packets.memory import Bytes, Records
from oddwire.readers.frames import Frames

BILLION = 10**9
SNAP_LENGTH = 1 << 18
TIME_BEFORE_FRAME = 16  # bytes, in both formats


def write_capture(frames: Frames, file: BinaryIO, *, pcapng: bool) -> None:
    """The file must be able to seek."""
    link_types = [link_type for link_type in frames.link_types if link_type >= 0]
    if pcapng or len(link_types) > 1:
        _write_pcapng(frames, link_types, file)
    else:
        _write_pcap(frames, link_types[0], file)


def _write_pcap(frames: Frames, link_type: int, file: BinaryIO) -> None:
    # Older tools know only microseconds, so finer times are written only where there are some.
    is_fine = any((_nanoseconds(chunk) % 1000).any() for chunk in frames)
    magic, longest = PCAP_NANOSECONDS if is_fine else PCAP_MICROSECONDS, SNAP_LENGTH
    file.seek(struct.calcsize(header := "<IHH8xII"))
    for chunk in frames:
        seconds, fraction = np.divmod(_nanoseconds(chunk), BILLION)
        captured = chunk.frames["captured"]
        heads = [seconds, fraction if is_fine else fraction // 1000, captured, chunk.frames["length"]]
        file.write(_records(chunk, heads, 4 * len(heads) + captured).data)
        longest = max(longest, captured.max())
    file.seek(0)
    file.write(struct.pack(header, magic, 2, 4, longest, link_type))


def _write_pcapng(frames: Frames, link_types: list[int], file: BinaryIO) -> None:
    file.write(struct.pack("<IIIHHqI", SECTION_BLOCK, 28, BYTE_ORDER_MAGIC, 1, 0, -1, 28))
    for link_type in link_types:
        file.write(struct.pack("<IIH6xHHB7xI", INTERFACE_BLOCK, 32, link_type, TIME_RESOLUTION_OPTION, 1, 9, 32))
    for chunk in frames:
        captured, interfaces = chunk.frames["captured"], np.searchsorted(link_types, chunk.frames["link_type"])
        sizes, (high, low) = 32 + (captured + 3) // 4 * 4, np.divmod(_nanoseconds(chunk), 1 << 32)
        kinds = np.full_like(sizes, ENHANCED_PACKET_BLOCK)
        blocks = _records(chunk, [kinds, sizes, interfaces, high, low, captured, chunk.frames["length"]], sizes)
        blocks.view("<u4")[np.cumsum(sizes) // 4 - 1] = sizes
        file.write(blocks.data)


def _nanoseconds(chunk: Chunk) -> Records:
    """Frames are timed in microseconds. Take the record's own time wherever, read as nanoseconds, it agrees."""
    coarse = chunk.frames["time"].clip(0).astype(np.uint64)
    stamps = chunk.data[chunk.frames["at"][:, None] - TIME_BEFORE_FRAME + np.arange(8)]
    times = coarse * 1000
    for order in ("<u4", ">u4"):
        high, low = stamps.view(order).astype(np.uint64).T
        for fine in (high * BILLION + low, high << 32 | low):
            times = np.where(fine // 1000 == coarse, fine, times)
    return times


def _records(chunk: Chunk, heads: list[Records], sizes: Records) -> Bytes:
    """Lay out records of these sizes: the words of `heads`, then the frame, then zeros."""
    words = np.column_stack([head.astype("<u4") for head in heads]).view(np.uint8)
    records, starts = np.zeros(sizes.sum(), np.uint8), np.cumsum(sizes) - sizes
    records[starts[:, None] + np.arange(words.shape[1])] = words
    source, target = (_mask(at, chunk.frames["captured"]) for at in (chunk.frames["at"], starts + words.shape[1]))
    records[: len(target)][target] = chunk.data[: len(source)][source]
    return records


def _mask(starts: Records, sizes: Records) -> Records:
    edges = np.column_stack([starts, starts + sizes]).ravel()
    return np.repeat(np.tile([False, True], len(starts)), np.diff(edges, prepend=0))
