"""TCP (RFC 9293), UDP (RFC 768), SCTP (RFC 9260) and ICMP (RFCs 792 and 4443)."""

import numpy as np
from numpy.typing import NDArray

from oddwire.packets.compiler import inline
from oddwire.packets.layers import BAD_TRANSPORT, CUT_SHORT, DONE, left
from oddwire.packets.memory import Bytes, Record, be16, be32, u8
from oddwire.records.protocols import ACK, FIN, ICMP, ICMP_ANSWERS, ICMPV6, ICMPV6_ANSWERS, RST, SCTP, SYN, TCP, UDP

TCP_UP_TO_FLAGS = 14

# SCTP's chunks open and close an association as TCP's flags do, so they share its state machine.
SCTP_DATA, SCTP_INIT, SCTP_INIT_ACK, SCTP_ABORT, SCTP_SHUTDOWN, SCTP_SHUTDOWN_ACK = (0, 1, 2, 6, 7, 8)
SCTP_SACK = 3

NO_COUNTERPART, ANSWER = -1, 0x100


def _counterparts(answers: dict[int, int]) -> NDArray[np.int64]:
    table = np.full(256, NO_COUNTERPART)
    for question, answer in answers.items():
        table[question], table[answer] = answer, question | ANSWER
    return table


ICMP_COUNTERPARTS = np.stack([_counterparts(ICMP_ANSWERS), _counterparts(ICMPV6_ANSWERS)])


@inline
def header(data: Bytes, packet: Record) -> int:
    if packet.proto == TCP:
        return _tcp(data, packet)
    if packet.proto == UDP:
        return _ports(data, packet, 8)
    if packet.proto in (ICMP, ICMPV6):
        return _icmp(data, packet)
    return _sctp(data, packet) if packet.proto == SCTP else DONE


@inline
def _ports(data: Bytes, packet: Record, size: int) -> int:
    if packet.end - packet.at < size:
        return BAD_TRANSPORT
    if left(packet) < 4:
        return CUT_SHORT
    packet.src_port, packet.dst_port = be16(data, packet.at), be16(data, packet.at + 2)
    packet.at += size
    return DONE


@inline
def _tcp(data: Bytes, packet: Record) -> int:
    if left(packet) < TCP_UP_TO_FLAGS:
        return CUT_SHORT
    at = packet.at
    size = (u8(data, at + 12) >> 4) * 4
    packet.seq, packet.ack, packet.flags = (be32(data, at + 4), be32(data, at + 8), u8(data, at + 13))
    return _ports(data, packet, size) if size >= 20 else BAD_TRANSPORT


@inline
def _sctp(data: Bytes, packet: Record) -> int:
    layer = _ports(data, packet, 12)
    chunk = u8(data, packet.at) if layer == DONE and left(packet) > 0 else SCTP_DATA
    packet.flags = ACK
    if chunk == SCTP_INIT:
        packet.flags = SYN
    elif chunk == SCTP_INIT_ACK:
        packet.flags = SYN | ACK
    elif chunk == SCTP_ABORT:
        packet.flags = RST
    elif chunk in (SCTP_SHUTDOWN, SCTP_SHUTDOWN_ACK):
        packet.flags = FIN | ACK
    if chunk not in (SCTP_DATA, SCTP_SACK):  # data may be bundled behind an acknowledgement
        packet.at = packet.end
    return layer


@inline
def _icmp(data: Bytes, packet: Record) -> int:
    if left(packet) < 2:
        return CUT_SHORT
    packet.src_port = u8(data, packet.at)
    counterpart = ICMP_COUNTERPARTS[int(packet.proto == ICMPV6), packet.src_port]
    packet.one_way = counterpart == NO_COUNTERPART
    packet.is_answer = counterpart >= ANSWER
    packet.dst_port = u8(data, packet.at + 1) if packet.one_way else counterpart & 0xFF
    packet.at = min(packet.at + 8, packet.end)
    return DONE
