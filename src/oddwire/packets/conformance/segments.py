"""Turns TCP segments into events."""

import numpy as np

from oddwire.packets.application.messages import Messages, Turn, open_dialogue
from oddwire.packets.application.names import digest
from oddwire.packets.compiler import inline, routine
from oddwire.packets.conformance.events import Event
from oddwire.packets.conformance.runner import STATES, move
from oddwire.packets.connection import distance
from oddwire.packets.layers import left
from oddwire.packets.memory import Bytes, Record, be64
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG

FIN_SENT, RESET = STATES.index("fin_sent"), STATES.index("reset")
STATE_BITS, STATE_MASK = 4, 0xF  # both ends' states share a byte
COMPARED = 32  # bytes: past the status of an HTTP response


def _event(flags: int) -> Event:
    if flags & SYN:
        return Event.SYN_WITH_FIN if flags & FIN else Event.SYN_WITH_RESET if flags & RST else Event.SYN
    if flags & RST:
        return Event.RESET
    if flags & ACK:
        return Event.FIN if flags & FIN else Event.ACK
    return {0: Event.NO_FLAGS, FIN | PSH | URG: Event.XMAS_FLAGS}.get(flags & (FIN | PSH | URG), Event.NO_ACK)


EVENTS = np.array([_event(flags) for flags in range(256)], np.uint8)


@inline
def check_segment(out: Messages, turn: Turn, packet: Record) -> None:
    shift, event = STATE_BITS * turn.side, int(EVENTS[packet.flags])
    state, size = turn.flow.tcp_states >> shift & STATE_MASK, packet.end - packet.at
    closed = state >= FIN_SENT
    # A keep-alive may carry one byte of garbage, and a reset its reason.
    if closed and size > 1 and event != Event.RESET and distance(turn.dialogue.closed_at[turn.side], packet.seq) >= 0:
        event = Event.LATER_DATA.value
    same_host = (packet.src_low == packet.dst_low) & (packet.src_high == packet.dst_high)
    if same_host & (packet.src_port == packet.dst_port) & (event == Event.SYN):
        event = Event.SYN_TO_ITSELF.value
    after = move(out, turn, state, event)
    turn.flow.tcp_states ^= (state ^ after) << shift
    if after >= FIN_SENT and not closed:
        open_dialogue(turn)
        turn.dialogue.closed_at[turn.side] = packet.seq + size


@routine
def replaces_opening(turn: Turn, packet: Record, data: Bytes) -> bool:
    """Remember how each side's latest turn began, which is where a forged reply races the real one."""
    dialogue, content = turn.dialogue, 0
    if left(packet) < COMPARED:
        return False
    for at in range(packet.at, packet.at + COMPARED, 8):
        content = digest(content, be64(data, at)) & 0xFFFF_FFFF
    if dialogue.speaker != 1 + turn.side:
        dialogue.speaker, dialogue.opening_at, dialogue.opening = 1 + turn.side, packet.seq, content
    return bool((dialogue.opening_at == packet.seq) & (dialogue.opening != content))
