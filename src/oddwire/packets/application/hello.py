"""Reads a TLS ClientHello (RFC 8446) into three fields: its server name, its ALPN list, and its JA4 before hashing."""

from oddwire.packets.application.messages import NEWLINE, Messages, end_field, put, put_field, put_text
from oddwire.packets.compiler import inline, kernel, routine
from oddwire.packets.memory import Bytes, Records, be16, be32, u8

SERVER_NAME, SIGNATURE_ALGORITHMS, ALPN, SUPPORTED_VERSIONS = 0, 13, 16, 43
SESSION_ID_AT = 38
MOST_VALUES = 1024  # in one list
NAME, PROTOCOLS, PARTS = range(3)  # the fields
END_OF_LIST = 0x0A0A  # among the parts, which are numbers of two bytes. It is GREASE, so no list holds it


@kernel
def read_hellos(records: Records, data: Bytes, values: Records, out: Messages) -> None:
    """Point each record at its fields in `out`, instead of its hello in `data`."""
    for row in range(len(records)):
        message, start = records[row], out.cursor[0].at
        _hello(out, data, message.start, message.end, values)
        message.start, message.end = start, out.cursor[0].at


@inline
def _is_grease(value: int) -> bool:
    """RFC 8701."""
    return value & 0x0F0F == 0x0A0A and value >> 8 == value & 0xFF


@inline
def _vector(data: Bytes, at: int, end: int, width: int) -> tuple[int, int]:
    """Return where the content after a length of `width` bytes starts and ends, within `end`."""
    if end - at < width:
        return end, end
    return at + width, min(at + width + (u8(data, at) if width == 1 else be16(data, at)), end)


@inline
def _hello(out: Messages, data: Bytes, start: int, end: int, values: Records) -> None:
    if end - start < SESSION_ID_AT:
        return
    declared_end, version = start + 4 + (be32(data, start) & 0xFFFFFF), be16(data, start + 4)
    whole, end = declared_end <= end, min(declared_end, end)
    ciphers = _vector(data, _vector(data, start + SESSION_ID_AT, end, 1)[1], end, 2)
    at, end = _vector(data, _vector(data, ciphers[1], end, 1)[1], end, 2)
    name = protocols = algorithms = (start, start)
    count = 0
    while end - at >= 4 and count < MOST_VALUES and at + 4 + be16(data, at + 2) <= end:
        kind, (at, stop) = be16(data, at), _vector(data, at + 2, end, 2)
        count = _insert(values, count, kind)
        if kind == SERVER_NAME:
            name = _vector(data, at + 3, stop, 2)
        elif kind == ALPN:
            protocols = _vector(data, at, stop, 2)
        elif kind == SIGNATURE_ALGORITHMS:
            algorithms = _vector(data, at, stop, 2)
        elif kind == SUPPORTED_VERSIONS:
            version = 0
            for place in range(at + 1, stop - 1, 2):
                version = version if _is_grease(be16(data, place)) else max(version, be16(data, place))
        at = stop

    if name[0] < name[1]:
        put_field(out, NAME, data, name[0], name[1])
    first, at = _vector(data, protocols[0], protocols[1], 1), protocols[0]
    while at < protocols[1]:
        protocol, at = _vector(data, at, protocols[1], 1)
        put(out, NEWLINE)
        put_text(out, data, protocol, at)
    if protocols[0] < protocols[1]:
        end_field(out, PROTOCOLS)
    if whole:
        _put_list(out, values, count)
        count = 0
        for place in range(ciphers[0], min(ciphers[1], ciphers[0] + 2 * MOST_VALUES) - 1, 2):
            count = _insert(values, count, be16(data, place))
        _put_list(out, values, count)
        for place in range(algorithms[0], algorithms[1] - 1, 2):
            if not _is_grease(be16(data, place)):
                _put_number(out, be16(data, place))
        _put_number(out, END_OF_LIST)
        _put_number(out, version)
        if first[0] < first[1]:
            _put_number(out, u8(data, first[0]) << 8 | u8(data, first[1] - 1))
        end_field(out, PARTS)


@inline
def _insert(values: Records, count: int, value: int) -> int:
    if _is_grease(value):
        return count
    place = count
    while place > 0 and values[place - 1] > value:
        values[place] = values[place - 1]
        place -= 1
    values[place] = value
    return count + 1


@inline
def _put_list(out: Messages, values: Records, count: int) -> None:
    for place in range(count):
        _put_number(out, values[place])
    _put_number(out, END_OF_LIST)


@routine
def _put_number(out: Messages, number: int) -> None:
    put(out, number >> 8)
    put(out, number & 0xFF)
