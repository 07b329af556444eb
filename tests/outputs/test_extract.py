import gzip
import os
import shutil
import struct
import subprocess
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest
import wire
from wire import CLIENT, SERVER

import oddwire
from oddwire.api import extracting
from oddwire.records.protocols import ACK, RST, SYN, TCP
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import START, Traffic, pcap

needs_tshark = pytest.mark.skipif(not shutil.which("tshark"), reason="needs tshark")
SCANNER, BYSTANDER = "10.0.0.66", frames.tcp("10.0.0.7", 50000, SERVER, 80, SYN)
FIELDS = "ts id.orig_h id.orig_p id.resp_h id.resp_p proto conn_state orig_pkts resp_pkts duration"
HEADER = "#separator \\x09\n" + f"#path conn\n#fields {FIELDS}\n".replace(" ", "\t")
PROBES = [f"{START + port}.5\t{SCANNER}\t40000\t{SERVER}\t{port}\ttcp\tREJ\t1\t1\t0\n" for port in range(1, 41)]
LOG = HEADER + f"{START + 9}\t{CLIENT}\t40000\t{SERVER}\t9\ttcp\tSF\t5\t5\t1\n" + "".join(PROBES)


def port_scan(noise):
    traffic = Traffic()
    for port in range(1, 41):
        traffic.knock(port, SCANNER, SERVER, port, RST | ACK)
    if noise:
        traffic.connect(5.5, CLIENT, SERVER, 5)
        traffic.connect(90_000, SCANNER, SERVER, 5)
    return traffic.pcap()


def dissected(path):
    fields = ["-eframe.time_epoch", "-eframe.len", "-eframe.encap_type", "-eframe.md5_hash"]
    command = ["tshark", "-r", path, "-oframe.generate_md5_hash:TRUE", "-Tfields", *fields]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.fixture
def about(save):
    """Make an incident about one moment of one connection."""
    incident, time = oddwire.scan(save(LOG, "about.log"))[0], datetime.fromtimestamp(START, UTC)

    def make(source=CLIENT, target=SERVER, port=80, proto=TCP, until=time):
        row = {"source": source, "target": target, "port": port, "proto": proto, "first_seen": time, "last_seen": until}
        return replace(incident, findings=(replace(incident.findings[0], activity=pl.DataFrame([row])),))

    return make


def test_the_next_step_writes_the_incidents_packets_and_no_others(cli, save, tmp_path):
    save(gzip.compress(port_scan(noise=True)), "my capture")
    output = save("older", "out.pcap")
    incident = oddwire.scan(tmp_path / "my capture")[0].id
    shown = cli("scan", "my capture", "--home-net", "10.0.0.0/24", cwd=tmp_path).stdout
    assert f"oddwire extract {incident} 'my capture' --home-net 10.0.0.0/24 -o {incident}.pcap\n" in shown
    result = cli("extract", incident[:4].upper(), "my capture", "--home-net", "10.0.0.0/24", "-o", output, cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, f"Wrote 80 packets to {output}\n")
    assert output.read_bytes() == port_scan(noise=False)
    assert os.name != "posix" or output.stat().st_mode & 0o777 == 0o600


@needs_tshark
def test_every_link_type_tunnel_and_fragment_comes_out_as_it_went_in(about, save, tmp_path):
    def cut(packet, identity):
        return [*wire.fragments(packet, 16, identity)]

    tunnelled = [frames.ip("192.0.2.1", "192.0.2.2", 4, piece) for piece in (wire.INNER, *cut(wire.INNER, 1))]
    pieces = [*cut(wire.INNER, 2)[::-1], *(part for n, outer in enumerate(tunnelled) for part in cut(outer, n))]
    wanted = [*wire.WRAPPED.values(), *((101, piece) for piece in pieces), (101, next(wire.fragments(wire.INNER, 24)))]
    others = [(101, piece) for piece in cut(frames.ip("192.0.2.1", "192.0.2.2", 4, BYSTANDER), 9)]
    items = [*wanted[:-3], *others, *wanted[-3:]]
    blocks = [
        wire.interface(link, 9) + wire.packet_block(frame, START * 10**9 + 7 * n, n)
        for n, (link, frame) in enumerate(items)
    ]
    source = save(wire.section() + b"".join(blocks))
    assert oddwire.extract(about(), source, tmp_path / "out.pcap") == (len(wanted), "packet")
    lines = zip(dissected(source), items, strict=True)
    assert dissected(tmp_path / "out.pcap") == [line for line, item in lines if item not in others]


def test_a_connection_carries_across_files_with_its_nanoseconds_and_lengths(about, save, tmp_path):
    def nano(order, *records):
        heads = (struct.pack(f"{order}IIII", START + time, 123, len(frame), 999) + frame for time, frame in records)
        return struct.pack(f"{order}IHH8xII", 0xA1B23C4D, 2, 4, 1 << 18, 101) + b"".join(heads)

    first, reply = (-1, wire.INNER), (20, frames.tcp(SERVER, 80, CLIENT, 50000, ACK))
    paths = [save(nano(">", reply), "a"), save(nano("<", first, (0, BYSTANDER)), "b")]
    oddwire.extract(about(), paths, tmp_path / "out.pcap")
    assert (tmp_path / "out.pcap").read_bytes() == nano("<", first, reply)


def test_refusals_in_icmp_and_answers_in_arp_belong_to_their_probes(about, save, tmp_path):
    packets = [
        frames.udp(CLIENT, 50000, SERVER, 161),
        frames.icmp(SERVER, CLIENT, 3, 3),
        frames.icmp(SERVER, CLIENT, 8),
    ]
    link = [frames.arp(CLIENT, SERVER), frames.arp(SERVER, CLIENT, reply=True)]
    records = [(START, frame) for frame in (*map(frames.framed, packets), *link)]
    for incident, expected in ((about(port=161, proto=17), records[:2]), (about(port=None, proto=None), records[3:])):
        oddwire.extract(incident, save(pcap(records)), tmp_path / "out.pcap")
        assert (tmp_path / "out.pcap").read_bytes() == pcap(expected)


def test_a_frame_without_a_time_comes_with_its_flow(about, save, tmp_path):
    untimed = wire.block(3, struct.pack("<I", len(wire.FRAME)) + wire.FRAME)
    source = save(wire.section() + wire.interface() + untimed + wire.packet_block(wire.FRAME, START * 10**6))
    assert oddwire.extract(about(), source, tmp_path / "out.pcap").records == 2


def test_a_source_that_was_not_kept_stands_for_any(about, save, tmp_path):
    source = save(wire.capture(wire.INNER, BYSTANDER, frames.tcp(CLIENT, 50000, SERVER, 81, SYN), gap=0))
    assert oddwire.extract(about(source=None), source, tmp_path / "out.pcapng").records == 2


def test_a_log_gives_its_own_lines_or_a_table(save, tmp_path):
    log = save(LOG)
    incident = oddwire.scan(log, site=tmp_path / "site")[0].id
    assert oddwire.extract(incident, log, tmp_path / "out.log", site=tmp_path / "site") == (40, "line")
    assert (tmp_path / "out.log").read_text() == HEADER + "".join(PROBES)
    assert oddwire.extract(incident, log, tmp_path / "out.csv") == (40, "row")
    assert [found.id for found in oddwire.scan(tmp_path / "out.csv")] == [incident]
    with pytest.raises(oddwire.OddwireError, match="end the output's name in"):
        oddwire.extract(incident, tmp_path / "out.csv", tmp_path / "again.log")


def test_an_access_log_gives_its_own_lines(about, save, tmp_path):
    lines = [f'{client} - - [05/Jan/2026:09:00:00 +0000] "GET / HTTP/1.1" 200 5\n' for client in (SCANNER, CLIENT)]
    oddwire.extract(about(target=None, port=None), save("".join(lines)), tmp_path / "out.log")
    assert (tmp_path / "out.log").read_text() == lines[1]


@pytest.mark.parametrize(
    ("prefix", "output", "message"),
    [
        ("zz", "out.log", "no incident has the id zz"),
        ("", "out.log", "no incident"),
        (None, "input", "also an input"),
        (None, "out.pcap", "rows, not packets"),
        (None, "absent/out.log", "cannot write"),
    ],
)
def test_a_refusal_leaves_everything_as_it_was(save, tmp_path, prefix, output, message):
    log = save(LOG)
    with pytest.raises(oddwire.OddwireError, match=message):
        oddwire.extract(oddwire.scan(log)[0].id if prefix is None else prefix, log, tmp_path / output)
    assert ([*tmp_path.iterdir()], log.read_text()) == ([log], LOG)


def test_a_prefix_must_be_unique(about, save, tmp_path, monkeypatch):
    monkeypatch.setattr(extracting, "scan", lambda paths: [replace(about(), id=name) for name in ("ab1", "ab2")])
    with pytest.raises(oddwire.OddwireError, match="2 incidents"):
        oddwire.extract("ab", save(LOG), tmp_path / "out.log")
