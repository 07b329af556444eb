"""Reading the protocols that speak in lines, and the phases that a stream's parser can be in."""

from oddwire.packets.application.text import has_byte
from oddwire.packets.compiler import routine
from oddwire.packets.memory import Bytes, be64, u8

AT_MESSAGE, AT_CHUNK, AFTER_LOSS, DONE = range(4)
CR, LF, SPACE, DASH = b"\r\n -"
NO_LINE = -1


def word(text: bytes) -> int:
    """Pack up to eight lower-case characters, for comparison with `token`."""
    return int.from_bytes(text[-8:], signed=True)


@routine
def token(data: Bytes, at: int, end: int, stop: int) -> tuple[int, int]:
    """Return the last eight characters before `stop`, packed in lower case, and where it stands."""
    packed = 0
    while at < end and u8(data, at) != stop:
        packed = packed << 8 | u8(data, at) | 0x20
        at += 1
    return packed, at


@routine
def line(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return where a line's text ends and where the next line starts, which is NO_LINE if it is unfinished."""
    near = at
    while near + 8 <= end and not has_byte(be64(data, near), LF):
        near += 8
    for place in range(near, end):
        if u8(data, place) == LF:
            return place - (place > at and u8(data, place - 1) == CR), place + 1
    return end, NO_LINE
