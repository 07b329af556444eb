"""The records that the stages of the packet path hand to each other. Times are Unix microseconds."""

from enum import IntEnum

from oddwire.packets.memory import record_type

SECOND = 1_000_000
NO_TIME = -1
ARP = 256  # stands in for the IP protocol number that ARP lacks
FIRST_SIZES = 16

FRAME = record_type(time="i8", at="i4", captured="i4", length="i8", link_type="i4")

# Addresses are the two halves of an IPv6 address, with IPv4 mapped into it.
PACKET = record_type(
    time="i8",
    src_high="i8",
    src_low="i8",
    dst_high="i8",
    dst_low="i8",
    at="i8",  # where the next header, and in the end the payload, starts
    end="i8",  # where it ended on the wire
    captured_end="i8",  # where it ends in the buffer
    hash="i8",
    ip_bytes="i4",
    seq="u4",
    ack="u4",
    fragment_id="u4",
    fragment_at="u2",
    src_port="u2",  # for ICMP and ARP, the message type
    dst_port="u2",  # for ICMP and ARP, the type that answers it, or else the code
    proto="i2",
    version="u1",
    flags="u1",
    one_way="?",  # an ICMP message that has no answer
    is_answer="?",  # an ICMP or ARP reply
    more_fragments="?",
    later_fragment="?",  # carries its datagram's ports, but no flags or payload
    rebuilt="?",  # its bytes lie in the arena of reassembled datagrams
)

FLOW = record_type(
    id="i8",
    start="i8",
    end="i8",
    reported="i8",  # when its last interim record was due
    hash="i8",
    revision="i4",
    kind="i4",  # protocol, version and one_way, to compare at once
    proto="i2",
    version="u1",
    one_way="?",
    final="?",
    originator="u1",  # which side opened it; side 0 sent the first packet seen
    size_count="u1",
    tcp_states="u1",  # of both ends' state machines
    first_sizes=("i4", (FIRST_SIZES,)),  # negative from side 1
    queue="u1",  # where it belongs once it is no longer fresh
    service="u1",
    saw_hello="?",
    has_dialogue="?",
    name="u4",  # what its responder was looked up by
)

SIDE = record_type(
    high="i8",
    low="i8",
    port="u2",
    knows_base="?",
    accepted="?",  # has sent a SYN-ACK
    base_seq="u4",  # the sequence number of its first payload byte
    packets="i8",
    bytes="i8",
    payload_bytes="i8",
    last="i8",
    size_squares="f8",
    gap_sum="f8",
    gap_squares="f8",
    gap_min="f4",
    gap_max="f4",
    size_min="i4",
    size_max="i4",
    syn="u4",
    fin="u4",
    rst="u4",
    psh="u4",
    ack="u4",
    urg="u4",
    consumed="u4",  # how much of its stream the parser has dealt with
    window="u2",  # 0 while it has none
    phase="u1",
    tries="u1",
)


class Skip(IntEnum):
    """Why a frame reached no flow. Users see these names, in lower case."""

    NOT_IP = 1
    UNSUPPORTED_LINK_TYPE = 2
    HEADER_CUT_SHORT = 3
    MALFORMED_LINK_HEADER = 4
    MALFORMED_IP_HEADER = 5
    MALFORMED_TRANSPORT_HEADER = 6
    MALFORMED_CAPTURE_BLOCK = 7
    WIFI_ENCRYPTED = 8
    WIFI_WITHOUT_DATA = 9
    TOO_MANY_LAYERS = 10
    FRAGMENT_WITHOUT_HEADER = 11
    REPLY_TO_EVICTED_FLOW = 12


SKIP_COUNTERS = max(Skip) + 1
