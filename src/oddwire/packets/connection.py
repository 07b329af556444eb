"""What a flow's packets say about its connection: who opened it, how it stands, when a new one begins."""

import numpy as np

from oddwire.packets.compiler import inline
from oddwire.packets.memory import Record
from oddwire.records.protocols import (
    ACK,
    COMMON_SERVER_PORTS,
    FIN,
    FIRST_EPHEMERAL_PORT,
    FIRST_USER_PORT,
    IPV4_MAPPED,
    PSH,
    RST,
    SCTP,
    SYN,
    TCP,
    UDP,
    URG,
)
from oddwire.records.states import State

SEQUENCE_MASK, HALF_RANGE = 0xFFFF_FFFF, 0x8000_0000
FIRST_IPV4_MULTICAST = IPV4_MAPPED | 224 << 24

EPHEMERAL, REGISTERED, WELL_KNOWN = range(3)
PORT_RANKS = np.full(FIRST_EPHEMERAL_PORT, REGISTERED, np.uint8)
PORT_RANKS[[*range(1, FIRST_USER_PORT), *COMMON_SERVER_PORTS]] = WELL_KNOWN


@inline
def is_stateful(proto: int) -> bool:
    return proto in (TCP, SCTP)


@inline
def opens(packet: Record) -> bool:
    return bool(packet.flags & (SYN | ACK | RST) == SYN)


@inline
def is_reply(packet: Record) -> bool:
    """Whether the packet can only be an answer to another."""
    return bool(packet.is_answer or packet.flags & RST or packet.flags & (SYN | ACK) == SYN | ACK)


@inline
def _rank(port: int) -> int:
    return int(PORT_RANKS[port]) if port < FIRST_EPHEMERAL_PORT else EPHEMERAL


@inline
def comes_from_responder(packet: Record) -> bool:
    """Judge by the first packet seen, which need not be the first one sent."""
    if packet.dst_high >> 56 == -1 or (packet.version == 4 and packet.dst_low >= FIRST_IPV4_MULTICAST):
        return False
    if packet.proto == UDP:
        return _rank(packet.src_port) == WELL_KNOWN and _rank(packet.dst_port) != WELL_KNOWN
    if not is_stateful(packet.proto):
        return bool(packet.is_answer)
    if packet.flags & (SYN | ACK) == SYN | ACK:
        return True
    if not packet.flags & (ACK | RST):  # no connection sends this, so it opens one or probes
        return False
    lead = _rank(packet.src_port) - _rank(packet.dst_port)
    return lead > 0 or (lead == 0 and packet.flags & RST != 0)


@inline
def reuses_ports(packet: Record, sender: Record, receiver: Record) -> bool:
    """Whether this is the SYN of a new connection, not one repeated, overtaken or crossing another."""
    if not opens(packet):
        return False
    if packet.proto == SCTP:
        return bool(sender.fin or receiver.fin or sender.payload_bytes or receiver.payload_bytes)
    if sender.knows_base:
        return bool((packet.seq + 1) & SEQUENCE_MASK != sender.base_seq)
    return bool(receiver.packets > receiver.syn or receiver.accepted)


@inline
def follow(packet: Record, sender: Record, receiver: Record) -> None:
    """Count a segment's flags and learn where each side's sequence numbers start."""
    flags = packet.flags
    sender.ack += flags & ACK != 0
    sender.psh += flags & PSH != 0
    sender.urg += flags & URG != 0
    sender.fin += flags & FIN != 0
    sender.rst += flags & RST != 0
    if flags & SYN:
        sender.syn += 1
        sender.base_seq, sender.knows_base = packet.seq + 1, True
        sender.accepted |= flags & ACK != 0
    elif not sender.knows_base and not flags & RST:
        sender.base_seq, sender.knows_base = packet.seq, True
    if flags & ACK and not receiver.knows_base:
        receiver.base_seq, receiver.knows_base = packet.ack, True


@inline
def stream_position(packet: Record, sender: Record) -> int:
    """Count from the sender's first payload byte to this segment's."""
    return int((packet.seq + (packet.flags & SYN != 0) - sender.base_seq) & SEQUENCE_MASK)


@inline
def distance(start: int, end: int) -> int:
    """Subtract positions that wrap around."""
    return ((end - start + HALF_RANGE) & SEQUENCE_MASK) - HALF_RANGE


@inline
def is_closed(first: Record, second: Record) -> bool:
    return bool(first.rst or second.rst or (first.fin and second.fin))


@inline
def state(proto: int, originator: Record, responder: Record) -> State:
    if proto == UDP:
        return State.S0 if not responder.packets else State.SF if originator.packets else State.SHR
    if not is_stateful(proto):
        return State.OTH
    asked, accepted = originator.syn > 0, responder.syn > 0
    if originator.fin and responder.fin:
        return State.SF
    if responder.rst:
        if not asked:
            return State.RSTRH
        return State.RSTR if accepted or responder.payload_bytes else State.REJ
    if originator.rst:
        return State.RSTO if accepted or responder.fin else State.RSTOS0 if asked else State.OTH
    if originator.fin:
        return State.S2 if accepted else State.SH
    if responder.fin:
        return State.S3 if asked else State.SHR
    if asked and not responder.packets:
        return State.S0
    return State.S1 if asked and accepted else State.OTH
