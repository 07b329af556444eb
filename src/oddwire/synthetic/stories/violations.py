"""Breaches of protocols, and the oddities of honest traffic."""

import struct

from oddwire.records.protocols import ACK, FIN, PSH, RST, SYN, URG
from oddwire.synthetic import frames
from oddwire.synthetic.pacing import paced
from oddwire.synthetic.traffic import Traffic

SERVER, RESOLVER, NAME_SERVER, CLIENT = "10.8.13.10", "10.8.13.53", "198.51.100.53", "10.8.13.20"
PROBER, SMUGGLER, BOUNCER = "10.8.13.66", "10.8.13.67", "10.8.13.68"
TWO_LENGTHS = b"POST / HTTP/1.1\r\nHost: shop.example\r\nContent-Length: %d\r\nTransfer-Encoding: chunked\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"


def talk(traffic: Traffic, time: float, client: str, port: int, *lines: bytes) -> None:
    """Lines that start with a digit are the server's."""
    traffic.converse(time, client, SERVER, port, [(line[:1].isdigit(), 0, line + b"\r\n") for line in lines])


def question(identity: int) -> bytes:
    packet = struct.pack("!6H", identity, 0x0100, 1, 0, 0, 0) + b"\4bank\7example\0\0\1\0\1"
    return frames.udp(RESOLVER, 40000 + identity % 7, NAME_SERVER, 53, packet)


def answer(identity: int, host: int, asked: int | None = None) -> bytes:
    record = struct.pack("!HHHIH4B", 0xC00C, 1, 1, 60, 4, 192, 0, 2, host)
    packet = struct.pack("!6H", identity, 0x8180, 1, 1, 0, 0) + b"\4bank\7example\0\0\1\0\1" + record
    return frames.udp(NAME_SERVER, 53, RESOLVER, 40000 + (asked or identity) % 7, packet)


def odd_flags(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time, flags in zip(paced(traffic, 800, 3, slower, jitter), (SYN | FIN, 0, FIN | PSH | URG), strict=True):
        traffic.knock(time, PROBER, SERVER, 80, None, flags)


def request_smuggling(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    body = b"0\r\n\r\nGET /admin HTTP/1.1\r\nX: "
    for time in paced(traffic, 1500, 2, slower, jitter):
        traffic.connect(time, SMUGGLER, SERVER, 80, TWO_LENGTHS % len(body) + body, OK)


def ftp_bounce(traffic: Traffic) -> None:
    login = (b"220 Ready", b"USER anonymous", b"331 More", b"PASS guest", b"230 In")
    talk(traffic, 2500, BOUNCER, 21, *login, b"PORT 10,8,13,11,0,22", b"200 OK", b"LIST", b"150 Sending")


def forged_answers(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for identity, time in enumerate(paced(traffic, 3500, 4, 20 * slower, jitter), 1):
        traffic.send(time, question(identity), answer(identity, 66), answer(identity, 1))


def careless_clients(traffic: Traffic) -> None:
    for time in range(100, 400, 47):
        traffic.connect(time, CLIENT, SERVER, 80, TWO_LENGTHS % 5 + b"5\r\nhello\r\n0\r\n\r\n", OK)
        behind_nat = (b"PORT 192,168,1,5,200,10", b"500 No")
        talk(traffic, time, CLIENT, 21, b"220 Ready", b"USER guest", b"230 In", *behind_nat)
        traffic.knock(time, CLIENT, SERVER, 443, RST | ACK, FIN)


def slow_resolver(traffic: Traffic) -> None:
    """Each copy of a question gets another of a content network's addresses."""
    for identity in range(101, 107):
        traffic.send(identity * 9, question(identity))
        traffic.send(identity * 9 + 0.8, question(identity), answer(identity, 1), answer(identity, 2))


ATTACKS = (odd_flags, request_smuggling, ftp_bounce, forged_answers)
LOOK_ALIKES = (careless_clients, slow_resolver)
