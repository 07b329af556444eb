"""Tunnels and generated names in DNS, and what looks like them."""

import struct
from base64 import b32encode, b64encode
from collections.abc import Sequence
from ipaddress import ip_address
from string import ascii_lowercase

from oddwire.synthetic.pacing import paced
from oddwire.synthetic.stories.office import GATEWAY
from oddwire.synthetic.traffic import Traffic

A, NULL, PTR, TXT, SRV = 1, 10, 12, 16, 33
TUNNELLER, LEAKER, DOWNLOADER, POLLER, BOT, WORDY_BOT = (f"10.8.24.{number}" for number in range(10, 16))
BROWSER, MAIL_SERVER, TYPIST = (f"10.8.24.{number}" for number in range(20, 23))
WORDS = ["garden", "window", "market", "silver", "travel", "winter", "letter", "animal", "simple", "people"]


def look_up(
    traffic: Traffic, time: float, client: str, name: str, answer: bytes | None, kind: int = A, server: str = GATEWAY
) -> None:
    """Without an answer, the name does not exist."""
    question = b"".join(bytes([len(label)]) + label for label in name.encode().split(b".")) + struct.pack(
        "!xHH", kind, 1
    )
    identity, record = traffic.random.getrandbits(16), b""
    if answer is not None:
        data = bytes([len(answer)]) + answer if kind == TXT else answer
        record = struct.pack("!HHHIH", 0xC00C, kind, 1, 60, len(data)) + data
    reply = struct.pack("!4H4x", identity, 0x8180 if record else 0x8183, 1, bool(record)) + question + record
    traffic.ask(time, client, server, 53, struct.pack("!3H6x", identity, 0x0100, 1) + question, reply)


def _letters(traffic: Traffic, fewest: int, most: int, alphabet: Sequence[str] = ascii_lowercase) -> str:
    return "".join(traffic.random.choices(alphabet, k=traffic.random.randint(fewest, most)))


def tunnel(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    """Full names in Base32, which the office's resolver passes on."""
    for time in paced(traffic, 600, 80, 0.5 * slower, jitter):
        labels = [b32encode(traffic.random.randbytes(35)).decode().lower() for _ in range(3)]
        name, answer = ".".join([*labels, "t.burrow.example"]), traffic.random.randbytes(200)
        look_up(traffic, time, TUNNELLER, name, answer, NULL)
        look_up(traffic, time + 0.001, GATEWAY, name, answer, NULL, server="192.0.2.53")


def idle_tunnel(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 600, 90, slower, jitter):
        look_up(traffic, time, POLLER, f"{traffic.random.randbytes(9).hex()}.shell.example", b"0a1b2c3d", TXT)


def slow_leak(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 600, 45, 60 * slower, jitter):
        look_up(traffic, time, LEAKER, f"{traffic.random.randbytes(15).hex()}.drip.example", None)


def download(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for part, time in enumerate(paced(traffic, 600, 30, slower, jitter)):
        look_up(traffic, time, DOWNLOADER, f"{part}.stage.example", b64encode(traffic.random.randbytes(186)), TXT)


def random_names(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 600, 20, 5 * slower, jitter):
        look_up(traffic, time, BOT, f"{_letters(traffic, 8, 14)}.example", None)


def word_names(traffic: Traffic, slower: float = 1, jitter: float = 0.0) -> None:
    for time in paced(traffic, 600, 85, 2 * slower, jitter):
        look_up(traffic, time, WORDY_BOT, f"{_letters(traffic, 3, 3, WORDS)}.example", None)


def content_network(traffic: Traffic) -> None:
    for time in paced(traffic, 600, 60, 90, jitter=0.9):
        server = f"198.51.100.{traffic.random.choice([3, 10, 17])}"
        look_up(traffic, time, BROWSER, f"{traffic.random.randbytes(16).hex()}.edge.example", ip_address(server).packed)
        traffic.connect(time + 0.1, BROWSER, server, 443)


def mail_checks(traffic: Traffic) -> None:
    """Block lists of addresses and of hashes, reverse look-ups, and signing keys."""
    for turn, time in enumerate(paced(traffic, 600, 80, 60, jitter=0.9)):
        verdict, key = None if turn % 10 else bytes([127, 0, 0, 2]), b64encode(traffic.random.randbytes(160))
        look_up(traffic, time, MAIL_SERVER, f"{turn}.113.0.203.list.example", verdict)
        look_up(traffic, time, MAIL_SERVER, f"{traffic.random.randbytes(20).hex()}.hashes.example", verdict)
        look_up(traffic, time, MAIL_SERVER, ip_address((0x20010DB8 << 96) + turn).reverse_pointer, None, PTR)
        look_up(traffic, time, MAIL_SERVER, f"{_letters(traffic, 32, 32)}._domainkey.post.example", b"p=" + key, TXT)


def mistakes(traffic: Traffic) -> None:
    """A browser's start-up probes, search suffixes, service discovery, typos and international names."""
    for turn, time in enumerate(paced(traffic, 600, 40, 200, jitter=0.9)):
        probes = [_letters(traffic, 7, 15) + suffix for suffix in ("", ".lan", *[".office.example"] * 3)]
        word = WORDS[turn % len(WORDS)]
        typo, foreign = word[: turn % 5] + word[turn % 5 + 1 :], f"{word}ü{turn}".encode("idna").decode()
        for name in (*probes, f"{typo}.example", f"{foreign}.example"):
            look_up(traffic, time, TYPIST, name, None)
        look_up(traffic, time, TYPIST, f"_ldap._tcp.{traffic.random.randbytes(16).hex()}.office.example", None, SRV)


ATTACKS = (tunnel, idle_tunnel, slow_leak, download, random_names, word_names)
LOOK_ALIKES = (content_network, mail_checks, mistakes)
