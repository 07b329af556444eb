"""Beacons, remote control and exfiltration."""

import sys
from dataclasses import replace

import polars as pl
import pytest

import oddwire
from oddwire.detectors.control.calls import CALLS
from oddwire.engine.fold import Fold
from oddwire.records.protocols import ACK, RST
from oddwire.synthetic import frames
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.stories import control, office
from oddwire.synthetic.traffic import START

HOST, SERVER = "10.8.0.200", "203.0.113.9"
NOISE = b"\xf0" * 40


def alerts(scan):
    return [(alert.kind, alert.source, alert.target) for alert in scan.alerts]


def test_each_attack_is_one_alert_and_the_look_alikes_none(traffic, scan):
    for story in (office.work, *control.ATTACKS, *control.LOOK_ALIKES):
        story(traffic)
    found = {incident.source: incident for incident in scan()}
    kinds = {source: incident.kind for source, incident in found.items() if incident.severity.is_alert}
    assert len(found) == len(control.ATTACKS)
    assert kinds == {
        **dict.fromkeys(["10.8.0.141", "fd00:8::142", "10.8.0.143", "10.8.0.144"], "beacon"),
        **dict.fromkeys(["10.8.0.145", "10.8.0.146", "10.8.0.147"], "remote_control"),
        "10.8.0.148": "exfiltration",
    }
    rotating = found["10.8.0.141"]
    assert rotating.target_count > 10
    assert rotating.findings[0].domains == ("cdn.stats-sync.example",)
    assert 50 < rotating.findings[0].evidence["period_seconds"] < 70
    assert len(rotating.findings[0].picture.y) == rotating.flow_count - 1


@pytest.mark.parametrize(("period", "count"), [(1, 300), (4 * 3600, 20)])
def test_a_beacon_may_be_fast_or_slow(traffic, scan, period, count):
    for time in paced(traffic, 0, count, period, 0.2):
        traffic.connect(time, HOST, SERVER, 4443, NOISE, NOISE)
    (alert,) = scan().alerts
    (beacon,) = (finding for finding in alert.findings if finding.kind == "beacon")
    assert beacon.severity.is_alert
    assert beacon.evidence["period_seconds"] == pytest.approx(period, rel=0.15)


def test_calls_at_random_times_keep_no_beat(traffic, scan):
    for number, count in enumerate([15, 40, 300, 1000]):
        for _ in range(count):
            traffic.connect(traffic.random.uniform(0, 590), HOST, f"203.0.{number}.9", 4443, control.hello("a.example"))
    assert not [incident for incident in scan() if incident.kind == "beacon"]


@pytest.mark.parametrize(("jitter", "expected"), [(0.4, [("beacon", HOST, SERVER)]), (0, [])])
def test_a_beat_inside_one_flow_counts_unless_it_is_a_timer(traffic, scan, jitter, expected):
    for time in paced(traffic, 0, 250, 10, jitter):
        traffic.send(time, frames.icmp(HOST, SERVER, 8, data=NOISE), frames.icmp(SERVER, HOST, 0, data=NOISE))
    assert alerts(scan()) == expected


def test_echoes_that_carry_data_are_remote_control(traffic, scan):
    for time in range(30):
        traffic.send(time, frames.icmp(HOST, SERVER, 8), frames.icmp(SERVER, HOST, 0, data=bytes(10 * time)))
    assert alerts(scan()) == [("remote_control", HOST, SERVER)]


def test_a_proxys_log_shows_a_beacon(traffic, save):
    line = "{:.3f} 20 {} TCP_MISS/200 300 GET http://{}:8080/poll - HIER_DIRECT/{} text/html\n"
    log = "".join(line.format(time, HOST, SERVER, SERVER) for time in paced(traffic, START, 50, 30, 0.2))
    assert alerts(oddwire.scan(save(log.encode()))) == [("beacon", HOST, SERVER)]


@pytest.mark.parametrize(("looked_up", "expected"), [(0, []), (8, [("remote_control", HOST, SERVER)])])
def test_an_address_is_bare_only_where_look_ups_are_seen(traffic, scan, looked_up, expected):
    for number in range(looked_up):
        control.visit(traffic, number, HOST, f"site{number}.example", f"198.51.{number}.1")
    for time in range(0, 1000, 10):
        traffic.knock(time, HOST, SERVER, 443, RST | ACK)
    assert alerts(scan()) == expected


def test_a_host_that_fails_at_many_places_is_not_under_control(traffic, scan):
    for number in range(8):
        for time in range(0, 700, 10):
            traffic.knock(time, HOST, f"203.0.{number}.9", 20000 + number, None)
    assert not scan()


@pytest.mark.parametrize(("history", "expected"), [("ShADadFf", [("remote_control", HOST, SERVER)]), ("DadFf", [])])
def test_a_connection_joined_midstream_is_in_no_unknown_protocol(save, history, expected):
    fields = "ts id.orig_h id.orig_p id.resp_h id.resp_p proto service duration orig_bytes resp_bytes conn_state"
    rows = [
        f"{fields} history resp_pkts",
        f"{START} {HOST} 50000 198.51.100.1 443 tcp ssl 1 500 4000 SF ShADadFf 9",
        f"{START} {HOST} 50001 {SERVER} 443 tcp - 90 5000 70 SF {history} 20",
    ]
    assert alerts(oddwire.scan(save("\n".join([*rows, ""]).replace(" ", "\t").encode()))) == expected


def test_a_full_summary_keeps_the_calls_to_rare_places(traffic, save):
    control.udp_beacon(traffic)
    flows = oddwire.flows(save(traffic.pcap())).with_columns(revision=0, final=True)
    number = pl.int_range(pl.len())
    crowd = flows[[0] * 5000].with_columns(
        src_ip=pl.format("10.9.{}.{}", number // 256, number % 256), dst_ip=pl.lit(SERVER)
    )
    fold = Fold(replace(CALLS, cap=1000))
    fold.add(fold.reduction.summarise(pl.concat([flows, crowd])))
    assert len(fold.summary()) <= 1000 < fold.evicted
    assert len(fold.summary().filter(pl.col("target") != SERVER)) == len(flows)


REAL_UPLOAD = """
import socket, sys, threading
server = socket.create_server((sys.argv[1], 9009))
def receive():
    connection = server.accept()[0]
    while data := connection.recv(65536):
        if sys.argv[3] == "echo":
            connection.sendall(data)
threading.Thread(target=receive, daemon=True).start()
client = socket.create_connection((sys.argv[1], 9009), 5, (sys.argv[2], 0))
for _ in range(700):
    client.sendall(b"\\xf0" * 10_000)
    if sys.argv[3] == "echo":
        client.recv(10_000, socket.MSG_WAITALL)
    threading.Event().wait(0.001)
"""


def test_a_real_upload_is_found_and_a_two_way_transfer_is_not(recorded, tmp_path):
    (tmp_path / "upload.py").write_text(REAL_UPLOAD)
    capture = recorded(
        f"""
        for address in {HOST} {SERVER} 198.51.100.9; do ip address add $address dev lo; done
        {sys.executable} upload.py {SERVER} {HOST} keep
        {sys.executable} upload.py 198.51.100.9 {HOST} echo
    """
    )
    assert alerts(oddwire.scan(capture)) == [("exfiltration", HOST, SERVER)]


def test_a_capture_of_headers_recognises_nothing_and_blames_no_one(traffic, save):
    for number in range(6):
        traffic.converse(0, HOST, f"203.0.{number}.9", 443, [(0, 5, control.hello("a.example") * 9), (1, 0, b"ok")] * 9)
    traffic.records = [(time, frame[:54]) for time, frame in traffic.records]
    assert not oddwire.scan(save(traffic.pcap()))


@pytest.mark.parametrize(("header", "expected"), [(b"", 1), (b"Referer: http://news.example/\r\n", 0)])
def test_a_page_that_refreshes_itself_is_no_beacon(traffic, scan, header, expected):
    for time in paced(traffic, 0, 50, 60, 0.3):
        traffic.connect(time, HOST, SERVER, 80, b"GET / HTTP/1.1\r\nHost: a.example\r\n" + header + b"\r\n", control.OK)
    assert len(scan().alerts) == expected
