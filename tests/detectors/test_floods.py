"""Each kind of flood is one incident about its victim, and heavy traffic that is wanted is none."""

from dataclasses import replace

import polars as pl
import pytest

import oddwire
from oddwire.detectors.contract import Scene
from oddwire.detectors.floods import flood
from oddwire.detectors.floods.surges import SURGES
from oddwire.engine.fold import Fold
from oddwire.records.networks import PRIVATE
from oddwire.records.protocols import ACK, RST, SYN
from oddwire.synthetic import frames
from oddwire.synthetic.stories import floods
from oddwire.synthetic.stories.floods import stranger
from oddwire.synthetic.stories.guessing import web_request

HOST, SERVER, OUTSIDE = "10.1.0.5", "10.1.1.9", "203.0.113.7"

PACKETS = {
    "syn": lambda src, dst, turn: [frames.tcp(src, 20000 + turn, dst, 80, SYN)],
    "answered syn": lambda src, dst, turn: [
        frames.tcp(src, 20000 + turn, dst, 80, SYN),
        frames.tcp(dst, 80, src, 20000 + turn, SYN | ACK, ack=1),
    ],
    "syn in one flow": lambda src, dst, turn: [frames.tcp(src, 20000, dst, 80, SYN)],
    "ack": lambda src, dst, turn: [frames.tcp(src, 20000 + turn, dst, 80, ACK)],
    "ack to any port": lambda src, dst, turn: [frames.tcp(src, 50000, dst, 1 + turn, ACK, data=bytes(512))],
    "udp in one flow": lambda src, dst, turn: [frames.udp(src, 50000, dst, 80, bytes(1000))],
    "udp to any port": lambda src, dst, turn: [frames.udp(src, 50000, dst, 1 + turn, bytes(512))],
    "icmp": lambda src, dst, turn: [frames.icmp(src, dst, 128 if ":" in src else 8)],
}


def outline(incidents):
    return [(item.kind, item.source, item.target) for item in incidents]


@pytest.mark.parametrize(
    ("form", "ends"), [*((form, (HOST, OUTSIDE)) for form in PACKETS), ("syn", ("2001:db8::5", "fd00::9"))]
)
def test_floods_from_one_source(traffic, scan, form, ends):
    for turn in range(3200):
        traffic.send(58 + turn / 1000, *PACKETS[form](*ends, turn))
    assert outline(scan()) == [("flood", *ends)]


def test_forged_sources_are_one_flood_and_do_not_excuse_a_scan(traffic, scan):
    floods.syn_flood(traffic)
    for port in range(20, 60):
        traffic.knock(port, OUTSIDE, SERVER, port, RST | ACK)
    found, scanned = scan()
    assert outline([found, scanned]) == [("flood", None, floods.SHOP), ("port_scan", OUTSIDE, SERVER)]
    assert (found.source_count, found.flow_count, found.findings[0].forgeable) == (1500, 1500, True)


def test_clients_that_fail_meanwhile_are_not_blamed(traffic, scan):
    for turn in range(1500):
        traffic.knock(turn / 200, HOST if turn % 300 else stranger(turn), SERVER, 80, None)
    assert outline(scan()) == [("flood", HOST, SERVER)]


def test_a_flood_that_outgrows_the_cap_keeps_its_count(traffic, save):
    floods.syn_flood(traffic)
    fold = Fold(replace(SURGES, cap=400))
    for part in oddwire.flows(save(traffic.pcap())).with_columns(final=pl.lit(True)).iter_slices(300):
        fold.add(fold.reduction.summarise(part))
    (found,) = flood.score(Scene(PRIVATE, {SURGES: fold.summary()}))
    assert len(fold.summary()) <= 400
    assert (found.flow_count, found.summary[:9]) == (1500, "More than")


@pytest.mark.parametrize(
    ("story", "source", "target"),
    [
        (floods.reflection, None, floods.PHONE_SYSTEM),
        (floods.http_flood, floods.BOT, floods.PORTAL),
        (floods.slowloris, floods.SLOW_BOT, floods.FORUM),
    ],
)
def test_stories(traffic, scan, story, source, target):
    story(traffic)
    assert outline(scan()) == [("flood", source, target)]


def test_an_encrypted_flood_from_many_bots(traffic, scan):
    for turn in range(1200):
        traffic.connect(turn / 120, stranger(turn % 40), SERVER, 443, bytes(300), bytes(900))
    assert outline(scan()) == [("flood", None, SERVER)]


def test_a_flood_in_an_access_log(save):
    line = '{} - - [05/Jan/2026:09:00:{:02} +0000] "GET /?{} HTTP/1.1" 200 512 "-" "-"\n'
    log = "".join(line.format(OUTSIDE, turn // 50, turn) for turn in range(1500))
    assert outline(oddwire.scan(save(log))) == [("flood", OUTSIDE, None)]


def test_one_huge_flow_is_a_flood_but_not_a_stream_or_one_sampled_packet(save):
    header = "ts,id.orig_h,id.orig_p,id.resp_h,id.resp_p,proto,duration,conn_state,orig_pkts,orig_ip_bytes,resp_pkts\n"
    row = f"1767603600.5,{HOST},40000,{OUTSIDE},27015,udp,{{}},S0,{{}},{{}},0\n"
    flooded = [("flood", HOST, OUTSIDE)]
    for seconds, packets, expected in [(30, 900_000, flooded), (30, 30_000, []), (0, 30_000, [])]:
        incidents = oddwire.scan(save(header + row.format(seconds, packets, packets * 1200)))
        assert [item for item in outline(incidents) if "flood" in item] == expected


def test_slow_reading(traffic, scan):
    turns = [(0, 0, b"GET /large HTTP/1.1\r\nHost: a.example\r\n\r\n"), (1, 0, b"HTTP/1.1 200 OK\r\n\r\n")]
    for turn in range(200):
        traffic.converse(turn / 100, HOST, SERVER, 80, [*turns, *[(1, 10, bytes(32))] * 8])
        del traffic.records[-3:]  # never closed
    assert outline(scan()) == [("flood", HOST, SERVER)]


def busy_server(traffic):
    for turn in range(2400):
        if turn % 2 or turn % 20 == 0:
            traffic.connect(turn / 100, stranger(turn), SERVER, 443)
        else:
            traffic.knock(turn / 100, f"10.2.{turn // 10}.{turn % 10}", SERVER, 443, SYN | ACK)


def busy_proxy(traffic):
    for turn in range(1200):
        web_request(traffic, turn / 50, HOST, SERVER, f"GET /page/{turn % 90}", 200, 100)


def video(traffic):
    for turn in range(6000):
        traffic.send(turn / 1500, frames.udp(HOST, 40000, SERVER, 5004, bytes(1316)))


def speed_test(traffic):
    for turn in range(6000):
        traffic.send(turn / 9000, frames.udp(HOST, 40000, OUTSIDE, 5201, bytes(40)))


def download_seen_one_way(traffic):
    for turn in range(4000):
        traffic.send(turn / 2000, frames.tcp(HOST, 50000, OUTSIDE, 443, ACK, ack=turn * 2800))


@pytest.mark.parametrize("story", [busy_server, busy_proxy, video, speed_test, download_seen_one_way])
def test_look_alikes_raise_no_alert(traffic, scan, story):
    story(traffic)
    assert outline(scan().alerts) == []


def test_a_fast_scan_is_no_flood(traffic, scan):
    for port in range(1, 4000):
        traffic.knock(port / 4000, HOST, SERVER, port, RST | ACK)
    assert [finding.kind for incident in scan() for finding in incident.findings] == ["port_scan"]


@pytest.mark.parametrize(("path", "kinds"), [("/", ["flood"]), ("/page/[1-1500]", [])])
def test_a_real_client_and_server(recorded, path, kinds):
    repeats = "?n=[1-1500]" * (path == "/")
    capture = recorded(
        f"""
        mkdir page && (cd page && touch $(seq 1500))
        busybox httpd -p 127.0.0.2:80 -h . && touch index.html
        curl -s --retry 3 --retry-connrefused 'http://127.0.0.2{path}{repeats}' >/dev/null
        """,
        needs=["busybox", "curl"],
    )
    assert [alert.kind for alert in oddwire.scan(capture).alerts] == kinds


@pytest.mark.parametrize("seconds", [(2, 4), (4, 2)])
def test_of_two_minutes_that_are_as_strong_the_faster_gives_the_peak(save, seconds):
    header = "start,end,src_ip,src_port,dst_ip,dst_port,proto,src_packets,dst_packets,src_bytes,dst_bytes\n"
    line = "2026-01-05T09:0{0}:00Z,2026-01-05T09:0{0}:0{1}Z,10.0.0.5,4000{0},198.18.0.1,123,17,1,600,60,600000\n"
    (flood,) = oddwire.scan(save(header + "".join(line.format(*minute) for minute in enumerate(seconds)))).alerts
    assert "up to 300 a second" in flood.summary
