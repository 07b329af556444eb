"""Finds the frames in the bytes of a pcap or pcapng file (IETF drafts opsawg-pcap and opsawg-pcapng)."""

from enum import IntEnum

from oddwire.packets.compiler import inline, kernel
from oddwire.packets.layout import NO_TIME, SECOND
from oddwire.packets.memory import Bytes, Record, Records, be16, be32, le16, le32, record_type, u8

LONGEST_FRAME = 1 << 20  # twice the largest that Linux's BIG TCP hands to a capture
LONGEST_BLOCK = 16 << 20  # as in libpcap
MOST_INTERFACES = 1 << 16
LAST_SECOND = 7_258_118_399  # of the year 2199, as for logs; it leaves room to reckon with times
BROKEN_BLOCK = -1  # in place of a link type

PCAP_MICROSECONDS, PCAP_NANOSECONDS, PCAP_MODIFIED = 0xA1B2C3D4, 0xA1B23C4D, 0xA1B2CD34
PCAP_HEADER = 24
SECTION_BLOCK, BYTE_ORDER_MAGIC = 0x0A0D0D0A, 0x1A2B3C4D
INTERFACE_BLOCK, OBSOLETE_PACKET_BLOCK, SIMPLE_PACKET_BLOCK, ENHANCED_PACKET_BLOCK = (1, 2, 3, 6)
TIME_RESOLUTION_OPTION, TIME_OFFSET_OPTION = 9, 14
SMALLEST_RECORD = 12

UNKNOWN, PCAP, PCAPNG = 0, 1, 2


class Damage(IntEnum):
    NONE = 0
    NOT_A_CAPTURE = 1
    FRAME_TOO_LONG = 2
    BLOCK_TOO_LONG = 3
    BAD_BLOCK_LENGTH = 4
    TOO_MANY_INTERFACES = 5
    UNKNOWN_VERSION = 6


CONTAINER = record_type(
    format="i8",
    big_endian="?",
    record_header="i8",
    interface_count="i8",
    frame_count="i8",  # found by the current call
    damage="i8",
    time="i8",  # of the latest frame that had one
    first_seen="i8",
    last_seen="i8",
    frames="i8",
    bytes="i8",
    untimed="i8",
    truncated="i8",
)
INTERFACE = record_type(link_type="i8", snap_length="i8", ticks_per_second="i8", offset_seconds="i8")


@kernel
def find_frames(data: Bytes, at: int, end: int, containers: Records, interfaces: Records, frames: Records) -> int:
    """Fill `frames` from the whole records in data[at:end]. Return where the first unread record starts."""
    container = containers[0]
    container.frame_count = 0
    while container.frame_count < len(frames) and end - at >= SMALLEST_RECORD:
        # A file header may come anywhere, since people join captures with cat.
        if _starts_pcap(data, at):
            size = _pcap_header(data, at, end, container, interfaces[0])
        elif _starts_section(data, at) or container.format == PCAPNG:
            size = _block(data, at, end, container, interfaces, frames[container.frame_count])
        elif container.format == PCAP:
            size = _pcap_record(data, at, end, container, interfaces[0], frames[container.frame_count])
        else:
            size = _refuse(container, Damage.NOT_A_CAPTURE)
        if size == 0:
            break
        at += size
    return at


@inline
def _refuse(container: Record, damage: Damage) -> int:
    container.damage = damage.value
    return 0


@inline
def _half(data: Bytes, at: int, container: Record) -> int:
    return be16(data, at) if container.big_endian else le16(data, at)


@inline
def _word(data: Bytes, at: int, container: Record) -> int:
    return be32(data, at) if container.big_endian else le32(data, at)


@inline
def _is_pcap_magic(magic: int) -> bool:
    return (magic == PCAP_MICROSECONDS) | (magic == PCAP_NANOSECONDS) | (magic == PCAP_MODIFIED)


@inline
def _starts_pcap(data: Bytes, at: int) -> bool:
    if _is_pcap_magic(le32(data, at)):
        return le16(data, at + 4) == 2
    return _is_pcap_magic(be32(data, at)) and be16(data, at + 4) == 2


@inline
def _starts_section(data: Bytes, at: int) -> bool:
    if be32(data, at) != SECTION_BLOCK:
        return False
    return (be32(data, at + 8) == BYTE_ORDER_MAGIC) | (le32(data, at + 8) == BYTE_ORDER_MAGIC)


@inline
def _pcap_header(data: Bytes, at: int, end: int, container: Record, interface: Record) -> int:
    if end - at < PCAP_HEADER:
        return 0
    container.format = PCAP
    container.big_endian = _is_pcap_magic(be32(data, at))
    magic = _word(data, at, container)
    container.record_header = 24 if magic == PCAP_MODIFIED else 16
    interface.ticks_per_second = 1000 * SECOND if magic == PCAP_NANOSECONDS else SECOND
    interface.link_type = _word(data, at + 20, container) & 0xFFFF  # the upper bits describe the FCS
    return PCAP_HEADER


@inline
def _pcap_record(data: Bytes, at: int, end: int, container: Record, interface: Record, frame: Record) -> int:
    captured = _word(data, at + 8, container)
    if captured > LONGEST_FRAME:
        return _refuse(container, Damage.FRAME_TOO_LONG)
    size = container.record_header + captured
    if end - at < size:
        return 0
    fraction, length = _word(data, at + 4, container), _word(data, at + 12, container)
    if interface.ticks_per_second != SECOND:
        fraction //= 1000
    # A crash leaves zeros at the end of a file, and they are no frames from 1970.
    time = _word(data, at, container) * SECOND + fraction if length + captured else NO_TIME
    _add_frame(container, frame, time, at + container.record_header, captured, length, interface.link_type)
    return int(size)


@inline
def _block(data: Bytes, at: int, end: int, container: Record, interfaces: Records, frame: Record) -> int:
    if _starts_section(data, at):
        container.format = PCAPNG
        container.big_endian = be32(data, at + 8) == BYTE_ORDER_MAGIC
        container.interface_count = 0
    kind, size = _word(data, at, container), _word(data, at + 4, container)
    if size > LONGEST_BLOCK:
        return _refuse(container, Damage.BLOCK_TOO_LONG)
    if size < SMALLEST_RECORD or size % 4:
        return _refuse(container, Damage.BAD_BLOCK_LENGTH)
    if end - at < size:
        return 0
    body, body_end = at + 8, at + size - 4
    if _word(data, body_end, container) != size:
        return _refuse(container, Damage.BAD_BLOCK_LENGTH)
    if kind in (ENHANCED_PACKET_BLOCK, OBSOLETE_PACKET_BLOCK):
        _packet_block(data, body, body_end, kind, container, interfaces, frame)
    elif kind == SIMPLE_PACKET_BLOCK:
        _simple_packet_block(data, body, body_end, container, interfaces[0], frame)
    elif kind == INTERFACE_BLOCK:
        if body_end - body < 8:
            return _refuse(container, Damage.BAD_BLOCK_LENGTH)
        if container.interface_count == len(interfaces):
            return _refuse(container, Damage.TOO_MANY_INTERFACES)
        _interface_block(data, body, body_end, container, interfaces[container.interface_count])
        container.interface_count += 1
    elif kind == SECTION_BLOCK and (body_end - body < 8 or _half(data, body + 4, container) != 1):
        return _refuse(container, Damage.UNKNOWN_VERSION)
    return size


@inline
def _interface_block(data: Bytes, at: int, end: int, container: Record, interface: Record) -> None:
    interface.link_type = _half(data, at, container)
    interface.snap_length = _word(data, at + 4, container)
    interface.ticks_per_second = SECOND
    interface.offset_seconds = 0
    at += 8
    while end - at >= 4:
        code, size = _half(data, at, container), _half(data, at + 2, container)
        at += 4
        if code == 0 or end - at < size:
            break
        if code == TIME_RESOLUTION_OPTION and size == 1:
            exponent = u8(data, at) & 0x7F
            ticks = 2.0**exponent if u8(data, at) & 0x80 else 10.0**exponent
            interface.ticks_per_second = int(ticks) if ticks < 2.0**63 else 0
        elif code == TIME_OFFSET_OPTION and size == 8:
            first, second = _word(data, at, container), _word(data, at + 4, container)
            interface.offset_seconds = first << 32 | second if container.big_endian else second << 32 | first
        at += (size + 3) & ~3


@inline
def _packet_block(
    data: Bytes, at: int, end: int, kind: int, container: Record, interfaces: Records, frame: Record
) -> None:
    time, captured, length, link_type = NO_TIME, 0, 0, BROKEN_BLOCK
    if end - at >= 20:
        number = _word(data, at, container) if kind == ENHANCED_PACKET_BLOCK else _half(data, at, container)
        length = _word(data, at + 16, container)
        if number < container.interface_count and _word(data, at + 12, container) <= end - at - 20:
            interface = interfaces[number]
            time = _time(_word(data, at + 4, container) << 32 | _word(data, at + 8, container), interface)
            captured, link_type = _word(data, at + 12, container), interface.link_type
    _add_frame(container, frame, time, at + 20, captured, length, link_type)


@inline
def _simple_packet_block(data: Bytes, at: int, end: int, container: Record, interface: Record, frame: Record) -> None:
    captured, length, link_type = 0, 0, BROKEN_BLOCK
    if end - at >= 4 and container.interface_count > 0:
        length, link_type = _word(data, at, container), interface.link_type
        captured = min(length, end - at - 4, interface.snap_length if interface.snap_length else length)
    _add_frame(container, frame, NO_TIME, at + 4, captured, length, link_type)


@inline
def _time(ticks: int, interface: Record) -> int:
    rate = interface.ticks_per_second
    if ticks < 0 or rate == 0:
        return NO_TIME
    seconds = ticks // rate + interface.offset_seconds
    if not 0 <= seconds <= LAST_SECOND:
        return NO_TIME
    return int(seconds * SECOND + int(ticks % rate * 1e6 / rate))


@inline
def _add_frame(
    container: Record, frame: Record, time: int, at: int, captured: int, length: int, link_type: int
) -> None:
    if time == NO_TIME:
        container.untimed += 1
    else:
        container.time = time
        container.last_seen = max(container.last_seen, time)
        if container.first_seen == NO_TIME or time < container.first_seen:
            container.first_seen = time
    frame.time = container.time
    frame.at = at
    frame.captured = captured
    frame.length = max(length, captured)
    frame.link_type = link_type
    container.frame_count += 1
    container.frames += 1
    container.bytes += length
    container.truncated += captured < length
