"""Gives the parsers each TCP stream's bytes once and in order.

Bytes that arrive in order are parsed where they lie. A stream borrows a window only while a message is unfinished
or a segment has overtaken another.
"""

from typing import NamedTuple

import numpy as np

from oddwire.packets import windows as buffers
from oddwire.packets.application import claims
from oddwire.packets.application.lines import AFTER_LOSS, AT_MESSAGE, DONE
from oddwire.packets.application.messages import DIALOGUE, Turn, open_dialogue
from oddwire.packets.application.parsers import Parsers, new_parsers, parse, starts_hello
from oddwire.packets.application.services import CLAIM, TLS, VIOLATION, is_named
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.events import Event
from oddwire.packets.conformance.runner import tell
from oddwire.packets.conformance.segments import check_segment, replaces_opening
from oddwire.packets.connection import distance, stream_position
from oddwire.packets.layers import left
from oddwire.packets.layout import NO_TIME, SECOND
from oddwire.packets.memory import Bytes, Record, Records, aligned_zeros, clear, record_type
from oddwire.packets.windows import Windows, new_windows
from oddwire.records.protocols import ACK, RST, TCP, UDP

WINDOW_SIZE = 1 << 14  # the longest head or ClientHello that is read whole
WINDOWS = 2048
LATEST_HELLO = 1 << 16  # how far into a connection it may turn to TLS
STILL_IN_USE = 10 * SECOND
NONE = 0  # so no window has this number, and no owner

LOAN = record_type(owner="i8", time="i8", next_free="i8")
POOL = record_type(first_free="i8", lent="i8", evicted="i8")


class Streams(NamedTuple):
    parsers: Parsers
    dialogues: Records  # one for each slot
    windows: Windows
    loans: Records
    pool: Records


def new_streams(max_flows: int, tables: frozenset[str]) -> Streams:
    loans, pool = np.zeros(WINDOWS + 1, LOAN), np.zeros(1, POOL)
    return Streams(
        new_parsers(tables), aligned_zeros((max_flows,), DIALOGUE), new_windows(len(loans), WINDOW_SIZE), loans, pool
    )


@inline
def listen(streams: Streams, slot: int, flow: Record, sides: Records, side: int, packet: Record, data: Bytes) -> None:
    """Do little unless a parser still cares for this flow, which few do past their first packets."""
    sender, receiver = sides[slot, side], sides[slot, 1 - side]
    if packet.later_fragment:
        return
    parsers, turn = streams.parsers, Turn(flow, streams.dialogues[slot], sender, receiver, side, packet.time, False)
    if packet.proto == TCP:
        if parsers.wanted[VIOLATION]:
            check_segment(parsers.texts, turn, packet)
    elif parsers.wanted[CLAIM] and claims.may_claim(packet):
        claims.read(parsers.texts, turn, packet, data)
    if packet.proto not in (TCP, UDP):
        return
    may_upgrade = packet.proto == TCP and not flow.saw_hello and sender.payload_bytes < LATEST_HELLO
    may_upgrade &= sender.phase == DONE and parsers.wanted[TLS]
    if may_upgrade and starts_hello(data, packet.at, packet.captured_end):
        sender.phase, sender.consumed, sender.window = AT_MESSAGE, stream_position(packet, sender), NONE
    if receiver.window != NONE or (left(packet) > 0 and sender.phase != DONE):
        behind = packet.flags & ACK != 0 and distance(receiver.consumed, packet.ack - receiver.base_seq) > 0
        _take(streams, Turn(flow, turn.dialogue, sender, receiver, side, packet.time, behind), packet, data)


@routine
def _take(streams: Streams, turn: Turn, packet: Record, data: Bytes) -> None:
    sender, size = turn.sender, left(packet)
    if turn.receiver.window != NONE and packet.flags & ACK:
        # What is acknowledged and missing was lost by the capture, and will not be sent again.
        other = Turn(turn.flow, turn.dialogue, turn.receiver, sender, 1 - turn.side, turn.time, False)
        window = _window(streams, other)
        if window != NONE and streams.windows.extents[window].reach > streams.windows.extents[window].size:
            _advance(streams, other, packet.ack - turn.receiver.base_seq)
    if size <= 0 or sender.phase == DONE:
        return
    if packet.proto == UDP:
        parse(streams.parsers, turn, data, packet.at, packet.captured_end, True)
        return

    start = stream_position(packet, sender)
    offset = distance(sender.consumed, start)
    # A keep-alive may carry one byte of garbage, and a reset its reason.
    if streams.parsers.wanted[VIOLATION] and size > 1 and not packet.flags & RST:
        held = _window(streams, turn) != NONE
        differs = held and buffers.differs(streams.windows, sender.window, offset, data, packet.at, size)
        if differs or (turn.flow.has_dialogue and replaces_opening(turn, packet, data)):
            open_dialogue(turn)
            tell(streams.parsers.texts, turn, Event.OTHER_BYTES.value)
    if _window(streams, turn) == NONE and offset <= 0 < offset + size:
        sender.consumed += parse(streams.parsers, turn, data, packet.at - offset, packet.captured_end, False)
    while sender.phase != DONE and distance(sender.consumed, start) + size > 0:
        offset, window = distance(sender.consumed, start), _borrow(streams, turn)
        fits = offset + size <= WINDOW_SIZE
        if not fits and offset > streams.windows.extents[window].size:
            _advance(streams, turn, start)
            continue
        buffers.fill(streams.windows, window, offset, data, packet.at, size)
        _advance(streams, turn, sender.consumed)
        if fits:
            break
    if packet.captured_end < packet.end:
        _advance(streams, turn, start + packet.end - packet.at)


@routine
def _advance(streams: Streams, turn: Turn, settled: int) -> None:
    """Parse what the window has in order, giving up on whatever is missing before position `settled`."""
    sender, window = turn.sender, _window(streams, turn)
    while sender.phase != DONE:
        size, used = 0 if window == NONE else streams.windows.extents[window].size, 0
        limit = distance(sender.consumed, settled)
        if size:
            base, last = window * WINDOW_SIZE, limit > size or size == WINDOW_SIZE
            used = parse(streams.parsers, turn, streams.windows.content, base, base + size, last)
        if used <= size < limit and sender.phase != DONE:
            used = limit if window == NONE else buffers.after_gap(streams.windows, window, limit)
            sender.phase = AFTER_LOSS
        if used == 0:
            break
        sender.consumed += used
        if window != NONE:
            buffers.slide(streams.windows, window, used)
    if window != NONE and (sender.phase == DONE or streams.windows.extents[window].reach == 0):
        loan, pool = streams.loans[window], streams.pool[0]
        loan.owner, loan.next_free, pool.first_free, sender.window = NONE, pool.first_free, window, NONE


@inline
def _owner(turn: Turn) -> int:
    return int(1 + 2 * turn.flow.id + turn.side)


@inline
def _window(streams: Streams, turn: Turn) -> int:
    if streams.loans[turn.sender.window].owner != _owner(turn):
        turn.sender.window = NONE
    return int(turn.sender.window)


@inline
def _borrow(streams: Streams, turn: Turn) -> int:
    """When none is free, take them back in turn. Most belong to flows that have ended."""
    window, pool = _window(streams, turn), streams.pool[0]
    if window == NONE:
        if pool.first_free != NONE:
            window, pool.first_free = pool.first_free, streams.loans[pool.first_free].next_free
        else:
            window = 1 + pool.lent % WINDOWS
            pool.evicted += pool.lent >= WINDOWS and abs(turn.time - streams.loans[window].time) < STILL_IN_USE
            pool.lent += 1
        clear(streams.windows.extents[window])
        streams.loans[window].owner = _owner(turn)
        turn.sender.window = window
    streams.loans[window].time = turn.time if is_named(turn.flow) else NO_TIME
    return int(window)
