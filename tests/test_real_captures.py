"""Real captures, against tshark's counts and the published Community IDs."""

import csv
import json
import shutil
import subprocess
from collections import Counter

import polars as pl
import pytest

import oddwire

pytestmark = pytest.mark.filterwarnings("ignore::oddwire.OddwireWarning")

NOT_COMPARABLE = (
    *("fragment", "edns-client-subnet"),  # tshark puts a datagram's ports on one fragment alone
    *("bigtcp", "fabricpath"),  # it gives no ports where a length is left out, or for SCTP without a chunk
    *("teredo", "port-8472"),  # it stays outside these tunnels
    "destination-options",  # it swaps the source for the home address that the packet claims
    *("snoop", "netflow/"),  # Oddwire refuses the first, and reads the flows that the second export
)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_frames_and_bytes_agree_and_ordinary_traffic_has_no_scan_alert(data):
    for row in rows_of(data / "formats" / "expected.tsv"):
        if row["file_format"] == "snoop":
            with pytest.raises(oddwire.OddwireError, match="snoop"):
                oddwire.scan(data / row["path"])
            continue
        read = oddwire.inspect(data / row["path"])
        assert (read.records, read.bytes) == (int(row["frames"]), int(row["original_bytes"]))
        assert not (row["path"].startswith("traffic/") and oddwire.scan(data / row["path"])), row["path"]


def tshark_counts(paths, scratch):
    """Count each file's TCP, UDP and SCTP packets by innermost endpoints. One run, since tshark is slow to start."""
    subprocess.run(["mergecap", "-a", "-I", "none", "-w", scratch, *paths], check=True)
    fields = ["frame.protocols", "_ws.col.Source", "_ws.col.Destination"]
    fields += [f"{proto}.{end}port" for proto in ("tcp", "udp", "sctp") for end in ("src", "dst")]
    options = [
        "-otcp.desegment_tcp_streams:FALSE",
        "-oip.defragment:FALSE",
        "-oipv6.defragment:FALSE",
        "-Eoccurrence=l",
    ]
    command = ["tshark", "-nr", scratch, "-Tfields", *options, *(f"-e{field}" for field in fields)]
    for line in subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines():
        packet = dict(zip(fields, line.split("\t"), strict=True))
        layers = [name for name in packet["frame.protocols"].split(":") if name in KNOWN_LAYERS]
        if (
            len(layers) < 2
            or layers[-1] not in PROTOCOLS
            or {"icmp", "icmpv6"} & {*layers}
            or not packet[f"{layers[-1]}.srcport"]
        ):
            yield None
        else:
            ports = (int(packet[f"{layers[-1]}.{end}port"]) for end in ("src", "dst"))
            ends = zip((packet[column] for column in fields[1:3]), ports, strict=True)
            yield PROTOCOLS[layers[-1]], *ends


PROTOCOLS = {"tcp": 6, "udp": 17, "sctp": 132}
KNOWN_LAYERS = {"ip", "ipv6", "icmp", "icmpv6", "arp", *PROTOCOLS}


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
def test_packets_per_flow_agree_with_tshark(data, tmp_path):
    rows = [
        row for row in rows_of(data / "formats" / "expected.tsv") if row["first_ts"] and "blocks" not in row["path"]
    ]
    rows = [row for row in rows if not any(word in row["path"] for word in NOT_COMPARABLE)]
    packets = tshark_counts([data / row["path"] for row in rows], tmp_path / "all.pcapng")
    differences = {}
    for row in rows:
        expected = Counter(filter(None, [next(packets) for _ in range(int(row["frames"]))]))
        for flow in oddwire.flows(data / row["path"]).filter(pl.col("proto").is_in([6, 17, 132])).iter_rows(named=True):
            src, dst = (flow["src_ip"], flow["src_port"]), (flow["dst_ip"], flow["dst_port"])
            expected[flow["proto"], src, dst] -= flow["src_packets"]
            expected[flow["proto"], dst, src] -= flow["dst_packets"]
        if any(expected.values()):
            differences[row["path"]] = {key: count for key, count in expected.items() if count}
    assert not differences, str(differences)


def test_community_id_baseline(data):
    folder = data / "formats" / "captures" / "community-id"
    expected = {entry["communityid"] for entry in json.loads((folder / "baseline_deflt.json").read_text())}
    assert set(oddwire.flows(folder / "combined.pcap.gz")["community_id"].drop_nulls()) == expected


def test_each_nmap_capture_gives_its_one_alert(data):
    folder = data / "scenarios"
    rows = [row for row in rows_of(folder / "scenarios.tsv") if (folder / row["scenario"] / "capture.pcap").exists()]
    assert len(rows) == 6
    for row in rows:
        (alert,) = oddwire.scan(folder / row["scenario"])
        assert alert.severity.is_alert
        assert (alert.source, alert.target or "", alert.kind) == (row["source"], row["target"], row["kinds"])


def test_ja4_matches_the_published_values(data):
    folder = data / "formats" / "captures" / "ja4"
    rows = [row for row in rows_of(folder / "ja4-expected.tsv") if row["hello_no"] == "1"]
    for name in {row["capture"] for row in rows}:
        expected = {(int(row["sport"]), row["ja4"]) for row in rows if row["capture"] == name}
        assert set(oddwire.flows(folder / name, table="tls").select("src_port", "ja4").rows()) >= expected, name


@pytest.mark.skipif(not shutil.which("tshark"), reason="tshark is not installed")
@pytest.mark.parametrize(
    ("table", "column", "field"),
    [("dns", "query", "dns.qry.name"), ("tls", "server_name", "tls.handshake.extensions_server_name")],
)
def test_names_agree_with_tshark(data, tmp_path, table, column, field):
    paths = [path for path in sorted((data / "traffic").iterdir()) if not path.name.startswith("rdp")]  # it finds none
    subprocess.run(["mergecap", "-a", "-w", tmp_path / "all.pcapng", *paths], check=True)
    command = ["tshark", "-nr", tmp_path / "all.pcapng", "-Ynot icmp and not icmpv6", "-Tfields", "-Eaggregator=\n"]
    expected = set(subprocess.run([*command, f"-e{field}"], capture_output=True, text=True).stdout.splitlines()) - {""}
    assert {name for path in paths for name in oddwire.flows(path, table=table)[column].drop_nulls()} == expected


def test_each_application_is_named_by_its_own_service(data):
    for path in (data / "traffic").iterdir():
        application = path.name.split("--")[0]
        if application not in ("mixed", "voip", "video", "anydesk"):
            assert application in oddwire.flows(path)["service"], path.name
