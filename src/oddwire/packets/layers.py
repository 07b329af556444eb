"""What each header decoder returns: the layer that comes next, or the reason to skip the frame.

A layer is an EtherType or one of the numbers below. A reason is the negative of a `Skip`.
Decoders share the packet as a cursor, and move `packet.at` past the header that they read.
"""

from oddwire.packets.compiler import inline
from oddwire.packets.layout import Skip
from oddwire.packets.memory import Record

IPV4, ARP_MESSAGE, IPV6 = 0x0800, 0x0806, 0x86DD
VLAN, VLAN_PROVIDER, VLAN_LEGACY = 0x8100, 0x88A8, 0x9100
MPLS, MPLS_MULTICAST = 0x8847, 0x8848
PPPOE, PPP = 0x8864, 0x880B
BACKBONE_BRIDGE, VN_TAG, FABRICPATH = 0x88E7, 0x8926, 0x8903
ETHERNET = 0x6558
LONGEST_802_3 = 1500  # an EtherType up to here is a length, and LLC follows

LLC = 0
RAW_IP = 0x10000
TRANSPORT = 0x10001  # of the protocol in packet.proto
FRAGMENT = 0x10002
DONE = 0x10003

NOT_IP = -Skip.NOT_IP
CUT_SHORT = -Skip.HEADER_CUT_SHORT
BAD_LINK = -Skip.MALFORMED_LINK_HEADER
BAD_IP = -Skip.MALFORMED_IP_HEADER
BAD_TRANSPORT = -Skip.MALFORMED_TRANSPORT_HEADER


@inline
def left(packet: Record) -> int:
    """Count the captured bytes that are still unread."""
    return int(packet.captured_end - packet.at)


@inline
def step(packet: Record, size: int, layer: int) -> int:
    """Move past a header, on to `layer`."""
    if left(packet) < size:
        return CUT_SHORT
    packet.at += size
    return layer
