"""Request targets and hosts, normalised as by Suricata's default HTTP settings."""

from oddwire.matching.kernels.layout import DOT, Buffer, Events, add, digit, lower, mark, put, put_byte
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, be16, u8

SLASH, BACKSLASH, PERCENT, QUESTION, HASH, COLON, AT, BRACKET, SMALL_U = b"/\\%?#:@]u"
SLASHES = int.from_bytes(b"//")


@routine
def add_uri(out: Events, data: Bytes, start: int, end: int) -> bool:
    """Return whether the target named the host too."""
    add(out, Buffer.RAW_URI.value, data, start, end)
    at, has_host = start, False
    while at < end and 0x61 <= lower(u8(data, at)) <= 0x7A:
        at += 1
    if start < at < end - 2 and u8(data, at) == COLON and be16(data, at + 1) == SLASHES:
        host = start = at + 3
        while start < end and u8(data, start) not in (SLASH, QUESTION, HASH):
            host, start = start + 1 if u8(data, start) == AT else host, start + 1
        add_host(out, data, host, start)
        has_host = True
    path_end = start
    while path_end < end and u8(data, path_end) not in (QUESTION, HASH):
        path_end += 1
    first = out.cursor[0].at
    _decode(out, data, start, path_end)
    out.cursor[0].at = _resolve(out.content, first, out.cursor[0].at)
    _decode(out, data, path_end, end)
    mark(out, Buffer.URI.value, first, out.cursor[0].at)
    return has_host


@routine
def add_host(out: Events, data: Bytes, start: int, end: int) -> None:
    """The normal form is in lower case, and lacks the port."""
    add(out, Buffer.RAW_HOST.value, data, start, end)
    first, port = put_byte(out, DOT), end
    for at in range(start, end):
        port = at if u8(data, at) == COLON else end if u8(data, at) == BRACKET else port
    put(out, data, start, port)
    for at in range(first, out.cursor[0].at):
        out.content[at] = lower(u8(out.content, at))
    mark(out, Buffer.HOST.value, first, out.cursor[0].at)


@routine
def _decode(out: Events, data: Bytes, at: int, end: int) -> None:
    """Undo %41 and %u0041. What is malformed stays."""
    while at < end:
        byte, size = u8(data, at), 1
        if byte == PERCENT and at + 2 < end:
            wide = lower(u8(data, at + 1)) == SMALL_U and at + 5 < end
            value, first, stop = 0, at + 1 + wide, at + (6 if wide else 3)
            while first < stop and digit(u8(data, first)) < 16:
                value, first = value << 4 | digit(u8(data, first)), first + 1
            if first == stop:
                fullwidth = 0xFF01 <= value <= 0xFF5E
                byte, size = value if value < 256 else value - 0xFEE0 if fullwidth else QUESTION, stop - at
        put_byte(out, byte)
        at += size


@inline
def _resolve(path: Bytes, start: int, end: int) -> int:
    """In place: turn backslashes into slashes, and drop empty and dot segments (RFC 3986, 5.2.4). Return the end."""
    at = kept = start
    while at < end:
        stop = at
        while stop < end and u8(path, stop) not in (SLASH, BACKSLASH):
            stop += 1
        dots = stop - at if 0 < stop - at <= 2 and u8(path, at) == DOT == u8(path, stop - 1) else 0
        if dots == 2 and kept > start + 1:
            kept -= 1
            while kept > start and u8(path, kept - 1) != SLASH:
                kept -= 1
        elif dots == 0 and (stop > at or at == start):
            for place in range(at, min(stop + 1, end)):
                path[kept] = SLASH if place == stop else u8(path, place)
                kept += 1
        at = stop + 1
    return kept
