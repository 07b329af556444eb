"""The headers of NetFlow v5, NetFlow v9 (RFC 3954) and IPFIX (RFC 7011), and how to tell them from other bytes."""

import re
from itertools import islice
from struct import Struct
from typing import NamedTuple

V5, V9, IPFIX = 5, 9, 10
V5_HEADER = Struct("!2xHIII4xHH")  # records, uptime, seconds, nanoseconds, engine, sampling
V9_HEADER = Struct("!4xII4xI")  # uptime, seconds, source id
IPFIX_HEADER = Struct("!2xHI4xI")  # length, seconds, observation domain
SET_HEADER = Struct("!HH")  # id, length
HEADERS = {V5: V5_HEADER, V9: V9_HEADER, IPFIX: IPFIX_HEADER}
SEQUENCE_AT = {V5: 16, V9: 12, IPFIX: 8}

V5_RECORD_SIZE = 48
LONGEST_MESSAGE = 0xFFFF
LONGEST_USUAL_SET = 1500
V9_START = re.compile(b"\x00\x09")
MOST_TRIES = 32
FIRST_DATA_SET = 256
TEMPLATE_SETS = {V9: (0, 1), IPFIX: (2, 3)}  # of flows, and of options

SFLOW_STARTS = tuple(bytes([0, 0, 0, version, 0, 0, 0, family]) for version in (2, 4, 5) for family in (1, 2))


class Header(NamedTuple):
    version: int
    seconds: int


def version_at(data: bytes, at: int) -> int | None:
    """The version of the header that starts here, if a whole one does."""
    version = int.from_bytes(data[at : at + 2])
    return version if version in HEADERS and at + HEADERS[version].size <= len(data) else None


def plausible_header(data: bytes, at: int = 0) -> Header | None:
    """Check all that can be checked of a message without its templates, up to the end of its first record or set."""
    if not (version := version_at(data, at)):
        return None
    body = at + HEADERS[version].size
    if version == V5:
        count, _, seconds, nanoseconds, _, _ = V5_HEADER.unpack_from(data, at)
        fits = 0 < count * V5_RECORD_SIZE <= LONGEST_MESSAGE and body + V5_RECORD_SIZE <= len(data)
        return Header(V5, seconds) if fits and nanoseconds < 10**9 else None
    length, seconds, _ = HEADERS[version].unpack_from(data, at)
    if version == IPFIX and length == IPFIX_HEADER.size:  # it may hold no set
        return Header(IPFIX, seconds) if body == len(data) or version_at(data, body) == IPFIX else None
    if body + SET_HEADER.size > len(data):
        return None
    set_id, size = SET_HEADER.unpack_from(data, body)
    end = min(len(data), at + length) if version == IPFIX else len(data)
    known = set_id >= FIRST_DATA_SET or set_id in TEMPLATE_SETS[version]
    return Header(version, seconds) if known and SET_HEADER.size <= size <= end - body else None


def session_of(data: bytes, port: int) -> int | None:
    """RFC 7011 ties templates to the transport session, and RFC 3954 to the address."""
    return port if version_at(data, 0) == IPFIX else None


def sequence_number(data: bytes, at: int, version: int) -> int:
    at += SEQUENCE_AT[version]
    return int.from_bytes(data[at : at + 4])


def is_past_v9(set_id: int, data: bytes, at: int) -> bool:
    """Whether the next message starts here, whose version is an id that no set has, or after a little padding."""
    return set_id in HEADERS or (set_id == 0 and any(plausible_header(data, at + gap) for gap in (1, 2, 3)))


def hides_v9(data: bytes, at: int, size: int, seconds: int) -> bool:
    """Whether what passes for a very long set is damage, with later messages inside it."""
    if size <= LONGEST_USUAL_SET:
        return False
    headers = (
        plausible_header(data, found.start()) for found in islice(V9_START.finditer(data, at, at + size), MOST_TRIES)
    )
    return any(header and 0 <= header.seconds - seconds <= 60 for header in headers)


def is_sflow(data: bytes) -> bool:
    return data.startswith(SFLOW_STARTS)
