"""What the parsers write: a record and some bytes for each message that matters."""

from typing import NamedTuple, TypeAlias

import numpy as np

from oddwire.packets.addresses import DIGITS
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Record, Records, copy_bytes, record_type, u8

MOST_MESSAGES = 1 << 16
MOST_BYTES = 8 << 20
# What one packet may add. Only a crafted one adds more, and the excess is counted.
SPARE_MESSAGES, SPARE_BYTES = 1 << 12, 1 << 20

END, NEWLINE, BACKSLASH, LETTER_X = b"\0\n\\x"

MESSAGE = record_type(
    flow_id="i8",
    time="i8",
    key="i8",  # the same for a question and its answer
    end="i8",  # of its bytes
    src_high="i8",  # the client's
    src_low="i8",
    dst_high="i8",
    dst_low="i8",
    src_port="i4",
    dst_port="i4",
    proto="i4",
    code="i4",  # a DNS question's type
    outcome="i4",  # a DNS response code, or a login's verdict
    version="u1",
    service="u1",
    from_client="?",
    closes="?",  # completes its exchange
)
CURSOR = record_type(count="i8", start="i8", at="i8", dropped="i8")

# What a flow's parsers remember between messages.
DIALOGUE = record_type(asked="i4", answered="i4", marks="i8", waiting="u1", continues="?", names_next="?")


Taken: TypeAlias = tuple[Records, bytes]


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


def new_messages() -> Messages:
    return Messages(np.zeros(1, CURSOR), np.zeros(MOST_MESSAGES + 1, MESSAGE), np.empty(MOST_BYTES, np.uint8))


def take(messages: Messages) -> Taken:
    """Empty the messages, and return their records and bytes."""
    cursor = messages.cursor[0]
    taken = messages.records[: cursor["count"]].copy(), messages.content[: cursor["start"]].tobytes()
    cursor["count"] = cursor["start"] = cursor["at"] = 0
    return taken


@inline
def has_room(messages: Messages) -> bool:
    cursor = messages.cursor[0]
    return bool((cursor.count + SPARE_MESSAGES <= MOST_MESSAGES) & (cursor.at + SPARE_BYTES <= MOST_BYTES))


@inline
def put(messages: Messages, byte: int) -> None:
    cursor = messages.cursor[0]
    if cursor.at < MOST_BYTES:
        messages.content[cursor.at] = byte
    cursor.at += 1


@inline
def put_bytes(messages: Messages, data: Bytes, at: int, end: int) -> None:
    cursor = messages.cursor[0]
    if cursor.at + end - at <= MOST_BYTES:
        copy_bytes(messages.content, cursor.at, data, at, end - at)
    cursor.at += end - at


@routine
def put_hex(messages: Messages, value: int, digits: int) -> None:
    for place in range(digits):
        put(messages, u8(DIGITS, value >> 4 * (digits - 1 - place) & 0xF))


@routine
def put_text(messages: Messages, data: Bytes, at: int, end: int) -> None:
    """Spell out control characters, which also keeps them apart from the separators."""
    for place in range(at, end):
        byte = u8(data, place)
        if (byte < 0x20) | (byte == 0x7F):
            put_bytes(messages, data, at, place)
            put(messages, BACKSLASH)
            put(messages, LETTER_X)
            put_hex(messages, byte, 2)
            at = place + 1
    put_bytes(messages, data, at, end)


@inline
def discard(messages: Messages) -> None:
    messages.cursor[0].at = messages.cursor[0].start


@routine
def commit(messages: Messages, turn: Turn, key: int, from_client: bool, closes: bool) -> Record:
    """End the message that was being written, and return its record."""
    cursor = messages.cursor[0]
    put(messages, END)
    message = messages.records[cursor.count]
    if cursor.count == MOST_MESSAGES or cursor.at > MOST_BYTES:
        cursor.dropped += 1
        cursor.at = cursor.start
        return message
    client, server = (turn.sender, turn.receiver) if from_client else (turn.receiver, turn.sender)
    message.flow_id, message.time, message.key, message.end = turn.flow.id, turn.time, key, cursor.at
    message.src_high, message.src_low, message.src_port = client.high, client.low, client.port
    message.dst_high, message.dst_low, message.dst_port = server.high, server.low, server.port
    message.proto, message.version, message.service = turn.flow.proto, turn.flow.version, turn.flow.service
    message.from_client, message.closes = from_client, closes
    message.code = message.outcome = -1
    cursor.count += 1
    cursor.start = cursor.at
    return message
