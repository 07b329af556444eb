"""Containers, links, tunnels, fragments and application heads, as the meter and the rule matcher parse them."""

import gzip
from pathlib import Path

import ruled
import wire
from fuzz import checks, mutating
from packets import test_application as application

from oddwire.synthetic import frames
from oddwire.synthetic.demo import ATTACKS
from oddwire.synthetic.traffic import START, Traffic, pcap

YEAR_2200, YEAR_10000 = 7_258_118_400, 253_402_300_800
EXCHANGES = 2000  # of about ten frames each
RULES = Path(__file__).parents[1] / "matching" / "keywords.rules"
RAW_IP, WRAPPED = 101, [*wire.WRAPPED.values(), (1, frames.arp(wire.CLIENT, wire.SERVER)), (101, wire.INNER6)]
LINKS = sorted({link for link, _ in WRAPPED})
HELLO = ruled.client_hello(b"c2.bad.example")
RECORDS = [(5, b"\3cdn\xc0\x0c"), (1, b"\1\2\3\4"), (28, bytes(16)), (16, b"\2hi"), (15, b"\0\1\xc0\x0c")]
LOOKUP = [application.dns(b"bad.example"), application.dns(b"bad.example", answers=RECORDS)]
DIALOGUES = [
    (80, application.WEB),
    (80, [[message] if turn % 2 else message for turn, message in enumerate(ruled.WEB) if len(message) < 999]),
    (443, [HELLO, [ruled.server_hello()]]),
    (443, application.DIALOGUES["tls"][0]),
    (53, [application.over_tcp(LOOKUP[0]), [application.over_tcp(LOOKUP[1])]]),
    (22, [[b"SSH-2.0-toy\r\n"], b"SSH-2.0-toy\r\n\0\0\1"]),
    *((25, messages) for messages, _ in application.test_logins.pytestmark[0].args[1]),
]
FILES = [wire.everything(), pcap((START, frame) for link, frame in WRAPPED if link == 1)]
FILES.append(wire.section(">") + wire.interface(1, 0x8A, 5, ">") + wire.packet_block(wire.FRAME, 9, 0, ">") + FILES[0])


def _changed(random, message):
    if isinstance(message, list):
        return [_changed(random, message[0])]
    if message[:4].isascii() and message[:4].decode().isprintable() and random.random() < 0.7:
        return mutating.encoded(mutating.of_text(random, message.decode(errors="surrogateescape")))
    return mutating.of_bytes(random, message)


def _frames(random, port):
    return [(link, mutating.of_bytes(random, frame)) for link, frame in random.choices(WRAPPED, k=20)]


def _dialogue(random, port):
    service, messages = random.choice(DIALOGUES)
    messages = [_changed(random, message) if random.random() < 0.4 else message for message in messages]
    turns = wire.turns(*messages, port=service, sport=port, size=random.choice((1400, 1400, 1400, 61, 19)))
    return _disturbed(random, [packet for turn in turns for packet in turn], random.choice((0, 0, 0.2)))


def _lookup(random, port):
    asked, answer = (random.choice((message, mutating.of_bytes(random, message))) for message in LOOKUP)
    ends = (wire.CLIENT, port), (wire.SERVER, 53)
    return [(RAW_IP, frames.udp(*ends[0], *ends[1], asked)), (RAW_IP, frames.udp(*ends[1], *ends[0], answer))]


def _quic(random, port):
    """It is changed before it is sealed, or the change would be seen only as a wrong tag."""
    hello = mutating.of_bytes(random, application.HELLO[5:])[:4000]
    pieces = [(0, hello[:100]), (random.choice((100, 100, random.randrange(0x4000))), hello[100:])]
    sealed = [application.quic_initial(1, number, *piece) for number, piece in enumerate(pieces)]
    return _disturbed(random, [frames.udp(wire.CLIENT, port, wire.SERVER, 443, data) for data in sealed], 0.2)


def _fragments(random, port):
    ends = random.choice(((wire.CLIENT, wire.SERVER), (wire.CLIENT6, wire.SERVER6)))
    packet = frames.udp(ends[0], port, ends[1], 53, LOOKUP[1])
    return _disturbed(random, [*wire.fragments(packet, random.choice((8, 16, 64)), port)], 0.3)


def _disturbed(random, packets, share):
    """Lose, repeat, move and damage that share of the packets."""
    for _ in range(round(share * len(packets) + random.random() - 0.5)):
        packet = packets[at := random.randrange(len(packets))]
        if random.random() < 0.5:
            del packets[at]
        packets.insert(random.randint(0, len(packets)), random.choice((packet, mutating.of_bytes(random, packet))))
    return [(RAW_IP, packet) for packet in packets]


def packets(random, folder):
    makers = random.choices((_frames, _dialogue, _lookup, _quic, _fragments), (3, 6, 3, 1, 2), k=EXCHANGES)
    made = [item for port, make in enumerate(makers, 1024) for item in make(random, port)]
    step = random.choice((1, 1000, 100_000))
    blocks = (
        wire.packet_block(frame, START * 10**6 + step * turn, LINKS.index(link))
        for turn, (link, frame) in enumerate(made)
    )
    (path := folder / "input").write_bytes(b"".join([wire.section(), *map(wire.interface, LINKS), *blocks]))
    assert checks.read(random, path, scans=1, rules=RULES) == len(made)
    return len(made)


def containers(random, folder):
    data = mutating.of_bytes(random, random.choice(FILES), most=12)
    packed = mutating.of_bytes(random, gzip.compress(data, mtime=0), most=1)
    (path := folder / "input").write_bytes(packed if random.random() < 0.1 else data)
    return checks.read(random, path)


def attacks_at(*seconds):
    """The demo's attacks, by interfaces whose clocks start at these seconds and that take turns."""
    traffic = Traffic()
    for attack in ATTACKS:
        attack(traffic)
    blocks = (
        wire.packet_block(frame, round((time - START) * 10**6), turn * len(seconds) // len(traffic.records))
        for turn, (time, frame) in enumerate(sorted(traffic.records))
    )
    return b"".join([wire.section(), *(wire.interface(offset=second) for second in seconds), *blocks])


def clocks(random, folder):
    starts = (0, -5000, START, 2**31, 2**32, *(end - random.randrange(12_000) for end in (YEAR_2200, YEAR_10000)))
    (path := folder / "input").write_bytes(attacks_at(*random.choices(starts, k=random.randint(1, 3))))
    return checks.read(random, path, scans=1, **checks.some_outputs(random, folder))


CASES = {packets: 2, containers: 8, clocks: 1}
