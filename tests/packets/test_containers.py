import struct
from datetime import UTC, datetime

import pytest
from wire import FRAME, INNER, INNER6, block, capture, interface, packet_block, section

import oddwire
from oddwire import OddwireError, OddwireWarning

SECONDS = 1_700_000_000
MOMENT = datetime(2023, 11, 14, 22, 13, 20, 500_000, UTC)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("magic", "fraction", "extra"), [(0xA1B2C3D4, 500_000, 0), (0xA1B23C4D, 500_000_999, 0), (0xA1B2CD34, 500_000, 8)]
)
def test_pcap_variants(save, order, magic, fraction, extra):
    header = struct.pack(f"{order}IHH4I4I", magic, 2, 4, 0, 0, 65535, 1, SECONDS, fraction, len(FRAME), len(FRAME))
    assert oddwire.flows(save(header + bytes(extra) + FRAME)).select("start", "dst_port").rows() == [(MOMENT, 80)]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(("resolution", "rate"), [(3, 10**3), (6, 10**6), (9, 10**9), (0x80 | 10, 2**10)])
@pytest.mark.parametrize("offset", [0, 1_000_000, -5])
def test_pcapng_time(save, order, resolution, rate, offset):
    ticks = (SECONDS - offset) * rate + rate // 2
    content = section(order) + interface(1, resolution, offset, order) + packet_block(FRAME, ticks, 0, order)
    assert oddwire.inspect(save(content)).first_seen == MOMENT


def test_each_section_has_its_own_byte_order_and_interfaces(save):
    first = section() + interface(1) + interface(101) + packet_block(FRAME) + packet_block(INNER, number=1)
    second = section(">") + block(0xBAD, b"custom", ">") + interface(229, order=">") + packet_block(INNER6, order=">")
    read = oddwire.inspect(save(first + second + packet_block(INNER, number=1, order=">")))
    assert (read.records, read.flows, read.skipped) == (4, 2, {"malformed_capture_block": 1})


def test_a_frame_without_a_time_has_none(save):
    content = section() + interface() + block(3, struct.pack("<I", len(FRAME)) + FRAME)
    assert oddwire.flows(save(content)).select("start", "src_packets").rows() == [(None, 1)]
    later = oddwire.flows(save(content + packet_block(FRAME, SECONDS * 10**6 + 500_000)))
    assert later.select("start", "src_packets").rows() == [(MOMENT, 2)]


def test_files_joined_with_cat(save):
    content = capture(INNER) + section() + interface() + packet_block(FRAME) + capture(INNER6)
    assert oddwire.inspect(save(content)).used == 3


@pytest.mark.parametrize("missing", [1, len(FRAME), len(FRAME) + 15])
def test_a_cut_off_capture_gives_its_results_and_a_warning(save, missing):
    with pytest.warns(OddwireWarning, match="cut off"):
        assert oddwire.flows(save(capture(INNER, INNER, INNER)[:-missing]))["src_packets"].to_list() == [2]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (capture(INNER) + struct.pack("<4I", 0, 0, 2**31, 2**31), "damaged at byte 99: .* limit of 1 MiB"),
        (section() + struct.pack("<3I", 6, 2**30, 0), "limit of 16 MiB"),
        (section() + struct.pack("<3I", 6, 0, 0), "length is impossible"),
        (section() + struct.pack("<3I", 6, 12, 16), "length is impossible"),
        (section() + interface() * 70_000, "65,536 interfaces"),
        (capture()[:20], "not a capture"),
        (b"snoop\0\0\0" + bytes(40), "snoop"),
        (b"", "is empty"),
        (bytes(range(256)), "not a capture"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(save, content, reason):
    with pytest.raises(OddwireError, match=reason):
        oddwire.scan(save(content))


def test_a_block_larger_than_a_chunk(save):
    content = section() + interface() + packet_block(FRAME) + block(10, bytes(5 << 20)) + packet_block(FRAME)
    assert oddwire.inspect(save(content)).used == 2


def test_a_capture_with_no_frames_is_a_blind_spot(save):
    result = oddwire.scan(save(capture()))
    assert not result
    assert any("port scans" in spot for spot in result.inspection.blind_spots)
