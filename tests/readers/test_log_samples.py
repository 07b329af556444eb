"""Real logs, with their values checked against a plain reading of the file."""

import gzip
import json
import re
from collections import Counter
from contextlib import nullcontext
from datetime import datetime

import pytest
from logfiles import read

import oddwire

ENDS = {"id.orig_h": "src_ip", "id.orig_p": "src_port", "id.resp_h": "dst_ip", "id.resp_p": "dst_port"}
ZEEK = {
    "conn": (
        "flows",
        {
            "conn_state": "state",
            "orig_pkts": "src_packets",
            "resp_ip_bytes": "dst_bytes",
            "orig_bytes": "src_payload_bytes",
        },
    ),
    "dns": ("dns", {"query": "query", "rcode_name": "rcode"}),
    "http": ("http", {"method": "method", "host": "host", "status_code": "status", "user_agent": "user_agent"}),
    "ssl": ("tls", {"server_name": "server_name"}),
    "quic": ("tls", {"server_name": "server_name"}),
    "ssh": ("logins", {"auth_attempts": "attempts", "client": "client"}),
}


def zeek_rows(path):
    for line in (
        (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode().splitlines()
    ):
        if line.startswith("#fields"):
            names = line.split("\t")[1:]
            first = names.index("uid") + 1
            names[first : first + 4] = ENDS
        elif line.startswith("{"):
            row = json.loads(line)
            yield row | dict.fromkeys(["id.orig_p", "id.resp_p"] if row.get("proto") == "unknown_transport" else [])
        elif not line.startswith("#"):
            yield {
                name: cell for name, cell in zip(names, line.split("\t"), strict=True) if cell not in ("-", "(empty)")
            }


def seconds(stamp):
    return round(datetime.fromisoformat(stamp).timestamp() if "T" in str(stamp) else float(stamp), 6)


def test_zeek(data):
    paths = [*(data / "formats/logs/zeek").iterdir(), *(data / "scenarios").glob("*/*.log*")]
    assert paths
    for path in paths:
        if (kind := re.match("[a-z]+", path.name)[0]) not in ZEEK:
            with pytest.raises(oddwire.OddwireError, match=f"Zeek {kind}|holds no flows"):
                oddwire.inspect(path)
            continue
        table, fields = ZEEK[kind][0], ENDS | ZEEK[kind][1]
        rows, account = read(path, table, "start" if kind == "conn" else "time", *fields.values())
        expected = [
            (seconds(row["ts"]), *(str(row.get(field)).replace("\\\\", "\\") for field in fields))
            for row in zeek_rows(path)
        ]
        assert Counter((time.timestamp(), *map(str, rest)) for time, *rest in rows) == Counter(expected), path
        assert account.records == account.used == len(expected), path


def test_zeek_labels(data):
    path = data / "scenarios/mirai/conn.log.labeled.gz"
    expected = Counter(re.findall(r"   (Benign|Malicious)   ", gzip.decompress(path.read_bytes()).decode()))
    assert Counter(oddwire.flows(path, labels=True)["label"]) == expected


def test_suricata(data):
    for path in (data / "formats/logs/suricata").iterdir():
        text = path.read_text()
        events = [json.loads(text)] if "pretty" in path.name else [*map(json.loads, text.splitlines())]
        if all(event["event_type"] == "fileinfo" for event in events):
            assert read(path, "flows")[1].skipped == {"fileinfo_event": len(events)}
            continue
        for kind, table, key, column in [
            ("flow", "flows", "pkts_toserver", "src_packets"),
            ("http", "http", "url", "uri"),
            ("tls", "tls", "sni", "server_name"),
            ("alert", "alerts", "signature", "signature"),
        ]:
            rows, account = read(path, table, column)
            assert rows == [(event[kind].get(key),) for event in events if event["event_type"] == kind], path
        messages = [event["dns"] for event in events if event["event_type"] == "dns"]
        rows, _ = read(path, "dns")
        assert len(rows) == len({message["id"] for message in messages})
        assert rows["answers"].explode().drop_nulls().to_list() == [it["rdata"] for it in messages if "rdata" in it]
        assert (account.records, account.first_skipped) == (len(events), {})


@pytest.mark.parametrize(
    ("pattern", "client", "size"),
    [
        ("web/apache-combined*", 0, 9),
        ("web/combined.log", 0, 9),
        ("web/*vhost*", 1, 10),
        ("web/common*", 0, 9),
        ("proxy/*", 2, 4),
    ],
)
def test_access_logs(data, pattern, client, size):
    for path in (data / "formats/logs").glob(pattern):
        lines = path.read_text().splitlines()
        # The synthetic logs have junk lines, and IPv6 addresses of only four groups.
        sound = [line.split() for line in lines if not re.search("Unmatched", line) and line.count('"') % 2 == 0]
        expected = [
            (
                None if words[client].startswith(("localhost", "2001:db8:2ce")) else words[client],
                int(words[size].replace("-", "0")),
            )
            for words in sound
        ]
        rows, account = read(path, "http", "src_ip", "response_bytes")
        assert (rows, account.records, account.used) == (expected, len(lines), len(sound))


def test_json_access_log(data):
    path = data / "formats/logs/web/nginx-json.log"
    requests = map(json.loads, path.read_text().splitlines())
    expected = [
        (datetime.fromisoformat(it["date"]), it["ip"], it["host"], it["path"].replace("cookie=1", "cookie=***"))
        for it in requests
    ]
    assert read(path, "http", "time", "src_ip", "host", "uri")[0] == expected


def test_sshd(data):
    path = data / "formats/logs/auth/openssh-2k.log"
    expected = Counter()
    for repeats, address in re.findall(
        r"(?:(\d+) times: \[ )?Failed password for .* from (\S+) port", path.read_text()
    ):
        expected[address] += int(repeats or 1)
    # Connections that named an unknown user and left without a password.
    connections = {
        kind: dict(re.findall(rf"\[(\d+)\]: {kind} .* from (\S+)", path.read_text()))
        for kind in ("Invalid user", "Failed password")
    }
    expected.update(
        address for pid, address in connections["Invalid user"].items() if pid not in connections["Failed password"]
    )
    failed = read(path, "logins")[0].filter(success=False)
    assert dict(failed.select("src_ip", "attempts").group_by("src_ip").sum().rows()) == expected

    path = data / "formats/logs/auth/linux-messages-2k.log"
    failures = len(re.findall(r"sshd\(pam_unix\)\S+ authentication failure", path.read_text()))
    assert read(path, "logins")[0].filter(success=False)["attempts"].sum() == failures


def test_wireshark(data):
    for path in (data / "formats/logs/wireshark").glob("export-*"):
        rows = [line.split('","') for line in path.read_text(errors="replace").splitlines()[1:]]
        sizes = [
            int(row[5]) - 14
            for row in rows
            if re.fullmatch(r"[\d.]+|.*::.*", row[2]) or re.match("Who has|.* is at", row[6])
        ]
        flows, account = read(path, "flows")
        assert account.records == len(rows)
        assert (flows["src_packets"] + flows["dst_packets"]).sum() == account.used == len(sizes)
        assert (flows["src_bytes"] + flows["dst_bytes"]).sum() == sum(sizes)


def test_zeek_scenarios_alert_only_on_the_scan(data):
    for folder in {path.parent for path in (data / "scenarios").glob("*/conn.log*")}:
        with pytest.warns(oddwire.OddwireWarning) if folder.name in ("remcos", "exposed-windows") else nullcontext():
            sources = [it.source for it in oddwire.scan(folder).alerts if it.kind in ("port_scan", "host_sweep")]
        assert sources == (["172.16.1.11"] if folder.name == "nmap-networks" else []), folder
