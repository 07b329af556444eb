import ipaddress
import itertools
import struct

import communityid
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wire import (
    CLIENT,
    CLIENT6,
    FRAME,
    INNER,
    INNER6,
    SERVER,
    SERVER6,
    WRAPPED,
    capture,
    ether,
    fragments,
    outer,
    outer_udp,
    wifi,
)

import oddwire
from oddwire.records.protocols import SYN
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import pcap

IDENTITY = ("src_ip", "src_port", "dst_ip", "dst_port", "proto")


@pytest.mark.parametrize("name", WRAPPED)
def test_the_inner_flow_is_reported(save, name):
    link_type, frame = WRAPPED[name]
    flows = oddwire.flows(save(pcap([(1, frame)], link_type)))
    assert flows.select(*IDENTITY, "src_bytes", "src_payload_bytes").rows() == [(CLIENT, 50000, SERVER, 80, 6, 45, 5)]


@pytest.mark.parametrize(
    ("link_type", "frame", "reason"),
    [
        (1, ether(0x88CC, bytes(30)), "not_ip"),
        (147, FRAME, "unsupported_link_type"),
        (1, FRAME[:40], "header_cut_short"),
        (101, b"\x41" + INNER[1:], "malformed_ip_header"),
        (101, INNER[:32] + b"\x10" + INNER[33:], "malformed_transport_header"),
        (105, wifi(0x4108), "wifi_encrypted"),
        (105, wifi(0x0080), "wifi_without_data"),
        (1, ether(0x8100, b"\x00\x01\x81\x00" * 500), "too_many_layers"),
        (101, list(fragments(INNER, 8))[1], "fragment_without_header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_undecodable_frames_are_counted_by_reason(save, link_type, frame, reason):
    read = oddwire.inspect(save(pcap([(1, frame)], link_type) + capture(INNER)))
    assert (read.records, read.used, read.skipped) == (2, 1, {reason: 1})


@pytest.mark.parametrize("frame", [outer_udp(4789, b"\x08" + bytes(40)), outer_udp(2152, b"x" * 40), outer(47, b"")])
def test_a_tunnel_that_cannot_be_read_is_a_flow_itself(save, frame):
    assert oddwire.flows(save(pcap([(1, frame)])))["src_ip"].to_list() == ["192.0.2.1"]


def test_endless_tunnels_stop(save):
    packet = INNER
    for _ in range(500):
        packet = frames.ip("192.0.2.1", "192.0.2.2", 4, packet)
    assert oddwire.flows(save(capture(packet)))["proto"].to_list() == [4]


def test_ipv6_extension_headers_lead_to_the_final_destination(save):
    routing = b"\x3c\x02\x00\x01" + bytes(4) + ipaddress.ip_address(SERVER6).packed
    headers = b"\x2b\x00" + bytes(6) + routing + b"\x33\x00" + bytes(6) + b"\x06\x04" + bytes(22)
    flows = oddwire.flows(save(capture(frames.ip(CLIENT6, "fd00::99", 0, headers + INNER6[40:]))))
    assert flows.select(IDENTITY).rows() == [(CLIENT6, 50000, SERVER6, 80, 6)]


@pytest.mark.parametrize(("packet", "at"), [(INNER, 2), (INNER6, 4)])
def test_a_zero_length_means_the_rest_of_the_frame(save, packet, at):
    offloaded = packet[:at] + bytes(2) + packet[at + 2 :] + bytes(80_000)
    flows = oddwire.flows(save(capture(offloaded)))
    assert flows.select("src_bytes", "src_payload_bytes").row(0) == (len(offloaded), 80_005)


def test_a_short_snap_length_keeps_the_true_sizes(save):
    frame = frames.framed(frames.tcp(CLIENT, 50000, SERVER, 80, 0x18, data=bytes(1000)))
    path = save(capture() + struct.pack("<4I", 1, 0, 48, len(frame)) + frame[:48])
    assert oddwire.flows(path).select("src_bytes", "src_payload_bytes", "src_psh").row(0) == (1040, 1000, 1)
    assert "snap length" in oddwire.inspect(path).blind_spots[-1]


@pytest.mark.parametrize("ends", [(CLIENT, SERVER), (CLIENT6, SERVER6)])
def test_fragments_in_any_order_count_in_their_flow(save, ends):
    pieces = list(fragments(frames.tcp(ends[0], 50000, ends[1], 80, SYN, data=b"abcd"), 8))
    for order in itertools.permutations(pieces):
        path = save(capture(*order))
        row = oddwire.flows(path).select("dst_port", "src_packets", "src_bytes", "src_syn", "state").rows()
        assert row == [(80, 3, sum(map(len, pieces)), 1, "S0")]
        assert oddwire.payloads(path)["src_payload"].to_list() == [b"abcd"]


def test_a_fragmented_tunnel_packet_is_one_inner_packet(save):
    path = save(capture(*fragments(WRAPPED["vxlan"][1][14:], 24)))
    assert oddwire.flows(path).select("dst_port", "src_packets").rows() == [(80, 1)]
    assert oddwire.inspect(path).skipped == {}


def test_a_flood_of_unfinished_datagrams_loses_no_frame(save):
    datagram = frames.udp(CLIENT, 50000, SERVER, 9, bytes(3000))
    firsts = [next(fragments(datagram, 1480, identity)) for identity in range(5000)]
    flows = oddwire.flows(save(capture(*firsts, *fragments(datagram, 1480, 6000))))
    assert flows["src_packets"].to_list() == [5003]


ZERO_HEAVY = st.lists(st.sampled_from([0, 0, 0, 1, 0xAB, 0xFFF, 0x8000]), min_size=8, max_size=8)
IPV6 = ZERO_HEAVY.map(lambda groups: str(ipaddress.ip_address(struct.pack("!8H", *groups))))
IPV4 = st.ip_addresses(v=4).map(str)
PORTS = st.integers(1, 65535)


@given(st.lists(st.tuples(st.tuples(IPV4, IPV4) | st.tuples(IPV6, IPV6), PORTS, PORTS), min_size=1, max_size=30))
def test_addresses_and_community_ids_match_the_reference_libraries(save, cases):
    packets = [frames.tcp(src, sport, dst, dport, SYN, seq) for seq, ((src, dst), sport, dport) in enumerate(cases)]
    reference = communityid.CommunityID()
    expected = [
        (src, dst, reference.calc(communityid.FlowTuple.make_tcp(src, dst, sport, dport)))
        for (src, dst), sport, dport in cases
    ]
    flows = oddwire.flows(save(capture(*packets, gap=1000)))
    assert flows.select("src_ip", "dst_ip", "community_id").rows() == expected


def test_ipv4_mapped_addresses_stay_ipv6(save):
    flows = oddwire.flows(save(capture(frames.udp("::ffff:10.0.0.1", 9, "::ffff:10.0.0.2", 9))))
    assert flows["src_ip"].to_list() == ["::ffff:10.0.0.1"]
