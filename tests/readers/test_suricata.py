import json
import shutil
import subprocess

import pytest
from logfiles import first_lines, read

import oddwire
from oddwire.readers.contract import Reading
from oddwire.readers.text import lines

ENDS = {"src_ip": "10.0.0.1", "src_port": 40000, "dest_ip": "192.0.2.1", "dest_port": 53, "proto": "UDP"}
BACK = {"src_ip": "192.0.2.1", "src_port": 53, "dest_ip": "10.0.0.1", "dest_port": 40000}


def event(kind, content, second=0, **more):
    stamp = f"2024-05-01T12:{second // 60:02}:{second % 60:02}.000000+0200"
    return json.dumps({"timestamp": stamp, "flow_id": 1, "event_type": kind, **ENDS, kind: content, **more}) + "\n"


def flow(sent, received, state="closed", flags=None, **more):
    counts = {"pkts_toserver": sent, "bytes_toserver": 74 * sent, "pkts_toclient": received}
    tcp = {"proto": "TCP", "tcp": {"tcp_flags_ts": flags[:2], "tcp_flags_tc": flags[3:]}} if flags else {}
    return event("flow", counts | {"bytes_toclient": 54 * received, "state": state}, **tcp, **more)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (flow(1, 1, flags="02 14"), ("REJ", 60, 1, 1, 0)),
        (flow(2, 1, flags="06 12", vlan=[7]), ("RSTO", 112, 1, None, 0)),
        (flow(9, 9, flags="1b 1b"), ("SF", 540, 9, None, None)),
        (flow(1, 1, "new", flags="02 00"), ("S0", 60, 0, 1, 0)),  # the answer was an ICMP error
        (flow(1, 1, "new", flags="00 00"), (None, 60, 1, None, None)),  # no session, so the flags are unknown
        (flow(1, 1, "new"), ("S0", 60, 0, None, None)),
        (flow(1, 1, "established"), ("SF", 60, 1, None, None)),
    ],
)
def test_flows(save, line, expected):
    assert read(save(line), "flows", "state", "src_bytes", "dst_packets", "src_syn", "src_ack")[0] == [expected]


def test_a_server_that_was_seen_first_is_not_the_source(save):
    path = save(flow(3, 0, "new", flags="00 00", **BACK) + flow(1, 0, "new", flags="02 00", **BACK))
    assert read(path, "flows", "src_port", "src_packets", "dst_packets")[0] == [(40000, 0, 3), (53, 1, 0)]


def test_icmp_and_arp(save):
    ping = flow(1, 0, proto="IPv6-ICMP", src_ip="fe80:0000:0000:0000:0000:0000:0000:0001", icmp_type=128, icmp_code=0)
    asks = event("arp", {"opcode": "request", "src_ip": "10.0.0.1", "dest_ip": "10.0.0.2"})
    answers = event("arp", {"opcode": "reply", "src_ip": "10.0.0.2", "dest_ip": "10.0.0.1"})
    rows, _ = read(save(ping + asks + answers), "flows", "src_ip", "src_port", "dst_port", "service", "dst_packets")
    assert rows == [("fe80::1", 128, 129, None, 0), ("10.0.0.1", None, None, "arp", 1)]


QUESTION = {"id": 5, "rrname": "a.example", "rrtype": "A"}
ANSWER = {"id": 5, "type": "answer", "rcode": "NOERROR"}
RECORDS = [{"rrname": "a.example", "rdata": "b.example"}, {"rrname": "b.example", "rdata": "192.0.2.9"}]
QUERY = event("dns", QUESTION | {"type": "query"})
VERSION_3 = {"id": 5, "rcode": "NOERROR", "queries": [QUESTION]}


@pytest.mark.parametrize("chunk_size", [100, 1 << 20])
@pytest.mark.parametrize(
    ("query", "response"),
    [
        (QUERY, "".join(event("dns", ANSWER | record, 1, **BACK) for record in RECORDS)),
        (QUERY, event("dns", QUESTION | ANSWER | {"answers": RECORDS}, 1)),
        (QUERY, event("dns", QUESTION | ANSWER | {"grouped": {"A": ["192.0.2.9"], "CNAME": ["b.example"]}}, 1)),
        (
            event("dns", VERSION_3 | {"type": "request"}),
            event("dns", VERSION_3 | {"type": "response", "answers": RECORDS}, 1, **BACK),
        ),
    ],
)
def test_one_row_for_each_query(save, monkeypatch, query, response, chunk_size):
    monkeypatch.setattr(lines, "CHUNK_SIZE", chunk_size)
    columns = ("src_ip", "query", "rcode", "answers")
    answered = ("10.0.0.1", "a.example", "NOERROR", ["b.example", "192.0.2.9"])
    assert read(save(query + query + response), "dns", *columns)[0] == [(*answered[:2], None, None), answered]
    assert read(save(response), "dns", *columns)[0] == [answered]


EVENTS = [
    event("http", {"hostname": "h", "url": "/", "protocol": "HTTP/1.1", "status": 200, "cookie": "secret"}),
    event("tls", {"sni": "a.example", "ja4": "t13", "client_alpns": ["h2"]}),
    event("quic", {"sni": "q.example", "extensions": [{"type": 1}, {"name": "alpn", "values": ["h3"]}]}),
    event("quic", {"version": "1"}),
    event("ssh", {"client": {"proto_version": "2.0", "software_version": "x"}}),
    event("alert", {"signature_id": 7, "signature": "Bad", "severity": 1}, direction="to_client", **BACK),
    event("stats", {"uptime": 1}),
    event("tls", {}, src_ip=None),
]


@pytest.mark.parametrize("style", [str, lambda line: json.dumps(json.loads(line), indent=4) + "\n"])
def test_other_events(save, style):
    path = save("".join(map(style, EVENTS)))
    assert read(path, "http", "host", "version", "status")[0] == [("h", "1.1", 200)]
    assert read(path, "tls", "server_name", "alpn", "ja4")[0] == [
        ("a.example", ["h2"], "t13"),
        ("q.example", ["h3"], None),
    ]
    assert read(path, "logins", "client", "server", "success")[0] == [("SSH-2.0-x", None, None)]
    alerts, account = read(path, "alerts", "src_ip", "dst_port", "signature_id", "priority")
    assert alerts == [("10.0.0.1", 53, 7, 1)]
    assert account.skipped == {"stats_event": 1, "quic_without_client_hello": 1, "bad_address": 1}
    assert first_lines(account) == {"bad_address": "".join(map(style, EVENTS[:-1])).count("\n") + 1}
    _, account = read(path, "http", reading=Reading(tables=frozenset({"http"})))
    assert (account.records, account.used) == (8, 1)


def test_a_broken_line_loses_no_others(save):
    rows, account = read(save(flow(1, 1) + QUERY[:50] + "\n" + "".join(EVENTS) + QUERY), "flows", "src_packets")
    assert (rows, account.used, first_lines(account)["malformed_line"]) == ([(1,)], 7, 2)


@pytest.mark.skipif(not shutil.which("suricata"), reason="Suricata is not installed")
@pytest.mark.parametrize(
    "name", ["ping-sweep", "port-sweep", "connect-scan", "udp-scan", "horizontal-445", "arp-sweep"]
)
def test_suricata_shows_the_same_scans_as_the_capture(data, tmp_path, name):
    capture = data / "scenarios" / name / "capture.pcap"
    config = tmp_path / "suricata.yaml"
    config.write_text("%YAML 1.1\n---\noutputs:\n- eve-log: {enabled: yes, filename: eve.json, types: [flow, arp]}\n")
    command = ["suricata", "-c", config, "-r", capture, "-k", "none", "-S", "/dev/null", "-l", tmp_path]
    subprocess.run([*command, "--runmode", "single"], check=True, capture_output=True)
    if name == "arp-sweep" and '"arp"' not in (tmp_path / "eve.json").read_text():
        pytest.skip("Suricata logs ARP only from version 8")

    def incidents(path):
        return [
            (it.id, it.kind, it.severity, it.source, it.target, it.port, it.target_count) for it in oddwire.scan(path)
        ]

    assert incidents(tmp_path / "eve.json") == incidents(capture) != []
