"""The server name and the certificate of a TLS handshake (RFCs 5246 and 8446)."""

from oddwire.matching.kernels.callbacks import call
from oddwire.matching.kernels.layout import (
    EVENT_BYTES,
    MOST_BYTES,
    Buffer,
    Events,
    Kind,
    add,
    begin,
    latest,
    mark,
    put,
    wants,
)
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, be16, be32, u8

IN_CLEAR, GREETED, CIPHERED = range(3)
CHANGE_CIPHER, HANDSHAKE, APPLICATION_DATA, HEARTBEAT = 20, 22, 23, 24
CLIENT_HELLO, CERTIFICATE, SERVER_NAME = 1, 11, 0
RECORD_HEADER, MESSAGE_HEADER, SESSION_ID_AT, FIRST_CERTIFICATE = 5, 4, 38, 10
LONGEST_MESSAGE = 1 << 16


@routine
def read(out: Events, origin: Record, state: Record, other: Record, data: Bytes) -> None:
    while state.scanned - state.base + RECORD_HEADER <= len(data):
        at = state.scanned - state.base
        kind, size = u8(data, at), be16(data, at + 3)
        if not CHANGE_CIPHER <= kind <= HEARTBEAT or u8(data, at + 1) != 3:
            state.parsed = state.scanned = state.base + len(data)
            return
        if kind == APPLICATION_DATA and state.phase != IN_CLEAR and other.phase != IN_CLEAR:
            state.encrypted = other.encrypted = True
        is_readable = kind == HANDSHAKE and state.phase != CIPHERED
        if is_readable and at + RECORD_HEADER + size > len(data):
            return
        state.scanned += RECORD_HEADER + size
        state.owed -= size
        state.phase = GREETED if is_readable else CIPHERED if kind == CHANGE_CIPHER else state.phase
        if is_readable and state.owed <= 0 and out.wanted_kinds[Kind.TLS.value]:
            state.owed = _messages(out, origin, data, state.parsed - state.base, state.scanned - state.base)
        if not is_readable or state.owed <= 0 or state.scanned - state.parsed > LONGEST_MESSAGE:
            state.parsed, state.owed = state.scanned, 0


@inline
def _messages(out: Events, origin: Record, data: Bytes, start: int, end: int) -> int:
    """Join these records. Return what their last message lacks, and if that is nothing, add the events."""
    cursor, joined = out.cursor[0], out.content
    first, at = cursor.at, start
    if first + EVENT_BYTES > MOST_BYTES:
        return 0
    while at + RECORD_HEADER <= end:
        stop = min(at + RECORD_HEADER + be16(data, at + 3), end)
        put(out, data, at + RECORD_HEADER, stop)
        at = stop
    at, last, found = first, cursor.at, -1
    while at + MESSAGE_HEADER <= last:
        found = at if found < 0 and u8(joined, at) in (CLIENT_HELLO, CERTIFICATE) else found
        at += MESSAGE_HEADER + (be32(joined, at) & 0xFFFFFF)
    if at != last:
        cursor.at = first
        return int(at - last if at > last else MESSAGE_HEADER - (last - at))
    if found >= 0 and begin(out, origin, Kind.TLS.value):
        add(out, Buffer.PAYLOAD.value, data, start, end)
        if u8(joined, found) == CLIENT_HELLO:
            _hello(out, found, last)
            _derive(out, Buffer.JA3.value, Buffer.JA3_TEXT.value, found, last)
        elif found + FIRST_CERTIFICATE < last:  # the sender's own
            at = found + FIRST_CERTIFICATE
            stop = min(at + (be32(joined, at - 4) & 0xFFFFFF), last)
            _derive(out, Buffer.SUBJECT.value, Buffer.THUMBPRINT.value, at, stop)
    return 0


@inline
def _hello(out: Events, at: int, end: int) -> None:
    data, at = out.content, at + SESSION_ID_AT
    for width in (1, 2, 1):  # the session id, the ciphers, the compression methods
        at += width + (0 if at + width > end else u8(data, at) if width == 1 else be16(data, at))
    at += 2
    while at + 9 <= end:
        if be16(data, at) == SERVER_NAME:
            add(out, Buffer.SERVER_NAME.value, data, at + 9, min(at + 9 + be16(data, at + 7), end))
            return
        at += 4 + be16(data, at + 2)


@routine
def _derive(out: Events, first: int, last: int, start: int, end: int) -> None:
    """Have Python make these buffers from the arena's bytes."""
    cursor = out.cursor[0]
    for buffer in range(first, last + 1):
        if wants(out, Kind.TLS.value, latest(out).to_server, buffer):
            size = call(cursor.derive, buffer, start, end, cursor.at)
            if size >= 0:
                mark(out, buffer, cursor.at, cursor.at + size)
                cursor.at += size
