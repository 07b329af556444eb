"""Which MAC claims which address: in ARP (RFCs 826 and 5227), neighbour discovery (RFC 4861) and DHCP (RFC 2131)."""

from oddwire.packets.application.messages import Messages, Turn, commit, end_field, put, put_hex
from oddwire.packets.application.services import CLAIM
from oddwire.packets.compiler import inline, routine
from oddwire.packets.layout import ARP, SECOND
from oddwire.packets.memory import Bytes, Record, be16, be32, be64, u8
from oddwire.records.protocols import ICMPV6, IPV4_MAPPED, NEIGHBOUR_SOLICITATION, UDP
from oddwire.records.tables import CLAIM_KINDS

REQUEST, REPLY, UNASKED_REPLY, ANNOUNCEMENT, LEASE = range(len(CLAIM_KINDS))
MAC = 0  # the message's one field
COLON = ord(":")

ARP_SENDER = -20  # from the message's end
NEIGHBOUR_ADVERTISEMENT, FLAGS, SOLICITED, OPTIONS = 136, -4, 0x40, 16  # from the target address
SOURCE_OPTION, TARGET_OPTION = 0x0101, 0x0201  # a type, and the length that a MAC has
DHCP_SERVER, REPLY_FOR_ETHERNET, YOUR_ADDRESS, CLIENT_MAC, DHCP_OPTIONS = 67, 0x020106, 16, 28, 240
ACKNOWLEDGEMENT = 0x350105  # option 53, of one byte


@inline
def may_claim(packet: Record) -> bool:
    if packet.proto == UDP:
        return bool(packet.src_port == DHCP_SERVER)
    is_discovery = (packet.src_port == NEIGHBOUR_SOLICITATION) | (packet.src_port == NEIGHBOUR_ADVERTISEMENT)
    return bool((packet.proto == ARP) | ((packet.proto == ICMPV6) & is_discovery))


@routine
def read(out: Messages, turn: Turn, packet: Record, data: Bytes) -> None:
    at, end, high, low = packet.at, packet.captured_end, packet.src_high, packet.src_low
    asked = (turn.receiver.packets > 0) & (abs(turn.time - turn.receiver.last) < SECOND)
    kind, mac = REQUEST if not packet.is_answer else REPLY if asked else UNASKED_REPLY, at + ARP_SENDER
    if packet.proto == ARP:
        kind = ANNOUNCEMENT if low == packet.dst_low else kind
    elif packet.proto == ICMPV6:
        mac = at + OPTIONS + 2
        while mac + 6 <= end and be16(data, mac - 2) != (TARGET_OPTION if packet.is_answer else SOURCE_OPTION):
            mac += 8 * max(u8(data, mac - 1), 1)
        if mac + 6 > end:
            return
        if packet.is_answer:
            high, low = be64(data, at), be64(data, at + 8)
            # The first answer is to a multicast solicitation, which is another flow.
            kind = REPLY if turn.sender.packets == 1 and u8(data, at + FLAGS) & SOLICITED else kind
            kind = ANNOUNCEMENT if packet.dst_high >> 56 == -1 else kind
    else:
        option = at + DHCP_OPTIONS
        while option + 4 <= end and be32(data, option) >> 8 != ACKNOWLEDGEMENT:
            option += 2 + u8(data, option + 1) if u8(data, option) else 1
        if option + 4 > end or be32(data, at) >> 8 != REPLY_FOR_ETHERNET:
            return
        kind, mac, high, low = LEASE, at + CLIENT_MAC, 0, IPV4_MAPPED | be32(data, at + YOUR_ADDRESS)
    if high == 0 and low & ~IPV4_MAPPED == 0:  # a host that has no address yet
        return
    for place in range(6):
        if place:
            put(out, COLON)
        put_hex(out, u8(data, mac + place), 2)
    end_field(out, MAC)
    message = commit(out, turn, 0, True, True)
    message.service, message.code, message.src_high, message.src_low = CLAIM, kind, high, low
