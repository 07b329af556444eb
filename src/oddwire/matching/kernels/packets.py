"""Turns packets into events."""

from oddwire.matching.kernels import dns, streams
from oddwire.matching.kernels.layout import Buffer, Events, Kind, add, begin, is_full
from oddwire.matching.kernels.ring import Streams
from oddwire.matching.kernels.streams import LARGEST_PIECE
from oddwire.packets.application.services import DNS
from oddwire.packets.compiler import inline, kernel, routine
from oddwire.packets.connection import SEQUENCE_MASK, distance
from oddwire.packets.layout import ARP
from oddwire.packets.memory import Bytes, Record, Records, be64, prefetch
from oddwire.records.protocols import ACK, FIN, ICMP, ICMPV6, RST, TCP, UDP

ICMP_HEADER = 8
LOOK_AHEAD = 4


@kernel
def gather(
    out: Events, tcp: Streams, origin: Record, packets: Records, places: Records, data: Bytes, arena: Bytes
) -> int:
    """Return how many packets were taken before the batch was full."""
    for number in range(len(packets)):
        if is_full(out):
            return number
        if number + LOOK_AHEAD < len(packets):
            prefetch(tcp.states, 2 * places[number + LOOK_AHEAD].slot)
        packet, place = packets[number], places[number]
        if place.flow and packet.proto != ARP and not packet.later_fragment:
            out.cursor[0].moment += 1
            _packet(out, tcp, origin, packet, place, arena if packet.rebuilt else data)
    return len(packets)


@kernel
def end_streams(out: Events, tcp: Streams, page: int) -> int:
    """Try all that waits in the ring from this page on. Return the page at which the batch was full."""
    while page < len(tcp.owners) and not is_full(out):
        out.cursor[0].moment += 1
        streams.release(out, tcp, tcp.owners[page])
        page += 1
    return page


@kernel
def flush_silent(out: Events, tcp: Streams, page: int, now: int) -> int:
    """Try what waits in the streams that have paused. Return the page at which the batch was full."""
    while page < len(tcp.owners) and not is_full(out):
        _flush_if_paused(out, tcp, tcp.owners[page], now)
        page += 1
    return page


@inline
def _flush_if_paused(out: Events, tcp: Streams, number: int, now: int) -> None:
    if 0 < tcp.head[0].pause < now - tcp.origins[number].time and tcp.states[number].width:
        streams.flush(out, tcp, number)
        out.cursor[0].moment += 1


@inline
def _packet(out: Events, tcp: Streams, origin: Record, packet: Record, place: Record, data: Bytes) -> None:
    at, end = min(packet.at, packet.captured_end), packet.captured_end
    _describe(origin, packet, place)
    if packet.proto in (ICMP, ICMPV6) and ICMP_HEADER <= packet.at <= end:
        origin.numbers = be64(data, at - ICMP_HEADER)
    readable = packet.proto != TCP or _follow(out, tcp, origin, packet, place, data)
    if place.first:
        begin(out, origin, Kind.OPENING.value)
    if begin(out, origin, Kind.SEGMENT.value if packet.proto == TCP else Kind.DATAGRAM.value) and readable and at < end:
        add(out, Buffer.PAYLOAD.value, data, at, min(end, at + 8 * LARGEST_PIECE))
    if packet.proto == UDP and place.service == DNS:
        dns.read(out, origin, data, at, min(end, at + LARGEST_PIECE))


@inline
def _describe(origin: Record, packet: Record, place: Record) -> None:
    origin.time, origin.flow, origin.service = packet.time, place.flow, place.service
    origin.src_high, origin.src_low, origin.src_port = packet.src_high, packet.src_low, packet.src_port
    origin.dst_high, origin.dst_low, origin.dst_port = packet.dst_high, packet.dst_low, packet.dst_port
    origin.to_server, origin.established = place.to_server, place.established
    origin.summary = (packet.end - packet.at) << 16 | int(packet.flags) << 8 | packet.proto
    origin.numbers = int(packet.seq) << 32 | int(packet.ack)


@routine
def _follow(out: Events, tcp: Streams, origin: Record, packet: Record, place: Record, data: Bytes) -> bool:
    """Add a segment to its stream, and return whether its payload is in the clear."""
    own = 2 * place.slot + place.side
    other, has_data = own ^ 1, packet.captured_end > packet.at and not packet.flags & RST
    if tcp.states[own].flow != place.flow:
        if not has_data:
            return True
        for number in (own, other):
            streams.restart(out, tcp, number, place.flow)
    if tcp.states[own].encrypted:
        return False
    if packet.flags & ACK and tcp.extents[other].reach > tcp.extents[other].size:
        # What is acknowledged and missing was lost by the capture, and will not be sent again.
        base = tcp.states[other].base
        settled = distance(base & SEQUENCE_MASK, place.acknowledged)
        if settled > tcp.extents[other].size:
            streams.give_up(out, tcp, other, base + min(settled, tcp.extents[other].reach))
    if has_data or packet.flags & (FIN | RST):
        tcp.origins[other].service = place.service
        streams.flush(out, tcp, other)
        out.cursor[0].moment += 1
    if has_data:
        _flush_if_paused(out, tcp, own, packet.time)  # as a tick would have, so that ticks change no result
        tcp.origins[own] = origin
        for at in range(packet.at, packet.captured_end, LARGEST_PIECE):
            position = (place.position + at - packet.at) & SEQUENCE_MASK
            streams.take(out, tcp, own, position, data, at, min(packet.captured_end - at, LARGEST_PIECE))
    if packet.flags & (FIN | RST) and tcp.extents[own].reach == tcp.extents[own].size:
        streams.conclude(out, tcp, own)
    return True
