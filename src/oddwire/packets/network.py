"""IPv4 (RFC 791), IPv6 (RFC 8200) and ARP (RFC 826). Checksums go unchecked: offloading leaves them wrong."""

from oddwire.packets.compiler import inline
from oddwire.packets.layers import BAD_IP, CUT_SHORT, DONE, FRAGMENT, NOT_IP, TRANSPORT, left, step
from oddwire.packets.layout import ARP
from oddwire.packets.memory import Bytes, Record, be16, be32, be64, u8
from oddwire.records.protocols import IPV4_MAPPED

(HOP_BY_HOP, ROUTING, IPV6_FRAGMENT, AUTHENTICATION, DESTINATION_OPTIONS, NO_NEXT_HEADER) = (0, 43, 44, 51, 60, 59)
SOURCE_ROUTES, SEGMENT_ROUTE = (0, 2), 4
MOST_IP_BYTES = (1 << 31) - 1

ARP_FOR_IPV4 = 0x0800_06_04  # protocol, then the lengths of both kinds of address
ARP_REQUEST, ARP_REPLY, ARP_SIZE = 1, 2, 28


@inline
def ip(data: Bytes, packet: Record) -> int:
    if left(packet) < 20:
        return CUT_SHORT
    packet.version = u8(data, packet.at) >> 4
    if packet.version == 4:
        return _ipv4(data, packet)
    return _ipv6(data, packet) if packet.version == 6 else BAD_IP


@inline
def _end_after(packet: Record, size: int) -> None:
    """Trust IP's length over the frame's, which may be padded. Zero means that offloading left it out."""
    packet.ip_bytes = size if size else min(packet.end - packet.at, MOST_IP_BYTES)
    packet.end = packet.at + packet.ip_bytes
    packet.captured_end = min(packet.captured_end, packet.end)


@inline
def _ipv4_addresses(packet: Record, source: int, destination: int) -> None:
    packet.src_high, packet.src_low = 0, IPV4_MAPPED | source
    packet.dst_high, packet.dst_low = 0, IPV4_MAPPED | destination


@inline
def _ipv4(data: Bytes, packet: Record) -> int:
    at = packet.at
    size = (u8(data, at) & 0x0F) * 4
    _end_after(packet, be16(data, at + 2))
    if size < 20 or packet.ip_bytes < size:
        return BAD_IP
    _ipv4_addresses(packet, be32(data, at + 12), be32(data, at + 16))
    packet.proto = u8(data, at + 9)
    fragment = be16(data, at + 6) & 0x3FFF
    if fragment == 0:
        return step(packet, size, TRANSPORT)
    packet.fragment_id = be16(data, at + 4)
    packet.fragment_at = (fragment & 0x1FFF) * 8
    packet.more_fragments = fragment & 0x2000 != 0
    return step(packet, size, FRAGMENT)


@inline
def _ipv6(data: Bytes, packet: Record) -> int:
    if left(packet) < 40:
        return CUT_SHORT
    at = packet.at
    payload = be16(data, at + 4)
    packet.proto = u8(data, at + 6)
    _end_after(packet, 40 + payload if payload or packet.proto == NO_NEXT_HEADER else 0)
    packet.src_high, packet.src_low = be64(data, at + 8), be64(data, at + 16)
    packet.dst_high, packet.dst_low = be64(data, at + 24), be64(data, at + 32)
    return step(packet, 40, TRANSPORT)


@inline
def is_extension(packet: Record) -> bool:
    if packet.proto == AUTHENTICATION:
        return True
    return packet.version == 6 and packet.proto in (HOP_BY_HOP, ROUTING, IPV6_FRAGMENT, DESTINATION_OPTIONS)


@inline
def extension(data: Bytes, packet: Record) -> int:
    if left(packet) < 8:
        return CUT_SHORT
    at, kind = packet.at, packet.proto
    packet.proto = u8(data, at)
    if kind == IPV6_FRAGMENT:
        packet.fragment_id = be32(data, at + 4)
        packet.fragment_at = be16(data, at + 2) & 0xFFF8
        packet.more_fragments = u8(data, at + 3) & 1 != 0
        return step(packet, 8, FRAGMENT if packet.fragment_at or packet.more_fragments else TRANSPORT)
    size = (u8(data, at + 1) + 2) * 4 if kind == AUTHENTICATION else (u8(data, at + 1) + 1) * 8
    if kind == ROUTING and 24 <= size <= left(packet) and u8(data, at + 3) > 0:
        # While segments are left, the IPv6 header names only the next stop.
        route = u8(data, at + 2)
        if route in SOURCE_ROUTES or route == SEGMENT_ROUTE:
            final = at + 8 if route == SEGMENT_ROUTE else at + size - 16
            packet.dst_high, packet.dst_low = be64(data, final), be64(data, final + 8)
    return step(packet, size, TRANSPORT)


@inline
def arp(data: Bytes, packet: Record) -> int:
    if left(packet) < ARP_SIZE:
        return CUT_SHORT
    at = packet.at
    operation = be16(data, at + 6)
    if be32(data, at + 2) != ARP_FOR_IPV4 or operation not in (ARP_REQUEST, ARP_REPLY):
        return NOT_IP
    _end_after(packet, ARP_SIZE)
    _ipv4_addresses(packet, be32(data, at + 14), be32(data, at + 24))
    packet.version, packet.proto = 4, ARP
    packet.is_answer = operation == ARP_REPLY
    packet.src_port, packet.dst_port = operation, ARP_REQUEST + ARP_REPLY - operation
    return step(packet, ARP_SIZE, DONE)
