"""Traffic for the tests of rules, and the hits of Oddwire and Suricata on it."""

import gzip
import json
import struct
import subprocess
from collections import Counter
from datetime import UTC, datetime
from ipaddress import ip_address

import polars as pl
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from oddwire.matching.matcher import RuleMatcher
from oddwire.readers.contract import Reading
from oddwire.readers.inputs import find_inputs
from oddwire.readers.reader import Reader
from oddwire.records.networks import Networks
from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG
from oddwire.synthetic import frames
from oddwire.synthetic.traffic import Traffic

CLIENT, SERVER = "10.0.0.1", "192.0.2.1"
SURICATAS_HOME = Networks.parse(["192.168.0.0/16,10.0.0.0/8,172.16.0.0/12"])
ENDS = ("src_ip", "src_port", "dst_ip", "dst_port")


def _key(sid, *ends):
    return sid, *sorted([ends[:2], ends[2:]])


def hits(inputs, rules):
    """Count the hits by sid and pair of ends."""
    reader = Reader(find_inputs(inputs), Reading(matcher=RuleMatcher(rules, (), {}, SURICATAS_HOME)))
    has_ports = pl.col("proto").is_in([6, 17, 132])
    ports = pl.when(has_ports).then(pl.col("src_port", "dst_port")).fill_null(0)
    tables = [batch["alerts"].with_columns(ports) for batch in reader.batches() if "alerts" in batch]
    return Counter(_key(*row) for table in tables for row in table.select("signature_id", *ENDS).rows())


def suricatas_hits(capture, rules, folder):
    settings = {
        "packet-alert-max": "255",
        "stream.midstream": "true",
        "stream.async-oneside": "true",
        "stream.reassembly.depth": "0",
        "stream.reassembly.randomize-chunk-size": "no",
        "app-layer.protocols.tls.ja3-fingerprints": "yes",
        "app-layer.protocols.tls.ja4-fingerprints": "yes",
    }
    options = [part for name, value in settings.items() for part in ("--set", f"{name}={value}")]
    command = ["suricata", "-r", capture, "-S", rules, "-l", folder, "-k", "none", "--runmode", "single"]
    subprocess.run([*command, "--init-errors-fatal", *options], check=True, capture_output=True, timeout=300)
    found = Counter()
    for event in map(json.loads, (folder / "eve.json").read_bytes().splitlines()):
        if event["event_type"] == "alert":
            source, target = (str(ip_address(event[name])) for name in ("src_ip", "dest_ip"))
            ports = [
                event.get(name, 0) * (event["proto"] in ("TCP", "UDP", "SCTP")) for name in ("src_port", "dest_port")
            ]
            found[_key(event["alert"]["signature_id"], source, ports[0], target, ports[1])] += 1
    return found


def conversation(port, *turns, own_port=40000, size=1400, arrange=list):
    """A connection whose sides speak in turn. `arrange` may reorder, repeat or lose each turn's segments."""
    ends, seq = [(CLIENT, own_port), (SERVER, port)], [2**32 - 10, 5000]

    def segment(side, flags, data=b""):
        packet = frames.tcp(*ends[side], *ends[1 - side], flags, seq[side], seq[1 - side] * bool(flags & ACK), data)
        seq[side] += len(data) + bool(flags & (SYN | FIN))
        return packet

    packets = [segment(0, SYN), segment(1, SYN | ACK), segment(0, ACK)]
    for turn, data in enumerate(turns):
        packets += arrange([segment(turn % 2, PSH | ACK, data[at : at + size]) for at in range(0, len(data), size)])
        packets += [segment(1 - turn % 2, ACK), segment(turn % 2, ACK)]
    return [*packets, segment(0, FIN | ACK), segment(1, FIN | ACK), segment(0, ACK)]


def capture(*packets):
    traffic = Traffic()
    traffic.send(0, *packets)
    return traffic.pcap()


def query(name):
    labels = b"".join(bytes([len(label)]) + label for label in name.split(b"."))
    return struct.pack("!6H", 7, 0x100, 1, 0, 0, 0) + labels + b"\0\0\1\0\1"


def _sized(width, data):
    return len(data).to_bytes(width) + data


def _records(kind, body, size=100):
    message = bytes([kind]) + _sized(3, body)
    return b"".join(b"\x16\x03\x03" + _sized(2, message[at : at + size]) for at in range(0, len(message), size))


def client_hello(name):
    extensions = _sized(2, b"\0\0" + _sized(2, _sized(2, b"\0" + _sized(2, name))))
    return _records(1, b"\x03\x03" + bytes(33) + _sized(2, b"\xc0\x2f") + b"\1\0" + extensions)


def server_hello():
    key, names = Ed25519PrivateKey.from_private_bytes(bytes(32)), ("CN=Toy CA", "CN=c2.bad.example,O=Odd")
    times = (datetime(year, 1, 1, tzinfo=UTC) for year in (2020, 2040))
    builder = x509.CertificateBuilder(*map(x509.Name.from_rfc4514_string, names), key.public_key(), 0xABCD, *times)
    chain = _sized(3, _sized(3, builder.sign(key, None).public_bytes(Encoding.DER)))
    return _records(2, b"\x03\x03" + bytes(33) + b"\xc0\x2f\0") + _records(11, chain) + _records(14, b"")


def _message(head, body=b""):
    return f"{head}\nContent-Length: {len(body)}\n\n".replace("\n", "\r\n").encode() + body


LOGIN = (
    b"GET /x/../admin//./%4cogin.php?q=a%20b+%3Cc%3E HTTP/1.1\r\nHost: WWW.Shop.example\r\nUser-Agent:  Odd/1.0 \r\n"
    b"X-Twice: 1\r\nCookie: id=42\r\nAccept: */*\r\nX-Twice:2\r\nAccept-Encoding: gzip\r\nAccept-Language: en\r\n"
    b"Referer: http://other.example/\r\nConnection: Keep-Alive\r\n\r\n"
)
WEB = (
    LOGIN,
    _message("HTTP/1.1 302 Moved On\nLocation: /second\nSet-Cookie: fresh=1"),
    b"GET /second HTTP/1.1\r\nHost: a.example:80\r\n\r\n",
    _message("HTTP/1.1 200 OK\nServer: toy\nContent-Encoding: gzip", gzip.compress(b"<p><script>evil()", mtime=0)),
    _message("POST /form HTTP/1.1\nHost: a.example\nContent-Type: application/x-www-form-urlencoded", b"cmd=reboot"),
    _message("HTTP/1.1 200 OK", b"MZ" + b"x" * 12000 + b"far end"),
    b"PUT /up HTTP/1.1\r\nHost: example\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none \r\n9\r\ntwo three\r\n0\r\n\r\n",
    _message("HTTP/1.1 201 Created"),
    b"GET http://proxied.example/far HTTP/1.0\r\n\r\n",
    b"HTTP/1.0 200 OK\r\n\r\ngoodbye",
)


def every_keyword():
    """A capture for rules/keywords.rules."""
    traffic, answer = Traffic(), b"uid=0(root)\ngid=0\n\nlast"
    connections = [
        (80, WEB, {}),
        (8080, WEB, {"size": 61, "arrange": lambda segments: [*segments[::-1], *segments[:2]]}),
        (80, [_message("GET /hidden HTTP/1.1\nHost: trusted.example"), _message("HTTP/1.1 204 No Content")], {}),
        (4444, [b'whoami a;b"c\\d\0\xff', answer], {}),
        (4445, [b"cut into many pieces", answer], {"size": 3, "arrange": lambda segments: segments[::-1]}),
        (22, [b"SSH-2.0-toy\r\n", b"SSH-2.0-toy\r\n"], {}),
        (53, [_sized(2, query(b"Long.bad.example"))], {}),
        (443, [client_hello(b"c2.bad.example"), server_hello()], {"size": 70}),
    ]
    for number, (port, turns, manner) in enumerate(connections):
        traffic.send(5 * number, *conversation(port, *turns, own_port=40000 + number, **manner))
    traffic.knock(50, "198.51.100.7", CLIENT, 80, RST | ACK)
    for number, flags in enumerate((FIN | PSH | URG, 0, SYN | 0xC0)):
        traffic.send(51, frames.tcp("198.51.100.7", 50000 + number, CLIENT, 22, flags, 31337))
    traffic.ask(52, CLIENT, SERVER, 7000, b"ping", b"pong")
    traffic.ask(53, "2001:db8::1", "2001:db8::2", 7000, b"ping", b"pong")
    traffic.ask(54, "10.0.0.2", SERVER, 7000, b"key=1 key=2")
    traffic.ask(55, CLIENT, SERVER, 7001, b"\x07\x02..ENDn=100")
    for name in (b"bad.example", b"WWW.Bad.example", b"notbad.example", b"good.example"):
        traffic.ask(56, CLIENT, SERVER, 53, query(name))
    traffic.send(57, frames.ip(CLIENT, SERVER, 1, struct.pack("!BBHHH", 8, 0, 0, 7, 9) + b"knock"))
    traffic.ping(58, "2001:db8::1", "2001:db8::2", answered=True)
    for port, words in {
        7002: b"look flip look look flip look flip off look",
        7004: b"secret trusted-secret secret",
    }.items():
        traffic.send(60, *(frames.udp(CLIENT, 45000, SERVER, port, word) for word in words.split()))
    for tick in range(40):
        traffic.send(70 + 0.7 * tick, frames.udp(f"10.0.0.{1 + (tick % 3 == 0)}", 45000, SERVER, 7003, b"tick"))
    return traffic.pcap()
