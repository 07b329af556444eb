import gzip
import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from logfiles import first_lines, read

import oddwire
from oddwire.readers.contract import Reading
from oddwire.readers.text import lines

ENDS = {"ts": 1700000000.25, "uid": "C1", "id.orig_h": "10.0.0.1", "id.orig_p": 40000}
ENDS |= {"id.resp_h": "192.0.2.1", "id.resp_p": 443}
CONN = ENDS | {"proto": "tcp", "service": "http", "duration": 1.5, "orig_bytes": 100, "resp_bytes": 200}
CONN |= {"conn_state": "SF", "orig_pkts": 5, "orig_ip_bytes": 300, "resp_pkts": 4, "resp_ip_bytes": 360}
DNS = ENDS | {"proto": "udp", "trans_id": 7, "query": "a.example", "qtype_name": "*", "rcode_name": "NOERROR"}
DNS |= {"answers": ["b.example", "192.0.2.9"], "rejected": False}
HTTP = ENDS | {"trans_depth": 1, "method": "GET", "host": "a.example", "uri": '/a#"b?password=hunter2'}
HTTP |= {"request_body_len": 0, "status_code": 404, "password": "hunter2", "resp_mime_types": ["text/html"]}
SSL = ENDS | {"server_name": "a.example", "resumed": False, "next_protocol": "h2", "established": True}
QUIC = ENDS | {"client_initial_dcid": "ab", "server_name": "q.example", "client_protocol": None}
SSH = ENDS | {"auth_success": False, "auth_attempts": 3, "client": "SSH-2.0-x"}
SIP = HTTP | {"call_id": "x"}


def cell(value):
    if isinstance(value, list):
        return ",".join(value) or "(empty)"
    return "-" if value is None else "FT"[value] if isinstance(value, bool) else str(value)


def tsv(*rows, path="conn"):
    header = ["#separator \\x09", f"#path\t{path}", "\t".join(["#fields", *rows[0]]), "#types\ttime"]
    return "\n".join([*header, *("\t".join(map(cell, row.values())) for row in rows), "#close\tnow\n"])


def ndjson(*rows, path=None):
    return "".join(json.dumps({k: v for k, v in row.items() if v is not None}) + "\n" for row in rows)


def as_csv(row):
    return f"{','.join(row)}\r\n{','.join(map(cell, row.values()))}\r\n"


def renamed(row):
    names = {"id.orig_h": "src", "id.orig_p": "id_orig_p", "id.resp_h": "dst"}
    return {"_extra": "x"} | {names.get(key, key): value for key, value in row.items()}


both = pytest.mark.parametrize("style", [tsv, ndjson])


@pytest.mark.parametrize("style", [tsv, ndjson, as_csv])
@pytest.mark.parametrize("row", [CONN, renamed(CONN), CONN | {"ts": "2023-11-14T22:13:20.250000Z"}])
def test_conn(save, style, row):
    flow = oddwire.flows(save(style(row))).row(0, named=True)
    assert {name: value for name, value in flow.items() if value is not None} == {
        "start": datetime(2023, 11, 14, 22, 13, 20, 250000, UTC),
        "end": datetime(2023, 11, 14, 22, 13, 21, 750000, UTC),
        **{"src_ip": "10.0.0.1", "src_port": 40000, "dst_ip": "192.0.2.1", "dst_port": 443, "proto": 6},
        **{"src_packets": 5, "dst_packets": 4, "src_bytes": 300, "dst_bytes": 360, "state": "SF", "service": "http"},
        **{"src_payload_bytes": 100, "dst_payload_bytes": 200, "flow_id": 0},
    }


@both
def test_protocols_without_ports(save, style):
    ping = {"proto": "icmp", "id.orig_h": "fe80::1", "id.orig_p": 128, "id.resp_p": 129, "ip_proto": None}
    gre = {"proto": "unknown_transport", "id.orig_p": 0, "id.resp_p": 0, "ip_proto": 47}
    rows, _ = read(save(style(CONN | ping, CONN | gre)), "flows", "proto", "src_port", "dst_port")
    assert rows == [(58, 128, 129), (47, None, None)]


@pytest.mark.parametrize("chunk_size", [200, 1 << 20])
@both
def test_one_stream_of_every_log(save, monkeypatch, style, chunk_size):
    monkeypatch.setattr(lines, "CHUNK_SIZE", chunk_size)
    path = save("".join(map(style, [SIP, CONN, DNS, HTTP, SSL, QUIC, SSH, ENDS, CONN | {"extra": 1}])))
    assert read(path, "dns", "query", "qtype", "answers")[0] == [("a.example", "ANY", ["b.example", "192.0.2.9"])]
    assert read(path, "http", "uri", "status", "content_type")[0] == [('/a#"b?password=***', 404, "text/html")]
    assert read(path, "tls", "server_name", "alpn", "proto")[0] == [("a.example", ["h2"], 6), ("q.example", None, 17)]
    logins, account = read(path, "logins", "success", "attempts", "client")
    assert logins == [(False, 3, "SSH-2.0-x")]
    assert (account.records, account.flows, account.skipped) == (9, 2, {"other_zeek_log": 2})
    _, account = read(path, "dns", reading=Reading(tables=frozenset({"dns"})))
    assert (account.records, account.used, account.tables) == (9, 1, {"dns": 1})


def test_escapes(save):
    path = save(tsv(HTTP | {"uri": "/..\\\\a\\x09\\\\x41", "host": "(empty)", "resp_mime_types": []}))
    assert read(path, "http", "uri", "host", "content_type")[0] == [("/..\\a\\x09\\x41", None, None)]


@pytest.mark.parametrize(("style", "header"), [(tsv, 4), (ndjson, 0)])
def test_bad_rows(save, style, header):
    faults = [{"ts": "soon"}, {"id.resp_h": "x"}, {"id.resp_p": 70000}, {"orig_pkts": "x"}, {"conn_state": "?"}]
    text = style(*(CONN | fault for fault in faults), CONN, CONN).removesuffix("#close\tnow\n")
    rows, account = read(save(text[:-20]), "flows", "src_packets")
    reasons = ["bad_time", "bad_address", "bad_port", "bad_number", "unknown_state"]
    assert (rows, account.used) == ([(5,)], 1)
    assert first_lines(account) == {why: header + n for n, why in enumerate(reasons, 1)} | {lines.CUT_OFF: header + 7}


def test_a_tree_of_small_files_keeps_its_places(save, tmp_path):
    for hour in range(200):
        rows = [CONN | {"ts": 1700000000 + 3600 * hour}, CONN | {"id.orig_h": "x" if hour == 150 else "10.0.0.2"}]
        save(gzip.compress(tsv(*rows).encode()), f"day-{hour // 24}/conn.{hour}.log.gz")
    weird = save(tsv(ENDS, path="weird"), "weird.log")
    _, account = read(tmp_path, "flows")
    assert account.flows == 399
    assert account.first_skipped["bad_address"].endswith("conn.150.log.gz:6")
    assert "Zeek weird log" in account.skipped_files[str(weird)]
    with pytest.raises(oddwire.OddwireError, match="Zeek weird log"):
        oddwire.scan(weird)


@both
def test_open_connections_count_once(save, tmp_path, style):
    save(style(CONN | {"duration": 9, "orig_pkts": 9}, CONN | {"uid": "C3", "orig_pkts": 3}), "conn.log")
    still_open = [CONN | {"uid": "C2", "duration": seconds, "orig_pkts": seconds} for seconds in (7, 2)]
    save(style(CONN, *still_open, path="open_conn"), "open_conn.log")
    rows, account = read(tmp_path, "flows", "src_packets")
    assert (sorted(rows), account.records, account.used) == ([(3,), (7,), (9,)], 5, 3)


def test_long_connections_in_one_stream(save):
    path = save(ndjson(CONN | {"_path": "conn_long"}, CONN | {"_path": "conn", "orig_pkts": 9}))
    assert read(path, "flows", "src_packets")[0] == [(9,)]


@pytest.mark.parametrize("labels", [{"label": "Bad"}, {"parents   label   detailed-label": "-   Bad   C&C"}])
def test_labels(save, labels):
    assert oddwire.flows(save(tsv(CONN | labels)), labels=True)["label"].to_list() == ["Bad"]


def test_logs_are_read_from_a_pipe_without_numba():
    code = "import sys, oddwire; print(oddwire.scan('-').inspection.flows, 'numba' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", code], input=tsv(CONN), capture_output=True, text=True, check=True)
    assert result.stdout == "1 False\n"
