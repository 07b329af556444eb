"""What rules are tried on: events, each with spans of bytes that lie in one arena."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np

from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, Records, copy_bytes, record_type


class Kind(IntEnum):
    OPENING = 0  # the first packet of one side of a flow
    DATAGRAM = auto()  # a packet of any protocol but TCP
    SEGMENT = auto()
    STREAM = auto()  # a reassembled run of one side's bytes
    HTTP = auto()
    DNS = auto()
    TLS = auto()
    FINGERPRINT = auto()  # a row of the tls table, which alone has JA4 and QUIC


class Buffer(IntEnum):
    PAYLOAD = 0
    METHOD = auto()
    URI = auto()
    RAW_URI = auto()
    PROTOCOL = auto()
    STATUS = auto()
    REASON = auto()
    FIRST_LINE = auto()
    START = auto()
    HEADER = auto()
    RAW_HEADER = auto()
    HEADER_NAMES = auto()
    HOST = auto()
    RAW_HOST = auto()
    USER_AGENT = auto()
    COOKIE = auto()
    REFERER = auto()
    ACCEPT = auto()
    ACCEPT_ENCODING = auto()
    ACCEPT_LANGUAGE = auto()
    CONNECTION = auto()
    CONTENT_TYPE = auto()
    CONTENT_LENGTH = auto()
    SERVER = auto()
    LOCATION = auto()
    BODY = auto()
    QUERY = auto()
    SERVER_NAME = auto()
    QUIC_NAME = auto()
    JA4 = auto()
    JA3 = auto()
    JA3_TEXT = auto()
    SUBJECT = auto()
    ISSUER = auto()
    SERIAL = auto()
    THUMBPRINT = auto()


KINDS, BUFFERS = len(Kind), len(Buffer)
DOT = ord(".")

# A batch is matched once it has so much. The arrays hold more, for all that one packet may complete.
BATCH_EVENTS, BATCH_BYTES = 1 << 15, 1 << 21
MOST_EVENTS, MOST_SPANS, MOST_BYTES = 1 << 17, 1 << 20, 1 << 25
EVENT_BYTES = 1 << 21  # more than all the buffers of one event

EVENT = record_type(
    time="i8",
    flow="i8",
    src_high="i8",  # of the sender
    src_low="i8",
    dst_high="i8",
    dst_low="i8",
    summary="i8",  # the payload's size, the TCP flags and the protocol, at bits 16, 8 and 0
    numbers="i8",  # TCP's sequence and acknowledgement numbers, or ICMP's header
    moment="i4",  # the events that one packet completes share it
    first_span="i4",
    old="i4",  # how many of a stream's bytes were tried before, and come again for matches that reach across
    first_segment="i4",  # the size of the first segment after those
    src_port="u2",
    dst_port="u2",
    spans="u1",
    kind="u1",
    service="u1",
    to_server="?",
    established="?",
)
SPAN = record_type(event="i4", start="i4", end="i4", lane="i2", buffer="u1")
CURSOR = record_type(events="i8", spans="i8", at="i8", moment="i8", dropped="i8", derive="i8")


class Events(NamedTuple):
    cursor: Records
    events: Records
    spans: Records
    content: Bytes
    wanted: Records  # by lane
    wanted_kinds: Records


def lane(kind: int, to_server: int, buffer: int) -> int:
    """Patterns are searched only in the lane that their rule looks at."""
    return (2 * kind + to_server) * BUFFERS + buffer


LANES = lane(KINDS, 0, 0)
_lane = inline(lane)


def new_events(wanted: Records, wanted_kinds: Records) -> Events:
    arrays = np.zeros(MOST_EVENTS, EVENT), np.zeros(MOST_SPANS, SPAN), np.zeros(MOST_BYTES, np.uint8)
    return Events(np.zeros(1, CURSOR), *arrays, wanted, wanted_kinds)


@routine
def begin(out: Events, origin: Record, kind: int) -> bool:
    """Add an event between the ends of `origin`, if a rule wants its kind. Spans then belong to it."""
    cursor = out.cursor[0]
    if not out.wanted_kinds[kind]:
        return False
    if cursor.events == MOST_EVENTS or cursor.spans + BUFFERS > MOST_SPANS or cursor.at + EVENT_BYTES > MOST_BYTES:
        cursor.dropped += 1
        return False
    out.events[cursor.events] = origin
    event = out.events[cursor.events]
    event.kind, event.moment, event.first_span, event.spans = kind, cursor.moment, cursor.spans, 0
    cursor.events += 1
    return True


@inline
def is_full(out: Events) -> bool:
    return bool(out.cursor[0].events >= BATCH_EVENTS or out.cursor[0].at >= BATCH_BYTES)


@inline
def latest(out: Events) -> Record:
    return out.events[out.cursor[0].events - 1]


@inline
def wants(out: Events, kind: int, to_server: int, buffer: int) -> bool:
    return bool(out.wanted[_lane(kind, int(to_server), buffer)])


@routine
def mark(out: Events, buffer: int, start: int, end: int) -> None:
    """Name some of the arena's bytes."""
    cursor, event = out.cursor[0], latest(out)
    number = _lane(event.kind, int(event.to_server), buffer)
    if out.wanted[number]:
        span = out.spans[cursor.spans]
        span.event, span.start, span.end, span.lane, span.buffer = cursor.events - 1, start, end, number, buffer
        cursor.spans += 1
        event.spans += 1


@routine
def put(out: Events, data: Bytes, start: int, end: int) -> int:
    """Append bytes to the arena, and return where they start."""
    cursor = out.cursor[0]
    copy_bytes(out.content, cursor.at, data, start, end - start)
    cursor.at += end - start
    return int(cursor.at - (end - start))


@inline
def put_byte(out: Events, byte: int) -> int:
    """Return where the next will go."""
    cursor = out.cursor[0]
    out.content[cursor.at] = byte
    cursor.at += 1
    return int(cursor.at)


@routine
def add(out: Events, buffer: int, data: Bytes, start: int, end: int) -> None:
    """Copy bytes as a buffer. A dot goes before them, for `dotprefix`."""
    if wants(out, latest(out).kind, latest(out).to_server, buffer):
        first = put_byte(out, DOT)
        put(out, data, start, end)
        mark(out, buffer, first, out.cursor[0].at)


@inline
def lower(byte: int) -> int:
    return byte | 0x20 if 0x41 <= byte <= 0x5A else byte


@inline
def digit(byte: int) -> int:
    """The value of a hexadecimal digit, or else 16."""
    return byte - 0x30 if 0x30 <= byte <= 0x39 else (byte | 0x20) - 0x57 if 0x61 <= byte | 0x20 <= 0x66 else 16
