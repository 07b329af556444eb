"""Tests on text, eight bytes at a time where they can be."""

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.memory import Bytes, u8

EACH_BYTE = 0x0101_0101_0101_0101
HIGH_BITS = 0x80 * EACH_BYTE - (1 << 64)

# By its first byte, a printable character's size in UTF-8 and the range of its second byte (RFC 3629, section 4).
SEQUENCES = np.zeros((256, 3), np.uint8)
SEQUENCES[0x20:0x7F], SEQUENCES[0xC2:0xE0] = (1, 0, 0), (2, 0x80, 0xBF)
SEQUENCES[0xE0:0xF0], SEQUENCES[0xF0:0xF5] = (3, 0x80, 0xBF), (4, 0x80, 0xBF)
SEQUENCES[[0xE0, 0xF0], 1], SEQUENCES[[0xED, 0xF4], 2] = (0xA0, 0x90), (0x9F, 0x8F)


@inline
def has_byte(eight: int, byte: int) -> bool:
    others = eight ^ byte * EACH_BYTE
    return (others - EACH_BYTE) & ~others & HIGH_BITS != 0


@inline
def has_special(eight: int) -> bool:
    """Whether any byte is not printable ASCII."""
    return (eight | (eight - 0x20 * EACH_BYTE) | (eight + EACH_BYTE)) & HIGH_BITS != 0


@inline
def sequence_size(data: Bytes, at: int, end: int) -> int:
    """Return the size of a printable character, or 0 if none starts here."""
    first = u8(data, at)
    size, low, high = int(SEQUENCES[first, 0]), int(SEQUENCES[first, 1]), int(SEQUENCES[first, 2])
    for place in range(at + 1, at + size):
        if place >= end or not low <= u8(data, place) <= high:
            return 0
        low, high = 0x80, 0xBF
    return size
