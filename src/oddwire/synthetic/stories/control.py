"""Beacons, remote control and exfiltration, and the updaters, chats and backups that look like them."""

import struct
from ipaddress import ip_address
from itertools import pairwise

from oddwire.records.protocols import ACK, RST
from oddwire.synthetic import frames
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.stories.names import look_up
from oddwire.synthetic.stories.office import DESKS, LENGTH
from oddwire.synthetic.traffic import Traffic

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"


def hello(name: str) -> bytes:
    """The least that passes for a TLS ClientHello."""
    extension = struct.pack("!HHHBH", 0, len(name) + 5, len(name) + 3, 0, len(name)) + name.encode()
    body = b"\x03\x03" + bytes(33) + b"\x00\x02\x13\x01\x01\x00" + len(extension).to_bytes(2) + extension
    return b"\x16\x03\x01" + (len(body) + 4).to_bytes(2) + b"\x01" + len(body).to_bytes(3) + body


def visit(traffic: Traffic, time: float, client: str, name: str, address: str, upload: int = 200) -> None:
    look_up(traffic, time, client, name, ip_address(address).packed)
    traffic.connect(time + 0.02, client, address, 443, hello(name) + bytes(upload), bytes(900))


def tls_beacon(traffic: Traffic, slower: float = 1, jitter: float = 0.3) -> None:
    """It misses a call in ten, sleeps once, and its name moves from address to address."""
    for turn, time in enumerate(paced(traffic, 60, 110, 60 * slower, jitter)):
        if traffic.random.random() > 0.1 and not 50 < turn < 70:
            visit(traffic, time, "10.8.0.141", "cdn.stats-sync.example", f"198.19.{100 + turn // 8}.7")


def http_beacon(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    request = b"GET /pixel.gif HTTP/1.1\r\nHost: [2001:db8:c2::9]\r\n\r\n"
    for time in paced(traffic, 900, 60, 10 * slower, jitter):
        traffic.connect(time, "fd00:8::142", "2001:db8:c2::9", 80, request, OK)


def udp_beacon(traffic: Traffic, slower: float = 1, jitter: float = 0.1) -> None:
    for time in paced(traffic, 30, 30, 300 * slower, jitter):
        traffic.ask(time, "10.8.0.143", "198.19.43.1", 7331, b"\xf0" * 48, b"\xf1" * 16)


def icmp_beacon(traffic: Traffic, slower: float = 1, jitter: float = 0.3) -> None:
    host, server, data = "10.8.0.144", "198.19.44.1", bytes(40)
    for time in paced(traffic, 45, 50, 150 * slower, jitter):
        traffic.send(time, frames.icmp(host, server, 8, data=data), frames.icmp(server, host, 0, data=data))


def reverse_shell(traffic: Traffic, slower: float = 1, jitter: float = 0.8) -> None:
    turns = []
    for before, time in pairwise(paced(traffic, 0, 13, 8 * slower, jitter)):
        turns += [(1, time - before, b"ls -l\n"), (0, 0, b"x" * traffic.random.randrange(50, 900))]
    traffic.converse(5000, "10.8.0.145", "198.19.45.1", 4444, turns)


def irc_bot(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    turns = [(0, 0.0, b"NICK x86-4471\r\nUSER a b c :d\r\n")]
    for before, time in pairwise(paced(traffic, 0, 30, 90 * slower, jitter)):
        turns += [(1, time - before, b"PING :hub\r\n"), (0, 0, b"PONG :hub\r\n")]
    traffic.converse(100, "10.8.0.146", "198.19.46.1", 2407, turns)


def dead_server(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 2000, 80, 5 * slower, jitter):
        traffic.knock(time, "10.8.0.147", "198.19.47.1", 2404, RST | ACK)


def theft(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 8000, 6, 30 * slower, jitter):
        traffic.connect(time, "10.8.0.148", "198.19.48.1", 9009, b"\xf0" * 900_000, b"")


def updaters(traffic: Traffic) -> None:
    """One agent on many desks, a vendor's telemetry on one, a clock and a ping."""
    for desk in DESKS[:12]:
        for time in paced(traffic, traffic.random.uniform(0, 200), 42, 240, 0.2):
            traffic.connect(time, desk, "198.19.1.1", 443, hello("agent.example"))
    for name in ("www", "login", "update"):
        visit(traffic, 5, DESKS[13], f"{name}.vendor.example", "198.19.2.1")
    for time in paced(traffic, 10, 80, 120, 0.2):
        visit(traffic, time, DESKS[13], "events.vendor.example", "198.19.3.1")
    for time in range(0, LENGTH, 128):
        traffic.ask(time, DESKS[14], "198.19.4.1", 123, b"\x23" + bytes(47), b"\x24" + bytes(47))
        traffic.ping(time, DESKS[14], "198.19.5.1", answered=True)


def push_and_games(traffic: Traffic) -> None:
    traffic.converse(0, DESKS[15], "198.19.6.1", 5228, [(0, 600, b"\xf0" * 30), (1, 0, b"\xf0" * 30)] * 17)
    traffic.converse(0, DESKS[16], "198.19.7.1", 7777, [(0, 2, b"\xf0" * 90), (1, 0, b"\xf0" * 1400)] * 320)


def backup(traffic: Traffic) -> None:
    visit(traffic, 9000, DESKS[17], "login.vault.example", "198.19.8.1")
    visit(traffic, 9001, DESKS[17], "store.vault.example", "198.19.9.1", upload=5_100_000)


ATTACKS = (tls_beacon, http_beacon, udp_beacon, icmp_beacon, reverse_shell, irc_bot, dead_server, theft)
LOOK_ALIKES = (updaters, push_and_games, backup)
