"""Real exports and real tools. Each test skips without the samples or the tool."""

import csv
import gzip
import re
import shutil
import signal
import socket
import subprocess
import time
from collections import Counter

import pytest
from readers.export_messages import read, run, softflowd

import oddwire
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import pcap

SCANS = ["ping-sweep", "port-sweep", "arp-sweep", "connect-scan", "udp-scan", "horizontal-445"]
pytestmark = pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")


def incidents(path):
    return [
        (found.kind, found.severity, found.source, found.target, found.port, found.target_count)
        for found in oddwire.scan(path).incidents
    ]


def sent(flows, unit):
    """By sender and receiver, whichever opened the connection."""
    totals = Counter()
    for source, target, forth, back in flows.select("src_ip", "dst_ip", f"src_{unit}", f"dst_{unit}").rows():
        totals[source, target] += forth or 0
        totals[target, source] += back or 0
    return +totals


@pytest.mark.parametrize("scan", SCANS)
def test_argus_gives_the_same_incidents(data, save, tmp_path, scan):
    capture, records = data / "scenarios" / scan / "capture.pcap", tmp_path / "argus"
    run("argus", "-X", "-r", capture, "-w", records)
    expected = incidents(capture)
    for options in (["-n"], ["-n", "-u", "-Zb", "-c,", "-s", "+dur", "+spkts", "+sbytes"]):
        assert incidents(save(run("ra", "-X", "-r", records, *options))) == expected != []


@pytest.mark.parametrize("scan", [scan for scan in SCANS if scan != "arp-sweep"])  # softflowd sees only IP
def test_softflowd_gives_the_same_incidents(data, save, tmp_path, scan):
    capture = data / "scenarios" / scan / "capture.pcap"
    expected = incidents(capture)
    for version, *options in ([5], [9], [10], [10, "-b", "-A", "micro"]):
        assert incidents(save(b"".join(softflowd(capture, version, tmp_path, *options)))) == expected != []


def through_nfcapd(datagrams, folder):
    if not shutil.which("nfcapd"):
        pytest.skip("nfcapd is not installed")
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    command = ["nfcapd", "-b", address[0], "-p", str(address[1]), "-w", folder]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as collector,
        socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender,
    ):
        for _ in range(500):
            time.sleep(0.01)
            if any(folder.iterdir()):
                break
        for datagram in datagrams:
            sender.sendto(datagram, address)
            time.sleep(0.002)
        time.sleep(0.2)
        collector.send_signal(signal.SIGTERM)


def templates_first(data, exporter):
    return sorted(data.glob(f"formats/netflow/datagrams/{exporter}*"), key=lambda path: "tpl" not in path.name)


@pytest.mark.parametrize(
    "exporter", ["v5-juniper", "v9-h3c-[td]", "v9-cisco-asr9k", "v9-cisco-asa-2", "ipfix-openbsd", "ipfix-mikrotik"]
)
def test_agrees_with_nfdump(data, save, tmp_path, exporter):
    paths = templates_first(data, exporter)
    (folder := tmp_path / "nfcapd").mkdir()
    through_nfcapd([path.read_bytes() for path in paths], folder)
    expected = Counter()
    table = run("nfdump", "-R", folder, "-o", "csv")
    for row in csv.DictReader(table.decode().partition("Summary")[0].splitlines()):
        expected[row["sa"], row["da"]] += int(row["ibyt"])
        expected[row["da"], row["sa"]] += int(row["obyt"])
    for source in (paths, save(table, "csv"), save(run("nfdump", "-R", folder, "-o", "json"), "json")):
        assert sent(read(source)[0], "bytes") == +expected != {}


@pytest.mark.parametrize(
    "exporter", ["v9-cisco-asr1001x", "v9-h3c-netstream", "v9-huawei", "ipfix-netscaler", "ipfix-vmware"]
)
def test_agrees_with_tshark(data, save, exporter):
    payloads = [path.read_bytes() for path in templates_first(data, exporter)]
    capture = save(pcap((1, frames.framed(frames.udp("192.0.2.1", 9, "192.0.2.2", 2055, body))) for body in payloads))
    fields = run("tshark", "-r", capture, "-d", "udp.port==2055,cflow", "-T", "fields", "-e", "cflow.octets")
    assert sent(read(capture)[0], "bytes").total() == sum(map(int, re.findall(rb"\d+", fields))) > 0


@pytest.mark.parametrize("case", ["netflow-v5-example", "netflow-v9-example", "ipfix-example"])
def test_agrees_with_telegraf(data, case):
    folder, expected, starts = data / "formats/netflow/with-expected" / case, Counter(), set()
    for line in (folder / "expected.out").read_text().splitlines():
        fields = dict(re.findall(r'(\w+)="?([^",]+?)u?"?(?=,| \d+$|$)', line.partition(" ")[2]))
        if "src" in fields:
            expected[fields["src"], fields["dst"]] += int(fields.get("in_bytes") or fields["in_total_bytes"])
            expected[fields["dst"], fields["src"]] += int(fields.get("type_29305_85", "0"), 16)
            starts.add(int(fields.get("flow_start_ms", 0)))
    flows, _ = read(folder)
    assert sent(flows, "bytes") == +expected
    assert starts == {0} or set(flows["start"].dt.epoch("ms")) <= starts


def test_a_folder_of_many_vendors_reads_as_each_does_alone(data):
    paths = sorted(data.glob("formats/netflow/datagrams/*"))
    together, _ = read(paths[0].parent)
    for exporter in ("v9-cisco-asa-2", "v9-paloalto-panos", "ipfix-barracuda-extended", "ipfix-netscaler", "ipfix-yaf"):
        assert set(read(templates_first(data, exporter))[0][:, :12].rows()) <= set(together[:, :12].rows())


def test_export_captures_account_for_their_frames(data):
    with (data / "formats/expected.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if "/netflow/" in row["path"]]
    assert rows
    for row in rows:
        found = oddwire.inspect(data / row["path"])
        assert (found.records, found.bytes) == (int(row["frames"]), int(row["original_bytes"]))
        assert found.files == {"capture of flow exports": 1}
        assert bool(found.used) == bool(found.flows)


def test_argus_samples_keep_every_byte(data):
    path = data / "formats/logs/argus/argus-home-network.csv"
    rows = [row for row in csv.DictReader(path.read_text().splitlines()) if row["Proto"] != "llc"]
    assert sent(read(path)[0], "bytes").total() == sum(int(row["SrcBytes"]) + int(row["DstBytes"]) for row in rows)
    path = data / "scenarios/benign-bittorrent/flows.binetflow.gz"
    rows = list(csv.DictReader(gzip.decompress(path.read_bytes()).decode().splitlines()))
    assert sent(read(path)[0], "bytes").total() == sum(int(row["TotBytes"]) for row in rows)


@pytest.mark.parametrize("scenario", ["benign-bittorrent", "benign-desktop"])
def test_benign_binetflow_raises_no_alert(data, scenario):
    scan = oddwire.scan(data / "scenarios" / scenario)
    assert scan.inspection.used == scan.inspection.records > 0
    assert not [found for found in scan.incidents if str(found.severity) in ("medium", "high")]
