"""Names a flow's service from the first bytes of a message."""

import re
from collections.abc import Iterator

import numpy as np

from oddwire.packets.application.signatures import GREETED, RULES, SERVICES, UNKNOWN
from oddwire.packets.compiler import inline
from oddwire.packets.memory import Bytes, Record, Records, be64, record_type, u8
from oddwire.records.protocols import TCP, UDP

LONGEST_PATTERN = 16
DNS, HTTP, TLS, QUIC, SSH = map(SERVICES.index, ("dns", "http", "tls", "quic", "ssh"))
FTP, SMTP, POP3, IMAP, GREETING = map(SERVICES.index, ("ftp", "smtp", "pop3", "imap", GREETED))
VIOLATION, CLAIM = len(SERVICES), len(SERVICES) + 1  # stand in for the service of messages that have none

PATTERN = record_type(
    high="i8", low="i8", high_mask="i8", low_mask="i8", size="u1", service="u1", after="u1", proto="u1", port="i4"
)


def _values_and_masks(pattern: str) -> Iterator[tuple[int, int]]:
    for text, digits, mask in re.findall(r"'([^']*)'|([\w.]{2})(?:/(\w\w))?", pattern):
        yield from ((ord(char), 0xDF if char.isalpha() else 0xFF) for char in text)
        if digits:
            yield int(digits.replace(".", "0"), 16), int(mask or re.sub(r"\w", "f", digits).replace(".", "0"), 16)


def _patterns() -> Iterator[tuple[int, ...]]:
    for rule in RULES:
        for pattern in rule.patterns.split("|"):
            pairs = list(_values_and_masks(pattern))
            rows = bytes(value & mask for value, mask in pairs), bytes(mask for _, mask in pairs)
            halves = [int.from_bytes(row.ljust(16, b"\0")[at : at + 8], signed=True) for row in rows for at in (0, 8)]
            for port in rule.ports or (-1,):
                yield *halves, len(pairs), SERVICES.index(rule.service), SERVICES.index(rule.after), rule.proto, port


def _by_first_byte(patterns: Records) -> tuple[Records, Records]:
    """List the candidates for each protocol and first byte, and where each list starts."""
    first, proto = np.arange(512)[:, None] % 256, np.repeat([TCP, UDP], 256)[:, None]
    fits = (first & patterns["high_mask"] >> 56 == patterns["high"] >> 56 & 0xFF) & (proto == patterns["proto"])
    return np.nonzero(fits)[1].astype(np.int16), np.cumsum([0, *fits.sum(axis=1)]).astype(np.int32)


PATTERNS = np.array(list(_patterns()), PATTERN)
CANDIDATES, STARTS = _by_first_byte(PATTERNS)


@inline
def is_named(flow: Record) -> bool:
    return bool((flow.service != UNKNOWN) & (flow.service != GREETING))


@inline
def identify(flow: Record, ports: tuple[int, int], data: Bytes, at: int, size: int) -> int:
    high = low = 0
    if size >= LONGEST_PATTERN:
        high, low = be64(data, at), be64(data, at + 8)
    else:
        for place in range(LONGEST_PATTERN):
            high, low = high << 8 | low >> 56 & 0xFF, low << 8 | (u8(data, at + place) if place < size else 0)
    row = u8(data, at) + (0 if flow.proto == TCP else 256)
    for number in range(STARTS[row], STARTS[row + 1]):
        pattern = PATTERNS[CANDIDATES[number]]
        if (
            (high & pattern.high_mask == pattern.high)
            & (low & pattern.low_mask == pattern.low)
            & (pattern.size <= size)
            & ((pattern.after == UNKNOWN) | (pattern.after == flow.service))
            & ((pattern.port < 0) | (pattern.port == ports[0]) | (pattern.port == ports[1]))
        ):
            return int(pattern.service)
    return UNKNOWN
