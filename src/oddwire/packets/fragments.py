"""Reassembles IP datagrams. Where fragments overlap, the bytes that came first stay."""

from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.layers import left
from oddwire.packets.layout import PACKET, SECOND
from oddwire.packets.memory import Bytes, Record, Records, clear, copy_bytes, record_type

MOST_DATAGRAMS = 1024
MOST_PIECES = 128  # the longest datagram takes 119 at the smallest MTU in common use, 576
LONGEST_DATAGRAM = 1 << 16
PATIENCE = 30 * SECOND  # as Linux waits for IPv4
UNIT = 8  # fragment offsets count in these
NONE = -1

DATAGRAM = record_type(
    piece_count="i8",
    frames="i8",  # more than its pieces when those were themselves reassembled
    size="i8",  # known once the last fragment has come
    readable="i8",  # where the snap length first cut it
    units_held="i8",
    units_cleared="i8",
)
PIECE = record_type(time="i8", ip_bytes="i8")
RING = record_type(oldest="i8", next="i8", complete="i8")


class Fragments(NamedTuple):
    """Datagrams in a ring, in order of first arrival. One with no pieces is a free place."""

    ring: Records
    ids: Records
    datagrams: Records
    headers: Records
    pieces: Records
    held: Records
    content: Bytes


def new_fragments() -> Fragments:
    return Fragments(
        ring=np.array([(0, 0, NONE)], RING),
        ids=np.zeros(MOST_DATAGRAMS, np.uint32),
        datagrams=np.zeros(MOST_DATAGRAMS, DATAGRAM),
        headers=np.zeros(MOST_DATAGRAMS, PACKET),
        pieces=np.zeros((MOST_DATAGRAMS, MOST_PIECES), PIECE),
        held=np.zeros((MOST_DATAGRAMS, LONGEST_DATAGRAM // UNIT), np.bool_),
        content=np.zeros(MOST_DATAGRAMS * LONGEST_DATAGRAM, np.uint8),
    )


@inline
def hold(fragments: Fragments, data: Bytes, packet: Record, frames: int) -> bool:
    """Keep a fragment until its datagram is due. False if it reaches past any datagram's end."""
    start = int(packet.fragment_at)
    stop = start + packet.end - packet.at
    if stop > LONGEST_DATAGRAM:
        return False
    place = _place(fragments, packet)
    datagram = fragments.datagrams[place]
    piece = fragments.pieces[place, datagram.piece_count]
    piece.time, piece.ip_bytes = packet.time, packet.ip_bytes
    datagram.piece_count += 1
    datagram.frames += frames
    if start == 0:
        fragments.headers[place].proto = packet.proto  # in IPv6 only the first fragment's counts
    if not packet.more_fragments and datagram.size == 0:
        datagram.size = stop
    if packet.captured_end < packet.end:
        datagram.readable = min(datagram.readable, start + left(packet))
    _fill(fragments, place, data, packet)
    if datagram.piece_count == MOST_PIECES or 0 < datagram.size <= datagram.units_held * UNIT:
        fragments.ring[0].complete = place
    return True


@inline
def _place(fragments: Fragments, packet: Record) -> int:
    ring = fragments.ring[0]
    for age in range(ring.next - ring.oldest):
        place = (ring.next - 1 - age) % MOST_DATAGRAMS
        if (
            fragments.ids[place] == packet.fragment_id
            and fragments.datagrams[place].piece_count > 0
            and _same_datagram(fragments.headers[place], packet)
        ):
            return int(place)
    place = ring.next % MOST_DATAGRAMS
    ring.next += 1
    fragments.ids[place] = packet.fragment_id
    fragments.headers[place] = packet
    clear(fragments.datagrams[place])
    fragments.datagrams[place].readable = LONGEST_DATAGRAM
    return int(place)


@inline
def _same_datagram(first: Record, packet: Record) -> bool:
    return bool(
        (first.src_low == packet.src_low)
        & (first.dst_low == packet.dst_low)
        & (first.src_high == packet.src_high)
        & (first.dst_high == packet.dst_high)
        & (first.version == packet.version)
        & ((first.proto == packet.proto) | (packet.version == 6))
    )


@inline
def _fill(fragments: Fragments, place: int, data: Bytes, packet: Record) -> None:
    datagram = fragments.datagrams[place]
    first = packet.fragment_at // UNIT
    count = (packet.end - packet.at + (0 if packet.more_fragments else UNIT - 1)) // UNIT
    while datagram.units_cleared < first + count:
        fragments.held[place, datagram.units_cleared] = False
        datagram.units_cleared += 1
    for unit in range(first, first + count):
        at = packet.at + (unit - first) * UNIT
        if not fragments.held[place, unit] and at < packet.captured_end:
            size = min(UNIT, packet.captured_end - at)
            copy_bytes(fragments.content, place * LONGEST_DATAGRAM + unit * UNIT, data, at, size)
        fragments.held[place, unit] = True
    while datagram.units_held < datagram.units_cleared and fragments.held[place, datagram.units_held]:
        datagram.units_held += 1


@inline
def due(fragments: Fragments, now: int, finishing: bool) -> int:
    """Return a datagram that is complete or can wait no longer, or NONE."""
    ring = fragments.ring[0]
    if ring.complete != NONE or ring.oldest == ring.next:
        return int(ring.complete)
    oldest = ring.oldest % MOST_DATAGRAMS
    full = ring.next - ring.oldest >= MOST_DATAGRAMS - 1  # a tunnel's datagram may hold one more fragment
    return int(oldest) if finishing or full or abs(now - fragments.headers[oldest].time) > PATIENCE else NONE


@inline
def rebuild(fragments: Fragments, place: int, arena: Bytes, at: int, packet: Record) -> None:
    """Copy a datagram, up to its first hole, to arena[at:] and describe it in `packet`."""
    datagram, header = fragments.datagrams[place], fragments.headers[place]
    size = datagram.size if datagram.size else datagram.units_cleared * UNIT
    readable = min(size, datagram.readable, datagram.units_held * UNIT)
    copy_bytes(arena, at, fragments.content, place * LONGEST_DATAGRAM, readable)
    packet.time, packet.ip_bytes = header.time, header.ip_bytes
    packet.src_high, packet.src_low = header.src_high, header.src_low
    packet.dst_high, packet.dst_low = header.dst_high, header.dst_low
    packet.version, packet.proto, packet.rebuilt = header.version, header.proto, True
    packet.at, packet.captured_end, packet.end = at, at + readable, at + size


@inline
def release(fragments: Fragments, place: int) -> None:
    ring = fragments.ring[0]
    ring.complete = NONE
    fragments.datagrams[place].piece_count = 0
    while ring.oldest < ring.next and fragments.datagrams[ring.oldest % MOST_DATAGRAMS].piece_count == 0:
        ring.oldest += 1
