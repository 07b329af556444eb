"""Writes addresses as text: dotted IPv4, and IPv6 in the form of RFC 5952."""

import numpy as np

from oddwire.packets.compiler import inline, kernel
from oddwire.packets.memory import Bytes, Records
from oddwire.records.protocols import IPV4_MAPPED

LONGEST_ADDRESS = 39
DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)
DOT, COLON, ZERO = b".:0"


@kernel
def write_addresses(is_ipv6: Records, highs: Records, lows: Records, offsets: Records, text: Bytes) -> None:
    offsets[0] = 0
    for row in range(len(lows)):
        offsets[row + 1] = write_address(text, offsets[row], is_ipv6[row], highs[row], lows[row])


@inline
def write_address(text: Bytes, at: int, is_ipv6: bool, high: int, low: int) -> int:
    """Return where the address ends. The byte after it is spoilt."""
    mapped = high == 0 and low >> 32 == IPV4_MAPPED >> 32
    if is_ipv6:
        at = _ipv6(text, at, high, low, 6 if mapped else 8)
    return _ipv4(text, at, low) if mapped else at


@inline
def _ipv4(text: Bytes, at: int, address: int) -> int:
    for shift in range(24, -1, -8):
        octet = address >> shift & 0xFF
        # Write every digit, and move on only from those that count: a branch here is often mispredicted.
        text[at] = ZERO + octet // 100
        at += octet >= 100
        text[at] = ZERO + octet // 10 % 10
        at += octet >= 10
        text[at] = ZERO + octet % 10
        text[at + 1] = DOT
        at += 2
    return at - 1


@inline
def _group(high: int, low: int, number: int) -> int:
    return (high if number < 4 else low) >> (48 - 16 * (number & 3)) & 0xFFFF


@inline
def _ipv6(text: Bytes, at: int, high: int, low: int, groups: int) -> int:
    gap_end, gap_size, run = 0, 1, 0
    for number in range(groups):
        run = run + 1 if _group(high, low, number) == 0 else 0
        if run > gap_size:
            gap_end, gap_size = number + 1, run
    for number in range(groups):
        if not gap_end - gap_size <= number < gap_end:
            group = _group(high, low, number)
            for shift in range(12, -1, -4):
                text[at] = DIGITS[group >> shift & 0xF]
                at += group >> shift != 0 or shift == 0
            text[at] = COLON
            at += number < 7
        elif number == gap_end - 1:
            text[at] = text[at + 1] = COLON
            at += 2 if gap_size == gap_end else 1
    return at
