"""Floods and slow exhaustion, and heavy traffic that is wanted."""

from oddwire.records.protocols import SYN
from oddwire.synthetic import frames
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.stories.guessing import web_request
from oddwire.synthetic.traffic import Traffic

SHOP, PORTAL, FORUM, PHONE_SYSTEM, LOG_SERVER = (f"10.8.5.{number}" for number in range(2, 7))
BOT, SLOW_BOT, PROXY = (f"10.8.5.{number}" for number in range(21, 24))


def stranger(number: int) -> str:
    """Give an address from the range for benchmarks, since those for documentation are too few."""
    return f"198.18.{number // 250}.{number % 250 + 1}"


def syn_flood(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for turn, time in enumerate(paced(traffic, 8000, 1500, 0.001 * slower, jitter)):
        traffic.send(time, frames.tcp(stranger(turn), 40000, SHOP, 443, SYN))


def reflection(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for turn, time in enumerate(paced(traffic, 8300, 1200, 0.001 * slower, jitter)):
        traffic.send(time, frames.udp(stranger(turn % 40), 123, PHONE_SYSTEM, 50000, bytes(440)))


def http_flood(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 8600, 1100, 0.004 * slower, jitter):
        web_request(traffic, time, BOT, PORTAL, "GET /", 200, 100)


def slowloris(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 9100, 80, 0.01 * slower, jitter):
        headers = [(0, 15.0, b"X-a: b\r\n")] * 6
        traffic.converse(time, SLOW_BOT, FORUM, 80, [(0, 0.0, b"GET / HTTP/1.1\r\n"), *headers])


def long_polls(traffic: Traffic) -> None:
    request, response = b"GET /events HTTP/1.1\r\nHost: forum.example\r\n\r\n", b"HTTP/1.1 204 No Content\r\n\r\n"
    for time in paced(traffic, 1000, 80, 0.1):
        traffic.converse(time, PROXY, FORUM, 80, [(0, 0.0, request), (1, 50.0, response)])


def syslog(traffic: Traffic) -> None:
    for time in paced(traffic, 1500, 3200, 0.002):
        traffic.send(time, frames.udp(PROXY, 40000, LOG_SERVER, 514, b"<14>proxy: served"))


ATTACKS = (syn_flood, reflection, http_flood, slowloris)
LOOK_ALIKES = (long_polls, syslog)
