"""IEEE 802.11 data frames, with or without a radiotap header."""

from oddwire.packets.compiler import inline
from oddwire.packets.layers import BAD_LINK, CUT_SHORT, LLC, left, step
from oddwire.packets.layout import Skip
from oddwire.packets.memory import Bytes, Record, le16, le32, u8

HAS_TIMER, HAS_FLAGS, MORE_PRESENCE = 1, 2, 1 << 31
PADDED, BAD_CHECKSUM = 0x20, 0x40

VERSION_AND_TYPE, DATA_FRAME, NULL_FUNCTION, QOS = 0x0F, 0x08, 0x40, 0x80
FOUR_ADDRESSES, PROTECTED, HT_CONTROL = 0x0300, 0x4000, 0x8000
AGGREGATE = 0x80
SUBFRAME_HEADER = 14


@inline
def frame(data: Bytes, packet: Record, has_radiotap: bool) -> int:
    radio_flags = _radiotap(data, packet) if has_radiotap else 0
    if radio_flags < 0:
        return radio_flags
    if radio_flags & BAD_CHECKSUM:
        return BAD_LINK
    if left(packet) < 2:
        return CUT_SHORT
    control = le16(data, packet.at)
    if control & VERSION_AND_TYPE != DATA_FRAME or control & NULL_FUNCTION:
        return -Skip.WIFI_WITHOUT_DATA.value
    if control & PROTECTED:
        return -Skip.WIFI_ENCRYPTED.value
    size = 30 if control & FOUR_ADDRESSES == FOUR_ADDRESSES else 24
    aggregate = False
    if control & QOS:
        if left(packet) < size + 2:
            return CUT_SHORT
        aggregate = u8(data, packet.at + size) & AGGREGATE != 0
        size += 6 if control & HT_CONTROL else 2
    if radio_flags & PADDED:
        size = (size + 3) & ~3
    return step(packet, size + SUBFRAME_HEADER * aggregate, LLC)


@inline
def _radiotap(data: Bytes, packet: Record) -> int:
    """Move past the header and return its flags field, or the reason to skip."""
    if left(packet) < 8 or left(packet) < le16(data, packet.at + 2):
        return CUT_SHORT
    size, present = le16(data, packet.at + 2), le32(data, packet.at + 4)
    if size < 8:
        return BAD_LINK
    field = 8
    while field + 4 <= size and le32(data, packet.at + field - 4) & MORE_PRESENCE:
        field += 4
    if present & HAS_TIMER:
        field = ((field + 7) & ~7) + 8
    return step(packet, size, u8(data, packet.at + field) if present & HAS_FLAGS and field < size else 0)
