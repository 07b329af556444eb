"""DNS messages (RFC 1035). Each question becomes a message: its name, and a line for each answer."""

from oddwire.packets.addresses import LONGEST_ADDRESS, write_address
from oddwire.packets.application import names as lookups
from oddwire.packets.application.messages import (
    MOST_BYTES,
    NEWLINE,
    TRAILER,
    Messages,
    Turn,
    commit,
    discard,
    end_field,
    open_dialogue,
    put,
    put_text,
)
from oddwire.packets.application.names import NO_NAME, Names
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.answers import answer_event, question_event
from oddwire.packets.conformance.runner import tell
from oddwire.packets.memory import Bytes, be16, be32, be64, u8
from oddwire.records.protocols import IPV4_MAPPED, UDP

HEADER, RECORD_HEADER, RESPONSE, POINTER = 12, 10, 0x8000, 0xC0
LONGEST_NAME, MOST_POINTERS, MOST_RECORDS = 255, 32, 128
A, AAAA, MX, SRV, TXT, NULL = 1, 28, 15, 33, 16, 10
NAME_TYPES = (2, 5, 6, 12, 39)  # NS, CNAME, SOA, PTR and DNAME start with a name
CLASSES = (1, 3, 4, 254, 255)
DOT = ord(".")
BROKEN = -1
NAME, ANSWERS = range(2)  # a message's fields
PORT = 53


@routine
def read(out: Messages, names: Names, turn: Turn, data: Bytes, start: int, end: int, wanted: bool) -> bool:
    """Return whether this was DNS. Even if it is not `wanted`, its answers name later flows."""
    if end - start < HEADER:
        return False
    flags, questions, cursor = be16(data, start + 2), min(be16(data, start + 4), MOST_RECORDS), out.cursor[0]
    is_response, at = flags & RESPONSE != 0, start + HEADER
    # Multicast DNS announces answers to no question.
    for number in range(max(questions, 1)):
        kind = -1
        if questions:
            at = _name(out, data, start, at, end)
            if at == BROKEN or end - at < 4 or be16(data, at + 2) & 0x7FFF not in CLASSES:
                discard(out)
                return number > 0
            kind, at = be16(data, at), at + 4
        identity, question, addresses = be16(data, start), kind, 0
        if wanted and questions:
            for place in range(cursor.start, min(cursor.at, MOST_BYTES)):
                question = question * 1_000_003 + (u8(out.content, place) | 0x20)
            end_field(out, NAME)
        if is_response and number >= questions - 1:
            addresses = _answers(out, names, turn, data, start, at, end, wanted)
        if wanted:
            end_field(out, ANSWERS)
            message = commit(out, turn, question << 16 | identity, not is_response, is_response)
            message.code, message.outcome = kind, flags & 0xF if is_response else -1
        discard(out)
        # Multicast DNS has many answers to a question, and so has a zone transfer.
        if wanted & (turn.flow.proto == UDP) & ((turn.sender.port if is_response else turn.receiver.port) == PORT):
            open_dialogue(turn)
            if is_response:
                tell(out, turn, answer_event(turn, identity, question, flags, addresses))
            else:
                tell(out, turn, question_event(turn, identity, question))
    return True


@routine
def _name(out: Messages, data: Bytes, start: int, at: int, end: int) -> int:
    """Write a name, and return where its first part ends."""
    after, size, pointers = BROKEN, 0, 0
    while at < end and size <= LONGEST_NAME and pointers <= MOST_POINTERS:
        length = u8(data, at)
        if length == 0:
            if size == 0:
                put(out, DOT)
            return after if pointers else at + 1
        if length >= POINTER and at + 2 <= end:
            after = after if pointers else at + 2
            at, pointers = start + (be16(data, at) & 0x3FFF), pointers + 1
        elif length < 64 and at + 1 + length <= end:
            if size:
                put(out, DOT)
            put_text(out, data, at + 1, at + 1 + length)
            at, size = at + 1 + length, size + 1 + length
        else:
            break
    return BROKEN


@inline
def _after_name(data: Bytes, at: int, end: int) -> int:
    while at < end and 0 < u8(data, at) < POINTER:
        at += 1 + u8(data, at)
    return at + (2 if at < end and u8(data, at) else 1)


@inline
def _answers(out: Messages, names: Names, turn: Turn, data: Bytes, start: int, at: int, end: int, wanted: bool) -> int:
    """Return the sum of the addresses."""
    cursor, name, total = out.cursor[0], NO_NAME, 0
    question_end = cursor.at - TRAILER * (cursor.at > cursor.start and wanted)
    for _ in range(min(be16(data, start + 6), MOST_RECORDS)):
        at = _after_name(data, at, end) + RECORD_HEADER
        if at > end or at + be16(data, at - 2) > end or cursor.at + LONGEST_ADDRESS + 8 > MOST_BYTES:
            break
        kind, size = be16(data, at - RECORD_HEADER), be16(data, at - 2)
        if (kind == A and size == 4) or (kind == AAAA and size == 16):
            high, low = (0, IPV4_MAPPED | be32(data, at)) if kind == A else (be64(data, at), be64(data, at + 8))
            total += high + low
            name = name if name else lookups.store(names, out.content, cursor.start, question_end)
            if name:
                client = lookups.digest(turn.receiver.high, turn.receiver.low)
                lookups.remember(names, client, lookups.digest(high, low), name)
            if wanted:
                put(out, NEWLINE)
                cursor.at = write_address(out.content, cursor.at, kind == AAAA, high, low)
        elif wanted and kind in (TXT, NULL):
            put(out, NEWLINE)
            _strings(out, data, at, at + size, kind == TXT)
        elif wanted and (kind in NAME_TYPES or kind in (MX, SRV)):
            put(out, NEWLINE)
            _name(out, data, start, at + (2 if kind == MX else 6 if kind == SRV else 0), end)
        at += size
    return total


@inline
def _strings(out: Messages, data: Bytes, at: int, end: int, counted: bool) -> None:
    while at < end:
        stop = min(at + 1 + u8(data, at), end) if counted else end
        put_text(out, data, at + counted, stop)
        at = stop
