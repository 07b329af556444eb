"""Community ID version 1, with seed 0: the flow hash that Zeek, Suricata and Wireshark share.

SHA-1 (RFC 3174) is spelt out because hashlib would need a Python object for each flow. A flow's message always fits
one block, and many are hashed side by side so that the processor's vector units can do it.
"""

import numpy as np

from oddwire.packets.compiler import inline, kernel
from oddwire.packets.memory import Bytes, Record, Records, record_type
from oddwire.records.protocols import ICMP, ICMPV6, SCTP, TCP, UDP

ID_SIZE = 30  # "1:", then 20 bytes in base64
BASE64 = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8)
VERSION, COLON, PAD = b"1:="
WORD = 0xFFFF_FFFF
SIGN = -(1 << 63)

LANES, ROUNDS = 32, 80
INITIAL = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)
CONSTANTS = (0x5A827999, 0x6ED9EBA1, 0x8F1BBCDC, 0xCA62C1D6)

# The registers B to E are only earlier values of A, rotated, so `history` keeps A alone.
SCRATCH = record_type(words=("u4", (ROUNDS, LANES)), history=("u4", (ROUNDS + 5, LANES)))


@kernel
def write_community_ids(flows: Records, sides: Records, scratches: Records, text: Bytes) -> None:
    scratch = scratches[0]
    for first in range(0, len(flows), LANES):
        count = min(LANES, len(flows) - first)
        for lane in range(count):
            _message(scratch, lane, flows[first + lane], sides[first + lane, 0], sides[first + lane, 1])
        _sha1(scratch)
        for lane in range(count):
            _write(text, (first + lane) * ID_SIZE, scratch, lane)


@inline
def _comes_after(first: Record, second: Record) -> bool:
    if first.high != second.high:
        return bool(first.high ^ SIGN > second.high ^ SIGN)
    return bool(first.port > second.port if first.low == second.low else first.low ^ SIGN > second.low ^ SIGN)


@inline
def _push(scratch: Record, lane: int, count: int, value: int, bits: int) -> int:
    """Append the low `bits` of a value to a message of `count` 16-bit halves."""
    for shift in range(bits - 16, -1, -16):
        scratch.words[count >> 1, lane] |= (value >> shift & 0xFFFF) << (0 if count & 1 else 16)
        count += 1
    return count


@inline
def _message(scratch: Record, lane: int, flow: Record, first: Record, second: Record) -> None:
    if not flow.one_way and _comes_after(first, second):
        first, second = second, first
    for number in range(16):
        scratch.words[number, lane] = 0
    if flow.version == 4:
        count = _push(scratch, lane, 1, first.low << 32 | second.low & WORD, 64)
    else:
        count = 1
        for half in (first.high, first.low, second.high, second.low):
            count = _push(scratch, lane, count, half, 64)
    count = _push(scratch, lane, count, flow.proto << 8, 16)
    if flow.proto in (TCP, UDP, SCTP, ICMP, ICMPV6):
        count = _push(scratch, lane, count, first.port << 16 | second.port, 32)
    _push(scratch, lane, count, 0x8000, 16)
    scratch.words[15, lane] = 16 * count


@inline
def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & WORD


@inline
def _sha1(scratch: Record) -> None:
    words, history = scratch.words, scratch.history
    for t in range(16, ROUNDS):
        for lane in range(LANES):
            mixed = words[t - 3, lane] ^ words[t - 8, lane] ^ words[t - 14, lane] ^ words[t - 16, lane]
            words[t, lane] = _rotate(mixed, 1)
    for age in range(5):
        for lane in range(LANES):
            history[4 - age, lane] = _rotate(INITIAL[age], 2 if age > 1 else 0)
    for t in range(ROUNDS):
        stage = t // 20
        constant = CONSTANTS[stage]
        for lane in range(LANES):
            a, b = _rotate(history[t + 4, lane], 5), _rotate(history[t + 3, lane], 0)
            c, d, e = (
                _rotate(history[t + 2, lane], 30),
                _rotate(history[t + 1, lane], 30),
                _rotate(history[t, lane], 30),
            )
            mixed = d ^ b & (c ^ d) if stage == 0 else b & c | d & (b | c) if stage == 2 else b ^ c ^ d
            history[t + 5, lane] = a + mixed + e + words[t, lane] + constant


@inline
def _write(text: Bytes, at: int, scratch: Record, lane: int) -> None:
    text[at], text[at + 1] = VERSION, COLON
    at += 2
    pending = bits = 0
    for age in range(5):
        word = INITIAL[age] + _rotate(scratch.history[ROUNDS + 4 - age, lane], 30 if age > 1 else 0)
        pending, bits = pending << 32 | word & WORD, bits + 32
        while bits >= 6:
            bits -= 6
            text[at] = BASE64[pending >> bits & 63]
            at += 1
    text[at], text[at + 1] = BASE64[pending << (6 - bits) & 63], PAD
