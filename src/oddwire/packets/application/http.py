"""HTTP/1 heads (RFC 9112). A message is the parts of the first line, and the few headers that reach the table."""

import numpy as np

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
from oddwire.packets.application.messages import Messages, Turn, commit, discard, put_field
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.events import Event
from oddwire.packets.conformance.runner import tell
from oddwire.packets.memory import Bytes, be64, u8

METHOD, URI, VERSION, HOST, USER_AGENT, REFERRER, CONTENT_TYPE, CONTENT_LENGTH, TRANSFER_ENCODING, OTHER = range(10)
PROTOCOL = int.from_bytes(b"HTTP/1.")
LONGEST_METHOD = 20
LONGEST_SKIP = 1 << 30  # sequence numbers cannot tell more apart
COLON, UNDERSCORE, TAB, ZERO = b":_\t0"
HEAD, CONNECT = word(b"head"), word(b"connect")
CHUNKED, IDENTITY = word(b"chunked"), word(b"identity")
# A header is known by its name's last eight characters and its length. These are in the order of their fields.
_NAMES = (b"host", b"user-agent", b"referer", b"content-type", b"content-length", b"transfer-encoding")
HEADERS = np.array([(word(name), len(name)) for name in _NAMES])
SWITCHING_PROTOCOLS, FIRST_ERROR, WITHOUT_BODY = 101, 400, (204, 304)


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
        if turn.side == turn.flow.originator:
            _count_chunk(out, turn, size, next_line - at, u8(data, at) == ZERO)
        if not 0 < size < LONGEST_SKIP:
            turn.sender.phase = AT_MESSAGE
            return next_line
        return next_line + size
    is_response = text_end - at >= 8 and be64(data, at) >> 8 == PROTOCOL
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
    return not whole or (end - at > 12 and be64(data, end - 8) >> 8 == PROTOCOL)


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


@routine
def _trimmed(data: Bytes, at: int, end: int) -> tuple[int, int]:
    while at < end and u8(data, at) in (SPACE, TAB):
        at += 1
    while at < end and u8(data, end - 1) in (SPACE, TAB):
        end -= 1
    return at, end


@inline
def _first_line(out: Messages, data: Bytes, at: int, end: int, is_response: bool) -> None:
    version = at
    if not is_response:
        method_end, version = token(data, at, end, SPACE)[1], end - 8
        version = version if version > method_end and be64(data, version) >> 8 == PROTOCOL else end
        put_field(out, METHOD, data, at, method_end)
        uri, uri_end = _trimmed(data, method_end, version)
        put_field(out, URI, data, uri, uri_end)
    if version < end:
        put_field(out, VERSION, data, version + 5, version + 8)


@inline
def _header(data: Bytes, at: int, end: int) -> tuple[int, int, bool]:
    """Return its field, where its colon stands, and whether space comes before that."""
    name, colon = token(data, at, end, COLON)
    name_end = colon
    if at < colon < end and u8(data, colon - 1) <= SPACE:
        name_end = _trimmed(data, at, colon)[1]
        name = token(data, at, name_end, COLON)[0]
    for row in range(len(HEADERS)):
        if (HEADERS[row, 0] == name) & (HEADERS[row, 1] == name_end - at) & (colon < end):
            return HOST + row, colon, name_end < colon
    return OTHER, colon, False


@inline
def _head(out: Messages, turn: Turn, data: Bytes, start: int, end: int, last: bool, is_response: bool) -> int:
    at, length, chunked, disguised, unequal, odd_coding = start, -1, False, False, False, False
    while True:
        text_end, next_line = line(data, at, end)
        if next_line == NO_LINE and not last:
            discard(out)
            return start
        if at == start:
            _first_line(out, data, at, text_end, is_response)
        if text_end == at or next_line == NO_LINE:
            break
        field, colon, spaced = _header(data, at, text_end) if at > start else (OTHER, at, False)
        if field != OTHER:
            value, value_end = _trimmed(data, colon + 1, text_end)
            disguised |= spaced & (field >= CONTENT_LENGTH)
            if field == TRANSFER_ENCODING:
                coding = token(data, value, value_end, COLON)[0]
                chunked, odd_coding = True, odd_coding | (coding not in (CHUNKED, IDENTITY))
            else:
                put_field(out, field, data, value, value_end)
            if field == CONTENT_LENGTH:
                before, length = length, _number(data, value, value_end, 10)
                unequal |= (before >= 0) & (before != length)
        at = next_line

    if turn.sender.phase == AFTER_LOSS:
        tell(out, turn, Event.LOSS.value)
    if is_response:
        has_body = _respond(out, turn, _number(data, start + 9, min(start + 12, end), 10))
    else:
        has_body = chunked or length > 0
        _request(out, turn, token(data, start, end, SPACE)[0])
        turn.dialogue.unsent, turn.dialogue.framing = length, 0
        tell(out, turn, _request_event(turn, length, chunked, unequal, disguised | (odd_coding & (length > 0))))
    if next_line == NO_LINE:
        return end
    if turn.sender.phase != DONE:
        delimited = not has_body or 0 <= length < LONGEST_SKIP
        turn.sender.phase = AT_CHUNK if has_body and chunked else AT_MESSAGE if delimited else AFTER_LOSS
    return next_line + (length if has_body and turn.sender.phase == AT_MESSAGE else 0)


@inline
def _request_event(turn: Turn, length: int, chunked: bool, unequal: bool, disguised: bool) -> int:
    if unequal or disguised:
        return Event.UNEQUAL_LENGTHS.value if unequal else Event.DISGUISED_LENGTH.value
    if chunked and length > 0:
        return Event.LENGTH_AND_CHUNKS.value
    is_first = (turn.sender.syn > 0) & (turn.sender.consumed == 0)
    return Event.FIRST_REQUEST.value if is_first else Event.REQUEST.value


@inline
def _count_chunk(out: Messages, turn: Turn, size: int, line_size: int, starts_with_zero: bool) -> None:
    """A careless client's Content-Length counts its chunks, with or without what frames them."""
    dialogue = turn.dialogue
    dialogue.unsent, dialogue.framing = dialogue.unsent - size, dialogue.framing + line_size + 2
    if (size == 0) & starts_with_zero & (not 0 <= dialogue.unsent <= dialogue.framing):
        tell(out, turn, Event.CHUNKS_END_ELSEWHERE.value)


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
    all_heard = (not turn.behind) & (turn.receiver.phase != AFTER_LOSS) & (turn.receiver.window == 0)
    spare = (dialogue.answered >= dialogue.asked) & all_heard & (status < FIRST_ERROR)
    bodiless = dialogue.answered < dialogue.asked and dialogue.marks >> (dialogue.answered & 63) & 1 != 0
    overtook_request = turn.behind and dialogue.answered >= dialogue.asked
    commit(out, turn, dialogue.answered, False, not overtook_request).outcome = status
    dialogue.answered += 1
    if spare:
        tell(out, turn, Event.SPARE_RESPONSE.value)
    if not overtook_request:
        dialogue.asked = max(dialogue.asked, dialogue.answered)
    return not bodiless and status not in WITHOUT_BODY
