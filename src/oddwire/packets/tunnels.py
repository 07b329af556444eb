"""Tunnel headers. Each decoder starts at the outer packet's payload."""

from oddwire.packets.compiler import inline
from oddwire.packets.layers import CUT_SHORT, ETHERNET, MPLS, NOT_IP, RAW_IP, left, step
from oddwire.packets.memory import Bytes, Record, be16, be32, u8
from oddwire.records.protocols import UDP

IP_IN_IP, GRE, MPLS_IN_IP = (4, 41), 47, 137
VXLAN_PORTS, GENEVE_PORT, GTP_PORT, MPLS_PORT = (4789, 8472), 6081, 2152, 6635

GRE_CHECKSUM, GRE_ROUTING, GRE_KEY, GRE_SEQUENCE, GRE_ACKNOWLEDGEMENT = (0x8000, 0x4000, 0x2000, 0x1000, 0x80)
ERSPAN, ERSPAN_3 = 0x88BE, 0x22EB
VXLAN_VALID = 0x08
GTP_VERSION_1, GTP_OPTIONS, GTP_EXTENSION, GTP_USER_DATA = 0x30, 0x07, 0x04, 0xFF
TEREDO_PREFIX = 0x2001_0000


@inline
def may_carry(data: Bytes, packet: Record) -> bool:
    if packet.proto != UDP:
        return packet.proto in IP_IN_IP or packet.proto in (GRE, MPLS_IN_IP)
    port = packet.dst_port
    return port in VXLAN_PORTS or port in (GENEVE_PORT, GTP_PORT, MPLS_PORT) or _is_teredo(data, packet)


@inline
def inner_layer(data: Bytes, packet: Record) -> int:
    if left(packet) < 8:
        return CUT_SHORT
    if packet.proto == GRE:
        return _gre(data, packet)
    if packet.proto == MPLS_IN_IP or packet.dst_port == MPLS_PORT:
        return MPLS
    if packet.dst_port in VXLAN_PORTS:  # RFC 7348
        return step(packet, 8, ETHERNET) if u8(data, packet.at) & VXLAN_VALID else NOT_IP
    if packet.dst_port == GENEVE_PORT:
        return _geneve(data, packet)
    return _gtp(data, packet) if packet.dst_port == GTP_PORT else RAW_IP


@inline
def _is_teredo(data: Bytes, packet: Record) -> bool:
    """RFC 4380 peers use any ports, so look for a whole IPv6 packet with a Teredo address."""
    at = packet.at
    if left(packet) < 40 or u8(data, at) >> 4 != 6 or be16(data, at + 4) + 40 != packet.end - at:
        return False
    return TEREDO_PREFIX in (be32(data, at + 8), be32(data, at + 24))


@inline
def _gre(data: Bytes, packet: Record) -> int:
    """RFCs 2784 and 2890, PPTP's version (RFC 2637) and Cisco's ERSPAN."""
    flags, layer = be16(data, packet.at), be16(data, packet.at + 2)
    if flags & GRE_ROUTING:
        return NOT_IP
    size = 4
    for option in (GRE_CHECKSUM, GRE_KEY, GRE_SEQUENCE, GRE_ACKNOWLEDGEMENT):
        size += 4 if flags & option else 0
    if layer == ERSPAN:  # type I has neither a sequence number nor a header of its own
        return step(packet, size + 8 if flags & GRE_SEQUENCE else size, ETHERNET)
    if layer == ERSPAN_3:
        if left(packet) < size + 12:
            return CUT_SHORT
        details = be16(data, packet.at + size + 10)
        carries_ip, has_subheader = details >> 10 & 0x1F == 2, details & 1
        return step(packet, size + 12 + 8 * has_subheader, RAW_IP if carries_ip else ETHERNET)
    return step(packet, size, layer)


@inline
def _geneve(data: Bytes, packet: Record) -> int:
    """RFC 8926."""
    version, option_words = u8(data, packet.at) >> 6, u8(data, packet.at) & 0x3F
    return step(packet, 8 + 4 * option_words, be16(data, packet.at + 2)) if version == 0 else NOT_IP


@inline
def _gtp(data: Bytes, packet: Record) -> int:
    """3GPP TS 29.281."""
    flags = u8(data, packet.at)
    if flags & 0xF0 != GTP_VERSION_1 or u8(data, packet.at + 1) != GTP_USER_DATA:
        return NOT_IP
    layer = step(packet, 12 if flags & GTP_OPTIONS else 8, RAW_IP)
    # The byte before each extension header is its type, and zero ends the chain.
    while layer == RAW_IP and flags & GTP_EXTENSION and u8(data, packet.at - 1) != 0:
        if left(packet) < 1 or u8(data, packet.at) == 0:
            return NOT_IP
        layer = step(packet, 4 * u8(data, packet.at), RAW_IP)
    return layer
