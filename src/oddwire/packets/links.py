"""Link-layer headers. The link types are those of tcpdump.org's registry."""

from oddwire.packets import wifi
from oddwire.packets.compiler import inline
from oddwire.packets.containers import BROKEN_BLOCK
from oddwire.packets.layers import (
    BACKBONE_BRIDGE,
    BAD_LINK,
    CUT_SHORT,
    ETHERNET,
    FABRICPATH,
    IPV4,
    IPV6,
    LLC,
    LONGEST_802_3,
    MPLS,
    MPLS_MULTICAST,
    NOT_IP,
    PPP,
    PPPOE,
    RAW_IP,
    VLAN,
    VLAN_LEGACY,
    VLAN_PROVIDER,
    VN_TAG,
    left,
    step,
)
from oddwire.packets.layout import Skip
from oddwire.packets.memory import Bytes, Record, be16, be32, le16, u8

LINK_ETHERNET = 1
LINK_LOOPBACK = (0, 108)
LINK_PPP = (9, 50)
LINK_RAW_IP = (12, 14, 101, 228, 229)
LINK_PPPOE, LINK_CISCO_HDLC, LINK_WIFI, LINK_RADIOTAP = 51, 104, 105, 127
LINK_COOKED, LINK_COOKED_2, LINK_NFLOG = 113, 276, 239

LOOPBACK_IP_FAMILIES = (2, 10, 23, 24, 28, 30)  # AF_INET, then each system's AF_INET6
NFLOG_PAYLOAD = 9
CISCO_HDLC_ADDRESSES = (0x0F00, 0x8F00)
PPP_FRAMING, PPP_IPV4, PPP_IPV6, PPP_MPLS = 0xFF03, 0x21, 0x57, 0x0281
SNAP = 0xAAAA03


@inline
def first_layer(data: Bytes, packet: Record, link_type: int) -> int:
    if link_type == LINK_ETHERNET:
        return _ether_type(data, packet, 12, 14)
    if link_type in LINK_RAW_IP:
        return RAW_IP
    if link_type == LINK_COOKED:
        return _ether_type(data, packet, 14, 16)
    if link_type == LINK_COOKED_2:
        return _ether_type(data, packet, 0, 20)
    if link_type in LINK_LOOPBACK:
        return _loopback(data, packet)
    if link_type in LINK_PPP or link_type == LINK_CISCO_HDLC:
        return PPP
    if link_type == LINK_PPPOE:
        return PPPOE
    if link_type == LINK_NFLOG:
        return _nflog(data, packet)
    if link_type in (LINK_WIFI, LINK_RADIOTAP):
        return wifi.frame(data, packet, link_type == LINK_RADIOTAP)
    if link_type == BROKEN_BLOCK:
        return -Skip.MALFORMED_CAPTURE_BLOCK.value
    return -Skip.UNSUPPORTED_LINK_TYPE.value


@inline
def next_layer(data: Bytes, packet: Record, layer: int) -> int:
    """Read one of the headers that stand between the link's own and IP."""
    if layer in (VLAN, VLAN_PROVIDER, VLAN_LEGACY):
        return _ether_type(data, packet, 2, 4)
    if layer == ETHERNET:
        return _ether_type(data, packet, 12, 14)
    if layer in (MPLS, MPLS_MULTICAST):
        return _mpls(data, packet)
    if layer == PPPOE:
        return step(packet, 6, PPP)
    if layer == PPP:
        return _ppp(data, packet)
    if layer == BACKBONE_BRIDGE:
        return step(packet, 4, ETHERNET)
    if layer == FABRICPATH:
        return step(packet, 2, ETHERNET)
    if layer == VN_TAG:
        return _ether_type(data, packet, 4, 6)
    if LLC <= layer <= LONGEST_802_3:
        return _llc(data, packet)
    return NOT_IP


@inline
def _ether_type(data: Bytes, packet: Record, offset: int, size: int) -> int:
    if left(packet) < size:
        return CUT_SHORT
    return step(packet, size, be16(data, packet.at + offset))


@inline
def _loopback(data: Bytes, packet: Record) -> int:
    if left(packet) < 4:
        return CUT_SHORT
    if be16(data, packet.at) in CISCO_HDLC_ADDRESSES or be16(data, packet.at) == PPP_FRAMING:
        return PPP  # some systems give serial links this link type
    family = u8(data, packet.at) | u8(data, packet.at + 3)  # in the capturing host's byte order
    return step(packet, 4, RAW_IP) if family in LOOPBACK_IP_FAMILIES else NOT_IP


@inline
def _nflog(data: Bytes, packet: Record) -> int:
    packet.at += 4
    while left(packet) >= 4:
        # Attributes are in the capturing host's byte order, and all their types are below 256.
        big_endian = u8(data, packet.at + 2) & 0x3F == 0
        size = be16(data, packet.at) if big_endian else le16(data, packet.at)
        kind = be16(data, packet.at + 2) if big_endian else le16(data, packet.at + 2)
        if size < 4:
            return BAD_LINK
        if kind == NFLOG_PAYLOAD:
            return step(packet, 4, RAW_IP)
        packet.at += (size + 3) & ~3
    return CUT_SHORT


@inline
def _mpls(data: Bytes, packet: Record) -> int:
    if left(packet) < 5:
        return CUT_SHORT
    if not u8(data, packet.at + 2) & 1:  # not the bottom of the stack
        return step(packet, 4, MPLS)
    # No field names the payload, so go by its first nibble (RFC 4385).
    nibble = u8(data, packet.at + 4) >> 4
    if nibble in (4, 6):
        return step(packet, 4, RAW_IP)
    return step(packet, 8 if nibble == 0 else 4, ETHERNET)


@inline
def _ppp(data: Bytes, packet: Record) -> int:
    if left(packet) < 4:
        return CUT_SHORT
    if be16(data, packet.at) in CISCO_HDLC_ADDRESSES:
        return _ether_type(data, packet, 2, 4)
    if be16(data, packet.at) == PPP_FRAMING:
        packet.at += 2
    size = 1 if u8(data, packet.at) & 1 else 2  # RFC 1661 lets the leading zero go
    protocol = u8(data, packet.at) if size == 1 else be16(data, packet.at)
    if protocol == PPP_IPV4:
        return step(packet, size, IPV4)
    if protocol == PPP_IPV6:
        return step(packet, size, IPV6)
    return step(packet, size, MPLS) if protocol == PPP_MPLS else NOT_IP


@inline
def _llc(data: Bytes, packet: Record) -> int:
    if left(packet) < 8 or be32(data, packet.at) >> 8 != SNAP:
        return NOT_IP
    organisation = be32(data, packet.at + 2) & 0xFFFFFF
    return _ether_type(data, packet, 6, 8) if organisation in (0, 0xF8) else NOT_IP  # RFC 1042, 802.1H
