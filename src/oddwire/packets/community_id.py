"""Community ID version 1, with seed 0: the flow hash that Zeek, Suricata and Wireshark share.

SHA-1 (RFC 3174) is spelt out because hashlib would need a Python object for each flow.
A flow's message always fits one block.
"""

import numpy as np

from oddwire.packets.compiler import inline, kernel
from oddwire.packets.memory import Bytes, Record, Records
from oddwire.records.protocols import ICMP, ICMPV6, SCTP, TCP, UDP

ID_SIZE = 30  # "1:", then 20 bytes in base64
SCHEDULE_SIZE = 80
BASE64 = np.frombuffer(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", np.uint8)
VERSION, COLON, PAD = b"1:="
WORD = 0xFFFF_FFFF
SIGN = -(1 << 63)
INITIAL = (0x67452301, 0xEFCDAB89, 0x98BADCFE, 0x10325476, 0xC3D2E1F0)


@kernel
def write_community_ids(flows: Records, sides: Records, words: Records, text: Bytes) -> None:
    for row in range(len(flows)):
        _message(words, flows[row], sides[row, 0], sides[row, 1])
        _write(text, row * ID_SIZE, _sha1(words))


@inline
def _comes_after(first: Record, second: Record) -> bool:
    if first.high != second.high:
        return bool(first.high ^ SIGN > second.high ^ SIGN)
    return bool(first.port > second.port if first.low == second.low else first.low ^ SIGN > second.low ^ SIGN)


@inline
def _push(words: Records, count: int, value: int, bits: int) -> int:
    """Append the low `bits` of a value to a message of `count` 16-bit halves."""
    for shift in range(bits - 16, -1, -16):
        words[count >> 1] |= (value >> shift & 0xFFFF) << (0 if count & 1 else 16)
        count += 1
    return count


@inline
def _message(words: Records, flow: Record, first: Record, second: Record) -> None:
    if not flow.one_way and _comes_after(first, second):
        first, second = second, first
    for number in range(16):
        words[number] = 0
    if flow.version == 4:
        count = _push(words, 1, first.low << 32 | second.low & WORD, 64)
    else:
        count = 1
        for half in (first.high, first.low, second.high, second.low):
            count = _push(words, count, half, 64)
    count = _push(words, count, flow.proto << 8, 16)
    if flow.proto in (TCP, UDP, SCTP, ICMP, ICMPV6):
        count = _push(words, count, first.port << 16 | second.port, 32)
    _push(words, count, 0x8000, 16)
    words[15] = 16 * count


@inline
def _rotate(word: int, bits: int) -> int:
    return (word << bits | word >> (32 - bits)) & WORD


@inline
def _sha1(words: Records) -> tuple[int, int, int, int, int]:
    for t in range(16, SCHEDULE_SIZE):
        words[t] = _rotate(words[t - 3] ^ words[t - 8] ^ words[t - 14] ^ words[t - 16], 1)
    a, b, c, d, e = INITIAL
    for t in range(20):
        a, b, c, d, e = _round(a, b, c, d, e + words[t] + 0x5A827999 + (d ^ b & (c ^ d)))
    for t in range(20, 40):
        a, b, c, d, e = _round(a, b, c, d, e + words[t] + 0x6ED9EBA1 + (b ^ c ^ d))
    for t in range(40, 60):
        a, b, c, d, e = _round(a, b, c, d, e + words[t] + 0x8F1BBCDC + (b & c | d & (b | c)))
    for t in range(60, 80):
        a, b, c, d, e = _round(a, b, c, d, e + words[t] + 0xCA62C1D6 + (b ^ c ^ d))
    h0, h1, h2, h3, h4 = INITIAL
    return ((h0 + a) & WORD, (h1 + b) & WORD, (h2 + c) & WORD, (h3 + d) & WORD, (h4 + e) & WORD)


@inline
def _round(a: int, b: int, c: int, d: int, mixed: int) -> tuple[int, int, int, int, int]:
    return (_rotate(a, 5) + mixed) & WORD, a, _rotate(b, 30), c, d


@inline
def _write(text: Bytes, at: int, digest: tuple[int, int, int, int, int]) -> None:
    text[at], text[at + 1] = VERSION, COLON
    at += 2
    pending = bits = 0
    for word in digest:
        pending, bits = pending << 32 | word, bits + 32
        while bits >= 6:
            bits -= 6
            text[at] = BASE64[pending >> bits & 63]
            at += 1
    text[at], text[at + 1] = BASE64[pending << (6 - bits) & 63], PAD
