"""The buffers of an HTTP head, spelt as Suricata spells them."""

import numpy as np

from oddwire.matching.kernels.layout import Buffer, Events, Kind, add, digit, latest, lower, mark, put, put_byte, wants
from oddwire.matching.kernels.uri import add_host, add_uri
from oddwire.packets.application.lines import CR, LF, NO_LINE, SPACE, line
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, be32, u8

RESPONSE = int.from_bytes(b"HTTP")
TAB, COLON, COMMA = b"\t:,"
LARGEST_NUMBER = 1 << 48
MOST_HEADERS = 64  # with more, repeated ones stay apart, since joining them takes quadratic time
HASH_MASK = (1 << 55) - 1


def _key(name: bytes) -> int:
    key = 0
    for byte in name:
        key = (key * 131 + byte) & HASH_MASK
    return key


NAMED = {
    b"host": Buffer.RAW_HOST,
    b"user-agent": Buffer.USER_AGENT,
    b"cookie": Buffer.COOKIE,
    b"set-cookie": Buffer.COOKIE,
    b"referer": Buffer.REFERER,
    b"accept": Buffer.ACCEPT,
    b"accept-encoding": Buffer.ACCEPT_ENCODING,
    b"accept-language": Buffer.ACCEPT_LANGUAGE,
    b"connection": Buffer.CONNECTION,
    b"content-type": Buffer.CONTENT_TYPE,
    b"content-length": Buffer.CONTENT_LENGTH,
    b"server": Buffer.SERVER,
    b"location": Buffer.LOCATION,
}
KEYS, KEY_BUFFERS = np.array([*map(_key, NAMED)]), np.array([*NAMED.values()])
HOST, COOKIE, SET_COOKIE = map(_key, (b"host", b"cookie", b"set-cookie"))
LENGTH, TRANSFER, ENCODING = map(_key, (b"content-length", b"transfer-encoding", b"content-encoding"))


@routine
def number_at(data: Bytes, at: int, end: int, base: int) -> int:
    value = 0
    while at < end and digit(u8(data, at)) < base:
        value, at = min(value * base + digit(u8(data, at)), LARGEST_NUMBER), at + 1
    return value


@routine
def _past(data: Bytes, at: int, end: int, blank: bool) -> int:
    while at < end and (u8(data, at) in (SPACE, TAB)) == blank:
        at += 1
    return at


@routine
def _field(data: Bytes, at: int, end: int) -> tuple[int, int, int, int, int]:
    """Return a header's key, where its name ends, where its value starts and ends, and where the next one starts."""
    text_end, next_line = line(data, at, end)
    while next_line != NO_LINE and next_line < end and u8(data, next_line) in (SPACE, TAB):  # folded
        text_end, next_line = line(data, next_line, end)
    key, colon = 0, at
    while colon < text_end and u8(data, colon) != COLON:
        key, colon = (key * 131 + lower(u8(data, colon))) & HASH_MASK, colon + 1
    value = _past(data, min(colon + 1, text_end), text_end, True)
    while text_end > value and u8(data, text_end - 1) in (SPACE, TAB):
        text_end -= 1
    return key, colon, value, text_end, end if next_line == NO_LINE else next_line


@routine
def framing(data: Bytes, at: int, end: int) -> tuple[int, bool, bool]:
    """Return the body's length or -1, whether it comes in chunks, and whether it is compressed."""
    length, chunked, encoded = -1, False, False
    while at < end:
        key, _, value, value_end, at = _field(data, at, end)
        length = number_at(data, value, value_end, 10) if key == LENGTH and length < 0 else length
        chunked |= key == TRANSFER and value < value_end and lower(u8(data, value_end - 1)) == 0x64  # ends in d
        encoded |= key == ENCODING
    return length, chunked, encoded


@inline
def add_head(out: Events, data: Bytes, start: int, end: int) -> None:
    text_end, headers = line(data, start, end)
    headers = end if headers == NO_LINE else headers
    first_end = _past(data, start, text_end, False)
    second = _past(data, first_end, text_end, True)
    add(out, Buffer.FIRST_LINE.value, data, start, text_end)
    add(out, Buffer.RAW_HEADER.value, data, headers, end)
    has_host = False
    if be32(data, start) == RESPONSE:
        second_end = _past(data, second, text_end, False)
        add(out, Buffer.PROTOCOL.value, data, start, first_end)
        add(out, Buffer.STATUS.value, data, second, second_end)
        add(out, Buffer.REASON.value, data, _past(data, second_end, text_end, True), text_end)
    else:
        third = text_end
        while third > second and u8(data, third - 1) not in (SPACE, TAB):
            third -= 1
        add(out, Buffer.METHOD.value, data, start, first_end)
        add(out, Buffer.PROTOCOL.value, data, third if third > second else text_end, text_end)
        has_host = add_uri(out, data, second, third - 1 if third > second else text_end)
    _headers(out, data, start, text_end, headers, end, has_host)


@inline
def _headers(out: Events, data: Bytes, start: int, text_end: int, headers: int, end: int, has_host: bool) -> None:
    """Write the head in its normal form, which is the START, and take the other buffers from that."""
    cursor, text = out.cursor[0], out.content
    first = put(out, data, start, text_end)
    _end_line(out)
    fields = cursor.at
    _normalise(out, data, headers, end)
    last = cursor.at
    _end_line(out)
    mark(out, Buffer.START.value, first, cursor.at)

    at, named = fields, int(has_host) << Buffer.RAW_HOST.value
    while at < last:
        key, _, value, value_end, at = _field(text, at, last)
        for number in range(len(KEYS)):
            if key == KEYS[number] and not named >> KEY_BUFFERS[number] & 1:
                named |= 1 << KEY_BUFFERS[number]
                if key == HOST:
                    add_host(out, text, value, value_end)
                else:
                    mark(out, KEY_BUFFERS[number], value, value_end)
    for buffer in (Buffer.HEADER.value, Buffer.HEADER_NAMES.value):
        if wants(out, Kind.HTTP.value, latest(out).to_server, buffer):
            _list(out, buffer, fields, last)


@inline
def _list(out: Events, buffer: int, at: int, end: int) -> None:
    first, only_names = out.cursor[0].at, buffer == Buffer.HEADER_NAMES.value
    while at < end:
        key, name_end, _, _, following = _field(out.content, at, end)
        if only_names:
            put(out, out.content, at - 2, name_end)  # with the line end before it
        elif key not in (COOKIE, SET_COOKIE):
            put(out, out.content, at, following)
        at = following
    if only_names:
        put(out, out.content, end - 2, end + 2)
    mark(out, buffer, first, out.cursor[0].at)


@inline
def _normalise(out: Events, data: Bytes, start: int, end: int) -> None:
    """Write each name once, with its values joined."""
    at, count, seen, repeated = start, 0, 0, 0
    while at < end:  # a filter, so that most headers need no search for their like
        key, _, _, _, at = _field(data, at, end)
        count, seen, repeated = count + 1, seen | 1 << key % 61, repeated | (seen & 1 << key % 61)
    at = start
    while at < end:
        name = at
        key, name_end, value, value_end, at = _field(data, name, end)
        may_repeat = repeated >> key % 61 & 1 != 0 and count <= MOST_HEADERS
        if value_end == name or (may_repeat and _find(data, start, name, key) < name):
            continue
        put(out, data, name, name_end)
        separator, later = COLON, at if may_repeat and key != LENGTH else end
        while True:
            put_byte(out, separator)
            put_byte(out, SPACE)
            put(out, data, value, value_end)
            later = _find(data, later, end, key)
            if later >= end:
                break
            _, _, value, value_end, later = _field(data, later, end)
            separator = COMMA
        _end_line(out)


@routine
def _find(data: Bytes, at: int, end: int, wanted: int) -> int:
    while at < end:
        key, _, _, _, following = _field(data, at, end)
        if key == wanted:
            break
        at = following
    return at


@inline
def _end_line(out: Events) -> None:
    put_byte(out, CR)
    put_byte(out, LF)
