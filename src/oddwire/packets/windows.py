"""Fixed-size buffers that put a stream's bytes in order. Where segments overlap, the bytes that came first stay."""

from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.memory import Bytes, Records, be64, copy_bytes, record_type, set_bytes, u8

# The first `size` bytes are in place. Up to `reach`, `held` says which others are.
EXTENT = record_type(size="i4", reach="i4")
EIGHT_ONES = 0x0101_0101_0101_0101


class Windows(NamedTuple):
    width: int
    extents: Records
    content: Bytes
    held: Bytes


def new_windows(count: int, width: int) -> Windows:
    return Windows(width, np.zeros(count, EXTENT), np.zeros(count * width, np.uint8), np.zeros(count * width, np.uint8))


@inline
def fill(windows: Windows, number: int, offset: int, data: Bytes, at: int, size: int) -> None:
    """Put data[at:at + size] at `offset`, as far as it fits and is new."""
    extent, base = windows.extents[number], number * windows.width
    first, end = max(offset, extent.size), min(offset + size, windows.width)
    if first >= end:
        return
    if first == extent.reach == extent.size:
        copy_bytes(windows.content, base + first, data, at + first - offset, end - first)
        extent.size = extent.reach = end
        return
    beyond = min(max(first, extent.reach), end)
    set_bytes(windows.held, base + extent.reach, max(beyond - extent.reach, 0), 0)
    set_bytes(windows.held, base + beyond, end - beyond, 1)
    copy_bytes(windows.content, base + beyond, data, at + beyond - offset, end - beyond)
    extent.reach = max(extent.reach, end)
    for place in range(first, beyond):
        if not windows.held[base + place]:
            windows.content[base + place], windows.held[base + place] = data[at + place - offset], 1
    _extend(windows, number)


@inline
def differs(windows: Windows, number: int, offset: int, data: Bytes, at: int, size: int) -> bool:
    """Whether data[at:at + size], put at `offset`, would contradict what is held."""
    extent, base = windows.extents[number], number * windows.width
    for place in range(max(offset, 0), min(offset + size, extent.reach)):
        is_held = (place < extent.size) | (windows.held[base + place] != 0)
        if is_held & (windows.content[base + place] != data[at + place - offset]):
            return True
    return False


@inline
def _extend(windows: Windows, number: int) -> None:
    extent = windows.extents[number]
    extent.size = _run_end(windows, number, extent.size, extent.reach, 1)


@inline
def _run_end(windows: Windows, number: int, place: int, limit: int, held: int) -> int:
    base = number * windows.width
    while place + 8 <= limit and be64(windows.held, base + place) == held * EIGHT_ONES:
        place += 8
    while place < limit and u8(windows.held, base + place) == held:
        place += 1
    return place


@inline
def after_gap(windows: Windows, number: int, limit: int) -> int:
    """Return the first place beyond the bytes in order that is held, or else `limit`."""
    extent = windows.extents[number]
    place = _run_end(windows, number, extent.size, min(extent.reach, limit), 0)
    return place if place < min(extent.reach, limit) else limit


@inline
def slide(windows: Windows, number: int, count: int) -> None:
    """Drop the first `count` bytes, which may be more than it holds."""
    extent, base = windows.extents[number], number * windows.width
    extent.size, extent.reach = max(extent.size - count, 0), max(extent.reach - count, 0)
    if extent.reach:
        copy_bytes(windows.content, base, windows.content, base + count, extent.reach)
        copy_bytes(windows.held, base, windows.held, base + count, extent.reach)
        _extend(windows, number)
