"""The live sensor as users run it."""

import gzip
import json
import random
import shutil
import signal
import struct
import subprocess
import time
from collections import Counter
from contextlib import closing
from itertools import takewhile

import pytest
from msgspec.structs import replace
from watching import assert_as_scanned, linked_namespaces, sensor_process, wait_until

import oddwire
from oddwire.engine.live.memory import Mark
from oddwire.site.folder import Site
from oddwire.site.health import last_health
from oddwire.site.journal import Journal
from oddwire.synthetic.demo import demo_capture

QUICK = ("remcos",)
SLOW = """
    android-rat arp-sweep benign-bittorrent benign-desktop benign-iot benign-ubuntu benign-windows-1 benign-windows-2
    connect-scan exposed-windows horizontal-445 mirai nmap-networks ping-sweep port-sweep simda-dga ssh-honeypot
    udp-scan
"""
STEPS, KILLS = 12, 3


class Writer:
    """Writes a file again, a piece at a time, as the program that made it would."""

    def __init__(self, original, folder):
        self.path, self.rotations = folder / original.name.removesuffix(".gz"), 0
        if original.suffix == ".pcap":
            self.header, self.records = frames_of(original.read_bytes())
        else:
            lines = [line + b"\n" for line in gzip.decompress(original.read_bytes()).splitlines()]
            size = len([*takewhile(lambda line: line.startswith((b"#", b"StartTime")), lines)])
            self.header, self.records = b"".join(lines[:size]), lines[size:]

    def write(self, step):
        first, end = (len(self.records) * number // STEPS for number in (step, step + 1))
        with self.path.open("ab") as file:
            file.write(self.header * (not file.tell()) + b"".join(self.records[first:end]))

    def rotate(self, compress):
        self.rotations += 1
        old = self.path.rename(f"{self.path}.{self.rotations}")
        if compress:
            subprocess.run(["gzip", old], check=True)


def frames_of(capture):
    frames, at = [], 24
    while at < len(capture):
        frames.append(capture[at : (at := at + 16 + struct.unpack_from("<I", capture, at + 8)[0])])
    return capture[:24], frames


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW.split())])
def test_a_scenario_gives_the_incidents_of_a_scan_through_kills_and_rotations(name, data, tmp_path, cli, recwarn):
    site, logs, chance = tmp_path / "site", tmp_path / "logs", random.Random(name)
    logs.mkdir()
    Site(site, create=True).settings_file.write_text('history_days = 365\n[destinations.log]\nfile = "alerts.jsonl"\n')
    writers = [Writer(path, logs) for path in sorted((data / "scenarios" / name).iterdir())]
    kills = sorted(chance.sample(range(1, STEPS), KILLS))
    for first, end in zip([0, *kills], [*kills, STEPS], strict=True):
        (site / "health.json").unlink(missing_ok=True)
        with sensor_process(logs, "--site", site, "--batch-seconds", 0.1) as sensor:
            wait_until(lambda: last_health(Site(site)))
            for step in range(first, end):
                for writer in writers:
                    writer.write(step)
                    if chance.random() < 0.3:
                        writer.rotate(compress=chance.random() < 0.5)
                time.sleep(chance.uniform(0, 0.6))
            assert sensor.poll() is None, sensor.stderr.read()
    assert cli("watch", logs, "--site", site, "--once").returncode == 0

    scan = oddwire.scan(data / "scenarios" / name)
    assert_as_scanned(site, scan)
    assert len(oddwire.search(site, limit=None)) == scan.inspection.flows
    lines = (site / "alerts.jsonl").read_text().splitlines() if scan.alerts else []
    standing = Counter()
    for notice in map(json.loads, lines):
        standing[notice["id"]] += {"new": 1, "updated": 0, "withdrawn": -1}[notice["news"]]
    assert max(standing.values(), default=0) <= 1
    assert {alert.id for alert in oddwire.history(site) if alert.severity.is_alert} <= standing.keys()


@pytest.mark.slow
@pytest.mark.parametrize("left", [0, 24])
def test_scoring_goes_on_when_the_captures_with_open_flows_have_gone(left, save, tmp_path):
    capture, site = save(demo_capture(), "logs/ring.pcap"), tmp_path / "site"
    with closing(oddwire.watch(capture.parent, site=site, batch_seconds=0.1)) as updates:
        next(updates)
    with closing(Journal(Site(site))) as journal:
        journal.write(replace(journal.mark(Mark), had_open_flows=True), [], afresh=False)
    capture.write_bytes(capture.read_bytes()[:left])
    rows = "".join(f"{time.time()},10.7.7.7,4000,10.7.7.8,{port},tcp,REJ\n" for port in range(1, 200))
    save("time,src_ip,src_port,dst_ip,dst_port,proto,state\n" + rows, "logs/flows.csv")
    with sensor_process(capture.parent, "--site", site):
        wait_until(lambda: "10.7.7.7" in {incident.source for incident in oddwire.history(site)})


def test_a_piped_capture_ends_with_the_incidents_of_a_scan(cli, save, tmp_path):
    capture, site = demo_capture(), tmp_path / "site"
    result = cli("watch", "-", "--site", site, "--format", "json", stdin=capture)
    assert result.returncode == 0
    assert "Learning: " in result.stderr
    assert_as_scanned(site, scan := oddwire.scan(save(capture)))
    last = {notice["id"]: notice for notice in map(json.loads, result.stdout.splitlines())}
    standing = [notice["summary"] for notice in last.values() if notice["news"] != "withdrawn"]
    assert sorted(standing) == sorted(incident.summary for incident in scan)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "name one thing to watch"),
        ({"paths": ["-", "logs"]}, "name one thing to watch"),
        ({"interface": "lo", "listen": "2055"}, "name one thing to watch"),
        ({"paths": "logs", "capture_filter": "tcp"}, "--filter goes with --interface"),
        ({"paths": "logs", "batch_seconds": 0}, "above 0"),
    ],
)
def test_a_wrong_call_makes_no_site(tmp_path, arguments, message):
    with pytest.raises(oddwire.OddwireError, match=message):
        next(oddwire.watch(site=tmp_path / "site", **arguments))
    assert not (tmp_path / "site").exists()


def test_nmap_between_two_namespaces_is_one_alert_in_the_store_and_the_open_browser(visit, tmp_path):
    from playwright.sync_api import expect

    if missing := [tool for tool in ("nmap", "tcpdump", "ip") if not shutil.which(tool)]:
        pytest.skip(f"{missing[0]} is not installed")
    site = Site(tmp_path / "site", create=True)
    with linked_namespaces() as (inside, outside):
        tab = visit(site.folder)
        with sensor_process("--interface", "wire", "--site", site.folder, within=inside) as sensor:
            wait_until(lambda: (health := last_health(site)) and health.data_time)
            began = time.monotonic()
            subprocess.run([*outside, "nmap", "-n", "-sS", "10.77.0.1"], check=True, capture_output=True, timeout=60)
            wait_until(lambda: oddwire.history(site.folder))
            stored = time.monotonic() - began
            expect(tab.rows).to_contain_text(["10.77.0.2"], timeout=30_000)
            print(f"stored after {stored:.1f} s, shown after {time.monotonic() - began:.1f} s")
            sensor.send_signal(signal.SIGTERM)
            assert sensor.wait(30) == 0
    assert [(alert.kind, alert.severity.is_alert) for alert in oddwire.history(site.folder)] == [("port_scan", True)]
    expect(tab.rows).to_have_count(1)


def test_destinations_hear_what_is_printed_and_one_that_was_down_catches_up(cli, tmp_path):
    site = Site(tmp_path / "site", create=True)
    site.settings_file.write_text(
        'destinations.now = { file = "now.jsonl", least_severity = "info" }\n'
        'destinations.late = { file = "mount/late.jsonl", least_severity = "info" }\n'
    )
    result = cli("watch", "-", "--site", site.folder, "--format", "json", stdin=demo_capture())
    assert (site.folder / "now.jsonl").read_text() == result.stdout != ""
    assert "destination late fails" in result.stderr
    assert last_health(site).undelivered == {"now": 0, "late": result.stdout.count("\n")}
    (late := site.folder / "mount" / "late.jsonl").parent.mkdir()
    with sensor_process("--listen", 0, "--site", site.folder):
        wait_until(lambda: late.exists() and late.read_text() == result.stdout)
        wait_until(lambda: oddwire.health(site.folder).healthy)
