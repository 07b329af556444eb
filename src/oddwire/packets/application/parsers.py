"""Names each flow's service, and hands its bytes to the parser for it."""

from typing import NamedTuple

import numpy as np

from oddwire.packets.application import dns, http, logins
from oddwire.packets.application.lines import AFTER_LOSS, DONE
from oddwire.packets.application.messages import Messages, Turn, commit, discard, new_messages, open_dialogue, put_bytes
from oddwire.packets.application.names import Names, new_names
from oddwire.packets.application.services import (
    CLAIM,
    DNS,
    FTP,
    GREETING,
    HTTP,
    IMAP,
    LONGEST_PATTERN,
    POP3,
    QUIC,
    SMTP,
    SSH,
    TLS,
    VIOLATION,
    identify,
    is_named,
)
from oddwire.packets.application.signatures import UNKNOWN
from oddwire.packets.compiler import inline, routine
from oddwire.packets.memory import Bytes, Records, be16, be32, u8
from oddwire.records.protocols import UDP

MOST_TRIES = 6  # messages of one side that may go unrecognised, since a capture may start in the middle of one
MOST_INITIALS = 8
HELLO_START, RECORD_HEADER, HANDSHAKE, CLIENT_HELLO = 6, 5, 0x1603, 1
LONG_HEADER = 0x80

TABLE_SERVICES = {
    "dns": (DNS,),
    "http": (HTTP,),
    "tls": (TLS, QUIC),
    "logins": (SSH, FTP, SMTP, POP3, IMAP),
    "violations": (VIOLATION,),
    "claims": (CLAIM,),
}


class Parsers(NamedTuple):
    wanted: Records  # by service
    names: Names
    texts: Messages
    hellos: Messages  # a TLS ClientHello, or a datagram of QUIC that may hold part of one


def new_parsers(tables: frozenset[str]) -> Parsers:
    wanted = np.zeros(CLAIM + 1, np.bool_)
    wanted[[service for table in tables for service in TABLE_SERVICES.get(table, ())]] = True
    wanted[[DNS, HTTP, FTP, SMTP]] |= wanted[VIOLATION]
    return Parsers(wanted, new_names(), new_messages(), new_messages())


@inline
def starts_hello(data: Bytes, at: int, end: int) -> bool:
    return end - at >= HELLO_START and be16(data, at) == HANDSHAKE and u8(data, at + RECORD_HEADER) == CLIENT_HELLO


@routine
def parse(parsers: Parsers, turn: Turn, data: Bytes, start: int, end: int, last: bool) -> int:
    """Return how many bytes are dealt with: more than given if a body is to be skipped, and all if they are `last`."""
    at = start
    while at < end and turn.sender.phase != DONE:
        after = _message(parsers, turn, data, at, end, last)
        if after == at:
            break
        at = after
    return (max(at, end) if last else at) - start


@inline
def _message(parsers: Parsers, turn: Turn, data: Bytes, at: int, end: int, last: bool) -> int:
    flow, sender, is_datagram = turn.flow, turn.sender, turn.flow.proto == UDP
    if flow.service == GREETING and turn.side != flow.originator:
        return end
    guessed = not is_named(flow)
    if guessed:
        found = identify(flow, (sender.port, turn.receiver.port), data, at, end - at)
        if found == UNKNOWN and end - at < LONGEST_PATTERN and not last:
            return at
        flow.service = found if found != UNKNOWN else flow.service
        sender.tries += 1
        if not is_named(flow):
            sender.phase = DONE if sender.tries >= MOST_TRIES else sender.phase
            return end

    if flow.service == DNS:
        # Over TCP each message follows its length. After a loss, try each segment as it comes.
        first = at if is_datagram else at + 2
        stop = end if is_datagram else first + be16(data, at) if first <= end else first
        if stop > end and not last and sender.phase != AFTER_LOSS:
            return at
        if not dns.read(parsers.texts, parsers.names, turn, data, first, min(stop, end), parsers.wanted[DNS]):
            flow.service = UNKNOWN if guessed else flow.service
            sender.phase = DONE if guessed and sender.tries >= MOST_TRIES else sender.phase
            return end
        return stop
    if is_datagram:
        _quic(parsers, turn, data, at, end)
        return end
    if starts_hello(data, at, end):  # also after STARTTLS or CONNECT
        return _hello(parsers, turn, data, at, end, last)
    if flow.service == TLS and end - at < HELLO_START:
        return at
    if flow.service == TLS or not parsers.wanted[flow.service]:
        sender.phase = DONE
        if flow.service != TLS or not parsers.wanted[TLS]:  # else a server has only spoken before the hello came
            turn.receiver.phase = DONE
        return end
    open_dialogue(turn)
    if flow.service == HTTP:
        return http.read(parsers.texts, turn, data, at, end, last)
    return logins.read(parsers.texts, turn, data, at, end, last)


@inline
def _quic(parsers: Parsers, turn: Turn, data: Bytes, at: int, end: int) -> None:
    turn.sender.tries += 1
    wanted = turn.flow.service == QUIC and parsers.wanted[QUIC] and turn.side == turn.flow.originator
    if not wanted or turn.sender.tries > MOST_INITIALS:
        turn.sender.phase = DONE
        if turn.flow.service != QUIC or not parsers.wanted[QUIC]:
            turn.receiver.phase = DONE
    elif u8(data, at) & LONG_HEADER:
        put_bytes(parsers.hellos, data, at, end)
        commit(parsers.hellos, turn, 0, True, False)


@inline
def _hello(parsers: Parsers, turn: Turn, data: Bytes, start: int, end: int, last: bool) -> int:
    """Gather a ClientHello from its records (RFC 8446, section 5.1)."""
    out, at = parsers.hellos, start
    if parsers.wanted[TLS]:
        cursor, whole = out.cursor[0], False
        while not whole and end - at >= RECORD_HEADER and be16(data, at) == HANDSHAKE:
            stop = min(at + RECORD_HEADER + be16(data, at + 3), end)
            put_bytes(out, data, at + RECORD_HEADER, stop)
            size, at = cursor.at - cursor.start, stop
            whole = cursor.at > len(out.content) or (
                size >= 4 and size >= 4 + (be32(out.content, cursor.start) & 0xFFFFFF)
            )
        if not whole and not last and end - at < RECORD_HEADER:
            discard(out)
            return start
        commit(out, turn, 0, True, True)
    turn.flow.saw_hello = True
    turn.sender.phase = turn.receiver.phase = DONE
    return end
