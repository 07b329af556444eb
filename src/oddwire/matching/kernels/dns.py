"""The names that DNS queries ask for (RFC 1035), byte for byte."""

from oddwire.matching.kernels.layout import DOT, Buffer, Events, Kind, add, begin, mark, put, put_byte
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, be16, u8

HEADER, RESPONSE, POINTER = 12, 0x80, 0xC0
LONGEST_NAME, MOST_LABELS, MOST_QUESTIONS = 255, 255, 16
LOCAL_PORTS = (5353, 5355)  # multicast DNS and LLMNR, which rules on DNS do not mean


@routine
def read(out: Events, origin: Record, data: Bytes, start: int, end: int) -> None:
    """Add an event for each question."""
    if end - start < HEADER or u8(data, start + 2) & RESPONSE or int(origin.dst_port) in LOCAL_PORTS:
        return
    at = start + HEADER
    for _ in range(min(be16(data, start + 4), MOST_QUESTIONS)):
        if at >= end or not begin(out, origin, Kind.DNS.value):
            return
        add(out, Buffer.PAYLOAD.value, data, start, end)
        at = _name(out, data, start, at, end) + 4


@inline
def _name(out: Events, data: Bytes, start: int, at: int, end: int) -> int:
    cursor, after = out.cursor[0], 0
    first = cursor.at + 1
    for _ in range(MOST_LABELS):
        length = u8(data, at) if at < end else POINTER
        if length == 0:
            mark(out, Buffer.QUERY.value, first if cursor.at >= first else put_byte(out, DOT), cursor.at)
            return after if after else at + 1
        if length >= POINTER and at + 2 <= end:
            at, after = start + (be16(data, at) & 0x3FFF), after if after else at + 2
        elif length < 64 and at + length < end and cursor.at - first < LONGEST_NAME:
            put_byte(out, DOT)
            put(out, data, at + 1, at + 1 + length)
            at += 1 + length
        else:
            break
    return end


@inline
def read_stream(out: Events, origin: Record, state: Record, data: Bytes) -> None:
    """Over TCP each message follows its length."""
    at = state.parsed - state.base
    while at + 2 <= len(data) and at + 2 + be16(data, at) <= len(data):
        read(out, origin, data, at + 2, at + 2 + be16(data, at))
        at += 2 + be16(data, at)
    state.parsed = state.scanned = state.base + at
