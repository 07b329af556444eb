"""What the parsers write: a record and some fields for each message that matters.

A field is its bytes and then a trailer, which holds their count and the field's number.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from oddwire.packets.addresses import DIGITS
from oddwire.packets.application.text import has_special, sequence_size
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, Records, be64, clear, copy_bytes, record_type, u8

MOST_MESSAGES = 1 << 16
MOST_BYTES = 8 << 20
# What one packet may add. Only a crafted one adds more, and the excess is counted.
SPARE_MESSAGES, SPARE_BYTES = 1 << 12, 1 << 20

TRAILER = 4
NEWLINE, BACKSLASH, LETTER_X = b"\n\\x"

MESSAGE = record_type(
    flow_id="i8",
    time="i8",
    key="i8",  # the same for a question and its answer
    start="i8",  # of its bytes
    end="i8",
    src_high="i8",  # the client's
    src_low="i8",
    dst_high="i8",
    dst_low="i8",
    src_port="i4",
    dst_port="i4",
    proto="i4",
    code="i4",  # a DNS question's type, a violation, or a kind of claim
    outcome="i4",  # a DNS response code, an HTTP status, or a login's verdict
    version="u1",
    service="u1",
    from_client="?",
    closes="?",  # completes its exchange
)
CURSOR = record_type(count="i8", start="i8", field="i8", at="i8", dropped="i8")

# What a flow's parsers remember between messages.
DIALOGUE = record_type(
    asked="i4",
    answered="i4",
    marks="i8",
    waiting="u1",
    continues="?",
    names_next="?",
    logged_in="?",
    # The rest serves the state machines.
    state="u1",
    begun="?",  # whether the client has sent a line
    speaker="u1",  # 1 + the side whose turn it is
    reported="u4",  # a bit for each violation
    opening_at="u4",  # the sequence number and a digest of the turn's first segment
    opening="u4",
    closed_at=("u4", (2,)),  # the sequence number of each side's FIN or reset
    question="u4",  # digests of DNS messages
    answer="u4",
    asked_at="u4",
    unsent="i4",  # of an HTTP request's Content-Length
    framing="i4",  # the bytes around its chunks
)


Taken: TypeAlias = tuple[Records, Bytes]


class Messages(NamedTuple):
    cursor: Records
    records: Records
    content: Bytes


class Turn(NamedTuple):
    """One side of a flow, speaking."""

    flow: Record
    dialogue: Record
    sender: Record
    receiver: Record
    side: int
    time: int
    behind: bool  # whether it acknowledges bytes that have not been parsed


def new_messages(count: int = MOST_MESSAGES + 1, size: int = MOST_BYTES) -> Messages:
    return Messages(np.zeros(1, CURSOR), np.zeros(count, MESSAGE), np.empty(size, np.uint8))


def take(messages: Messages) -> Taken:
    """Empty the messages, and return their records and bytes."""
    cursor = messages.cursor[0]
    taken = messages.records[: cursor["count"]].copy(), messages.content[: cursor["start"]].copy()
    cursor["count"] = cursor["start"] = cursor["field"] = cursor["at"] = 0
    return taken


def joined(first: Taken, second: Taken) -> Taken:
    records = np.concatenate([first[0].view(np.uint8), second[0].view(np.uint8)]).view(MESSAGE)
    for bound in ("start", "end"):
        records[bound][len(first[0]) :] += len(first[1])
    return records, np.concatenate([first[1], second[1]])


@inline
def open_dialogue(turn: Turn) -> None:
    """Most flows need none, so it is cleared on first use."""
    if not turn.flow.has_dialogue:
        turn.flow.has_dialogue = True
        clear(turn.dialogue)


@inline
def has_room(messages: Messages) -> bool:
    cursor = messages.cursor[0]
    return bool((cursor.count + SPARE_MESSAGES <= MOST_MESSAGES) & (cursor.at + SPARE_BYTES <= MOST_BYTES))


@inline
def put(messages: Messages, byte: int) -> None:
    cursor = messages.cursor[0]
    if cursor.at < len(messages.content):
        messages.content[cursor.at] = byte
    cursor.at += 1


@inline
def put_bytes(messages: Messages, data: Bytes, at: int, end: int) -> None:
    cursor = messages.cursor[0]
    if cursor.at + end - at <= len(messages.content):
        copy_bytes(messages.content, cursor.at, data, at, end - at)
    cursor.at += end - at


@routine
def put_hex(messages: Messages, value: int, digits: int) -> None:
    for place in range(digits):
        put(messages, u8(DIGITS, value >> 4 * (digits - 1 - place) & 0xF))


@routine
def put_text(messages: Messages, data: Bytes, at: int, end: int) -> None:
    """Spell out what is not UTF-8, and control characters, which also keeps them apart from the separators."""
    place = at
    while place < end:
        plain = end - at >= 8 and not has_special(be64(data, min(place, end - 8)))
        size = 8 if plain else sequence_size(data, place, end)
        place += size
        if size == 0:
            put_bytes(messages, data, at, place)
            put(messages, BACKSLASH)
            put(messages, LETTER_X)
            put_hex(messages, u8(data, place), 2)
            at = place = place + 1
    put_bytes(messages, data, at, end)


@routine
def end_field(messages: Messages, field: int) -> None:
    cursor = messages.cursor[0]
    trailer = (cursor.at - cursor.field) << 8 | field
    for place in range(TRAILER):
        put(messages, trailer >> 8 * (TRAILER - 1 - place) & 0xFF)
    cursor.field = cursor.at


@routine
def put_field(messages: Messages, field: int, data: Bytes, at: int, end: int) -> None:
    put_text(messages, data, at, end)
    end_field(messages, field)


@inline
def discard(messages: Messages) -> None:
    cursor = messages.cursor[0]
    cursor.at = cursor.field = cursor.start


@routine
def commit(messages: Messages, turn: Turn, key: int, from_client: bool, closes: bool) -> Record:
    """End the message that was being written, and return its record."""
    cursor = messages.cursor[0]
    message = messages.records[cursor.count]
    if cursor.count == MOST_MESSAGES or cursor.at > MOST_BYTES:
        cursor.dropped += 1
        discard(messages)
        return message
    client, server = (turn.sender, turn.receiver) if from_client else (turn.receiver, turn.sender)
    message.flow_id, message.time, message.key = turn.flow.id, turn.time, key
    message.start, message.end = cursor.start, cursor.at
    message.src_high, message.src_low, message.src_port = client.high, client.low, client.port
    message.dst_high, message.dst_low, message.dst_port = server.high, server.low, server.port
    message.proto, message.version, message.service = turn.flow.proto, turn.flow.version, turn.flow.service
    message.from_client, message.closes = from_client, closes
    message.code = message.outcome = -1
    cursor.count += 1
    cursor.start = cursor.field = cursor.at
    return message
