"""HTTP/1 heads (RFC 9112). A message is the first line and the few headers that reach the table."""

from oddwire.packets.application.lines import (
    AFTER_LOSS,
    AT_CHUNK,
    AT_MESSAGE,
    DASH,
    DONE,
    NO_LINE,
    SPACE,
    line,
    token,
    word,
)
from oddwire.packets.application.messages import NEWLINE, Messages, Turn, commit, discard, put, put_text
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, be64, u8

VERSION = int.from_bytes(b"HTTP/1.")
LONGEST_METHOD = 20
LONGEST_SKIP = 1 << 30  # sequence numbers cannot tell more apart
COLON, UNDERSCORE = b":_"
HEAD, CONNECT = word(b"head"), word(b"connect")
# A header is known by its name's last eight characters and its length.
CONTENT_LENGTH, TRANSFER_ENCODING = (word(b"content-length"), 14), (word(b"transfer-encoding"), 17)
KEPT = tuple((word(name), len(name)) for name in (b"host", b"user-agent", b"referer", b"content-type"))
SWITCHING_PROTOCOLS, WITHOUT_BODY = 101, (204, 304)


@routine
def read(out: Messages, turn: Turn, data: Bytes, at: int, end: int, last: bool) -> int:
    """Return where the next message or chunk starts, which may be beyond `end`, or `at` to wait for more."""
    text_end, next_line = line(data, at, end)
    if text_end == at and next_line != NO_LINE:
        return next_line
    if turn.sender.phase == AT_CHUNK:
        if next_line == NO_LINE:
            return at
        size = _number(data, at, text_end, 16)
        if not 0 < size < LONGEST_SKIP:
            turn.sender.phase = AT_MESSAGE
            return next_line
        return next_line + size
    is_response = text_end - at >= 8 and be64(data, at) >> 8 == VERSION
    if next_line == NO_LINE and end - at < 8 and not last:
        return at
    if not is_response and not _is_request(data, at, text_end, next_line != NO_LINE):
        # A trailer, or a body of unknown length. The next message will start a segment.
        return next_line if next_line != NO_LINE and turn.sender.phase == AT_MESSAGE else end
    return _head(out, turn, data, at, end, last, is_response)


@inline
def _is_request(data: Bytes, at: int, end: int, whole: bool) -> bool:
    place = at
    while place < end and (0x41 <= u8(data, place) <= 0x5A or u8(data, place) in (DASH, UNDERSCORE)):
        place += 1
    if not 3 <= place - at <= LONGEST_METHOD or (place < end and u8(data, place) != SPACE):
        return False
    return not whole or (end - at > 12 and be64(data, end - 8) >> 8 == VERSION)


@inline
def _number(data: Bytes, at: int, end: int, base: int) -> int:
    value = 0
    for place in range(at, end):
        byte = u8(data, place) | 0x20
        digit = byte - 0x30 if byte <= 0x39 else byte - 0x57
        if 0 <= digit < base:
            value = min(value * base + digit, LONGEST_SKIP)
        elif value or byte != SPACE:
            break
    return value


@inline
def _head(out: Messages, turn: Turn, data: Bytes, start: int, end: int, last: bool, is_response: bool) -> int:
    at, length, chunked = start, -1, False
    while True:
        text_end, next_line = line(data, at, end)
        if next_line == NO_LINE and not last:
            discard(out)
            return start
        if text_end == at:
            break
        name, colon = token(data, at, text_end, COLON)
        header = (name, colon - at)
        if at == start or (next_line != NO_LINE and (header in KEPT or header == CONTENT_LENGTH)):
            put_text(out, data, at, text_end)
            put(out, NEWLINE)
        length = _number(data, colon + 1, text_end, 10) if header == CONTENT_LENGTH else length
        chunked |= header == TRANSFER_ENCODING
        if next_line == NO_LINE:
            break
        at = next_line

    if is_response:
        has_body = _respond(out, turn, _number(data, start + 9, min(start + 12, end), 10))
    else:
        has_body = chunked or length > 0
        _request(out, turn, token(data, start, end, SPACE)[0])
    if next_line == NO_LINE:
        return end
    if turn.sender.phase != DONE:
        delimited = not has_body or 0 <= length < LONGEST_SKIP
        turn.sender.phase = AT_CHUNK if has_body and chunked else AT_MESSAGE if delimited else AFTER_LOSS
    return next_line + (length if has_body and turn.sender.phase == AT_MESSAGE else 0)


@inline
def _request(out: Messages, turn: Turn, method: int) -> None:
    dialogue = turn.dialogue
    if turn.sender.phase == AFTER_LOSS:  # the responses that wait for their requests wait in vain
        dialogue.asked = max(dialogue.asked, dialogue.answered)
    bit = 1 << (dialogue.asked & 63)  # marks the requests whose responses have no body
    dialogue.marks = dialogue.marks | bit if method in (HEAD, CONNECT) else dialogue.marks & ~bit
    commit(out, turn, dialogue.asked, True, dialogue.asked < dialogue.answered)
    dialogue.asked += 1


@inline
def _respond(out: Messages, turn: Turn, status: int) -> bool:
    """Pair a response with its request, and return whether a body follows."""
    dialogue = turn.dialogue
    if status == SWITCHING_PROTOCOLS:
        turn.sender.phase = turn.receiver.phase = DONE
    elif status < 200:
        discard(out)
        return False
    if turn.sender.phase == AFTER_LOSS:  # responses may be missing, so take it for the latest request's
        dialogue.answered = max(dialogue.answered, dialogue.asked - 1)
    bodiless = dialogue.answered < dialogue.asked and dialogue.marks >> (dialogue.answered & 63) & 1 != 0
    overtook_request = turn.behind and dialogue.answered >= dialogue.asked
    commit(out, turn, dialogue.answered, False, not overtook_request)
    dialogue.answered += 1
    if not overtook_request:
        dialogue.asked = max(dialogue.asked, dialogue.answered)
    return not bodiless and status not in WITHOUT_BODY
