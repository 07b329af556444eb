"""Traffic of many shapes and in every format. Each maker writes about `rows` records to `path`."""

import numpy as np
import polars as pl
from logs import connections
from netflow import made_up_records, messages
from xopen import xopen

from oddwire.records.protocols import ACK
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import START, pcap

ROWS_OF_AN_INCIDENT = ROWS_OF_A_TINY_FILE = 100
SOURCE, TARGET, PORT, ROW = "id.orig_h", "id.resp_h", "id.resp_p", pl.int_range(pl.len())
TIME = pl.from_epoch((pl.col("ts") * 1e6).cast(pl.Int64), "us")
PCAP_HEADER, PACKET_HEADER, ETHERNET = 24, 16, 14


def _below(limit, rows, random):
    return pl.lit(pl.Series(random.integers(0, limit, rows)))


def _address(first, number):
    return pl.format(f"{first}.{{}}.{{}}.{{}}", number // 250**2, number // 250 % 250, number % 250 + 1)


def _office(rows, random):
    """A day of 200 hosts, which share a few servers and seldom call the others."""
    table = connections(int(random.integers(2**31)), rows)
    servers = pl.lit(pl.Series(random.zipf(1.3, rows) % 50_000))
    ends = {SOURCE: _address(10, _below(200, rows, random)), TARGET: _address(100, servers + 200 * 250**2)}
    return table.with_columns(ts=np.sort(random.uniform(START, START + 86_400, rows)).round(6), **ends)


def _zeek(path, table, kind="conn"):
    table = table.with_columns(pl.col(pl.Boolean).replace_strict({True: "T", False: "F"}))
    header = "\t".join(["#separator \\x09\n#path", f"{kind}\n#fields", *table.columns])
    path.write_text(f"{header}\n" + table.write_csv(include_header=False, separator="\t", null_value="-"))


def _lines(path, table, layout, *values):
    path.write_text(table.select(pl.concat_str(pl.format(layout, *values), pl.lit("\n")).str.join()).item())


def _capture(path, frame, rows, *fields):
    """Repeat a frame, a thousand times a second, with four-byte `fields` as (offset in the IP packet, values)."""
    template, numbers = pcap([(START, frames.framed(frame))]), np.arange(rows)
    records = np.tile(np.frombuffer(template[PCAP_HEADER:], np.uint8), (rows, 1))
    times = [(0, (START + numbers // 1000).astype("<u4")), (4, (numbers % 1000 * 1000).astype("<u4"))]
    for at, values in times + [(PACKET_HEADER + ETHERNET + at, values.astype(">u4")) for at, values in fields]:
        records[:, at : at + 4] = values.view(np.uint8).reshape(-1, 4)
    path.write_bytes(template[:PCAP_HEADER] + records.tobytes())


def office(path, rows, random):
    _zeek(path, _office(rows, random))


def many_hosts(path, rows, random):
    _zeek(path, _office(rows, random).with_columns(_address(10, ROW).alias(SOURCE)))


def ipv6_only(path, rows, random):
    ends = pl.col(SOURCE, TARGET).str.replace(r"^10\.", "fd00::").str.replace(r"^100\.", "2001:db8::")
    _zeek(path, _office(rows, random).with_columns(ends.str.replace_all(".", ":", literal=True)))


def dns_only(path, rows, random):
    name = pl.format("h{}.site{}.com", _below(50, rows, random), _below(100_000, rows, random))
    table = _office(rows, random).select("ts", "uid", SOURCE, "id.orig_p", answers=TARGET, query=name)
    fixed = {TARGET: "10.9.9.9", PORT: 53, "proto": "udp", "qtype_name": "A", "rcode_name": "NOERROR"}
    _zeek(path, table.with_columns(pl.lit(value).alias(name) for name, value in fixed.items()), "dns")


def tiny_files(path, rows, random):
    path.mkdir()
    for number, part in enumerate(_office(rows, random).iter_slices(ROWS_OF_A_TINY_FILE)):
        _zeek(path / f"conn.{number}.log", part)


def incidents(path, rows, random):
    """Each host scans ports, sweeps addresses, guesses passwords or calls home."""
    host, step = ROW // ROWS_OF_AN_INCIDENT, ROW % ROWS_OF_AN_INCIDENT

    def by_host(*values):
        return pl.coalesce(pl.when(host % 4 == n).then(value) for n, value in enumerate(values))

    own, outside = _address(10, host + 100 * 250**2), _address(100, host + 200 * 250**2)
    columns = {
        "ts": START + host % 3_600 + step * by_host(1, 1, 5, 300) + _below(1_000, rows, random) / 1e4,
        SOURCE: _address(10, host),
        "id.orig_p": 40_000 + step,
        TARGET: by_host(own, _address(10, host * 50 + step + 150 * 250**2), own, outside),
        PORT: by_host(step + 1, 445, 22, 4444),
        "proto": pl.lit("tcp"),
        "duration": 1.0,
        "conn_state": by_host(*map(pl.lit, ("REJ", "S0", "SF", "SF"))),
        **dict.fromkeys(("orig_bytes", "resp_bytes"), by_host(0, 0, 2_000, 300)),
        "orig_pkts": by_host(1, 1, 15, 6),
        "resp_pkts": by_host(1, 0, 15, 6),
    }
    _zeek(path, _office(rows, random).select(**columns).sort("ts"))


def giant_flow(path, rows, random):
    segment = frames.tcp("10.0.0.1", 40_000, "100.200.0.1", 9_000, ACK, data=random.bytes(200))
    _capture(path, segment, rows, (24, np.arange(rows) * 200))


def capture(path, rows, random):
    """Flows of one datagram, with payloads that all differ."""
    datagram = frames.udp("10.0.0.1", 40_000, "100.200.0.1", 9_000, random.bytes(60))
    ends = [(at, first + random.integers(1, 5_000, rows)) for at, first in ((12, 10 << 24), (16, 0x64C8 << 16))]
    _capture(path, datagram, rows, *ends, (28, random.integers(0, 2**32, rows)))


def zeek_json(path, rows, random):
    _office(rows, random).write_ndjson(path)


def zeek_gzip(path, rows, random):
    office(path, rows, random)
    plain = path.read_bytes()
    with xopen(path, "wb", format="gz") as file:
        file.write(plain)


def flow_csv(path, rows, random):
    _office(rows, random).write_csv(path)


def flow_parquet(path, rows, random):
    _office(rows, random).write_parquet(path)


def ipfix(path, rows, random):
    path.write_bytes(b"".join(messages(made_up_records(rows, random), 10)))


def netflow_v5(path, rows, random):
    path.write_bytes(b"".join(messages(made_up_records(rows, random), 5)))


def netflow_v9(path, rows, random):
    path.write_bytes(b"".join(messages(made_up_records(rows, random), 9)))


def suricata(path, rows, random):
    time = TIME.dt.strftime("%FT%T%.6f+0000")
    counts = {"pkts_toserver": "orig_pkts", "pkts_toclient": "resp_pkts", "bytes_toserver": "orig_ip_bytes"}
    flow = pl.struct(**counts, bytes_toclient="resp_ip_bytes", start=time, end=time)
    ends = {"src_ip": SOURCE, "src_port": "id.orig_p", "dest_ip": TARGET, "dest_port": PORT}
    events = {"timestamp": time, "flow_id": ROW, "event_type": pl.lit("flow"), **ends, "proto": pl.lit("TCP")}
    _office(rows, random).select(**events, flow=flow).write_ndjson(path)


def access_log(path, rows, random):
    layout = '{} - - [{} +0000] "GET /items/{}?page={} HTTP/1.1" 200 {} "-" "Mozilla/5.0"'
    time = TIME.dt.strftime("%d/%b/%Y:%T")
    _lines(path, _office(rows, random), layout, TARGET, time, "id.orig_p", "orig_pkts", "resp_ip_bytes")


def sshd(path, rows, random):
    layout = "{}+00:00 gate sshd[{}]: Accepted password for user{} from {} port {} ssh2"
    _lines(path, _office(rows, random), layout, TIME.dt.strftime("%FT%T%.6f"), ROW, "orig_pkts", SOURCE, "id.orig_p")


def cowrie(path, rows, random):
    ends = {"src_ip": TARGET, "src_port": "id.orig_p", "dst_ip": pl.lit("10.0.0.2"), "dst_port": 2222}
    events = {"eventid": pl.lit("cowrie.session.connect"), "timestamp": TIME.dt.strftime("%FT%T%.6fZ"), **ends}
    _office(rows, random).select(**events, session="uid", protocol=pl.lit("ssh")).write_ndjson(path)


def packet_list(path, rows, random):
    info = pl.format("{} > {} Len=60", "id.orig_p", PORT)
    columns = {"No.": ROW + 1, "Time": "ts", "Source": SOURCE, "Destination": TARGET, "Protocol": pl.lit("UDP")}
    _office(rows, random).select(**columns, Length=102, Info=info).write_csv(path, quote_style="always")
