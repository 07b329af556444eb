"""Cuts a stream into HTTP/1 messages (RFC 9112). Each is one event, with its head and the start of its body."""

from oddwire.matching.kernels.callbacks import call
from oddwire.matching.kernels.http_head import RESPONSE, add_head, framing, number_at
from oddwire.matching.kernels.layout import Buffer, Events, Kind, add, begin, mark, put, wants
from oddwire.packets.application.lines import CR, LF, NO_LINE, SPACE, line
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, be32, u8

AT_HEAD, IN_BODY, IN_CHUNKS, UNTIL_CLOSE = range(4)
LONGEST_HEAD, LONGEST_BODY = 1 << 16, 100 << 10
LONGEST_METHOD = 20
HEAD = int.from_bytes(b"HEAD")


@routine
def read(out: Events, origin: Record, state: Record, other: Record, data: Bytes, last: bool) -> None:
    end = state.base + len(data)
    while state.phase != AT_HEAD or _head(state, other, data, last):
        whole = _body(state, data)
        waits = wants(out, Kind.HTTP.value, origin.to_server, Buffer.BODY.value) and end - state.owed < LONGEST_BODY
        if not state.reported and (whole or last or not waits):
            _report(out, origin, state, data)
        if state.reported:
            state.parsed = state.scanned
        if not whole:
            return
        state.phase, state.reported = AT_HEAD, False


@inline
def _head(state: Record, other: Record, data: Bytes, last: bool) -> bool:
    """Return whether a head is whole, and if so note how its body ends."""
    start = state.parsed - state.base
    while start < len(data) and not _may_start(data, start):  # empty lines, trailers, or the rest of a lost message
        next_line = line(data, start, len(data))[1]
        start = len(data) if next_line == NO_LINE or next_line - start > 2 else next_line
    state.parsed = state.base + start
    at, whole = max(state.scanned - state.base, start), False
    while at < len(data) and not whole:
        text_end, next_line = line(data, at, len(data))
        text_end -= text_end > start and u8(data, text_end - 1) == CR  # it may have come with an earlier segment
        whole = next_line != NO_LINE and text_end > start and u8(data, text_end - 1) == LF
        at = len(data) if next_line == NO_LINE else next_line
    state.scanned = state.owed = state.base + at
    if at - start < 12 or not (whole or last or at - start >= LONGEST_HEAD):
        state.parsed = state.scanned if whole else state.parsed
        return False

    length, chunked, state.encoded = framing(data, start, at)
    if be32(data, start) == RESPONSE:
        status = number_at(data, start + 9, start + 12, 10)
        if other.asked_head or status < 200 or status in (204, 304):
            length, chunked = 0, False
    else:
        state.asked_head, length = be32(data, start) == HEAD, max(length, 0)
    state.phase = IN_CHUNKS if chunked else UNTIL_CLOSE if length < 0 else IN_BODY
    state.scanned += length if state.phase == IN_BODY else 0
    return True


@inline
def _may_start(data: Bytes, start: int) -> bool:
    """A method and a space, or the name of the protocol, as far as they have come."""
    for at in range(start, min(start + LONGEST_METHOD, len(data))):
        byte = u8(data, at)
        if not (0x41 <= byte & 0xDF <= 0x5A or (at > start and byte in (0x2D, 0x5F))):
            return at - start >= 3 and (byte in (SPACE, 9) or (at - start == 4 and be32(data, start) == RESPONSE))
    return len(data) - start < LONGEST_METHOD


@inline
def _body(state: Record, data: Bytes) -> bool:
    """Pass over as much as has come, and return whether that is all."""
    if state.phase == IN_BODY:
        return bool(state.scanned <= state.base + len(data))
    if state.phase == UNTIL_CLOSE:
        state.scanned = state.base + len(data)
        return False
    while True:
        start, size = _chunk(data, state.scanned - state.base)
        if start == NO_LINE:
            return bool(state.base + len(data) - state.scanned > 1024)  # no size is so long
        state.scanned = state.base + start + size
        if size == 0:
            return True


@routine
def _chunk(data: Bytes, at: int) -> tuple[int, int]:
    """Return where a chunk's data starts, or NO_LINE, and its size."""
    text_end, next_line = line(data, at, len(data))
    if text_end == at and next_line != NO_LINE:
        at = next_line
        text_end, next_line = line(data, at, len(data))
    return next_line, number_at(data, at, text_end, 16)


@inline
def _report(out: Events, origin: Record, state: Record, data: Bytes) -> None:
    state.reported = True
    if not begin(out, origin, Kind.HTTP.value):
        return
    start, at, end = state.parsed - state.base, state.owed - state.base, min(state.scanned - state.base, len(data))
    add(out, Buffer.PAYLOAD.value, data, start, end)
    add_head(out, data, start, at)
    if at >= end or not wants(out, Kind.HTTP.value, origin.to_server, Buffer.BODY.value):
        return
    cursor = out.cursor[0]
    first = cursor.at
    while at < end:
        at, size = _chunk(data, at) if state.phase == IN_CHUNKS else (at, end - at)
        if at == NO_LINE or size == 0:
            break
        put(out, data, at, min(at + size, len(data)))
        at += size
    inflated = call(cursor.derive, Buffer.BODY.value, first, cursor.at, first) if state.encoded else -1
    cursor.at = first + (inflated if inflated >= 0 else min(cursor.at - first, LONGEST_BODY))
    mark(out, Buffer.BODY.value, first, cursor.at)
